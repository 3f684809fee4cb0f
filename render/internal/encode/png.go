package encode

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
)

// PNG's colour types, and the one row filter in use.
const (
	pngRGB, pngIndexed, pngRGBA = 2, 3, 6
	filterAverage               = 3
)

// PNG encodes an image, with a palette if it has at most 256 colours.
func PNG(img *image.RGBA) []byte {
	w := newWorkspace()
	defer w.release()
	b := bitmapOf(img)
	var out, data []byte
	if palette, indexes := w.index(b); palette != nil {
		out, data = appendPalette(pngHeader(b.width, b.height, pngIndexed), palette), w.deflateIndexes(b, indexes)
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

func (w *workspace) deflateIndexes(b bitmap, indexes []byte) []byte {
	return w.deflate(scanlines{bitmap: b, filters: make([]byte, b.height), indexes: indexes, depth: 1})
}

// deflatePixels compresses pixels of three or four channels. Drawn rows repeat
// best as they are; only those that look like a photograph are filtered.
func (w *workspace) deflatePixels(b bitmap, channels int) []byte {
	lines := scanlines{bitmap: b, filters: make([]byte, b.height), depth: channels}
	for y, copied := 1, false; y < b.height; y++ {
		row, above := b.row(y), b.row(y-1)
		if !photographic(row, above, 13) {
			continue
		}
		if !copied {
			w.words = append(w.words[:0], b.pix...)
			lines.pix, copied = w.words, true
		}
		out := lines.row(y)
		lines.filters[y] = filterAverage
		left := uint32(0)
		for x, p := range row {
			out[x], left = subtract(p, average(left, above[x])), p
		}
	}
	return w.deflate(lines)
}
