package sandbox

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

const maskPrefix = "[REDACTED:"

// maskFor returns the placeholder for a named secret. It needs no escaping in JSON.
func maskFor(name string) string {
	return maskPrefix + strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || r == '"' || r == '\\' {
			return '_'
		}
		return r
	}, name) + "]"
}

type secret struct {
	value []byte
	mask  string
}

// redactor replaces secrets by placeholders, in one pass for each secret.
type redactor []secret

// span is where secrets stand in a text.
type span struct {
	start, end int
	mask       string
}

// find returns the spans in order. Secrets that overlap make one span.
func (r redactor) find(text []byte) []span {
	var spans []span
	for _, s := range r {
		for end := 0; ; {
			i := bytes.Index(text[end:], s.value)
			if i < 0 {
				break
			}
			end += i + len(s.value)
			spans = append(spans, span{end - len(s.value), end, s.mask})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// masked returns text with its spans replaced: text itself if there are none.
func masked(text []byte, spans []span) []byte {
	if len(spans) == 0 {
		return text
	}
	out, done := make([]byte, 0, len(text)), 0
	for _, s := range spans {
		out = append(append(out, text[done:s.start]...), s.mask...)
		done = s.end
	}
	return append(out, text[done:]...)
}

func (r redactor) redact(text string) string {
	if !slices.ContainsFunc(r, func(s secret) bool { return strings.Contains(text, string(s.value)) }) {
		return text
	}
	data := []byte(text)
	return string(masked(data, r.find(data)))
}

// redactSoFar redacts the start of a stream. It holds back, as rest, an end
// that the next bytes may complete into a secret.
func (r redactor) redactSoFar(text []byte) (clean, rest []byte) {
	cut := len(text)
	for _, s := range r {
		for i := max(0, len(text)-len(s.value)+1); i < cut; i++ {
			if text[i] == s.value[0] && bytes.HasPrefix(s.value, text[i:]) {
				cut = i
			}
		}
	}
	spans := r.find(text)
	for len(spans) > 0 && spans[len(spans)-1].end > cut {
		cut = min(cut, spans[len(spans)-1].start)
		spans = spans[:len(spans)-1]
	}
	return masked(text[:cut], spans), text[cut:]
}

// maskIn returns a placeholder of r's that text contains, or "".
func (r redactor) maskIn(text string) string {
	if strings.Contains(text, maskPrefix) {
		for _, s := range r {
			if strings.Contains(text, s.mask) {
				return s.mask
			}
		}
	}
	return ""
}
