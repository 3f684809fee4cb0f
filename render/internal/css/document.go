// Package css turns HTML and its style sheets into a tree of nodes with typed,
// computed styles. Parse reads a document and matches its selectors once, and
// Document.Tree styles it for one moment of its animations.
//
// Each property is one entry of a registry that binds a parser to a field (see
// property.go). Elements that match the same rules under the same parent share
// one Style, so a long table costs little more than one row.
//
// Whatever is written and not understood is reported as a warning.
package css

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/html"

	"autoclaw/internal/base/hint"
	"autoclaw/render/internal/tailwind"
	"autoclaw/render/internal/text"
	"autoclaw/render/internal/warn"
)

// Limits on a document.
const (
	MaxNodes = 1_000_000
	// maxMatchSteps is a few seconds of matching selectors and computing styles.
	maxMatchSteps = 200_000_000
	// maxStyles bounds the memory of styles that no two elements share.
	maxStyles = 300_000
)

// Options describes the surroundings of a document.
type Options struct {
	Width, Height float32  // the viewport, or the content area of a page
	Print         bool     // the media type is print, not screen
	Sheets        []string // applied after the document's own
	SheetDir      string   // where the relative addresses of Sheets start, if not where the document's do
	// ReadFile reads linked sheets, images and fonts. If nil, none is loaded.
	ReadFile func(path string) ([]byte, error)
	// Fetch downloads those that are on the network, several at once. If nil, none is.
	Fetch func(address string) ([]byte, error)
	// Fonts receives the @font-face rules, and measures units such as ch. It may be nil.
	Fonts    *text.Set
	Cache    *Cache // may be nil
	Warnings *warn.List
}

// Document is parsed HTML with its style sheets. It is not safe for concurrent use.
type Document struct {
	options  Options
	root     *element
	title    string
	meta     map[string]string
	fragment bool // it has no doctype
	nodes    int
	byID     map[string]*element
	sources  []*element // the elements that bring in styles or scripts
	depth    int        // how many SVG images this document is inside

	rules      ruleIndex
	order      int
	imports    int
	layers     map[string]int
	registered map[string]registration
	keyframes  map[string]*keyframes
	fontFaces  []*item
	pageRules  []*pageRule
	tailwindUse
	theme *tailwind.Theme // nil unless Tailwind is used

	styling  styling
	names    map[string]bool  // its tags, .classes and #ids, once a warning needs them
	failures map[string]error // of images, by address

	downloads prefetcher

	origin *state // the parent of the root
	images map[string]*Image
	// load is loadImage. Calling that by name would make the registry of properties depend on itself.
	load          func(address string) *Image
	pixels        int // in all its raster images
	substitutions int // how many more values var() may bring in
	moves         bool
	setsStrings   bool
	targets       map[string]*target // by id, those that generated content refers to
}

// Parse reads an HTML document or fragment. It fails only on input past a limit.
func Parse(source string, options Options) (*Document, error) { return parseAt(source, options, 0) }

func parseAt(source string, options Options, depth int) (*Document, error) {
	if strings.Count(source, "<") > 2*MaxNodes {
		return nil, tooManyNodes()
	}
	// The doctype keeps a fragment out of quirks mode.
	withDoctype := strings.NewReader("<!doctype html>" + source)
	tree, err := html.ParseWithOptions(withDoctype, html.ParseOptionEnableScripting(false))
	if err != nil {
		err = fmt.Errorf("the HTML cannot be read: %w", err)
		return nil, hint.Wrap(err, "close each element, and nest them fewer than 512 deep")
	}
	d := &Document{
		options: options, depth: depth, substitutions: maxSubstitutions,
		byID: map[string]*element{}, layers: map[string]int{}, registered: map[string]registration{},
		keyframes: map[string]*keyframes{}, images: map[string]*Image{}, failures: map[string]error{},
		meta:  map[string]string{},
		rules: ruleIndex{byKey: make(map[ruleKey][]*rule, 128)},
	}
	d.fragment = !strings.Contains(strings.ToLower(source[:min(len(source), 1024)]), "<!doctype")
	d.load = d.loadImage
	d.downloads.fetch = options.Fetch
	d.targets = map[string]*target{}
	d.Resize(options.Width, options.Height)
	for node := range tree.ChildNodes() {
		if node.Type == html.ElementNode {
			d.root = d.adopt(node, nil)
		}
	}
	if d.nodes > MaxNodes {
		return nil, tooManyNodes()
	}
	d.addSheets()
	d.addUtilities()
	s := styler{
		matcher: matcher{steps: maxMatchSteps, counts: map[siblingTest][]int32{}},
		doc:     d, known: map[string]*matched{}, inline: map[inlineKey]*rule{}, paths: map[stylePath]int{},
		movesShapes: d.moveShapes(),
	}
	s.style(d.root, 0)
	d.addFonts(s.known)
	if s.steps < 0 || len(s.paths) > maxStyles {
		return nil, hint.Wrap(errors.New("the styles are too complex for a document of this size"),
			"use simple class selectors in place of :has(), ~ and style attributes that all differ, "+
				"or split the document")
	}
	return d, nil
}

func tooManyNodes() error {
	return hint.Wrap(fmt.Errorf("the document has more than %d nodes", MaxNodes), "split it into several documents")
}

// Resize changes what viewport units refer to, as when @page sets the paper.
func (d *Document) Resize(width, height float32) {
	d.options.Width, d.options.Height = width, height
	origin := *initialState()
	d.origin = &origin
}

// Title returns the text of the document's title element.
func (d *Document) Title() string { return d.title }

func (d *Document) warn(format string, args ...any) {
	switch {
	case d == nil:
	case d.styling.active:
		d.styling.held = append(d.styling.held, heldWarning{d.styling.property, fmt.Sprintf(format, args...)})
	default:
		d.options.Warnings.Add(format, args...)
	}
}

// adopt wraps an element and its descendants.
func (d *Document) adopt(node *html.Node, parent *element) *element {
	e := &element{Node: node, tag: strings.ToLower(node.Data), parent: parent}
	for _, a := range node.Attr {
		switch a.Key {
		case "id":
			if e.id = a.Val; d.byID[e.id] == nil {
				d.byID[e.id] = e
			}
		case "class":
			e.classes = strings.Fields(a.Val)
		case "tw":
			d.hasAttribute = true
		}
	}
	switch e.tag {
	case "style", "link", "script":
		d.sources = append(d.sources, e)
	case "title":
		if d.title == "" && node.Namespace == "" {
			d.title = strings.Join(strings.Fields(e.text()), " ")
		}
	case "img":
		d.downloads.note(e.attr("src"))
	case "meta":
		d.meta[strings.ToLower(e.attr("name")+e.attr("http-equiv"))] = strings.TrimSpace(e.attr("content"))
	case "template":
		return e
	}
	var previous *element
	for child := range node.ChildNodes() {
		d.nodes++
		if child.Type == html.ElementNode {
			next := d.adopt(child, e)
			next.index = int32(len(e.children))
			next.previous = previous
			e.children = append(e.children, next)
			previous = next
		}
	}
	countTypes(e.children)
	return e
}

func countTypes(siblings []*element) {
	counts := map[string]int32{}
	for _, e := range siblings {
		e.typeIndex = counts[e.tag]
		counts[e.tag]++
	}
	for _, e := range siblings {
		e.typeCount = counts[e.tag]
	}
}

// text returns the text directly inside an element.
func (e *element) text() string {
	var out strings.Builder
	for child := range e.ChildNodes() {
		if child.Type == html.TextNode {
			out.WriteString(child.Data)
		}
	}
	return out.String()
}

func (d *Document) addSheets() {
	d.addItems(browserSheet(), layer{rank: layerBrowser})
	if d.hasAttribute {
		d.useTailwind("", false)
	}
	for _, e := range d.sources {
		switch {
		case e.tag == "script":
			d.addScript(e)
		case !d.mediaMatches(tokenize(e.attr("media"))):
		case e.tag == "style":
			d.addSheet(e.text(), "", unlayered)
		case among("stylesheet", strings.ToLower(e.attr("rel"))):
			d.addImport(e.attr("href"), nil, unlayered)
		}
	}
	for _, source := range d.options.Sheets {
		d.addSheet(source, d.options.SheetDir, unlayered)
	}
}

func (d *Document) addScript(e *element) {
	switch source := e.attr("src"); {
	case namesTailwind(source):
		d.useTailwind(source, true)
	case isInertScript(e) || d.addTailwindConfig(e.text()):
	default:
		d.warn("scripts do not run; write their result as HTML, and charts and icons as inline SVG")
	}
}
