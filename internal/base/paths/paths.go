// Package paths resolves and compares file paths for the sandbox's packages. A
// "real" path is absolute and clean, and passes through no symbolic link.
package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ClockTick is how far a file's time can lag behind the clock.
const ClockTick = 10 * time.Millisecond

// Separator is filepath.Separator as a string.
const Separator = string(filepath.Separator)

// Absolute makes path absolute, with "~" for home. It does not clean the path,
// since ".." after a symbolic link means the parent of the link's target.
func Absolute(dir, home, path string) string {
	switch {
	case home != "" && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")):
		return home + path[1:]
	case filepath.IsAbs(path):
		return path
	case path != "" && os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	}
	return dir + Separator + path
}

// Real follows the symbolic links in an absolute path whose end need not exist.
// A dangling link resolves to where a write through it would land.
func Real(path string) string {
	const maxLinks = 40
	links := 0
	var resolve func(string) string
	resolve = func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), Separator))
		if name == "" || parent == "" {
			return filepath.Clean(path)
		}
		parent = resolve(parent)
		path = filepath.Join(parent, name)
		if target, err := os.Readlink(path); err == nil && links < maxLinks {
			links++
			return resolve(Absolute(parent, "", target))
		}
		return path
	}
	return resolve(path)
}

// RealFrom is Real for a Unix file system that readlink describes. The path starts from a real folder.
func RealFrom(folder, path string, readlink func(string) (string, error)) string {
	const maxLinks = 40
	resolved := folder
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(resolved, name)
		if len(next) > len(resolved) && links < maxLinks {
			if target, err := readlink(next); err == nil {
				links++
				path = target + "/" + path
				next = resolved
				if filepath.IsAbs(target) {
					next = "/"
				}
			}
		}
		resolved = next
	}
	return resolved
}

// Rebase returns where path is if the folder from is moved to to. A path outside from stays as it is.
func Rebase(path, from, to string) string {
	if !Inside(path, from) {
		return path
	}
	return filepath.Join(to, path[len(from):])
}

// RealChild is a quicker Real for an entry of a folder whose path is real.
func RealChild(folder, name string) string {
	path := filepath.Join(folder, name)
	if _, err := os.Readlink(path); err == nil {
		return Real(path)
	}
	return path
}

// ExistingFolder returns the real path of a folder, or why it is none.
func ExistingFolder(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil && !IsFolder(resolved) {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	return resolved, err
}

// Exists reports whether anything has this name, even a dangling link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsFolder reports whether path is a folder or a link to one.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// SameName compares as the usual file system of this OS does.
func SameName(a, b string) bool {
	return a == b || (runtime.GOOS == "darwin" || runtime.GOOS == "windows") && strings.EqualFold(a, b)
}

// Inside reports whether path is folder or lies below it. Both are clean.
func Inside(path, folder string) bool {
	if folder == "" {
		return false
	}
	folder = strings.TrimSuffix(folder, Separator)
	return len(path) >= len(folder) && (len(path) == len(folder) || path[len(folder)] == filepath.Separator) &&
		SameName(path[:len(folder)], folder)
}

// InsideAny reports whether path is inside one of folders.
func InsideAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return Inside(path, folder) })
}

// CoveredBy reports whether path is in one of folders, and in no exception that lies within that folder.
func CoveredBy(path string, folders, exceptions []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		exempts := func(exception string) bool { return Inside(path, exception) && Inside(exception, folder) }
		return Inside(path, folder) && !slices.ContainsFunc(exceptions, exempts)
	})
}

// ReadSmallFile reads a file that autoclaw consults. A task may have put a pipe
// or a huge file in its place, so it takes only a regular file of modest size.
func ReadSmallFile(path string) ([]byte, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 64<<20 {
		return nil, false
	}
	data, err := Patiently(os.ReadFile, path)
	return data, err == nil
}

// OutOfDescriptors reports whether an error says nothing of its file.
func OutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// Patiently calls use, and tries again for a few seconds while there is no descriptor
// to be had. A guard must not take a file that it could not open for a missing one.
func Patiently[T any](use func(path string) (T, error), path string) (T, error) {
	const pause, tries = 5 * time.Millisecond, 600
	result, err := use(path)
	for try := 0; OutOfDescriptors(err) && try < tries; try++ {
		time.Sleep(pause)
		result, err = use(path)
	}
	return result, err
}

// InRealFolder returns the absolute path with the links in its folder followed, but not one that it is itself.
func InRealFolder(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		path = whole
	}
	return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path))
}

// RemoveAll is os.RemoveAll that also removes read-only folders, such as Go's module cache makes.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this leaves.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
