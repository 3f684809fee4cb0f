// Package markdown turns GitHub's Markdown into a styled HTML document.
package markdown

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	htmlrenderer "github.com/yuin/goldmark/v2/renderer/html"
	"go.yaml.in/yaml/v3"
	xhtml "golang.org/x/net/html"

	"autoclaw/internal/base/text"
	"autoclaw/render/internal/codes"
)

//go:embed style.css
var style string

// TableNumber is the attribute that numbers a document's tables. With a dash and the number it is also
// a table's class, which is quicker to match. The variable --table-scale sizes a table's text.
const TableNumber = "data-markdown-table"

// IsFile reports whether a path is named like a Markdown file.
func IsFile(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".md" || extension == ".markdown"
}

var newParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithAutoHeadingID(), parser.WithAttribute(), parser.WithIDGenerator(headingIDs{}),
		parser.WithExtensions(extension.NewGFMParser(), extension.NewFootnoteParser()),
	)
})

var newRenderer = sync.OnceValue(func() htmlrenderer.Renderer {
	// HTML is let through, since the same author could have given an HTML template.
	return htmlrenderer.New(
		htmlrenderer.WithUnsafe(),
		htmlrenderer.WithNodeRendererDecorator(ast.KindImage, keepCodeText),
		htmlrenderer.WithExtensions(extension.NewGFMHTMLRenderer(), extension.NewFootnoteHTMLRenderer()),
	)
})

// keepCodeText writes the image of a QR code or a barcode itself, since its text must not be percent-encoded.
func keepCodeText(next htmlrenderer.NodeRenderer) htmlrenderer.NodeRenderer {
	render := func(w io.Writer, source []byte, n ast.Node, entering bool, c renderer.Context) (ast.WalkStatus, error) {
		image, isImage := n.(*ast.Image)
		if !isImage || !entering || !codes.Is(image.Destination.Value(source)) {
			return next.Render(w, source, n, entering, c)
		}
		_, err := fmt.Fprintf(w, `<img src="%s">`, html.EscapeString(image.Destination.Value(source)))
		return ast.WalkSkipChildren, err
	}
	return htmlrenderer.NodeRendererFunc(render)
}

// headingIDs makes ids as GitHub does, so that a document's own #links work.
type headingIDs struct{}

// Generate implements parser.IDGenerator.
func (headingIDs) Generate(heading []byte, _ ast.NodeKind) []byte {
	return bytes.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M):
			return unicode.ToLower(r)
		}
		return -1
	}, bytes.TrimSpace(heading))
}

// ToHTML returns the document for source. Its title is that of the front matter, or else the first heading.
func ToHTML(source string) (string, error) {
	source = strings.ReplaceAll(strings.TrimPrefix(source, "\uFEFF"), "\r\n", "\n")
	front, source := cutFrontMatter(source)
	var body strings.Builder
	if err := newRenderer().Render(&body, []byte(source), newParser().Parse([]byte(source))); err != nil {
		return "", fmt.Errorf("the Markdown cannot be read: %w", err)
	}
	var page strings.Builder
	page.WriteString("<!doctype html><html")
	write := func(format, value string) {
		if value != "" {
			fmt.Fprintf(&page, format, html.EscapeString(value))
		}
	}
	write(` lang="%s"`, front.field("lang"))
	page.WriteString(">")
	write("<title>%s</title>", cmp.Or(front.field("title"), firstHeading(body.String())))
	for _, name := range []string{"author", "description", "keywords"} {
		write(`<meta name="`+name+`" content="%s">`, front.field(name))
	}
	page.WriteString("<style>" + style + "</style><body>")
	if !strings.Contains(body.String(), "<h1") {
		write("<h1>%s</h1>", front.field("title"))
	}
	for i, part := range strings.Split(body.String(), "<table>") {
		if i > 0 {
			fmt.Fprintf(&page, `<table class="%s-%d" %[1]s="%d">`, TableNumber, i)
		}
		page.WriteString(part)
	}
	return page.String(), nil
}

// frontMatter is the YAML between two lines of --- at the start of a file.
type frontMatter map[string]yaml.Node

// cutFrontMatter leaves the source whole if the lines are only rules around ordinary text.
func cutFrontMatter(source string) (front frontMatter, rest string) {
	after, opened := strings.CutPrefix(source, "---\n")
	block, rest, closed := strings.Cut(after+"\n", "\n---\n")
	if !opened || !closed || yaml.Unmarshal([]byte(block), &front) != nil || len(front) == 0 {
		return nil, source
	}
	return front, rest
}

// field returns a value as it was typed, or a list's with commas.
func (f frontMatter) field(name string) string {
	node := f[name]
	if node.Kind != yaml.SequenceNode {
		return node.Value
	}
	var values []string
	for _, item := range node.Content {
		values = append(values, item.Value)
	}
	return strings.Join(values, ", ")
}

func firstHeading(body string) string {
	_, heading, _ := strings.Cut(body, "<h1")
	heading, _, _ = strings.Cut(heading, "</h1>")
	var title strings.Builder
	tokens := xhtml.NewTokenizer(strings.NewReader("<h1" + heading))
	for kind := tokens.Next(); kind != xhtml.ErrorToken; kind = tokens.Next() {
		if kind == xhtml.TextToken {
			title.Write(tokens.Text())
		}
	}
	return text.OneLine(title.String())
}
