package gate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"autoclaw/internal/base/text"
)

// quoting says how the text of a word is read.
type quoting int

const (
	bare   quoting = iota // split into fields, with live wildcards
	whole                 // unquoted but kept whole, as in an assignment
	double                // in double quotes
	inDoc                 // in a here-document
)

// fields expands the words of a command, judging the commands inside them.
func (w walker) fields(words []*syntax.Word) []string {
	fields := make([]string, 0, len(words))
	for _, word := range words {
		if word == nil {
			continue
		}
		expanded := []string{w.parts(word.Parts, bare)}
		if slices.ContainsFunc(word.Parts, opensBrace) {
			expanded = w.braces(expanded[0])
		}
		for _, text := range expanded {
			if !strings.Contains(text, fieldBreak) {
				fields = append(fields, text)
				continue
			}
			isBreak := func(r rune) bool { return r == rune(fieldBreak[0]) }
			fields = slices.AppendSeq(fields, strings.FieldsFuncSeq(text, isBreak))
		}
	}
	return fields
}

// text expands a word that is not split.
func (w walker) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return strings.ReplaceAll(w.parts(word.Parts, whole), fieldBreak, " ")
}

func (w walker) hereDocument(r *syntax.Redirect) string {
	switch delimiter := r.Word.Lit(); {
	case r.Hdoc == nil:
		return ""
	case delimiter == "" || strings.Contains(delimiter, `\`):
		return r.Hdoc.Lit()
	}
	return strings.ReplaceAll(w.parts(r.Hdoc.Parts, inDoc), fieldBreak, " ")
}

func (w walker) parts(parts []syntax.WordPart, q quoting) string {
	defer w.leave()
	if !w.enter() {
		return ""
	}
	var b strings.Builder
	for i, part := range parts {
		text := w.part(part, q)
		if lit, ok := part.(*syntax.Lit); ok && i == 0 && q <= whole && strings.HasPrefix(lit.Value, "~") {
			text = w.tilde(text)
		}
		if !w.spend(len(text)) || len(parts) == 1 {
			return text
		}
		b.WriteString(text)
	}
	return b.String()
}

func (w walker) part(part syntax.WordPart, q quoting) string {
	switch p := part.(type) {
	case *syntax.Lit:
		return literal(p.Value, q)
	case *syntax.SglQuoted:
		if p.Dollar {
			return unescape(p.Value)
		}
		return p.Value
	case *syntax.DblQuoted:
		return w.parts(p.Parts, double)
	case *syntax.ParamExp:
		return split(w.parameter(p), q)
	case *syntax.CmdSubst:
		out := w.subshell(func() string { return w.list(p.Stmts, "") })
		return split(strings.TrimRight(cmp.Or(out, unknown), "\n"), q)
	case *syntax.ProcSubst:
		in := ""
		if p.Op == syntax.CmdOut {
			in = unknown
		}
		out := w.subshell(func() string { return w.list(p.Stmts, in) })
		name := "/dev/fd/" + strconv.Itoa(63+len(w.files))
		w.files[name] = []string{out}
		return name
	case *syntax.ExtGlob:
		return listing
	}
	w.substitutions(part)
	return unknown
}

// literal removes the backslashes that quote, and marks the wildcards left bare.
func literal(s string, q quoting) string {
	var b strings.Builder
	for {
		before, rest, escaped := strings.Cut(s, `\`)
		if q == bare {
			before = markWildcards(before)
		}
		if !escaped && b.Len() == 0 {
			return before
		}
		b.WriteString(before)
		if rest == "" {
			return b.String()
		}
		if q >= double && !strings.Contains("$`\\", rest[:1]) && (q == inDoc || rest[0] != '"') {
			b.WriteByte('\\')
		}
		b.WriteByte(rest[0])
		s = rest[1:]
	}
}

// split breaks the value of an unquoted expansion into fields.
func split(value string, q quoting) string {
	if q != bare {
		return value
	}
	if value == "" {
		return fieldBreak
	}
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '\t' || r == '\n' {
			return rune(fieldBreak[0])
		}
		return r
	}, markWildcards(value))
}

func (j *judge) tilde(text string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		return j.variable("HOME") + text[1:]
	}
	return "/home/" + text[1:]
}

func (w walker) parameter(p *syntax.ParamExp) string {
	if p.Param == nil {
		return unknown
	}
	value := w.variable(p.Param.Value)
	if p.Index != nil {
		if index, ok := p.Index.(*syntax.Word); !ok ||
			!text.Among(index.Lit(), "@ *") && p.Param.Value != "BASH_SOURCE" {
			w.substitutions(p.Index)
			value = derived(value)
		}
	}
	switch {
	case p.Exp != nil:
		return w.modified(p, value, w.text(p.Exp.Word))
	case p.Repl != nil:
		w.text(p.Repl.Orig)
		w.text(p.Repl.With)
	case p.Slice != nil:
		for _, bound := range []syntax.ArithmExpr{p.Slice.Offset, p.Slice.Length} {
			if bound != nil {
				w.substitutions(bound)
			}
		}
	case p.Length || p.Excl:
		return unknown
	default:
		return value
	}
	return derived(value)
}

// modified gives the value of an expansion such as ${name:-other}.
func (w walker) modified(p *syntax.ParamExp, value, other string) string {
	switch p.Exp.Op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		switch {
		case value == "", value == unknown && p.Param.Value == "TMPDIR":
			return other
		case value == unknown:
			return unknown + other
		}
		return value
	}
	return derived(value)
}

// variable returns what is known of a variable's value.
func (j *judge) variable(name string) string {
	if value, ok := j.vars[name]; ok {
		return value
	}
	switch name {
	case "@", "*":
		return fieldBreak + strings.Join(j.args, fieldBreak)
	case "$", "!", "RANDOM", "BASHPID":
		return "32768" // some number, which cannot lead a path astray
	case "0", "BASH_SOURCE":
		return cmp.Or(j.script, "sh")
	case "IFS":
		return " "
	case "PWD":
		if !j.lost {
			return j.dir
		}
	case "HOME":
		return cmp.Or(j.Home, "/home/user")
	case "SHELL", "BASH":
		return "sh"
	case "TMPDIR":
		// Where the temporary folder is the default one, the variable may be unset.
		if j.TempDir != "" && j.TempDir != "/tmp" && !j.remote {
			return j.TempDir
		}
	}
	if name != "" && name[0] >= '1' && name[0] <= '9' {
		if n, err := strconv.Atoi(name); err == nil && n <= len(j.args) {
			return j.args[n-1]
		}
	}
	return unknown
}

func opensBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{")
}

// braces expands {a,b}. What would give too many words becomes a wildcard.
func (j *judge) braces(text string) []string {
	const most = 256
	var done []string
	for todo := []string{text}; len(todo) > 0 && j.spend(len(todo[0])); todo = todo[1:] {
		word := todo[0]
		start, end := innermostList(word)
		switch {
		case start < 0:
			done = append(done, word)
		case len(done)+len(todo)+strings.Count(word[start:end], ",") > most:
			done = append(done, strings.Replace(word, "{", wild+"{", 1))
		default:
			for choice := range strings.SplitSeq(word[start+1:end], ",") {
				todo = append(todo, word[:start]+choice+word[end+1:])
			}
		}
	}
	return done
}

// innermostList returns the positions of the first pair of braces that has a
// comma and no other brace in it, or -1.
func innermostList(s string) (start, end int) {
	start = -1
	comma := false
	for i := range len(s) {
		switch s[i] {
		case '{':
			start = i
			comma = false
		case ',':
			comma = true
		case '}':
			if start >= 0 && comma {
				return start, i
			}
			start = -1
		}
	}
	return -1, -1
}
