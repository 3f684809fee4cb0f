package render_test

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"autoclaw/render"
)

// printed returns a document on small pages, each of which holds five lines.
func printed(t *testing.T, style, body string) *render.Result {
	const sheet = `@page{size:400px 200px;margin:50px} html{font-size:12px;line-height:20px} p,h1{margin:0;font:inherit}
		h1{break-before:page}`
	html := "<style>" + sheet + style + "</style>" + body
	return must(render.New().Render(t.Context(), render.Options{HTML: html, Format: render.PDF}))
}

func TestMarginBoxesAndReferencesShowTheRightText(t *testing.T) {
	const chapters = "<h1 id=a>A</h1><p>a<p>b<p>c<p>d<p>e<h1 id=b>B</h1>"
	const number = `@page{@bottom-center{content:counter(page)}}`
	for _, c := range []struct{ name, style, body, want string }{
		{"a counter style", `@page{@bottom-center{content:counter(page,lower-roman) "/" counter(pages)}}`,
			chapters, "A a b c d i/3 e ii/3 B iii/3"},
		{"a first number", number + `@page :first{counter-reset:page 5}`, chapters, "A a b c d 5 e 6 B 7"},
		{"left and right", `@page :left{@top-left{content:"L"}} @page :right{@top-right{content:"R"}}`,
			chapters, "R A a b c d L e R B"},
		{"sides and corners", `@page{@top-left-corner{content:"C"} @right-middle{content:"M"}}`, "a", "C a M"},
		{"running headers", `h1{string-set:title "in " content()} @page{@top-center{content:string(title)}}`,
			chapters, "in A A a b c d in A e in B B"},
		{"none on a chapter's first page",
			`h1{string-set:t content()} @page{@top-left{content:string(t,first-except)}}`,
			chapters, "A a b c d A e B"},
		{"contents", `a{display:block} a::after{content:target-text(attr(href)) "-" target-counter(attr(href),page)}`,
			"<a href=#a></a><a href=#b></a>" + chapters, "A-2 B-4 A a b c d e B"},
		{"a leader", `a::after{content:leader("_") target-counter(attr(href),page)}`,
			"<a href=#b>To</a><h1 id=b>B</h1>", "To ?_{20,} ?2 B"},
	} {
		result := printed(t, c.style, c.body)
		text := poppler(t, "pdftotext", result, "-raw", "-")
		if !regexp.MustCompile("^"+c.want+"$").MatchString(text) || result.Warnings != nil {
			t.Errorf("%s: got %q, want %q; warnings %q", c.name, text, c.want, result.Warnings)
		}
	}
}

func TestAWideMarkdownTableIsFittedAlone(t *testing.T) {
	for columns, pages := range map[int]int{3: 1, 10: 1, 15: 3, 40: 3} {
		row := strings.Repeat("| 1,234.56 ", columns) + "|\n"
		source := "# Title\n\n## Figures\n\n" + row + strings.Repeat("|-", columns) + "|\n" + row + "\nThe end\n"
		options := render.Options{HTML: source, Markdown: true, Format: render.PDF}
		result := must(render.New().Render(t.Context(), options))
		options.HTML = "# Title"
		title := regexp.MustCompile(`<word [^>]*>Title`)
		got := title.FindString(poppler(t, "pdftotext", result, "-bbox", "-"))
		want := title.FindString(poppler(t, "pdftotext", must(render.New().Render(t.Context(), options)), "-bbox", "-"))
		if got == "" || got != want || result.Pages != pages || result.Warnings != nil {
			t.Errorf("%d columns: %d pages, warnings %q, and %s in place of %s",
				columns, result.Pages, result.Warnings, got, want)
		}
		picture := must(render.New().Render(t.Context(), render.Options{HTML: source, Markdown: true}))
		if picture.Warnings != nil {
			t.Errorf("%d columns, as a picture: %q", columns, picture.Warnings)
		}
	}
}

func TestThePaperFollowsItsRules(t *testing.T) {
	lines := strings.Repeat("<p>a", 30)
	for _, c := range []struct{ style, body, want string }{
		{`@page{size:400px auto}`, lines, "Pages: 1 .* 300 x 525 pts"},
		{`@page{page-orientation:rotate-right}`, "a", "Pages: 1 .* 150 x 300 pts"},
		{`@page{border:5px solid;padding:15px}`, lines, "Pages: 10 "},
		{`html{writing-mode:vertical-rl}`, lines, "Pages: 2 "},
		// What a sheet hides makes no page.
		{`div{position:relative;height:100px;overflow:hidden} i{position:absolute;height:900px}`,
			"<div>a<i></i></div>", "Pages: 1 "},
	} {
		result := printed(t, c.style, c.body)
		info := poppler(t, "pdfinfo", result)
		if !regexp.MustCompile(c.want).MatchString(info) || result.Warnings != nil {
			t.Errorf("%s: got %s, want %s; warnings %q", c.style, info, c.want, result.Warnings)
		}
	}
}

func TestTextThatCannotBeReadOnAPageIsReported(t *testing.T) {
	const stamp = `<p>Total amount<div style="position:fixed;top:0;`
	for body, want := range map[string]string{
		stamp + `">Confidential</div>`:                                    "is printed over",
		stamp + `opacity:.2">Confidential</div>`:                          "",
		stamp + `background:white;width:99px;height:20px"></div>`:         "covers the text",
		`<p style="position:relative;top:-14px">Raised`:                   "page's top edge",
		`<p style="font:200px/1 Inter">I`:                                 "page's bottom edge",
		`<style>a::after{content:target-text("#gone")}</style><a>See</a>`: `the id "gone"`,
	} {
		warnings := printed(t, "", body).Warnings
		if !strings.Contains(fmt.Sprint(warnings), want) || (want == "") != (warnings == nil) {
			t.Errorf("%s: warnings %q, want %q", body, warnings, want)
		}
	}
}

func TestMarkupLooksLikeItsPlainerEquivalent(t *testing.T) {
	svg := func(content string) string { return "<svg width=200 height=100>" + content + "</svg>" }
	file := func(source string) string { return `<img src='data:image/svg+xml,` + source + `'>` }
	const (
		square = `<rect x=20 y=20 width=40 height=40 `
		cells  = `<tr><td style="%s">a<td style="%[1]s">b</table>`
	)
	renderer := render.New()
	draw := func(html string) []byte {
		return must(renderer.Render(t.Context(), render.Options{HTML: html, Width: 200, Height: 100})).Data
	}
	for name, pair := range map[string][2]string{
		"rules of a table": {"<table rules=cols>" + fmt.Sprintf(cells, ""),
			`<table style="border-collapse:collapse;border:hidden">` + fmt.Sprintf(cells, "border-inline:1px solid")},
		"collapsed rows and columns": {
			`<table><col><col style="visibility:collapse"><tr style="visibility:collapse"><td>a<td>b<tr>` +
				`<td>a<td>b</table>`,
			`<table><tr><td>a</table>`},
		"a column's least width": {`<table><col style="min-width:90px"><tr><td>a<td>b`,
			`<table><col width=90><tr><td>a<td>b`},
		"a caption outside the clip": {`<table style="overflow:hidden"><caption>a</caption><tr><td>b`,
			`<table><caption>a</caption><tr><td>b`},
		"an inline button": {`<button style="display:inline;width:90px">a</button>`,
			`<button style="width:90px">a</button>`},
		"ruby in an indented line": {`<p style="text-indent:40px"><ruby>a<rt>b</ruby>`,
			`<p style="margin-left:40px"><ruby>a<rt>b</ruby>`},
		"sticky": {`<div style="height:300px"></div><div style="position:sticky;bottom:0">a</div>`,
			`<div style="position:absolute;bottom:0">a</div>`},
		"an invalid @property": {
			`<style>@property --w{syntax:"<no>";inherits:true;initial-value:9px}</style><p style="margin:var(--w,0)">a`,
			`<p style="margin:0">a`},
		"alternative text":        {`<img src=none.png alt=Logo>`, "Logo"},
		"a quoted generic family": {`<p style="font-family:'serif'">a`, "<p>a"},
		"counter styles": {`<style>p::after{counter-set:n 15;` +
			`content:counter(n,hebrew) counter(n,simp-chinese-formal)}</style><p>`,
			"<p>טו壹拾伍"},
		"Thai words": {`<p style="width:0">ประจำเดือนมกราคม`, `<p>ประจำ<br>เดือน<br>มกราคม`},
		"an SVG file's background": {file(`<svg width="9" height="9" style="background:red"/>`),
			file(`<svg width="9" height="9"><rect width="9" height="9" fill="red"/></svg>`)},
		"an entity": {file(`<!DOCTYPE svg [<!ENTITY c "red">]><svg><rect width="9" height="9" fill="%26c;"/></svg>`),
			file(`<svg><rect width="9" height="9" fill="red"/></svg>`)},
		"transform-box": {svg(square + `transform="rotate(90)" transform-origin=center ` +
			`style="transform-box:fill-box"/>`),
			svg(square + "/>")},
		"the filter attribute": {svg(square + `filter="blur(2)"/>`), svg(square + `style="filter:blur(2px)"/>`)},
		"foreignObject": {svg(`<foreignObject x=20 width=99 height=50><div>a</div></foreignObject>`),
			`<div style="margin-left:20px">a</div>`},
	} {
		if got := draw(pair[0]); !bytes.Equal(got, draw(pair[1])) || bytes.Equal(got, draw("<p>")) {
			t.Errorf("%s: the two differ, or are blank", name)
		}
	}
}
