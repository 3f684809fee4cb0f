package render

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"autoclaw/render/internal/display"
)

var (
	documentSeed  = flag.Uint64("seed", 1, "of the first random document")
	documentCount = flag.Int("documents", 300, "how many random documents to print")
)

// author writes random documents, in which each word is used once.
type author struct {
	*rand.Rand
	words int
}

func (a *author) pick(choices string) string {
	list := strings.Split(choices, "|")
	return strings.ReplaceAll(list[a.IntN(len(list))], "#", fmt.Sprint(1+a.IntN(12)))
}

func (a *author) some(least, most int, write func() string) string {
	var s strings.Builder
	for range least + a.IntN(most-least+1) {
		s.WriteString(write())
	}
	return s.String()
}

func (a *author) word() string {
	a.words++
	return fmt.Sprintf("w%d ", a.words)
}

// style returns declarations that change where a box breaks, but never make it overlap another.
func (a *author) style() string {
	const choices = "padding:#px 0|margin:#px 0|border:2px solid|line-height:17px|line-height:23.4px|" +
		"min-height:#0px|break-inside:avoid|break-after:avoid|break-before:avoid|break-before:page|" +
		"break-after:column|overflow:hidden|transform:translateZ(0)|position:relative|orphans:1|widows:3|" +
		"box-decoration-break:clone;padding:#px 0|page:wide|contain:paint|column-span:all"
	return a.some(0, 2, func() string { return a.pick(choices) + ";" })
}

func (a *author) div(style, content string) string {
	return `<div style="` + a.style() + style + `">` + content + "</div>"
}

// block writes a block that may be divided among as many as the given number of columns.
func (a *author) block(depth, columns int) string {
	if depth == 0 {
		return a.div("", a.some(1, 30, a.word))
	}
	whole := func() string { return a.block(a.IntN(depth), columns) }
	half := func() string { return a.block(a.IntN(depth), columns/2) }
	kinds := 5
	if columns >= 2 {
		kinds = 11
	}
	switch a.IntN(kinds) {
	case 0, 1:
		return a.div("", a.some(1, 4, whole))
	case 2:
		return a.div(a.pick("display:grid;gap:#px|display:flex;flex-direction:column;gap:#px"), a.some(1, 4, whole))
	case 3:
		return a.div("display:inline-block;width:98%", a.some(1, 3, whole))
	case 4:
		return a.div("", a.some(1, 3, whole)+`<svg style="display:block" width=20 height=`+a.pick("#0|#00")+"></svg>")
	case 5:
		item := func() string { return a.div("width:45%", half()) }
		return a.div("display:flex;flex-wrap:wrap;align-items:"+a.pick("normal|center|end"), a.some(1, 5, item))
	case 6:
		item := func() string { return a.div(a.pick("|||grid-row:span 2"), half()) }
		return a.div("display:grid;grid-template-columns:45% 45%;gap:6px", a.some(1, 5, item))
	case 7:
		return a.div("columns:2;column-gap:8px", a.some(1, 4, half))
	case 8:
		float := func() string { return a.div("width:45%;float:"+a.pick("left|right"), half()) }
		paragraph := func() string { return "<p>" + a.some(1, 60, a.word) + "</p>" }
		return a.div("display:flow-root", a.some(1, 3, float)+a.some(1, 2, paragraph))
	}
	return a.table(half)
}

// repeats begins the words of table headers and footers, which may be on several pages.
const repeats = "r"

func (a *author) table(content func() string) string {
	repeating := func(tag string) string {
		return "<" + tag + "><tr><td colspan=2>" + repeats + a.word() + "</" + tag + ">"
	}
	cell := func(attributes string) string {
		return "<td " + attributes + ` style="vertical-align:` + a.pick("top|middle|bottom|baseline") + `">` + content()
	}
	rows := func() string {
		if a.IntN(3) > 0 {
			return "<tr>" + cell("") + cell("")
		}
		return "<tr>" + cell("rowspan=3") + cell("") + "<tr>" + cell("") + "<tr>" + cell("")
	}
	style := a.pick("|border-collapse:collapse|border-spacing:#px") + ";width:100%;table-layout:fixed"
	return `<table border=1 style="` + style + `">` + a.some(0, 1, func() string { return repeating("thead") }) +
		"<tbody>" + a.some(1, 3, rows) + a.some(0, 1, func() string { return repeating("tfoot") }) + "</table>"
}

func (a *author) document() string {
	const sheet = `<style>@page{size:700px %dpx;margin:20px} @page wide{size:800px 300px} %s body{font-size:10px}` +
		`</style>`
	pages := a.pick("||@page :first{margin:0}|@page :left{margin:40px}")
	absolute := func() string {
		// The room for it is beside the flow.
		return `<div style="position:relative;padding-right:60px">` + a.block(2, 4) +
			`<div style="position:absolute;right:0;width:50px;` + a.pick("top:0|top:#px") + `">` + a.word() +
			"</div></div>"
	}
	return fmt.Sprintf(sheet, 200+a.IntN(300), pages) + a.some(1, 3, func() string { return a.block(3, 4) }) +
		a.some(0, 1, absolute)
}

// findWords calls found for each word in the items, and says whether all its letters are inside every clip.
func findWords(items []display.Item, m display.Matrix, clip display.Rect, found func(word string, whole bool)) {
	for _, item := range items {
		switch item := item.(type) {
		case *display.Group:
			inner := m.Mul(item.Transform)
			visible := clip
			if item.Clip != nil {
				visible = clip.Intersect(inner.ApplyRect(item.Clip.Bounds()))
			}
			findWords(item.Items, inner, visible, found)
		case *display.Text:
			size := item.Run.Size
			ink := m.ApplyRect(display.Rect{X: item.Origin.X, Y: item.Origin.Y - 0.75*size, W: item.Run.Width,
				H: 0.9 * size})
			for word := range strings.FieldsSeq(item.Run.Text) {
				found(word, clip.Outset(1).Contains(ink))
			}
		}
	}
}

func TestRandomDocumentsPrintEveryWordOnceAndWhole(t *testing.T) {
	renderer := New()
	// An absolute box that moves to a wider page, and more forced breaks than columns.
	seeds := []uint64{1423, 1780}
	for i := range *documentCount {
		seeds = append(seeds, *documentSeed+uint64(i))
	}
	for _, seed := range seeds {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 0))}
		html := a.document()
		if fault := faultInPrinting(t, renderer, html); fault != "" {
			t.Errorf("seed %d: %s\n%s", seed, fault, html)
		}
	}
}

func faultInPrinting(t *testing.T, renderer *Renderer, html string) (fault string) {
	options := Options{HTML: html, Format: PDF}
	p := &pipeline{Options: options, fonts: renderer.fonts.NewSet(), cache: &renderer.cache}
	p.isPart = true
	if err := p.print(t.Context()); err != nil {
		return err.Error()
	}
	counts := map[string]int{}
	for i, page := range p.pages {
		findWords(page.Items, display.Identity(), display.Rect{W: page.Width, H: page.Height},
			func(word string, whole bool) {
				if !whole {
					fault = fmt.Sprintf("%s is cut on page %d", word, i+1)
				}
				if !strings.HasPrefix(word, repeats) || counts[word] == 0 {
					counts[word]++
				}
			})
	}
	for _, word := range regexp.MustCompile(repeats+`?w\d+`).FindAllString(html, -1) {
		if counts[word] != 1 {
			return fmt.Sprintf("%s is printed %d times", word, counts[word])
		}
	}
	if warnings := p.warnings.Messages(); len(warnings) > 0 && fault == "" {
		return warnings[0] // such as text that is printed over other text
	}
	return fault
}
