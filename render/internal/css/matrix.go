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
		out[i] = float32(v)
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
	switch t.Kind {
	case TransformTranslate:
		return matrix{1, 0, 0, 1, float64(t.Offset.X.Resolve(width)), float64(t.Offset.Y.Resolve(height))}
	case TransformScale:
		return matrix{m[0], 0, 0, m[1], 0, 0}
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

func radians(degrees float64) float64 { return degrees * math.Pi / 180 }
