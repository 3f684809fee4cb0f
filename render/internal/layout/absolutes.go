package layout

import (
	"slices"

	"autoclaw/render/internal/css"
)

// absolutes puts absolutely positioned boxes in the place of their placeholders.
//
// That happens last, when every containing block has all its pieces. The
// fragmentainers of a context are thought of as joined end to end. A box is
// positioned on that strip, and then split from the fragmentainer where it begins.
type absolutes struct {
	rtl         bool
	paged       bool
	turned      bool // only the boxes that lie on their side with their vertical text are placed
	addPage     func() *Box
	repeatsLeft int

	contexts []*fragmentationContext // outer ones before those in them
	byFlow   map[*node]*fragmentationContext
	blocks   map[*css.Node]*containingBlock // those that are in several pieces
	clips    map[*node]*clipping
	path     []*Box // from a root down to the parent of the box being visited
	pending  []pendingAbsolute
	fixed    []pendingAbsolute // those that are on every page
}

// fragmentationContext is the pages of a document or the columns of a multi-column container.
type fragmentationContext struct {
	slots []*slot
	owner *Box // the last piece of the multi-column container; nil for pages
	added []*slot
}

// slot is a fragmentainer, or the viewport if nothing is fragmented.
type slot struct {
	box           *Box
	context       *fragmentationContext // nil if boxes are not split
	x, y          float32               // its corner
	index         int
	start, height float32 // on the strip
	depth         int     // the length of the path to its children
	additions     []addition
}

// addition is a piece of a positioned box that goes into another fragmentainer than its placeholder's.
type addition struct {
	ancestors []Box // those below the fragmentainer, as they are around the placeholder
	box       Box   // relative to the fragmentainer
}

// containingBlock is the padding box of a positioned box's ancestor, on the strip of its context.
type containingBlock struct {
	container
	widths map[*slot]float32 // of its pieces, where those differ from the first
	first  *slot
	clip   *clipping // the nearest box that hides what overflows it, at or around the block
	shiftY float32   // by position: relative, which does not move breaks
}

// clipping is a box that hides its overflow. What it holds needs no fragmentainers after its last.
type clipping struct{ last *slot }

// anchor is a containing block, with the fragmentainer of the piece that is being visited.
type anchor struct {
	block *containingBlock
	slot  *slot
}

// ancestry is what a box inherits while the tree is visited.
type ancestry struct {
	x, y            float32 // the parent's corner
	shiftY          float32 // within the fragmentainer
	slot            *slot
	clip            *clipping
	absolute, fixed anchor
}

type pendingAbsolute struct {
	anchor
	placeholder *Box
	x, y        float32 // the corner of its parent
	ancestors   []Box
}

// place works on the boxes that stand for each page's area, or for the viewport.
func (a *absolutes) place(roots []*Box) {
	addPage := a.addPage
	if a.paged {
		a.addPage = func() *Box {
			roots = append(roots, addPage())
			return roots[len(roots)-1]
		}
	}
	// Each round places the boxes that were inside those of the round before.
	repeated := false
	for a.repeatsLeft >= 0 {
		a.find(roots)
		switch {
		case len(a.pending) > 0:
			for i := range a.pending {
				a.split(&a.pending[i])
			}
		case len(a.fixed) > 0 && !repeated:
			repeated = true
			a.repeatFixed()
		default:
			return
		}
		for _, context := range slices.Backward(a.contexts) {
			context.apply()
		}
	}
}

// find visits the boxes, to learn of their containing blocks and placeholders.
func (a *absolutes) find(roots []*Box) {
	pages := &fragmentationContext{}
	a.contexts = []*fragmentationContext{pages}
	a.pending, a.fixed = nil, nil
	clear(a.byFlow)
	clear(a.blocks)
	clear(a.clips)
	var initial *containingBlock
	for _, root := range roots {
		s := pages.add(root, 0, 0, 1)
		if initial == nil {
			initial = &containingBlock{container: container{width: root.W, height: root.H, rtl: a.rtl}, first: s}
		}
		in := ancestry{slot: s, absolute: anchor{initial, s}, fixed: anchor{slot: s}}
		if !a.paged {
			s.context = nil
			in.fixed = in.absolute
		}
		a.visitChildren(root, in)
	}
}

func (c *fragmentationContext) add(box *Box, x, y float32, depth int) *slot {
	s := &slot{box: box, context: c, x: x, y: y, depth: depth, index: len(c.slots), height: box.H}
	if c.owner != nil {
		s.height = box.maxH
	}
	if len(c.slots) > 0 {
		last := c.slots[len(c.slots)-1]
		s.start = last.start + last.height
	}
	c.slots = append(c.slots, s)
	return s
}

func (a *absolutes) visitChildren(b *Box, in ancestry) {
	a.path = append(a.path, b)
	for i := range b.Children {
		child := &b.Children[i]
		switch {
		case child.Kind == placeholder && a.turned && !child.source.turned:
		case child.Kind == placeholder:
			a.meet(child, in)
		case len(child.Children) == 0 && child.whole == nil && !child.isColumnOf(b):
		case child.source == nil || child.source.hasAbsolutes:
			a.visit(child, b, in)
		}
	}
	a.path = a.path[:len(a.path)-1]
}

func (b *Box) isColumnOf(parent *Box) bool {
	return parent.source != nil && parent.source.kind == columnsNode && b.source == parent.source.children[0]
}

// holdsAbsolutesWhole reports whether the positioned boxes that b contains are not split, because b cannot be.
func (b *Box) holdsAbsolutesWhole() bool {
	return b.whole == nil && b.Kind != Line && b.Kind != Inline && (b.isMonolithic() || b.Repeated)
}

func (a *absolutes) visit(b, parent *Box, in ancestry) {
	in.x, in.y = in.x+b.X, in.y+b.Y
	in.shiftY += b.shiftY
	switch {
	case b.isColumnOf(parent) && !b.OverflowOnly && !b.turned:
		in.slot = a.contextOf(b, parent).add(b, in.x, in.y, len(a.path)+1)
		in.shiftY = 0
	case in.slot.context != nil && b.holdsAbsolutesWhole():
		in.slot = &slot{box: b, x: in.x, y: in.y, depth: len(a.path) + 1}
		in.shiftY = 0
	}
	if b.Node != nil && b.Style.Position == css.PositionAbsolute && in.absolute.block != nil {
		in.clip = in.absolute.block.clip // it escapes the others
	}
	if b.clipsDown() && in.slot.context != nil {
		in.clip = a.clippingOf(b, in.slot)
	}
	if b.HoldsFixed() || b.Node != nil && b.Style.Position != css.PositionStatic {
		in.absolute = anchor{a.blockOf(b, in), in.slot}
		if b.HoldsFixed() {
			in.fixed = in.absolute
		}
	}
	a.visitChildren(b, in)
}

// contextOf returns the context that a column belongs to.
func (a *absolutes) contextOf(column, container *Box) *fragmentationContext {
	context := a.byFlow[column.source]
	if context == nil || column.Cut&Top == 0 {
		context = &fragmentationContext{}
		a.contexts = append(a.contexts, context)
		if a.byFlow == nil {
			a.byFlow = map[*node]*fragmentationContext{}
		}
		a.byFlow[column.source] = context
	}
	context.owner = container
	return context
}

func (a *absolutes) clippingOf(b *Box, s *slot) *clipping {
	clip := a.clips[b.source]
	if clip == nil || b.Cut&Top == 0 {
		clip = &clipping{s}
	}
	if b.Cut&Bottom != 0 {
		if a.clips == nil {
			a.clips = map[*node]*clipping{}
		}
		a.clips[b.source] = clip
	}
	if !b.OverflowOnly {
		clip.last = s
	}
	return clip
}

// blockOf returns the containing block that b is a piece of.
func (a *absolutes) blockOf(b *Box, in ancestry) *containingBlock {
	s := in.slot
	begun, goesOn := b.Cut&Top != 0, b.Cut&Bottom != 0
	if b.Kind == Inline && !b.turned {
		begun, goesOn = b.Cut&Left != 0, b.Cut&Right != 0
		if b.Style.RTL {
			begun, goesOn = goesOn, begun
		}
	}
	if known := a.blocks[b.Node]; known != nil && begun && known.first.context == s.context {
		if b.Kind != Inline {
			known.height += b.H - b.Border.vertical()
			known.noteWidth(s, b.W-b.Border.horizontal())
			return known
		}
		// An inline element reaches from the start of its first piece to the end of its last.
		known.height = s.start + in.y - s.y - in.shiftY + b.H - b.Border.Bottom - known.y
		left := in.x - s.x + b.Border.Left
		right := left + b.W - b.Border.horizontal()
		if b.Style.RTL {
			right = known.x + known.width
			known.x = min(left, right)
		}
		known.width = max(right-known.x, 0)
		return known
	}
	block := &containingBlock{first: s, clip: in.clip, shiftY: in.shiftY, container: container{
		x: in.x - s.x + b.Border.Left, y: s.start + in.y - s.y - in.shiftY + b.Border.Top,
		width: max(b.W-b.Border.horizontal(), 0), height: max(b.H-b.Border.vertical(), 0),
		rtl: b.Style.RTL, tracks: b.tracks, grid: b.source,
	}}
	if goesOn {
		if a.blocks == nil {
			a.blocks = map[*css.Node]*containingBlock{}
		}
		a.blocks[b.Node] = block
	}
	return block
}

// noteWidth keeps the width of a later piece, if its page makes that another.
func (c *containingBlock) noteWidth(s *slot, width float32) {
	if width == c.width {
		return
	}
	if c.widths == nil {
		c.widths = map[*slot]float32{}
	}
	c.widths[s] = max(width, 0)
}

func (a *absolutes) meet(placeholder *Box, in ancestry) {
	p := pendingAbsolute{anchor: in.absolute, placeholder: placeholder, x: in.x, y: in.y}
	if placeholder.Style.Position == css.PositionFixed {
		p.anchor = in.fixed
	}
	if p.block == nil && slices.ContainsFunc(a.path, func(b *Box) bool { return b.Repeated && b.Kind == Row }) {
		*placeholder = Box{Style: placeholder.Style} // the original puts it on every page
		return
	}
	if p.slot.context != nil {
		for _, ancestor := range a.path[p.slot.depth:] {
			if ancestor.Kind != Line {
				p.ancestors = append(p.ancestors, *ancestor)
			}
		}
	}
	if p.block == nil {
		a.fixed = append(a.fixed, p)
	} else {
		a.pending = append(a.pending, p)
	}
}
