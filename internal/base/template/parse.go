// Package template fills text with a table's rows, and escapes each value for
// the place where it stands, so that data never becomes code or markup.
//
//	{{column}}  {{customer.name}}  {{items.0}}    a value
//	{{#each items}} … {{else}} … {{/each}}        once for each element of a list
//	{{.}}  {{@index}}  {{@number}}                the element, and its place from 0 or from 1
//	{{#if paid}} … {{else}} … {{/if}}             also #unless
//	{{#items}} … {{/items}}  {{^items}} …         Mustache's spelling of the same
//	{{qty * price}}  {{sum(rows, qty * price)}}   exact arithmetic, wherever a name can stand
//	{{total | money "EUR"}}                       a format, by the locale
//	{{let net = qty * price}}                     a name for a value, to the end of the block
//	{{"{{"}}                                      the text between the quotes
//
// Inside a loop, a name is looked up in the element and then outwards. A
// condition is false for a missing field, an empty value or list, and for
// false, no and 0.
//
// Parse reads the blocks. Bind then reads the expressions, since the table's
// columns decide what is a name. Render fills in one row.
package template

import (
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
)

// Mode says what kind of text a template makes.
type Mode int

// The modes.
const (
	// Plain escapes nothing.
	Plain Mode = iota
	// Shell makes a command for bash or sh, where a value is data in or out of quotes.
	Shell
	// OtherShell makes a command for PowerShell or cmd, and refuses a value that needs quoting.
	OtherShell
	// Address makes a command that reaches a host or a container, whose name is a value.
	Address
	// Path makes a path that stays inside the folder named before the first value.
	// A value can name subfolders.
	Path
	// FileName is like Path, but a value's slashes, and whatever else a file name
	// cannot hold, become underscores. Two values can then give one name.
	FileName
	// HTML makes a page, with values in its text, attributes, addresses and styles.
	HTML
	// CSS makes a style sheet.
	CSS
)

// maxDepth bounds the nesting of blocks.
const maxDepth = 32

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	name, text string
	mode       Mode
	nodes      []node
	variables  map[string]bool // those of {{let}}, by nameKey
	// literals and escapers are set if there are no blocks, so that they never vary.
	literals []string
	escapers []escaper
	// toHTML is set if the text is Markdown.
	toHTML func(markdown string) (string, error)
	data   *Data // nil until it is bound
}

type kind int

const (
	literal kind = iota
	value
	let
	each
	when
	unless
	section
)

// node is a piece of a template.
type node struct {
	kind kind
	// text is a literal, or the source of an expression.
	text string
	// tag is the whole of it as written, and at its offset in the template.
	tag             string
	at              int
	variable        string      // that a let defines
	expression      *expression // once the template is bound
	body, otherwise []node
}

// Parse reads a template. Errors start with name, such as "--task" or a file's.
func Parse(name, text string, mode Mode) (*Template, error) {
	t := &Template{name: name, text: text, mode: mode}
	if err := t.parse(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(t.nodes, func(n node) bool { return n.kind > let }) {
		return t, nil
	}
	var flat expansion
	for _, n := range t.nodes {
		switch n.kind {
		case literal:
			flat.addLiteral(n.text)
		case value:
			flat.addValue(filled{})
		}
	}
	t.literals = flat.finish()
	var err error
	t.escapers, err = mode.escapers(t.literals)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

func (t *Template) parse() error {
	t.variables = map[string]bool{}
	p := parser{Template: t}
	nodes, end, err := p.nodes(0)
	if err != nil {
		return err
	}
	if end != "" {
		return p.errorf("{{%s}} has no block to belong to", end)
	}
	t.nodes = nodes
	return nil
}

// Varies reports whether the template has any value or block.
func (t *Template) Varies() bool {
	return slices.ContainsFunc(t.nodes, func(n node) bool { return n.kind != literal })
}

// FirstTag returns the first value or block as it is written, or "".
func (t *Template) FirstTag() string {
	for _, n := range t.nodes {
		if n.kind != literal {
			return n.tag
		}
	}
	return ""
}

// isFile reports whether the template is a document, and not the text of a flag.
func (t *Template) isFile() bool { return t.mode == HTML || t.mode == CSS }

func (t *Template) line(offset int) int { return 1 + strings.Count(t.text[:offset], "\n") }

// place names the template, with the line of an offset if that tells anything.
func (t *Template) place(offset int) string {
	if t.isFile() || strings.Contains(t.text, "\n") {
		return fmt.Sprintf("%s:%d", t.name, t.line(offset))
	}
	return t.name
}

type parser struct {
	*Template
	// at is the next byte to read, and tagAt the start of the last tag.
	at, tagAt int
}

func (p *parser) errorf(format string, args ...any) error {
	return hint.Wrap(fmt.Errorf("%s: %s", p.place(p.tagAt), fmt.Sprintf(format, args...)),
		`write {{column}}, {{#each list}}…{{/each}} or {{#if column}}…{{/if}}; for the braces themselves, {{"{{"}}`)
}

// nodes reads up to the end of the text, or to an {{else}} or {{/…}}, which it returns.
func (p *parser) nodes(depth int) (nodes []node, end string, err error) {
	for {
		text, _, found := strings.Cut(p.text[p.at:], "{{")
		// In a{{{b}}}, as CSS and JSON have it, the tag is the inner pair.
		for found && strings.HasPrefix(p.text[p.at+len(text):], "{{{") {
			text = p.text[p.at : p.at+len(text)+1]
		}
		if !found {
			return append(nodes, node{kind: literal, text: text}), "", nil
		}
		p.tagAt = p.at + len(text)
		tag, _, closed := strings.Cut(p.text[p.tagAt+2:], "}}")
		p.at = p.tagAt + len(tag) + len("{{}}")
		tag = strings.TrimSpace(tag)
		n := node{kind: value, text: tag, tag: "{{" + tag + "}}", at: p.tagAt}
		variable, definition, isLet := cutLet(tag)
		ends := tag == "else" || strings.HasPrefix(tag, "else if ") || strings.HasPrefix(tag, "/")
		opens := len(tag) > 1 && (tag[0] == '#' || tag[0] == '^')
		// In Markdown, an empty line would end a table or a list.
		if closed && (isLet || p.toHTML != nil && (opens || ends)) {
			text = p.skipOwnLine(text)
		}
		nodes = append(nodes, node{kind: literal, text: text})
		switch {
		case closed && len(tag) > 1 && tag[0] == '"' && strings.IndexByte(tag[1:], '"') == len(tag)-2:
			n = node{kind: literal, text: tag[1 : len(tag)-1]}
		case !closed || strings.Contains(tag, "{{"):
			return nil, "", p.errorf("{{ is never closed")
		case tag == "":
			return nil, "", p.errorf("{{}} names no column")
		case ends:
			return nodes, tag, nil
		case opens:
			n, err = p.block(tag, depth+1)
			if err != nil {
				return nil, "", err
			}
		case isLet:
			n.kind = let
			n.variable = variable
			n.text = definition
			p.variables[nameKey(variable)] = true
		}
		nodes = append(nodes, n)
	}
}

// cutLet splits "let name = definition".
func cutLet(tag string) (name, definition string, ok bool) {
	rest, ok := strings.CutPrefix(tag, "let ")
	name, definition, _ = strings.Cut(rest, "=")
	name = strings.TrimSpace(name)
	definition = strings.TrimSpace(definition)
	isVariable := name != "" && name == leadingWord(name) || name == localeVariable
	return name, definition, ok && isVariable && definition != ""
}

// skipOwnLine drops the line of the last tag if nothing else is on it. It returns the text before the tag.
func (p *parser) skipOwnLine(before string) string {
	lead := strings.TrimRight(p.text[:p.tagAt], " \t")
	rest, endsLine := strings.CutPrefix(strings.TrimLeft(p.text[p.at:], " \t\r"), "\n")
	if !endsLine || lead != "" && !strings.HasSuffix(lead, "\n") {
		return before
	}
	p.at = len(p.text) - len(rest)
	return strings.TrimRight(before, " \t")
}

func (p *parser) block(tag string, depth int) (node, error) {
	if depth > maxDepth {
		return node{}, p.errorf("blocks are nested more than %d deep", maxDepth)
	}
	word, field, _ := strings.Cut(tag[1:], " ")
	n := node{text: strings.TrimSpace(field), tag: "{{" + tag + "}}", at: p.tagAt}
	switch tag[:1] + word {
	case "#each":
		n.kind = each
	case "#if":
		n.kind = when
	case "#unless":
		n.kind = unless
	default:
		word = strings.TrimSpace(tag[1:])
		n.text = word
		n.kind = section
		if tag[0] == '^' {
			n.kind = unless
		}
	}
	if n.text == "" {
		return n, p.errorf("{{%s}} names no column", tag)
	}
	end, err := p.branches(&n, depth)
	if err == nil && !strings.EqualFold(strings.TrimSpace(strings.TrimPrefix(end, "/")), word) {
		p.tagAt = n.at
		err = p.errorf("{{%s}} is not closed by {{/%s}}", tag, word)
	}
	return n, err
}

// branches reads a block's body and what follows its {{else}}, and returns the tag that ends them.
func (p *parser) branches(n *node, depth int) (end string, err error) {
	for {
		n.body, end, err = p.nodes(depth)
		condition, chained := strings.CutPrefix(end, "else if ")
		if !chained {
			break
		}
		n.otherwise = []node{{kind: when, text: strings.TrimSpace(condition), tag: "{{" + end + "}}", at: p.tagAt}}
		n = &n.otherwise[0]
	}
	if end == "else" {
		n.otherwise, end, err = p.nodes(depth)
	}
	return end, err
}
