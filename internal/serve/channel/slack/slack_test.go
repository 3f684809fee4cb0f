package slack

import (
	"testing"

	"autoclaw/internal/serve/channel"
)

func TestMarkupBecomesWhatThePersonTyped(t *testing.T) {
	made, err := New(channel.Options{AppToken: "xapp-made-up"})
	if err != nil {
		t.Fatal(err)
	}
	for markup, want := range map[string]string{
		"run <http://main.py|main.py>":               "run main.py",
		"mail <mailto:a@example.org|a@example.org>":  "mail a@example.org",
		"<https://example.org/?a=1&amp;b|this page>": "this page (https://example.org/?a=1&b)",
		"ask <@U7> in <#C1|ops>, not <!here>":        "ask @U7 in #ops, not @here",
		"<!subteam^S1|@oncall> &lt;b&gt; &amp;lt;":   "@oncall <b> &lt;",
	} {
		if got := made.(*account).plain(markup); got != want {
			t.Errorf("%s became %q, want %q", markup, got, want)
		}
	}
}
