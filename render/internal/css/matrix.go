package css

import "math"

// matrix is an affine transform in the order of CSS's matrix(a, b, c, d, e, f).
type matrix [6]float64

func (m matrix) times(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[2]*n[1], m[1]*n[0] + m[3]*n[1],
		m[0]*n[2] + m[2]*n[3], m[1]*n[2] + m[3]*n[3],
		m[0]*n[4] + m[2]*n[5] + m[4], m[1]*n[4] + m[3]*n[5] + m[5],
	}
}

// Matrix returns the transform, as a to f of matrix(), of a box of the given
// size whose top left corner is at 0, 0. It includes the transform's origin.
func (s *Style) Matrix(width, height float32) [6]float32 {
	x, y := float64(s.TransformOrigin.X.Resolve(width)), float64(s.TransformOrigin.Y.Resolve(height))
	m := matrix{1, 0, 0, 1, x, y}.times(product(s.Transforms, width, height)).times(matrix{1, 0, 0, 1, -x, -y})
	return m.narrow()
}

func (m matrix) narrow() (out [6]float32) {
	for i, v := range m {
		out[i] = finite(v)
	}
	return out
}

func product(list []Transform, width, height float32) matrix {
	m := matrix{1, 0, 0, 1, 0, 0}
	for _, t := range list {
		m = m.times(t.matrix(width, height))
	}
	return m
}

func (t Transform) matrix(width, height float32) (m matrix) {
	for i, v := range t.Values {
		m[i] = float64(v)
	}
	if t.morph != nil {
		return t.morph.matrix(width, height)
	}
	switch t.Kind {
	case TransformTranslate:
		return matrix{1, 0, 0, 1, float64(t.Offset.X.Resolve(width)), float64(t.Offset.Y.Resolve(height))}
	case TransformScale:
		x, y := t.foreshortening()
		return matrix{m[0] * x, 0, 0, m[1] * y, 0, 0}
	case TransformRotate:
		sin, cos := math.Sincos(radians(m[0]))
		if math.Mod(m[0], 90) == 0 { // quarter turns stay exact, so that edges stay sharp
			sin, cos = math.Round(sin), math.Round(cos)
		}
		return matrix{cos, sin, -sin, cos, 0, 0}
	case TransformSkew:
		return matrix{1, math.Tan(radians(m[1])), math.Tan(radians(m[0])), 1, 0, 0}
	}
	return m
}

// foreshortening is how rotations out of the plane scale a box. A negative factor shows its back.
func (t Transform) foreshortening() (x, y float64) {
	return math.Cos(radians(float64(t.tilt[0]))), math.Cos(radians(float64(t.tilt[1])))
}

func radians(degrees float64) float64 { return degrees * math.Pi / 180 }

// morph lies between two lists of transforms that have different functions.
type morph struct {
	from, to []Transform
	t        float64
}

func (m *morph) matrix(width, height float32) matrix {
	a, b := product(m.from, width, height).factors(), product(m.to, width, height).factors()
	b[0] = a[0] + math.Remainder(b[0]-a[0], 2*math.Pi)
	for i := range a {
		a[i] += (b[i] - a[i]) * m.t
	}
	sin, cos := math.Sincos(a[0])
	return matrix{cos, sin, -sin, cos, a[4], a[5]}.times(matrix{a[1], 0, a[3] * a[2], a[2], 0, 0})
}

// factors splits m into an angle, two scales, a shear and a translation.
func (m matrix) factors() [6]float64 {
	angle := math.Atan2(m[1], m[0])
	sin, cos := math.Sincos(angle)
	scaleY, shear := m[3]*cos-m[2]*sin, 0.0
	if scaleY != 0 {
		shear = (m[2]*cos + m[3]*sin) / scaleY
	}
	return [6]float64{angle, math.Hypot(m[0], m[1]), scaleY, shear, m[4], m[5]}
}
