package raster

import (
	"context"
	"image"
	"reflect"
	"slices"

	"autoclaw/render/internal/display"
)

// Sequence draws the frames of an animation, each time only where the list
// differs from the last. The zero value is ready.
type Sequence struct {
	last   *display.List
	canvas *surface
}

// Next draws a frame, and returns it with an area outside which it equals the
// last. All frames must have one size and scale. The image is reused.
func (s *Sequence) Next(ctx context.Context, list *display.List, scale float32) (*image.RGBA, image.Rectangle, error) {
	m := display.Scale(scale, scale)
	var changed image.Rectangle
	if s.last == nil {
		width, height := Size(list.Width, list.Height, scale)
		changed = image.Rect(0, 0, width, height)
		s.canvas = newSurface(changed)
	} else if area := difference(s.last.Items, list.Items); !area.Empty() {
		// A backdrop filter reads all that is behind it, so that is drawn anew.
		if behind := backdrops(list.Items); !behind.Intersect(area.Outset(2 / scale)).Empty() {
			area = area.Union(behind)
		}
		// Glyphs and shadows are rounded to pixels, which can move them by one.
		changed = enclosing(m.ApplyRect(area)).Inset(-1).Intersect(s.canvas.rect)
		for y := changed.Min.Y; y < changed.Max.Y; y++ {
			clear(s.canvas.run(changed.Min.X, changed.Max.X, y))
		}
	}
	s.last = list
	return s.canvas.image(), changed, drawInto(ctx, s.canvas, changed, list.Items, m)
}

// difference returns an area outside which a and b draw the same.
func difference(a, b []display.Item) display.Rect {
	if len(a) != len(b) {
		for len(a) > 0 && len(b) > 0 && sameItem(a[0], b[0]) {
			a, b = a[1:], b[1:]
		}
		for len(a) > 0 && len(b) > 0 && sameItem(a[len(a)-1], b[len(b)-1]) {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		return display.Bounds(a).Union(display.Bounds(b))
	}
	var area display.Rect
	for i := range a {
		g, _ := a[i].(*display.Group)
		h, _ := b[i].(*display.Group)
		if g != nil && h != nil && sameEffects(g, h) {
			inner := display.Group{
				Items:     []display.Item{&display.Fill{Shape: difference(g.Items, h.Items)}},
				Transform: g.Transform, Clip: g.Clip, Filters: g.Filters,
			}
			area = area.Union(inner.Bounds())
		} else if !sameItem(a[i], b[i]) {
			area = area.Union(a[i].Bounds()).Union(b[i].Bounds())
		}
	}
	return area
}

// backdrops returns the area that backdrop filters read.
func backdrops(items []display.Item) display.Rect {
	var area display.Rect
	for _, item := range items {
		if g, ok := item.(*display.Group); ok {
			inner := backdrops(g.Items)
			if g.Backdrop != nil {
				inner = inner.Union(g.Backdrop.Shape.Rect)
			}
			area = area.Union(g.Transform.ApplyRect(inner))
		}
	}
	return area
}

// sameItem compares fonts and pictures by identity and all else by value.
func sameItem(a, b display.Item) bool {
	switch a := a.(type) {
	case *display.Fill:
		b, ok := b.(*display.Fill)
		return ok && sameShape(a.Shape, b.Shape) && samePaint(a.Paint, b.Paint)
	case *display.Stroke:
		b, ok := b.(*display.Stroke)
		return ok && sameShape(a.Shape, b.Shape) && samePen(&a.Pen, &b.Pen)
	case *display.Text:
		b, ok := b.(*display.Text)
		return ok && a.Origin == b.Origin && a.Run.Face == b.Run.Face && a.Run.Size == b.Run.Size && a.Decorative == b.Decorative &&
			slices.Equal(a.Run.Glyphs, b.Run.Glyphs) && samePaint(a.Paint, b.Paint) && samePen(a.Stroke, b.Stroke)
	case *display.Image:
		b, ok := b.(*display.Image)
		return ok && *a == *b
	case *display.Group:
		b, ok := b.(*display.Group)
		return ok && sameEffects(a, b) && slices.EqualFunc(a.Items, b.Items, sameItem)
	}
	return reflect.DeepEqual(a, b)
}

func sameEffects(a, b *display.Group) bool {
	sameMask := a.Mask == b.Mask || a.Mask != nil && b.Mask != nil &&
		a.Mask.Luminance == b.Mask.Luminance && slices.EqualFunc(a.Mask.Items, b.Mask.Items, sameItem)
	return sameMask && a.Transform == b.Transform && a.Fade == b.Fade && a.Blend == b.Blend && a.Isolate == b.Isolate &&
		sameShape(a.Clip, b.Clip) && slices.Equal(a.Filters, b.Filters) && reflect.DeepEqual(a.Backdrop, b.Backdrop)
}

func sameShape(a, b display.Shape) bool { return a == b || reflect.DeepEqual(a, b) }

func samePen(a, b *display.Pen) bool {
	if a == nil || b == nil {
		return a == b
	}
	p, q := *a, *b
	p.Paint, q.Paint = nil, nil
	return samePaint(a.Paint, b.Paint) && reflect.DeepEqual(p, q)
}

func samePaint(a, b display.Paint) bool {
	if p, ok := a.(*display.Pattern); ok {
		q, ok := b.(*display.Pattern)
		return ok && p.Tile == q.Tile && p.Transform == q.Transform && slices.EqualFunc(p.Items, q.Items, sameItem)
	}
	return a == b || reflect.DeepEqual(a, b)
}
