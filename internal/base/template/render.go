package template

import (
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/table"
	"autoclaw/internal/base/text"
)

// escaper makes a value safe for one place, or says why it cannot be.
type escaper func(value string) (string, error)

// Render fills the template with row. An error does not say which row it is; see Line.
// If the template is not bound, the row is its whole table.
func (t *Template) Render(row table.Value) (string, error) {
	if t.data == nil {
		return t.renderAlone(row)
	}
	x := expansion{
		template:   t,
		evaluator:  evaluator{data: t.data, formats: t.data.formats, totals: map[totalKey]operand{}},
		values:     make([]filled, 0, len(t.escapers)),
		onlyValues: t.literals != nil,
	}
	if err := x.expand(t.nodes, &scope{Value: row, group: t.data.groupOf(row)}); err != nil {
		return "", err
	}
	if t.literals != nil {
		return t.join(t.literals, t.escapers, x.values)
	}
	literals := x.finish()
	if t.toHTML != nil {
		return t.joinMarkdown(literals, x.values)
	}
	escapers, err := t.mode.escapers(literals)
	if err != nil {
		return "", err
	}
	return t.join(literals, escapers, x.values)
}

func (t *Template) renderAlone(row table.Value) (string, error) {
	data, err := NewData([]table.Row{{Value: row}}, "")
	if err != nil {
		return "", err
	}
	bound, err := t.Bind(data)
	if err != nil {
		return "", err
	}
	return bound.Render(row)
}

// join puts each value, escaped, between two literals.
func (t *Template) join(literals []string, escapers []escaper, values []filled) (string, error) {
	pieces := make([]string, 0, 16)
	for i, v := range values {
		escaped, err := escapers[i](v.text)
		if err != nil {
			return "", fmt.Errorf("%s is %q: %w", v.tag, text.Shorten(v.text, 60), err)
		}
		pieces = append(pieces, literals[i], escaped)
	}
	last := literals[len(values)]
	whole := strings.Join(append(pieces, last), "")
	if (t.mode == Path || t.mode == FileName) && len(values) > 0 {
		return confine(whole, literals[0], last)
	}
	return whole, nil
}

// escapers returns one escaper for each gap between the literals.
func (m Mode) escapers(literals []string) ([]escaper, error) {
	gaps := len(literals) - 1
	if gaps == 0 {
		return nil, nil
	}
	same := verbatim
	switch m {
	case Shell:
		return shellEscapers(literals)
	case HTML:
		return htmlEscapers(literals), nil
	case CSS:
		return cssEscapers(literals), nil
	case OtherShell:
		same = plainWord
	case Address:
		same = addressWord
	case FileName:
		same = fileName
	}
	return slices.Repeat([]escaper{same}, gaps), nil
}

func verbatim(value string) (string, error) { return value, nil }

// then applies one escaper to the output of another.
func (first escaper) then(second escaper) escaper {
	return func(value string) (string, error) {
		value, err := first(value)
		if err != nil {
			return "", err
		}
		return second(value)
	}
}

// mark stands for a value while a parser works out where the values are. It is
// a noncharacter, which no template has a use for.
const mark = "\ufdd0"

// skeleton joins literals with marks.
func skeleton(literals []string) string {
	clean := make([]string, len(literals))
	for i, text := range literals {
		clean[i] = strings.ReplaceAll(text, mark, "\ufdd1")
	}
	return strings.Join(clean, mark)
}

// expansion is a template with its blocks unrolled: literals, with a value
// between each two. Places are judged on this, so no branch can confuse them.
type expansion struct {
	evaluator
	template *Template
	literals []string
	values   []filled
	pending  []byte
	// onlyValues is set when the literals are known already.
	onlyValues bool
}

type filled struct{ tag, text string }

func (x *expansion) addLiteral(s string) {
	if !x.onlyValues {
		x.pending = append(x.pending, s...)
	}
}

func (x *expansion) addValue(v filled) {
	x.values = append(x.values, v)
	if !x.onlyValues {
		x.literals = append(x.literals, string(x.pending))
		x.pending = x.pending[:0]
	}
}

func (x *expansion) finish() []string { return append(x.literals, string(x.pending)) }

func (x *expansion) expand(nodes []node, s *scope) error {
	if err := x.spend(len(nodes)); err != nil {
		return err
	}
	outerVariables := len(s.variables)
	outerFormats := x.formats
	for i := range nodes {
		if err := x.node(&nodes[i], s); err != nil {
			return err
		}
	}
	s.variables = s.variables[:outerVariables]
	x.formats = outerFormats
	return nil
}

func (x *expansion) node(n *node, s *scope) error {
	if n.kind == literal {
		x.addLiteral(n.text)
		return nil
	}
	v, err := x.evaluate(n.expression, s)
	if missing, lacks := v.(absent); lacks && (n.kind == value || n.kind == each) {
		err = missing.err()
	}
	if err != nil {
		return x.template.errorAt(n, err)
	}
	list, isCell := v.(cell)
	switch {
	case n.kind == let && n.variable == localeVariable:
		x.formats, err = x.data.formatsOf(v)
		if err != nil {
			return x.template.errorAt(n, err)
		}
		return nil
	case n.kind == let:
		s.variables = append(s.variables, variable{n.variable, v})
		return nil
	case n.kind == value:
		printed, err := textOf(v)
		x.addValue(filled{n.tag, printed})
		return err
	case holds(v) == (n.kind == unless):
		return x.expand(n.otherwise, s)
	case n.kind == each && !isCell:
		return x.template.errorAt(n, wrongKind(v, "a list"))
	case n.kind == when || n.kind == unless || !isCell:
		return x.expand(n.body, s)
	}
	for i, item := range elements(list.Value) {
		if err := x.expand(n.body, s.element(list, i, item)); err != nil {
			return atLineOf(item, err)
		}
	}
	return nil
}

// errorAt says in which tag an error arose. The caller knows a flag's name.
func (t *Template) errorAt(n *node, err error) error {
	if n.expression.name == "" {
		err = fmt.Errorf("%s: %w", n.tag, err)
	}
	switch {
	case t.isFile():
		return fmt.Errorf("%s: %w", t.place(n.at), err)
	case strings.Contains(t.text, "\n"):
		return fmt.Errorf("line %d: %w", t.line(n.at), err)
	}
	return err
}
