// Package picture reads the raster images that templates use: PNG, JPEG, GIF
// and WebP. Pixels are decoded on first use, so a JPEG that only goes into a
// PDF never is.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"sync"
	"weak"

	"golang.org/x/image/webp"
)

// MaxPixels is the largest decoded size of one picture.
const MaxPixels = 64 << 20

// ErrFormat says that the bytes are none of the formats read here.
var ErrFormat = errors.New("not a PNG, JPEG, GIF or WebP image")

// Picture is an image. It is safe for concurrent use.
type Picture struct {
	// Width and Height are in pixels, with the picture turned upright.
	Width, Height int
	// MIME and Data are the file as it was read; empty after FromImage.
	MIME string
	Data []byte
	// Orientation is the EXIF code, 1 to 8, that turns Data upright.
	Orientation int
	// Animated marks a PNG with further frames, which are not drawn.
	Animated bool
	// Components is the number of colour channels of a JPEG: 1, 3 or 4.
	Components int

	decode func() (*image.RGBA, error)
	whole  func() bool

	mu     sync.Mutex
	err    error
	opaque bool
	// levels holds the pixels halved 0, 1, 2... times. Large ones are kept only
	// once asked for, so that photos drawn as thumbnails take little memory.
	levels  []*image.RGBA
	decoded weak.Pointer[image.RGBA]
}

// keptPixels is the most pixels that are kept unasked.
const keptPixels = 4 << 20

// Decode reads an image's header and checks its size.
func Decode(data []byte) (*Picture, error) {
	p := &Picture{Data: data, Orientation: 1}
	var header func(io.Reader) (image.Config, error)
	var decode func(io.Reader) (image.Image, error)
	switch {
	case bytes.HasPrefix(data, []byte("\x89PNG")):
		p.MIME, header, decode = "image/png", png.DecodeConfig, png.Decode
		p.Orientation, p.Animated = tiffOrientation(pngChunk(data, "eXIf")), pngChunk(data, "acTL") != nil
	case bytes.HasPrefix(data, []byte("\xff\xd8")):
		p.MIME, header, decode = "image/jpeg", jpeg.DecodeConfig, jpeg.Decode
		p.Orientation = orientation(data)
	case bytes.HasPrefix(data, []byte("GIF8")):
		p.MIME, header, decode = "image/gif", gif.DecodeConfig, gif.Decode
	case len(data) > 12 && string(data[:4]) == "RIFF" && string(data[8:12]) == "WEBP":
		p.MIME, header, decode = "image/webp", webp.DecodeConfig, decodeWebP
		if frame, at := firstFrame(data); frame != nil {
			decode = func(io.Reader) (image.Image, error) { return decodeFrame(frame, at) }
		}
	default:
		return nil, ErrFormat
	}
	config, err := header(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("damaged %s: %w", p.MIME, err)
	}
	if n := int64(config.Width) * int64(config.Height); n <= 0 || n > MaxPixels {
		return nil, fmt.Errorf("the image is %dx%d; the limit is %d megapixels",
			config.Width, config.Height, MaxPixels>>20)
	}
	p.Width, p.Height = config.Width, config.Height
	if p.Orientation >= 5 {
		p.Width, p.Height = p.Height, p.Width
	}
	switch config.ColorModel {
	case color.GrayModel:
		p.Components = 1
	case color.CMYKModel:
		p.Components = 4
	default:
		p.Components = 3
	}
	p.whole = sync.OnceValue(func() bool {
		if p.MIME != "image/jpeg" {
			return false
		}
		lastEnd, lastScan := bytes.LastIndex(data, []byte("\xff\xd9")), bytes.LastIndex(data, []byte("\xff\xda"))
		return lastEnd > lastScan
	})
	p.decode = func() (*image.RGBA, error) {
		img, err := decode(bytes.NewReader(data))
		if err != nil {
			return image.NewRGBA(image.Rect(0, 0, p.Width, p.Height)), fmt.Errorf("damaged %s: %w", p.MIME, err)
		}
		return upright(toRGBA(img, config.Width, config.Height), p.Orientation), nil
	}
	return p, nil
}

// FromImage wraps pixels that are already decoded and will not change.
func FromImage(img image.Image) *Picture {
	size := img.Bounds().Size()
	p := &Picture{Width: size.X, Height: size.Y, Orientation: 1}
	p.decode = func() (*image.RGBA, error) {
		if rgba, ok := img.(*image.RGBA); ok && rgba.Rect.Min == (image.Point{}) {
			return rgba, nil
		}
		rgba := image.NewRGBA(image.Rectangle{Max: size})
		draw.Draw(rgba, rgba.Rect, img, img.Bounds().Min, draw.Src)
		return rgba, nil
	}
	return p
}

// WholeJPEG reports, without decoding it, whether this is a JPEG that is not cut short.
func (p *Picture) WholeJPEG() bool { return p.whole != nil && p.whole() }

// full returns the pixels at full size, decoding them unless they are still in memory.
func (p *Picture) full() *image.RGBA {
	img := p.decoded.Value()
	if img == nil {
		img, p.err = p.decode()
		p.decoded = weak.Make(img)
	}
	return img
}

// load decodes the picture the first time. The caller holds the lock.
func (p *Picture) load() {
	if p.levels != nil {
		return
	}
	img := p.full()
	p.opaque = p.MIME == "image/jpeg" && p.err == nil || img.Opaque()
	for ; len(img.Pix)/4 > keptPixels; img = halve(img) {
		p.levels = append(p.levels, nil)
	}
	p.levels = append(p.levels, img)
}

// RGBA returns the upright, premultiplied pixels, which must not be changed.
// They are transparent if Err is not nil.
func (p *Picture) RGBA() *image.RGBA { return p.Halved(0) }

// Err decodes the pixels and reports damage past the header.
func (p *Picture) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.load()
	return p.err
}

// Opaque reports whether no pixel lets anything through.
func (p *Picture) Opaque() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.load()
	return p.opaque
}

// Halved returns the pixels with both sides halved n times, for drawing the
// picture much smaller than it is.
func (p *Picture) Halved(n int) *image.RGBA {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.load(); len(p.levels) <= n; {
		p.levels = append(p.levels, halve(p.levels[len(p.levels)-1]))
	}
	if p.levels[n] == nil {
		p.levels[n] = p.full()
		for range n {
			p.levels[n] = halve(p.levels[n])
		}
	}
	return p.levels[n]
}

// decodeWebP mends the colours of a lossy WebP, whose samples span 16 to 235
// but come back labelled as JPEG's full range.
func decodeWebP(r io.Reader) (image.Image, error) {
	img, err := webp.Decode(r)
	var planes *image.YCbCr
	switch img := img.(type) {
	case *image.YCbCr:
		planes = img
	case *image.NYCbCrA:
		planes = &img.YCbCr
	default:
		return img, err
	}
	stretch := func(plane []uint8, from, to, span float32) {
		for i, v := range plane {
			plane[i] = uint8(min(max((float32(v)-from)*255/span+to+0.5, 0), 255))
		}
	}
	stretch(planes.Y, 16, 0, 219)
	stretch(planes.Cb, 128, 128, 224)
	stretch(planes.Cr, 128, 128, 224)
	return img, err
}
