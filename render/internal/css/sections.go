package css

import "strings"

// Section is a part of a document that is printed on pages of its own.
type Section struct {
	Root *Node
	Page string // the name of its @page rule, or ""
}

// Sections cuts a document wherever the page property changes. Fixed boxes are in every section.
func Sections(root *Node) []Section {
	c := cutter{spans: map[*Node][2]int{}}
	c.visit(root, "")
	if len(c.names) <= 1 {
		return []Section{{root, strings.Join(c.names, "")}}
	}
	sections := make([]Section, len(c.names))
	for i, name := range c.names {
		sections[i] = Section{c.part(root, i), name}
	}
	return sections
}

type cutter struct {
	names []string         // of the sections so far
	spans map[*Node][2]int // the first and last section of each node visited
}

// visit returns the first section that has content of n, or -1.
func (c *cutter) visit(n *Node, name string) (first int) {
	s := n.Style
	block := !n.IsText() && (s.Display == DisplayBlock || s.Display == DisplayFlex || s.Display == DisplayGrid || s.Display == DisplayTable)
	first = -1
	switch {
	case n.IsText() && strings.TrimSpace(n.Text) == "", !n.IsText() && (s.Position == PositionAbsolute || s.Position == PositionFixed):
	case block:
		if s.Page != "" {
			name = s.Page
		}
		if n.Image == nil && s.Display != DisplayTable {
			for _, child := range n.Children {
				if at := c.visit(child, name); first < 0 {
					first = at
				}
			}
		}
		if first < 0 {
			first = c.content(name)
			for _, child := range n.Children { // all out of the flow, so they go where n does
				delete(c.spans, child)
			}
		}
	default:
		first = c.content(name)
	}
	if last := max(len(c.names)-1, 0); first < 0 {
		c.spans[n] = [2]int{last, last}
	} else {
		c.spans[n] = [2]int{first, last}
		c.adoptLeading(n, first)
	}
	return first
}

// adoptLeading moves what precedes the first content of n into that content's section.
func (c *cutter) adoptLeading(n *Node, first int) {
	for _, child := range n.Children {
		if span, ok := c.spans[child]; ok && span[1] < first {
			c.spans[child] = [2]int{first, first}
		}
	}
}

// content returns the section of the next content, which may begin one.
func (c *cutter) content(name string) int {
	if n := len(c.names); n == 0 || c.names[n-1] != name {
		c.names = append(c.names, name)
	}
	return len(c.names) - 1
}

// part returns n with only the descendants that are in a section.
func (c *cutter) part(n *Node, section int) *Node {
	if span := c.spans[n]; span[0] == span[1] {
		return n
	}
	part := *n
	part.Children = nil
	for _, child := range n.Children {
		if span := c.spans[child]; span[0] <= section && section <= span[1] || !child.IsText() && child.Style.Position == PositionFixed {
			part.Children = append(part.Children, c.part(child, section))
		}
	}
	return &part
}
