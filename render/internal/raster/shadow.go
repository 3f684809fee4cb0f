package raster

import (
	"image"
	"math"
	"slices"

	"autoclaw/render/internal/display"
)

func (r *renderer) shadow(t target, s *display.Shadow) {
	around := s.Shape.Outset(3*s.Sigma + 1).Union(s.Box.Outset(3*s.Sigma + 1))
	var shape display.Shape = s.Shape
	if s.Inset {
		t, shape = r.clipTo(t, s.Box), display.Ring{Outer: display.RRect{Rect: around}, Inner: s.Shape}
	} else {
		t = r.clipTo(t, display.Ring{Outer: display.RRect{Rect: around}, Inner: s.Box})
	}
	sigma := min(s.Sigma*t.m.ScaleFactor(), 1000)
	switch {
	case t.clip.bounds.Empty():
	case !(sigma > 0.2):
		r.fill(t, shape, r.brush(t, s.Color))
	case upright(t.m) && t.m.A == t.m.D:
		box := display.RRect{Rect: t.m.ApplyRect(s.Shape.Rect)}
		for i, radius := range s.Shape.Radii {
			box.Radii[i] = radius.Mul(t.m.A)
		}
		r.blurredBox(t, box, sigma, s.Color, s.Inset)
	default:
		r.group(t, &display.Group{
			Items:   []display.Item{&display.Fill{Shape: shape, Paint: s.Color}},
			Filters: []display.Filter{display.Blur{Sigma: s.Sigma}},
		})
	}
}

// slab is a horizontal slice of a rounded box, taken as a rectangle. A blurred
// rectangle is the product of its blurred width and its blurred height, so no
// pixels need blurring.
type slab struct {
	top, bottom float32
	left, right softEdge
}

// softEdge is how coverage grows, pixel by pixel from x, across a blurred edge.
type softEdge struct {
	x     int
	steps []float32
}

func newSoftEdge(x, sigma float32) softEdge {
	e := softEdge{x: floor(x - 3*sigma), steps: make([]float32, ceil(6*sigma)+2)}
	var before float32
	for i := range len(e.steps) - 1 {
		now := normal((float32(e.x+i) + 0.5 - x) / sigma)
		e.steps[i], before = now-before, now
	}
	e.steps[len(e.steps)-1] = 1 - before
	return e
}

// addTo adds the weighted steps to changes, which start at pixel left.
func (e softEdge) addTo(changes []float32, left int, weight float32) {
	steps, at := e.steps, e.x-left
	for ; at < 0 && len(steps) > 0; at++ {
		changes[0] += steps[0] * weight
		steps = steps[1:]
	}
	if at < 0 || at >= len(changes) {
		return
	}
	changes = changes[at:]
	for i, step := range steps[:min(len(steps), len(changes))] {
		changes[i] += step * weight
	}
}

// slabs cuts the part of box between two heights into slices, thin at the corners.
func slabs(box display.RRect, sigma, from, to float32) []slab {
	// inset returns how far a corner cuts in at depth from its level edge.
	inset := func(radius display.Point, depth float32) float32 {
		if depth >= radius.Y {
			return 0
		}
		v := float64(1 - depth/radius.Y)
		return radius.X * float32(1-math.Sqrt(max(1-v*v, 0)))
	}
	c := box.Radii
	straightFrom, straightTo := box.Y+max(c[0].Y, c[1].Y), box.Bottom()-max(c[2].Y, c[3].Y)
	var out []slab
	for top := box.Y; top < min(box.Bottom(), to); {
		bottom := min(top+max(sigma/2, 0.5), box.Bottom())
		if top >= straightFrom {
			bottom = max(bottom, straightTo)
		}
		if bottom = max(bottom, min(from, box.Bottom())); bottom <= top {
			break
		}
		const samples = 4
		left, right := box.X, box.Right()
		for i := range samples {
			y := top + (bottom-top)*(float32(i)+0.5)/samples
			left += max(inset(c[0], y-box.Y), inset(c[3], box.Bottom()-y)) / samples
			right -= max(inset(c[1], y-box.Y), inset(c[2], box.Bottom()-y)) / samples
		}
		out = append(out, slab{top, bottom, newSoftEdge(left, sigma), newSoftEdge(right, sigma)})
		top = bottom
	}
	return out
}

// blurredBox paints a blurred box given in pixels, or all but that if inverted.
func (r *renderer) blurredBox(t target, box display.RRect, sigma float32, color display.Color, inverted bool) {
	area := t.clip.bounds
	// Alpha goes into the coverage, where a faint shadow makes for long spans.
	base, gain := float32(0), float32(color.A)
	if inverted {
		base, gain = gain, -gain
	} else {
		area = area.Intersect(enclosing(box.Outset(3 * sigma)))
	}
	if area.Empty() {
		return
	}
	color.A = 255
	b := brush{color: premultiply(color)}
	all := slabs(box, sigma, float32(area.Min.Y)-3*sigma, float32(area.Max.Y)+3*sigma)
	changes := make([]float32, area.Dx())
	var row []span
	var weights, lastWeights []float32
	for y := area.Min.Y; y < area.Max.Y; y++ {
		center := float32(y) + 0.5
		for len(all) > 0 && all[0].bottom < center-3*sigma {
			all, lastWeights = all[1:], nil
		}
		weights = weights[:0]
		for _, s := range all {
			if s.top > center+3*sigma {
				break
			}
			weights = append(weights, gain*(normal(min((s.bottom-center)/sigma, 3.5))-normal(max((s.top-center)/sigma, -3.5))))
		}
		if len(weights) == 0 || !slices.Equal(weights, lastWeights) {
			for i, weight := range weights {
				all[i].left.addTo(changes, area.Min.X, weight)
				all[i].right.addTo(changes, area.Min.X, -weight)
			}
			row = sumChanges(row[:0], changes, base, area)
			weights, lastWeights = lastWeights, weights
		}
		for i := range row {
			row[i].y = int32(y)
		}
		r.blit(t, row, b)
	}
}

// sumChanges appends the spans of a row whose coverage starts at level, and
// clears changes.
func sumChanges(row []span, changes []float32, level float32, area image.Rectangle) []span {
	level += 0.5
	current := span{x0: int32(area.Min.X), cover: uint32(level)}
	for i, change := range changes {
		if change == 0 {
			continue
		}
		level, changes[i] = level+change, 0
		if cover := uint32(min(max(int32(level), 0), 255)); cover != current.cover {
			if current.x1 = int32(area.Min.X + i); current.cover > 0 {
				row = append(row, current)
			}
			current.x0, current.cover = current.x1, cover
		}
	}
	if current.x1 = int32(area.Max.X); current.cover > 0 {
		row = append(row, current)
	}
	return row
}
