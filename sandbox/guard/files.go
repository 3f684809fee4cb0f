package guard

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
)

// MaxFileSize is the size of the largest file that is read into memory whole.
const MaxFileSize = 1 << 30

// Abs returns the absolute form of a path that is relative to the task's folder
// or starts with "~". It checks nothing.
func (r *Rules) Abs(name string) string {
	if _, _, mounted := r.mount(name); mounted {
		return name
	}
	return filepath.Clean(paths.Absolute(r.Shown(r.Dir), r.Guard.Home, name))
}

// mount finds the mounted file system that serves name.
func (r *Rules) mount(name string) (files fs.FS, rest string, ok bool) {
	for prefix, files := range r.Guard.Mounts {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return files, path.Join(".", filepath.ToSlash(rest)), true
		}
	}
	return nil, "", false
}

// readable returns name's real path, unless that is closed.
func (r *Rules) readable(name string) (string, error) {
	resolved := r.Resolve(name)
	return resolved, r.CheckRead(resolved)
}

// writable returns name's real path, if that may be written.
func (r *Rules) writable(name string) (string, error) {
	if _, _, mounted := r.mount(name); mounted {
		return "", &Refusal{Reason: name + " is built in and read-only"}
	}
	resolved := r.Resolve(name)
	return resolved, r.CheckWrite(resolved)
}

// CheckAccess refuses a call that would read or write a file that it may not.
func (r *Rules) CheckAccess(reads, writes []string) error {
	for _, name := range reads {
		if _, _, mounted := r.mount(name); mounted {
			continue
		}
		if _, err := r.readable(name); err != nil {
			return err
		}
	}
	for _, name := range writes {
		if _, err := r.writable(name); err != nil {
			return err
		}
	}
	return nil
}

// Open opens a regular file or a folder for reading. Pipes and devices are
// errors, since reading one may never end.
func (r *Rules) Open(name string) (fs.File, error) {
	if files, rest, ok := r.mount(name); ok {
		return files.Open(rest)
	}
	resolved, err := r.readable(name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(r.onDisk(resolved)); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, notRegular(name)
	}
	file, err := r.open(resolved)
	if err != nil {
		return nil, r.withLookalike(err, resolved)
	}
	return file, nil
}

// open opens a real path for reading.
func (r *Rules) open(path string) (*os.File, error) {
	if onDisk := r.onDisk(path); onDisk != path {
		// The way to the overlay is itself a link.
		if isLink(onDisk) {
			return nil, notRegular(path)
		}
		file, err := os.OpenFile(onDisk, os.O_RDONLY|paths.OpenNonblocking, 0)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			failure.Path = path
		}
		return file, err
	}
	return openReal(path)
}

func notRegular(name string) error {
	return fmt.Errorf("%s is not a regular file", name)
}

// Stat describes a file, following symbolic links.
func (r *Rules) Stat(name string) (fs.FileInfo, error) {
	if files, rest, ok := r.mount(name); ok {
		return fs.Stat(files, rest)
	}
	resolved, err := r.readable(name)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(r.onDisk(resolved))
	return info, r.withLookalike(err, resolved)
}

// ReadDir lists a folder, sorted by name.
func (r *Rules) ReadDir(name string) ([]fs.DirEntry, error) {
	if files, rest, ok := r.mount(name); ok {
		return fs.ReadDir(files, rest)
	}
	resolved, err := r.readable(name)
	if err != nil {
		return nil, err
	}
	return os.ReadDir(r.onDisk(resolved))
}

// ReadFile returns a file's bytes, not redacted.
func (r *Rules) ReadFile(name string) ([]byte, error) {
	file, err := r.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxFileSize {
		return nil, hint.Wrap(fmt.Errorf("%s is larger than %d MB", name, MaxFileSize>>20), "work on it with a command")
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, MaxFileSize))
	return data.Bytes(), err
}

// Replace replaces or creates a file atomically, with the folders above it. An
// existing file keeps its mode and owner, and a symbolic link stays a link. No
// other task of the workspace writes the file while content runs.
func (r *Rules) Replace(name string, content func() ([]byte, error)) error {
	resolved, err := r.writable(name)
	if err != nil {
		return err
	}
	if name == "" || os.IsPathSeparator(name[len(name)-1]) {
		return fmt.Errorf("%q names a folder, not a file", name)
	}
	if err := r.prepareWrite(resolved); err != nil {
		return err
	}
	lock := r.Guard.editing.of(resolved)
	lock.Lock()
	defer lock.Unlock()
	data, err := content()
	if err != nil {
		return err
	}

	// Working through a root keeps the write in its folder even if a running
	// command swaps a link in after the check.
	top := filepath.VolumeName(resolved) + paths.Separator
	for _, folder := range r.Writable {
		if paths.Inside(resolved, folder) && folder != resolved && len(folder) > len(top) && paths.IsFolder(folder) {
			top = folder
		}
	}
	rootPath := top
	if r.IsOverlaid(resolved) {
		rootPath = r.onDisk(top)
	}
	root, err := os.OpenRoot(rootPath)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := replaceFile(root, strings.TrimPrefix(resolved[len(top):], paths.Separator), data); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

// prepareWrite makes what a path in one of the task's own folders needs.
func (r *Rules) prepareWrite(path string) error {
	if r.IsOverlaid(path) {
		_, err := r.Overlay()
		return err
	}
	if paths.Inside(path, r.Temp) && r.MakeFolders != nil {
		return r.MakeFolders()
	}
	return nil
}

func replaceFile(root *os.Root, name string, data []byte) error {
	old, err := root.Lstat(name)
	mode := fs.FileMode(0o666)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = root.MkdirAll(filepath.Dir(name), 0o777)
	case err != nil:
	case !old.Mode().IsRegular():
		err = notRegular(name)
	default:
		mode, err = 0o600, checkMayWrite(root, name, old)
	}
	if err != nil {
		return err
	}

	temporary := filepath.Join(filepath.Dir(name), ".autoclaw-"+rand.Text()[:10])
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if old != nil && errors.Is(err, fs.ErrPermission) {
		return writeInPlace(root, name, data) // The file may be written, though its folder may not.
	}
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil && old != nil {
		paths.KeepOwner(file, old)
		// Without the sync, a crash could lose the old content and the new.
		err = errors.Join(file.Chmod(old.Mode()), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	if errors.Is(err, syscall.EBUSY) {
		// The file is a mount, as one that is handed to a container is.
		return writeInPlace(root, name, data)
	}
	return err
}

// writeInPlace overwrites a file that cannot be replaced. It shortens the file
// last, so that a full disk does not leave it empty.
func writeInPlace(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(data))); err != nil {
		return err
	}
	return file.Sync()
}

// checkMayWrite honours a read-only file, which a rename would replace regardless.
func checkMayWrite(root *os.Root, name string, info fs.FileInfo) error {
	if info.Mode()&0o222 != 0 {
		return nil
	}
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// pathLocks orders the writes to each file.
type pathLocks [256]sync.Mutex

func (l *pathLocks) of(path string) *sync.Mutex {
	return &l[byte(crc32.ChecksumIEEE([]byte(path)))]
}
