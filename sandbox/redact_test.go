package sandbox

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWhichValuesAreSecret(t *testing.T) {
	for variable, secret := range map[string]string{
		"GITHUB_TOKEN=made-up-value-1": "made-up-value-1", "aws_secret_access_key=made-up-value-1": "made-up-value-1",
		"PGPASSWORD=made-up-value-1": "made-up-value-1", "SMTP_PASS=made-up-value-1": "made-up-value-1", "API_KEY_2=made-up-value-1": "made-up-value-1",
		"SLACK_WEBHOOK_URL=https://example.com/T1/made-up":  "https://example.com/T1/made-up",
		"DATABASE_URL=postgres://app:p%40ss-made-up@db/app": "p@ss-made-up", "CACHE=redis://:made/up#word@cache:6379": "made/up#word",
		"MIRRORS=https://a.example/x,https://u:made-up-word@b.example/@scope": "made-up-word",
	} {
		if got := redactor(nil).withVariables(environment{variable}).redact("<" + secret + ">"); !strings.HasPrefix(got, "<"+maskPrefix) || !strings.HasSuffix(got, "]>") {
			t.Errorf("%s: got %s", variable, got)
		}
	}
	for _, variable := range []string{
		"API_KEY=short", "DB_PASSWORD=postgres", "AUTH_ENABLED=disabled", "MAX_TOKENS=1000000000000", "KEYBOARD=made-up-value", "PWD=/made/up/path",
		"GIT_AUTHOR_NAME=made-up-value", "SSH_AUTH_SOCK=/made/up/agent", "TOKEN_FILE=/made/up/token", "TOKEN_TTL=86400000",
		"DATABASE_URL=postgres://postgres:postgres@db/app", "DOCS=https://example.com:8443/people/@someone", "GOOGLE_APPLICATION_CREDENTIALS=" + t.TempDir(),
	} {
		if r := redactor(nil).withVariables(environment{variable}); len(r) > 0 {
			t.Errorf("%s: %q is redacted", variable, r[0].value)
		}
	}
}

func TestSecretsComeFromEverySource(t *testing.T) {
	s := newSite(t, "")
	s.write(s.work+"/.env", "\uFEFFSTRIPE_KEY='made-up-dotenv'\r\nCOLOUR=ultramarine\r\n")
	s.config.Secrets = []string{"made-up-setting"}
	box := s.sandbox()
	own := s.open(box, Scope{Env: map[string]string{"ROW_TOKEN": "made-up-row"}})
	got := own.Redact(ownKey + " made-up-dotenv made-up-setting made-up-row ultramarine")
	if want := "[REDACTED:OPENAI_API_KEY] [REDACTED:STRIPE_KEY] [REDACTED:secret] [REDACTED:ROW_TOKEN] ultramarine"; got != want {
		t.Errorf("got %s", got)
	}
	if env := box.ChildEnv(); slices.Contains(env, "OPENAI_API_KEY="+ownKey) || !slices.Contains(env, "DEPLOY_TOKEN="+userToken) {
		t.Errorf("children get %v", env)
	}
}

func TestRedactionKeepsJSONValid(t *testing.T) {
	const value = "made\"up\\<secret>\nline"
	encoded, _ := json.Marshal(map[string]string{"text": "a " + value + " b"})
	var decoded map[string]string
	err := json.Unmarshal([]byte(redactor(nil).with(`odd"name`, value).redact(string(encoded))), &decoded)
	if err != nil || decoded["text"] != "a [REDACTED:odd_name] b" {
		t.Errorf("got %v, %v", decoded, err)
	}
}

func TestNoSplitOfAStreamRevealsASecret(t *testing.T) {
	secrets := []string{"abababab-one", "one-abababab", "aaaaaaaaa"}
	var r redactor
	for _, value := range secrets {
		r = r.with("X", value)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append(secrets, "ab", "a", "-abababab", " "))).Draw(t, "pieces"), "")
		c, got := &capture{secrets: r, limit: MaxOutput}, ""
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			c.write([]byte(rest[:n]))
			got, rest = got+c.take(false).Text, rest[n:]
		}
		got += c.take(true).Text
		if want := r.redact(text); got != want || slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(got, s) }) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzVariablesAreRedacted(f *testing.F) {
	f.Add("DATABASE_URL", "postgres://app:p%40ss-made-up@db:5432/app")
	f.Add("API_TOKEN", "made \"up\"\n\xff value")
	f.Fuzz(func(t *testing.T, name, value string) {
		r := redactor(nil).withVariables(environment{name + "=" + value})
		for _, s := range r {
			if got := r.redact(string(s.value)); !strings.HasPrefix(got, maskPrefix) {
				t.Errorf("%q became %q", s.value, got)
			}
		}
	})
}

func TestCapKeepsHeadAndTailAndSpillsTheRest(t *testing.T) {
	k := newSite(t, "").task()
	text := "first\n" + strings.Repeat("é "+userToken+"\n", 10_000) + "last"
	c := k.Cap(text)
	spilled, err := k.ReadFile(c.File)
	if err != nil || string(spilled) != k.Redact(text) || !c.Truncated || c.Bytes != int64(len(text)) {
		t.Fatalf("%v, %d bytes, %d spilled", err, c.Bytes, len(spilled))
	}
	if !strings.HasPrefix(c.Text, "first\n") || !strings.HasSuffix(c.Text, "\nlast") || !strings.Contains(c.Text, c.File) {
		t.Errorf("got %.100q", c.Text)
	}
	if again := k.Cap(c.Text); again.Text != c.Text || again.Truncated {
		t.Error("capped text was capped again")
	}
	if grown := k.Cap(strings.Repeat("a\xff", MaxOutput/2)); len(grown.Text) > MaxOutput || !grown.Truncated {
		t.Errorf("invalid bytes grew to %d", len(grown.Text))
	}
	if got := k.Cap("a\xff\x00").Text; got != "a\uFFFD\uFFFD" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkRedact(b *testing.B) {
	source, err := os.ReadFile("sandbox.go")
	if err != nil {
		b.Fatal(err)
	}
	text := strings.Repeat(string(source)+userToken, 10<<20/len(source))
	k := newSite(b, "").task()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		k.Redact(text)
	}
}
