// Package raster draws display lists into pixels.
//
// Every shape, glyph, shadow and clip becomes the same thing: horizontal spans
// of equal coverage. The work of drawing therefore follows a shape's outline,
// and its inside is a memory fill.
package raster

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"sync"

	"autoclaw/render/internal/display"
)

// maxPixels limits an image. The off-screen layers alive at once may have as
// many pixels, or four times the image's if that is more.
const maxPixels = 1 << 26

// ErrTooManyLayers says that drawing would need too much memory.
var ErrTooManyLayers = errors.New(
	"too many large effects (opacity, filter, mask, blend mode) are nested in one another")

// renderers keeps scratch space and drawn glyphs from one image to the next.
var renderers sync.Pool

// Draw returns the list's premultiplied pixels, at scale pixels to a CSS pixel.
func Draw(ctx context.Context, list *display.List, scale float32) (*image.RGBA, error) {
	return Region(ctx, list.Items, display.Rect{W: list.Width, H: list.Height}, scale)
}

// Region draws the part of the items that lies in area.
func Region(ctx context.Context, items []display.Item, area display.Rect, scale float32) (*image.RGBA, error) {
	width, height := Size(area.W, area.H, scale)
	if float64(width)*float64(height) > maxPixels {
		return nil, fmt.Errorf("an image of %dx%d pixels is too large to draw", width, height)
	}
	dst := rawSurface(image.Rect(0, 0, width, height))
	m := display.Scale(scale, scale).Mul(display.Translate(-area.X, -area.Y))
	if err := drawInto(ctx, dst, dst.rect, items, m); err != nil {
		return nil, err
	}
	return dst.image(), nil
}

// Size returns the size in pixels of the image that Draw makes of a list.
func Size(width, height, scale float32) (int, int) {
	return max(floor(width*scale+0.5), 1), max(floor(height*scale+0.5), 1)
}

// Release lets a later call reuse the memory of an image from Draw or Region.
func Release(img *image.RGBA) { surfaceOf(img).release() }

// drawInto replaces an area of dst.
func drawInto(ctx context.Context, dst *surface, area image.Rectangle, items []display.Item, m display.Matrix) error {
	if err := checkBudget(dst.rect, area, items, m); err != nil {
		return err
	}
	return drawOn(ctx, dst, area, uncover(dst, area, items, m), m)
}

func checkBudget(canvas, area image.Rectangle, items []display.Item, m display.Matrix) error {
	whole := rectOf(canvas)
	return display.NewBudget(whole.W, whole.H).Spend(items, m, rectOf(area))
}

// uncover clears an area, unless an item hides all of it, and returns the items that can show.
func uncover(dst *surface, area image.Rectangle, items []display.Item, m display.Matrix) []display.Item {
	if first := lastCover(items, area, m); first >= 0 {
		return items[first:]
	}
	for y := area.Min.Y; y < area.Max.Y; y++ {
		clear(dst.run(area.Min.X, area.Max.X, y))
	}
	return items
}

// drawOn draws over what is in an area of dst.
func drawOn(ctx context.Context, dst *surface, area image.Rectangle, items []display.Item, m display.Matrix) error {
	r, ok := renderers.Get().(*renderer)
	if !ok {
		r = &renderer{}
	}
	r.ctx = ctx
	r.err = nil
	r.layerRoom = max(maxPixels, 4*len(dst.pix))
	r.items(target{dst, clip{bounds: area}, m}, items)
	err := r.err
	r.ctx = nil
	renderers.Put(r)
	return err
}

// lastCover returns the index of the last item that hides all of area, or -1.
func lastCover(items []display.Item, area image.Rectangle, m display.Matrix) int {
	for i, item := range slices.Backward(items) {
		if fill, ok := item.(*display.Fill); ok {
			if box, ok := pixelBox(fill.Shape, m); ok && area.In(box) && opaque(fill.Paint, m) {
				return i
			}
		}
	}
	return -1
}

// renderer holds the state of one drawing and scratch space for many.
type renderer struct {
	ctx       context.Context
	err       error
	layerRoom int // in pixels

	scanner scanner
	glyphs  glyphCache
	path    display.Path // a glyph's outline
	moved   []span       // a glyph's spans, in place
	clipped []span       // what is left of some spans after clipping
	shaded  []uint32     // a shader's colours for one span
}

// target is where items go: a surface, a clip, and the map to its pixels.
type target struct {
	dst  *surface
	clip clip
	m    display.Matrix
}

// visible returns the pixels that something within bounds can change.
func (t target) visible(bounds display.Rect) image.Rectangle {
	return enclosing(t.m.ApplyRect(bounds)).Intersect(t.clip.bounds)
}

func (r *renderer) items(t target, items []display.Item) {
	for _, item := range items {
		if r.err == nil {
			r.err = r.ctx.Err()
		}
		if r.err != nil {
			return
		}
		if group, ok := item.(*display.Group); ok {
			r.group(t, group)
			continue
		}
		if t.visible(item.Bounds()).Empty() {
			continue
		}
		switch item := item.(type) {
		case *display.Fill:
			r.fill(t, item.Shape, r.brush(t, item.Paint))
		case *display.Stroke:
			r.stroke(t, item.Shape.Path(), &item.Pen)
		case *display.Text:
			r.text(t, item)
		case *display.Image:
			r.fill(t, item.Rect, imageBrush(item, t.m))
		case *display.Shadow:
			r.shadow(t, item)
		}
	}
}

func (r *renderer) fill(t target, shape display.Shape, b brush) {
	if b.invisible() {
		return
	}
	r.scanner.shape(shape, t.m, t.clip.bounds, func(spans []span) { r.blit(t, spans, b) })
}

func (r *renderer) stroke(t target, path *display.Path, pen *display.Pen) {
	if pen.Width > 0 {
		r.fill(t, strokeOutline(path, pen, t.m.ScaleFactor()), r.brush(t, pen.Paint))
	}
}

// blit paints spans through the target's clip.
func (r *renderer) blit(t target, spans []span, b brush) {
	r.clipped = t.clip.cut(r.clipped[:0], spans)
	for _, s := range r.clipped {
		dst := t.dst.run(int(s.x0), int(s.x1), int(s.y))
		switch {
		case b.shader == nil && len(dst) == 1:
			dst[0] = over(fade(b.color, s.cover), dst[0])
		case b.shader == nil:
			blendColor(dst, fade(b.color, s.cover))
		case b.opaque && s.cover == 255:
			b.shader.shade(dst, int(s.x0), int(s.y))
		default:
			r.shaded = resize(r.shaded, len(dst))
			b.shader.shade(r.shaded, int(s.x0), int(s.y))
			blendRow(dst, r.shaded, s.cover)
		}
	}
}

// farthest bounds pixel coordinates, so that no arithmetic on them overflows.
const farthest = 1 << 24

// floor rounds down to a pixel coordinate; it takes any input, even NaN.
func floor(v float32) int {
	if !(v > -farthest) {
		return -farthest
	}
	return int(math.Floor(float64(min(v, farthest))))
}

func ceil(v float32) int { return -floor(-v) }

// enclosing returns the pixels that r touches.
func enclosing(r display.Rect) image.Rectangle {
	if r.Empty() {
		return image.Rectangle{}
	}
	return image.Rect(floor(r.X), floor(r.Y), ceil(r.Right()), ceil(r.Bottom()))
}

func rectOf(r image.Rectangle) display.Rect {
	return display.Rect{X: float32(r.Min.X), Y: float32(r.Min.Y), W: float32(r.Dx()), H: float32(r.Dy())}
}

// upright reports whether m neither turns, slants nor mirrors.
func upright(m display.Matrix) bool { return m.B == 0 && m.C == 0 && m.A > 0 && m.D > 0 }

// resize returns a slice of length n with any content, reusing s if it can.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
