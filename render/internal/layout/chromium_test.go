package layout

import (
	"math/rand/v2"
	"slices"
	"testing"

	"autoclaw/render/internal/chromium"
)

// Without a background, Chromium reports the bounds of a span's children as its own.
const referenceSheet = `span{background:#eee}body{margin:0;width:600px;display:flow-root;font:16px "Liberation Sans";font-kerning:none;text-rendering:geometricPrecision}`

// reference compares layouts with Chromium's.
type reference struct {
	*testing.T
	browser *chromium.Browser
}

func newReference(t *testing.T) reference {
	browser := chromium.Start(t)
	browser.Load(page(referenceSheet, ""), viewportWidth, viewportHeight)
	return reference{t, browser}
}

// compare returns how each body's layout differs from Chromium's.
func (r reference) compare(bodies []string) []string {
	differences := make([]string, len(bodies))
	for i, want := range r.browser.Boxes(bodies...) {
		differences[i] = difference(r.T, referenceSheet, bodies[i], want)
	}
	return differences
}

// simplify removes from a document all that is not needed for it to differ.
func (r reference) simplify(root *element) {
	for changed := true; changed; {
		changed = r.simplifyElement(root, root)
	}
}

func (r reference) simplifyElement(root, e *element) bool {
	differs := func() bool { return r.compare([]string{root.String()})[0] != "" }
	changed := dropEach(&e.children, func() bool { return (e.tag != "span" || len(e.children) > 0) && differs() })
	for _, child := range e.children {
		changed = r.simplifyElement(root, child) || changed
	}
	return dropEach(&e.style, differs) || changed
}

func dropEach[T any](list *[]T, stillDiffers func() bool) (changed bool) {
	for i := len(*list) - 1; i >= 0; i-- {
		whole := *list
		if *list = slices.Delete(slices.Clone(whole), i, i+1); stillDiffers() {
			changed = true
		} else {
			*list = whole
		}
	}
	return changed
}

func TestRandomLayoutsMatchChromium(t *testing.T) {
	browser := newReference(t).browser
	for _, kind := range documentKinds() {
		t.Run(kind.name, func(t *testing.T) {
			r, g := reference{t, browser}, generator{rand.New(rand.NewPCG(*seed, 0))}
			documents := g.some(*cases, *cases, func() *element { return kind.make(g) })
			var bodies []string
			for _, document := range documents {
				bodies = append(bodies, document.String())
			}
			var failed []*element
			for i, diff := range r.compare(bodies) {
				if diff != "" {
					failed = append(failed, documents[i])
				}
			}
			t.Logf("%d of %d match", len(bodies)-len(failed), len(bodies))
			if len(failed)*100 <= len(bodies) && !*strict {
				return
			}
			for _, document := range failed[:min(len(failed), 12)] {
				r.simplify(document)
				t.Errorf("%s\n%s", r.compare([]string{document.String()})[0], document)
			}
		})
	}
}
