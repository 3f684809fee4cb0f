package gate

import (
	"slices"
	"strings"
	"unicode"

	"autoclaw/internal/base/text"
)

// wipesSQL reports whether a statement in sql drops or empties a table or more.
func wipesSQL(sql string) bool {
	sql = strings.ToLower(withoutLiterals(sql, "--"))
	scratch := map[string]bool{} // tables that the same sql created
	for statement := range strings.SplitSeq(sql, ";") {
		words := strings.FieldsFunc(statement, func(r rune) bool { return unicode.IsSpace(r) || r == '(' || r == ')' })
		// A statement may open a block, or follow common table expressions.
		for len(words) > 0 && text.Among(words[0], "do $$ begin") {
			words = words[1:]
		}
		if i := slices.Index(words, "delete"); i > 0 && words[0] == "with" {
			words = words[i:]
		}
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "create":
			if i := slices.Index(words, "table"); i > 0 && i+1 < len(words) && words[i+1] != "if" {
				scratch[words[i+1]] = true
			}
		case "drop":
			oldTable := words[1] == "table" && !scratch[words[len(words)-1]]
			if oldTable || text.Among(words[1], "database schema keyspace tablespace owned") {
				return true
			}
		case "truncate":
			return true
		case "delete":
			where := slices.Index(words, "where")
			unbounded := where < 0 && !slices.Contains(words, "limit")
			alwaysTrue := where > 0 && text.Among(strings.Join(words[where+1:], ""), "1 1=1 true")
			if unbounded || alwaysTrue {
				return true
			}
		}
	}
	return false
}

// wipesMongo reports whether a script drops or empties a collection or more.
func wipesMongo(text string) bool {
	code := strings.Join(strings.Fields(withoutLiterals(text, "//")), "")
	return slices.ContainsFunc([]string{".dropDatabase(", ".drop(", ".deleteMany({})", ".deleteMany()", ".remove({})"},
		func(call string) bool { return strings.Contains(code, call) })
}

// withoutLiterals blanks the comments and the quoted text of a query.
func withoutLiterals(text, lineComment string) string {
	var b strings.Builder
	for text != "" {
		open, end, stand := 1, text[:1], " _ "
		switch {
		case strings.HasPrefix(text, lineComment), text[0] == '\\':
			end, stand = "\n", " " // a backslash starts one of psql's own commands
		case strings.HasPrefix(text, "/*"):
			open, end, stand = 2, "*/", " "
		case text[0] != '\'' && text[0] != '"':
			b.WriteByte(text[0])
			text = text[1:]
			continue
		}
		b.WriteString(stand)
		_, text, _ = strings.Cut(text[open:], end)
	}
	return b.String()
}
