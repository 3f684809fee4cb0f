package raster

import (
	"image"
	"math"

	"autoclaw/render/internal/display"
)

// shader gives the colours of the pixels from (x, y) rightwards.
type shader interface {
	shade(out []uint32, x, y int)
}

// brush is a paint in device space: a shader, or else one colour.
type brush struct {
	color  uint32
	shader shader
	opaque bool // the shader's colours all are
}

func (b brush) invisible() bool { return b.shader == nil && b.color == 0 }

func (r *renderer) brush(t target, paint display.Paint) brush {
	switch paint := paint.(type) {
	case display.Color:
		return brush{color: premultiply(paint)}
	case *display.Gradient:
		return gradientBrush(paint, t.m)
	case *display.Pattern:
		return r.patternBrush(paint, t.m)
	}
	return brush{}
}

// opaque reports whether a paint surely lets nothing through.
func opaque(paint display.Paint, m display.Matrix) bool {
	switch paint := paint.(type) {
	case display.Color:
		return paint.A == 255
	case *display.Gradient:
		return gradientBrush(paint, m).opaque
	}
	return false
}

// axisScales returns how much m lengthens each axis.
func axisScales(m display.Matrix) (x, y float32) {
	return display.Point{X: m.A, Y: m.B}.Len(), display.Point{X: m.C, Y: m.D}.Len()
}

// place returns the matrix that stretches src over rect.
func place(src *surface, rect display.Rect) display.Matrix {
	return display.Matrix{A: rect.W / float32(src.rect.Dx()), D: rect.H / float32(src.rect.Dy()), E: rect.X, F: rect.Y}
}

func imageBrush(img *display.Image, m display.Matrix) brush {
	scaleX, scaleY := axisScales(m)
	shrink := min(float32(img.Picture.Width)/(img.Rect.W*scaleX), float32(img.Picture.Height)/(img.Rect.H*scaleY))
	level := 0
	for ; shrink >= 2 && level < 16 && !img.Pixelated; shrink /= 2 {
		level++
	}
	src := surfaceOf(img.Picture.Halved(level))
	inverse, ok := m.Mul(place(src, img.Rect)).Invert()
	if !ok {
		return brush{}
	}
	return brush{shader: &sampler{src: src, inverse: inverse, nearest: img.Pixelated}, opaque: img.Picture.Opaque()}
}

// maxTileSide limits the pixels of a pattern's tile each way.
const maxTileSide = 4096

func (r *renderer) patternBrush(p *display.Pattern, m display.Matrix) brush {
	m = m.Mul(p.Transform)
	scaleX, scaleY := axisScales(m)
	side := func(length float32) int { return min(max(floor(length+0.5), 1), maxTileSide) }
	tile := r.newLayer(image.Rect(0, 0, side(p.Tile.W*scaleX), side(p.Tile.H*scaleY)))
	if tile == nil {
		return brush{}
	}
	defer func() { r.layerRoom += len(tile.pix) }()
	fromTile := place(tile, p.Tile)
	toTile, ok := fromTile.Invert()
	inverse, ok2 := m.Mul(fromTile).Invert()
	if !ok || !ok2 {
		return brush{}
	}
	r.items(target{tile, clip{bounds: tile.rect}, toTile}, p.Items)
	return brush{shader: &sampler{src: tile, inverse: inverse, repeat: true}}
}

// sampler shades from a surface whose rectangle starts at the origin.
type sampler struct {
	src     *surface
	inverse display.Matrix // from the device to src
	repeat  bool           // otherwise the edges go on for ever
	nearest bool           // otherwise bilinear
	columns []uint64       // scratch space
}

// fixed converts to a number with 32 fractional bits.
func fixed(v float64) int64 {
	if !(math.Abs(v) < 1<<29) {
		return 0
	}
	return int64(math.Round(v * (1 << 32)))
}

// index maps any coordinate to one within size.
func (s *sampler) index(i, size int) int {
	switch {
	case uint(i) < uint(size):
		return i
	case s.repeat:
		return (i%size + size) % size
	}
	return min(max(i, 0), size-1)
}

func (s *sampler) shade(out []uint32, x, y int) {
	m := s.inverse
	cx := float64(x) + 0.5
	cy := float64(y) + 0.5
	// Rounding to the 256ths that weights have keeps a pixel's centre exact.
	const round = 1 << 23
	u := fixed(float64(m.A)*cx+float64(m.C)*cy+float64(m.E)-0.5) + round
	v := fixed(float64(m.B)*cx+float64(m.D)*cy+float64(m.F)-0.5) + round
	du, dv := fixed(float64(m.A)), fixed(float64(m.B))
	width, height := s.src.rect.Dx(), s.src.rect.Dy()
	row := func(v int64) []uint32 { return s.src.row(s.index(int(v>>32), height)) }
	switch {
	case s.nearest:
		for i := range out {
			out[i] = row(v + 1<<31)[s.index(int((u+1<<31)>>32), width)]
			u, v = u+du, v+dv
		}
	case du == 1<<32 && dv == 0 && uint8(u>>24) == 0 && uint8(v>>24) == 0:
		src := row(v)
		for at := int(u >> 32); len(out) > 0; {
			n := 1
			i := s.index(at, width)
			out[0] = src[i]
			if s.repeat || i == at {
				n = copy(out, src[i:])
			}
			out = out[n:]
			at += n
		}
	case dv == 0 && du > 0 && du <= 3<<32:
		s.shadeLevel(out, row(v), row(v+1<<32), uint64(uint8(v>>24)), u, du)
	default:
		for i := range out {
			above := row(v)
			below := row(v + 1<<32)
			down := uint64(uint8(v >> 24))
			l, r := s.index(int(u>>32), width), s.index(int(u>>32)+1, width)
			left := mix(widen(above[l]), widen(below[l]), down)
			right := mix(widen(above[r]), widen(below[r]), down)
			out[i] = narrow(mix(left, right, uint64(uint8(u>>24))))
			u, v = u+du, v+dv
		}
	}
}

// shadeLevel samples rightwards along a line down/256 of the way between two rows.
// Mixing the rows first leaves a loop with no branches.
func (s *sampler) shadeLevel(out, above, below []uint32, down uint64, u, du int64) {
	first := int(u >> 32)
	u -= int64(first) << 32
	s.columns = resize(s.columns, int((u+du*int64(len(out)))>>32)+2)
	columns := s.columns
	below = below[:len(above)]
	for i := range columns {
		x := s.index(first+i, len(above))
		columns[i] = mix(widen(above[x]), widen(below[x]), down)
	}
	for i := range out {
		pair := (*[2]uint64)(columns[u>>32:])
		out[i] = narrow(mix(pair[0], pair[1], uint64(uint8(u>>24))))
		u += du
	}
}
