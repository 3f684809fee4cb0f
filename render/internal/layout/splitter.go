package layout

// splitter makes one piece of one box.
type splitter struct {
	room
	box     *Box
	token   *breakToken
	resumed bool

	top float32 // where the content begins
	// The room that each piece keeps for cloned borders, and for a table's header and footer.
	reservedTop, reservedBottom float32

	children []Box
	rest     breakToken
	appeal   appeal
	best     candidate
	retry    bool // best is better than the break that is needed
}

func newSplitter(r room, token *breakToken) splitter {
	b := token.box
	s := splitter{room: r, box: b, token: token, resumed: token.whole != nil, appeal: perfect}
	edges := b.edges()
	if b.Style.CloneBox && b.Node != nil && !token.ended {
		s.reservedTop, s.reservedBottom = edges.Top, edges.Bottom
	}
	s.top = edges.Top
	if s.resumed {
		s.top = s.reservedTop
	}
	if b.maxH-token.consumed+s.top*share(s.resumed) <= r.left+slack {
		s.reservedBottom = 0 // the box ends here, and what overflows it may cover its bottom edge
	}
	if b.Kind == Block && b.Style.Page != "" {
		s.page = b.Style.Page
	}
	if r.measuring {
		r.tallestUnbreakable = max(r.tallestUnbreakable, edges.Top, edges.Bottom)
	}
	return s
}

func (s *splitter) run() piece {
	switch n := s.box.source; {
	case s.token.rows != nil:
		return s.finish(s.splitRows())
	case n.kind == tableNode:
		return s.splitTable()
	case n.kind == tableBoxNode:
		return s.splitTableBox()
	case n.kind == columnsNode:
		return s.splitColumns()
	}
	return s.finish(s.splitFlow())
}

// roomAt returns the room of a child whose top is at y in the piece.
func (s *splitter) roomAt(y float32) room {
	r := s.room
	r.left -= y + s.reservedBottom
	r.full -= s.reservedTop + s.reservedBottom
	if r.full < 1 { // each fragmentainer must take something
		r.left += 1 - r.full
		r.full = 1
	}
	r.y += y
	r.unfinished = r.unfinished || len(s.rest.open) > 0
	return r
}

// limit returns the y in the piece at which content must end.
func (s *splitter) limit() float32 { return s.roomAt(0).left }

// add puts a child's piece at y.
func (s *splitter) add(child *Box, y float32) {
	s.children = append(s.children, *child)
	s.children[len(s.children)-1].Y = y + child.shiftY
}

// keepOpen notes that a child goes on in the next piece.
func (s *splitter) keepOpen(index int, token *breakToken) {
	s.rest.open = append(s.rest.open, openChild{index: index, token: token})
	if token != nil && s.rest.breakCause == (breakCause{}) {
		s.rest.breakCause = token.breakCause
	}
}

// consider notes a place where the piece could break.
func (s *splitter) consider(c candidate) {
	if c.appeal >= s.best.appeal && c.appeal > lastResort {
		s.best = c
	}
}

// breaksWith accepts a break of some appeal, unless an earlier place is better.
func (s *splitter) breaksWith(a appeal) {
	s.retry = s.retry || s.best.appeal > a && s.stop != s.best.breakpoint
	s.appeal = min(s.appeal, a)
}

// finish sizes the piece. Its content ends at y, and goes on in the next piece if continues is set.
func (s *splitter) finish(y float32, continues bool) piece {
	b := s.box
	p := piece{Box: *b}
	p.Children = s.children
	ends := true
	clonedTop := float32(0)
	if s.resumed && b.Style.CloneBox && b.Node != nil {
		clonedTop = b.edges().Top
	}
	if s.token.ended {
		p.H = 0
		p.OverflowOnly = true
	} else {
		p.H, ends = s.height(y, continues, clonedTop)
	}
	if s.avoids(b.Style.BreakInside) && b.Kind != Line {
		s.best.appeal = min(s.best.appeal, violatesAvoid)
		if (!ends || continues) && s.rest.breakCause == (breakCause{}) {
			s.appeal = min(s.appeal, violatesAvoid)
		}
	}
	s.addStaticPositions(&p, ends)
	p.appeal = s.appeal
	p.best = s.best
	if s.resumed {
		p.cutTop(s.token.whole, s.token.consumed)
	}
	if !ends || continues || len(s.rest.open) > 0 {
		rest := s.rest
		rest.box = b
		rest.rows = s.token.rows
		rest.ended = ends
		p.breakAtEnd(&rest, s.token.consumed-clonedTop)
	}
	return p
}

// height returns the height of the piece, and whether it is the box's last.
func (s *splitter) height(y float32, continues bool, clonedTop float32) (height float32, ends bool) {
	b := s.box
	bottomEdge := b.edges().Bottom
	clonedBottom := bottomEdge * share(b.Style.CloneBox && b.Node != nil)
	limit := max(s.left-clonedBottom, s.top)
	if s.atStart() {
		limit = max(limit, s.top+1)
	}
	interrupted := s.rest.spanner != nil || continues && s.isEndless()
	if continues && !interrupted && b.Kind != Row {
		y = max(y, limit)
	}
	before := s.token.consumed - clonedTop
	total := clamp(before+y+bottomEdge, b.minH, b.maxH)
	wanted := max(total-before, clonedTop+bottomEdge)
	switch {
	case wanted <= s.left+slack && (!continues || total >= b.maxH && (s.rest.spanner == nil || wanted < y)):
		return wanted, true
	case continues && (interrupted || b.Kind == Row):
		return min(wanted-bottomEdge, y) + clonedBottom, false
	}
	height = min(wanted-bottomEdge, max(limit, y))
	if continues {
		return height + clonedBottom, false
	}
	s.lacks(wanted)
	onlyEdgeRemains := height >= wanted-bottomEdge-slack
	if onlyEdgeRemains && (bottomEdge == clonedBottom || s.resumed && height <= s.top) {
		if !s.atStart() {
			s.appeal = lastResort
		}
		return wanted, true
	}
	if s.left < s.top-slack || onlyEdgeRemains && height <= y+slack {
		s.breaksWith(lastResort) // in the top edge, or between the content and the bottom edge
	}
	return height + clonedBottom, false
}

// cutTop marks a piece that is not the first of its box.
func (b *Box) cutTop(whole *wholeBox, above float32) {
	b.whole = whole
	b.above = above
	whole.height = above + b.H
	b.Cut |= Top
	if !b.clonesEdges() {
		b.Border.Top, b.Padding.Top = 0, 0
	}
	if b.OverflowOnly {
		b.Border, b.Padding = Edges{}, Edges{}
	}
	if b.Table != nil && !b.Table.Notch.Empty() {
		b.Table = nil // a fieldset's legend is in the first piece
	}
}

// breakAtEnd makes rest the token after the piece, which begins at the given height in its box.
func (p *piece) breakAtEnd(rest *breakToken, above float32) {
	if p.whole == nil {
		p.whole = &wholeBox{height: p.H, border: p.Border, padding: p.Padding}
	}
	p.rest = rest
	rest.whole = p.whole
	rest.consumed = above + p.H
	switch {
	case rest.ended:
	case p.clonesEdges():
		p.Cut |= Bottom
		rest.consumed -= p.edges().Bottom
	default:
		p.Cut |= Bottom
		p.Border.Bottom, p.Padding.Bottom = 0, 0
	}
}

func (b *Box) clonesEdges() bool { return b.Style.CloneBox && b.Node != nil }
