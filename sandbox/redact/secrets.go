package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"autoclaw/internal/base/paths"
)

// minSecretLength keeps short values, which turn up in ordinary text, from being redacted.
const minSecretLength = 8

// WithVariables adds the secrets of each variable.
func (r Redactor) WithVariables(env []string) Redactor {
	var added []secret
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		for _, secret := range SecretsOf(name, value) {
			if secret == value {
				added = r.appendForms(added, name, secret)
			} else {
				added = r.appendForms(added, name+".password", secret)
			}
		}
	}
	return r.with(added)
}

// SecretsOf returns the secrets in a variable: its value if it looks like a key, or is named
// like one and is not a file's path; and the passwords inside its URLs.
func SecretsOf(name, value string) (secrets []string) {
	if looksLikeKey(value) || isSecretName(name) && (!filepath.IsAbs(value) || !paths.Exists(value)) {
		secrets = append(secrets, value)
	}
	for _, password := range urlPasswords(value) {
		secrets = append(secrets, password)
		if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
			secrets = append(secrets, decoded)
		}
	}
	return secrets
}

// IsSecret reports whether a variable holds a secret, even one too short to redact.
func IsSecret(name, value string) bool {
	return slices.ContainsFunc(SecretsOf(name, value), func(secret string) bool {
		isSetting := slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "none", "null", "0", "1"},
			strings.ToLower(secret))
		return !isSetting && (len(secret) < minSecretLength || !IsEveryday(secret))
	})
}

// looksLikeKey recognises the keys of well-known services, whatever their variable is called.
func looksLikeKey(value string) bool {
	const shortest = 20
	return len(value) >= shortest && !strings.ContainsAny(value, " /:") && slices.ContainsFunc([]string{
		"sk_live_", "sk_test_", "rk_live_", "whsec_", "sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-",
		"xoxb-", "xoxp-", "xapp-", "AKIA", "AIza", "SG.", "hf_", "pypi-",
	}, func(prefix string) bool { return strings.HasPrefix(value, prefix) })
}

// isSecretName judges by whole words, so that KEYBOARD and MAX_TOKENS are not secrets.
func isSecretName(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) == 0 || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	switch words[len(words)-1] {
	case "FILE", "PATH", "DIR", "SOCK", "NAME", "USER", "USERNAME", "TYPE", "METHOD", "MODE", "HOST", "REGION",
		"PROVIDER", "ENDPOINT":
		return false
	case "URL", "URI":
		return slices.Contains(words, "WEBHOOK")
	}
	for i, word := range words {
		switch word {
		case "KEY", "KEYS":
			if i == 0 || !slices.Contains([]string{"PUBLIC", "CACHE", "SORT", "PARTITION", "PROJECT"}, words[i-1]) {
				return true
			}
		case "PASS", "PAT", "AUTH", "AUTHORIZATION", "CREDENTIAL", "CREDENTIALS", "CREDS", "COOKIE", "DSN", "JWT",
			"SECRETS", "WEBHOOK":
			return true
		case "PWD":
			return len(words) > 1
		}
		for _, ending := range []string{
			"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY",
		} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return false
}

// urlPasswords finds passwords by hand, since people leave characters in them
// that url.Parse rejects.
func urlPasswords(value string) (passwords []string) {
	for _, rest := range strings.Split(value, "://")[1:] {
		rest, _, _ = strings.Cut(rest, " ")
		at := strings.LastIndexByte(rest, '@')
		if host, _, _ := strings.Cut(rest, "/"); strings.Contains(host, "@") {
			at = strings.LastIndexByte(host, '@')
		} else if isDigits(host[strings.LastIndexByte(host, ':')+1:]) {
			continue // a port, and an @ in the path
		}
		if user, password, ok := strings.Cut(rest[:max(at, 0)], ":"); ok && !strings.Contains(user, "/") {
			passwords = append(passwords, password)
		}
	}
	return passwords
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// IsEveryday reports whether redacting value would mangle ordinary text.
func IsEveryday(value string) bool {
	switch strings.ToLower(value) {
	case "password", "postgres", "postgresql", "changeme", "disabled", "required", "optional", "localhost", "undefined",
		"production", "development", "placeholder", "anonymous", "database", "username", "redacted", "not-needed",
		"lm-studio":
		return true
	}
	return len(value) < minSecretLength || len(value) < 12 && strings.Trim(value, "0123456789.") == ""
}

// With adds a secret in the forms in which programs commonly print it.
func (r Redactor) With(name, value string) Redactor { return r.with(r.appendForms(nil, name, value)) }

func (r Redactor) appendForms(secrets []secret, name, value string) []secret {
	value = strings.TrimSpace(value)
	if r.knows([]byte(value)) || IsEveryday(value) {
		return secrets
	}
	placeholder := placeholderFor(name)
	if strings.Contains(placeholder, value) {
		return secrets
	}
	// The last bytes of base64 depend on what follows the value.
	forms := []string{value, url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value[:len(value)/3*3]))}
	for _, escapeHTML := range []bool{true, false} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(value) // a string always encodes
		escaped := quoted.String()[1 : quoted.Len()-len("\"\n")]
		forms = append(forms, escaped, strings.ReplaceAll(escaped, "/", `\/`))
	}
	// grep and head show a key of several lines in part.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= 32 && !strings.Contains(line, " ") {
			forms = append(forms, line)
		}
	}
	slices.Sort(forms)
	for _, form := range slices.Compact(forms) {
		secrets = append(secrets, secret{[]byte(form), placeholder})
	}
	return secrets
}
