package agent

import "strings"

// maxHeld bounds the text that waits for the end of a word.
const maxHeld = 4096

// stream shows a reply's text as it arrives. A secret can be split between
// pieces, so an unfinished word is held back until it can be redacted whole.
func (r *run) stream(piece Text) {
	if r.host.observe == nil {
		return
	}
	if piece.Reasoning != r.held.Reasoning || len(r.held.Delta) > maxHeld {
		r.flushStream()
	}
	text := r.held.Delta + piece.Delta
	whole := strings.TrimRightFunc(text, func(c rune) bool { return c > ' ' && c <= '~' })
	r.held = Text{text[len(whole):], piece.Reasoning}
	if whole != "" {
		r.emit(Text{r.redact(whole), piece.Reasoning})
	}
}

func (r *run) flushStream() {
	if r.held.Delta != "" {
		r.emit(Text{r.redact(r.held.Delta), r.held.Reasoning})
	}
	r.held = Text{}
}
