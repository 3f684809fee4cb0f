package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"autoclaw/internal/base/durable"
)

// Patch is a patch that [Store.WritePatch] wrote.
type Patch struct {
	Header
	files []*filePatch
	// folders has the mode of each folder that is made or changed, and modes that of such a file.
	folders, modes map[string]fs.FileMode
	removedFolders []string
}

// filePatch is one "diff --git" section.
type filePatch struct {
	// from is "" for a new file, and to for one that is removed.
	from, to string
	// newMode is git's, if the section sets one.
	newMode      string
	oldID, newID ID
	hunks        []hunk
	// packed is a binary file's compressed content in base 85, and size its real size.
	packed string
	size   int64
	// text is the whole section.
	text string
}

// hunk replaces lines. Each has its line feed, unless it ends a file that has none.
type hunk struct {
	oldStart, newStart int
	before, after      []string
	// atEnd is set if no context follows the change.
	atEnd bool
}

// ReadPatch reads a patch from a file.
func ReadPatch(file string) (*Patch, error) {
	source, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	// Converting bytes to a string would double the memory that a large patch takes.
	var text strings.Builder
	if info, err := source.Stat(); err == nil {
		text.Grow(int(info.Size()))
	}
	if _, err := io.Copy(&text, source); err != nil {
		return nil, err
	}
	return ParsePatch(file, text.String())
}

// ParsePatch reads a patch. place names it in errors.
func ParsePatch(place, text string) (*Patch, error) {
	p := &patchParser{rest: text}
	patch := &Patch{folders: map[string]fs.FileMode{}, modes: map[string]fs.FileMode{}}
	header, ok := strings.CutPrefix(p.next(), patchStart)
	if !ok || json.Unmarshal([]byte(header), &patch.Header) != nil {
		return nil, fmt.Errorf("%s is not a patch that autoclaw wrote", place)
	}
	if err := durable.CheckVersion(place, patch.Version, patchVersion); err != nil {
		return nil, err
	}
	for p.rest != "" {
		var err error
		if strings.HasPrefix(p.rest, "# ") {
			err = p.readNote(patch)
		} else {
			err = p.readFile(patch)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", place, p.number, err)
		}
	}
	return patch, nil
}

// Add gives the patch the files of another, which has other paths.
func (p *Patch) Add(other *Patch) {
	p.files = append(p.files, other.files...)
	maps.Copy(p.modes, other.modes)
}

// Paths lists the files that the patch makes, changes or removes.
func (p *Patch) Paths() []string {
	var paths []string
	for _, file := range p.files {
		paths = append(paths, cmp.Or(file.to, file.from))
		if file.to != "" && file.from != "" && file.from != file.to {
			paths = append(paths, file.from)
		}
	}
	return paths
}

// Sections yields each file's path, and its part of the patch for git.
func (p *Patch) Sections() iter.Seq2[string, string] {
	return func(yield func(path, text string) bool) {
		for _, file := range p.files {
			if !yield(cmp.Or(file.to, file.from), file.text) {
				return
			}
		}
	}
}

var errPatchSyntax = errors.New("the patch is damaged")

type patchParser struct {
	rest   string
	number int
}

// next returns a line without its line feed.
func (p *patchParser) next() string {
	line, rest, _ := strings.Cut(p.rest, "\n")
	p.rest = rest
	p.number++
	return line
}

// checkPath refuses a path that leaves the folder, or leads into a repository's own files.
func checkPath(name string) error {
	inGit := slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.EqualFold(part, ".git")
	})
	if inGit || name == "." || path.Clean(name) != name || !filepath.IsLocal(filepath.FromSlash(name)) {
		return fmt.Errorf("a patch cannot change %q", name)
	}
	return nil
}

func (p *patchParser) readNote(patch *Patch) error {
	fields := strings.SplitN(p.next(), " ", 4)
	if len(fields) != 4 {
		return errPatchSyntax
	}
	bits, err := strconv.ParseUint(fields[2], 8, 12)
	if err != nil {
		return errPatchSyntax
	}
	name, err := strconv.Unquote(fields[3])
	if err != nil {
		return errPatchSyntax
	}
	switch mode := modeFromBits(uint32(bits)); fields[1] {
	case noteFolder:
		patch.folders[name] = mode | fs.ModeDir
	case noteNoFolder:
		patch.removedFolders = append(patch.removedFolders, name)
	case noteMode:
		// A patch can come from another machine, and must not make a program that runs as whoever applies it.
		patch.modes[name] = mode.Perm()
	default:
		return errPatchSyntax
	}
	return checkPath(name)
}

// cutPath reads a path that starts with side, such as "a/".
func cutPath(text, side string) (name, rest string, err error) {
	name, rest, _ = strings.Cut(text, " ")
	if quoted, quoteErr := strconv.QuotedPrefix(text); quoteErr == nil && text[0] == '"' {
		name, _ = strconv.Unquote(quoted)
		rest = strings.TrimPrefix(text[len(quoted):], " ")
	}
	name, ok := strings.CutPrefix(name, side)
	if !ok {
		return "", "", errPatchSyntax
	}
	return name, rest, checkPath(name)
}

func (p *patchParser) readFile(patch *Patch) error {
	start := p.rest
	names, ok := strings.CutPrefix(p.next(), "diff --git ")
	if !ok {
		return errPatchSyntax
	}
	from, names, err := cutPath(names, "a/")
	if err != nil {
		return err
	}
	to, _, err := cutPath(names, "b/")
	if err != nil {
		return err
	}
	file := &filePatch{from: from, to: to}
	for p.rest != "" && !strings.HasPrefix(p.rest, "diff --git ") {
		if err := p.readPart(file); err != nil {
			return err
		}
	}
	if file.from == "" && file.to == "" {
		return errPatchSyntax
	}
	file.text = start[:len(start)-len(p.rest)]
	patch.files = append(patch.files, file)
	return nil
}

// readPart reads a line of a section's header, a hunk, or binary content.
func (p *patchParser) readPart(file *filePatch) error {
	line := p.next()
	word, rest, _ := strings.Cut(line, " ")
	switch word {
	case "new":
		file.newMode = line[strings.LastIndexByte(line, ' ')+1:]
		if strings.HasPrefix(rest, "file ") {
			file.from = ""
		}
	case "deleted":
		file.to = ""
	case "index":
		ids, _, _ := strings.Cut(rest, " ")
		oldID, newID, _ := strings.Cut(ids, "..")
		if file.oldID.UnmarshalText([]byte(oldID)) != nil || file.newID.UnmarshalText([]byte(newID)) != nil {
			return errPatchSyntax
		}
	case "@@":
		return p.readHunk(file, line)
	case "literal":
		return p.readBinary(file, rest)
	case "old", "similarity", "rename", "---", "+++", "GIT":
	default:
		return errPatchSyntax
	}
	return nil
}

func (p *patchParser) readHunk(file *filePatch, header string) error {
	var h hunk
	var oldCount, newCount int
	if _, err := fmt.Sscanf(header, "@@ -%d,%d +%d,%d @@", &h.oldStart, &oldCount, &h.newStart, &newCount); err != nil {
		return errPatchSyntax
	}
	for len(h.before) < oldCount || len(h.after) < newCount {
		start := p.rest
		line := p.next()
		if line == "" || len(line) == len(start) {
			return errPatchSyntax
		}
		content := start[1 : len(line)+1]
		if strings.HasPrefix(p.rest, `\`) {
			p.next()
			content = line[1:]
		}
		switch line[0] {
		case ' ':
			h.before = append(h.before, content)
			h.after = append(h.after, content)
		case '-':
			h.before = append(h.before, content)
		case '+':
			h.after = append(h.after, content)
		default:
			return errPatchSyntax
		}
		h.atEnd = line[0] != ' '
	}
	file.hunks = append(file.hunks, h)
	return nil
}

func (p *patchParser) readBinary(file *filePatch, size string) error {
	var err error
	file.size, err = strconv.ParseInt(size, 10, 64)
	if err != nil || file.size < 0 {
		return errPatchSyntax
	}
	start := p.rest
	for line := p.next(); line != ""; {
		line = p.next()
	}
	file.packed = start[:len(start)-len(p.rest)]
	return nil
}
