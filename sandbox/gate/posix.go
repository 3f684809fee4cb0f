package gate

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"autoclaw/internal/base/text"
)

// maxRounds is how many items of a for loop are judged one by one.
const maxRounds = 16

// walker walks the syntax tree of src. Its methods take a node's standard input
// and return what it prints.
type walker struct {
	*judge
	src string
}

func (j *judge) posix(text, in string) string {
	if !j.spend(parseCost*len(text) + diskCost) {
		return ""
	}
	file, err := parse(text, syntax.LangBash)
	if err != nil && !errors.Is(err, errTooDeep) {
		// Plain sh reads a few things differently, such as ((a) && b).
		if plain, plainErr := parse(text, syntax.LangPOSIX); plainErr == nil {
			file, err = plain, nil
		}
	}
	switch {
	case errors.Is(err, errTooDeep):
		j.tooComplex(err.Error())
	case err != nil:
		// A shell would run the lines before the fault.
		j.source = text
		fault := excerpt(err.Error())
		j.stop("syntax", "It cannot be checked, because it does not parse: "+fault+". Correct it and try again.")
	default:
		return walker{j, text}.list(file.Stmts, in)
	}
	return ""
}

func parse(text string, lang syntax.LangVariant) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(lang)).Parse(&shallowReader{rest: text}, "")
}

var errTooDeep = errors.New("it is nested too deeply")

// shallowReader stops the parser, which recurses with no limit of its own, once
// the stack is deep. Overflowing the stack would end the whole process.
type shallowReader struct {
	rest    string
	started bool
}

func (r *shallowReader) Read(p []byte) (int, error) {
	if r.rest == "" {
		return 0, io.EOF
	}
	var frame [1]uintptr
	if r.started && runtime.Callers(25*maxDepth, frame[:]) > 0 {
		return 0, errTooDeep
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	r.started = true
	return n, nil
}

func (w walker) list(statements []*syntax.Stmt, in string) string {
	var out strings.Builder
	for _, s := range statements {
		printed := w.statement(s, in)
		if !w.spend(len(printed)) {
			break
		}
		out.WriteString(printed)
		w.settle()
	}
	return out.String()
}

func (w walker) statement(s *syntax.Stmt, in string) string {
	defer w.leave()
	if !w.enter() || s == nil {
		return ""
	}
	for _, r := range s.Redirs {
		switch r.Op {
		case syntax.RdrIn:
			in = w.contents(w.text(r.Word))
		case syntax.WordHdoc:
			in = w.text(r.Word) + "\n"
		case syntax.Hdoc, syntax.DashHdoc:
			in = w.hereDocument(r)
		}
	}
	out := w.command(s.Cmd, in)
	for _, r := range s.Redirs {
		switch r.Op {
		case syntax.DplOut:
			w.at(s)
			if target := w.text(r.Word); strings.Contains(target, "/") {
				w.write(target, out, false)
			}
		case syntax.RdrOut, syntax.RdrClob, syntax.RdrAll, syntax.RdrInOut, syntax.AppOut, syntax.AppAll:
			target, text := w.text(r.Word), ""
			if r.N == nil || r.N.Value == "1" {
				text, out = out, ""
			}
			w.at(s)
			w.write(target, text, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
		}
	}
	return out
}

// at notes the node that a refusal would quote.
func (w walker) at(n syntax.Node) {
	end := min(int(n.End().Offset()), len(w.src))
	w.source = w.src[min(int(n.Pos().Offset()), end):end]
}

func (w walker) command(cmd syntax.Command, in string) string {
	switch c := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.simple(c, in)
	case *syntax.BinaryCmd:
		return w.chain(c, in)
	case *syntax.Block:
		return w.list(c.Stmts, in)
	case *syntax.Subshell:
		return w.subshell(func() string { return w.list(c.Stmts, in) })
	case *syntax.IfClause:
		var out strings.Builder
		for ; c != nil; c = c.Else {
			out.WriteString(w.guarded(c.Cond, c.Then, in))
		}
		return out.String()
	case *syntax.WhileClause:
		return w.guarded(c.Cond, c.Do, in)
	case *syntax.CaseClause:
		w.text(c.Word)
		var out strings.Builder
		for _, item := range c.Items {
			w.fields(item.Patterns)
			out.WriteString(w.guarded(nil, item.Stmts, in))
		}
		return out.String()
	case *syntax.ForClause:
		return w.loop(c, in)
	case *syntax.FuncDecl:
		w.define(c)
	case *syntax.DeclClause:
		w.assign(c.Args)
	case *syntax.TimeClause:
		return w.statement(c.Stmt, in)
	case *syntax.CoprocClause:
		return w.statement(c.Stmt, "")
	default:
		w.substitutions(c)
	}
	return ""
}

func (w walker) guarded(condition, body []*syntax.Stmt, in string) string {
	out := w.list(condition, in)
	return out + w.maybe(func() string { return w.list(body, in) })
}

func (w walker) simple(c *syntax.CallExpr, in string) string {
	if len(c.Args) == 0 {
		w.assign(c.Assigns)
		return ""
	}
	words := w.fields(c.Args)
	run := func() string {
		w.assign(c.Assigns)
		w.at(c)
		return w.run(words, in)
	}
	// Assignments before a command last only for it, but what read sets stays.
	if len(c.Assigns) > 0 && c.Args[0].Lit() != "read" {
		return w.subshell(run)
	}
	return run()
}

func (w walker) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		value := w.text(a.Value)
		if a.Array != nil {
			var items []string
			for _, e := range a.Array.Elems {
				items = append(items, w.fields([]*syntax.Word{e.Value})...)
			}
			value = fieldBreak + strings.Join(items, fieldBreak)
		}
		switch {
		case a.Name == nil || a.Naked:
		case a.Index != nil:
			w.substitutions(a.Index)
			w.set(a.Name.Value, unknown)
		case a.Append:
			// Long accumulations are forgotten, to keep the walk linear.
			if value = w.variable(a.Name.Value) + value; len(value) > 4096 {
				value = derived(value)
			}
			w.set(a.Name.Value, value)
		default:
			w.set(a.Name.Value, value)
		}
	}
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// links flattens a pipeline, or a list joined by && and ||, which the parser
// nests to the left.
func links(c *syntax.BinaryCmd) []*syntax.BinaryCmd {
	all := []*syntax.BinaryCmd{c}
	for {
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(c) || len(c.X.Redirs) > 0 {
			slices.Reverse(all)
			return all
		}
		all = append(all, left)
		c = left
	}
}

func (w walker) chain(c *syntax.BinaryCmd, in string) string {
	all := links(c)
	if isPipe(c) {
		in = w.subshell(func() string { return w.statement(all[0].X, in) })
		for _, link := range all {
			in = w.subshell(func() string { return w.statement(link.Y, in) })
		}
		return in
	}
	var out strings.Builder
	out.WriteString(w.statement(all[0].X, in))
	for _, link := range all {
		next := func() string { return w.statement(link.Y, in) }
		_, tests := link.X.Cmd.(*syntax.TestClause)
		switch {
		case link.Op == syntax.AndStmt && !tests && !text.Among(firstWord(link.X), "[ test"):
			out.WriteString(next())
		case link.Op == syntax.OrStmt && exits(link.Y):
			w.subshell(func() string { w.settle(); return next() })
			w.unchecked = false
		case link.Op == syntax.OrStmt && firstWord(link.X) == "mktemp" && firstWord(link.Y) == "mktemp":
			next() // the portable idiom, of which only one side prints
		default:
			w.lost = w.lost || link.Op == syntax.OrStmt && w.unchecked
			out.WriteString(w.maybe(next))
		}
	}
	return out.String()
}

func firstWord(s *syntax.Stmt) string {
	if c, ok := s.Cmd.(*syntax.CallExpr); ok && len(c.Args) > 0 {
		return c.Args[0].Lit()
	}
	return ""
}

func exits(s *syntax.Stmt) bool {
	if block, ok := s.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		s = block.Stmts[len(block.Stmts)-1]
	}
	return text.Among(firstWord(s), "exit return continue break die")
}

func (w walker) loop(c *syntax.ForClause, in string) string {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.substitutions(c.Loop)
		return w.guarded(nil, c.Do, in)
	}
	items := w.args
	if iter.InPos.IsValid() {
		items = w.fields(iter.Items)
	}
	// Only the outer loops are unrolled, since nested ones multiply.
	if len(items) == 0 || len(items) > maxRounds || len(items) > 1 && w.rounds*len(items) > maxRounds*maxRounds {
		items = []string{derived(strings.Join(items, " "))}
	}
	outer := w.rounds
	w.rounds *= len(items)
	var out strings.Builder
	for _, item := range items {
		w.set(iter.Name.Value, item)
		out.WriteString(w.guarded(nil, c.Do, in))
	}
	w.rounds = outer
	return out.String()
}

// define records a function, whose body is judged where it is called.
func (w walker) define(f *syntax.FuncDecl) {
	if f.Name == nil {
		return
	}
	w.funcs[f.Name.Value] = function{f.Body, w.src}
	var body []*syntax.Stmt
	switch c := f.Body.Cmd.(type) {
	case *syntax.Block:
		body = c.Stmts
	case *syntax.Subshell:
		body = c.Stmts
	}
	// A function that begins by forking itself has no way to stop.
	if len(body) == 0 {
		return
	}
	first := body[0]
	forks := first.Background
	if pipe, ok := first.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		first = pipe.Y
		forks = true
	}
	if forks && firstWord(first) == f.Name.Value {
		w.at(f)
		w.refuse(&forkBombRule)
	}
}

// substitutions walks the commands inside a node whose value does not matter.
func (w walker) substitutions(root syntax.Node) {
	syntax.Walk(root, func(n syntax.Node) bool {
		if word, ok := n.(*syntax.Word); ok {
			w.text(word)
			return false
		}
		if n != nil && w.enter() {
			return true
		}
		w.leave()
		return false
	})
}
