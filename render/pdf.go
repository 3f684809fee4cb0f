package render

import (
	"cmp"
	"context"
	"errors"
	"math"

	"autoclaw/render/internal/css"
	"autoclaw/render/internal/display"
	"autoclaw/render/internal/layout"
)

const (
	maxShrink = 1.5 // of a document that is wider than its page, as in Chromium
	maxPages  = layout.MaxPages
	// maxPasses bounds how often a document is laid out while the page numbers in its text move its pages.
	maxPasses = 5
)

// printer breaks a document into pages.
type printer struct {
	*pipeline
	doc        *css.Document
	title      string
	startsLeft bool
	sheets     map[css.PageKind]*sheet
	shrink     float32 // by which the content is scaled down
	err        error   // the first fault of a sheet
}

// printedPage is a page, ready to be painted.
type printedPage struct {
	*sheet
	content *layout.Box
	facts   css.PageFacts
}

func defaultSheet() css.Sheet {
	sheet := css.Sheet{Margin: [4]float32{DefaultMargin, DefaultMargin, DefaultMargin, DefaultMargin}}
	sheet.Width, sheet.Height, _ = css.Paper(DefaultPaper)
	return sheet
}

// print breaks the document into pages, and hands each to p.addPage.
func (p *pipeline) print(ctx context.Context) error {
	area := insideMargins(p.override(defaultSheet()))
	doc, err := p.parse(p.HTML, max(area.W, 1), max(area.H, 1))
	if err != nil {
		return err
	}
	printer := &printer{pipeline: p, doc: doc, title: cmp.Or(p.Page.Title, doc.Title())}
	printer.startsLeft = doc.StartsOnLeftPage()
	printer.sheets = map[css.PageKind]*sheet{}
	pages, err := printer.pages()
	if errors.Is(err, errRestyled) {
		return p.print(ctx)
	}
	if err != nil {
		return err
	}
	p.describe(doc, pages[0].content)
	for i := range pages {
		if err := p.addPage(ctx, printer.draw(&pages[i])); err != nil {
			return err
		}
		pages[i].content = nil
	}
	return nil
}

// pages lays the document out, and again for as long as that changes the page numbers that it shows.
func (p *printer) pages() ([]printedPage, error) {
	// As in Chromium, viewport units refer to the first page.
	first := p.sheetAt(0, "")
	if p.doc.NamesPages() {
		first = p.sheetAt(0, layout.FirstPageName(p.doc.Tree(css.Still)))
	}
	if p.err != nil {
		return nil, p.err
	}
	p.doc.Resize(viewport(first.area(), 1))
	root := p.doc.Tree(css.Still)
	for pass := 1; ; pass++ {
		pages, err := p.fitPages(root, first)
		if err != nil {
			return nil, err
		}
		if !p.placeTargets(pages) {
			p.doc.WarnOfMissingTargets()
			return pages, nil
		}
		if pass == maxPasses {
			p.warnings.Add("the page numbers of target-counter() keep moving the pages, so some are wrong; " +
				"give them a fixed width")
			return pages, nil
		}
		root = p.doc.Tree(css.Still)
	}
}

// placeTargets tells the document on which page each element with an id begins, and reports whether that is news.
func (p *printer) placeTargets(pages []printedPage) (changed bool) {
	if !p.doc.RefersToTargets() {
		return false
	}
	seen := map[string]bool{"": true}
	for i := range pages {
		pages[i].content.Walk(func(b *layout.Box) {
			if b.Node == nil {
				return
			}
			id := cmp.Or(b.Node.Attr("id"), b.Node.Attr("name"))
			if !seen[id] {
				seen[id] = true
				changed = p.doc.PlaceTarget(id, pages[i].facts.Counters.Number()) || changed
			}
		})
	}
	return changed
}

// fitPages lays a tree out in pages. As a browser does, it shrinks one that is too wide for them.
func (p *printer) fitPages(root *css.Node, first *sheet) ([]printedPage, error) {
	p.shrink = 1
	pages, err := p.paginate(root, first)
	if err != nil || root.Style.WritingMode != css.WritingHorizontal {
		return pages, err
	}
	if err := p.fitTablesToPages(pages); err != nil {
		return nil, err
	}
	for _, page := range pages {
		area := page.area()
		width, _ := viewport(area, 1)
		if needed := extent(page.content, width); needed >= width+1 {
			p.shrink = max(p.shrink, min(needed/area.W, maxShrink))
		}
	}
	if p.shrink > 1 {
		return p.paginate(root, first)
	}
	return pages, nil
}

func (p *printer) paginate(root *css.Node, first *sheet) ([]printedPage, error) {
	options := layout.Options{Fonts: p.fonts, Warnings: &p.warnings}
	options.Width, options.Height = viewport(first.area(), p.shrink)
	pages, err := layout.Paginate(root, options, p.areaAt)
	if err != nil {
		return nil, err
	}
	if p.err != nil {
		return nil, p.err
	}
	printed := make([]printedPage, len(pages))
	facts := css.PageFacts{Pages: len(pages)}
	for i, page := range pages {
		sheet := p.sheetAt(i, page.Name)
		if sheet.AutoHeight {
			sheet = sheet.withAreaHeight(page.Height / p.shrink)
		}
		facts.Counters = facts.Counters.Next(&sheet.Page)
		if p.doc.SetsStrings() {
			facts.Strings = facts.Strings.Next(stringsOn(page.Root))
		}
		printed[i] = printedPage{sheet, page.Root, facts}
	}
	return printed, nil
}

// areaAt returns the room for content on a page.
func (p *printer) areaAt(index int, name string) layout.Area {
	sheet := p.sheetAt(index, name)
	rect := sheet.area()
	if sheet.AutoHeight {
		rect.H += maxPageSide - 1 - sheet.Height
	}
	area := layout.Area{FitsContent: sheet.AutoHeight}
	area.Width, area.Height = viewport(rect, p.shrink)
	return area
}

// stringsOn returns what string-set assigns on a page, and how many of those come before all its content.
func stringsOn(page *layout.Box) (assigned []css.NamedString, leading int) {
	begun := false
	page.Walk(func(b *layout.Box) {
		if b.Node != nil && b.Cut&(layout.Top|layout.Left) == 0 && !b.Repeated {
			assigned = append(assigned, b.Node.Strings...)
		}
		if !begun {
			leading = len(assigned)
		}
		begun = begun || b.Kind == layout.Text || b.Node != nil && b.Node.Image != nil
	})
	return assigned, leading
}

// viewport rounds up as Chromium does, so that 794x1123 px fits on A4.
func viewport(area display.Rect, shrink float32) (width, height float32) {
	up := func(v float32) float32 { return float32(math.Ceil(float64(v*shrink) - 0.01)) }
	return up(area.W), up(area.H)
}

// extent returns how wide a page must be to show a box and what flows in it.
func extent(b *layout.Box, width float32) float32 {
	s := b.Style
	if s.OutOfFlow() || s.Transforms != nil {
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
func (o *Options) override(sheet css.Sheet) css.Sheet {
	if o.Page.Size != "" {
		wasLandscape := sheet.Width > sheet.Height && !sheet.AutoHeight
		sheet.Width, sheet.Height, _ = css.Paper(o.Page.Size)
		sheet.AutoHeight = false
		if wasLandscape {
			sheet.Width, sheet.Height = sheet.Height, sheet.Width
		}
	}
	if o.Page.Landscape && sheet.Width < sheet.Height {
		sheet.Width, sheet.Height = sheet.Height, sheet.Width
	}
	sheet.AutoHeight = sheet.AutoHeight || o.AutoHeight
	for side, margin := range o.Page.Margin.sides() {
		if margin != nil {
			sheet.Margin[side] = float32(min(*margin, maxPageSide))
		}
	}
	return sheet
}
