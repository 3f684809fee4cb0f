package css

// LengthKind tells a definite length from the keywords that stand in for one.
type LengthKind uint8

// The kinds of Length.
const (
	Definite   LengthKind = iota // pixels, a percentage, or both
	Auto                         // also "normal" for gaps
	None                         // max-width and max-height only
	MinContent                   // the sizing keywords
	MaxContent
	FitContent // in a grid track, Px and Pct hold the argument of fit-content()
	Stretch
	Content  // flex-basis only
	Fraction // grid tracks only: Px holds the number of fr
)

// Length is a computed length: Px pixels plus Pct percent of a base that only
// layout knows, or a keyword. The zero value is 0px. Lengths can be compared with ==.
type Length struct {
	Px, Pct float32 // Pct is 50 for 50%
	Kind    LengthKind
	Percent bool  // the length depends on its base, if only as "0%"
	expr    *expr // min(), max() or clamp() over percentages; replaces Px and Pct
}

// Px returns a length of n pixels.
func Px(n float32) Length { return Length{Px: n} }

// Percent returns a length of n percent.
func Percent(n float32) Length { return Length{Pct: n, Percent: true} }

// Resolve returns the length in pixels, with percentages taken of base.
// Keywords give 0. A calc() may give a negative size, which the caller clamps.
func (l Length) Resolve(base float32) float32 {
	switch {
	case !l.Percent:
		return l.Px
	case l.expr != nil:
		return l.expr.eval(base)
	}
	return l.Px + l.Pct*base/100
}

// IsAuto reports whether the length is the keyword auto.
func (l Length) IsAuto() bool { return l.Kind == Auto }

// IsFixed reports whether the length is a number of pixels and needs no base.
func (l Length) IsFixed() bool { return l.Kind == Definite && !l.Percent }

// expr is the part of a calculation that has to wait for a percentage's base.
type expr struct {
	op   byte // '+', '<' for min or '>' for max
	a, b Length
}

func (e *expr) eval(base float32) float32 {
	a, b := e.a.Resolve(base), e.b.Resolve(base)
	switch e.op {
	case '<':
		return min(a, b)
	case '>':
		return max(a, b)
	}
	return a + b
}
