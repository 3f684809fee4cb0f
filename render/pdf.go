package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"autoclaw/render/internal/css"
	"autoclaw/render/internal/display"
	"autoclaw/render/internal/layout"
	"autoclaw/render/internal/paint"
	"autoclaw/render/internal/pdf"
)

const (
	maxShrink   = 1.5 // of a document that is wider than its page, as in Chromium
	maxSections = 2000
	maxPages    = 20_000 // in all sections
)

// printer breaks a document into pages.
type printer struct {
	*pipeline
	doc   *css.Document
	title string
	base  css.Page // as the plain @page rules and the options have it
}

// leaf is a page, ready to be painted.
type leaf struct {
	*sheet
	content *layout.Box
	shrink  float32
}

func (p *pipeline) pdf(ctx context.Context) error {
	page := css.Page{Margin: [4]float32{DefaultMargin, DefaultMargin, DefaultMargin, DefaultMargin}}
	page.Width, page.Height, _ = css.Paper(DefaultPaper)
	area := areaOf(p.Page.override(page))
	doc, err := p.parse(p.HTML, max(area.W, 1), max(area.H, 1))
	if err != nil {
		return err
	}
	printer := printer{p, doc, cmp.Or(p.Page.Title, doc.Title()), p.Page.override(doc.Page(page, ""))}
	leaves, err := printer.leaves()
	if err != nil {
		return err
	}
	file := pdf.New(pdf.Options{Title: printer.title, Lang: leaves[0].content.Style.Lang, Outline: p.Page.Outline})
	for i, l := range leaves {
		area := areaOf(l.Page)
		content := p.paintAt(l.content, area, l.shrink)
		content.Clip = display.Rect{X: -area.X * l.shrink, W: l.Width * l.shrink, H: area.H * l.shrink}
		if err := errors.Join(ctx.Err(), file.AddPage(ctx, l.draw(content, i+1, len(leaves)))); err != nil {
			return err
		}
		leaves[i].content = nil
	}
	p.result.Pages = len(leaves)
	p.result.Data, err = file.Bytes()
	return err
}

// sheet returns the kind of page that has a name, or none, and may be the first.
func (p *printer) sheet(name string, first bool) (*sheet, error) {
	page := p.base
	if first {
		page = p.doc.Page(page, ":first")
	}
	if name != "" {
		page = p.doc.Page(page, name)
	}
	page.Header, page.Footer = cmp.Or(p.Page.Header, page.Header), cmp.Or(p.Page.Footer, page.Footer)
	return p.newSheet(page, p.title, page.Margin != p.base.Margin)
}

func (p *printer) leaves() ([]leaf, error) {
	if !p.doc.HasPageRule(func(selector string) bool { return selector != "" }) {
		s, err := p.sheet("", false)
		if err != nil {
			return nil, err
		}
		return p.paginate(nil, p.tree(s), s)
	}
	// Pages are laid out alike, so a first one that differs must be a section.
	cover := areaOf(p.doc.Page(p.base, ":first")) != areaOf(p.base)
	sections := css.Sections(p.doc.Tree(css.Still), cover)
	if len(sections) > maxSections {
		return nil, fmt.Errorf("the page property changes %d times; the limit is %d", len(sections)-1, maxSections)
	}
	var leaves []leaf
	trees := map[display.Rect][]css.Section{} // viewport units depend on the page
	for i, section := range sections {
		paginate := func(s *sheet) ([]leaf, error) {
			area := areaOf(s.Page)
			if trees[area] == nil {
				trees[area] = css.Sections(p.tree(s), cover)
			}
			return p.paginate(leaves, trees[area][i].Root, s)
		}
		s, err := p.sheet(section.Page, false)
		if err == nil && i == 0 {
			leaves, err = p.opening(section.Page, s, paginate)
		} else if err == nil {
			leaves, err = paginate(s)
		}
		if err != nil {
			return nil, err
		}
	}
	return leaves, nil
}

// opening paginates the first section, whose first page follows @page :first.
func (p *printer) opening(name string, rest *sheet, paginate func(*sheet) ([]leaf, error)) ([]leaf, error) {
	first, err := p.sheet(name, true)
	if err != nil {
		return nil, err
	}
	if areaOf(first.Page) != areaOf(rest.Page) {
		if leaves, err := paginate(first); err != nil || len(leaves) == 1 {
			return leaves, err
		}
		if areaOf(p.doc.Page(p.base, ":first")) != areaOf(p.base) {
			p.warnings.Add("the size and margins in `@page :first` were ignored: they need a cover that fits one page and ends with break-after: page")
		}
	}
	leaves, err := paginate(rest)
	if err == nil {
		page := *rest
		if page.Background = first.Background; first.Width == rest.Width {
			page.bands = first.bands
		}
		leaves[0].sheet = &page
	}
	return leaves, err
}

// tree styles the document for a kind of page.
func (p *printer) tree(s *sheet) *css.Node {
	p.doc.Resize(viewport(areaOf(s.Page), 1))
	return p.doc.Tree(css.Still)
}

// paginate appends the pages of a tree to leaves.
func (p *printer) paginate(leaves []leaf, root *css.Node, s *sheet) ([]leaf, error) {
	pages, shrink, err := p.fit(root, areaOf(s.Page))
	for _, page := range pages {
		leaves = append(leaves, leaf{s, page, shrink})
	}
	if err == nil && len(leaves) > maxPages {
		err = fmt.Errorf("the document needs more than %d pages, which is the limit", maxPages)
	}
	return leaves, err
}

// fit lays a tree out in pages. As a browser does, it shrinks one that is too
// wide for the area, and returns the factor.
func (p *printer) fit(root *css.Node, area display.Rect) (pages []*layout.Box, shrink float32, err error) {
	width, height := viewport(area, 1)
	options := layout.Options{Width: width, Height: height, Fonts: p.fonts, Warnings: &p.warnings}
	if pages, err = layout.Paginate(root, options); err != nil {
		return nil, 0, err
	}
	needed := width
	for _, page := range pages {
		needed = max(needed, extent(page, width))
	}
	if needed < width+1 {
		return pages, 1, nil
	}
	shrink = min(needed/area.W, maxShrink)
	options.Width, options.Height = viewport(area, shrink)
	pages, err = layout.Paginate(root, options)
	return pages, shrink, err
}

// viewport rounds up as Chromium does, so that 794x1123 px fits on A4.
func viewport(area display.Rect, shrink float32) (width, height float32) {
	up := func(v float32) float32 { return float32(math.Ceil(float64(v*shrink) - 0.01)) }
	return up(area.W), up(area.H)
}

// extent returns how wide a page must be to show a box and what flows in it.
func extent(b *layout.Box, width float32) float32 {
	s := b.Style
	if s.Position == css.PositionAbsolute || s.Position == css.PositionFixed || s.Transforms != nil {
		return 0
	}
	needed := b.X + b.W
	if s.RTL {
		needed = max(needed, width-b.X)
	}
	if s.OverflowX == css.OverflowVisible {
		for i := range b.Children {
			needed = max(needed, extent(&b.Children[i], width))
		}
	}
	return needed
}

// override applies the options for the paper that are set.
func (o *Page) override(page css.Page) css.Page {
	if o.Size != "" {
		wasLandscape := page.Width > page.Height
		if page.Width, page.Height, _ = css.Paper(o.Size); wasLandscape {
			page.Width, page.Height = page.Height, page.Width
		}
	}
	if o.Landscape && page.Width < page.Height {
		page.Width, page.Height = page.Height, page.Width
	}
	for side, margin := range o.Margin.sides() {
		if margin != nil {
			page.Margin[side] = float32(min(*margin, maxPageSide))
		}
	}
	return page
}

func areaOf(page css.Page) display.Rect {
	m := page.Margin
	return display.Rect{W: page.Width, H: page.Height}.Inset(m[css.Top], m[css.Right], m[css.Bottom], m[css.Left])
}

func (p *pipeline) paintAt(root *layout.Box, area display.Rect, shrink float32) *display.Group {
	width, height := viewport(area, shrink)
	list := paint.Page(root, paint.Options{Width: width, Height: height, Fonts: p.fonts, Warnings: &p.warnings})
	return &display.Group{Items: list.Items, Transform: display.Translate(area.X, area.Y).Mul(display.Scale(1/shrink, 1/shrink))}
}
