package raster

import (
	"image"
	"math/bits"
	"sync"

	"autoclaw/render/internal/display"
	"autoclaw/render/internal/picture"
)

// surface is a rectangle of premultiplied pixels, laid out as by picture.Words.
type surface struct {
	rect image.Rectangle
	pix  []uint32
}

// spare holds released pixels, by the bit length of their capacity.
var spare [bits.UintSize]sync.Pool

// rawSurface returns a surface with any content.
func rawSurface(rect image.Rectangle) *surface {
	n := rect.Dx() * rect.Dy()
	if s, ok := spare[bits.Len(uint(n))].Get().(*surface); ok && cap(s.pix) >= n {
		s.rect = rect
		s.pix = s.pix[:n]
		return s
	}
	return &surface{rect, picture.Allocate(n)}
}

// newSurface returns a transparent surface.
func newSurface(rect image.Rectangle) *surface {
	s := rawSurface(rect)
	clear(s.pix)
	return s
}

func (s *surface) release() { spare[bits.Len(uint(cap(s.pix)))].Put(s) }

func surfaceOf(img *image.RGBA) *surface { return &surface{img.Rect, picture.Words(img)} }

func (s *surface) image() *image.RGBA { return picture.FromWords(s.pix, s.rect) }

// run returns the pixels from x0 up to x1 in row y.
func (s *surface) run(x0, x1, y int) []uint32 {
	start := (y-s.rect.Min.Y)*(s.rect.Max.X-s.rect.Min.X) - s.rect.Min.X
	return s.pix[start+x0 : start+x1]
}

func (s *surface) row(y int) []uint32 { return s.run(s.rect.Min.X, s.rect.Max.X, y) }

// shade makes a surface the shader of its own pixels.
func (s *surface) shade(out []uint32, x, y int) { copy(out, s.run(x, x+len(out), y)) }

// lanes masks a pixel whose channels are 16 bits apart, so that one
// multiplication scales all four.
const (
	lanes     = 0x00ff00ff00ff00ff
	halfLanes = 0x0080008000800080
)

func widen(p uint32) uint64  { return (uint64(p) | uint64(p)<<24) & lanes }
func narrow(v uint64) uint32 { return uint32(v | v>>24) }

// fade multiplies a pixel by alpha/255.
func fade(p, alpha uint32) uint32 {
	v := widen(p)*uint64(alpha) + halfLanes
	return narrow((v + v>>8&lanes) >> 8 & lanes)
}

// mix goes from one widened pixel to another by t/256.
func mix(a, b, t uint64) uint64 { return (a<<8 + (b-a)*t + halfLanes) >> 8 & lanes }

func over(src, dst uint32) uint32 { return src + fade(dst, ^src>>24) }

func premultiply(c display.Color) uint32 {
	return fade(uint32(c.R)|uint32(c.G)<<8|uint32(c.B)<<16|0xff<<24, uint32(c.A))
}

func setAll(dst []uint32, p uint32) {
	four := [4]uint32{p, p, p, p}
	for ; len(dst) >= 8; dst = dst[8:] {
		*(*[4]uint32)(dst), *(*[4]uint32)(dst[4:]) = four, four
	}
	for i := range dst {
		dst[i] = p
	}
}

// blendColor paints one colour over dst.
func blendColor(dst []uint32, src uint32) {
	if src>>24 == 255 {
		setAll(dst, src)
		return
	}
	below := uint32(0)
	result := src
	for i, p := range dst {
		if p != below {
			below = p
			result = over(src, p)
		}
		dst[i] = result
	}
}

// blendRow paints src, faded by cover, over dst.
func blendRow(dst, src []uint32, cover uint32) {
	dst = dst[:len(src)]
	if cover < 255 {
		for i, p := range src {
			if p != 0 {
				dst[i] = over(fade(p, cover), dst[i])
			}
		}
		return
	}
	for i, p := range src {
		if p>>24 == 255 {
			dst[i] = p
		} else if p != 0 {
			dst[i] = over(p, dst[i])
		}
	}
}
