// Package css turns HTML and its style sheets into a tree of nodes with typed,
// computed styles. Parse reads a document once, and Document.Tree styles it,
// for one moment of its animations.
//
// Whatever is written and not understood is reported as a warning.
package css

import (
	"time"

	"autoclaw/render/internal/warn"
)

// Options describes the surroundings of a document.
type Options struct {
	Width, Height float32  // the viewport, or the content area of a page
	Print         bool     // the media type is print, not screen
	Sheets        []string // applied after the document's own
	// ReadFile reads linked sheets, images and fonts. If nil, none is loaded.
	ReadFile func(path string) ([]byte, error)
	Warnings *warn.List
}

// Document is parsed HTML with its style sheets.
type Document struct{}

// Parse reads an HTML document or fragment. It fails only on input past a limit.
func Parse(source string, options Options) (*Document, error) { return &Document{}, nil }

// Still is the moment for a still picture: finite animations have ended, and
// endless ones do not apply.
const Still time.Duration = -1

// Tree returns the root of the styled tree at a moment of its animations.
func (d *Document) Tree(at time.Duration) *Node { return nil }
