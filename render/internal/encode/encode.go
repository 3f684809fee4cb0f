// Package encode writes pixels as PNG, JPEG and lossless WebP, and frames as
// animated WebP, GIF and APNG.
//
// Encoding costs more than all the rest of a render, so these encoders are made
// for what templates look like: long runs of one colour, and rows that repeat.
// They take premultiplied images with no gaps between rows.
package encode

import (
	"image"
	"math/bits"
	"sync"

	"autoclaw/render/internal/picture"
)

// bitmap is pixels in rows, each a word with red lowest and alpha highest.
type bitmap struct {
	pix           []uint32
	width, height int
}

func bitmapOf(img *image.RGBA) bitmap {
	width, height := img.Rect.Dx(), img.Rect.Dy()
	return bitmap{picture.Words(img)[:width*height], width, height}
}

func (b bitmap) row(y int) []uint32 { return b.pix[y*b.width : (y+1)*b.width] }

func (b bitmap) opaque() bool {
	pix := b.pix
	all := ^uint32(0)
	for ; len(pix) >= 8; pix = pix[8:] {
		all &= pix[0] & pix[1] & pix[2] & pix[3] & pix[4] & pix[5] & pix[6] & pix[7]
	}
	for _, p := range pix {
		all &= p
	}
	return all>>24 == 255
}

// workspace is the memory that encoding needs, kept from one image to the next.
type workspace struct {
	straight []uint32 // pixels that are no longer premultiplied
	words    []uint32
	bytes    []byte
	colors   colorTable
	matcher  matcher
	symbols  []uint32
	block    block
	stream   []byte
}

var workspaces sync.Pool

func newWorkspace() *workspace {
	if w, ok := workspaces.Get().(*workspace); ok {
		return w
	}
	return &workspace{}
}

func (w *workspace) release() { workspaces.Put(w) }

// unpremultiplied returns the image as file formats want it, and whether it is opaque.
func (w *workspace) unpremultiplied(img *image.RGBA) (bitmap, bool) {
	b := bitmapOf(img)
	if b.opaque() {
		return b, true
	}
	w.straight = resize(w.straight, len(b.pix))
	for i, p := range b.pix {
		w.straight[i] = unpremultiply(p)
	}
	return bitmap{w.straight, b.width, b.height}, false
}

func unpremultiply(p uint32) uint32 {
	alpha := p >> 24
	if alpha == 255 || p == 0 {
		return p
	}
	k := 255 << 16 / max(alpha, 1)
	channel := func(shift int) uint32 { return min((p>>shift&255*k+1<<15)>>16, 255) << shift }
	return channel(0) | channel(8) | channel(16) | alpha<<24
}

// subtract takes each channel of b from that of a, wrapping round.
func subtract(a, b uint32) uint32 {
	const high = 0x80808080
	return ((a | high) - (b &^ high)) ^ ((a ^ ^b) & high)
}

// average returns the mean of each channel, rounded down.
func average(a, b uint32) uint32 { return a&b + (a^b)>>1&0x7f7f7f7f }

// photographic reports whether many pixels, sampled a step apart, are unlike
// their neighbours. Those are better predicted than copied.
func photographic(row, above []uint32, step int) bool {
	unlike := 0
	for x := 1; x < len(row); x += step {
		if row[x] != row[x-1] && row[x] != above[x] && row[x] != above[x-1] {
			unlike++
		}
	}
	return unlike*step*5 > 2*len(row)
}

// matchLen returns how many pixels are equal at the start of a and b, which
// must be at least as long as a.
func matchLen(a, b []uint32) int {
	b = b[:len(a)]
	n := 0
	for n+8 <= len(a) {
		if equal := matchEight((*[8]uint32)(a[n:]), (*[8]uint32)(b[n:])); equal < 8 {
			return n + equal
		}
		n += 8
		for n%32 == 0 && n+32 <= len(a) && *(*[32]uint32)(a[n:]) == *(*[32]uint32)(b[n:]) {
			n += 32
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

// matchEight is matchLen without a branch, since where a short match ends cannot be foreseen.
func matchEight(a, b *[8]uint32) int {
	equal := func(i int) int { // of two pixels
		return bits.TrailingZeros64((uint64(a[i])|uint64(a[i+1])<<32)^(uint64(b[i])|uint64(b[i+1])<<32)) / 32
	}
	n, second, third, fourth := equal(0), equal(2), equal(4), equal(6)
	n += second & -(n / 2)
	third += fourth & -(third / 2)
	return n + third&-(n/4)
}

// runLen returns how many pixels at the start of pix are of one colour.
func runLen(pix []uint32) int {
	if len(pix) < 2 || pix[0] != pix[1] {
		return 1
	}
	return 1 + matchLen(pix[1:], pix)
}

func fill[T any](s []T, v T) {
	n := min(len(s), 16)
	for i := range s[:n] {
		s[i] = v
	}
	for ; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}

// resize returns a slice of length n with any content, reusing s if it can.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
