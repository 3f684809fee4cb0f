package snapshot

import (
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Target is what a patch is planned for: a folder as it is now, or a tree.
type Target struct {
	root string
	find func(name string) (*Entry, error)
}

// Folder returns the Target for the files below root.
func (s *Store) Folder(root string) Target {
	return Target{root, func(name string) (*Entry, error) { return s.Look(root, name) }}
}

// Target returns the Target for the tree.
func (t *Tree) Target() Target {
	return Target{t.Root, func(name string) (*Entry, error) { return t.Find(name), nil }}
}

// Plan works out what a patch changes in the target, and changes nothing there.
// What the target already has of the patch is no change. Where a file's content
// cannot tell whether it has, appliedBefore decides. Each path that the patch
// does not fit is a conflict, and has no change.
func (s *Store) Plan(patch *Patch, target Target, appliedBefore bool) (changes []Change, conflicts []Failure) {
	p := &planner{store: s, patch: patch, target: target, appliedBefore: appliedBefore, planned: map[string]Change{}}
	p.made = map[string]*filePatch{}
	for _, file := range patch.files {
		if file.from == "" {
			p.made[file.to] = file
		}
	}
	note := func(name string, err error) {
		if err != nil {
			conflicts = append(conflicts, Failure{name, err})
		}
	}
	for _, name := range patch.removedFolders {
		note(name, p.removeFolder(name))
	}
	// What is removed comes first, since it can make room.
	for _, file := range patch.files {
		if file.to == "" {
			note(file.from, p.remove(file))
		}
	}
	for _, file := range patch.files {
		if file.to != "" && file.from != "" && file.from != file.to {
			note(file.to, p.rename(file))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(patch.folders)) {
		note(name, p.makeFolder(name, patch.folders[name]))
	}
	for _, file := range patch.files {
		if file.to != "" && (file.from == "" || file.from == file.to) {
			note(file.to, p.write(file))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(patch.modes)) {
		note(name, p.chmod(name, patch.modes[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(p.planned)) {
		if p.planned[name].New != nil {
			note(name, p.needFolder(path.Dir(name)))
		}
	}
	for _, conflict := range conflicts {
		delete(p.planned, conflict.Path)
	}
	for _, change := range p.planned {
		if !Same(change.Old, change.New) {
			changes = append(changes, change)
		}
	}
	Sort(changes)
	return changes, conflicts
}

// The conflicts.
var (
	errMissing = errors.New("it is no longer there")
	errExists  = errors.New("it already exists, with other content")
	errEdited  = errors.New("it was changed in the same place")
)

type planner struct {
	store         *Store
	patch         *Patch
	target        Target
	appliedBefore bool
	planned       map[string]Change
	// made has the patch's new files.
	made map[string]*filePatch
}

// current returns what is at a path after the changes so far.
func (p *planner) current(name string) (*Entry, error) {
	if change, ok := p.planned[name]; ok {
		return change.New, nil
	}
	e, err := p.target.find(name)
	if err != nil {
		return nil, err
	}
	p.planned[name] = Change{Path: name, Old: e, New: e}
	return e, nil
}

// set plans an entry for a path that current was asked about.
func (p *planner) set(name string, e *Entry) {
	p.planned[name] = Change{Path: name, Old: p.planned[name].Old, New: e}
}

// idOf returns the id of a file, also if its content was not saved.
func (p *planner) idOf(e *Entry) ID {
	if e.ID.IsZero() && !e.IsDir() && e.Skip == NotSkipped {
		return hashFile(p.target.root, e)
	}
	return e.ID
}

func (p *planner) removeFolder(name string) error {
	now, err := p.current(name)
	if now != nil && now.IsDir() {
		p.set(name, nil)
	}
	return err
}

func (p *planner) makeFolder(name string, mode fs.FileMode) error {
	now, err := p.current(name)
	if err != nil {
		return err
	}
	if now != nil && !now.IsDir() {
		return errors.New("it is not a folder")
	}
	if now == nil || now.Skip == NotSkipped {
		p.set(name, &Entry{Path: name, Mode: mode})
	}
	return nil
}

// needFolder plans a folder that something has removed since the patch was made.
func (p *planner) needFolder(name string) error {
	if name == "." {
		return nil
	}
	now, err := p.current(name)
	switch {
	case err != nil:
		return err
	case now == nil:
		p.set(name, &Entry{Path: name, Mode: fs.ModeDir | 0o755})
	case !now.IsDir():
		return fmt.Errorf("%s is not a folder", name)
	}
	return p.needFolder(path.Dir(name))
}

func (p *planner) remove(file *filePatch) error {
	now, err := p.current(file.from)
	switch {
	case now == nil:
		return err
	case p.isReplacement(now):
	case p.idOf(now) == file.oldID:
		p.set(file.from, nil)
	default:
		return errors.New("it was changed, and the patch removes it")
	}
	return nil
}

// isReplacement reports whether e is what this patch makes in place of a file that it removes.
func (p *planner) isReplacement(e *Entry) bool {
	if e.IsDir() {
		_, ok := p.patch.folders[e.Path]
		return ok
	}
	file := p.made[e.Path]
	return file != nil && file.newID == e.ID && (file.newMode == gitLink) == e.IsLink()
}

func (p *planner) rename(file *filePatch) error {
	source, err := p.current(file.from)
	if err != nil {
		return err
	}
	existing, err := p.current(file.to)
	switch {
	case err != nil:
		return err
	case source == nil && existing != nil:
		return nil
	case source == nil || source.IsDir():
		return fmt.Errorf("%s is no longer there", file.from)
	case existing != nil && !sameContent(source, existing):
		return errExists
	case source.ID.IsZero():
		return ErrNotSaved
	}
	p.set(file.to, &Entry{Path: file.to, Mode: source.Mode, Size: source.Size, ID: source.ID})
	p.set(file.from, nil)
	return nil
}

func (p *planner) chmod(name string, mode fs.FileMode) error {
	now, err := p.current(name)
	if now != nil && now.Mode.IsRegular() {
		changed := *now
		changed.Mode = mode
		p.set(name, &changed)
	}
	return err
}

func (p *planner) write(file *filePatch) error {
	now, err := p.current(file.to)
	if err != nil {
		return err
	}
	isNew := file.from == ""
	switch {
	case isNew && now == nil:
		now = &Entry{Path: file.to, Mode: modeOfGit(file.newMode)}
	case isNew && p.idOf(now) == file.newID && now.IsLink() == (file.newMode == gitLink):
		return nil
	case isNew:
		return errExists
	case now == nil || now.IsDir():
		return errMissing
	}
	result := *now
	if _, exact := p.patch.modes[file.to]; file.newMode != "" && !exact {
		result.Mode = modeOfGit(file.newMode)
	}
	if !file.newID.IsZero() && (isNew || p.idOf(now) != file.newID) {
		result.stamp = stamp{}
		result.ID, result.Size, err = p.newContent(file, now, isNew)
		if err != nil {
			return err
		}
	}
	p.set(file.to, &result)
	return nil
}

func (p *planner) newContent(file *filePatch, now *Entry, isNew bool) (ID, int64, error) {
	pristine := isNew || p.idOf(now) == file.oldID
	if file.packed != "" {
		if !pristine {
			return ID{}, 0, errors.New("it was changed, and is binary")
		}
		content, err := zlib.NewReader(newBase85Reader(file.packed))
		if err == nil {
			err = p.store.put(file.newID, file.size,
				verified(io.LimitReader(content, file.size), file.newID, file.size))
		}
		if errors.Is(err, errChanged) {
			err = errPatchSyntax
		}
		return file.newID, file.size, err
	}
	var data []byte
	if !isNew {
		var err error
		data, err = p.store.Read(&Tree{Root: p.target.root}, now)
		if err != nil {
			return ID{}, 0, err
		}
	}
	lines := slices.Collect(strings.Lines(string(data)))
	edited, fits := applyHunks(lines, file.hunks)
	if !pristine && (!fits || p.appliedBefore) {
		if _, reversible := applyHunks(lines, reversed(file.hunks)); reversible {
			edited = data
			fits = true
		}
	}
	if !fits {
		return ID{}, 0, errEdited
	}
	id, err := p.store.putBytes(edited)
	return id, int64(len(edited)), err
}

func reversed(hunks []hunk) []hunk {
	inverse := make([]hunk, len(hunks))
	for i, h := range hunks {
		inverse[i] = hunk{h.newStart, h.oldStart, h.after, h.before, h.atEnd}
	}
	return inverse
}

// applyHunks puts each hunk where its lines are, nearest to where they were. As
// in git, one that began or ended the file must still do so.
func applyHunks(lines []string, hunks []hunk) (result []byte, fits bool) {
	// done counts the lines that are dealt with, and shift is how far the last hunk had moved.
	var done, shift int
	for _, h := range hunks {
		expected := max(h.oldStart-1, 0)
		at := h.find(lines, done, expected+shift)
		if at < 0 {
			return nil, false
		}
		for _, line := range slices.Concat(lines[done:at], h.after) {
			result = append(result, line...)
		}
		done = at + len(h.before)
		shift = at - expected
	}
	for _, line := range lines[done:] {
		result = append(result, line...)
	}
	return result, true
}

// find returns the index of the hunk's old lines, from first on, or -1.
func (h hunk) find(lines []string, first, near int) int {
	last := len(lines) - len(h.before)
	if h.atEnd {
		first = max(first, last)
	}
	if h.oldStart <= 1 && h.newStart <= 1 && !h.hasFullLead() {
		last = min(last, 0)
	}
	near = max(min(near, last), first)
	for distance := 0; near+distance <= last || near-distance >= first; distance++ {
		for _, at := range [...]int{near + distance, near - distance} {
			if at >= first && at <= last && slices.Equal(lines[at:at+len(h.before)], h.before) {
				return at
			}
		}
	}
	return -1
}

// hasFullLead reports whether enough context comes before the change to find it by.
func (h hunk) hasFullLead() bool {
	const context = 3
	return min(len(h.before), len(h.after)) >= context && slices.Equal(h.before[:context], h.after[:context])
}
