// Package warn collects what a template's author must know about a render:
// whatever was asked for and not drawn.
package warn

import (
	"fmt"
	"slices"
	"sync"
)

// limit keeps a badly broken template from flooding its author's context.
const limit = 40

// List is an ordered set of warnings. The zero value is ready, it is safe for
// concurrent use, and a nil List discards everything.
type List struct {
	mu       sync.Mutex
	messages []string
	full     bool
}

// Add records a warning, unless the same text is already there.
func (l *List) Add(format string, args ...any) {
	if l == nil {
		return
	}
	message := fmt.Sprintf(format, args...)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case slices.Contains(l.messages, message):
	case len(l.messages) == limit:
		l.full = true
	default:
		l.messages = append(l.messages, message)
	}
}

// Messages returns the warnings in the order in which they first occurred.
func (l *List) Messages() []string {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	messages := slices.Clone(l.messages)
	if l.full {
		messages = append(messages, "more warnings were left out")
	}
	return messages
}
