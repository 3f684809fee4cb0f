// Package putback undoes the changes that a back end cannot prevent. It notes
// the state of guarded paths before a command, and restores it afterwards. What
// the command put there is moved aside, never deleted.
package putback

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Kind says what must stay as it is.
type Kind int

// The kinds.
const (
	// Tree is a path and all below it. If it is missing, it must stay so.
	Tree Kind = iota
	// Log is a file that autoclaw appends to while commands run.
	Log
	// Modes are the permission bits of a path and of its entries.
	Modes
	// DotEntries are the names in a folder that start with a dot, and where those that are links lead.
	DotEntries
	// GitConfig is the settings in a git config file that run programs. A task may
	// change them, and they are put back when it ends.
	GitConfig
)

// Watch is a path to keep as it is.
type Watch struct {
	Kind Kind
	Path string
	// Skip lists the paths below Path that may change.
	Skip []string
	// Mounted says that Path is mounted read-only if it exists and is no link.
	Mounted bool
	// Movable lets a Tree move with its folder, within the ticket's Lasting folders.
	Movable bool
}

// Change is what was put back.
type Change struct {
	Kind Kind
	Path string
	// Aside is where the command's version is, if there was one.
	Aside string
	// Failure is set if the path could not be put back.
	Failure string
}

// state is one watch's record of its path.
type state interface {
	// record notes the present state as the one to keep.
	record()
	// restore puts back what differs, and moves the command's files to the folder aside.
	restore(aside string) []Change
	close()
}

// Keeper holds the watches of all tasks. Tasks that share a path share its
// record, so that none takes another's change for the original.
type Keeper struct {
	// Scratch is a private folder for copies and links.
	Scratch string

	mu      sync.Mutex
	watched map[string]*watched
}

type watched struct {
	state
	kind    Kind
	tickets map[*Ticket]bool
}

// Ticket stands for the watches of one command, or for GitConfig those of one task.
type Ticket struct {
	// Lasting are the folders within which a Movable watch may move.
	Lasting []string

	keeper  *Keeper
	line    string
	aside   string
	watches []*watched
	changes []Change
}

// NewTicket returns a ticket with no watches. line is its command, and aside
// the folder for displaced files.
func (k *Keeper) NewTicket(line, aside string) *Ticket {
	return &Ticket{keeper: k, line: line, aside: aside}
}

// Add starts more watches.
func (t *Ticket) Add(watches []Watch) {
	k := t.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, watch := range watches {
		w := k.find(watch)
		if w.tickets[t] {
			continue
		}
		// With no command running, a change since the last record is the user's.
		if len(w.tickets) == 0 {
			w.record()
		} else if log, ok := w.state.(*logState); ok {
			log.catchUp()
		}
		w.tickets[t] = true
		t.watches = append(t.watches, w)
	}
}

func (k *Keeper) find(watch Watch) *watched {
	key := string(rune('0'+watch.Kind)) + watch.Path + "\x00" + strings.Join(watch.Skip, "\x00")
	if w := k.watched[key]; w != nil {
		return w
	}
	w := &watched{kind: watch.Kind, tickets: map[*Ticket]bool{}}
	switch watch.Kind {
	case Log:
		w.state = &logState{path: watch.Path, scratch: k.Scratch}
	case GitConfig:
		w.state = &configState{path: watch.Path}
	default:
		w.state = &treeState{Watch: watch, scratch: k.Scratch}
	}
	if k.watched == nil {
		k.watched = map[string]*watched{}
	}
	k.forgetIdle()
	k.watched[key] = w
	return w
}

// forgetIdle bounds the records that no ticket uses. They are kept only to spare reading the files again.
func (k *Keeper) forgetIdle() {
	const every = 1024
	if len(k.watched)%every != every-1 {
		return
	}
	maps.DeleteFunc(k.watched, func(_ string, w *watched) bool {
		if len(w.tickets) > 0 {
			return false
		}
		w.close()
		return true
	})
}

// Restore puts back what has changed, and returns the changes that count as this ticket's.
func (t *Ticket) Restore() []Change {
	t.keeper.mu.Lock()
	defer t.keeper.mu.Unlock()
	moves := moveFinder{within: t.Lasting}
	for _, w := range t.watches {
		if tree, ok := w.state.(*treeState); ok {
			tree.follow(&moves)
		}
		for _, change := range w.restore(t.aside) {
			change.Kind = w.kind
			for _, suspect := range w.suspects(change) {
				suspect.changes = append(suspect.changes, change)
			}
		}
	}
	changes := t.changes
	t.changes = nil
	return changes
}

// suspects returns the running commands that name the changed file, or else all
// of them: the kernel does not say who wrote, and none may pass for a success.
func (w *watched) suspects(change Change) []*Ticket {
	all := slices.Collect(maps.Keys(w.tickets))
	naming := slices.DeleteFunc(slices.Clone(all), func(t *Ticket) bool {
		return !strings.Contains(t.line, filepath.Base(change.Path))
	})
	if len(naming) > 0 {
		return naming
	}
	return all
}

// NewSettings returns the git settings that run programs and have been set since the last call.
func (t *Ticket) NewSettings() (names []string) {
	t.keeper.mu.Lock()
	defer t.keeper.mu.Unlock()
	for _, w := range t.watches {
		if config, ok := w.state.(*configState); ok {
			names = append(names, config.newSettings()...)
		}
	}
	return names
}

// Release ends the ticket's watches.
func (t *Ticket) Release() {
	t.keeper.mu.Lock()
	defer t.keeper.mu.Unlock()
	for _, w := range t.watches {
		delete(w.tickets, t)
	}
	t.watches = nil
}

// Close removes the copies and links.
func (k *Keeper) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.watched {
		w.close()
	}
	k.watched = nil
}
