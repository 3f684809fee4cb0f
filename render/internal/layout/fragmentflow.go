package layout

import (
	"slices"
	"sort"

	"autoclaw/render/internal/css"
)

// maxLinesKept bounds orphans and widows.
const maxLinesKept = 100

// placedFloats are the pieces of a block formatting context's floats in one fragmentainer.
type placedFloats struct {
	list floatList
	// moved is set once floats may be elsewhere, relative to the content, than in the unbroken layout.
	moved     bool
	continues bool // some float goes on in the next fragmentainer
}

func (f *placedFloats) save() placedFloats {
	if f == nil {
		return placedFloats{}
	}
	return *f
}

func (f *placedFloats) restore(saved placedFloats) {
	if f != nil {
		*f = saved
	}
}

// flowSplitter splits children that follow each other: blocks, lines, the
// sections of a table, or a column of flex items. Each keeps the distance that
// it had from the one before it.
type flowSplitter struct {
	*splitter
	previous *Box    // the last in-flow child in this piece
	end      float32 // where it ends in the piece
	endWas   float32 // and where it ended in the unbroken box
	lines    int     // how many lines in a row end there
}

// splitFlow returns where the content ends, and whether it goes on in the next piece.
func (s *splitter) splitFlow() (end float32, continues bool) {
	startsContext := s.floats == nil || s.box.source.independent
	if startsContext {
		s.floats = &placedFloats{moved: s.resumed}
		s.x, s.y = 0, 0
	}
	f := flowSplitter{splitter: s, end: s.top, endWas: s.box.edges().Top}
	continues = f.resume() || f.addChildren()
	if !continues {
		f.addTrailingSpace()
	}
	if startsContext {
		continues = continues || s.floats.continues
		if !s.floats.continues {
			f.end = max(f.end, s.floats.list.clearance(css.SideBoth))
		}
	}
	return f.end, continues
}

// resume adds the children that the last piece left open, and reports whether the flow breaks again in one.
func (f *flowSplitter) resume() (broken bool) {
	f.rest.next = f.token.next
	for _, open := range f.token.open {
		child := &f.box.Children[open.index]
		if child.Floating {
			f.addFloat(open.index, open.token, f.top)
			continue
		}
		r := f.roomFor(child, f.top)
		p := r.split(child, open.token)
		f.add(&p.Box, f.top)
		if p.rest != nil {
			f.keepOpen(open.index, p.rest)
		}
		if !open.token.ended {
			f.advance(child, f.top+p.H)
			f.appeal = min(f.appeal, p.appeal)
			f.consider(p.best)
		}
		if p.rest.continues() || p.rest != nil && p.rest.spanner != nil {
			return true
		}
	}
	return false
}

func (f *flowSplitter) advance(child *Box, end float32) {
	f.previous = child
	f.end = end
	f.endWas = child.flowTop() + child.H
	if child.Kind == Line {
		f.lines++
	} else {
		f.lines = 0
	}
}

// flowTop returns a box's Y without the offset of position: relative.
func (b *Box) flowTop() float32 { return b.Y - b.shiftY }

func (f *flowSplitter) roomFor(child *Box, y float32) room {
	r := f.roomAt(y)
	r.x += child.X
	return r
}

// addChildren adds the children that are not begun, and reports whether there is a break among them.
func (f *flowSplitter) addChildren() (broken bool) {
	first := f.token.next
	if first < len(f.box.Children) && f.floats.moved {
		first = f.wrapAroundFloats(first)
	}
	children := f.box.Children
	if f.resumed && f.previous == nil && first < len(children) {
		f.endWas = children[first].flowTop() - children[first].pushed - f.token.offset
	}
	f.children = slices.Grow(f.children, f.countThatMayFit(first))
	for i := first; i < len(children); i++ {
		child := &children[i]
		y := f.end + (child.flowTop() - f.endWas)
		f.rest.next = i + 1
		switch {
		case child.Floating:
			f.addFloat(i, nil, y-child.pushed-f.marginsOf(child).Top)
		case child.inFlow(f.box):
			if !f.addInFlow(i, y) {
				return true
			}
		case child.Kind == Block && child.source.isAnchor:
			f.add(child, min(y, f.limit()))
		default:
			f.add(child, y)
		}
	}
	f.rest.next = len(children)
	return false
}

// countThatMayFit estimates how many children, from one on, begin in this piece.
func (f *flowSplitter) countThatMayFit(first int) int {
	children := f.box.Children[first:]
	if f.column { // a spanner may end it long before its room does
		children = children[:min(len(children), 16)]
	}
	end := f.endWas + f.left - f.end
	return sort.Search(len(children), func(i int) bool { return children[i].Y > end })
}

func (f *flowSplitter) marginsOf(child *Box) Edges {
	return child.source.margins(f.box.W - f.box.edges().horizontal())
}

// addInFlow adds a child that the unbroken layout would put at y, and reports whether the flow goes on after it.
func (f *flowSplitter) addInFlow(index int, y float32) bool {
	child := &f.box.Children[index]
	clearance := child.pushed
	if f.floats.moved {
		y -= clearance
		clearance = f.belowFloats(child, y) - y
		y += clearance
	}
	if child.Kind == spannerMark {
		f.meetSpanner(index, y)
		return false
	}
	if cause := f.forcedBreakBefore(child); cause.forced != css.BreakAuto {
		f.rest.breakCause = cause
		f.rest.next = index
		f.rest.offset = child.collapsedMargin(f.box, css.Top).sum()
		return false
	}
	r := f.roomFor(child, y)
	before := candidate{child.breakpoint(), f.appealBefore(index, clearance > 0)}
	if before.breakpoint == f.stop {
		f.breakBefore(index, y, before.appeal)
		return false
	}
	if r.left < -slack && child.isEmpty() && clearance == 0 && !f.column {
		y = max(f.limit(), f.end) // margins alone do not begin a page
		r.left = 0
	}
	floatsBefore := f.floats.save()
	p := piece{Box: *child, appeal: perfect}
	if !f.canSkip(index, &r) {
		p = r.split(child, nil)
	}
	breaksInside := p.rest != nil && p.rest.breakCause == breakCause{}
	noRoom := p.overflows || r.left < -slack || r.left <= slack && p.rest.continues() && breaksInside
	if !r.atStart() && (noRoom || p.appeal < max(before.appeal, f.best.appeal)) {
		r.lacks(0)
		f.floats.restore(floatsBefore)
		if before.appeal == keepsOnlyOrphans && f.lines >= int(f.box.Style.Widows) {
			before.appeal = perfect // Chromium accepts that where it is the natural place
		}
		f.breakBefore(index, y, before.appeal)
		return false
	}
	if !r.atStart() {
		f.consider(before)
	}
	f.add(&p.Box, y)
	f.advance(child, y+p.H)
	f.appeal = min(f.appeal, p.appeal)
	if p.rest == nil {
		f.consider(p.best)
		return true
	}
	f.keepOpen(index, p.rest)
	return p.rest.ended && p.rest.spanner == nil
}

func (b *Box) isEmpty() bool { return b.H == 0 && (len(b.Children) == 0 || b.Kind == Line) }

// canSkip reports whether a child fits whole, and has no breakpoint that is better than the one after it.
func (f *flowSplitter) canSkip(index int, r *room) bool {
	children := f.box.Children
	child := &children[index]
	if f.measuring || child.Kind == Line || index+1 == len(children) {
		return false
	}
	if child.source.hasFloats && !child.source.independent { // its siblings must learn of those
		return false
	}
	next := &children[index+1]
	return next.inFlow(f.box) && !f.avoids(f.breakBetween(child, next)) && !f.floats.moved && r.holds(child)
}

func (f *fragmentainer) breakBetween(a, b *Box) css.Break {
	return f.stronger(f.breakValue(a, true), f.breakValue(b, false))
}

func (f *flowSplitter) forcedBreakBefore(child *Box) breakCause {
	if f.previous == nil {
		return breakCause{}
	}
	value := f.breakBetween(f.previous, child)
	page := f.page
	if f.paged && f.box.source.kind == flowNode {
		page = child.pageName(f.page, false)
		if page != f.previous.pageName(f.page, true) {
			value = css.BreakPage
		}
	}
	if !f.forces(value) {
		return breakCause{}
	}
	return breakCause{forced: value, page: page}
}

// appealBefore rates a break before a child. There is none before a first child, unless floats have pushed it down.
func (f *flowSplitter) appealBefore(index int, pushed bool) appeal {
	child := &f.box.Children[index]
	switch {
	case f.previous == nil && pushed:
		return f.appealOf(f.breakValue(child, false))
	case f.previous == nil, f.box.source.kind == tableBoxNode && f.isRepeatedHeader(f.previous):
		return lastResort
	case f.avoids(f.breakBetween(f.previous, child)):
		return violatesAvoid
	case child.Kind != Line || f.lines == 0:
		return perfect
	}
	orphans := int(min(f.box.Style.Orphans, maxLinesKept))
	widows := int(min(f.box.Style.Widows, maxLinesKept))
	switch {
	case f.lines >= orphans && f.hasLines(index, widows):
		return perfect
	case f.lines == orphans:
		return keepsOnlyOrphans
	}
	return violatesOrphansOrWidows
}

// hasLines reports whether there are count lines in a row from a child on.
func (f *flowSplitter) hasLines(index, count int) bool {
	for i := index; i < len(f.box.Children) && count > 0; i++ {
		if child := &f.box.Children[i]; child.Kind == Line {
			count--
		} else if child.inFlow(f.box) {
			break
		}
	}
	return count <= 0
}

// breakBefore ends the piece before a child that would be at y. Margins are not carried over.
func (f *flowSplitter) breakBefore(index int, y float32, a appeal) {
	f.breaksWith(a)
	f.rest.next = index
	if f.box.Children[index].Atomic { // space that alignment put before a flex item is carried over
		f.rest.offset = max(y-f.limit()-resolve(f.box.Style.RowGap, f.box.H), 0)
	}
}

// meetSpanner ends the row of columns, unless something before the spanner needs more of them.
func (f *flowSplitter) meetSpanner(index int, y float32) {
	if f.unfinished || len(f.rest.open) > 0 {
		f.rest.next = index
		return
	}
	mark := &f.box.Children[index]
	f.end = max(f.end, min(y, f.limit()))
	f.rest.breakCause = breakCause{spanner: mark.source}
	if index+1 < len(f.box.Children) {
		next := &f.box.Children[index+1]
		f.rest.offset = next.flowTop() - next.pushed - mark.Y
	}
}

// addTrailingSpace adds the margin after the last child, as far as the fragmentainer has room for it.
func (f *flowSplitter) addTrailingSpace() {
	if f.resumed && f.previous == nil {
		return
	}
	space := f.box.contentH + f.box.alignShift - f.box.edges().Bottom - f.endWas
	if f.box.source.hasFloats && f.box.source.independent { // the floats are measured anew
		var margin float32
		if f.previous != nil {
			margin = f.previous.collapsedMargin(f.box, css.Bottom).sum()
		}
		space = min(space, margin)
	}
	f.end = max(min(f.end+space, max(f.limit(), f.end)), f.top)
}

// collapsedMargin returns a child's top or bottom margin, with those of its descendants that adjoin it.
func (b *Box) collapsedMargin(parent *Box, side int) (margin collapsedMargins) {
	for b != nil && b.Kind == Block && b.source != nil {
		margin.add(resolve(b.Style.Margin[side], parent.W-parent.edges().horizontal()))
		closed := b.edges().Top > 0
		if side == css.Bottom {
			closed = b.edges().Bottom > 0 || b.H != b.contentH
		}
		if closed || b.source.independent {
			break
		}
		parent, b = b, b.edgeChild(side == css.Bottom)
	}
	return margin
}

func (f *flowSplitter) band() band {
	edges := f.box.edges()
	return band{f.x + edges.Left, f.x + f.box.W - edges.Right}
}

// belowFloats returns the first place, from y down, where a child is clear of the floats that it must avoid.
func (f *flowSplitter) belowFloats(child *Box, y float32) float32 {
	floats := f.floats.list
	y += f.y
	switch {
	case child.Kind == spannerMark:
		return max(y, floats.clearance(css.SideBoth)) - f.y
	case child.Kind != Line:
		y = max(y, floats.clearance(child.Style.Clear))
	}
	own := band{f.x + child.X, f.x + child.Right()}
	for (child.Kind == Line || child.source.independent) && child.W > 0 {
		free, next := floats.room(band{own.left + 1, own.right - 1}, y, child.H)
		if next == unlimited || free.width() >= own.width()-2 {
			break
		}
		y = next
	}
	return y - f.y
}

// addFloat adds a piece of a float whose margin box may begin at y.
func (f *flowSplitter) addFloat(index int, token *breakToken, y float32) {
	child := &f.box.Children[index]
	floats := f.floats
	margin := f.marginsOf(child)
	if token != nil {
		margin.Top = 0
	}
	place := func(list *floatList, height, y float32) (float32, float32) {
		x, y := list.place(child.Style, child.W+margin.horizontal(), height, f.band(), f.y+y, f.box.Style.RTL)
		return x - f.x, y - f.y
	}
	if token != nil && token.ended {
		p := f.roomAt(y).splitAlone(child, token)
		f.add(&p.Box, y)
		if p.rest != nil {
			f.keepOpen(index, p.rest)
		}
		return
	}
	trial := floats.list
	x, y := place(&trial, child.H+margin.vertical(), y)
	r := f.roomAt(y + margin.Top)
	p := r.splitAlone(child, token)
	noRoom := p.overflows || r.left < -slack || r.left <= slack && p.rest != nil
	withMargin := f.roomAt(y)
	putOff := token == nil && !withMargin.atStart() && (noRoom || p.appeal < perfect)
	if !putOff && token == nil && margin.Top > 0 && (noRoom || p.appeal == lastResort) && f.splitsTall {
		// No page has room for it below its margin.
		margin.Top = 0
		r = withMargin
		p = r.splitAlone(child, nil)
	}
	height := margin.Top + p.H + min(margin.Bottom, max(r.left-p.H, 0))
	switch {
	case putOff:
		r.lacks(0)
		y = max(y, f.limit()+1)
		height = 1
		f.keepOpen(index, nil)
	case p.rest.continues():
		height = max(f.limit()-y, 0) + 1
		fallthrough
	case p.rest != nil:
		f.keepOpen(index, p.rest)
	}
	if !putOff {
		if floats.moved {
			offset := Box{Style: child.Style}
			offset.shiftRelative(spaceOf(f.band().width(), indefinite), f.box.Style.RTL)
			p.X = x + margin.Left + offset.X
		}
		f.add(&p.Box, y+margin.Top)
	}
	place(&floats.list, height, y)
	floats.continues = floats.continues || putOff || p.rest.continues()
	floats.moved = floats.moved || floats.continues || p.H != child.H
}
