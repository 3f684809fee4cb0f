package raster

import (
	"math"

	"autoclaw/render/internal/display"
)

// flatness is how far, in pixels, straight lines may stray from a curve.
const flatness = 0.04

// flattener replaces curves by straight lines.
type flattener struct{ points []display.Point }

// flatten passes emit each contour of the path that has more than a start,
// mapped by m. The slice is reused.
func (f *flattener) flatten(path *display.Path, m display.Matrix, tolerance float32, emit func(points []display.Point, closed bool)) {
	var start display.Point
	f.points = append(f.points[:0], start)
	finish := func(closed bool) {
		if len(f.points) > 1 {
			emit(f.points, closed)
		}
	}
	for verb, p := range path.Steps {
		from := f.points[len(f.points)-1]
		switch verb {
		case display.MoveTo:
			finish(false)
			start = m.Apply(p[0])
			f.points = append(f.points[:0], start)
		case display.LineTo:
			f.points = append(f.points, m.Apply(p[0]))
		case display.QuadTo:
			control, to := m.Apply(p[0]).Mul(2.0/3), m.Apply(p[1])
			f.cubic(from, from.Mul(1.0/3).Add(control), to.Mul(1.0/3).Add(control), to, tolerance)
		case display.CubicTo:
			f.cubic(from, m.Apply(p[0]), m.Apply(p[1]), m.Apply(p[2]), tolerance)
		case display.Close:
			f.points = append(f.points, start)
			finish(true)
			f.points = append(f.points[:0], start)
		}
	}
	finish(false)
}

func (f *flattener) cubic(p0, p1, p2, p3 display.Point, tolerance float32) {
	first, second := p0.Sub(p1.Mul(2)).Add(p2), p1.Sub(p2.Mul(2)).Add(p3)
	bend := max(first.Len(), second.Len())
	steps := min(ceil(float32(math.Sqrt(float64(0.75*bend/tolerance)))), 256)
	a, b, c := second.Sub(first), first.Mul(3), p1.Sub(p0).Mul(3)
	for i := 1; i < steps; i++ {
		t := float32(i) / float32(steps)
		f.points = append(f.points, a.Mul(t).Add(b).Mul(t).Add(c).Mul(t).Add(p0))
	}
	f.points = append(f.points, p3)
}
