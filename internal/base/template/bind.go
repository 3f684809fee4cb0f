package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
)

// Columns returns the names that every row must have: those that stand alone in a value or a loop outside any block.
func (t *Template) Columns() []string {
	var columns []string
	for _, n := range t.nodes {
		isName := (n.kind == value || n.kind == each) && isPlainName(n.text) && !t.variables[nameKey(n.text)]
		if isName && namesRows(n.text) && strings.Contains(n.text, ".") {
			continue // a group has it, and no row
		}
		if isName && n.text != "." && n.text != "this" && n.text[0] != '@' && !slices.Contains(columns, n.text) {
			columns = append(columns, n.text)
		}
	}
	return columns
}

// Optional returns the other names that may be columns, which help to find a table's header.
// Only the header can tell whether {{unit-price}} is one column or two.
func (t *Template) Optional() []string {
	var names []string
	seen := map[string]bool{}
	for _, column := range t.Columns() {
		seen[column] = true
	}
	add := func(name string) {
		if !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	visitTags(t.nodes, func(n *node) {
		add(n.text)
		if e, err := compile(n.text, func(string) bool { return false }); err == nil {
			e.visitNames(func(name string) {
				add(name)
				for part := range strings.SplitSeq(name, "-") {
					add(part)
				}
			})
		}
	})
	return names
}

// visitTags calls visit for each node but the literals, in the order of the text.
func visitTags(nodes []node, visit func(*node)) {
	for i := range nodes {
		if n := &nodes[i]; n.kind != literal {
			visit(n)
			visitTags(n.body, visit)
			visitTags(n.otherwise, visit)
		}
	}
}

// Bind returns the template for the rows of one table. It reports each expression that cannot be read,
// and if the table has fixed columns, each name that is none of them, even in a condition.
func (t *Template) Bind(data *Data) (*Template, error) {
	const mostProblems = 10
	bound := *t
	bound.data = data
	bound.nodes = cloneNodes(t.nodes)
	known := func(name string) bool { return t.variables[nameKey(name)] || data.names()[nameKey(name)] }
	var problems []error
	visitTags(bound.nodes, func(n *node) {
		var err error
		source := n.text
		if n.kind == let && strings.Trim(source, digits+".") == "" && source != "." {
			source = "(" + source + ")" // anywhere else, a number alone names a column
		}
		n.expression, err = compile(source, known)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s is no column, and %w", t.place(n.at), n.tag, err))
		}
	})
	if problems == nil && len(data.rows) > 0 && table.FixedColumns(data.rows[0]) {
		check := columnCheck{template: &bound}
		check.nodes(bound.nodes, &scope{Value: data.rows[0]})
		problems = check.problems
	}
	if problems != nil {
		return nil, errors.Join(problems[:min(len(problems), mostProblems)]...)
	}
	return &bound, nil
}

func cloneNodes(nodes []node) []node {
	nodes = slices.Clone(nodes)
	for i := range nodes {
		nodes[i].body = cloneNodes(nodes[i].body)
		nodes[i].otherwise = cloneNodes(nodes[i].otherwise)
	}
	return nodes
}

// columnCheck looks for each name in a table's first row, whichever branch the name is in.
type columnCheck struct {
	template *Template
	problems []error
}

func (c *columnCheck) nodes(nodes []node, s *scope) {
	outerVariables := len(s.variables)
	for _, n := range nodes {
		if n.kind == literal {
			continue
		}
		c.expression(n, n.expression, s)
		switch n.kind {
		case let:
			s.variables = append(s.variables, variable{n.variable, true})
		case when, unless:
			c.nodes(n.body, s)
		case each, section:
			if inner := firstRowOf(n.expression, s); inner != nil {
				c.nodes(n.body, inner)
			}
		}
		c.nodes(n.otherwise, s)
	}
	s.variables = s.variables[:outerVariables]
}

func (c *columnCheck) expression(n node, e *expression, s *scope) {
	if missing, lacks := lookupColumn(e.name, s).(absent); lacks && e.name != "" {
		err := missing.err()
		if strings.EqualFold(e.name, table.GroupRows) {
			err = hint.Wrap(err, "it is the list of a group's rows, so group them by a column (--group-by, group_by)")
		} else if n.kind != value && n.kind != let && hint.Nearest(e.name, s.names()) == "" {
			err = hint.Wrap(err, "add the column, even if it is empty, or remove the condition")
		}
		c.problems = append(c.problems, fmt.Errorf("%s: %s: %w", c.template.place(n.at), n.tag, err))
	}
	for i, argument := range e.arguments {
		if i == 1 && isAggregate(e.operation) {
			// The other argument is about the list's elements, which a cell of JSON may be.
			if s = firstRowOf(e.arguments[0], s); s == nil {
				return
			}
		}
		c.expression(n, argument, s)
	}
}

// lookupColumn also accepts a path into a column, since another row's cell may hold JSON with that field.
func lookupColumn(name string, s *scope) operand {
	v := s.lookup(name)
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && isAbsent(v) && !isAbsent(lookupColumn(name[:dot], s)) {
		return true
	}
	return v
}

// firstRowOf returns the scope of a group's first row, or nil if e is not the list of a group's rows.
func firstRowOf(e *expression, s *scope) *scope {
	list, isCell := s.lookup(e.name).(cell)
	if !isCell {
		return nil
	}
	rows, _ := list.Items()
	if len(rows) == 0 || !table.FixedColumns(rows[0]) {
		return nil
	}
	return s.element(list, 0, rows[0])
}
