// Package text finds fonts and turns strings into positioned glyphs.
//
// A Library lives as long as the process and keeps parsed fonts. Each render
// makes a Set from it, adds the document's own fonts, and asks the Set for a
// Font for each style. A Font shapes text into Runs, each in one Face, and
// back ends draw a Run from its Face's outlines or colour glyphs.
//
// Everything here is safe for concurrent use. Lengths are CSS pixels with y
// down, except where a comment says "em".
package text

// Library holds the embedded family, the system's fonts and parsed font files.
// It reads nothing until a font is asked for.
type Library struct{}

// NewLibrary returns a library of the embedded family and the system's fonts.
func NewLibrary() *Library { return &Library{} }

// NewSet returns an empty set of document fonts, backed by the library. It is cheap.
func (l *Library) NewSet() *Set { return &Set{} }

// Set is the fonts of one document.
type Set struct{}

// FontFace describes a font file as an @font-face rule does. The zero value,
// for font_paths, takes everything from the file and also makes the file the
// first fallback for characters that the named families lack.
type FontFace struct {
	Family               string
	WeightMin, WeightMax float32 // zero: what the file says
	Italic               bool
	Ranges               [][2]rune // unicode-range; nil: all
}

// Add adds a TTF, OTF, TTC, WOFF or WOFF2 file. The library parses equal data once.
func (s *Set) Add(data []byte, desc FontFace) error { return nil }

// AddLocal adds an installed font, as src: local(name) does, and reports whether it exists.
func (s *Set) AddLocal(name string, desc FontFace) bool { return false }

// Warnings names the characters that no font covered and the families that were not found.
func (s *Set) Warnings() []string { return nil }

// Query is the font properties of a style.
type Query struct {
	Families   []string // unquoted; generic families by their CSS names; nil: the embedded family
	Size       float32
	Weight     float32 // 1 to 1000; zero: 400
	Stretch    float32 // percent; zero: 100
	Italic     bool
	SmallCaps  bool
	Lang       string    // BCP 47; chooses among Chinese, Japanese and Korean forms
	Features   []Setting // such as {"tnum", 1} or {"kern", 0}
	Variations []Setting // such as {"wdth", 80}

	// LetterSpacing is added after each cluster and turns ligatures off.
	// WordSpacing is added to each space. Both are part of Glyph.Advance.
	LetterSpacing, WordSpacing float32
}

// Setting is one value of font-feature-settings or font-variation-settings.
type Setting struct {
	Tag   string
	Value float32
}

// Font returns the font for q. Equal queries give the same Font.
func (s *Set) Font(q Query) *Font { return &Font{} }

// Font is a list of families at one size, with fallback behind it.
type Font struct{}

// Metrics returns the metrics of the first available face.
func (f *Font) Metrics() Metrics { return Metrics{} }

// Shape shapes s, which has one direction and no line feeds or tabs. It may be
// a word or a paragraph: results are cached by word. Runs are in logical order.
// The caller owns the result.
func (f *Font) Shape(s string, rtl bool) []Run { return nil }

// Width returns the advance of s.
func (f *Font) Width(s string) float32 { return 0 }

// Metrics are a face's measures at one size. Ascent and Descent are rounded
// as Chromium rounds them; line-height: normal is Ascent + Descent + LineGap.
type Metrics struct {
	Ascent, Descent, LineGap float32 // all positive
	XHeight, CapHeight       float32
	ZeroAdvance              float32 // the ch unit
	SpaceAdvance             float32
	AverageAdvance           float32 // sizes text inputs
	UnderlineOffset          float32 // from the baseline down to the line's top
	UnderlineThickness       float32
}

// Run is glyphs of one face, size and direction.
type Run struct {
	Face   *Face
	Size   float32
	Text   string  // the source of exactly these glyphs
	Start  int     // where Text begins in the string given to Shape
	RTL    bool    // if set, clusters fall from one glyph to the next
	Glyphs []Glyph // from left to right
	Width  float32 // the sum of the advances
}

// Glyph is drawn at (pen + X, baseline + Y); the pen then moves by Advance.
type Glyph struct {
	ID      GlyphID
	Cluster int32 // byte offset in Run.Text of the characters that it stands for
	Advance float32
	X, Y    float32
}

// GlyphID is a glyph's index in its face.
type GlyphID uint16

// Slice returns a copy of the part of r for Text[from:to], as when a line breaks.
func (r Run) Slice(from, to int) Run { return r }

// Face is one typeface with its variation and any synthetic bold or slant
// applied. Equal faces are the same pointer, so it can key a glyph cache.
type Face struct{}

// Metrics returns the face's metrics at size.
func (f *Face) Metrics(size float32) Metrics { return Metrics{} }

// Outline returns a glyph's shape in em, y down, to be filled by the non-zero
// rule. Contours close implicitly. Synthetic bold and slant are included.
// The result is shared: do not change it.
func (f *Face) Outline(id GlyphID) []Segment { return nil }

// Segment is one step of an outline.
type Segment struct {
	Op     Op
	Points [3]Point // 1 for MoveTo and LineTo, 2 for QuadTo, 3 for CubicTo
}

// Op is the kind of a Segment.
type Op uint8

// The kinds of segment.
const (
	MoveTo Op = iota
	LineTo
	QuadTo
	CubicTo
)

// Point is a position, y down.
type Point struct{ X, Y float32 }

// HasColor reports whether the face has colour glyphs at all.
func (f *Face) HasColor() bool { return false }

// Color returns a glyph's colour form, or nil if its outline is to be filled
// in the text's colour. The result is shared: do not change it.
func (f *Face) Color(id GlyphID) *ColorGlyph { return nil }

// ColorGlyph is an emoji: a bitmap, or else layers to be painted in order.
type ColorGlyph struct {
	PNG        []byte
	X, Y, W, H float32 // the bitmap's box in em, from the pen on the baseline, y down
	Layers     []Layer
}

// Layer is an outline in em, filled with a colour or a gradient.
type Layer struct {
	Outline    []Segment
	Color      [4]uint8  // non-premultiplied RGBA
	Foreground bool      // use the text's colour instead of Color
	Gradient   *Gradient // if set, replaces Color
}

// Gradient is linear from P0 to P1, or radial from the circle (P0, R0) to (P1, R1).
type Gradient struct {
	Radial    bool
	P0, P1    Point
	R0, R1    float32
	Transform [6]float32 // a b c d e f, from the gradient's space to em
	Stops     []Stop
}

// Stop is a colour along a Gradient.
type Stop struct {
	Offset float32
	Color  [4]uint8
}

// Breaks appends to dst the byte offsets in s before which a line may break,
// in rising order, without 0 and len(s). It follows Chromium's version of UAX 14.
func Breaks(dst []int, s string) []int { return dst }

// Graphemes appends to dst the byte offsets in s between user-perceived
// characters, without 0 and len(s), for word-break: break-all and ellipses.
func Graphemes(dst []int, s string) []int { return dst }

// BidiRun is s[Start:End] at one embedding level; odd levels run right to left.
type BidiRun struct{ Start, End, Level int }

// Bidi splits a paragraph into runs of one level, in logical order.
// It returns nil if everything is at level 0.
func Bidi(s string, rtl bool) []BidiRun { return nil }

// StartsRTL reports whether the first strong character of s is right-to-left, for dir="auto".
func StartsRTL(s string) bool { return false }

// VisualOrder returns the indexes of a line's pieces from left to right, given their levels.
func VisualOrder(levels []int) []int { return nil }
