package raster

import (
	"image"

	"autoclaw/render/internal/display"
)

// filterReach returns how far filters can move colour, in pixels.
func filterReach(filters []display.Filter, m display.Matrix) int {
	return min(max(ceil(display.FilterReach(filters)*max(axisScales(m))), 0), display.MaxFilterReach)
}

// filter changes a layer in place. Outside it lies nothing, or its mirror image.
func (r *renderer) filter(layer *surface, filters []display.Filter, m display.Matrix, mirror bool) {
	for _, f := range filters {
		if r.err == nil {
			r.err = r.ctx.Err()
		}
		if r.err != nil {
			return
		}
		switch f := f.(type) {
		case display.Blur:
			blur(layer, f.Sigma*m.ScaleFactor(), mirror)
		case display.DropShadow:
			r.dropShadow(layer, f, m)
		case display.ColorMatrix:
			recolor(layer, &f)
		}
	}
}

func (r *renderer) dropShadow(layer *surface, f display.DropShadow, m display.Matrix) {
	shadow := r.newLayer(layer.rect)
	if shadow == nil {
		return
	}
	defer r.dropLayer(shadow)
	moved := m.Apply(f.Offset).Sub(m.Apply(display.Point{}))
	offset := image.Pt(floor(moved.X+0.5), floor(moved.Y+0.5))
	color := premultiply(f.Color)
	area := layer.rect.Add(offset).Intersect(layer.rect)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		out := shadow.run(area.Min.X, area.Max.X, y)
		for i, p := range layer.run(area.Min.X-offset.X, area.Max.X-offset.X, y-offset.Y) {
			out[i] = fade(color, p>>24)
		}
	}
	blur(shadow, f.Sigma*m.ScaleFactor(), false)
	blendRow(shadow.pix, layer.pix, 255)
	layer.pix, shadow.pix = shadow.pix, layer.pix
}

// unpack returns a pixel's colour, not premultiplied, and its alpha, from 0 to 1.
func unpack(p uint32) (rgb, float32) {
	alpha := float32(p >> 24)
	if alpha == 0 {
		return rgb{}, 0
	}
	k := 1 / alpha
	return rgb{float32(p&0xff) * k, float32(p>>8&0xff) * k, float32(p>>16&0xff) * k}, alpha / 255
}

// toByte converts from the range 0 to 1, clamping.
func toByte(v float32) uint32 { return uint32(min(max(int32(v*255+0.5), 0), 255)) }

func recolor(layer *surface, m *display.ColorMatrix) {
	apply := func(p uint32) uint32 {
		c, alpha := unpack(p)
		channel := func(row []float32) uint32 {
			return toByte(row[0]*c[0] + row[1]*c[1] + row[2]*c[2] + row[3]*alpha + row[4])
		}
		return fade(channel(m[:5])|channel(m[5:10])<<8|channel(m[10:15])<<16|0xff<<24, channel(m[15:]))
	}
	// Most pixels of a photo are opaque and stay so, and those need no division.
	keepsOpaque := m[15] == 0 && m[16] == 0 && m[17] == 0 && m[18]+m[19] >= 1
	var weights [3][4]int64
	for i := range weights {
		row := m[5*i:]
		for j, weight := range [4]float32{row[0], row[1], row[2], (row[3]+row[4])*255 + 0.5} {
			weights[i][j] = fixed(float64(weight)) >> 12
		}
	}
	channel := func(w *[4]int64, p uint32) uint32 {
		sum := w[0]*int64(p&0xff) + w[1]*int64(p>>8&0xff) + w[2]*int64(p>>16&0xff) + w[3]
		return uint32(min(max(sum>>20, 0), 255))
	}
	last := uint32(0)
	result := apply(0)
	for i, p := range layer.pix {
		switch {
		case p == last:
		case keepsOpaque && p>>24 == 255:
			result = channel(&weights[0], p) | channel(&weights[1], p)<<8 | channel(&weights[2], p)<<16 | 0xff<<24
		default:
			result = apply(p)
		}
		last = p
		layer.pix[i] = result
	}
}
