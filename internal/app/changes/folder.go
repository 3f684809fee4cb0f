package changes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/text"
	"autoclaw/sandbox/snapshot"
)

// maxIdleFolders bounds the snapshots that stay in memory for a folder's next task.
const maxIdleFolders = 8

// folder is a folder that tasks work in directly.
type folder struct {
	history *history
	root    string
	// holders is guarded by the history's mutex.
	holders int

	mu sync.Mutex
	// working counts the tasks that have had an effect. While there are any, period
	// is the state before the first, and they share it.
	working int
	period  saved
	// found is the state before the first period.
	found  *snapshot.Tree
	latest *snapshot.Tree
	warned bool
	// marked says that the period has its [unended] file.
	marked bool
}

// saved is a tree that is in the store.
type saved struct {
	*snapshot.Tree
	id snapshot.ID
}

func (h *history) save(tree *snapshot.Tree) (saved, error) {
	id, err := h.store.Save(tree)
	return saved{tree, id}, err
}

// holdFolder returns the folder at root, which the caller must release.
func (h *history) holdFolder(root string) *folder {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.folders[root]
	if f == nil {
		f = &folder{history: h, root: root}
		h.folders[root] = f
	}
	h.idle = slices.DeleteFunc(h.idle, func(idle string) bool { return idle == root })
	f.holders++
	return f
}

func (f *folder) release() {
	h := f.history
	h.mu.Lock()
	defer h.mu.Unlock()
	h.periods++
	f.holders--
	if f.holders > 0 {
		return
	}
	h.idle = append(h.idle, f.root)
	if len(h.idle) > maxIdleFolders {
		delete(h.folders, h.idle[0])
		h.idle = h.idle[1:]
	}
}

// current takes a snapshot.
func (f *folder) current(ctx context.Context) (*snapshot.Tree, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.take(ctx)
}

func (f *folder) take(ctx context.Context) (*snapshot.Tree, error) {
	tree, err := f.history.take(ctx, f.root, f.latest, 0)
	if err == nil {
		f.latest = tree
	}
	return tree, err
}

// enter returns the state that a task starts from, once that is on disk. Unless
// fresh is set, it is that of the tasks which are already at work.
func (f *folder) enter(ctx context.Context, fresh bool, notify func(string)) (saved, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.working > 0 && !fresh {
		f.working++
		return f.period, nil
	}
	tree, err := f.take(ctx)
	if err != nil {
		return saved{}, err
	}
	start, err := f.history.save(tree)
	if err != nil {
		return saved{}, err
	}
	if f.working == 0 {
		f.period = start
		f.found = cmp.Or(f.found, tree)
		if err := f.history.note(logLine{Folder: f.root, Before: start.id}); err != nil {
			return saved{}, err
		}
	}
	if len(tree.Entries) > 0 {
		if err := f.history.sync(); err != nil {
			return saved{}, err
		}
	}
	if warning := leftOut(tree); warning != "" && !f.warned {
		f.warned = true
		notify(warning)
	}
	f.working++
	return start, nil
}

func (h *history) sync() error {
	if err := h.store.Sync(); err != nil {
		return err
	}
	return h.log.Sync()
}

// leave closes the period if the task was its last. end is the folder's state now, or nil.
func (f *folder) leave(ctx context.Context, end *snapshot.Tree) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.working--
	if f.working > 0 {
		return nil
	}
	if f.marked {
		f.marked = false
		_ = os.Remove(f.history.disputes.unendedFile(f.root)) // One that is left only makes a check stricter.
	}
	if end == nil {
		var err error
		end, err = f.take(ctx)
		if err != nil {
			return err
		}
	}
	h := f.history
	if h.run.Kept() {
		for _, change := range snapshot.Diff(f.period.Tree, end) {
			_ = h.store.Keep(change.Old) // Undo says what it lacks.
		}
	}
	after, err := h.save(end)
	if err != nil {
		return err
	}
	return h.note(logLine{Folder: f.root, Before: f.period.id, After: after.id})
}

// leftOut says what a snapshot lacks because of its limits, or returns "".
func leftOut(tree *snapshot.Tree) string {
	var files, folders []string
	for i := range tree.Entries {
		switch e := &tree.Entries[i]; {
		case e.Skip == snapshot.SkipTooMany:
			folders = append(folders, e.Path)
		case e.Skip == snapshot.NotSkipped && !e.Saved():
			files = append(files, e.Path)
		}
	}
	var parts []string
	if len(files) > 0 {
		parts = append(parts, fmt.Sprintf("undo cannot restore %s that cannot be read or would pass %d MB (%s)",
			text.Plural(len(files), "file"), snapshot.MaxBytes>>20, listSome(files)))
	}
	if len(folders) > 0 {
		parts = append(parts, fmt.Sprintf("changes are not followed in %s that would pass %d entries (%s)",
			text.Plural(len(folders), "folder"), snapshot.MaxEntries, listSome(folders)))
	}
	if len(parts) == 0 {
		return ""
	}
	return "the snapshot of " + tree.Root + " is not whole: " + strings.Join(parts, "; ")
}

// listSome names the first few, and counts the rest.
func listSome(names []string) string {
	const shown = 10
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
