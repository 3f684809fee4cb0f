package layout

import "autoclaw/render/internal/css"

// avoids reports whether a value of break-before, -after or -inside is against a break here.
func (f *fragmentainer) avoids(value css.Break) bool {
	avoidsThisKind := value == css.BreakAvoidColumn && f.column || value == css.BreakAvoidPage && f.paged
	return value == css.BreakAvoid || avoidsThisKind
}

func (f *fragmentainer) forces(value css.Break) bool {
	return value == css.BreakColumn && f.column || value == css.BreakPage && f.paged
}

// appealOf rates a break between siblings that has the given value.
func (f *fragmentainer) appealOf(value css.Break) appeal {
	if f.avoids(value) {
		return violatesAvoid
	}
	return perfect
}

// stronger returns which of two values decides a breakpoint that they share.
func (f *fragmentainer) stronger(a, b css.Break) css.Break {
	if f.forces(b) && (b == css.BreakPage || !f.forces(a)) || f.avoids(b) && !f.forces(a) {
		return b
	}
	return a
}

// breakValue returns break-before or break-after, which a box takes over from the children at that edge.
func (f *fragmentainer) breakValue(b *Box, after bool) css.Break {
	if b.Kind == Line || b.source == nil || !b.source.hasBreakValues {
		return css.BreakAuto
	}
	value := b.Style.BreakBefore
	if after {
		value = b.Style.BreakAfter
	}
	if b.isMonolithic() || b.source.kind == columnsNode {
		return value
	}
	edge := b.edgeChild(after)
	if edge == nil {
		return value
	}
	if !b.hasChildrenSideBySide() {
		return f.stronger(value, f.breakValue(edge, after))
	}
	// The items of the first row, or of the last, are all at the edge.
	depth := func(item *Box) float32 {
		if after {
			return -item.area.to
		}
		return item.area.from
	}
	least := depth(edge)
	for i := range b.Children {
		if child := &b.Children[i]; child.inFlow(b) {
			least = min(least, depth(child))
		}
	}
	for i := range b.Children {
		if child := &b.Children[i]; child.inFlow(b) && depth(child) == least {
			value = f.stronger(value, f.breakValue(child, after))
		}
	}
	return value
}

func (b *Box) hasChildrenSideBySide() bool {
	return b.source.kind == flexNode || b.source.kind == gridNode || b.Style.Display == css.DisplayTableRow
}

// edgeChild returns the first or the last child that is in the flow, or nil.
func (b *Box) edgeChild(last bool) *Box {
	for i := range b.Children {
		if last {
			i = len(b.Children) - 1 - i
		}
		if child := &b.Children[i]; child.inFlow(b) {
			return child
		}
	}
	return nil
}

// inFlow reports whether a child takes its turn in its parent, unlike a float or a marker.
func (b *Box) inFlow(parent *Box) bool {
	if b.Kind == placeholder || b.Kind == Column || b.Floating {
		return false
	}
	return b.source == nil || b.source != parent.source.marker && !b.source.isAnchor
}

// pageName returns the name of the page on which a box begins or ends, given the name that it inherits.
func (b *Box) pageName(inherited string, atEnd bool) string {
	if b.Kind == Line || b.source == nil || !b.source.namesPages {
		return inherited
	}
	if b.Style.Page != "" {
		inherited = b.Style.Page
	}
	if child := b.edgeChild(atEnd); child != nil && b.source.kind == flowNode && !b.isMonolithic() {
		return child.pageName(inherited, atEnd)
	}
	return inherited
}
