// Package scratch manages the folders that autoclaw keeps for tasks: their
// temporary folders, their workspaces' caches, and their long output.
package scratch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"autoclaw/internal/base/paths"
)

const (
	// MaxAge is how long a folder that nothing uses is kept.
	MaxAge = 7 * 24 * time.Hour
	// MaxOutput bounds the long output that is kept of tasks that have ended.
	MaxOutput = 128 << 20
	// OutputPrefix starts the name of each file of long output.
	OutputPrefix = "autoclaw-output-"
)

// Root returns the name of this user's folder below the temporary one. It need not exist.
func Root(temp string) string {
	path := paths.PrivateTemp(temp)
	if paths.Exists(path) && !IsOwn(path) {
		return fmt.Sprint(path, "-", rand.Text()[:8]) // somebody else has the name
	}
	return path
}

// MakeRoot makes the folder that Root named.
func MakeRoot(root string) error {
	err := os.Mkdir(root, 0o700)
	if IsOwn(root) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s is not private", root))
}

// IsOwn reports whether path is a folder that only this user can use.
func IsOwn(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && paths.IsPrivate(info)
}

// Remove removes a tree. Prune tries again for what stays.
func Remove(path string) { _ = paths.RemoveAll(path) }

// Prune removes the entries of a folder that nothing has changed for MaxAge, at any depth that matters:
// a kept process may still be writing its log.
func Prune(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if !strings.HasSuffix(path, ".lock") && isOld(entry) && allOld(path) {
			Remove(path)
		}
	}
}

func isOld(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > MaxAge
}

func allOld(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !isOld(entry) })
}

// TrimOutput removes the oldest long output in the tasks' folders below root,
// until MaxOutput is left. It spares the folders for which inUse is true.
func TrimOutput(root string, inUse func(folder string) bool) {
	type file struct {
		path string
		info fs.FileInfo
	}
	var files []file
	folders, _ := os.ReadDir(root)
	for _, entry := range folders {
		folder := filepath.Join(root, entry.Name())
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), OutputPrefix) {
				files = append(files, file{filepath.Join(folder, entry.Name()), info})
			}
		}
	}
	slices.SortFunc(files, func(a, b file) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	// Each file counts as at least this, which bounds their number too.
	const smallest = MaxOutput / 256
	var total int64
	for _, f := range files {
		total += max(f.info.Size(), smallest)
		if folder := filepath.Dir(f.path); total > MaxOutput && !inUse(folder) {
			_ = os.Remove(f.path)
			_ = os.Remove(folder) // only if it is empty
		}
	}
}

// Touch makes a folder if it is missing, and marks it as in use.
func Touch(folder string) error {
	now := time.Now()
	if err := os.Chtimes(folder, now, now); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.MkdirAll(folder, 0o700)
}

// IsUnused reports whether path is a private folder with nothing in it.
func IsUnused(path string) bool {
	if !IsOwn(path) {
		return false
	}
	folder, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = folder.Close() }()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}
