package layout

import "autoclaw/render/internal/css"

// axis resolves alignment keywords to distances from the left or the top.
type axis struct {
	horizontal bool
	rtl        bool // the container's direction, which matters if horizontal
	reversed   bool // flex-start is opposite to start
}

func acrossOf(container *css.Style) axis { return axis{horizontal: true, rtl: container.RTL} }

// start returns the share of free space that precedes something aligned to the start.
func (a axis) start() float32 { return share(a.horizontal && a.rtl) }

// backwards reports whether items run from the right or the bottom.
func (a axis) backwards() bool { return (a.horizontal && a.rtl) != a.reversed }

func share(all bool) float32 {
	if all {
		return 1
	}
	return 0
}

// bias returns the share of free space that precedes a box with the given style.
func (a axis) bias(align css.Align, self *css.Style) float32 {
	switch align {
	case css.AlignCenter, css.AlignSpaceAround, css.AlignSpaceEvenly:
		return 0.5
	case css.AlignStart, css.AlignBaseline:
		return a.start()
	case css.AlignEnd, css.AlignLastBaseline:
		return 1 - a.start()
	case css.AlignFlexEnd:
		return share(!a.backwards())
	case css.AlignSelfStart:
		return share(a.horizontal && self.RTL)
	case css.AlignSelfEnd:
		return 1 - share(a.horizontal && self.RTL)
	case css.AlignLeft:
		return 0
	case css.AlignRight:
		return share(a.horizontal)
	}
	return share(a.backwards())
}

// offset returns how much of the free space precedes a box.
func (a axis) offset(align css.Alignment, self *css.Style, free float32) float32 {
	if free < 0 && align.Safe {
		return free * a.start()
	}
	return snap(free * a.bias(align.Align, self))
}

// distribute returns the space before count things and the space added between them.
func (a axis) distribute(align css.Alignment, free float32, count int) (lead, between float32) {
	switch {
	case align.Align == css.AlignSpaceAround && free > 0 && count > 0:
		return snap(free / float32(2*count)), free / float32(count)
	case align.Align == css.AlignSpaceEvenly && free > 0 && count > 0:
		return snap(free / float32(count+1)), free / float32(count+1)
	case align.Align == css.AlignSpaceBetween && free > 0 && count > 1:
		return 0, free / float32(count-1)
	case align.Align == css.AlignSpaceAround, align.Align == css.AlignSpaceEvenly:
		align.Safe = true
	}
	return a.offset(align, &css.Style{}, free), 0
}

// autoMargins returns how much of the free space the margin before a box takes,
// and whether either margin is auto.
func (a axis) autoMargins(self *css.Style, free float32) (offset float32, ok bool) {
	before, after := a.autoSides(self)
	switch {
	case free < 0:
		return free * a.start(), before || after
	case before && after:
		return snap(free / 2), true
	case before:
		return free, true
	}
	return 0, after
}

// autoSides reports whether the left or top margin is auto, and whether the opposite one is.
func (a axis) autoSides(self *css.Style) (before, after bool) {
	if a.horizontal {
		return self.Margin[css.Left].IsAuto(), self.Margin[css.Right].IsAuto()
	}
	return self.Margin[css.Top].IsAuto(), self.Margin[css.Bottom].IsAuto()
}

func (a axis) hasAutoMargin(self *css.Style) bool {
	before, after := a.autoSides(self)
	return before || after
}

// selfAlignment resolves auto in align-self or justify-self.
func selfAlignment(self, items css.Alignment) css.Alignment {
	if self.Align != css.AlignAuto {
		return self
	}
	if items.Align == css.AlignAuto {
		return css.Alignment{}
	}
	return items
}

// fitFor returns what auto means for the size of a box with the given self-alignment.
func (n *node) fitFor(align css.Alignment) fit {
	switch {
	case align.Align == css.AlignStretch:
		return stretch
	case align.Align == css.AlignNormal && n.kind != replacedNode:
		return stretchWeakly
	}
	return shrink
}

func isBaseline(align css.Align) bool {
	return align == css.AlignBaseline || align == css.AlignLastBaseline
}

// extent is how far something reaches above and below a baseline.
type extent struct{ ascent, descent float32 }

// noExtent is what any extent encloses.
func noExtent() extent { return extent{-unlimited, -unlimited} }

func (e extent) height() float32 { return e.ascent + e.descent }

func (e extent) union(f extent) extent {
	return extent{max(e.ascent, f.ascent), max(e.descent, f.descent)}
}

// lowered returns the extent about a baseline that lies d above its own.
func (e extent) lowered(d float32) extent { return extent{e.ascent - d, e.descent + d} }

// extent returns the reach of the margin box about its first or last baseline.
func (f *fragment) extent(margin Edges, last bool) extent {
	y := f.baseline(last)
	return extent{margin.Top + y, f.H - y + margin.Bottom}
}
