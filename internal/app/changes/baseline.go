package changes

import (
	"path"
	"slices"

	"autoclaw/sandbox/snapshot"
)

// locate returns the name in the task's snapshots of a path as the task sees it.
func (t *tracker) locate(file string) (name string, ok bool) {
	if t.private != nil {
		if name, ok := relative(t.private.slot.Dir, file); ok {
			return name, true
		}
	}
	return relative(t.start.Root, file)
}

// Existed implements sandbox.Baseline.
func (t *tracker) Existed(file string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.begin(t.ctx) != nil || t.start == nil || t.startLost {
		return true
	}
	name, ok := t.locate(file)
	return !ok || name == "." || t.start.Find(name) != nil || t.start.SkippedAt(path.Dir(name)) != nil
}

// Restorable implements sandbox.Baseline.
func (t *tracker) Restorable(file string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.begin(t.ctx) != nil || t.start == nil {
		return false
	}
	name, ok := t.locate(file)
	if !ok || t.private != nil {
		return ok
	}
	if !t.history.run.Lasts() || t.start.SkippedAt(name) != nil {
		return false
	}
	if e := t.start.Find(name); e != nil && !e.Saved() {
		return false
	}
	return !slices.ContainsFunc(t.start.Below(name), func(e snapshot.Entry) bool {
		return !e.Saved() && e.Skip != snapshot.SkipCache
	})
}
