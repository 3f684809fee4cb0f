package guard

import (
	"io/fs"
	"os"
	"path/filepath"

	"autoclaw/internal/base/paths"
)

// Tree returns the files below a folder, for a walk over many of them. It
// follows no symbolic link, and refuses closed files as Open does.
func (r *Rules) Tree(name string) (fs.FS, error) {
	if files, rest, ok := r.mount(name); ok {
		return fs.Sub(files, rest)
	}
	top, err := r.readable(name)
	if err != nil {
		return nil, err
	}
	return tree{r, top}, nil
}

type tree struct {
	rules *Rules
	top   string
}

// Open implements fs.FS.
func (t tree) Open(name string) (fs.File, error) {
	path := filepath.Join(t.top, name)
	if !paths.Inside(path, t.top) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: os.ErrInvalid}
	}
	if err := t.rules.CheckRead(path); err != nil {
		return nil, err
	}
	file, err := t.rules.open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// openUnlinked is openReal for systems that cannot refuse links as they open.
func openUnlinked(path string) (*os.File, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if !paths.SameName(resolved, path) {
		return nil, notRegular(path)
	}
	return os.OpenFile(path, os.O_RDONLY|paths.OpenNonblocking, 0)
}
