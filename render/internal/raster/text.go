package raster

import (
	"image"
	"math"

	"autoclaw/render/internal/display"
	"autoclaw/render/internal/picture"
	"autoclaw/render/internal/text"
)

const (
	// largestCachedGlyph is the size, in pixels, above which glyphs are plain
	// paths, as in Chromium.
	largestCachedGlyph = 256
	// phases is the number of positions that a glyph can take within a pixel.
	phases = 4
	// glyphCacheBytes is the size at which the cache starts afresh.
	glyphCacheBytes = 8 << 20
)

type glyphKey struct {
	face  *text.Face
	size  float32
	id    text.GlyphID
	phase uint8
}

// glyphCache keeps glyphs as spans about their origin, and decoded emoji.
type glyphCache struct {
	spans   map[glyphKey][]span
	bitmaps map[*text.ColorGlyph]*picture.Picture
	bytes   int
	weights [8]*[256]uint8
}

// makeRoom accounts for an entry that is about to be added.
func (c *glyphCache) makeRoom(bytes int) {
	const entryBytes = 64
	if c.bytes += bytes + entryBytes; c.spans == nil || c.bytes > glyphCacheBytes {
		c.spans, c.bitmaps, c.bytes = map[glyphKey][]span{}, map[*text.ColorGlyph]*picture.Picture{}, bytes
	}
}

func (r *renderer) text(t target, item *display.Text) {
	face, size := item.Run.Face, item.Run.Size
	cached := upright(t.m) && t.m.A == t.m.D && size*t.m.A <= largestCachedGlyph
	b := r.brush(t, item.Paint)
	weights := r.glyphs.weightsFor(item.Paint)
	for id, at := range item.Glyphs {
		em := display.Matrix{A: size, D: size, E: at.X, F: at.Y}
		if face.HasColor() {
			if glyph := face.Color(id); glyph != nil {
				if !item.Decorative {
					r.colorGlyph(target{t.dst, t.clip, t.m.Mul(em)}, glyph, item.Paint)
				}
				continue
			}
		}
		if b.invisible() {
			continue
		}
		if !cached {
			var path display.Path
			path.AddOutline(face.Outline(id), em)
			r.fill(t, &path, b)
			continue
		}
		at = t.m.Apply(at)
		x, y := floor(at.X+0.5/phases), floor(at.Y+0.5)
		phase := uint8((at.X+0.5/phases-float32(x))*phases) % phases
		r.moved = r.moved[:0]
		for _, s := range r.glyphSpans(glyphKey{face, size * t.m.A, id, phase}) {
			r.moved = append(r.moved, span{s.y + int32(y), s.x0 + int32(x), s.x1 + int32(x), uint32(weights[uint8(s.cover)])})
		}
		r.blit(t, r.moved, b)
	}
	if item.Stroke != nil {
		r.stroke(t, item.Path(), item.Stroke)
	}
}

func (r *renderer) glyphSpans(key glyphKey) []span {
	spans, ok := r.glyphs.spans[key]
	if ok {
		return spans
	}
	var path display.Path
	path.AddOutline(key.face.Outline(key.id), display.Matrix{A: key.size, D: key.size, E: float32(key.phase) / phases})
	const reach = 16 * largestCachedGlyph
	area := enclosing(path.Bounds()).Intersect(image.Rect(-reach, -reach, reach, reach))
	r.scanner.shape(&path, display.Identity(), area, func(batch []span) { spans = append(spans, batch...) })
	const spanBytes = 16
	r.glyphs.makeRoom(cap(spans) * spanBytes)
	r.glyphs.spans[key] = spans
	return spans
}

// colorGlyph draws an emoji; the target's coordinates are em.
func (r *renderer) colorGlyph(t target, glyph *text.ColorGlyph, foreground display.Paint) {
	if glyph.PNG == nil {
		r.items(t, display.LayerItems(glyph.Layers, foreground))
		return
	}
	bitmap := r.glyphs.bitmaps[glyph]
	if bitmap == nil {
		var err error
		if bitmap, err = picture.Decode(glyph.PNG); err != nil {
			return // a font's damaged glyph is a blank one
		}
		r.glyphs.makeRoom(6 * bitmap.Width * bitmap.Height)
		r.glyphs.bitmaps[glyph] = bitmap
	}
	box := display.Rect{X: glyph.X, Y: glyph.Y, W: glyph.W, H: glyph.H}
	r.items(t, []display.Item{&display.Image{Picture: bitmap, Rect: box}})
}

// weightsFor returns the table that gives the edges of glyphs the weight they
// have in Chromium on Linux, which blends text with a gamma of 1.2 against the
// opposite brightness and adds a little contrast to dark text. There are 16
// weights: the eye misses no more, and a card then fits a palette.
func (c *glyphCache) weightsFor(paint display.Paint) *[256]uint8 {
	const gamma, contrast = 1.2, 0.2
	level := 3
	if color, ok := paint.(display.Color); ok {
		level = (54*int(color.R) + 183*int(color.G) + 19*int(color.B)) >> 13
	}
	if c.weights[level] == nil {
		table := new([256]uint8)
		ink := float64(level) / 7
		paper := 1 - ink
		linearInk, linearPaper := math.Pow(ink, gamma), math.Pow(paper, gamma)
		for i := range table {
			cover := float64(i) / 255
			cover += (1 - cover) * cover * contrast * linearPaper
			blended := math.Pow(linearInk*cover+linearPaper*(1-cover), 1/gamma)
			table[i] = 17 * uint8(15*(blended-paper)/(ink-paper)+0.5)
		}
		c.weights[level] = table
	}
	return c.weights[level]
}
