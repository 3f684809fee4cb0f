package gate

import (
	"strconv"
	"strings"

	"autoclaw/internal/base/text"
)

// Words, streams and file contents are strings in which control characters mark
// what cannot be known before the command runs. Marks survive being joined,
// quoted and parsed again, as in `sh -c "rm -r $x"`.
const (
	unknown    = "\x01" // any text
	wild       = "\x02" // what follows is a live wildcard
	downloaded = "\x03" // text from the network
	fresh      = "\x04" // the name of the imaginary folder that holds what mktemp makes
	fileMark   = "\x05" // surrounds the number of a file whose text is read only if needed
	fieldBreak = "\x06" // separates the words that one word expands to

	// listing stands for the many names that a program such as ls prints.
	listing = wild + "*"
	// searchMark, with a number after it, stands for the names that one find prints.
	searchMark = listing + fresh
	unseen     = unknown + downloaded + fileMark
)

func isWild(s string) bool   { return strings.Contains(s, wild) }
func isUnseen(s string) bool { return strings.ContainsAny(s, unseen) }
func isMark(r rune) bool     { return r >= 1 && r <= 6 }

// unmark keeps text from outside from forging a mark.
func unmark(s string) string {
	return strings.Map(func(r rune) rune {
		if isMark(r) {
			return rune(unknown[0])
		}
		return r
	}, s)
}

// derived stands for text computed from s in a way that the gate does not follow.
func derived(s string) string {
	switch {
	case strings.Contains(s, downloaded):
		return downloaded
	case isWild(s):
		return unknown + listing
	}
	return unknown
}

// markWildcards marks the wildcards in unquoted text.
func markWildcards(s string) string {
	if !strings.ContainsAny(s, "*?[") {
		return s
	}
	closes := strings.LastIndexByte(s, ']')
	var b strings.Builder
	for i := range len(s) {
		if s[i] == '*' || s[i] == '?' || s[i] == '[' && i < closes {
			b.WriteString(wild)
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// unescape reads the backslash escapes of $'...', printf and echo -e.
func unescape(s string) string {
	var b strings.Builder
	for {
		before, _, found := strings.Cut(s, `\`)
		b.WriteString(before)
		if !found {
			return b.String()
		}
		s = s[len(before):]
		r, _, rest, err := strconv.UnquoteChar(s, '\'')
		if err != nil || isMark(r) {
			r, rest = '\\', s[1:]
		}
		b.WriteRune(r)
		s = rest
	}
}

// excerpt makes source text fit in a one-line message.
func excerpt(s string) string {
	s = strings.NewReplacer(unknown, "…", downloaded, "…", fileMark, "…", wild, "", fresh, "tmp").Replace(s)
	return text.Line(s, 160)
}
