package text

import "slices"

// ColorGlyph is an emoji: a bitmap, or else layers to be painted in order.
type ColorGlyph struct {
	PNG        []byte
	X, Y, W, H float32 // the bitmap's box in em, from the pen on the baseline, y down
	Layers     []Layer
}

// HasColor reports whether the face has colour glyphs at all.
func (f *Face) HasColor() bool { return f.colored }

// Color returns a glyph's colour form, or nil if its outline is to be filled
// in the text's colour. The result is shared: do not change it.
func (f *Face) Color(id GlyphID) *ColorGlyph {
	if !f.colored {
		return nil
	}
	return f.colors.get(id, func() *ColorGlyph {
		if layers := f.layers(id); len(layers) > 0 {
			return &ColorGlyph{Layers: layers}
		}
		if f.has("sbix") {
			return sbixGlyph(f.table("sbix"), int(id))
		}
		return cbdtGlyph(f.table("CBLC"), f.table("CBDT"), int(id))
	})
}

// bitmapGlyph places a PNG whose top left corner is (left, top) pixels from the pen, y up.
func bitmapGlyph(png table, left, top, pixelsPerEm int) *ColorGlyph {
	if string(png.slice(1, 4)) != "PNG" || pixelsPerEm == 0 {
		return nil
	}
	em := func(pixels int) float32 { return float32(pixels) / float32(pixelsPerEm) }
	return &ColorGlyph{PNG: png, X: em(left), Y: em(-top), W: em(png.u32(16)), H: em(png.u32(20))}
}

// sbixGlyph reads Apple's format, at its largest size.
func sbixGlyph(sbix table, id int) *ColorGlyph {
	var strike table
	for offset := range slices.Chunk(sbix.slice(8, 8+4*sbix.u32(4)), 4) {
		if s := sbix.from(offset.u32(0)); s.u16(0) > strike.u16(0) {
			strike = s
		}
	}
	record := func(id int) table { return strike.slice(strike.u32(4+4*id), strike.u32(8+4*id)) }
	glyph := record(id)
	if string(glyph.slice(4, 8)) == "dupe" {
		glyph = record(glyph.u16(8))
	}
	png := glyph.from(8)
	return bitmapGlyph(png, glyph.i16(0), glyph.i16(2)+png.u32(20), strike.u16(0))
}

// cbdtGlyph reads Google's format, at its largest size.
func cbdtGlyph(cblc, cbdt table, id int) *ColorGlyph {
	const strikeSize, ppemAt, smallMetrics, bigMetrics = 48, 45, 17, 18
	var strike table
	for s := range slices.Chunk(cblc.slice(8, 8+strikeSize*cblc.u32(4)), strikeSize) {
		if s.u8(ppemAt) > strike.u8(ppemAt) {
			strike = s
		}
	}
	ranges := cblc.from(strike.u32(0))
	for r := range slices.Chunk(ranges.slice(0, 8*strike.u32(8)), 8) {
		if id < r.u16(0) || id > r.u16(2) {
			continue
		}
		index := ranges.from(r.u32(4))
		from, to := cbdtLocation(index, id, id-r.u16(0))
		glyph := cbdt.from(index.u32(4)).slice(from, to)
		switch index.u16(2) {
		case smallMetrics:
			return bitmapGlyph(glyph.slice(9, 9+glyph.u32(5)), glyph.i8(2), glyph.i8(3), strike.u8(ppemAt))
		case bigMetrics:
			return bitmapGlyph(glyph.slice(12, 12+glyph.u32(8)), glyph.i8(2), glyph.i8(3), strike.u8(ppemAt))
		}
	}
	return nil
}

// cbdtLocation finds a glyph, the nth of its range, in the index formats that allow images of varying length.
func cbdtLocation(index table, id, n int) (from, to int) {
	switch index.u16(0) {
	case 1:
		return index.u32(8 + 4*n), index.u32(12 + 4*n)
	case 3:
		return index.u16(8 + 2*n), index.u16(10 + 2*n)
	case 4:
		for i := range min(index.u32(8), len(index)/4) {
			if index.u16(12+4*i) == id {
				return index.u16(14 + 4*i), index.u16(18 + 4*i)
			}
		}
	}
	return 0, 0
}
