package display

import "math"

// Point is a position or an offset in CSS pixels; y grows downwards.
type Point struct{ X, Y float32 }

// Add returns p + q.
func (p Point) Add(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// Sub returns p - q.
func (p Point) Sub(q Point) Point { return Point{p.X - q.X, p.Y - q.Y} }

// Mul returns p scaled by k.
func (p Point) Mul(k float32) Point { return Point{p.X * k, p.Y * k} }

// Len returns the distance of p from the origin.
func (p Point) Len() float32 { return float32(math.Sqrt(float64(p.X*p.X + p.Y*p.Y))) }

// Rect is an axis-aligned rectangle.
type Rect struct{ X, Y, W, H float32 }

// Right returns the x of the right edge.
func (r Rect) Right() float32 { return r.X + r.W }

// Bottom returns the y of the bottom edge.
func (r Rect) Bottom() float32 { return r.Y + r.H }

// Empty reports whether r has no area.
func (r Rect) Empty() bool { return !(r.W > 0 && r.H > 0) }

// Offset returns r moved by d.
func (r Rect) Offset(d Point) Rect { return Rect{r.X + d.X, r.Y + d.Y, r.W, r.H} }

// Inset moves each edge inwards, or outwards by a negative amount.
func (r Rect) Inset(top, right, bottom, left float32) Rect {
	return Rect{r.X + left, r.Y + top, max(r.W-left-right, 0), max(r.H-top-bottom, 0)}
}

// Outset moves every edge outwards by d.
func (r Rect) Outset(d float32) Rect { return r.Inset(-d, -d, -d, -d) }

// Intersect returns what r and s have in common.
func (r Rect) Intersect(s Rect) Rect {
	x, y := max(r.X, s.X), max(r.Y, s.Y)
	return Rect{x, y, max(min(r.Right(), s.Right())-x, 0), max(min(r.Bottom(), s.Bottom())-y, 0)}
}

// Union returns the smallest rectangle around r and s, ignoring an empty one.
func (r Rect) Union(s Rect) Rect {
	if r.Empty() {
		return s
	}
	if s.Empty() {
		return r
	}
	x, y := min(r.X, s.X), min(r.Y, s.Y)
	return Rect{x, y, max(r.Right(), s.Right()) - x, max(r.Bottom(), s.Bottom()) - y}
}

// Contains reports whether s lies wholly within r.
func (r Rect) Contains(s Rect) bool {
	return s.X >= r.X && s.Y >= r.Y && s.Right() <= r.Right() && s.Bottom() <= r.Bottom()
}

// Matrix maps (x, y) to (Ax + Cy + E, Bx + Dy + F), as in CSS, SVG and PDF.
// The zero Matrix stands for the identity wherever the display list holds
// one; every method reads it so, and OrIdentity spells it out.
type Matrix struct{ A, B, C, D, E, F float32 }

// Identity returns the matrix that changes nothing.
func Identity() Matrix { return Matrix{A: 1, D: 1} }

// Translate returns the matrix that moves by (x, y).
func Translate(x, y float32) Matrix { return Matrix{1, 0, 0, 1, x, y} }

// Scale returns the matrix that scales about the origin. Leave out what is
// scaled by zero both ways, since that is the zero Matrix.
func Scale(x, y float32) Matrix { return Matrix{A: x, D: y} }

// Rotate returns the matrix that turns clockwise about the origin.
func Rotate(radians float32) Matrix {
	sin, cos := math.Sincos(float64(radians))
	// Quarter turns must be exact, or their edges would be antialiased.
	exact := func(v float64) float32 { return float32(math.Round(v*1e6) / 1e6) }
	return Matrix{A: exact(cos), B: exact(sin), C: -exact(sin), D: exact(cos)}
}

// OrIdentity returns m, or the identity if m is the zero Matrix.
func (m Matrix) OrIdentity() Matrix {
	if m == (Matrix{}) {
		return Identity()
	}
	return m
}

// IsIdentity reports whether m changes nothing.
func (m Matrix) IsIdentity() bool { return m.OrIdentity() == Identity() }

// Mul returns the matrix that applies n first and then m, as the CSS
// transform list "m n" does.
func (m Matrix) Mul(n Matrix) Matrix {
	m, n = m.OrIdentity(), n.OrIdentity()
	return Matrix{
		m.A*n.A + m.C*n.B, m.B*n.A + m.D*n.B,
		m.A*n.C + m.C*n.D, m.B*n.C + m.D*n.D,
		m.A*n.E + m.C*n.F + m.E, m.B*n.E + m.D*n.F + m.F,
	}
}

// Apply returns where m takes p.
func (m Matrix) Apply(p Point) Point {
	m = m.OrIdentity()
	return Point{m.A*p.X + m.C*p.Y + m.E, m.B*p.X + m.D*p.Y + m.F}
}

// ApplyRect returns the bounds of r's image under m.
func (m Matrix) ApplyRect(r Rect) Rect {
	m = m.OrIdentity()
	p := m.Apply(Point{r.X, r.Y})
	ax, ay, bx, by := m.A*r.W, m.B*r.W, m.C*r.H, m.D*r.H
	return Rect{
		p.X + min(ax, 0) + min(bx, 0), p.Y + min(ay, 0) + min(by, 0),
		max(ax, -ax) + max(bx, -bx), max(ay, -ay) + max(by, -by),
	}
}

// Invert returns the matrix that undoes m, if there is one.
func (m Matrix) Invert() (Matrix, bool) {
	m = m.OrIdentity()
	a, b, c, d, e, f := float64(m.A), float64(m.B), float64(m.C), float64(m.D), float64(m.E), float64(m.F)
	det := a*d - b*c
	if !(math.Abs(det) > 1e-18) || math.IsInf(det, 0) {
		return Matrix{}, false
	}
	return Matrix{
		float32(d / det), float32(-b / det), float32(-c / det), float32(a / det),
		float32((c*f - d*e) / det), float32((b*e - a*f) / det),
	}, true
}

// ScaleFactor returns how much m lengthens lines, on average.
func (m Matrix) ScaleFactor() float32 {
	m = m.OrIdentity()
	return float32(math.Sqrt(math.Abs(float64(m.A*m.D - m.B*m.C))))
}
