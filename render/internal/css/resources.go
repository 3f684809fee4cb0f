package css

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"autoclaw/render/internal/codes"
	"autoclaw/render/internal/picture"
	"autoclaw/render/internal/text"
)

// Limits on a document's images.
const (
	maxImageDepth = 3 // SVG images inside each other
	maxPixels     = 4 * picture.MaxPixels
)

func isRemote(address string) bool {
	hasScheme := strings.Contains(address[:min(len(address), 10)], "://")
	return strings.HasPrefix(address, "//") || hasScheme && !strings.HasPrefix(address, "file:")
}

// read returns the bytes at an address, which is a data URI, a local file or a download.
func (d *Document) read(address string) ([]byte, error) {
	address = strings.TrimSpace(address)
	switch {
	case strings.HasPrefix(address, "data:"):
		return decodeData(address)
	case isRemote(address) && d.options.Fetch != nil:
		return d.downloads.get(address)
	case isRemote(address):
		return nil, errors.New("rendering never uses the network unasked; give --fetch, or use a local copy")
	case address == "":
		return nil, errors.New("its address is empty")
	case d.options.ReadFile == nil:
		return nil, errors.New("files cannot be read from here")
	}
	name := strings.TrimPrefix(address, "file://")
	if len(name) > 2 && name[0] == '/' && name[2] == ':' { // file:///C:/…
		name = name[1:]
	}
	// Authors write both paths and URLs, which differ in what '%', '?' and '#' mean.
	data, err := d.options.ReadFile(name)
	end := strings.IndexAny(name+"?", "?#")
	if errors.Is(err, fs.ErrNotExist) && (end < len(name) || strings.Contains(name, "%")) {
		return d.options.ReadFile(string(percentDecode(name[:end])))
	}
	return data, err
}

func decodeData(address string) ([]byte, error) {
	header, payload, _ := strings.Cut(address, ",")
	data := percentDecode(payload)
	if !strings.HasSuffix(header, ";base64") {
		return data, nil
	}
	return base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(bytes.Join(bytes.Fields(data), nil), "="))
}

// percentDecode leaves a stray '%' alone, as browsers do and net/url does not.
func percentDecode(s string) []byte {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				b = byte(n)
				i += 2
			}
		}
		out = append(out, b)
	}
	return out
}

// loadImage returns an empty image, and warns, if it cannot load one.
func (d *Document) loadImage(address string) *Image {
	if d.images[address] == nil {
		image, err := d.decodeImage(address)
		d.images[address] = cmp.Or(image, &Image{})
		d.failures[address] = err
	}
	// Each use warns, since the first may have been on an element that is not displayed.
	if err := d.failures[address]; err != nil {
		d.warn("the image %s was not loaded: %v", brief(address), err)
	}
	return d.images[address]
}

func (d *Document) decodeImage(address string) (*Image, error) {
	if codes.Is(address) {
		drawing, err := codes.SVG(address)
		if err != nil {
			return nil, err
		}
		return d.decodeSVG(drawing)
	}
	data, err := d.read(address)
	if err != nil {
		return nil, err
	}
	p, err := d.options.Cache.picture(data)
	if errors.Is(err, picture.ErrFormat) {
		return d.decodeSVG(data)
	}
	if err != nil {
		return nil, err
	}
	pixels := p.Width * p.Height
	if d.options.Print && p.WholeJPEG() { // a PDF seldom needs it decoded
		pixels /= 16
	}
	if d.pixels += pixels; d.pixels > maxPixels {
		return nil, fmt.Errorf("the document's images are over %d megapixels in all; scale them down", maxPixels>>20)
	}
	width, height := float32(p.Width), float32(p.Height)
	return &Image{Picture: p, Width: width, Height: height, Ratio: width / height}, nil
}

func (d *Document) decodeSVG(data []byte) (*Image, error) {
	errFormat := errors.New("not a PNG, JPEG, GIF, WebP or SVG image")
	source, err := Decode("the file", data)
	start := bytes.Index(source, []byte("<svg"))
	if err != nil || start < 0 || d.depth == maxImageDepth || d.nodes > MaxNodes {
		return nil, errFormat
	}
	// As in a browser, an image reaches no file and none of the page's styles.
	options := Options{
		Width: d.options.Width, Height: d.options.Height,
		Fonts: d.options.Fonts, Cache: d.options.Cache, Warnings: d.options.Warnings,
	}
	inner, err := parseAt(expandEntities(string(source[:start]), string(source[start:])), options, d.depth+1)
	if err != nil {
		return nil, err
	}
	if d.nodes += inner.nodes; d.nodes > MaxNodes {
		return nil, tooManyNodes()
	}
	for node := inner.Tree(Still); len(node.Children) > 0; {
		if node = node.Children[0]; node.Tag == "svg" {
			node.Parent = nil
			return node.Image, nil
		}
	}
	return nil, errFormat
}

// expandEntities replaces the references to the entities that a doctype declares, as drawing programs write them.
// An entity's own value is not searched, so a small file cannot become a huge one.
func expandEntities(doctype, source string) string {
	const maxGrowth = 16 << 20
	var pairs []string
	growth := 0
	for _, declaration := range strings.Split(doctype, "<!ENTITY")[1:] {
		start := strings.IndexAny(declaration, `"'`)
		if start < 0 || len(pairs) > 20_000 {
			continue
		}
		reference := "&" + strings.TrimSpace(declaration[:start]) + ";"
		value, _, _ := strings.Cut(declaration[start+1:], declaration[start:start+1])
		pairs = append(pairs, reference, value)
		growth = max(growth, len(value))
	}
	if pairs == nil || growth*strings.Count(source, "&") > maxGrowth {
		return source
	}
	return strings.NewReplacer(pairs...).Replace(source)
}

// svgImage measures an <svg> element.
func (d *Document) svgImage(node *Node, s *state) *Image {
	c := computer{state: s, doc: d}
	size := func(name string) float32 {
		if l, ok := one((*computer).userLength)(&c, tokenize(node.Attr(name))); ok && l.IsFixed() {
			return max(l.Px, 0)
		}
		return 0
	}
	image := &Image{SVG: node, Width: size("width"), Height: size("height")}
	box, _ := spaceList((*computer).number)(&c, withoutCommas(tokenize(node.Attr("viewBox"))))
	switch {
	case image.Width > 0 && image.Height > 0:
		image.Ratio = image.Width / image.Height
	case len(box) == 4 && box[2] > 0 && box[3] > 0:
		image.Ratio = box[2] / box[3]
	}
	return image
}

// addFonts loads the first usable source of each @font-face rule.
// One that no element names is not downloaded, and gives no warning.
func (d *Document) addFonts(styles map[string]*matched) {
	if d.options.Fonts == nil || len(d.fontFaces) == 0 {
		return
	}
	inUse := d.familiesInUse(styles)
	c := d.plainComputer()
	for _, rule := range d.fontFaces {
		var face text.FontFace
		var sources []value
		var ignored []string
		for _, w := range parseDeclarations(rule.body) {
			switch w.name {
			case "font-family":
				face.Family, _ = parseFamily(c, w.values)
			case "src":
				sources = w.values
			case "font-style":
				face.Italic = !isOnly(w.values, "normal")
			case "font-weight":
				if weights, ok := spaceList((*computer).fontWeight)(c, w.values); ok {
					face.WeightMin, face.WeightMax = weights[0], weights[len(weights)-1]
				}
			case "unicode-range":
				face.Ranges = parseRanges(format(w.values))
			case "font-display", "font-stretch":
			default:
				ignored = append(ignored, w.name)
			}
		}
		if !strings.Contains(inUse, strings.ToLower(face.Family)) {
			local := slices.DeleteFunc(slices.Clone(sources), func(v value) bool { return isRemote(v.text) })
			_ = d.addFont(face, local) // A header or footer may still name it.
			continue
		}
		for _, name := range ignored {
			d.warn("%s in @font-face is not supported and was ignored", brief(name))
		}
		if err := d.addFont(face, sources); err != nil {
			d.warn("the font %q was not loaded: %v", brief(face.Family), err)
		}
	}
}

func (d *Document) addFont(face text.FontFace, sources []value) error {
	err := errors.New("it is not installed and has no url()")
	for _, source := range sources {
		name, ok := parseFamily(nil, source.args)
		if ok && source.isCall("local") && d.options.Fonts.AddLocal(name, face) {
			return nil
		}
		if source.kind != kindURL {
			continue
		}
		var data []byte
		data, err = d.read(source.text)
		if err == nil {
			err = d.options.Fonts.Add(data, face)
		}
		if err == nil {
			return nil
		}
	}
	return err
}

func parseRanges(list string) (ranges [][2]rune) {
	for item := range strings.SplitSeq(strings.ToLower(list), ",") {
		first, last, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(item), "u+"), "-")
		if !found {
			first, last = strings.ReplaceAll(first, "?", "0"), strings.ReplaceAll(first, "?", "f")
		}
		low, lowErr := strconv.ParseInt(first, 16, 32)
		high, highErr := strconv.ParseInt(last, 16, 32)
		if lowErr == nil && highErr == nil {
			ranges = append(ranges, [2]rune{rune(low), rune(high)})
		}
	}
	return ranges
}
