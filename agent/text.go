package agent

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// paragraphs joins the parts that are not empty with blank lines.
func paragraphs(parts ...string) string {
	var b strings.Builder
	for _, part := range parts {
		if part != "" && b.Len() > 0 {
			b.WriteString("\n\n")
		}
		b.WriteString(part)
	}
	return b.String()
}

// head returns at most the first limit bytes of text, in whole characters.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// clip shortens text to its start and end, about limit bytes in all, and says
// how much is missing between them.
func clip(text string, limit int) string {
	const markerBytes = 32
	if len(text) <= limit+markerBytes {
		return text
	}
	start, from := head(text, limit*2/3), len(text)-limit/3
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", start, from-len(start), text[from:])
}
