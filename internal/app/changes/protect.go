package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox"
	"autoclaw/sandbox/snapshot"
)

// maxGuarded bounds the paths that the sandbox is asked to guard. The rest are put back.
const maxGuarded = 200

// protection is what a task cannot change.
type protection struct {
	// patterns match real paths in the original folder, with slashes.
	patterns []string
	// existing are real paths that match, for the sandbox's own guard.
	existing []string
}

// CheckPattern returns an error for a pattern of --protect that can match nothing.
func CheckPattern(pattern string) error {
	if strings.TrimSpace(pattern) == "" || !doublestar.ValidatePattern(filepath.ToSlash(pattern)) {
		return hint.Wrap(fmt.Errorf("%q is not a pattern of paths", pattern),
			"write one such as tests, '*.lock' or 'docs/**/*.md'")
	}
	return nil
}

func escapePattern(file string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).
		Replace(filepath.ToSlash(file))
}

// newProtection reads the patterns from the task's folder and from the
// workspace. As in .gitignore, one with no slash matches at any depth.
func (t *tracker) newProtection() (protection, error) {
	var p protection
	for _, pattern := range t.Task.Protect {
		if err := CheckPattern(pattern); err != nil {
			return p, err
		}
		pattern = strings.TrimSuffix(strings.TrimSuffix(filepath.ToSlash(pattern), "/**"), "/")
		anywhere := !strings.Contains(pattern, "/")
		bases := slices.Compact([]string{t.dir, t.manager.options.Sandbox.Dir()})
		if filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "~/") {
			var base string
			base, pattern = doublestar.SplitPattern(pattern)
			bases = []string{t.manager.realPath(base)}
		}
		for _, base := range bases {
			p.add(path.Join(escapePattern(base), pattern))
		}
		if anywhere && pattern != "." {
			p.patterns = append(p.patterns, path.Join(escapePattern(t.dir), "**", pattern))
		}
	}
	// The sandbox guards the manifest and its schemas where they are, but not their copies.
	if t.Task.Isolated() {
		for _, input := range slices.Concat(t.manager.options.Inputs, t.Inputs) {
			p.existing = append(p.existing, paths.Real(input))
		}
	}
	return p, nil
}

func (p *protection) add(pattern string) {
	p.patterns = append(p.patterns, pattern)
	if strings.Contains(pattern, "**") {
		return // Finding its matches would cost a walk.
	}
	base, rest := doublestar.SplitPattern(pattern)
	matches, _ := doublestar.Glob(os.DirFS(base), rest) // The pattern is valid.
	for _, match := range matches {
		file := paths.Real(filepath.Join(base, match))
		if len(p.existing) < maxGuarded {
			p.existing = append(p.existing, file)
		}
	}
}

// covers reports whether a real path, or a folder above it, is protected.
func (p *protection) covers(file string) bool {
	for ; file != filepath.Dir(file); file = filepath.Dir(file) {
		name := filepath.ToSlash(file)
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }
		if slices.ContainsFunc(p.patterns, matches) || slices.Contains(p.existing, file) {
			return true
		}
	}
	return false
}

const protectedReason = "%s cannot be changed: the operator has protected it with --protect, " +
	"or it is one of the run's own files"

// refuse stops a call whose declared effects are not the task's to have.
func (t *tracker) refuse(effects sandbox.Effects) error {
	for _, name := range effects.Writes {
		if file := t.originalPath(name); t.protect.covers(file) {
			return &sandbox.Refusal{Reason: fmt.Sprintf(protectedReason, name)}
		}
	}
	box := t.manager.options.Sandbox
	unconfined := box.Mode() == sandbox.FullAccess || box.Backend() == "none"
	if t.private != nil && unconfined && !box.ShowsCopies() && namesPath(effects.Command, t.start.Root) {
		const reason = "the command names %s, which --isolate must leave as it is; use its copy, %s"
		return &sandbox.Refusal{Reason: fmt.Sprintf(reason, t.start.Root, t.private.slot.Dir)}
	}
	return nil
}

// shellWords splits a command into what may be paths.
func shellWords(command string) []string {
	return strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n\"'=;&|<>()", r) })
}

// namesPath reports whether text has the path as a whole word, or as a word's first folders.
func namesPath(text, file string) bool {
	for _, word := range shellWords(text) {
		if word == file || strings.HasPrefix(word, file+string(filepath.Separator)) {
			return true
		}
	}
	return strings.Contains(file, " ") && strings.Contains(text, file)
}

// originalPath returns the real path that a task's name for a file has in the original folder.
func (t *tracker) originalPath(name string) string {
	if !filepath.IsAbs(name) && !strings.HasPrefix(name, "~") {
		name = filepath.Join(t.dir, name)
	}
	if t.private == nil {
		return t.manager.realPath(name)
	}
	// Links are followed in the copy.
	copyDir := t.private.slot.Dir
	if inside, ok := relative(t.start.Root, name); ok {
		name = filepath.Join(copyDir, inside)
	}
	name = t.manager.realPath(name)
	if inside, ok := relative(copyDir, name); ok {
		return filepath.Join(t.start.Root, inside)
	}
	return name
}

func (t *tracker) isProtected(name string) bool {
	return t.protect.covers(filepath.Join(t.start.Root, name))
}

// saveProtected adds the content of protected files that were too large for the snapshot.
func (t *tracker) saveProtected(tree *snapshot.Tree) (*snapshot.Tree, error) {
	if len(t.Task.Protect) == 0 || t.Checkpoint != "" {
		return tree, nil
	}
	var added []snapshot.Change
	for _, e := range tree.Entries {
		if e.Skip != snapshot.NotSkipped || e.Saved() || !t.protect.covers(filepath.Join(tree.Root, e.Path)) {
			continue
		}
		whole, err := t.history.store.Look(tree.Root, e.Path)
		if err != nil {
			return nil, err
		}
		added = append(added, snapshot.Change{Path: e.Path, New: whole})
	}
	if len(added) == 0 {
		return tree, nil
	}
	start, err := t.history.save(tree.With(added))
	t.checkpoint.Start = start.id
	return start.Tree, err
}

func (t *tracker) protectedChanges(now *snapshot.Tree) []snapshot.Change {
	return slices.DeleteFunc(snapshot.Diff(t.start, now), func(c snapshot.Change) bool {
		return !t.isProtected(c.Path)
	})
}

// withoutProtected keeps protected paths out of an isolated task's patch.
func (t *tracker) withoutProtected(end *snapshot.Tree) *snapshot.Tree {
	if changes := t.protectedChanges(end); len(changes) > 0 {
		return end.With(snapshot.Invert(changes))
	}
	return end
}

// AfterCommand implements agent.Tracker.
func (t *tracker) AfterCommand(ctx context.Context) (*sandbox.Stop, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.start == nil {
		return nil, nil
	}
	return t.putBack(ctx)
}

// inputsTouched looks at the copies of the manifest and the schemas, which is far cheaper than a snapshot.
func (t *tracker) inputsTouched() bool {
	return t.private != nil && slices.ContainsFunc(t.protect.existing, func(file string) bool {
		name, inside := relative(t.start.Root, file)
		if !inside {
			return false
		}
		now, err := snapshot.Stat(t.private.slot.Dir, name)
		return err != nil || !snapshot.Same(now, t.private.latest.Find(name))
	})
}

// putBack restores the protected paths, and keeps what was in their place.
func (t *tracker) putBack(ctx context.Context) (*sandbox.Stop, error) {
	if len(t.Task.Protect) == 0 && !t.inputsTouched() {
		return nil, nil
	}
	now, err := t.current(ctx)
	if err != nil {
		return nil, err
	}
	changes := t.protectedChanges(now)
	if len(changes) == 0 {
		return nil, nil
	}
	names := snapshot.Paths(changes)
	for i, name := range names {
		names[i] = t.ownName(name)
	}
	if kept, err := t.keepPatch("protected", now.Root, changes); err == nil {
		t.Notify(fmt.Sprintf("a change to %s was put back, and is kept in %s", listSome(names), kept))
	}
	failures := slices.DeleteFunc(t.history.store.Apply(now.Root, snapshot.Invert(changes)),
		func(f snapshot.Failure) bool {
			return errors.Is(f.Err, snapshot.ErrNotEmpty)
		})
	if len(failures) > 0 {
		return nil, fmt.Errorf("a protected path was changed, and could not be put back: %s", describe(failures))
	}
	reason := fmt.Sprintf(protectedReason, listSome(names)) + ". The change was put back"
	return &sandbox.Stop{Reason: reason, Kind: sandbox.EffectWrite}, nil
}
