package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// A file that git calls clean can still differ from its blob, as with CRLF line
// ends or LFS. Asking git for sizes finds those, but is slow where objects are not
// packed, so it is asked only about the files that some setting could convert.

// conversion is a line of an attributes file that converts content.
type conversion struct {
	// folder is the real path that it applies below, or "" for anywhere.
	folder string
	// pattern matches file names.
	pattern string
}

// mayBeConverted returns those entries below root that git may convert. attributes
// are the real paths of the .gitattributes files.
func (r *Repository) mayBeConverted(root string, entries []*Entry, attributes []string) []*Entry {
	home, _ := os.UserHomeDir()
	userDir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	settings := []string{
		filepath.Join(r.commonDir, "config"), filepath.Join(r.gitDir, "config.worktree"),
		filepath.Join(userDir, "config"), filepath.Join(home, ".gitconfig"),
		"/etc/gitconfig", os.Getenv("GIT_CONFIG_GLOBAL"),
	}
	if runtime.GOOS == "windows" || anyMentions(settings, "autocrlf", "attributesfile", "[include") {
		return entries
	}
	conversions := slices.Concat(
		readConversions(filepath.Join(r.Top, ".gitattributes"), ""),
		readConversions(filepath.Join(r.commonDir, "info", "attributes"), ""),
		readConversions(filepath.Join(userDir, "attributes"), ""),
		readConversions("/etc/gitattributes", ""))
	for _, file := range attributes {
		if folder := filepath.Dir(file); folder != r.Top {
			conversions = append(conversions, readConversions(file, folder)...)
		}
	}
	switch {
	case len(conversions) == 0:
		return nil
	case slices.Contains(conversions, conversion{pattern: "*"}):
		return entries
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		return !slices.ContainsFunc(conversions, func(c conversion) bool {
			matches, err := path.Match(c.pattern, path.Base(e.Path))
			return (matches || err != nil) && strings.HasPrefix(join(root, e.Path), c.folder)
		})
	})
}

func readConversions(file, folder string) (conversions []conversion) {
	converts := func(attribute string) bool {
		name, _, _ := strings.Cut(attribute, "=")
		return slices.Contains([]string{"text", "eol", "crlf", "filter", "ident", "working-tree-encoding"}, name)
	}
	for line := range strings.Lines(readSmall(file)) {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0][0] == '#' || !slices.ContainsFunc(fields[1:], converts) {
			continue
		}
		pattern := path.Base(fields[0])
		// Quotes, macros and classes are not read, and so may match anything.
		if strings.ContainsAny(fields[0], `"[\`) || strings.HasPrefix(pattern, "\ufeff") {
			pattern = "*"
		}
		conversions = append(conversions, conversion{folder, pattern})
	}
	return conversions
}

func anyMentions(paths []string, words ...string) bool {
	for _, path := range paths {
		content := strings.ToLower(readSmall(path))
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(content, word) }) {
			return true
		}
	}
	return false
}

// manyLoose is the number of unpacked objects from which asking git about them is slow.
const manyLoose = 1000

// hasManyLoose estimates their number as git does, from one of their 256 folders.
func (r *Repository) hasManyLoose() bool {
	some, _ := os.ReadDir(filepath.Join(r.commonDir, "objects", "17"))
	return 256*len(some) > manyLoose
}

// dropConverted takes the id from each entry whose blob has another size than the file.
func (r *Repository) dropConverted(ctx context.Context, entries []*Entry) {
	if len(entries) == 0 {
		return
	}
	var in bytes.Buffer
	for _, e := range entries {
		in.WriteString(e.ID.String() + "\n")
	}
	command := gitCommand(ctx, r.gitDir, "cat-file", "--buffer", "--batch-check=%(objectsize)")
	command.Stdin = &in
	out, _ := command.Output() // What git does not vouch for is saved.
	sizes := strings.Split(string(out), "\n")
	for i, e := range entries {
		if i >= len(sizes)-1 || sizes[i] != strconv.FormatInt(e.Size, 10) {
			e.ID = ID{}
		}
	}
}
