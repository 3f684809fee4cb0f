package encode

import (
	"bytes"
	"compress/lzw"
	"encoding/binary"
	"image"
	"math/bits"
	"slices"
)

// visibleInGIF reports whether a pixel is drawn; the format has no alpha.
func visibleInGIF(p uint32) bool { return p>>24 >= 16 }

// matte mixes translucent pixels with white, so that fades and shadows survive.
func matte(pixels []uint32) {
	for i, p := range pixels {
		if alpha := p >> 24; alpha < 255 && visibleInGIF(p) {
			channel := func(shift int) uint32 { return (255 - ((255-p>>shift&255)*alpha+127)/255) << shift }
			pixels[i] = channel(0) | channel(8) | channel(16) | 255<<24
		}
	}
}

// eraseForGIF makes way for pixels that become transparent, which only the
// end of the frame before can do. It returns the area that must then be drawn.
func (a *Animation) eraseForGIF(b bitmap, area image.Rectangle) image.Rectangle {
	var vanished image.Rectangle
	for _, stale := range a.stale {
		for y := stale.Min.Y; y < stale.Max.Y; y++ {
			before := a.shown.part(stale, y)
			for x, p := range b.part(stale, y) {
				if !visibleInGIF(p) && visibleInGIF(before[x]) {
					vanished = vanished.Union(image.Rect(stale.Min.X+x, y, stale.Min.X+x+1, y+1))
				}
			}
		}
	}
	if vanished.Empty() {
		return area
	}
	last := &a.frames[len(a.frames)-1]
	last.erase = true
	if !vanished.In(last.area) {
		last.area = last.area.Union(vanished)
		last.data = a.work.gifImage(a.crop(a.shown, last.area))
	}
	for y := last.area.Min.Y; y < last.area.Max.Y; y++ {
		clear(a.shown.part(last.area, y))
	}
	a.stale = append(a.stale, last.area)
	return area.Union(last.area)
}

// gifImage returns a frame from the flags of its descriptor on. It has its own
// palette, in which colour 0 is transparent.
func (w *workspace) gifImage(b bitmap) []byte {
	matte(b.pix)
	palette, indexes := w.quantize(b)
	depth := max(bits.Len(uint(len(palette)-1)), 2)
	const hasPalette = 0x80
	out := make([]byte, 1+3<<depth)
	out[0] = hasPalette | byte(depth-1)
	for i, p := range palette {
		out[1+3*i], out[2+3*i], out[3+3*i] = byte(p), byte(p>>8), byte(p>>16)
	}
	out = append(out, byte(depth))

	var packed bytes.Buffer
	compressor := lzw.NewWriter(&packed, lzw.LSB, depth)
	_, _ = compressor.Write(indexes) // every index fits the depth, and memory cannot fail
	_ = compressor.Close()
	for block := range slices.Chunk(packed.Bytes(), 255) {
		out = append(append(out, byte(len(block))), block...)
	}
	return append(out, 0)
}

func (a *Animation) gifFile() []byte {
	out := []byte("GIF89a")
	put := func(numbers ...int) {
		for _, n := range numbers {
			out = binary.LittleEndian.AppendUint16(out, uint16(n))
		}
	}
	put(a.shown.width, a.shown.height)
	out = append(out, "\x70\x00\x00\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"...) // no global palette; loop
	for i, f := range a.frames {
		const transparent, keep, erase = 1, 1 << 2, 2 << 2
		flags := byte(transparent | keep)
		if f.erase {
			flags = transparent | erase
		}
		out = append(out, 0x21, 0xf9, 4, flags)
		put(min(max(a.duration(i, 100), 2), 0xffff), 0)
		out = append(out, 0x2c)
		put(f.area.Min.X, f.area.Min.Y, f.area.Dx(), f.area.Dy())
		out = append(out, f.data...)
	}
	return append(out, 0x3b)
}
