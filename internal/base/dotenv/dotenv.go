// Package dotenv reads .env files.
//
// A checkout's .env is usually shared with other programs, each with a dialect
// of its own. joho/godotenv gives up at the first line that it does not know,
// and drops $WORD from a password. Here each entry stands alone, and a value is
// taken as it is written.
package dotenv

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"autoclaw/internal/base/textenc"
)

// Entry is a line that starts with a name.
type Entry struct {
	Name, Value string
	Line        int
	// Broken is set if no = follows the name, or a quote is left open. Value is
	// then the rest of the line.
	Broken bool
}

// Parse returns the entries of a file, in order. Text in a legacy encoding is
// read as bytes, since it is usually only in comments.
func Parse(data []byte) (entries []Entry) {
	if decoded, err := textenc.Decode("", data); err == nil {
		data = decoded
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "", "\uFEFF", "").Replace(string(data))
	for line := 1; text != ""; {
		entry, rest := parseEntry(text)
		entry.Line = line
		if entry.Name != "" {
			entries = append(entries, entry)
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return entries
}

// parseEntry reads the entry on the first line of text. A quoted value can span more.
func parseEntry(text string) (e Entry, rest string) {
	line, rest, _ := strings.Cut(text, "\n")
	after := trimLeft(line)
	if exported, ok := strings.CutPrefix(after, "export"); ok && trimLeft(exported) != exported {
		after = trimLeft(exported)
	}
	tail := strings.TrimLeftFunc(after, isNamePart)
	e.Name, after = after[:len(after)-len(tail)], trimLeft(tail)
	if e.Name == "" || after == "" || after[0] == '#' {
		return Entry{}, rest // A name alone asks Docker to pass a variable on.
	}
	if after[0] != '=' && after[0] != ':' {
		e.Value, e.Broken = strings.TrimSpace(after), true
		return e, rest
	}
	value := trimLeft(after[1:])
	if value == "" || !strings.Contains("\"'`", value[:1]) {
		value, _, _ = strings.Cut(strings.ReplaceAll(after[1:], "\t#", " #"), " #")
		e.Value = strings.TrimSpace(value)
		return e, rest
	}
	if quoted, rest, ok := unquote(text[len(line)-len(value):]); ok {
		e.Value = quoted
		return e, rest
	}
	e.Value, e.Broken = strings.Trim(strings.TrimSpace(value), value[:1]), true
	return e, rest
}

// unquote reads the quoted value that text starts with, which must end its line.
func unquote(text string) (value, rest string, ok bool) {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		if text[i] == '\\' && quote == '"' {
			i++
		} else if text[i] == quote {
			after, rest, _ := strings.Cut(text[i+1:], "\n")
			value = text[1:i]
			if quote == '"' && strings.Contains(value, `\`) {
				value = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\$`, "$").Replace(value)
			}
			after = trimLeft(after)
			return value, rest, after == "" || after[0] == '#'
		}
	}
	return "", "", false
}

func trimLeft(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

func isNamePart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-", r)
}

// IsFile reports whether path is named like a .env file, and not like a template for one.
func IsFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	if !strings.HasPrefix(name, ".env") {
		return false
	}
	isTemplate := func(word string) bool { return strings.HasSuffix(name, word) }
	return !slices.ContainsFunc([]string{"example", "sample", "template", ".dist", ".tpl", ".tmpl"}, isTemplate)
}
