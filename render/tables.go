package render

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"autoclaw/render/internal/css"
	"autoclaw/render/internal/layout"
	"autoclaw/render/internal/markdown"
)

// A Markdown table has no author to style it, so one that is too wide is fitted alone,
// where a browser would shrink every page.
const (
	// turnsBelow is the scale of text under which a table gets pages on their side.
	turnsBelow = 0.7
	// leastScale gives 6 points. A table that needs less breaks its words.
	leastScale = 0.6
)

// errRestyled says that a table has a new style, so the document must be read again.
var errRestyled = errors.New("a table was restyled")

// tableFit is what has been done to make a table fit.
type tableFit struct {
	scale  float32
	breaks bool
	paper  string // the size of its own pages, if it has some
}

// tableFits holds the tables that were too wide, by their numbers.
type tableFits map[string]tableFit

// narrow takes the next step for each table that is wider than its parent, and adds it to next.
// The sheet is the page that the box is on, or nil.
func (fits tableFits) narrow(parent *layout.Box, on *sheet, next tableFits) {
	room := parent.W - parent.Padding.Left - parent.Padding.Right - parent.Border.Left - parent.Border.Right
	for i := range parent.Children {
		b := &parent.Children[i]
		if b.Kind != layout.Block {
			continue
		}
		if b.Node == nil || b.Node.Attr(markdown.TableNumber) == "" {
			fits.narrow(b, on, next)
			continue
		}
		number := b.Node.Attr(markdown.TableNumber)
		fit, known := fits[number]
		if b.W < room+1 || fit.breaks {
			continue
		}
		if !known {
			fit.scale = 1
		}
		const spare = 0.98 // since a text's width is not quite in proportion to its size
		scale := fit.scale * room / b.W * spare
		if scale < turnsBelow && !known && on != nil && !on.AutoHeight && on.Width < on.Height {
			fit.paper = fmt.Sprintf("%gpx %gpx", on.Height, on.Width)
		} else {
			fit.scale = max(scale, leastScale)
			fit.breaks = scale < leastScale
		}
		next[number] = fit
	}
}

// sheet returns the rules that apply the fits.
func (fits tableFits) sheet() string {
	var rules strings.Builder
	var turned []string
	var paper string
	for _, number := range slices.Sorted(maps.Keys(fits)) {
		fit := fits[number]
		table := "." + markdown.TableNumber + "-" + number
		fmt.Fprintf(&rules, "%s { --table-scale: %g }", table, fit.scale)
		if fit.breaks {
			fmt.Fprintf(&rules, "%s { overflow-wrap: anywhere; --cell-padding: .3em }", table)
		}
		if fit.paper != "" {
			fmt.Fprintf(&rules, "%s { page: wide-table }", table)
			turned = append(turned, table)
			paper = fit.paper
		}
	}
	if turned != nil {
		const headings = ":is(h1, h2, h3, h4, h5, h6)" // they stay with their tables
		fmt.Fprintf(&rules, "%s:has(+ :is(%s)) { page: wide-table }", headings, strings.Join(turned, ","))
		fmt.Fprintf(&rules, "@page wide-table { size: %s }", paper)
	}
	return rules.String()
}

// hasTablesToFit reports whether the document came from Markdown with tables, and may be read once more.
func (p *pipeline) hasTablesToFit() bool {
	const mostPasses = 4
	return p.tablePasses < mostPasses && strings.Contains(p.HTML, markdown.TableNumber)
}

// restyle returns errRestyled if there are new fits, which the next parse applies.
func (p *pipeline) restyle(next tableFits) error {
	if len(next) == 0 {
		return nil
	}
	if p.tables == nil {
		p.tables = tableFits{}
	}
	maps.Copy(p.tables, next)
	p.tablePasses++
	return errRestyled
}

// fitTablesToPages returns errRestyled if a table is too wide for its page.
func (p *pipeline) fitTablesToPages(pages []printedPage) error {
	if !p.hasTablesToFit() {
		return nil
	}
	next := tableFits{}
	for _, page := range pages {
		p.tables.narrow(page.content, page.sheet, next)
	}
	return p.restyle(next)
}

// parseForCanvas reads the document of an image, with its tables fitted.
func (p *pipeline) parseForCanvas() (*css.Document, error) {
	width, height := float32(p.Width), float32(p.Height)
	for {
		doc, err := p.parse(p.HTML, width, height)
		if err != nil || !p.hasTablesToFit() {
			return doc, err
		}
		root := layout.Layout(doc.Tree(css.Still), layout.Options{Width: width, Height: height, Fonts: p.fonts})
		next := tableFits{}
		p.tables.narrow(root, nil, next)
		if p.restyle(next) == nil {
			return doc, nil
		}
	}
}
