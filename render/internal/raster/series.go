package raster

import (
	"context"
	"image"
	"slices"
	"sync"

	"autoclaw/render/internal/display"
	"autoclaw/render/internal/text"
)

// Series draws pictures that come from one template. What two in a row have in common, such as a photo, a blur or a
// shadow, is kept as pixels, and later pictures start from those. Each is exactly what Draw gives.
// The zero value is ready, and it is safe for concurrent use.
type Series struct {
	mu   sync.Mutex
	last *display.List
	base *base
}

// base is the pixels of the items that pictures share. It never changes.
type base struct {
	items  []display.Item
	area   image.Rectangle
	scale  float32
	pixels func() (*surface, error)
}

// A larger picture is not worth the memory, nor a longer list the search.
const (
	maxBasePixels = 4 << 20
	maxBaseItems  = 4096
)

// Draw is as the function Draw.
func (s *Series) Draw(ctx context.Context, list *display.List, scale float32) (*image.RGBA, error) {
	width, height := Size(list.Width, list.Height, scale)
	if float64(width)*float64(height) > maxBasePixels || len(list.Items) > maxBaseItems ||
		!slices.ContainsFunc(list.Items, costly) {
		return Draw(ctx, list, scale)
	}
	area := image.Rect(0, 0, width, height)
	m := display.Scale(scale, scale)
	if err := checkBudget(area, area, list.Items, m); err != nil {
		return nil, err
	}
	known, rest := s.baseFor(list, area, scale)
	if known == nil {
		return Draw(ctx, list, scale)
	}
	pixels, err := known.pixels()
	if err != nil {
		return Draw(ctx, list, scale) // which gives this picture's own error, if it has one
	}
	dst := rawSurface(area)
	copy(dst.pix, pixels.pix)
	if err := drawOn(ctx, dst, area, rest, m); err != nil {
		return nil, err
	}
	return dst.image(), nil
}

// baseFor returns what a list can start from, or nil, and the items that are then left to draw.
func (s *Series) baseFor(list *display.List, area image.Rectangle, scale float32) (*base, []display.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.last
	s.last = list
	if rest, fits := s.base.rest(list.Items, area, scale); fits {
		return s.base, rest
	}
	if last == nil {
		return nil, nil
	}
	m := display.Scale(scale, scale)
	shared, rest := new(sorter).split(list.Items, last.Items, m)
	if !slices.ContainsFunc(shared, costly) {
		return nil, nil
	}
	s.base = &base{shared, area, scale, sync.OnceValues(func() (*surface, error) {
		pixels := rawSurface(area)
		// Other pictures wait for it too, so it does not end with this one. The budget bounds it.
		return pixels, drawInto(context.Background(), pixels, area, shared, m)
	})}
	return s.base, rest
}

// rest returns what is left to draw of some items, if they have all of the base's.
func (b *base) rest(items []display.Item, area image.Rectangle, scale float32) (rest []display.Item, fits bool) {
	if b == nil || b.area != area || b.scale != scale {
		return nil, false
	}
	shared, rest := new(sorter).split(items, b.items, display.Scale(scale, scale))
	return rest, slices.EqualFunc(shared, b.items, sameItem)
}

// costly reports whether drawing an item may take longer than copying a canvas.
func costly(item display.Item) bool {
	switch item := item.(type) {
	case *display.Fill:
		_, plain := item.Paint.(display.Color)
		return !plain
	case *display.Group:
		return item.Layered() || slices.ContainsFunc(item.Items, costly)
	case *display.Image, *display.Shadow:
		return true
	}
	return false
}

// sorter finds the items that can be drawn first, since none of those that they pass touches their pixels.
type sorter struct {
	passed []image.Rectangle
}

// split returns those of the items that the other list has too and that can be drawn first, and then the rest.
func (s *sorter) split(items, other []display.Item, m display.Matrix) (shared, rest []display.Item) {
	const lookAhead = 16 // as the other's text may have more lines
	for _, item := range items {
		near := other[:min(len(other), lookAhead)]
		if group, ok := item.(*display.Group); ok && s.canOpen(group, m) {
			if i := slices.IndexFunc(near, func(o display.Item) bool { return isLike(group, o) }); i >= 0 {
				first, second := *group, *group
				second.Backdrop = nil
				first.Items, second.Items = s.split(group.Items, near[i].(*display.Group).Items, m.Mul(group.Transform))
				if len(first.Items) > 0 || first.Backdrop != nil {
					shared = append(shared, &first)
					other = other[i+1:]
				}
				if len(second.Items) > 0 {
					rest = append(rest, &second)
				}
				continue
			}
		}
		area := reach(item, m)
		i := slices.IndexFunc(near, func(o display.Item) bool { return sameItem(item, o) })
		if i >= 0 && !slices.ContainsFunc(s.passed, area.Overlaps) {
			shared = append(shared, item)
			other = other[i+1:]
			continue
		}
		rest = append(rest, item)
		if !area.Empty() {
			s.passed = addArea(s.passed, area)
		}
	}
	return shared, rest
}

// canOpen reports whether a group's items are drawn one by one, after a backdrop that can be drawn first.
func (s *sorter) canOpen(g *display.Group, m display.Matrix) bool {
	apart := *g
	apart.Backdrop = nil
	if apart.Layered() || len(g.Items) > maxBaseItems {
		return false
	}
	return g.Backdrop == nil || !slices.ContainsFunc(s.passed, reach(g, m).Overlaps)
}

func isLike(g *display.Group, other display.Item) bool {
	h, ok := other.(*display.Group)
	return ok && sameEffects(g, h)
}

// reach returns the pixels that an item may change or read.
func reach(item display.Item, m display.Matrix) image.Rectangle {
	bounds := inkBounds(item).Union(backdrops([]display.Item{item}))
	if bounds.Empty() {
		return image.Rectangle{}
	}
	// Glyphs and shadows are rounded to pixels, which can move them by one.
	return enclosing(m.ApplyRect(bounds)).Inset(-1)
}

// inkBounds measures text by its outlines. Its own bounds are mostly too wide, and too narrow for a stack of accents.
func inkBounds(item display.Item) (bounds display.Rect) {
	switch item := item.(type) {
	case *display.Group:
		if item.Layered() {
			return item.Bounds()
		}
		for _, inner := range item.Items {
			bounds = bounds.Union(inkBounds(inner))
		}
		return item.Transform.ApplyRect(bounds)
	case *display.Text:
		for id, at := range item.Glyphs {
			em := display.Matrix{A: item.Run.Size, D: item.Run.Size, E: at.X, F: at.Y}
			bounds = bounds.Union(em.ApplyRect(outlineBounds(item.Run.Face.Outline(id))))
		}
		if item.Stroke != nil {
			bounds = bounds.Outset(item.Stroke.Reach())
		}
		if item.Run.Face.HasColor() {
			bounds = bounds.Union(item.Bounds())
		}
		return bounds
	}
	return item.Bounds()
}

func outlineBounds(outline []text.Segment) display.Rect {
	var left, top, right, bottom float32
	for i := range outline {
		for _, p := range outline[i].Points[:outline[i].Op.Len()] {
			left, top = min(left, p.X), min(top, p.Y)
			right, bottom = max(right, p.X), max(bottom, p.Y)
		}
	}
	return display.Rect{X: left, Y: top, W: right - left, H: bottom - top}
}
