package sandbox

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"autoclaw/internal/base/paths"
)

// history answers the gate's questions about a task's files.
type history struct{ *Handle }

// Made implements gate.History. The baseline knows what was there, but only the
// time of birth tells a new file from an old one that was moved.
func (h history) Made(path string) bool {
	born, err := paths.Birth(h.rules.Actual(path))
	inFolder := paths.Inside(path, h.Dir())
	othersWrite := h.sharesFolder() || h.box.config.AtOnce && !inFolder
	switch {
	case os.IsNotExist(err):
		return true
	case err == nil && born.Before(h.since.Add(-paths.ClockTick)):
		return false
	case othersWrite && !h.box.authors.isOnly(h.since, path):
		return false
	case h.baseline != nil && inFolder:
		return !h.baseline.Existed(path)
	}
	return err == nil
}

// Restorable implements gate.History. A new file that the task did not make is
// another's, or was moved here, and the snapshot does not have it at this path.
func (h history) Restorable(path string) bool {
	return h.baseline != nil && h.baseline.Existed(path) && h.baseline.Restorable(path)
}

// startingHistory is that of a task that has done nothing yet, and whose
// snapshot will have each file.
type startingHistory struct{}

func (startingHistory) Made(string) bool       { return false }
func (startingHistory) Restorable(string) bool { return true }

// sharesFolder reports whether other tasks may be working in the task's folder.
func (h *Handle) sharesFolder() bool { return h.box.config.AtOnce && !h.isolated && !h.ownDir }

// sharedCheckout returns the top of the task's git checkout, if other tasks may be working in it.
func (h *Handle) sharedCheckout() string {
	top := h.rules.Repo.Top
	if !h.box.config.AtOnce || h.isolated || h.ownDir && top == h.Dir() {
		return ""
	}
	return top
}

// noteWrites records what a call is about to write, where tasks share a folder.
func (h *Handle) noteWrites(names []string) {
	if h.away != nil {
		h.away.noteWrites(names)
		return
	}
	if !h.sharesFolder() {
		return
	}
	for _, name := range names {
		if path := paths.Real(h.Abs(name)); paths.Inside(path, h.Dir()) {
			h.box.authors.add(h.since, path)
		}
	}
}

// authors knows which of the tasks that share a folder made each new file or
// folder in it. A task and its subagents are known by their common start.
type authors struct {
	mu sync.Mutex
	// byPath has the zero time for a path in which several tasks have written.
	byPath map[string]time.Time
}

// maxAuthors bounds a long-lived process's memory. A path that is forgotten is nobody's.
const maxAuthors = 100_000

func (a *authors) add(task time.Time, path string) {
	made := topmostAbsent(path)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byPath == nil || len(a.byPath) >= maxAuthors {
		a.byPath = map[string]time.Time{}
	}
	for p := path; p != filepath.Dir(p); p = filepath.Dir(p) {
		author, known := a.byPath[p]
		if known && !author.Equal(task) {
			a.byPath[p] = time.Time{}
		} else if p == made {
			a.byPath[p] = task
		}
	}
}

// isOnly reports whether task made path or a folder above it, and no other has written there.
func (a *authors) isOnly(task time.Time, path string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for p := path; p != filepath.Dir(p); p = filepath.Dir(p) {
		if author, known := a.byPath[p]; known {
			return author.Equal(task)
		}
	}
	return false
}

// topmostAbsent returns the first folder that writing path would make, path
// itself if only that is new, or "" if it exists.
func topmostAbsent(path string) (absent string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			break
		}
		absent = path
	}
	return absent
}
