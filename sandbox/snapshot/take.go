package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"
)

// The limits of a snapshot.
const (
	// MaxEntries is the default number of new entries that a snapshot lists.
	MaxEntries = 200_000
	// MaxBytes is the new content that one snapshot saves, smallest files first.
	// What git already has does not count.
	MaxBytes = 512 << 20
	// Once a store holds maxStoreBytes, it saves only the files up to alwaysSaved.
	maxStoreBytes = 1 << 30
	alwaysSaved   = 256 << 10
	// reuseAbove is the content to read from which an earlier run's snapshot is worth loading.
	reuseAbove = 4 << 20
)

// Options say what a snapshot leaves out, and what it can build on.
type Options struct {
	// Previous is an earlier snapshot of the folder in the same store. Files that
	// are untouched since are not read, and what it skipped is skipped again.
	Previous *Tree
	// Earlier, if set, returns a snapshot of the folder in another store, or nil.
	// It is called if there is no Previous and much to read, and its content is shared.
	Earlier func() (*Store, *Tree)
	// ShareFor, if set, is the age from which the content of that store is saved anew.
	ShareFor time.Duration
	// Exclude has paths relative to the folder, and Closed is asked of real paths that git does not track.
	Exclude map[string]bool
	Closed  func(path string) bool
	// Home is a folder whose repository, which holds the user's dot files, is not the folder's.
	Home string
	// MaxEntries and MaxBytes replace the defaults.
	MaxEntries int
	MaxBytes   int64
}

// Take notes the state of the folder at a real path. One that is missing is empty.
func (s *Store) Take(ctx context.Context, root string, options Options) (*Tree, error) {
	began := time.Now()
	w := &walker{
		ctx:     ctx,
		root:    root,
		options: &options,
		room:    cmp.Or(options.MaxEntries, MaxEntries),
		buffer:  make([]byte, listBufferSize),
	}
	if options.Previous != nil {
		w.previous = options.Previous.Entries
		w.entries = make([]Entry, 0, len(w.previous)+16)
	} else {
		w.tracked = &trackedFiles{}
		w.tracked.add(FindRepository(root, options.Home), root)
		w.entries = make([]Entry, 0, len(w.tracked.paths)+16)
	}
	if err := w.walk(); err != nil {
		return nil, err
	}
	tree := &Tree{Root: root, Entries: w.entries}
	var unread []*Entry
	for i := range tree.Entries {
		if e := &tree.Entries[i]; !e.IsDir() && e.Skip == NotSkipped {
			e.racy = isRacy(e.stamp, began)
			if e.ID.IsZero() {
				unread = append(unread, e)
			}
		}
	}
	saver := &saver{store: s, root: root, options: &options, tracked: w.tracked}
	return tree, saver.save(ctx, unread)
}

// isRacy reports whether a write after now could get the time that the file already has.
func isRacy(file stamp, now time.Time) bool {
	tick := 20 * time.Millisecond
	if file.modified%int64(time.Second) == 0 {
		tick = 2 * time.Second // The file system keeps only seconds.
	}
	return file.modified > now.Add(-tick).UnixNano()
}

// saver gives files their ids, and reads as few of them as it can.
type saver struct {
	store   *Store
	root    string
	options *Options
	tracked *trackedFiles
}

func (v *saver) save(ctx context.Context, files []*Entry) error {
	hasID := func(e *Entry) bool { return !e.ID.IsZero() }
	var earlier *Tree
	if v.tracked != nil {
		earlier = v.reuse(files)
		if err := v.findInGit(ctx, files, earlier); err != nil {
			return err
		}
		files = slices.DeleteFunc(files, hasID)
	}
	slices.SortStableFunc(files, func(a, b *Entry) int { return cmp.Compare(a.Size, b.Size) })
	room := cmp.Or(v.options.MaxBytes, MaxBytes)
	for _, e := range files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if known := earlier.Find(e.Path); known != nil && known.untouched(e) && v.store.has(known.ID) {
			e.ID = known.ID
			room -= e.Size
			continue
		}
		before := v.options.Previous.Find(e.Path)
		if before != nil && before.ID.IsZero() && sameContent(before, e) {
			continue // It was too large before, too.
		}
		fits := e.Size <= room && (e.Size <= alwaysSaved || v.store.size() < maxStoreBytes)
		if before != nil && !before.ID.IsZero() && before.Size == e.Size && hashFile(v.root, e) == before.ID {
			e.ID = before.ID
		} else if fits {
			if err := v.store.saveFile(v.root, e); err != nil {
				return err
			}
			room -= e.Size
		}
	}
	return nil
}

// reuse returns an earlier run's snapshot, and shares the content that it has for these files.
func (v *saver) reuse(files []*Entry) *Tree {
	var toRead int64
	for _, e := range files {
		if !v.tracked.paths[e.Path].matches(e) {
			toRead += e.Size
		}
	}
	if toRead < reuseAbove || v.options.Earlier == nil {
		return nil
	}
	other, earlier := v.options.Earlier()
	if earlier == nil {
		return nil
	}
	defer func() { _ = other.Close() }()
	var wanted []ID
	for _, e := range files {
		if known := earlier.Find(e.Path); known != nil && known.untouched(e) {
			wanted = append(wanted, known.ID)
		}
	}
	v.store.borrow(other, wanted, v.options.ShareFor)
	return earlier
}

// findInGit gives an id to each file whose content its repository has.
func (v *saver) findInGit(ctx context.Context, files []*Entry, earlier *Tree) error {
	found := map[*Repository][]*Entry{}
	for _, e := range files {
		indexed := v.tracked.paths[e.Path]
		if indexed == nil || indexed.size != uint32(e.Size) {
			continue
		}
		if !indexed.matches(e) {
			// The checkout may only have been copied, or the file touched.
			if err := context.Cause(ctx); err != nil {
				return err
			}
			known := earlier.Find(e.Path)
			unchanged := known != nil && known.untouched(e) && known.ID == indexed.id
			if !unchanged && hashFile(v.root, e) != indexed.id {
				continue
			}
		}
		e.ID = indexed.id
		found[indexed.repository] = append(found[indexed.repository], e)
	}
	for repository, entries := range found {
		doubtful := repository.mayBeConverted(v.root, entries, v.tracked.attributes)
		if len(doubtful) > manyLoose && repository.hasManyLoose() {
			doubtful = v.unvouched(doubtful, earlier)
		}
		repository.dropConverted(ctx, doubtful)
		if err := v.store.addRepository(repository.gitDir); err != nil {
			return err
		}
	}
	return nil
}

// unvouched leaves out the files that an earlier run has found to be just as git has them.
func (v *saver) unvouched(files []*Entry, earlier *Tree) []*Entry {
	if earlier == nil && v.options.Earlier != nil {
		var other *Store
		other, earlier = v.options.Earlier()
		if earlier != nil {
			_ = other.Close()
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(e *Entry) bool {
		known := earlier.Find(e.Path)
		return known != nil && known.ID == e.ID && known.Size == e.Size
	})
}

// Look returns the entry that is at a path now, with its content saved whatever
// its size, or nil if there is none. It follows no link on the way.
func (s *Store) Look(root, name string) (*Entry, error) {
	e, err := Stat(root, name)
	if e == nil || e.IsDir() || e.Skip != NotSkipped {
		return e, err
	}
	return e, s.saveFile(root, e)
}

// Peek is [Store.Look] that gives the entry its id, but saves nothing.
func Peek(root, name string) (*Entry, error) {
	e, err := Stat(root, name)
	if e != nil && !e.IsDir() && e.Skip == NotSkipped {
		e.ID, err = readID(root, e)
	}
	return e, err
}

// Stat is [Peek] that reads no content.
func Stat(root, name string) (*Entry, error) {
	for end := 0; end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		e, err := lstat(join(root, name[:end]))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err != nil:
			return nil, err
		case end == len(name):
			e.Path = name
			if e.Mode&fs.ModeIrregular != 0 {
				e.Skip = SkipExcluded
			}
			return &e, nil
		case !e.IsDir():
			return nil, nil
		}
	}
	return nil, nil
}
