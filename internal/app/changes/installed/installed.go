// Package installed tells a hand's edit of a dependency from an installer's work.
// An installer writes a package's record along with its files: package.json for
// Node, and RECORD for Python. An edit leaves that record older than the file.
package installed

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"autoclaw/internal/base/paths"
)

// Folder is a node_modules folder or a Python environment. Names within it have slashes.
type Folder struct {
	dir   string
	since time.Time
	// records says of each file that a Python package lists whether that was installed since.
	records func() map[string]bool
	// err is set once something could not be read for want of descriptors.
	err error
}

// At returns the folder at a real path, whose changes count from since on.
func At(dir string, since time.Time) *Folder {
	f := &Folder{dir: dir, since: since}
	f.records = sync.OnceValue(f.readRecords)
	return f
}

// IsNode reports whether the folder holds Node's packages.
func (f *Folder) IsNode() bool { return filepath.Base(f.dir) == "node_modules" }

// IsPython reports whether the folder is a Python environment.
func (f *Folder) IsPython() bool {
	_, err := os.Lstat(f.path("pyvenv.cfg"))
	return err == nil
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f *Folder) note(err error) {
	if paths.OutOfDescriptors(err) {
		f.err = err
	}
}

func (f *Folder) read(name string) []byte {
	content, err := os.ReadFile(f.path(name))
	f.note(err)
	return content
}

// isRecent passes over a time in the future, which came with the file.
func (f *Folder) isRecent(name string) bool {
	info, err := os.Lstat(f.path(name))
	return err == nil && info.ModTime().After(f.since) && time.Until(info.ModTime()) < time.Second
}

// Edited lists the source files that were written, and not by an installer.
func (f *Folder) Edited() (names []string, err error) {
	_ = fs.WalkDir(os.DirFS(f.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		f.note(err)
		if err != nil || !entry.Type().IsRegular() {
			return nil // What cannot be listed cannot be run either.
		}
		isSource := slices.Contains([]string{".js", ".cjs", ".mjs", ".py", ".pth"}, path.Ext(name))
		if (isSource || path.Dir(name) == ".bin") && f.isRecent(name) && f.isGuarded(name) && !f.Installed(name) {
			names = append(names, name)
		}
		return nil
	})
	return names, f.err
}

// isGuarded is true of a file of a known package, and of one that takes a runner's place or runs before it.
func (f *Folder) isGuarded(name string) bool {
	has := func(text string) bool {
		content := f.read(name)
		return bytes.Contains(content, []byte(text))
	}
	switch {
	case f.IsNode() && path.Dir(name) == ".bin":
		return !has("basedir") // An installer makes links there, or scripts that start so.
	case f.IsNode():
		_, err := os.Lstat(f.path(path.Join(Package(name), "package.json")))
		return err == nil
	case path.Ext(name) == ".pth":
		return has("import ") && !f.isRecent("pyvenv.cfg")
	}
	_, listed := f.records()[name]
	return listed || path.Base(name) == "sitecustomize.py"
}

// Installed reports whether an installer, or a package's own script, may have written the file.
func (f *Folder) Installed(name string) bool {
	if !f.IsNode() {
		return f.records()[name]
	}
	manifest := path.Join(Package(name), "package.json")
	if f.isRecent(manifest) {
		return true
	}
	content := f.read(manifest)
	scripts := gjson.GetBytes(content, "scripts")
	if scripts.Get("install").Exists() || scripts.Get("postinstall").Exists() {
		return true
	}
	// patch-package keeps an edit in the project, and makes it again after each install.
	patches, _ := os.ReadDir(f.path("../patches"))
	prefix := strings.ReplaceAll(gjson.GetBytes(content, "name").Str, "/", "+") + "+"
	return slices.ContainsFunc(patches, func(patch fs.DirEntry) bool { return strings.HasPrefix(patch.Name(), prefix) })
}

// Package returns the folder of the package that has a file.
func Package(name string) string {
	parts := strings.Split(name, "/")
	first := 0
	for i, part := range parts[:len(parts)-1] {
		if part == "node_modules" || part == "site-packages" {
			first = i + 1
		}
	}
	if strings.HasPrefix(parts[first], "@") && first+1 < len(parts) {
		first++
	}
	return path.Join(parts[:first+1]...)
}

func (f *Folder) readRecords() map[string]bool {
	listed := map[string]bool{}
	for _, pattern := range []string{"lib/*/site-packages/*.dist-info/RECORD", "Lib/site-packages/*.dist-info/RECORD"} {
		records, _ := fs.Glob(os.DirFS(f.dir), pattern) // The pattern is valid.
		for _, record := range records {
			content := f.read(record)
			recent := f.isRecent(record)
			for line := range strings.Lines(string(content)) {
				file, _, _ := strings.Cut(line, ",")
				name := path.Join(path.Dir(path.Dir(record)), file)
				listed[name] = listed[name] || recent
			}
		}
	}
	return listed
}
