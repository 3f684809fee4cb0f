package encode

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"

	"github.com/klauspost/compress/zlib"
)

// PNG's colour types and row filters.
const (
	pngRGB, pngIndexed, pngRGBA     = 2, 3, 6
	filterNone, filterSub, filterUp = 0, 1, 2
)

// PNG encodes an image, with a palette if it has at most 256 colours.
func PNG(img *image.RGBA) []byte {
	w := newWorkspace()
	defer w.release()
	b := bitmapOf(img)
	var out, data []byte
	if palette, indexes := w.index(b); palette != nil {
		out, data = appendPalette(pngHeader(b.width, b.height, pngIndexed), palette), w.deflateIndexes(indexes, b.width)
	} else if b, opaque := w.unpremultiplied(img); opaque {
		out, data = pngHeader(b.width, b.height, pngRGB), w.deflatePixels(b, 3)
	} else {
		out, data = pngHeader(b.width, b.height, pngRGBA), w.deflatePixels(b, 4)
	}
	return appendChunk(appendChunk(out, "IDAT", data), "IEND")
}

func pngHeader(width, height int, colorType byte) []byte {
	return appendChunk([]byte("\x89PNG\r\n\x1a\n"), "IHDR", bigEndian(width, height), []byte{8, colorType, 0, 0, 0})
}

func bigEndian(numbers ...int) (out []byte) {
	for _, n := range numbers {
		out = binary.BigEndian.AppendUint32(out, uint32(n))
	}
	return out
}

func appendChunk(out []byte, name string, parts ...[]byte) []byte {
	start := len(out)
	out = append(append(out, 0, 0, 0, 0), name...)
	for _, part := range parts {
		out = append(out, part...)
	}
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-8))
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[start+4:]))
}

func appendPalette(out []byte, premultiplied []uint32) []byte {
	var colors, alphas []byte
	for _, p := range premultiplied {
		p = unpremultiply(p)
		colors, alphas = append(colors, byte(p), byte(p>>8), byte(p>>16)), append(alphas, byte(p>>24))
	}
	out = appendChunk(out, "PLTE", colors)
	if bytes.Count(alphas, []byte{255}) < len(alphas) {
		out = appendChunk(out, "tRNS", alphas)
	}
	return out
}

// deflateRows compresses rows of size bytes, each of which fill writes.
// It may write one byte past the end.
func (w *workspace) deflateRows(count, size int, fill func(row []byte, y int)) []byte {
	var out bytes.Buffer
	if w.zlib == nil {
		w.zlib, _ = zlib.NewWriterLevel(nil, 5) // only a bad level fails
	}
	w.zlib.Reset(&out)
	row := make([]byte, size+1)
	for y := range count {
		fill(row, y)
		_, _ = w.zlib.Write(row[:size]) // writing to memory cannot fail
	}
	_ = w.zlib.Close()
	return out.Bytes()
}

func (w *workspace) deflateIndexes(indexes []byte, width int) []byte {
	return w.deflateRows(len(indexes)/width, 1+width, func(row []byte, y int) {
		row[0] = filterNone
		copy(row[1:], indexes[y*width:][:width])
	})
}

func (w *workspace) deflatePixels(b bitmap, channels int) []byte {
	above := make([]uint32, b.width)
	f := 0
	return w.deflateRows(b.height, 1+b.width*channels, func(row []byte, y int) {
		pix := b.row(y)
		clear(row)
		if f == 0 {
			row[0] = filterUp
			putDifferences(row[1:], pix, above, channels)
		} else if f == 1 {
			row[0] = filterSub
			binary.LittleEndian.PutUint32(row[1:], pix[0]<<(32-8*channels)>>(32-8*channels))
			putDifferences(row[1+channels:], pix[1:], pix, channels)
		} else {
			putDifferences(row[1:], pix, above, channels)
			return
		}
		above = pix
	})
}

// putDifferences writes pix minus base into out, which is all zeros.
func putDifferences(out []byte, pix, base []uint32, channels int) {
	base = base[:len(pix)]
	for x, p := range pix {
		if p != base[x] {
			binary.LittleEndian.PutUint32(out[x*channels:], subtract(p, base[x]))
		}
	}
}
