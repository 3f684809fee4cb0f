package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
)

// A patch is in git's format. What that cannot say comes first, in lines that `git apply` passes over:
//
//	# autoclaw patch {"version":1,"base":"4b825dc6"}
//	# folder 0755 "made/or/changed"
//	# no-folder 0000 "removed"
//	# mode 0600 "a/file"
const (
	patchStart   = "# autoclaw patch "
	patchVersion = 1

	noteFolder   = "folder"
	noteNoFolder = "no-folder"
	noteMode     = "mode"

	// maxTextSize is the size above which a file is written whole, as a binary one is.
	maxTextSize = 32 << 20
	// maxPreviewSize is the size above which a preview does not compare a file.
	maxPreviewSize = 1 << 20
)

// Header says where a patch comes from.
type Header struct {
	Version int `json:"version"`
	// Folder is what the patch's paths start from, relative to the run's workspace.
	Folder string `json:"folder,omitempty"`
	// Base is the commit that was checked out.
	Base string `json:"base,omitempty"`
	// Needs has the file names of the patches that the task started with.
	Needs []string `json:"needs,omitempty"`
	// Token ties the patch to the task's journal.
	Token string `json:"token,omitempty"`
	// Credentials is the path of a patch with the credential files that go with this one.
	Credentials string `json:"credentials,omitempty"`
	// Prefix goes before each path as the patch is written.
	Prefix string `json:"-"`
}

// WritePatch writes what differs between two trees as a patch that `git apply` takes.
func (s *Store) WritePatch(w io.Writer, before, after *Tree, header Header) error {
	header.Version = patchVersion
	line, err := json.Marshal(header)
	if err != nil {
		return err
	}
	p := &patchWriter{out: bufio.NewWriter(w), store: s, before: before, after: after, prefix: header.Prefix}
	p.printf("%s%s\n", patchStart, line)
	changes := Diff(before, after)
	for _, change := range changes {
		p.writeNotes(change)
	}
	if err := p.writeFiles(changes); err != nil {
		return err
	}
	return p.out.Flush()
}

// Preview returns the start of the patch for a person to read, without binary content.
func (s *Store) Preview(before, after *Tree, limit int) string {
	var text bytes.Buffer
	p := &patchWriter{out: bufio.NewWriter(&text), store: s, before: before, after: after, preview: true}
	p.full = func() bool { return text.Len()+p.out.Buffered() > limit }
	_ = p.writeFiles(Diff(before, after)) // A preview says what it cannot read.
	_ = p.out.Flush()
	if text.Len() <= limit {
		return text.String()
	}
	kept := text.Bytes()[:bytes.LastIndexByte(text.Bytes()[:limit], '\n')+1]
	return string(kept) + "[the rest of the diff is left out]\n"
}

type patchWriter struct {
	out           *bufio.Writer
	store         *Store
	before, after *Tree
	prefix        string
	preview       bool
	full          func() bool
}

func (p *patchWriter) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(p.out, format, args...) // Flush repeats the error.
}

// name returns a path as a patch has it, after "a/", "b/" or nothing.
func (p *patchWriter) name(side, name string) string {
	if p.preview && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) {
		return side + name
	}
	return quote(side + p.prefix + name)
}

// quote writes a path as git does, and also quotes one with a space.
func quote(name string) string {
	var quoted strings.Builder
	plain := true
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			quoted.WriteString(`\` + string(c))
		case c < ' ' || c > '~':
			fmt.Fprintf(&quoted, `\%03o`, c)
		default:
			quoted.WriteByte(c)
		}
		plain = plain && c > ' ' && c <= '~' && c != '"' && c != '\\'
	}
	if plain {
		return name
	}
	return `"` + quoted.String() + `"`
}

func (p *patchWriter) writeNotes(change Change) {
	note := func(kind string, mode fs.FileMode) {
		p.printf("# %s %04o %s\n", kind, bitsOfMode(mode), strconv.Quote(p.prefix+change.Path))
	}
	old, now := change.Old, change.New
	switch {
	case now != nil && now.IsDir():
		note(noteFolder, now.Mode)
		return
	case old != nil && old.IsDir():
		note(noteNoFolder, 0)
	}
	if now == nil || now.IsLink() || old != nil && old.Mode == now.Mode {
		return
	}
	if old != nil && old.Mode.IsRegular() || now.Mode != modeOfGit(gitMode(now.Mode)) {
		note(noteMode, now.Mode)
	}
}

// The modes that git knows.
const (
	gitFile       = "100644"
	gitExecutable = "100755"
	gitLink       = "120000"
)

func gitMode(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return gitLink
	case mode&0o100 != 0:
		return gitExecutable
	}
	return gitFile
}

func modeOfGit(mode string) fs.FileMode {
	switch mode {
	case gitLink:
		return linkMode
	case gitExecutable:
		return 0o755
	}
	return 0o644
}

func (p *patchWriter) writeFiles(changes []Change) error {
	for _, change := range pairRenames(changes) {
		if p.preview && p.full() {
			return nil
		}
		if err := p.writeFile(change.Old, change.New); err != nil {
			return err
		}
	}
	return nil
}

// pairRenames returns the changes as git sees them: with no folders, with a file
// that became a link as two, and with a file that only moved as one.
func pairRenames(changes []Change) []Change {
	var files []Change
	type content struct {
		id   ID
		mode fs.FileMode
	}
	removed := map[content][]*Entry{}
	for _, change := range changes {
		if change.New == nil && change.Old.Mode.IsRegular() && change.Old.Size > 0 && !change.Old.ID.IsZero() {
			key := content{change.Old.ID, change.Old.Mode}
			removed[key] = append(removed[key], change.Old)
		}
	}
	moved := map[*Entry]bool{}
	for _, change := range changes {
		old, now := change.Old, change.New
		if old == nil {
			key := content{now.ID, now.Mode}
			if sources := removed[key]; len(sources) > 0 {
				old = sources[0]
				removed[key] = sources[1:]
				moved[old] = true
			}
		}
		if old != nil && now != nil && old.Mode.Type() == now.Mode.Type() && !old.IsDir() {
			files = append(files, Change{Old: old, New: now})
			continue
		}
		if old != nil && !old.IsDir() {
			files = append(files, Change{Old: old})
		}
		if now != nil && !now.IsDir() {
			files = append(files, Change{New: now})
		}
	}
	return slices.DeleteFunc(files, func(c Change) bool { return c.New == nil && moved[c.Old] })
}

func (p *patchWriter) writeFile(old, now *Entry) error {
	kept := old != nil && now != nil
	sameBytes := kept && sameContent(old, now)
	if sameBytes && old.Path == now.Path && gitMode(old.Mode) == gitMode(now.Mode) {
		return nil
	}
	from := cmp.Or(old, now).Path
	to := cmp.Or(now, old).Path
	p.printf("diff --git %s %s\n", p.name("a/", from), p.name("b/", to))
	switch {
	case old == nil:
		p.printf("new file mode %s\n", gitMode(now.Mode))
	case now == nil:
		p.printf("deleted file mode %s\n", gitMode(old.Mode))
	case from != to:
		p.printf("similarity index 100%%\nrename from %s\nrename to %s\n", p.name("", from), p.name("", to))
	case gitMode(old.Mode) != gitMode(now.Mode):
		p.printf("old mode %s\nnew mode %s\n", gitMode(old.Mode), gitMode(now.Mode))
	}
	if sameBytes {
		return nil
	}
	err := p.writeContent(old, now)
	if err != nil && p.preview {
		p.printf("[%v]\n", err)
		return nil
	}
	return err
}

// side is a file's content before or after. data is nil if it is binary or large.
type side struct {
	id   ID
	data []byte
}

func (p *patchWriter) load(tree *Tree, e *Entry) (side, error) {
	switch {
	case e == nil:
		return side{data: []byte{}}, nil
	case p.preview && e.Size > maxPreviewSize:
		return side{}, nil
	case e.Size > maxTextSize:
		content, err := p.store.open(tree.Root, e)
		if err != nil {
			return side{}, fmt.Errorf("%s: %w", e.Path, err)
		}
		defer func() { _ = content.Close() }()
		return side{id: hashStream(content, e.Size)}, nil
	}
	data, err := p.store.Read(tree, e)
	if bytes.IndexByte(data, 0) >= 0 {
		return side{id: hashBytes(data)}, err
	}
	return side{hashBytes(data), data}, err
}

func (p *patchWriter) writeContent(old, now *Entry) error {
	before, err := p.load(p.before, old)
	if err != nil {
		return err
	}
	after, err := p.load(p.after, now)
	if err != nil {
		return err
	}
	if !p.preview {
		mode := ""
		if old != nil && now != nil && gitMode(old.Mode) == gitMode(now.Mode) {
			mode = " " + gitMode(now.Mode)
		}
		p.printf("index %s..%s%s\n", before.id, after.id, mode)
	}
	if before.data == nil || after.data == nil {
		return p.writeBinary(now)
	}
	from, to := "/dev/null", "/dev/null"
	if old != nil {
		from = p.name("a/", old.Path)
	}
	if now != nil {
		to = p.name("b/", now.Path)
	}
	// The library's first line is its own "diff" header.
	_, hunks, _ := bytes.Cut(diff.Diff(from, before.data, to, after.data), []byte("\n"))
	_, _ = p.out.Write(hunks)
	return nil
}

func (p *patchWriter) writeBinary(now *Entry) error {
	if p.preview {
		p.printf("[a binary or large file]\n")
		return nil
	}
	var content io.Reader = bytes.NewReader(nil)
	var size int64
	if now != nil {
		file, err := p.store.open(p.after.Root, now)
		if err != nil {
			return fmt.Errorf("%s: %w", now.Path, err)
		}
		defer func() { _ = file.Close() }()
		content = file
		size = now.Size
	}
	p.printf("GIT binary patch\nliteral %d\n", size)
	lines := &base85Writer{out: p.out}
	packed, _ := zlib.NewWriterLevel(lines, zlib.BestSpeed) // The level is valid.
	if _, err := io.Copy(packed, content); err != nil {
		return fmt.Errorf("%s: %w", now.Path, err)
	}
	_ = packed.Close()
	lines.endLine()
	p.printf("\n")
	return nil
}
