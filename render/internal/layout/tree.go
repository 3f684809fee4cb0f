package layout

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"autoclaw/render/internal/css"
	"autoclaw/render/internal/text"
	"autoclaw/render/internal/warn"
)

// nodeKind chooses the algorithm that lays out a node's children.
type nodeKind uint8

const (
	flowNode nodeKind = iota
	flexNode
	gridNode
	tableNode
	columnsNode  // its one child is the flow that is cut into columns
	verticalNode // its one child is its contents, turned on their side
	replacedNode
	paragraphNode // a run of inline content; its lines go straight into the parent's box
	tablePart     // a row, a column or a group of either, which the table lays out
	tableBoxNode  // a table without its captions, while it is split
)

// node is a box before it has a size.
type node struct {
	dom       *css.Node // nil if anonymous
	style     *css.Style
	parent    *node
	children  []*node
	border    Edges
	text      *paragraph
	table     *tableGrid
	rotation  *rotation
	inherited *[2]inheritedTracks // of a subgrid
	marker    *node               // a list marker outside the box
	row       int                 // a table row's index in its table

	spanners []*node // of a multi-column container
	index    int32   // in the order of the document

	kind         nodeKind
	independent  bool // the node starts a formatting context
	wrapsBlocks  bool // the node stands for an inline element around blocks
	isAnchor     bool // the node stands for an empty inline element, which a link may point to
	monolithic   bool // no break may go through it
	spansColumns bool
	onPaper      bool // of a multi-column container
	turned       bool // it lies on its side, in vertical text
	placed       bool // it is absolutely positioned, and its box is in the result
	contains
	// usesHeight is set if the layout of the contents depends on the box's
	// height, and widthUsesHeight if even their width does.
	usesHeight, widthUsesHeight bool
	holdsPercentHeight          bool // a child's height or offset is a percentage

	known       []knownContents
	knownWidths []knownWidths
}

// contains says what is among a node's descendants, so that they are searched only when that can find something.
type contains struct {
	hasAbsolutes    bool
	hasFloats       bool
	hasSticky       bool
	hasForcedBreaks bool // break-before or break-after that forces a break, or a page name
	// These two count the node itself.
	hasBreakValues bool // any break-before or break-after
	namesPages     bool
}

func (c *contains) add(child *node) {
	c.hasAbsolutes = c.hasAbsolutes || child.hasAbsolutes || child.outOfFlow()
	c.hasSticky = c.hasSticky || child.hasSticky || child.style.Position == css.PositionSticky
	if child.outOfFlow() {
		return
	}
	c.hasFloats = c.hasFloats || child.floats() || child.hasFloats && !child.independent
	c.hasBreakValues = c.hasBreakValues || child.hasBreakValues
	c.hasForcedBreaks = c.hasForcedBreaks || child.hasForcedBreaks && !child.monolithic
	c.namesPages = c.namesPages || child.namesPages
	if s := child.style; s.BreakBefore.Forces() || s.BreakAfter.Forces() || s.Page != "" {
		c.hasForcedBreaks = true
	}
}

func (n *node) is(tag string) bool { return n.dom != nil && n.dom.Tag == tag }
func (n *node) outOfFlow() bool    { return n.style.OutOfFlow() }
func (n *node) floats() bool       { return n.style.Float != css.SideNone && !n.outOfFlow() }

// scrolls reports whether n is a scroll container.
func (n *node) scrolls() bool {
	return n.style.OverflowX != css.OverflowVisible && n.style.OverflowX != css.OverflowClip
}

// builder makes nodes from elements.
type builder struct {
	fonts    *text.Set
	warnings *warn.List
	known    map[*css.Style]*font
	derived  map[derivation]*css.Style
	unturned map[*css.Style]*css.Style // the originals of the styles in vertical text
	offsets  []int                     // scratch space for break opportunities
	lastText string                    // the text just before, unless a box has begun since

	viewportHeight float32
	paged          bool
	nodes          int32
	columnDepth    int // how many multi-column containers are around the node being built
}

// derivation is an anonymous box's display and the style that it inherits from.
type derivation struct {
	parent  *css.Style
	display css.Display
}

// derive returns the style of an anonymous box. Styles are large, so equal ones
// are shared; adjust, if given, must do the same for the same display.
func (b *builder) derive(parent *css.Style, display css.Display, adjust func(*css.Style)) *css.Style {
	key := derivation{parent, display}
	if b.derived[key] == nil {
		b.derived[key] = parent.Anonymous(display)
		if adjust != nil {
			adjust(b.derived[key])
		}
	}
	return b.derived[key]
}

func newBuilder(opts Options) *builder {
	return &builder{
		fonts: opts.Fonts, warnings: opts.Warnings, viewportHeight: opts.Height,
		known: map[*css.Style]*font{}, derived: map[derivation]*css.Style{},
	}
}

// element makes the node of an element that is not an inline box.
func (b *builder) element(dom *css.Node) *node {
	n := b.node(dom, dom.Style, dom.Children)
	n.independent = n.independent || dom.Parent == nil
	return n
}

// anonymous makes a node around children that need one between them and their parent.
func (b *builder) anonymous(parent *node, display css.Display, children []*css.Node) *node {
	return b.node(nil, b.derive(parent.style, display, nil), children)
}

func (b *builder) newNode(dom *css.Node, style *css.Style) *node {
	b.nodes++
	n := &node{dom: dom, style: style, border: borderWidths(style), independent: true, index: b.nodes}
	n.hasBreakValues = style.BreakBefore != css.BreakAuto || style.BreakAfter != css.BreakAuto
	n.namesPages = style.Page != ""
	n.turned = b.unturned[style] != nil
	replaced := dom != nil && dom.Image != nil
	n.monolithic = replaced || isVertical(style) || style.ContainHeight || style.LineClamp > 0 ||
		n.scrolls() && !b.paged && !isTablePart(style.Display) && style.Display != css.DisplayTable
	return n
}

func (b *builder) node(dom *css.Node, style *css.Style, children []*css.Node) *node {
	n := b.newNode(dom, style)
	b.lastText = ""
	switch display := style.Display; {
	case dom != nil && dom.Image != nil:
		n.kind = replacedNode
		n.usesHeight = true
		n.widthUsesHeight = true
	case isVertical(style):
		n.kind = verticalNode
		n.usesHeight = true
		n.widthUsesHeight = true
		b.vertical(n, children)
	case display == css.DisplayFlex, display == css.DisplayInlineFlex:
		n.kind = flexNode
		n.usesHeight = true
		n.widthUsesHeight = style.FlexDirection >= css.FlexColumn && style.FlexWrap != css.WrapNone
		b.items(n, children)
	case display == css.DisplayGrid, display == css.DisplayInlineGrid:
		n.kind = gridNode
		n.usesHeight = true
		n.widthUsesHeight = style.Grid.Rows.RepeatLen > 0
		b.items(n, children)
	case display == css.DisplayTable, display == css.DisplayInlineTable:
		n.kind = tableNode
		n.usesHeight = true
		b.table(n, children)
	case isTablePart(display) && display != css.DisplayTableCell && display != css.DisplayTableCaption:
		n.kind = tablePart
		n.border = Edges{}
		b.tablePart(n, children)
	case (style.ColumnCount > 0 || style.ColumnWidth > 0) && b.admitsColumns():
		n.kind = columnsNode
		n.usesHeight = true
		b.columns(n, children)
	default:
		n.independent = startsFormattingContext(n)
		n.usesHeight = n.contentAlignment().Align != css.AlignNormal
		var marker *css.Node
		if dom != nil {
			marker = dom.Marker
		}
		b.flow(n, marker, children)
	}
	return n
}

func borderWidths(s *css.Style) Edges {
	b := &s.Border
	return Edges{b[css.Top].Width, b[css.Right].Width, b[css.Bottom].Width, b[css.Left].Width}
}

func startsFormattingContext(n *node) bool {
	s := n.style
	isBlock := s.Display == css.DisplayBlock || s.Display == css.DisplayListItem
	contains := s.ContainLayout || s.ContainPaint || s.ContainWidth
	aligns := n.contentAlignment().Align != css.AlignNormal
	return !isBlock || contains || aligns || n.scrolls() || n.floats() || n.outOfFlow() || s.LineClamp > 0 ||
		n.is("fieldset")
}

// adopt adds a child.
func (n *node) adopt(child *node) {
	n.children = append(n.children, child)
	n.contain(child)
}

// contain notes what n's layout comes to depend on through a child.
func (n *node) contain(child *node) {
	child.parent = n
	n.contains.add(child)
	if child.outOfFlow() {
		return
	}
	s := child.style
	heightFollows := followsParent(s.Height) || followsParent(s.MinHeight) || followsParent(s.MaxHeight)
	follows := heightFollows || child.kind == verticalNode || child.wrapsBlocks && child.usesHeight
	n.usesHeight = n.usesHeight || follows || s.Inset[css.Top].Percent || s.Inset[css.Bottom].Percent
	n.holdsPercentHeight = n.holdsPercentHeight || s.Height.Percent || s.MinHeight.Percent || s.MaxHeight.Percent ||
		s.Inset[css.Top].Percent || s.Inset[css.Bottom].Percent || child.wrapsBlocks && child.holdsPercentHeight
	if n.kind == gridNode && child.kind == replacedNode && s.Height.Kind == css.Stretch {
		return // Chromium does not size the columns again for it
	}
	if (follows || n.kind == flexNode || n.kind == gridNode) && (child.widthUsesHeight || child.ratio() != 0) {
		n.widthUsesHeight = true
	}
}

// boxes returns nodes with each display: contents element replaced by its children.
func boxes(nodes []*css.Node) []*css.Node {
	unboxed := func(n *css.Node) bool { return !n.IsText() && n.Style.Display == css.DisplayContents }
	if !slices.ContainsFunc(nodes, unboxed) {
		return nodes
	}
	var flat []*css.Node
	for _, n := range nodes {
		if unboxed(n) {
			flat = append(flat, boxes(n.Children)...)
		} else {
			flat = append(flat, n)
		}
	}
	return flat
}

func isBlank(n *css.Node) bool { return n.IsText() && strings.Trim(n.Text, " \t\r\n\f") == "" }

// groups yields nodes one at a time, except that each run of those that need
// an anonymous parent comes as one group, marked as stray. Blank runs are dropped.
func groups(nodes []*css.Node, stray func(*css.Node) bool) iter.Seq2[[]*css.Node, bool] {
	return func(yield func([]*css.Node, bool) bool) {
		for rest := boxes(nodes); len(rest) > 0; {
			count := 0
			blank := true
			for ; count < len(rest) && stray(rest[count]); count++ {
				blank = blank && isBlank(rest[count])
			}
			group := rest[:max(count, 1)]
			if (count == 0 || !blank) && !yield(group, count > 0) {
				return
			}
			rest = rest[len(group):]
		}
	}
}

// items adds the children of a flex or grid container.
func (b *builder) items(n *node, children []*css.Node) {
	isText := func(c *css.Node) bool { return c.IsText() || c.Tag == "br" || c.Tag == "wbr" }
	for group, stray := range groups(children, isText) {
		var item *node
		if stray {
			item = b.anonymous(n, css.DisplayBlock, group)
		} else {
			item = b.element(group[0])
		}
		nested := func(axis int) bool { return n.asksForSubgrid(axis) && item.asksForSubgrid(axis) }
		if nested(across) || nested(down) {
			b.warnings.Add("a subgrid inside a subgrid is not supported; the inner one sizes its own tracks")
		}
		item.independent = true
		n.adopt(item)
	}
	slices.SortStableFunc(n.children, func(x, y *node) int { return cmp.Compare(x.order(), y.order()) })
}

func (n *node) order() int32 {
	if n.outOfFlow() {
		return 0
	}
	return n.style.Order
}

// flow adds the children of a block container.
func (b *builder) flow(n *node, marker *css.Node, children []*css.Node) {
	w := paragraphWriter{builder: b, container: n, afterSpace: true}
	if marker != nil {
		w.addMarker(marker)
	}
	w.addAll(children)
	w.flush()
}

// addAll adds the children of the container or of an inline element in it.
func (w *paragraphWriter) addAll(children []*css.Node) {
	children = boxes(children)
	for i := 0; i < len(children); i++ {
		if count := strayTableParts(children[i:]); count > 0 {
			if w.parent != nil && w.parent.dom != nil {
				w.addAtomic(w.anonymous(w.container, css.DisplayInlineTable, children[i:i+count]))
			} else {
				w.addBlock(w.anonymous(w.container, css.DisplayTable, children[i:i+count]))
			}
			i += count - 1
			continue
		}
		w.add(children[i])
	}
}

func (w *paragraphWriter) add(dom *css.Node) {
	switch style := dom.Style; {
	case dom.IsText():
		w.addText(dom.Text, style)
	case dom.Tag == css.LeaderTag:
		w.addLeader(dom)
	case dom.Tag == "br":
		w.addControl(breakItem, "\n", style)
		w.lastText = ""
	case dom.Tag == "wbr":
		w.addControl(wordBreakItem, zeroWidthSpace, style)
	case style.OutOfFlow():
		w.addOutOfFlow(absoluteItem, w.element(dom))
	case style.Float != css.SideNone:
		w.addOutOfFlow(floatItem, w.element(dom))
	case style.Display == css.DisplayInline && dom.Image == nil && !isVertical(style) && !isControl(dom):
		w.openInline(dom)
		w.addAll(dom.Children)
		w.closeInline()
	case isInlineLevel(style.Display):
		w.addAtomic(w.element(dom))
	default:
		w.addBlock(w.element(dom))
	}
}

// isControl reports whether an element is a form control, which is a box of its own even with display: inline.
func isControl(dom *css.Node) bool {
	switch dom.Tag {
	case "button", "input", "select", "textarea", "fieldset", "progress", "meter":
		return true
	}
	return false
}

func isInlineLevel(d css.Display) bool {
	return d == css.DisplayInline || d == css.DisplayInlineBlock || d == css.DisplayInlineFlex ||
		d == css.DisplayInlineGrid || d == css.DisplayInlineTable
}

// addBlock adds a block-level child, which splits any inline elements around it.
func (w *paragraphWriter) addBlock(child *node) {
	w.flush()
	w.lastText = ""
	w.container.adopt(wrapInInlines(child, w.parent))
}

// wrapInInlines returns a block inside a wrapper for each inline element that is around it.
func wrapInInlines(child *node, innermost *inline) *node {
	for in := innermost; in != nil && in.dom != nil; in = in.parent {
		// The wrapper keeps the element's link and its effects on the block.
		style := in.style.Anonymous(css.DisplayBlock)
		style.Position = in.style.Position
		style.Inset = in.style.Inset
		style.Opacity = in.style.Opacity
		style.Filters = in.style.Filters
		style.ZIndex = in.style.ZIndex
		style.HasZIndex = in.style.HasZIndex
		wrapper := &node{dom: in.dom, style: style, wrapsBlocks: true, index: child.index}
		wrapper.adopt(child)
		child = wrapper
	}
	return child
}
