package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"
)

// A task may see a file at another path than where it lies: in a private copy of
// its folder, or in its private view of the temporary folder.

// Copy is a private copy of a folder. The task writes the copy, and names it by the folder's path.
type Copy struct {
	// Of is the real folder, and Dir its copy.
	Of, Dir string
	// Original is an empty folder. Where commands see Dir at Of, they see the real Of there.
	Original string
}

// inCopy returns the copy's path for one in the original.
func (r *Rules) inCopy(path string) string {
	if r.Copy == nil || paths.Inside(path, r.Copy.Dir) {
		return path
	}
	return paths.Rebase(path, r.Copy.Of, r.Copy.Dir)
}

// withCopies returns list, and the copy's paths for those in the original.
func (r *Rules) withCopies(list []string) []string {
	list = slices.Clip(list)
	for _, path := range list {
		if copied := r.inCopy(path); copied != path {
			list = append(list, copied)
		}
	}
	return list
}

// Shown returns the path by which the task's commands know a path of the rules.
func (r *Rules) Shown(path string) string {
	if !r.ShowsCopy {
		return path
	}
	return paths.Rebase(path, r.Copy.Dir, r.Copy.Of)
}

// FromShown is the reverse of Shown.
func (r *Rules) FromShown(path string) string {
	if !r.ShowsCopy {
		return path
	}
	return r.inCopy(path)
}

// IsOverlaid reports whether a path of the rules is in the task's private view of the temporary folder.
func (r *Rules) IsOverlaid(path string) bool {
	temp := r.Guard.Temp
	if r.Overlay == nil || !paths.Inside(path, temp) {
		return false
	}
	isMounted := func(folder string) bool {
		return folder != temp && paths.Inside(folder, temp) && paths.Inside(path, folder)
	}
	for _, list := range [][]string{r.Writable, r.Foreign, r.Opened, r.Closed} {
		if slices.ContainsFunc(list, isMounted) {
			return false
		}
	}
	return true
}

// onDisk returns the path at which this process finds a path of the rules.
func (r *Rules) onDisk(path string) string {
	if r.IsOverlaid(path) {
		if top, err := r.Overlay(); err == nil {
			return top + paths.Separator + "." + path[len(r.Guard.Temp):]
		}
	}
	return path
}

// Actual returns the path at which this process finds what the task sees at a clean, absolute path.
func (r *Rules) Actual(path string) string { return r.onDisk(r.inCopy(path)) }

// Resolve returns the real path, as the rules have it, of a name that is
// absolute, relative to the task's folder, or starts with "~".
func (r *Rules) Resolve(name string) string {
	path := paths.Absolute(r.Shown(r.Dir), r.Guard.Home, name)
	if r.Copy == nil && r.Overlay == nil {
		return paths.Real(path)
	}
	return r.inCopy(paths.RealFrom("/", path, func(path string) (string, error) {
		if path == r.Guard.Temp {
			return "", os.ErrInvalid // it is real, and asking would make the overlay
		}
		return os.Readlink(r.Actual(path))
	}))
}

// Words splits a command, or its output, into what may be paths.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t\r\n'\"`‘’“”;|&<>()[]=:,", c) })
}

// Folders guesses where a command's relative paths may start: in the task's folder, and wherever it goes from there.
func (r *Rules) Folders(line string) []string {
	folders := []string{r.Dir}
	const most = 16
	words := Words(line)
	for i := 1; i < len(words) && len(folders) < most; i++ {
		if before := words[i-1]; before == "cd" || before == "pushd" || before == "-C" {
			last := folders[len(folders)-1]
			folders = append(folders, r.resolveFrom(r.Dir, words[i]), r.resolveFrom(last, words[i]))
		}
	}
	return slices.Compact(folders)
}

func (r *Rules) resolveFrom(folder, word string) string {
	for _, home := range []string{"$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(word, home); ok {
			word = "~" + rest
		}
	}
	return r.Resolve(paths.Absolute(r.Shown(folder), r.Guard.Home, word))
}

// Named guesses which real paths the chosen words of text stand for. text is the command line, or its output.
func (r *Rules) Named(line, text string, chosen func(word string) bool) []string {
	return r.Locate(line, slices.DeleteFunc(Words(text), func(word string) bool { return !chosen(word) }))
}

// Locate returns the real paths that words may stand for in a command.
func (r *Rules) Locate(line string, words []string) (found []string) {
	const most = 256
	if len(words) == 0 {
		return nil
	}
	folders := r.Folders(line)
	seen := map[string]bool{}
	for _, word := range words {
		if seen[word] || len(seen) == most {
			continue
		}
		seen[word] = true
		for _, folder := range folders {
			matches := []string{r.resolveFrom(folder, word)}
			if strings.Contains(word, "*") {
				matches, _ = filepath.Glob(matches[0]) // a bad pattern names nothing
			}
			for _, match := range matches[:min(len(matches), most)] {
				if !slices.Contains(found, match) {
					found = append(found, match)
				}
			}
		}
	}
	return found
}
