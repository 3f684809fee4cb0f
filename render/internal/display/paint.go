package display

// Paint says what colour each point has: a Color, a *Gradient or a *Pattern.
// Its coordinates are those of the item that uses it.
type Paint interface{ isPaint() }

// Color is non-premultiplied sRGB. It converts to and from color.NRGBA.
type Color struct{ R, G, B, A uint8 }

// Mix returns the colour a share t of the way from c to d, channel by channel.
func (c Color) Mix(d Color, t float32) Color {
	step := func(a, b uint8) uint8 { return uint8(float32(a) + (float32(b)-float32(a))*t + 0.5) }
	return Color{step(c.R, d.R), step(c.G, d.G), step(c.B, d.B), step(c.A, d.A)}
}

// GradientKind selects a gradient's geometry.
type GradientKind uint8

// The kinds of gradient.
const (
	// Linear runs from offset 0 at From to offset 1 at To.
	Linear GradientKind = iota
	// Radial runs from the circle (From, FromRadius) to the circle (To,
	// ToRadius). Ellipses come from the gradient's Transform.
	Radial
	// Conic runs once clockwise about From, starting Angle past straight up.
	Conic
)

// Spread says how a gradient goes on outside offsets 0 to 1.
type Spread uint8

// The ways to spread.
const (
	Pad Spread = iota
	Repeat
	Reflect
)

// Stop is a gradient's colour at an offset.
type Stop struct {
	Offset float32
	Color  Color
}

// Gradient blends colours along a line, between circles or about a point.
type Gradient struct {
	Kind                 GradientKind
	From, To             Point
	FromRadius, ToRadius float32
	Angle                float32 // radians
	// Stops, at least one, ascend within 0 to 1. Between two, colour and alpha
	// change linearly and separately in sRGB, as in SVG and PDF. CSS's
	// premultiplied blending and other colour spaces become further stops.
	Stops     []Stop
	Spread    Spread
	Transform Matrix // from the gradient's coordinates to the item's
}

// Pattern repeats a drawing in both directions.
type Pattern struct {
	// Items are clipped to Tile, which repeats with no gaps.
	Items     []Item
	Tile      Rect
	Transform Matrix // from the pattern's coordinates to the item's
}

func (Color) isPaint()     {}
func (*Gradient) isPaint() {}
func (*Pattern) isPaint()  {}

// Blend is a mode of mix-blend-mode. PDF has the same ones, except PlusLighter.
type Blend uint8

// The blend modes.
const (
	Normal Blend = iota
	Multiply
	Screen
	Overlay
	Darken
	Lighten
	ColorDodge
	ColorBurn
	HardLight
	SoftLight
	Difference
	Exclusion
	Hue
	Saturation
	ColorBlend
	Luminosity
	PlusLighter
)

// String returns the mode's CSS keyword.
func (b Blend) String() string {
	return [...]string{
		"normal", "multiply", "screen", "overlay", "darken", "lighten", "color-dodge", "color-burn", "hard-light",
		"soft-light", "difference", "exclusion", "hue", "saturation", "color", "luminosity", "plus-lighter",
	}[b]
}

// Filter changes a group's pixels: a Blur, a DropShadow or a ColorMatrix.
type Filter interface{ isFilter() }

// Blur is a Gaussian blur.
type Blur struct{ Sigma float32 }

// DropShadow draws a blurred, coloured copy of the group's alpha behind it.
type DropShadow struct {
	Offset Point
	Sigma  float32
	Color  Color
}

// ColorMatrix is feColorMatrix's four rows of five, applied to
// non-premultiplied sRGB between 0 and 1.
type ColorMatrix [20]float32

// MaxFilterReach limits how far, in pixels, a filter looks outside what is visible.
const MaxFilterReach = 2048

// FilterReach returns how far filters can move colour.
func FilterReach(filters []Filter) (reach float32) {
	for _, f := range filters {
		switch f := f.(type) {
		case Blur:
			reach += 3 * f.Sigma
		case DropShadow:
			reach += 3*f.Sigma + f.Offset.Len()
		}
	}
	return reach
}

func (Blur) isFilter()        {}
func (DropShadow) isFilter()  {}
func (ColorMatrix) isFilter() {}
