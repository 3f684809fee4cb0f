package batch

import (
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
)

// maxProblems bounds the list for a large file that is wrong throughout.
const maxProblems = 1000

// Problems is the error for a manifest that cannot run.
type Problems struct {
	// List has the first thousand, in the order of their lines.
	List  []Problem
	Count int
	name  string
}

// Problem is one fault. Its error starts with FILE:LINE.
type Problem struct {
	Line int
	Err  error
}

func (p *Problems) add(line int, err error) {
	if p.Count++; p.Count <= maxProblems {
		p.List = append(p.List, Problem{line, err})
	}
}

func (p *Problems) sorted(name string) *Problems {
	p.name = name
	slices.SortStableFunc(p.List, func(a, b Problem) int { return a.Line - b.Line })
	return p
}

// Error lists the problems, each with its hint unless that was just given.
func (p *Problems) Error() string {
	if p.Count == 1 {
		return hint.Text(p.List[0].Err)
	}
	lines := []string{fmt.Sprintf("%s has %d problems, so nothing was run", p.name, p.Count)}
	lastHint := ""
	hintAt := 0
	for _, problem := range p.List {
		lines = append(lines, problem.Err.Error())
		remedy := hint.Of(problem.Err)
		if remedy != "" && remedy != lastHint {
			lines = append(lines, "hint: "+remedy)
			hintAt = len(lines)
		}
		lastHint = remedy
	}
	if more := p.Count - len(p.List); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	const screen = 20
	if lastHint != "" && len(lines)-hintAt > screen {
		lines = append(lines, "hint: "+lastHint) // It has scrolled out of sight.
	}
	return strings.Join(lines, "\n")
}

// split undoes errors.Join.
func split(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if err == nil {
		return nil
	}
	return []error{err}
}
