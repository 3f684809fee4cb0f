package encode

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"slices"
)

// PNG's colour types, and the one row filter in use.
const (
	pngRGB, pngIndexed, pngRGBA = 2, 3, 6
	filterAverage               = 3
)

// PNG encodes an image, with a palette if it has at most 256 colours.
func PNG(img *image.RGBA) []byte {
	return PNGInPlace(&image.RGBA{Pix: slices.Clone(img.Pix), Stride: img.Stride, Rect: img.Rect})
}

// PNGInPlace is PNG for an image that is not needed again, since it overwrites the pixels.
func PNGInPlace(img *image.RGBA) []byte {
	w := newWorkspace()
	defer w.release()
	lines := newScanlines(bitmapOf(img), 1)
	var out, data []byte
	if w.index(&lines) {
		out = appendPalette(pngHeader(lines.width, lines.height, pngIndexed), w.colors.colors)
		data = w.deflate(lines)
	} else if b, opaque := w.unpremultiplied(img); opaque {
		out = pngHeader(b.width, b.height, pngRGB)
		data = w.deflatePixels(b, 3)
	} else {
		out = pngHeader(b.width, b.height, pngRGBA)
		data = w.deflatePixels(b, 4)
	}
	const framing = 24 // of two chunks
	out = slices.Grow(out, len(data)+framing)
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
		colors = append(colors, byte(p), byte(p>>8), byte(p>>16))
		alphas = append(alphas, byte(p>>24))
	}
	out = appendChunk(out, "PLTE", colors)
	if bytes.Count(alphas, []byte{255}) < len(alphas) {
		out = appendChunk(out, "tRNS", alphas)
	}
	return out
}

// index numbers the colours in w.colors, and sums each row's numbers. It gives
// up if there are more than 256.
func (w *workspace) index(lines *scanlines) bool {
	w.colors.reset(256)
	// A scattered sample shows at once that a gradient has too many.
	const prime = 251
	for i := 0; i < len(lines.pix); i += prime {
		if w.colors.number(lines.pix[i]) < 0 {
			return false
		}
	}
	var ends []int32
	for y := range lines.rows {
		if lines.repeats(y) {
			continue
		}
		var r rowSums
		row := lines.row(y)
		start := int32(0)
		ends = append(findBorders(ends, row), int32(len(row)))
		for _, end := range ends {
			number := w.colors.number(row[start])
			n := uint64(end - start)
			if number < 0 {
				return false
			}
			r.sums += n*r.sum + uint64(number)*n*(n+1)/2
			r.sum += uint64(number) * n
			start = end
		}
		lines.rows[y].rowSums = r
	}
	return true
}

// deflatePixels compresses pixels of three or four channels, which it changes. Drawn
// rows repeat best as they are; only those with a photograph in them are filtered.
func (w *workspace) deflatePixels(b bitmap, channels int) []byte {
	lines := newScanlines(b, channels)
	w.words = resize(w.words, b.width) // the last filtered row, as it was
	var above []uint32
	for y := range lines.rows {
		line := &lines.rows[y]
		row := b.row(y)
		if y > 0 && lines.rows[y-1].grain == nil && lines.repeats(y) {
			continue
		}
		if y > 0 {
			line.grain = findGrain(row, above, lines.rows[y-1].grain)
		}
		if line.grain != nil {
			line.filter = filterAverage
			filterRow(row, above, w.words)
			row = w.words
		}
		above = row
		line.rowSums = sumPixels(b.row(y), channels)
	}
	return w.deflate(lines)
}

// filterRow filters a row in place, and saves its pixels. It may save them over those above.
func filterRow(row, above, saved []uint32) {
	above = above[:len(row)]
	saved = saved[:len(row)]
	left := uint32(0)
	for x, p := range row {
		row[x] = subtract(p, average(left, above[x]))
		saved[x] = p
		left = p
	}
}
