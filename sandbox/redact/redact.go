// Package redact replaces secrets in text by placeholders such as
// [REDACTED:API_KEY]. It knows which variables are secret, and the forms in which
// programs print a value:
//
//	secrets := redact.Redactor{}.WithVariables(os.Environ())
//	log.Print(secrets.Redact(output))
package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unsafe"
)

const placeholderPrefix = "[REDACTED:"

// placeholderFor returns the placeholder for a named secret. It needs no escaping in JSON.
func placeholderFor(name string) string {
	return placeholderPrefix + strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || r == '"' || r == '\\' || r == '[' || r == ']' {
			return '_'
		}
		return r
	}, name) + "]"
}

// Redactor replaces secrets by placeholders. The zero value knows no secret. It is
// immutable, and so safe for concurrent use.
type Redactor struct {
	// sets share no value. Each is over twice the size of the next, so that there are few, and
	// adding a task's own secrets does not copy those of the process.
	sets []*set
}

func (r Redactor) knows(value []byte) bool {
	return slices.ContainsFunc(r.sets, func(s *set) bool {
		_, found := s.search(value)
		return found
	})
}

func (r Redactor) with(added []secret) Redactor {
	added = slices.DeleteFunc(added, func(s secret) bool { return r.knows(s.value) })
	if len(added) == 0 {
		return r
	}
	kept := len(r.sets)
	for kept > 0 && len(r.sets[kept-1].secrets) <= 2*len(added) {
		kept--
		added = append(added, r.sets[kept].secrets...)
	}
	return Redactor{append(r.sets[:kept:kept], newSet(added))}
}

// span is where secrets stand in a text.
type span struct {
	start, end  int
	placeholder string
}

func (r Redactor) spans(text []byte) (spans []span) {
	for _, s := range r.sets {
		spans = s.appendSpans(spans, text)
	}
	return spans
}

// find returns the spans in order. Secrets that overlap make one span.
func (r Redactor) find(text []byte) []span {
	spans := r.spans(text)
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

// replaced returns text with its spans replaced: text itself if there are none.
func replaced(text []byte, spans []span) []byte {
	if len(spans) == 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	done := 0
	for _, s := range spans {
		out = append(append(out, text[done:s.start]...), s.placeholder...)
		done = s.end
	}
	return append(out, text[done:]...)
}

// Redact replaces each secret in text. It finds their JSON forms too, and keeps JSON valid.
func (r Redactor) Redact(text string) string {
	data := unsafe.Slice(unsafe.StringData(text), len(text)) // It is only read, and most text has no secret.
	spans := r.find(data)
	if len(spans) == 0 {
		return text
	}
	return string(replaced(data, spans))
}

// RedactStart redacts the start of a stream. It holds back, as rest, an end
// that the next bytes may complete into a secret.
func (r Redactor) RedactStart(text []byte) (clean, rest []byte) {
	cut := len(text)
	for _, s := range r.sets {
		cut = min(cut, s.unfinishedAt(text))
	}
	spans := r.find(text)
	for len(spans) > 0 && spans[len(spans)-1].end > cut {
		cut = min(cut, spans[len(spans)-1].start)
		spans = spans[:len(spans)-1]
	}
	return replaced(text[:cut], spans), text[cut:]
}

// PlaceholderIn returns a placeholder of r's that text contains, or "".
func (r Redactor) PlaceholderIn(text string) string {
	if !HasPlaceholder(text) {
		return ""
	}
	present := countPlaceholders(text)
	for _, set := range r.sets {
		for _, s := range set.secrets {
			if present[s.placeholder] > 0 {
				return s.placeholder
			}
		}
	}
	return ""
}

func countPlaceholders(text string) map[string]int {
	counts := map[string]int{}
	for _, rest := range strings.Split(text, placeholderPrefix)[1:] {
		if name, _, closed := strings.Cut(rest, "]"); closed {
			counts[placeholderPrefix+name+"]"]++
		}
	}
	return counts
}

// HasPlaceholder reports whether text has what any Redactor puts in a secret's place.
func HasPlaceholder(text string) bool { return strings.Contains(text, placeholderPrefix) }

// Overwritten returns a placeholder that a file's new content has in the place of
// a secret in its old content, or "". It calls old only if there may be one.
func (r Redactor) Overwritten(content []byte, old func() []byte) string {
	if !bytes.Contains(content, []byte(placeholderPrefix)) {
		return ""
	}
	before := old()
	had := countPlaceholders(string(before))
	has := countPlaceholders(string(content))
	for _, s := range r.spans(before) {
		if has[s.placeholder] > had[s.placeholder] {
			return s.placeholder
		}
	}
	return ""
}
