package putback

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"autoclaw/internal/base/paths"
)

// maxInMemory is the size above which a file's copy goes to the scratch folder.
const maxInMemory = 1 << 20

// treeState serves the kinds Tree, Modes and DotEntries.
type treeState struct {
	Watch
	scratch string
	// unwatched is set while a mount protects the path.
	unwatched bool
	entries   map[string]*entry
	// folder is the one that a Movable path was in, or missing from, at the time recorded.
	folder   fs.FileInfo
	recorded time.Time
}

type entry struct {
	info fs.FileInfo
	link string
	// data or copy holds a regular file's content, if saved is set.
	data  []byte
	copy  *os.File
	saved bool
	// recent is set if the file was so new that a change might not show in its time.
	recent bool
}

// list describes what is at the watched paths now.
func (s *treeState) list() map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	var visit func(path string, depth int)
	visit = func(path string, depth int) {
		if paths.InsideAny(path, s.Skip) || IsSampleHook(path) {
			return
		}
		info, err := os.Lstat(path)
		if err != nil {
			return
		}
		found[path] = info
		if !info.IsDir() || s.Kind != Tree && depth > 0 {
			return
		}
		children, _ := paths.Patiently(os.ReadDir, path) // what cannot be listed cannot be watched
		for _, child := range children {
			if s.Kind != DotEntries || strings.HasPrefix(child.Name(), ".") {
				visit(filepath.Join(path, child.Name()), depth+1)
			}
		}
	}
	visit(s.Path, 0)
	return found
}

// IsSampleHook reports whether path is one of the examples that git init makes, and git never runs.
func IsSampleHook(path string) bool {
	return strings.HasSuffix(path, ".sample") && filepath.Base(filepath.Dir(path)) == "hooks"
}

func (s *treeState) record() {
	if s.Mounted {
		info, err := os.Lstat(s.Path)
		s.unwatched = err == nil && info.Mode()&fs.ModeSymlink == 0
		if s.unwatched {
			return
		}
	}
	entries := map[string]*entry{}
	for path, info := range s.list() {
		if old := s.entries[path]; old != nil && old.looksLike(info) {
			entries[path] = old
			delete(s.entries, path)
		} else {
			entries[path] = s.save(path, info)
		}
	}
	s.close()
	s.entries = entries
	if s.Movable {
		s.recorded = time.Now()
		s.folder, _ = os.Lstat(filepath.Dir(s.Path))
	}
}

func (s *treeState) save(path string, info fs.FileInfo) *entry {
	e := &entry{info: info, recent: time.Since(info.ModTime()) < 2*time.Second}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		e.link, _ = os.Readlink(path)
	case s.Kind != Tree || !info.Mode().IsRegular():
	case info.Size() <= maxInMemory:
		e.data, e.saved = paths.ReadSmallFile(path)
	default:
		e.copy = copyToScratch(path, s.scratch)
		e.saved = e.copy != nil
	}
	return e
}

// looksLike reports whether the file is unchanged, judging by its description alone.
func (e *entry) looksLike(info fs.FileInfo) bool {
	return !e.recent && sameStamp(e.info, info)
}

func sameStamp(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// sameContent reports whether the path is what it was, its permission bits aside.
func (e *entry) sameContent(path string, info fs.FileInfo) bool {
	switch {
	case info.Mode().Type() != e.info.Mode().Type():
		return false
	case e.link != "":
		target, _ := os.Readlink(path)
		return target == e.link
	case !e.saved || e.looksLike(info):
		return true
	case e.copy != nil:
		return sameStamp(e.info, info)
	}
	data, ok := paths.ReadSmallFile(path)
	return ok && bytes.Equal(data, e.data)
}

func (s *treeState) restore(aside string) (changes []Change) {
	if s.unwatched {
		return nil
	}
	now := s.list()
	if len(now) > 0 && s.cameWithItsFolder() {
		s.record()
		return nil
	}
	note := func(path, moved string, err error) {
		change := Change{Path: path, Aside: moved}
		if err != nil {
			change.Failure = err.Error()
		}
		changes = append(changes, change)
	}
	// Parents sort before their entries.
	for _, path := range slices.Sorted(maps.Keys(s.entries)) {
		old, info := s.entries[path], now[path]
		switch {
		case info != nil && old.sameContent(path, info):
			if old.link == "" && s.Kind != DotEntries && info.Mode() != old.info.Mode() {
				note(path, "", os.Chmod(path, old.info.Mode()))
			}
		case s.Kind == Modes || s.Kind == DotEntries && old.link == "":
			// Commands cannot replace these, so somebody else did.
		default:
			moved, err := old.putBack(path, aside)
			note(path, moved, err)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(now)) {
		// git init makes an empty hooks folder, and an empty folder runs nothing.
		isNew := s.entries[path] == nil && s.Kind != Modes && (s.Kind == DotEntries || !now[path].IsDir())
		if isNew && paths.Exists(path) {
			moved, err := moveAside(path, aside)
			note(path, moved, err)
		}
	}
	return changes
}

// putBack makes the path what it was, and returns where it moved what was there.
func (e *entry) putBack(path, aside string) (moved string, err error) {
	if paths.Exists(path) {
		moved, err = moveAside(path, aside)
		if err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return moved, err
	}
	switch {
	case e.link != "":
		return moved, os.Symlink(e.link, path)
	case e.info.IsDir():
		return moved, os.Mkdir(path, e.info.Mode().Perm())
	case !e.saved:
		return moved, errors.New("it could not be read beforehand")
	}
	var content io.Reader = bytes.NewReader(e.data)
	if e.copy != nil {
		content = io.NewSectionReader(e.copy, 0, e.info.Size())
	}
	if err := create(path, content, e.info); err != nil {
		return moved, err
	}
	if info, err := os.Lstat(path); err == nil {
		e.info = info
	}
	return moved, nil
}

func (s *treeState) close() {
	for _, e := range s.entries {
		if e.copy != nil {
			_ = e.copy.Close()
		}
	}
	s.entries = nil
}

// create writes a new file with the mode, owner and time of like.
func create(path string, content io.Reader, like fs.FileInfo) error {
	file, err := paths.Patiently(opener(os.O_WRONLY|os.O_CREATE|os.O_EXCL), path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Sync reports what Close would
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	paths.KeepOwner(file, like)
	if err := file.Chmod(like.Mode()); err != nil {
		return err
	}
	_ = os.Chtimes(path, time.Time{}, like.ModTime()) // the content is what matters
	return file.Sync()
}

// copyToScratch returns an open copy of a file that has no name, or nil.
func copyToScratch(path, scratch string) *os.File {
	source, err := paths.Patiently(os.Open, path)
	if err != nil {
		return nil
	}
	defer func() { _ = source.Close() }()
	copied := namelessFile(scratch)
	if copied == nil {
		return nil
	}
	if _, err := io.Copy(copied, source); err != nil {
		_ = copied.Close()
		return nil
	}
	return copied
}

func namelessFile(folder string) *os.File {
	path := filepath.Join(cmp.Or(folder, os.TempDir()), "copy-"+randomText())
	file, err := paths.Patiently(opener(os.O_RDWR|os.O_CREATE|os.O_EXCL), path)
	if err != nil {
		return nil
	}
	_ = os.Remove(file.Name())
	return file
}

func opener(flags int) func(string) (*os.File, error) {
	return func(path string) (*os.File, error) { return os.OpenFile(path, flags, 0o600) }
}

func randomText() string { return strconv.FormatUint(rand.Uint64()>>24, 36) }

// asideName returns a name under which nothing will run or load the file.
func asideName(path string) string { return "refused-" + randomText() + "-" + filepath.Base(path) }

// moveAside moves a path into the folder aside or, failing that, renames it where it is.
func moveAside(path, aside string) (string, error) {
	if aside != "" && os.MkdirAll(aside, 0o700) == nil {
		target := filepath.Join(aside, asideName(path))
		if os.Rename(path, target) == nil {
			return target, nil
		}
		if copyFile(path, target) == nil {
			return target, os.Remove(path)
		}
	}
	target := filepath.Join(filepath.Dir(path), asideName(path))
	return target, os.Rename(path, target)
}

func copyFile(path, target string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fs.ErrInvalid
	}
	source, err := paths.Patiently(os.Open, path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	return create(target, source, info)
}
