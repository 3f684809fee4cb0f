package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWhichValuesAreSecret(t *testing.T) {
	for variable, secret := range map[string]string{
		"GITHUB_TOKEN=made-up-value-1": "made-up-value-1", "aws_secret_access_key=made-up-value-1": "made-up-value-1",
		"PGPASSWORD=made-up-value-1": "made-up-value-1", "SMTP_PASS=made-up-value-1": "made-up-value-1",
		"API_KEY_2=made-up-value-1":                                           "made-up-value-1",
		"SLACK_WEBHOOK_URL=https://example.com/T1/made-up":                    "https://example.com/T1/made-up",
		"DATABASE_URL=postgres://app:p%40ss-made-up@db/app":                   "p@ss-made-up",
		"CACHE=redis://:made/up#word@cache:6379":                              "made/up#word",
		"MIRRORS=https://a.example/x,https://u:made-up-word@b.example/@scope": "made-up-word",
	} {
		if got := (Redactor{}).WithVariables([]string{variable}).Redact("<" + secret + ">"); !strings.HasPrefix(got,
			"<"+placeholderPrefix) || !strings.HasSuffix(got, "]>") {
			t.Errorf("%s: got %s", variable, got)
		}
	}
	for _, variable := range []string{
		"API_KEY=short", "DB_PASSWORD=postgres", "AUTH_ENABLED=disabled", "MAX_TOKENS=1000000000000",
		"KEYBOARD=made-up-value", "PWD=/made/up/path",
		"GIT_AUTHOR_NAME=made-up-value", "SSH_AUTH_SOCK=/made/up/agent", "TOKEN_FILE=/made/up/token",
		"TOKEN_TTL=86400000",
		"DATABASE_URL=postgres://postgres:postgres@db/app", "DOCS=https://example.com:8443/people/@someone",
		"GOOGLE_APPLICATION_CREDENTIALS=" + t.TempDir(),
	} {
		if r := (Redactor{}).WithVariables([]string{variable}); len(r.sets) > 0 {
			t.Errorf("%s: %q is redacted", variable, r.sets[0].secrets[0].value)
		}
	}
}

func TestRedactionKeepsJSONValid(t *testing.T) {
	const value = "made\"up\\<secret>\nline"
	encoded, _ := json.Marshal(map[string]string{"text": "a " + value + " b"})
	var decoded map[string]string
	err := json.Unmarshal([]byte((Redactor{}).With(`odd"name`, value).Redact(string(encoded))), &decoded)
	if err != nil || decoded["text"] != "a [REDACTED:odd_name] b" {
		t.Errorf("got %v, %v", decoded, err)
	}
}

func FuzzVariablesAreRedacted(f *testing.F) {
	f.Add("DATABASE_URL", "postgres://app:p%40ss-made-up@db:5432/app")
	f.Add("API_TOKEN", "made \"up\"\n\xff value")
	f.Fuzz(func(t *testing.T, name, value string) {
		r := (Redactor{}).WithVariables([]string{name + "=" + value})
		if len(r.sets) == 0 {
			return
		}
		for _, s := range r.sets[0].secrets {
			if got := r.Redact(string(s.value)); !strings.HasPrefix(got, placeholderPrefix) {
				t.Errorf("%q became %q", s.value, got)
			}
		}
	})
}

// With two letters, secrets overlap and start one another.
func TestAnyNumberOfSecretsIsHiddenInAStreamCutAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`aaaaaa[ab]{2,7}`), 1, 40).Draw(t, "values")
		var r Redactor
		for _, value := range values {
			r = r.With("X", value)
		}
		pieces := rapid.OneOf(rapid.SampledFrom(values), rapid.StringMatching(`[ab-]{1,7}`))
		text := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "text"), "")
		var want strings.Builder
		hiddenUpTo := 0
		for at := range len(text) {
			reached := hiddenUpTo
			for _, value := range values {
				if strings.HasPrefix(text[at:], value) {
					hiddenUpTo = max(hiddenUpTo, at+len(value))
				}
			}
			if at >= hiddenUpTo {
				want.WriteByte(text[at])
			} else if at >= reached {
				want.WriteString("[REDACTED:X]")
			}
		}
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		start, rest := r.RedactStart([]byte(text[:cut]))
		streamed := string(start) + r.Redact(string(rest)+text[cut:])
		if got := r.Redact(text); got != want.String() || streamed != got {
			t.Errorf("got %q, and %q as a stream; want %q", got, streamed, &want)
		}
	})
}
