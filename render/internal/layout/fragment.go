package layout

import (
	"slices"

	"autoclaw/render/internal/css"
)

// Fragmentation breaks laid-out boxes across pages and columns, which CSS calls
// fragmentainers. One mechanism serves both, and columns inside either.
//
// A box is first laid out whole. Then room.split takes from it the piece that
// fits in one fragmentainer, and returns a break token from which the next
// piece resumes. Neither boxes nor tokens are changed, so a split can be tried
// again: with taller columns, or at an earlier and better breakpoint.
//
// splitter.go sizes a piece, and breakvalues.go says where CSS forces or avoids a
// break. Children that follow each other are split in fragmentflow.go, and those that
// stand side by side in fragmentrows.go. Tables and columns build on those two.

const (
	// slack is how far a box may pass a fragmentainer's end unnoticed. It
	// covers the rounding of float32 positions in a long document.
	slack = 0.1
	// endless is the height of a fragmentainer that only a forced break ends.
	endless = 1 << 23
)

// appeal ranks breakpoints by the rules that they violate.
type appeal uint8

const (
	lastResort appeal = iota // CSS allows no break there
	violatesAvoid
	violatesOrphansOrWidows
	keepsOnlyOrphans // the best that a paragraph too short for both can do
	perfect
)

// fragmentainer is a page or a column that is being filled.
type fragmentainer struct {
	column  bool // forced column breaks apply
	paged   bool // forced page breaks apply
	nesting int  // how many multi-column containers are around it
	// splitsTall is set if nothing may overflow the end, as on paper. Then even
	// a monolithic box is split if it is taller than the fragmentainer.
	splitsTall bool
	// measuring is set while the least height of balanced columns is sought.
	measuring          bool
	tallestUnbreakable float32
	shortage           float32 // the least extra height that would have moved a break
}

// room is what a fragmentainer offers a box.
type room struct {
	*fragmentainer
	left float32 // from the box's top to the end
	full float32 // what the next fragmentainer would offer

	stop       breakpoint // where to break, if an earlier attempt chose a place
	page       string     // the page name that the box inherits
	unfinished bool       // a float or overflow before the box goes on in the next fragmentainer

	floats *placedFloats // of the block formatting context; nil if the box starts one
	x, y   float32       // the box's corner in that context
}

// unbroken returns a room in which nothing breaks.
func unbroken() room { return room{fragmentainer: &fragmentainer{}, left: endless, full: endless} }

func (r *room) isEndless() bool { return r.left > endless/2 }

// atStart reports whether a break before the box would gain no room.
func (r *room) atStart() bool { return r.left >= r.full-slack }

// lacks notes how much room is missing for something that needs the given height.
func (r *room) lacks(height float32) {
	if missing := height - r.left; missing > slack {
		r.shortage = min(r.shortage, missing)
	}
}

// breakpoint names the place before a box, a line or a row. It stays the same when a box is copied.
type breakpoint struct {
	source *node
	line   lineStart
	row    int
}

func (b *Box) breakpoint() breakpoint { return breakpoint{source: b.source, line: b.lineFrom} }

// candidate is a place where a piece could have been broken.
type candidate struct {
	breakpoint
	appeal appeal
}

// breakCause says why content goes on in the next fragmentainer, if not for lack of room.
type breakCause struct {
	forced  css.Break
	page    string // the name of the page that a forced break begins
	spanner *node  // the element that interrupts the columns
}

// breakToken says where a box resumes.
type breakToken struct {
	breakCause
	box      *Box
	whole    *wholeBox
	consumed float32 // how much of the box's height its earlier pieces have
	ended    bool    // the box itself is complete, and only what overflows it goes on

	open   []openChild // the children that are begun, or put off, and not finished
	next   int         // the first child or row that is not begun
	offset float32     // the space to leave before it

	columns *columnsToken
	rows    *rowPlan
	statics []Box      // the placeholders of a flex or grid container that are in no piece yet
	row     *placedRow // the last piece of the row next, if that is begun
	rowLeft float32    // how much of its height remains
}

// continues reports whether the box itself has another piece. A nil token is that of a finished box.
func (t *breakToken) continues() bool { return t != nil && !t.ended }

// openChild is a child that goes on. Without a token, it has yet to begin.
type openChild struct {
	index  int
	token  *breakToken
	offset float32
}

// wholeBox is what the pieces of a box would be if they were joined again.
type wholeBox struct {
	height          float32
	border, padding Edges
}

// piece is the part of a box that is in one fragmentainer.
type piece struct {
	Box
	rest      *breakToken // nil if nothing is left
	appeal    appeal      // of the break inside it
	best      candidate   // the last of the best places where it could break
	overflows bool        // it is monolithic, and does not fit
}

// split returns the piece of b that fits in the room. A token resumes an earlier split.
func (r room) split(b *Box, token *breakToken) piece {
	if token != nil {
		return r.splitInside(token)
	}
	if r.measuring && (b.isMonolithic() || r.avoids(b.Style.BreakInside)) {
		r.tallestUnbreakable = max(r.tallestUnbreakable, b.H)
	}
	if !b.isMonolithic() && (b.source.kind != columnsNode || r.nesting < maxColumnNesting) {
		return r.splitInside(beginning(b))
	}
	fits := b.H <= r.left+slack
	if r.splitsTall && b.canBeSliced() && (b.H > r.full+slack || fits && !r.holds(b)) {
		p := r.splitInside(beginning(b))
		if !fits {
			p.appeal = lastResort
		}
		return p
	}
	r.lacks(b.H)
	return piece{Box: *b, appeal: perfect, overflows: !fits}
}

// splitAlone is split for a box whose breakpoints are of no use to its siblings.
func (r room) splitAlone(b *Box, token *breakToken) piece {
	r.floats = nil
	if token == nil && !r.measuring && r.holds(b) {
		return piece{Box: *b, appeal: perfect}
	}
	return r.split(b, token)
}

// holds reports whether a box and all that overflows it fit, with no forced break.
func (r *room) holds(b *Box) bool {
	return (b.isMonolithic() || !b.source.hasForcedBreaks) && b.fitsIn(r.left)
}

func (b *Box) fitsIn(height float32) bool {
	switch {
	case b.Kind == Text || b.Kind == Bullet || b.Kind == placeholder:
		return true
	case b.Kind == spannerMark, b.Kind != Inline && b.H > height+slack:
		return false
	case b.clipsDown():
		return true
	}
	for i := range b.Children {
		if child := &b.Children[i]; child.Kind != Text && !child.fitsIn(height-child.flowTop()) {
			return false
		}
	}
	return true
}

// isMonolithic reports whether CSS allows no break inside a box.
func (b *Box) isMonolithic() bool { return b.source == nil || b.Kind == Line || b.source.monolithic }

// canBeSliced reports whether a monolithic box can be split all the same, without cutting letters.
func (b *Box) canBeSliced() bool { return b.Kind == Line || b.Kind == Inline || b.source != nil }

func (b *Box) clipsDown() bool {
	return b.Kind == Block && b.Node != nil && (b.Style.OverflowY != css.OverflowVisible || b.Style.ContainPaint)
}

// beginning returns the token from which a box's first piece starts.
func beginning(b *Box) *breakToken {
	token := &breakToken{box: b}
	switch n := b.source; {
	case n == nil || b.Kind == Line || b.turned || n.kind == verticalNode:
		token.rows = planSlices(b)
	case n.kind == tableNode:
		token.box = b.withTableBox()
	case n.kind == tablePart:
		token.rows = planTableRows(b)
	case n.kind == flexNode && b.Style.FlexDirection >= css.FlexColumn:
		token.box, token.rows = planFlexColumns(b)
	case n.kind == flexNode || n.kind == gridNode:
		token.rows = planItems(b)
	}
	if n := b.source; n != nil && n.hasAbsolutes && !b.turned && (n.kind == flexNode || n.kind == gridNode) {
		token.statics = slices.DeleteFunc(slices.Clone(b.Children), func(b Box) bool { return b.Kind != placeholder })
	}
	return token
}

func (r room) splitInside(token *breakToken) piece {
	floatsBefore := r.floats.save()
	s := newSplitter(r, token)
	p := s.run()
	if s.retry {
		r.floats.restore(floatsBefore)
		r.stop = s.best.breakpoint
		s = newSplitter(r, token)
		p = s.run()
	}
	if p.rest != nil && p.rest.ended && p.rest.spanner == nil && token.box.clipsDown() {
		// What overflows is hidden, so it needs no more fragmentainers.
		r.floats.restore(floatsBefore)
		r.fragmentainer = &fragmentainer{}
		r.left, r.full = endless, endless
		r.stop = breakpoint{}
		s = newSplitter(r, token)
		p.Children = s.run().Children
		p.rest = nil
		p.appeal = perfect
	}
	return p
}
