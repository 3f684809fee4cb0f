package picture

import (
	"image"
	"image/draw"
	"unsafe"
)

// Words shares the pixels of an image that has no gaps between its rows. Each
// is a word with red lowest, on the little-endian machines that we build for.
func Words(img *image.RGBA) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(img.Pix))), cap(img.Pix)/4)[:len(img.Pix)/4]
}

// toRGBA places img on a canvas of the size that its header gave: a GIF's
// first frame may be smaller.
func toRGBA(img image.Image, width, height int) *image.RGBA {
	bounds := image.Rect(0, 0, width, height)
	if rgba, ok := img.(*image.RGBA); ok && rgba.Rect == bounds {
		return rgba
	}
	rgba := FromWords(Allocate(width*height), bounds)
	if planes, ok := img.(*image.YCbCr); ok && planes.Rect == bounds && sharesChromaInPairs(planes) {
		convertPairs(Words(rgba), planes)
		return rgba
	}
	draw.Draw(rgba, img.Bounds(), img, img.Bounds().Min, draw.Src)
	return rgba
}

// FromWords undoes Words.
func FromWords(pix []uint32, bounds image.Rectangle) *image.RGBA {
	bytes := unsafe.Slice((*uint8)(unsafe.Pointer(unsafe.SliceData(pix))), 4*cap(pix))
	return &image.RGBA{Pix: bytes[:4*len(pix)], Stride: 4 * bounds.Dx(), Rect: bounds}
}

func sharesChromaInPairs(planes *image.YCbCr) bool {
	ratio := planes.SubsampleRatio
	return ratio == image.YCbCrSubsampleRatio420 || ratio == image.YCbCrSubsampleRatio422
}

// convertPairs gives the colours that image/draw does, but works out each chroma sample once.
func convertPairs(pix []uint32, planes *image.YCbCr) {
	width := planes.Rect.Dx()
	shifts := make([][3]int32, (width+1)/2)
	loaded := -1
	for y := range planes.Rect.Dy() {
		if start := planes.COffset(0, y); start != loaded {
			loaded = start
			reds := planes.Cr[start:][:len(shifts)]
			for i, cb := range planes.Cb[start:][:len(shifts)] {
				blue, red := int32(cb)-128, int32(reds[i])-128
				shifts[i] = [3]int32{91881 * red, -22554*blue - 46802*red, 116130 * blue}
			}
		}
		out := pix[y*width:][:width]
		for x, luma := range planes.Y[y*planes.YStride:][:width] {
			shift := &shifts[x/2]
			level := int32(luma) * 0x10101
			red, green, blue := (level+shift[0])>>16, (level+shift[1])>>16, (level+shift[2])>>16
			if uint32(red|green|blue) > 255 {
				red, green, blue = min(max(red, 0), 255), min(max(green, 0), 255), min(max(blue, 0), 255)
			}
			out[x] = uint32(red|green<<8|blue<<16) | 255<<24
		}
	}
}

func halve(src *image.RGBA) *image.RGBA {
	width, height := src.Rect.Dx(), src.Rect.Dy()
	dst := image.NewRGBA(image.Rect(0, 0, (width+1)/2, (height+1)/2))
	// With its channels 16 bits apart, a pixel is summed in one addition.
	const lanes, half = 0x00ff00ff00ff00ff, 0x0002000200020002
	widen := func(p uint32) uint64 { return (uint64(p) | uint64(p)<<24) & lanes }
	pix := Words(src)
	for y := range dst.Rect.Dy() {
		above := pix[2*y*src.Stride/4:][:width]
		below := pix[min(2*y+1, height-1)*src.Stride/4:][:width]
		out := Words(dst)[y*dst.Rect.Dx():][:dst.Rect.Dx()]
		for x := range out {
			right := min(2*x+1, width-1)
			sum := widen(above[2*x]) + widen(above[right]) + widen(below[2*x]) + widen(below[right])
			mean := (sum + half) >> 2 & lanes
			out[x] = uint32(mean | mean>>24)
		}
	}
	return dst
}
