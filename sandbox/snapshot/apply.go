package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"
)

// ErrNotEmpty is the failure to remove a folder that holds files which no change removes.
var ErrNotEmpty = errors.New("it holds other files")

// Failure is a change that could not be made.
type Failure struct {
	Path string
	Err  error
}

func (f Failure) Error() string { return f.Path + ": " + f.Err.Error() }

// Apply gives each path below root its change's New state, whatever it has now.
// Each file is replaced in one step, and no link leads a write out of root. It
// goes on after a failure. A folder that is removed takes its caches with it.
func (s *Store) Apply(root string, changes []Change) []Failure {
	if len(changes) == 0 {
		return nil
	}
	if err := os.MkdirAll(root, 0o777); err != nil {
		return []Failure{{".", err}}
	}
	dir, err := os.OpenRoot(root)
	if err != nil {
		return []Failure{{".", err}}
	}
	defer func() { _ = dir.Close() }()
	a := &applier{store: s, root: dir, modes: map[string]fs.FileMode{}, failed: map[string]error{}}
	a.folders = map[string]fs.FileInfo{}
	for _, change := range changes {
		// Nothing is removed to make room for what cannot be made.
		a.note(change.Path, s.Keep(change.New))
	}
	for _, change := range slices.Backward(changes) {
		if a.failed[change.Path] == nil {
			a.note(change.Path, a.clear(change))
		}
	}
	for _, change := range changes {
		if a.failed[change.Path] == nil && change.New != nil {
			a.note(change.Path, a.make(change.New, change.Dated))
		}
	}
	for _, name := range slices.Backward(slices.SortedFunc(maps.Keys(a.modes), comparePaths)) {
		a.note(name, dir.Chmod(name, a.modes[name]))
	}
	var failures []Failure
	for _, name := range slices.SortedFunc(maps.Keys(a.failed), comparePaths) {
		failures = append(failures, Failure{name, a.failed[name]})
	}
	return failures
}

type applier struct {
	store *Store
	root  *os.Root
	// modes has the folders' final modes, which are set last since they can forbid writing.
	modes  map[string]fs.FileMode
	failed map[string]error
	// folders has those that parent has found, with all above them.
	folders map[string]fs.FileInfo
}

func (a *applier) note(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		a.failed[name] = err
	}
}

// parent makes the folder that holds name writable, and returns it. It is nil if
// something on the way there is missing, or is not a folder.
func (a *applier) parent(name string) (fs.FileInfo, error) {
	dir := path.Dir(name)
	if info := a.folders[dir]; info != nil {
		return info, nil
	}
	if dir != "." {
		if above, err := a.parent(dir); above == nil {
			return nil, err
		}
	}
	info, err := a.root.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o700 != 0o700 && a.root.Chmod(dir, info.Mode()|0o700) == nil {
		a.modes[dir] = info.Mode()
	}
	a.folders[dir] = info
	return info, nil
}

// clear removes what is at the path, unless a rename or a chmod will do.
func (a *applier) clear(change Change) error {
	if parent, err := a.parent(change.Path); parent == nil {
		return err
	}
	now, err := a.root.Lstat(change.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if change.New != nil && change.New.IsDir() == now.IsDir() {
		return nil
	}
	if now.IsDir() {
		if err := a.removeCaches(change.Path); err != nil {
			return err
		}
		delete(a.modes, change.Path)
		delete(a.folders, change.Path)
	}
	return a.root.Remove(change.Path)
}

// removeCaches empties a folder that holds nothing but caches.
func (a *applier) removeCaches(dir string) error {
	if _, err := a.parent(dir + "/child"); err != nil {
		return err
	}
	folder, err := a.root.Open(dir)
	if err != nil {
		return err
	}
	children, err := folder.ReadDir(-1)
	if err := errors.Join(err, folder.Close()); err != nil {
		return err
	}
	for _, child := range children {
		_, noTag := a.root.Lstat(path.Join(dir, child.Name(), "CACHEDIR.TAG"))
		_, noEnvironment := a.root.Lstat(path.Join(dir, child.Name(), "pyvenv.cfg"))
		marked := child.IsDir() && (noTag == nil || noEnvironment == nil)
		if !marked && skipByName(child.Name(), child.IsDir()) != SkipCache {
			return ErrNotEmpty
		}
	}
	for _, child := range children {
		if err := a.root.RemoveAll(path.Join(dir, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) make(e *Entry, dated bool) error {
	parent, err := a.makeParent(e.Path)
	if err != nil {
		return err
	}
	now, _ := a.root.Lstat(e.Path) // It is nil if nothing is there.
	if e.IsDir() {
		if now == nil {
			if err := a.root.Mkdir(e.Path, 0o700); err != nil {
				return err
			}
			inheritOwner(a.root, e.Path, parent)
		} else if err := a.root.Chmod(e.Path, e.Mode|0o700); err != nil {
			return err
		}
		a.modes[e.Path] = e.Mode
		return nil
	}
	temporary := temporaryName(e.Path)
	err = a.write(temporary, e)
	if errors.Is(err, fs.ErrExist) && a.root.Remove(temporary) == nil {
		err = a.write(temporary, e)
	}
	if err == nil {
		a.takeOver(temporary, e, now, parent)
		// Python would take a file of the same size and second for the one that it has compiled.
		confusable := now != nil && now.Size() == e.Size && now.ModTime().Unix() == e.ModifiedAt().Unix()
		if dated && !e.IsLink() && e.stamp.modified != 0 && !confusable {
			_ = a.root.Chtimes(temporary, time.Time{}, e.ModifiedAt()) // The content matters more.
		}
		err = a.root.Rename(temporary, e.Path)
	}
	if err != nil {
		_ = a.root.Remove(temporary)
	}
	return err
}

// temporaryName is always the same for a file, so that the next try removes what a kill has left.
func temporaryName(name string) string {
	return path.Join(path.Dir(name), fmt.Sprintf(".autoclaw-%.10s", hashBytes([]byte(path.Base(name)))))
}

// makeParent is parent, and makes the folders that are missing.
func (a *applier) makeParent(name string) (fs.FileInfo, error) {
	parent, err := a.parent(name)
	if parent != nil || err != nil {
		return parent, err
	}
	dir := path.Dir(name)
	above, err := a.makeParent(dir)
	if err != nil {
		return nil, err
	}
	if a.root.Mkdir(dir, 0o777) != nil {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	inheritOwner(a.root, dir, above)
	return a.root.Lstat(dir)
}

func (a *applier) write(name string, e *Entry) error {
	content, err := a.store.open("", e)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if e.IsLink() {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return a.root.Symlink(string(target), name)
	}
	file, err := a.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return fillFile(file, e.Mode, content)
}

// takeOver prepares a new file to take the place of old, which can be nil.
func (a *applier) takeOver(name string, e *Entry, old, parent fs.FileInfo) {
	if old == nil {
		inheritOwner(a.root, name, parent)
		return
	}
	inheritOwner(a.root, name, old)
	// Python takes a file with the same size and second for the one that it has compiled.
	next := old.ModTime().Truncate(time.Second).Add(time.Second)
	isPython := !e.IsLink() && path.Ext(e.Path) == ".py" // A time in the future would mislead make.
	if isPython && old.Size() == e.Size && time.Until(next) > -100*time.Millisecond {
		_ = a.root.Chtimes(name, time.Time{}, next)
	}
}
