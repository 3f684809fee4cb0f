package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"autoclaw/internal/base/paths"
)

const listBufferSize = 32 << 10

// walker lists a folder for a snapshot.
type walker struct {
	ctx     context.Context
	root    string
	options *Options
	// tracked is nil if there is a previous snapshot, which has decided what to skip.
	tracked *trackedFiles
	// previous has the previous snapshot's entries that the walk has not passed yet.
	previous []Entry
	// room is the number of new entries that can still be listed.
	room    int
	entries []Entry
	buffer  []byte
}

func (w *walker) walk() error {
	children, err := list(w.root, w.buffer)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return w.add("", children)
}

// add appends the children of a folder, and all that they hold. prefix is its path and a slash, or "".
func (w *walker) add(prefix string, children []Entry) error {
	if err := context.Cause(w.ctx); err != nil {
		return err
	}
	for _, e := range children {
		name := e.Path
		e.Path = prefix + name
		before := w.previousAt(e.Path)
		known := before != nil && before.Mode.Type() == e.Mode.Type() && before.Skip != SkipUnreadable
		if known {
			e.Skip = before.Skip
		} else {
			e.Skip = w.classify(&e, name, children)
			w.room--
		}
		var inside []Entry
		switch {
		case e.Skip != NotSkipped:
			e = Entry{Path: e.Path, Mode: e.Mode, Skip: e.Skip}
		case e.IsDir():
			var err error
			inside, e.Skip, err = w.enter(e.Path, known)
			if err != nil {
				return err
			}
		case known && before.untouched(&e):
			e.ID = before.ID
		}
		w.entries = append(w.entries, e)
		if len(inside) > 0 {
			if err := w.add(e.Path+"/", inside); err != nil {
				return err
			}
		}
	}
	return nil
}

// previousAt must be asked in the order of the walk.
func (w *walker) previousAt(name string) *Entry {
	for len(w.previous) > 0 {
		switch order := comparePaths(w.previous[0].Path, name); {
		case order == 0:
			w.previous = w.previous[1:]
			return &w.options.Previous.Entries[len(w.options.Previous.Entries)-len(w.previous)-1]
		case order > 0:
			return nil
		}
		w.previous = w.previous[1:]
	}
	return nil
}

func (w *walker) classify(e *Entry, name string, siblings []Entry) Skip {
	switch {
	case e.Mode&fs.ModeIrregular != 0 || w.options.Exclude[e.Path]:
		return SkipExcluded
	case w.tracked.has(e.Path) && name != ".git":
		return NotSkipped
	}
	path := join(w.root, e.Path)
	if isKernelFolder(path) || w.options.Closed != nil && w.options.Closed(path) {
		return SkipExcluded
	}
	if e.IsDir() && isBuildFolder(name, siblings) {
		return SkipCache
	}
	return skipByName(name, e.IsDir())
}

// enter lists a folder, unless it turns out to be one to skip.
func (w *walker) enter(name string, known bool) ([]Entry, Skip, error) {
	if !known && w.room <= 0 {
		return nil, SkipTooMany, nil
	}
	children, err := list(join(w.root, name), w.buffer)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, NotSkipped, nil
	case paths.OutOfDescriptors(err):
		return nil, NotSkipped, err // That says nothing of the folder.
	case err != nil:
		return nil, SkipUnreadable, nil
	case known:
		return children, NotSkipped, nil
	case slices.ContainsFunc(children, marksCache) && !w.tracked.has(name):
		return nil, SkipCache, nil
	case len(children) > w.room:
		return nil, SkipTooMany, nil
	}
	if w.tracked != nil && slices.ContainsFunc(children, func(e Entry) bool { return e.Path == ".git" }) {
		w.tracked.add(FindRepository(join(w.root, name), ""), w.root)
	}
	return children, NotSkipped, nil
}

// join returns the real path of an entry.
func join(root, name string) string { return filepath.Join(root, filepath.FromSlash(name)) }

// walkAll calls visit for each entry below dir, and enters a folder unless it returns false.
func walkAll(dir, prefix string, buffer []byte, visit func(Entry) bool) error {
	children, err := list(dir, buffer)
	if err != nil {
		return err
	}
	for _, e := range children {
		name := e.Path
		e.Path = prefix + name
		if !visit(e) || !e.IsDir() {
			continue
		}
		err := walkAll(dir+string(filepath.Separator)+name, e.Path+"/", buffer, visit)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
