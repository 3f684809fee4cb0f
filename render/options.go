package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/render/internal/css"
)

// Limits, past which a render is refused.
const (
	MaxHTMLBytes = 64 << 20
	MaxSide      = 16384    // pixels, after scaling
	MaxPixels    = 64 << 20 // of one image
	MaxFrames    = 1800
	MaxFPS       = 60
	// MaxAnimationPixels bounds the pixels of all frames together.
	MaxAnimationPixels = 4 << 30
)

// The values that zero options stand for.
const (
	DefaultWidth    = 1200
	DefaultHeight   = 630
	DefaultQuality  = 85
	DefaultDuration = time.Second
	DefaultFPS      = 30
	DefaultPaper    = "a4"
	DefaultMargin   = 48
)

// Format is a kind of output file.
type Format string

// The formats. GIF and APNG are always animated; WebP is if Options.Animation is set.
const (
	PNG  Format = "png"
	JPEG Format = "jpeg"
	WebP Format = "webp"
	SVG  Format = "svg"
	PDF  Format = "pdf"
	GIF  Format = "gif"
	APNG Format = "apng"
)

// ParseFormat returns the format with the given name or file extension.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(strings.TrimPrefix(name, "."))); format {
	case PNG, JPEG, WebP, SVG, PDF, GIF, APNG:
		return format, nil
	case "jpg":
		return JPEG, nil
	}
	return "", hint.Wrap(fmt.Errorf("%q is not a known format", name), "use png, jpg, webp, svg, pdf, gif or apng")
}

// Options says what to render. Only HTML is needed.
type Options struct {
	HTML   string // a document or a fragment
	CSS    string // applied after the document's own styles
	Format Format // PNG if empty
	// Markdown says that HTML holds Markdown, which gets a default style.
	Markdown bool
	// Locale is a tag such as "de-CH". It sets the formats of a Job's templates, and a PDF's language if the
	// document names none.
	Locale string
	// Strict makes any warning an error.
	Strict bool

	// Width and Height are the canvas in CSS pixels, and Scale is the number of
	// image pixels to each. They do not apply to PDF.
	Width, Height int
	Scale         float64
	// AutoHeight makes the canvas, or a PDF's page, as tall as the content. Height is then only what 100vh means.
	AutoHeight bool
	Quality    int // of a JPEG, from 1 to 100
	Animation  *Animation
	Page       Page

	// ReadFile is the only way in which a render reaches files, but for the
	// system's fonts. If it is nil, only data URIs load.
	ReadFile func(path string) ([]byte, error)
	Dir      string   // where the document's relative addresses start
	Fonts    []string // paths of font files, which are not relative to Dir
	// Fetch, if set, downloads the styles, fonts and images that are on the network.
	// It is called concurrently. See Downloads.
	Fetch func(ctx context.Context, address string) ([]byte, error)

	name   string // of the output, as a last resort for a title
	isPart bool   // of a PDF that combines rows
	cssDir string // where the relative addresses in CSS start, from Dir
}

// Animation samples the document's CSS animations, in a loop that starts at time 0.
type Animation struct {
	Duration time.Duration
	FPS      int
}

func (a *Animation) frames() int { return max(int(a.Duration.Seconds()*float64(a.FPS)+0.5), 1) }

// Page holds the options of a PDF. Those that are set override the document's @page rules.
type Page struct {
	Size      string // a3, a4, a5, a6, b4, b5, letter, legal or ledger
	Landscape bool
	Margin    Margin
	// Header and Footer are HTML for every page. In them, elements of class
	// pageNumber, totalPages and title are filled in. A margin grows to fit them.
	Header, Footer string
	Title          string   // by default the document's <title>
	Outline        bool     // make bookmarks of the headings
	Tagged         bool     // add the structure that screen readers need, as PDF/UA-1
	PDFA           bool     // conform to PDF/A-3b, for archives
	Embed          []string // paths of files to attach, which are not relative to Dir
}

// Margin is a page's margins in CSS pixels. A nil side is not set.
type Margin struct{ Top, Right, Bottom, Left *float64 }

// EvenMargin returns a margin that is the same on all sides.
func EvenMargin(pixels float64) Margin { return Margin{&pixels, &pixels, &pixels, &pixels} }

func (m Margin) sides() [4]*float64 { return [4]*float64{m.Top, m.Right, m.Bottom, m.Left} }

// complete fills in the defaults and checks the result.
func (o *Options) complete() (err error) {
	o.Format, err = ParseFormat(cmp.Or(string(o.Format), string(PNG)))
	if err != nil {
		return err
	}
	o.AutoHeight = o.AutoHeight || o.Markdown && o.Height == 0 && o.Format != PDF
	o.Width, o.Height = cmp.Or(o.Width, DefaultWidth), cmp.Or(o.Height, DefaultHeight)
	o.Scale = cmp.Or(o.Scale, 1)
	o.Quality = cmp.Or(o.Quality, DefaultQuality)
	width, height := float64(o.Width)*o.Scale, float64(o.Height)*o.Scale
	switch {
	case strings.TrimSpace(o.HTML) == "":
		return hint.Wrap(errors.New("the template is empty"), "give some HTML to render")
	case len(o.HTML)+len(o.CSS) > MaxHTMLBytes:
		return hint.Wrap(fmt.Errorf("the template is over %d MB", MaxHTMLBytes>>20),
			"split it, or refer to images by path in place of data URIs")
	case !(o.Scale > 0 && width >= 1 && height >= 1): // also NaN
		return hint.Wrap(fmt.Errorf("a canvas of %dx%d at scale %g has no pixels", o.Width, o.Height, o.Scale),
			"give a positive width, height and scale")
	case max(width, height) > MaxSide || width*height > MaxPixels:
		return hint.Wrap(fmt.Errorf("a canvas of %.0fx%.0f pixels is too large", width, height),
			"keep each side within %d and the whole within %d megapixels", MaxSide, MaxPixels>>20)
	case o.Quality < 1 || o.Quality > 100:
		return hint.Wrap(fmt.Errorf("a quality of %d is out of range", o.Quality), "give 1 to 100")
	case o.Animation != nil || o.Format == GIF || o.Format == APNG:
		return o.completeAnimation(width * height)
	}
	return o.Page.check()
}

func (o *Options) completeAnimation(pixels float64) error {
	a := *cmp.Or(o.Animation, &Animation{})
	a.Duration = cmp.Or(a.Duration, DefaultDuration)
	a.FPS = cmp.Or(a.FPS, DefaultFPS)
	o.Animation = &a
	if o.Format == PNG {
		o.Format = APNG
	}
	switch {
	case o.Format != WebP && o.Format != GIF && o.Format != APNG:
		return hint.Wrap(fmt.Errorf("%s cannot hold an animation", o.Format), "use webp, gif or apng")
	case a.Duration < 0 || a.FPS < 1 || a.FPS > MaxFPS:
		return hint.Wrap(fmt.Errorf("an animation cannot last %v at %d frames a second", a.Duration, a.FPS),
			"give a positive duration, and 1 to %d frames a second", MaxFPS)
	case a.frames() > MaxFrames || float64(a.frames())*pixels > MaxAnimationPixels:
		limit := min(MaxFrames, int(MaxAnimationPixels/pixels))
		return hint.Wrap(fmt.Errorf("%d frames are too many; at this size the limit is %d", a.frames(), limit),
			"shorten the animation or lower its frame rate")
	}
	return nil
}

func (p *Page) check() error {
	if _, _, ok := css.Paper(cmp.Or(p.Size, DefaultPaper)); !ok {
		return hint.Wrap(fmt.Errorf("%q is not a paper size", p.Size),
			"use one of %s, or @page { size: … } in the CSS", strings.ReplaceAll(css.PaperNames, " ", ", "))
	}
	for _, side := range p.Margin.sides() {
		if side != nil && !(*side >= 0) {
			return hint.Wrap(fmt.Errorf("a margin cannot be %g", *side), "give pixels, 0 or more")
		}
	}
	return nil
}

// readResource reads a file that the document names.
func (o *Options) readResource(path string) ([]byte, error) {
	if o.ReadFile == nil {
		return nil, errors.New("this render may not read files")
	}
	if o.Dir != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "/") {
		path = filepath.Join(o.Dir, path)
	}
	return o.ReadFile(path)
}
