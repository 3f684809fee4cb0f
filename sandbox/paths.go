package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const separator = string(filepath.Separator)

// absolute makes path absolute, with "~" for home. It does not clean the path,
// since ".." after a symbolic link means the parent of the link's target.
func absolute(dir, home, path string) string {
	switch {
	case home != "" && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")):
		return home + path[1:]
	case filepath.IsAbs(path):
		return path
	case path != "" && os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	}
	return dir + separator + path
}

// realPath follows the symbolic links in an absolute path whose end need not
// exist. A dangling link resolves to where a write through it would land.
func realPath(path string) string {
	const maxLinks = 40
	links := 0
	var resolve func(string) string
	resolve = func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
		if name == "" || parent == "" {
			return filepath.Clean(path)
		}
		parent = resolve(parent)
		path = filepath.Join(parent, name)
		if target, err := os.Readlink(path); err == nil && links < maxLinks {
			links++
			return resolve(absolute(parent, "", target))
		}
		return path
	}
	return resolve(path)
}

// realChild is a quicker realPath for an entry of a folder whose path is real.
func realChild(folder, name string) string {
	path := filepath.Join(folder, name)
	if _, err := os.Readlink(path); err == nil {
		return realPath(path)
	}
	return path
}

func existingFolder(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil && !isFolder(resolved) {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	return resolved, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// sameName compares as the usual file system of this OS does.
func sameName(a, b string) bool {
	return a == b || (runtime.GOOS == "darwin" || runtime.GOOS == "windows") && strings.EqualFold(a, b)
}

// inside reports whether path is folder or lies below it. Both are clean.
func inside(path, folder string) bool {
	folder = strings.TrimSuffix(folder, separator)
	return len(path) >= len(folder) && (len(path) == len(folder) || path[len(folder)] == filepath.Separator) &&
		sameName(path[:len(folder)], folder)
}

func insideAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return inside(path, folder) })
}

// coveredBy reports whether path is in one of folders, and in no exception that lies within that folder.
func coveredBy(path string, folders, exceptions []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return inside(path, folder) &&
			!slices.ContainsFunc(exceptions, func(exception string) bool { return inside(path, exception) && inside(exception, folder) })
	})
}
