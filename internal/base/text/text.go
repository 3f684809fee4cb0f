// Package text cuts, splits and joins text.
//
// A cut never falls inside a character, and never goes unmarked. [Shorten],
// [Line], [Clip] and [Around] drop text and say so in what they return. [Cut],
// [CutLines], [CutLastLines], [CutToFit] and [Split] drop nothing: they return
// every piece.
//
// Redact before cutting, since half a secret is no longer recognised.
package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Ellipsis marks the place of a cut within a line.
const Ellipsis = "…"

// Shorten returns s if it has at most limit characters. Otherwise it returns
// the start of s and an ellipsis, at most limit characters in all.
func Shorten(s string, limit int) string {
	count, end := 0, 0
	for i := range s {
		if count == limit-1 {
			end = i
		}
		if count >= limit {
			return strings.TrimRightFunc(s[:end], unicode.IsSpace) + Ellipsis
		}
		count++
	}
	return s
}

// OneLine replaces each run of white space by one space, and trims both ends.
func OneLine(s string) string {
	return strings.Join(strings.Fields(s), " ")
}

// Line is [OneLine] and then [Shorten]. It reads no more words than it shows.
func Line(s string, limit int) string {
	var line strings.Builder
	for word := range strings.FieldsSeq(s) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		word, _ = Cut(word, (limit+1)*utf8.UTFMax)
		line.WriteString(word)
		if line.Len() > limit*utf8.UTFMax {
			break
		}
	}
	return Shorten(line.String(), limit)
}

// Clip shortens s to its start and its end, about size bytes in all, with a
// line between them that says how much is missing.
func Clip(s string, size int) string {
	const markerBytes = 32
	if len(s) <= size+markerBytes {
		return s
	}
	start, rest := Cut(s, size*2/3)
	missing, end := cutLast(rest, size/3)
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", start, len(missing), end)
}

// Around shortens s to at most size bytes around the byte at index, with an
// ellipsis at each end that was cut.
func Around(s string, index, size int) string {
	if len(s) <= size {
		return s
	}
	from := max(0, min(index-size/4, len(s)-size))
	before, rest := cutLast(s, len(s)-from)
	shown, after := Cut(rest, size)
	if before != "" {
		shown = Ellipsis + shown
	}
	if after != "" {
		shown += Ellipsis
	}
	return shown
}

// Valid replaces each run of bytes that is not UTF-8 by U+FFFD.
func Valid(s string) string {
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Paragraphs joins the parts that are not empty with blank lines.
func Paragraphs(parts ...string) string {
	var joined strings.Builder
	for _, part := range parts {
		if part != "" && joined.Len() > 0 {
			joined.WriteString("\n\n")
		}
		joined.WriteString(part)
	}
	return joined.String()
}

// Plural gives "1 line" or "2 lines", for a noun whose plural adds an s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ContainsAny reports whether s has one of the parts.
func ContainsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// Among reports whether word is in a list separated by spaces. Such a list costs nothing at start-up, unlike a map.
func Among(word, list string) bool {
	if word == "" || strings.Contains(word, " ") {
		return false
	}
	for from := 0; ; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			return false
		}
		start := from + i
		end := start + len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		from = start + 1
	}
}

// Dollars writes an amount to the cent or, below a dollar, to four places.
func Dollars(amount float64) string {
	if amount >= 1 {
		return fmt.Sprintf("$%.2f", amount)
	}
	return fmt.Sprintf("$%.4f", amount)
}
