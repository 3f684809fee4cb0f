package layout

import (
	"slices"

	"autoclaw/render/internal/css"
)

const (
	// maxColumns bounds column-count, and the columns that overflow a box of fixed height.
	maxColumns = 1000
	// maxColumnNesting bounds the depth at which columns are still split, as each level multiplies the work.
	maxColumnNesting = 3
)

// columns adds the one child of a multi-column container: the flow that is split into columns.
func (b *builder) columns(n *node, children []*css.Node) {
	flow := b.newNode(nil, b.derive(n.style, css.DisplayFlowRoot, nil))
	flow.usesHeight = true
	var marker *css.Node
	if n.dom != nil {
		marker = n.dom.Marker
	}
	b.columnDepth++
	b.flow(flow, marker, children)
	b.columnDepth--
	n.marker, flow.marker = flow.marker, nil // one that is outside stands beside the container
	n.onPaper = b.paged
	n.findSpanners(flow)
	n.adopt(flow)
}

func (b *builder) admitsColumns() bool {
	if b.columnDepth > maxColumnNesting {
		b.warnings.Add("columns are nested more than %d deep, so the inner ones were set as one", b.columnDepth)
	}
	return b.columnDepth <= maxColumnNesting
}

// findSpanners notes the descendants of a block that span all of n's columns.
func (n *node) findSpanners(parent *node) {
	for _, child := range parent.children {
		switch {
		case child.kind == paragraphNode || child.floats() || child.outOfFlow():
		case child.style.ColumnSpan:
			child.spansColumns = true
			child.independent = true
			n.spanners = append(n.spanners, child)
		case child.kind == flowNode && !child.independent && !child.monolithic && !holdsFixed(child.style):
			n.findSpanners(child)
		}
	}
}

// addSpannerMark leaves a mark where an element interrupts the columns. Margins do not collapse through it.
func (fl *flow) addSpannerMark(b *block, spanner *node) {
	fl.settle()
	mark := Box{Kind: spannerMark, Style: spanner.style, source: spanner}
	mark.pushed = max(fl.floats.clearance(css.SideBoth)-fl.y, 0)
	fl.y += mark.pushed
	mark.Y = fl.y - b.top
	b.children = append(b.children, mark)
}

func columnGap(s *css.Style, width float32) float32 {
	if s.ColumnGap.IsAuto() {
		return snap(s.Font.Size)
	}
	return max(resolve(s.ColumnGap, width), 0)
}

// columnsWidths measures the content box of a multi-column container.
func columnsWidths(n *node, f frame) minMax {
	var widths minMax
	if !n.style.ContainWidth {
		widths = n.children[0].contribution(f.inner())
	}
	count := clamp(float32(n.style.ColumnCount), 1, maxColumns)
	gaps := columnGap(n.style, 0) * (count - 1)
	if wanted := snap(n.style.ColumnWidth); wanted > 0 {
		widths = minMax{min(widths.min, wanted), max(widths.max, wanted)*count + gaps}
	} else {
		widths = minMax{widths.min*count + gaps, widths.max*count + gaps}
	}
	for i := 0; i < len(n.spanners) && !n.style.ContainWidth; i++ {
		widths = widths.atLeast(n.spanners[i].outerContribution(f.inner()))
	}
	return widths
}

// columnSet is the geometry of a container's columns.
type columnSet struct {
	rtl        bool
	count      int
	content    band // the container's content box
	width, gap float32
}

func columnsOf(b *Box) columnSet {
	s := b.Style
	edges := b.edges()
	room := max(b.W-edges.horizontal(), 0)
	set := columnSet{rtl: s.RTL, content: band{edges.Left, edges.Left + room}, gap: columnGap(s, room)}
	count := float32(maxColumns)
	if s.ColumnCount > 0 {
		count = min(count, float32(s.ColumnCount))
	}
	if s.ColumnWidth > 0 {
		count = clamp(floor((room+set.gap)/(s.ColumnWidth+set.gap)), 1, count)
	}
	set.count = int(count)
	set.width = max(snap((room+set.gap)/count-set.gap), 0)
	return set
}

// x returns the left edge of a column in the container.
func (set *columnSet) x(index int) float32 {
	offset := (set.width + set.gap) * float32(index)
	if set.rtl {
		return set.content.right - offset - set.width
	}
	return set.content.left + offset
}

// columnsToken says where the content of a multi-column container resumes.
type columnsToken struct {
	flow         *breakToken // nil before the first row, and after the last
	done         bool        // the flow is complete
	spanner      *node       // what comes before the rest of the flow, if anything
	spannerToken *breakToken
	keepsMargin  bool // the spanner follows a forced break
}

// columnSplitter fills one piece of a multi-column container with rows of columns, and the spanners between them.
type columnSplitter struct {
	*splitter
	set     columnSet
	heights heights // of the whole container
	at      columnsToken
	end     float32
	margins collapsedMargins // of spanners, since end
	rules   []Rule
	lastRow int  // where the rules of the last row begin, if nothing follows it
	filled  bool // the piece has some content
	// previous is the spanner that ends at end, if any.
	previous *Box
}

// layoutColumns lays out a multi-column container that nothing breaks.
func layoutColumns(n *node, f frame) contents {
	box := Box{Style: n.style, Border: n.border, Padding: f.padding, Table: &Table{heights: f.heights}, source: n}
	box.W = f.width
	box.maxH = f.finalHeight(unlimited)
	s := newSplitter(unbroken(), &breakToken{box: &box})
	c := newColumnSplitter(&s)
	c.fill()
	result := contents{children: s.children, height: c.end + f.edges.Bottom}
	result.table = c.frame(f.finalHeight(result.height) - f.edges.Bottom)
	for i := range result.children {
		own := result.children[i].lineBaselines()
		y := result.children[i].Y
		if own.hasBaseline && result.hasBaseline {
			result.first = min(result.first, y+own.first)
			result.last = max(result.last, y+own.last)
		} else {
			result.extend(own, y)
		}
	}
	if n.marker != nil {
		marker := n.marker.layout(spaceOf(unlimited, indefinite))
		marker.X, marker.Y = -marker.W, f.edges.Top
		if n.style.RTL {
			marker.X = f.width
		}
		if result.hasBaseline {
			marker.Y = result.first - marker.first
		}
		marker.Atomic = true
		result.children = slices.Insert(result.children, 0, marker.Box)
	}
	return result
}

// lineBaselines finds the first and last baselines in a piece of a flow.
func (b *Box) lineBaselines() baselines {
	if b.Kind == Line {
		return baselines{b.Baseline, b.Baseline, b.H > 0}
	}
	var found baselines
	if b.source == nil {
		return found
	}
	for i := range b.Children {
		if child := &b.Children[i]; child.inFlow(b) {
			found.extend(child.lineBaselines(), child.flowTop())
		}
	}
	return found
}

// splitColumns returns a piece of a multi-column container that is itself in a fragmentainer.
func (s *splitter) splitColumns() piece {
	if marker := s.box.source.marker; marker != nil && !s.resumed {
		s.children = append(s.children, s.box.Children[0])
	}
	c := newColumnSplitter(s)
	c.addOverflows()
	continues := !c.fill()
	rest := c.at
	s.rest.columns = &rest
	p := s.finish(c.end, continues)
	p.Table = c.frame(p.H - p.edges().Bottom)
	return p
}

func newColumnSplitter(s *splitter) *columnSplitter {
	c := &columnSplitter{splitter: s, set: columnsOf(s.box), heights: s.box.Table.heights, end: s.top}
	if s.token.columns != nil {
		c.at = *s.token.columns
	}
	return c
}

// frame returns the rules between the columns. Those of a last row reach the given bottom.
func (c *columnSplitter) frame(bottom float32) *Table {
	table := &Table{heights: c.heights}
	for i, rule := range c.rules {
		if i >= c.lastRow {
			rule.H = max(rule.H, bottom-rule.Y)
		}
		table.addRule(rule.Border, true, rule.Rect)
	}
	return table
}

// fill adds rows and spanners, and reports whether that completes the content.
func (c *columnSplitter) fill() (complete bool) {
	for !c.at.done || c.at.spanner != nil {
		if c.at.spanner != nil && !c.addSpanner() || !c.at.done && !c.addRow() {
			return false
		}
	}
	c.end += min(c.margins.sum(), max(c.limit()-c.end, 0))
	return true
}

// innerSpace returns the container's content box, with the given width.
func (c *columnSplitter) innerSpace(width float32) space {
	f := frame{width: c.box.W, edges: c.box.edges(), heights: c.heights}
	return spaceOf(width, f.inner().height)
}

// addOverflows adds what overflows the spanners of earlier pieces.
func (c *columnSplitter) addOverflows() {
	for _, open := range c.token.open {
		p := c.roomAt(c.top).split(nil, open.token)
		c.add(&p.Box, c.top)
		if p.rest != nil {
			c.keepOpen(0, p.rest)
		}
	}
}

// addSpanner adds the spanner that is next, and reports whether it ends in this piece.
func (c *columnSplitter) addSpanner() bool {
	n := c.at.spanner
	token := c.at.spannerToken
	sp := c.innerSpace(c.set.content.width())
	sp.fitWidth = n.blockFit()
	box := n.layout(sp).Box
	margin := n.margins(sp.width)
	box.X = c.set.content.left + margin.Left + n.alignInBlock(sp.width-box.W-margin.horizontal(), c.box.Style)
	box.shiftRelative(sp, c.set.rtl)

	if token != nil && token.box.W != box.W {
		token = token.movedTo(&box)
	}
	before := lastResort
	if c.filled {
		value := c.breakValue(&box, false)
		if c.previous != nil {
			value = c.breakBetween(c.previous, &box)
		}
		if c.forces(value) {
			c.rest.breakCause = breakCause{forced: value, page: c.page}
			c.at.keepsMargin = true
			return false
		}
		before = c.appealOf(value)
	}
	if token == nil && (c.filled || !c.resumed || c.at.keepsMargin) {
		c.margins.add(margin.Top)
	}
	c.at.keepsMargin = false
	y := c.end + c.margins.sum()
	r := c.roomAt(y)
	p := r.splitAlone(&box, token)
	if token == nil && !r.atStart() && (p.overflows || p.appeal < before || r.left <= slack && p.rest != nil) {
		c.appeal = min(c.appeal, before)
		return false
	}
	c.add(&p.Box, y)
	c.appeal = min(c.appeal, p.appeal)
	c.end = y + p.H
	c.margins = collapsedMargins{}
	c.margins.add(margin.Bottom)
	c.lastRow = len(c.rules)
	c.filled = true
	c.previous = &box
	if p.rest.continues() {
		c.at.spannerToken = p.rest
		c.rest.breakCause = p.rest.breakCause
		return false
	}
	if p.rest != nil {
		c.keepOpen(0, p.rest)
	}
	c.at.spanner, c.at.spannerToken = nil, nil
	return true
}
