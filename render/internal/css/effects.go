package css

// Layer is one image of a background or a mask.
type Layer struct {
	Image            *Image
	Position         Point
	Size             Point     // either may be Auto
	Fit              ObjectFit // FitCover or FitContain replaces Size; otherwise FitFill
	RepeatX, RepeatY Repeat
	Origin, Clip     Box
	Fixed            bool // background-attachment: fixed
	Blend            BlendMode
	Composite        Composite // how a mask layer combines with those below it
}

// BorderImage replaces a border's styles with a sliced image.
type BorderImage struct {
	Image  *Image
	Slice  [4]Length // pixels of the image, or percentages of it
	Fill   bool
	Repeat [2]Repeat // across and down; RepeatNone stretches
}

// Shadow is a box shadow, a text shadow or a drop shadow. In a list, the first is on top.
type Shadow struct {
	X, Y, Blur, Spread float32 // Blur is the radius: twice the standard deviation
	Color              Color
	Inset              bool
}

// Filter is one function of filter or backdrop-filter.
type Filter struct {
	Kind   FilterKind
	Amount float32 // blur: the standard deviation; hue-rotate: degrees; otherwise 1 is 100%
	Shadow Shadow  // for drop-shadow, with Blur doubled so that it is a radius here too
}

// Shape is a value of clip-path, relative to the border box.
type Shape struct {
	Kind    ShapeKind
	Inset   [4]Length // inset()
	Round   [4]Point
	Center  Point // circle() and ellipse()
	Radii   Point // MinContent for closest-side, MaxContent for farthest-side; a circle has only X
	Points  []Point
	Path    string // path(): SVG path data
	EvenOdd bool
}

// Transform is one transform function.
type Transform struct {
	Kind   TransformKind
	Offset Point      // translate
	Values [6]float32 // translate: z; scale: x, y; rotate: degrees; skew: degrees x, y; matrix: a to f

	// rotateY(), rotateX() and perspective() count as scales.
	tilt     [2]float32 // degrees
	nearness float32    // 1 over the distance
	morph    *morph     // replaces a matrix's values while it is animated
}

// Gradient is a linear, radial or conic gradient.
type Gradient struct {
	Kind      GradientKind
	Repeating bool
	Angle     float32 // degrees clockwise from up: a linear one's direction, or a conic one's start
	// CornerX and CornerY are each -1 or 1 for "to <corner>" (1, 1 is the
	// bottom right), which replaces Angle; otherwise both are 0.
	CornerX, CornerY int8
	Center           Point
	Circle           bool
	Extent           Extent
	Radii            Point // for ExtentExplicit

	stops []stop
	space interpolation
}

// Stop is a colour at a fraction of a gradient's length.
type Stop struct {
	Offset float32
	Color  Color
}
