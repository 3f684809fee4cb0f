// Package render draws HTML and CSS as an image, a PDF, an SVG drawing or an
// animation, with no browser. It also takes Markdown.
//
//	result, err := render.New().Render(ctx, render.Options{
//		HTML: `<h1 tw="p-16 text-6xl font-bold text-sky-600">Hello</h1>`,
//	})
//
// The same input gives the same bytes. What a template asks for and does not
// get, such as an unsupported property or a missing image, is listed in
// Result.Warnings. Renderer.Run works with files, and makes one for each row of a table.
package render

import (
	"context"
	"errors"
	"fmt"
	"image"
	"strings"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/render/internal/css"
	"autoclaw/render/internal/display"
	"autoclaw/render/internal/encode"
	"autoclaw/render/internal/layout"
	"autoclaw/render/internal/markdown"
	"autoclaw/render/internal/paint"
	"autoclaw/render/internal/raster"
	"autoclaw/render/internal/svgwrite"
	"autoclaw/render/internal/text"
	"autoclaw/render/internal/warn"
)

// Renderer keeps fonts, images and parsed styles from one render to the next.
// It is safe for concurrent use.
type Renderer struct {
	fonts  *text.Library
	cache  css.Cache
	series raster.Series
}

// New returns a Renderer. It loads nothing until it is used.
func New() *Renderer { return &Renderer{fonts: text.NewLibrary()} }

// Result is a rendered file.
type Result struct {
	Data          []byte
	Format        Format
	Width, Height int // of an image, in pixels
	Frames        int // of an animation
	Pages         int // of a PDF
	Warnings      []string
}

// Render renders a document. It returns as soon as ctx ends.
func (r *Renderer) Render(ctx context.Context, options Options) (*Result, error) {
	p, err := r.run(ctx, options)
	if err != nil {
		return nil, err
	}
	result := p.result // a copy, so that keeping it does not keep the pipeline
	if err := options.checkStrict(result.Warnings); err != nil {
		return nil, err
	}
	return &result, nil
}

func (o *Options) checkStrict(warnings []string) error {
	if !o.Strict || len(warnings) == 0 {
		return nil
	}
	return hint.Wrap(errors.New(strings.Join(warnings, "\n")), "under --strict, a warning is an error")
}

// run returns a pipeline that has finished.
func (r *Renderer) run(ctx context.Context, options Options) (*pipeline, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := options.complete(); err != nil {
		return nil, err
	}
	p := &pipeline{Options: options, fonts: r.fonts.NewSet(), cache: &r.cache, series: &r.series}
	p.result.Format = options.Format
	if options.Fetch != nil {
		p.fetch = func(address string) ([]byte, error) { return options.Fetch(ctx, address) }
	}
	done := make(chan error, 1)
	go func() { done <- p.run(ctx) }() // layout cannot be interrupted, so it may have to be left behind
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, err
		}
	}
	p.result.Warnings = append(p.warnings.Messages(), p.fonts.Warnings()...)
	return p, nil
}

// recoverAsError, when deferred, keeps a fault of the renderer from ending the process.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = hint.Wrap(fmt.Errorf("the renderer failed: %v", cause),
			"this is a fault in autoclaw; please report it with the template")
	}
}

// pipeline is one render: style, layout, paint, and then a back end.
type pipeline struct {
	Options
	fonts    *text.Set
	cache    *css.Cache
	series   *raster.Series
	fetch    func(address string) ([]byte, error)
	warnings warn.List
	result   Result
	pdfOutput

	tables      tableFits
	tablePasses int
}

func (p *pipeline) run(ctx context.Context) (err error) {
	defer recoverAsError(&err)
	if p.Markdown {
		p.HTML, err = markdown.ToHTML(p.HTML)
		if err != nil {
			return err
		}
	}
	if err := p.addFonts(); err != nil {
		return err
	}
	if p.Format == PDF {
		return p.pdf(ctx)
	}
	doc, err := p.parseForCanvas()
	if err != nil {
		return err
	}
	if p.AutoHeight {
		if err := p.fitHeight(doc); err != nil {
			return err
		}
	}
	p.result.Width, p.result.Height = raster.Size(float32(p.Width), float32(p.Height), float32(p.Scale))
	if p.Animation != nil {
		return p.animate(ctx, doc)
	}
	list := p.frame(doc, css.Still, &p.warnings)
	if p.Format == SVG {
		p.result.Data, err = svgwrite.Write(ctx, list, float32(p.Scale))
		return err
	}
	img, err := p.series.Draw(ctx, list, float32(p.Scale))
	if err != nil {
		return err
	}
	defer raster.Release(img)
	p.result.Data, err = p.encode(img)
	return err
}

func (p *pipeline) addFonts() error {
	for _, path := range p.Fonts {
		if p.ReadFile == nil {
			return errors.New("fonts are given, but no ReadFile to read them with")
		}
		data, err := p.ReadFile(path)
		if err == nil {
			err = p.fonts.Add(data, text.FontFace{})
		}
		if err != nil {
			return fmt.Errorf("the font %s: %w", path, err)
		}
	}
	return nil
}

func (p *pipeline) parse(html string, width, height float32) (*css.Document, error) {
	return css.Parse(html, css.Options{
		Width: width, Height: height, Print: p.Format == PDF,
		Sheets: []string{p.CSS, p.tables.sheet()}, SheetDir: p.cssDir,
		ReadFile: p.readResource, Fetch: p.fetch, Fonts: p.fonts, Cache: p.cache, Warnings: &p.warnings,
	})
}

// frame paints the document at a moment. Text that does not fit is reported to overflows.
func (p *pipeline) frame(doc *css.Document, at time.Duration, overflows *warn.List) *display.List {
	width, height := float32(p.Width), float32(p.Height)
	options := layout.Options{Width: width, Height: height, Fonts: p.fonts, Warnings: &p.warnings}
	root := layout.Layout(p.tree(doc, at), options)
	return paint.Canvas(root, paint.Options{
		Width:    width,
		Height:   height,
		Scale:    float32(p.Scale),
		Fonts:    p.fonts,
		Warnings: overflows,
	})
}

func (p *pipeline) encode(img *image.RGBA) ([]byte, error) {
	switch p.Format {
	case JPEG:
		return encode.JPEG(img, p.Quality), nil
	case WebP:
		return encode.WebP(img)
	}
	return encode.PNGInPlace(img), nil
}

func (p *pipeline) animate(ctx context.Context, doc *css.Document) error {
	format := encode.AnimatedWebP
	switch p.Format {
	case GIF:
		format = encode.GIF
	case APNG:
		format = encode.APNG
	}
	file, err := encode.NewAnimation(format, p.result.Width, p.result.Height, p.Animation.FPS)
	if err != nil {
		return err
	}
	// Text that slides in is no fault, so overflow is judged where it comes to rest.
	p.frame(doc, css.Still, &p.warnings)
	if !doc.Animated() {
		p.warnings.Add("nothing is animated: give an element an animation with @keyframes (transitions do not run)")
	}
	var sequence raster.Sequence
	p.result.Frames = p.Animation.frames()
	for i := range p.result.Frames {
		at := time.Duration(i) * time.Second / time.Duration(p.Animation.FPS)
		img, changed, err := sequence.Next(ctx, p.frame(doc, at, nil), float32(p.Scale))
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		file.Add(img, changed)
	}
	p.result.Data = file.Bytes()
	return nil
}
