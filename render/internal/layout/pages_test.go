package layout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Each page holds five lines.
const pageHeight, pageSheet = 100, `body{margin:0;font:10px/20px sans-serif}p,h2{margin:0;font:inherit}table{border-spacing:0}td,th{padding:0}`

func paginate(t *testing.T, body string) []*Box {
	t.Helper()
	pages, err := Paginate(styled(t, page(pageSheet, body), 300, pageHeight))
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

// textOf returns the text of the pages, with "|" between them.
func textOf(pages []*Box) string {
	var texts []string
	for _, p := range pages {
		texts = append(texts, strings.Join(lines(p), ""))
	}
	return strings.Join(texts, "|")
}

// each writes format once for every letter.
func each(format, letters string) string {
	var s strings.Builder
	for _, letter := range letters {
		fmt.Fprintf(&s, format, string(letter))
	}
	return s.String()
}

func TestPagesBreakInTheRightPlaces(t *testing.T) {
	blocks := func(letters string) string { return each("<p>%s</p>", letters) }
	paragraph := func(style, letters string) string {
		return `<p style="` + style + `">` + each("%s<br>", letters) + "</p>"
	}
	rows := func(letters string) string { return each("<tr><td>%s", letters) }
	for _, c := range []struct{ name, body, want string }{
		{"empty", "", ""},
		{"table that ends with the page", `<table style="border-spacing:0 5px">` + rows("abcd") + "</table>", "abcd"},
		{"full page", blocks("abcde"), "abcde"},
		{"last margin", blocks("abcd") + `<p style="margin-bottom:50px">e</p>`, "abcde"},
		{"blocks", blocks("abcdefg"), "abcde|fg"},
		{"a line is not split", `<div style="height:10px"></div>` + blocks("abcdef"), "abcd|ef"},
		{"widows", paragraph("", "abcdef"), "abcd|ef"},
		{"three widows", paragraph("widows:3", "abcdef"), "abc|def"},
		{"orphans", blocks("abcd") + paragraph("", "efgh"), "abcd|efgh"},
		{"one orphan", blocks("abcd") + paragraph("orphans:1", "efgh"), "abcde|fgh"},
		{"break-before", blocks("a") + paragraph("break-before:page", "b"), "a|b"},
		{"break-before at the start", paragraph("break-before:page", "a"), "a"},
		{"break-after at the end", paragraph("page-break-after:always", "a") + paragraph("page-break-after:always", "b"), "a|b"},
		{"an empty breaker after a full page", blocks("abcde") + `<div style="break-after:page"></div>` + blocks("f"), "abcde|f"},
		{"a nested break", blocks("a") + `<div style="padding-top:5px">` + paragraph("break-before:page", "b") + "</div>", "a|b"},
		{"page-high sheets", each(`<div style="height:100px;break-after:page">%s</div>`, "ab"), "a|b"},
		{"break-inside", blocks("abc") + `<div style="break-inside:avoid">` + blocks("def") + "</div>", "abc|def"},
		{"break-inside, too tall", blocks("a") + `<div style="break-inside:avoid">` + blocks("bcdefg") + "</div>", "abcde|fg"},
		{"a heading stays with its text", blocks("abcd") + `<h2 style="break-after:avoid">H</h2>` + blocks("e"), "abcd|He"},
		{"a margin is not carried over", blocks("abcd") + `<p style="margin-top:70px">e</p>` + blocks("fghi"), "abcd|efghi"},
		{"header", "<table><thead>" + rows("H") + "<tbody>" + rows("abcdefghi") + "</table>", "Habcd|Hefgh|Hi"},
		{"footer", "<table><tfoot>" + rows("F") + "<tbody>" + rows("abcdef") + "</table>" + blocks("z"), "abcdF|efFz"},
		{"a header is not left alone", blocks("abcd") + "<table><thead>" + rows("H") + "<tbody>" + rows("e") + "</table>", "abcd|He"},
		{"a row is not split", "<table>" + rows("abc") + "<tr><td>d<br>e<br>f<td>g</table>", "abc|defg"},
		{"a tall row is", "<table><thead>" + rows("H") + "<tbody><tr><td>" + blocks("abcdef") + "<td>x</table>", "Habcdx|Hef"},
		{"spanned rows stay together", "<table>" + rows("abcd") + "<tr><td rowspan=2>e<td>f<tr><td>g</table>", "abcd|efg"},
		{"fixed", `<p style="position:fixed;bottom:0">F</p>` + blocks("abcdef"), "abcdeF|fF"},
		{"side by side", `<div style="display:flex"><div>` + blocks("abcdef") + `</div><div style="padding-top:10px">` + blocks("ABCDE") + "</div></div>" + blocks("z"), "abcdeABCD|fEz"},
		{"overflow", `<div style="height:100px">` + blocks("abcdefg") + "</div>", "abcde|fg"},
		{"columns", `<div style="columns:2">` + blocks("abcdefghijklmn") + "</div>" + blocks("z"), "abcdefghij|klmnz"},
	} {
		if got := textOf(paginate(t, c.body)); got != c.want {
			t.Errorf("%s: pages are %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPagesKeepEveryLineOnceAndWhole(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	for range *cases {
		words := 0
		var build func(depth int) *element
		build = func(depth int) *element {
			e := &element{tag: "div", style: g.style(20, "padding:#px", "margin:#px", "border:1px solid", "line-height:17px|23.4px|31px", "min-height:@px",
				"break-inside:avoid", "overflow:hidden", "break-after:avoid|page", "display:flex|flex;flex-direction:column|grid;grid-template-columns:1fr 1fr|table|list-item;list-style:none|block;columns:2")}
			if depth > 0 {
				e.children = g.some(1, 4, func() *element { return build(depth - 1) })
				return e
			}
			e.children = g.some(1, 5, func() *element { words++; return &element{text: fmt.Sprint(words, "<br>")} })
			return e
		}
		body := build(3).String()
		var found []string
		for i, p := range paginate(t, body) {
			found = append(found, lines(p)...)
			for _, line := range boxesOfKind(p, Line) {
				if line.Y < -0.5 || line.Bottom() > pageHeight+0.5 {
					t.Fatalf("a line is at %v on page %d of\n%s", line.Rect, i, body)
				}
			}
		}
		slices.Sort(found)
		if len(found) != words || len(slices.Compact(found)) != words {
			t.Fatalf("%d lines of %d are on the pages of\n%s", len(found), words, body)
		}
	}
}

func TestTheFirstPageCanHaveItsOwnSize(t *testing.T) {
	for _, c := range []struct {
		name, body, want string
		x, width         float32 // of the first page's content
	}{
		{"cover", `<div style="height:140px;break-after:page">C</div>` + each("<p>%s</p>", "abcdef"), "C|abcde|f", 0, 340},
		{"running text", each(`<p style="display:inline-block;vertical-align:top;width:160px">%s</p>`, "abcdefghi"), "abcdefg|hi", 20, 300},
	} {
		root, opts := styled(t, page(pageSheet, c.body), 300, pageHeight)
		opts.FirstWidth, opts.FirstHeight = 340, 140
		pages, err := Paginate(root, opts)
		if err != nil {
			t.Fatal(err)
		}
		if got, first := textOf(pages), pages[0]; got != c.want || first.X != c.x || first.Y != 0 || first.W != c.width {
			t.Errorf("%s: pages are %q, the first at %v", c.name, got, first.Rect)
		}
	}
}

func TestColumnRulesEndWithTheirColumns(t *testing.T) {
	pages := paginate(t, `<div style="columns:2;column-rule:2px solid">`+each("<p>%s</p>", "abcdefghijklmn")+"</div>")
	var heights []float32
	for _, p := range pages {
		for _, rule := range p.Children[0].Children[0].Table.Rules {
			heights = append(heights, rule.Bottom())
		}
	}
	if want := []float32{100, 40}; !slices.Equal(heights, want) {
		t.Errorf("the rules end at %v, want %v", heights, want)
	}
}

func TestTooManyPagesAreRefused(t *testing.T) {
	for _, body := range []string{`<div style="height:30000000px">a</div>`, strings.Repeat(`<div style="position:absolute;height:1500000px">a</div>`, 200)} {
		if _, err := Paginate(styled(t, body, 300, pageHeight)); err == nil {
			t.Errorf("no error for %.50s", body)
		}
	}
}
