package layout

import (
	"math"
	"slices"
	"sort"

	"autoclaw/render/internal/css"
)

// layout lays out the box in a containing block, and positions it on the strip.
func (p *pendingAbsolute) layout(static Box, within container, start float32) Box {
	static.X += p.x - p.slot.x
	static.Y += p.y - p.slot.y + start
	box := within.place(&static)
	if box.source.placed { // it is repeated, and boxes cannot be shared
		box = box.clone()
	}
	box.source.placed = true
	return box
}

// put adds a piece to a fragmentainer, which it is relative to.
func (p *pendingAbsolute) put(s *slot, box Box) {
	if s != p.slot {
		s.additions = append(s.additions, addition{p.ancestors, box})
		return
	}
	box.X += s.x - p.x
	box.Y += s.y - p.y
	*p.placeholder = box
}

// split replaces a placeholder by the pieces of its box.
func (a *absolutes) split(p *pendingAbsolute) {
	block := p.block
	placeholder := *p.placeholder
	start := p.slot.start - block.shiftY
	box := p.layout(placeholder, block.container, start)
	*p.placeholder = Box{Style: box.Style}
	context := p.slot.context
	if context == nil {
		box.Y += block.shiftY - p.slot.start
		p.put(p.slot, box)
		return
	}
	last := math.MaxInt // the last fragmentainer in which the box can show
	top := box.Y
	if block.clip != nil && block.clip.last.context == context {
		last = block.clip.last.index
		top = min(top, block.clip.last.start)
	}
	index := a.firstSlot(context, top)
	if context.owner == nil { // it does not rise to the page before its containing block
		index = max(index, block.first.index)
	}
	y := box.Y - context.slots[index].start
	var token *breakToken
	for ; a.repeatsLeft >= 0; index++ {
		grew := index < len(context.slots) || a.grow(context)
		s := context.slots[min(index, len(context.slots)-1)]
		if width, differs := block.widths[s]; differs && token == nil {
			within := block.container
			within.width = width
			box = p.layout(placeholder, within, start)
		}
		r := a.roomIn(s)
		r.left -= y
		if !grew || index >= last {
			r = unbroken()
		}
		piece := r.splitAlone(&box, token)
		// Paper cannot show what overflows it, so there a box moves down whole.
		if token == nil && r.splitsTall && piece.overflows && !r.atStart() && box.holdsText() {
			y = 0
			continue
		}
		piece.Y = y + block.shiftY
		p.put(s, piece.Box)
		if piece.rest == nil {
			return
		}
		token = piece.rest
		y = 0
		a.repeatsLeft -= token.countOpen()
	}
}

func (b *Box) holdsText() (found bool) {
	b.Walk(func(b *Box) { found = found || b.Kind == Text })
	return found
}

func (a *absolutes) roomIn(s *slot) room {
	height := max(s.height, 1)
	if s.context.owner == nil {
		return pageRoom(height)
	}
	return room{fragmentainer: &fragmentainer{column: true, nesting: 1}, left: height, full: height}
}

// firstSlot returns the index of the fragmentainer at a place on the strip, adding fragmentainers if need be.
func (a *absolutes) firstSlot(context *fragmentationContext, y float32) int {
	holds := func(i int) bool { return y < context.slots[i].start+context.slots[i].height }
	for !holds(len(context.slots)-1) && a.grow(context) {
	}
	return min(sort.Search(len(context.slots), holds), len(context.slots)-1)
}

// grow adds a page, or a column to the last row. It reports false at the limit.
func (a *absolutes) grow(context *fragmentationContext) bool {
	if context.owner == nil {
		if len(context.slots) > MaxPages {
			a.repeatsLeft = -1
			return false
		}
		context.add(a.addPage(), 0, 0, 1)
		return true
	}
	last := context.slots[len(context.slots)-1].box
	if len(context.added) >= maxColumns || last.maxH <= 0 {
		return false
	}
	set := columnsOf(context.owner)
	column := &Box{Rect: last.Rect, Style: last.Style, Cut: Top, source: last.source, maxH: last.maxH}
	column.X += set.x(1) - set.x(0)
	context.added = append(context.added, context.add(column, 0, 0, 0))
	return true
}

// repeatFixed puts each box that is fixed to the page on every page.
func (a *absolutes) repeatFixed() {
	for i := 0; i < len(a.fixed) && a.repeatsLeft >= 0; i++ {
		p := &a.fixed[i]
		placeholder := *p.placeholder
		// The boxes that are fixed inside a fixed box are repeated with it.
		for index, s := range p.slot.context.slots {
			page := container{width: s.box.W, height: s.box.H, rtl: a.rtl}
			box := p.layout(placeholder, page, 0)
			box.placeFixed(box.X, box.Y, page)
			box.Repeated = index > 0
			box.Walk(func(*Box) { a.repeatsLeft-- })
			if a.repeatsLeft < 0 {
				return
			}
			p.put(s, box)
		}
	}
}

// placeFixed places the boxes below b, whose corner is at (x, y), that are fixed to the page.
func (b *Box) placeFixed(x, y float32, page container) {
	if b.HoldsFixed() || b.source != nil && !b.source.hasAbsolutes {
		return
	}
	b.Children = slices.Clone(b.Children)
	for i := range b.Children {
		child := &b.Children[i]
		if child.Kind == placeholder && child.Style.Position == css.PositionFixed {
			child.X, child.Y = child.X+x, child.Y+y
			box := page.place(child)
			*child = box.clone()
			child.X, child.Y = child.X-x, child.Y-y
		}
		child.placeFixed(x+child.X, y+child.Y, page)
	}
}

// apply puts the additions into their fragmentainers.
func (c *fragmentationContext) apply() {
	for _, s := range c.slots {
		for i := range s.additions {
			s.box.insert(s.additions[i].ancestors, s.additions[i].box)
		}
	}
	for _, s := range c.added {
		c.owner.Children = append(c.owner.Children, *s.box)
	}
}

// insert adds a box below b and some ancestors. An ancestor that has no piece
// there gets an empty one, so that its opacity and stacking order apply.
func (b *Box) insert(ancestors []Box, box Box) {
	if len(ancestors) == 0 {
		b.insertInOrder(box)
		return
	}
	like := &ancestors[0]
	index := slices.IndexFunc(b.Children, func(child Box) bool {
		return child.source == like.source && child.Node == like.Node && child.Kind == like.Kind
	})
	if index < 0 {
		empty := Box{Kind: like.Kind, Node: like.Node, Style: like.Style, source: like.source, OverflowOnly: true}
		empty.Cut = Top | Bottom
		empty.X, empty.W = like.X, like.W
		index = b.insertInOrder(empty)
	}
	parent := &b.Children[index]
	box.X, box.Y = box.X-parent.X, box.Y-parent.Y
	parent.insert(ancestors[1:], box)
}

// insertInOrder adds a child before those that follow it in the document, and returns its index.
func (b *Box) insertInOrder(child Box) int {
	index := len(b.Children)
	for ; child.source != nil && index > 0; index-- {
		if before := b.Children[index-1].source; before != nil && before.index <= child.source.index {
			break
		}
	}
	b.Children = slices.Insert(b.Children, index, child)
	return index
}
