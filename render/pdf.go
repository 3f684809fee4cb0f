package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"autoclaw/internal/hint"
	"autoclaw/render/internal/css"
	"autoclaw/render/internal/display"
	"autoclaw/render/internal/layout"
	"autoclaw/render/internal/paint"
	"autoclaw/render/internal/pdf"
)

const (
	maxPageSide = 19200 // 200 inches, the most that PDF readers take
	minPageArea = 24    // pixels each way
	maxShrink   = 1.5   // of a document that is wider than its page, as in Chromium
	bandPadding = 8     // above and below a header or footer that widens its margin
)

func (p *pipeline) pdf(ctx context.Context) error {
	page := css.Page{Margin: [4]float32{DefaultMargin, DefaultMargin, DefaultMargin, DefaultMargin}}
	page.Width, page.Height, _ = css.Paper(DefaultPaper)
	area := areaOf(p.Page.override(page))
	doc, err := p.parse(p.HTML, max(area.W, 1), max(area.H, 1))
	if err != nil {
		return err
	}
	page = p.Page.override(doc.Page(page))
	title := cmp.Or(p.Page.Title, doc.Title())
	bands, err := p.addBands(&page, title)
	if err != nil {
		return err
	}
	if area = areaOf(page); min(area.W, area.H) < minPageArea || max(page.Width, page.Height) > maxPageSide {
		return hint.Wrap(fmt.Errorf("a page of %.0fx%.0f px that leaves %.0fx%.0f for its content cannot be made", page.Width, page.Height, area.W, area.H),
			"check the page size, the margins, and the height of the header and footer")
	}
	pages, shrink, err := p.paginate(doc, area)
	if err != nil {
		return err
	}
	file := pdf.New(pdf.Options{Title: title, Lang: pages[0].Style.Lang, Outline: p.Page.Outline})
	for i, box := range pages {
		content := p.paintAt(box, area, shrink)
		content.Clip = display.Rect{X: -area.X * shrink, W: page.Width * shrink, H: area.H * shrink}
		list := &display.List{Width: page.Width, Height: page.Height, Items: []display.Item{content}}
		for _, b := range bands {
			list.Items = append(list.Items, b.paint(i+1, len(pages)))
		}
		// A reader meets the header first.
		if len(bands) > 0 && bands[0].side == css.Top {
			list.Items[0], list.Items[1] = list.Items[1], list.Items[0]
		}
		if err := errors.Join(ctx.Err(), file.AddPage(ctx, list)); err != nil {
			return err
		}
		pages[i] = nil
	}
	p.result.Pages = len(pages)
	p.result.Data, err = file.Bytes()
	return err
}

// paginate lays the document out in pages. As a browser does, it shrinks one
// that is too wide for the area, and returns the factor.
func (p *pipeline) paginate(doc *css.Document, area display.Rect) (pages []*layout.Box, shrink float32, err error) {
	width, height := viewport(area, 1)
	doc.Resize(width, height)
	root := doc.Tree(css.Still)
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

// override applies the options that are set.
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
	if o.Header != "" {
		page.Header = css.Band{First: o.Header, Rest: o.Header}
	}
	if o.Footer != "" {
		page.Footer = css.Band{First: o.Footer, Rest: o.Footer}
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

// band is a header or a footer.
type band struct {
	*pipeline
	first, rest *css.Document
	side        int
	title       string
	area        display.Rect
}

// addBands prepares the header and the footer, each centred in a margin that it may widen.
func (p *pipeline) addBands(page *css.Page, title string) ([]*band, error) {
	var bands []*band
	for i, html := range []css.Band{page.Header, page.Footer} {
		if html == (css.Band{}) {
			continue
		}
		b := &band{pipeline: p, side: []int{css.Top, css.Bottom}[i], title: title, area: areaOf(*page)}
		margin := &page.Margin[b.side]
		b.area.W, b.area.H = max(b.area.W, 1), max(*margin, 1)
		var err error
		b.rest, err = p.parse(bandReset+html.Rest, b.area.W, b.area.H)
		if b.first = b.rest; err == nil && html.First != html.Rest {
			b.first, err = p.parse(bandReset+html.First, b.area.W, b.area.H)
		}
		if err != nil {
			return nil, err
		}
		if b.area.H = max(b.layout(1, 2).H, b.layout(2, 2).H); b.area.H > *margin {
			*margin = b.area.H + 2*bandPadding
		}
		if b.area.Y = (*margin - b.area.H) / 2; b.side == css.Bottom {
			b.area.Y += page.Height - *margin
		}
		bands = append(bands, b)
	}
	return bands, nil
}

// bandReset keeps what the CSS option says of the whole page out of a band.
const bandReset = `<style>html, body { margin: 0 !important; padding: 0 !important; border: 0 !important; width: auto !important;
	height: auto !important; min-height: 0 !important; background: none !important }</style>`

func (b *band) layout(number, total int) *layout.Box {
	doc := b.rest
	if number == 1 {
		doc = b.first
	}
	root := doc.Tree(css.Still)
	b.fill(root, number, total)
	return layout.Layout(root, layout.Options{Width: b.area.W, Height: b.area.H, Fonts: b.fonts, Warnings: &b.warnings})
}

func (b *band) paint(number, total int) display.Item {
	return b.paintAt(b.layout(number, total), b.area, 1)
}

func (b *band) fill(n *css.Node, number, total int) {
	text := ""
	switch classes := strings.Fields(n.Attr("class")); {
	case slices.Contains(classes, "pageNumber"):
		text = strconv.Itoa(number)
	case slices.Contains(classes, "totalPages"):
		text = strconv.Itoa(total)
	case slices.Contains(classes, "title") && len(n.Children) == 0:
		text = b.title
	}
	if text != "" {
		n.Children = []*css.Node{{Text: text, Style: n.Style, Parent: n}}
	}
	for _, child := range n.Children {
		b.fill(child, number, total)
	}
}
