package changes

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/app/changes/checkfiles"
	"autoclaw/internal/app/changes/installed"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox"
	"autoclaw/sandbox/snapshot"
)

// A snapshot leaves dependencies out, though the test runner is among them, and no patch would carry an
// edit of one. So a file there is saved when a call names it, and any other edit is found by its time.

const (
	editedDependency = "the check passes with installed dependencies that the task has edited: %s. " +
		"Install those again, or remove the files if they are new, and fix the work itself. " +
		"The operator can accept such changes with --allow-check-changes."
	maxDependencies = 200
)

// filesRoot returns the real path of the files that the task works on.
func (t *tracker) filesRoot() string {
	if t.private != nil {
		return t.private.slot.Dir
	}
	return t.start.Root
}

// dependencyFolder returns the Node or Python folder that holds a snapshot's path, or "".
func (t *tracker) dependencyFolder(name string) string {
	skipped := t.start.SkippedAt(name)
	if skipped == nil || skipped.Skip != snapshot.SkipCache || skipped.Path == name {
		return ""
	}
	if folder := t.installedAt(skipped.Path); !folder.IsNode() && !folder.IsPython() {
		return ""
	}
	return skipped.Path
}

func (t *tracker) installedAt(folder string) *installed.Folder {
	return installed.At(filepath.Join(t.filesRoot(), folder), t.checkpoint.Since)
}

// saveDependencies saves the installed files that a call names, as they are before it.
func (t *tracker) saveDependencies(effects sandbox.Effects) error {
	if !t.guardsCheck() {
		return nil
	}
	known := len(t.checkpoint.Dependencies)
	for _, word := range slices.Concat(effects.Writes, shellWords(effects.Command), shellWords(t.Task.Verify)) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(t.dir, word)
		}
		name, inside := t.locate(word)
		if !inside || t.dependencyFolder(name) == "" {
			continue
		}
		// A write can replace a link, or go through it.
		target, _ := relative(t.start.Root, t.originalPath(word))
		for _, name := range []string{name, target} {
			if err := t.saveDependency(name); err != nil {
				return err
			}
		}
	}
	if len(t.checkpoint.Dependencies) == known {
		return nil
	}
	return t.history.store.Sync()
}

func (t *tracker) saveDependency(name string) error {
	saved := t.checkpoint.Dependencies
	if saved[name] != nil || len(saved) >= maxDependencies || t.dependencyFolder(name) == "" {
		return nil
	}
	e, _ := snapshot.Stat(t.filesRoot(), name) // What cannot be read cannot be saved.
	if e == nil || e.IsDir() || e.Size > maxCheckFileSize {
		return nil
	}
	// It is too late for a file that has been written. A copy's links are all new.
	if !e.IsLink() && e.ModifiedAt().After(t.checkpoint.Since) {
		return nil
	}
	e, err := t.history.store.Look(t.filesRoot(), name)
	if e != nil && e.Saved() {
		if saved == nil {
			t.checkpoint.Dependencies = map[string]*snapshot.Entry{}
		}
		t.checkpoint.Dependencies[name] = e
	}
	return err
}

// editedDependencies returns the changes that take back the edits of saved files, and names the other edits.
func (t *tracker) editedDependencies(check *checkfiles.Check) (reverts []snapshot.Change, unsaved []string, _ error) {
	// A task may be about a dependency.
	isWork := func(name string) bool {
		own := installed.Package(name)
		return strings.Contains(t.Task.Text, path.Join(path.Base(path.Dir(own)), path.Base(own)))
	}
	saved := t.checkpoint.Dependencies
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		folder := t.dependencyFolder(name)
		now, err := snapshot.Peek(t.filesRoot(), name)
		if paths.OutOfDescriptors(err) {
			return nil, nil, err
		}
		if err != nil || now == nil || folder == "" || snapshot.Same(now, saved[name]) || isWork(name) {
			continue
		}
		if !t.installedAt(folder).Installed(strings.TrimPrefix(name, folder+"/")) {
			reverts = append(reverts, snapshot.Change{Path: name, Old: now, New: saved[name]})
		}
	}
	runsNode := check.Runs("node", "npm", "pnpm", "yarn", "bun", "jest", "vitest", "mocha", "ava", "tsc", "eslint")
	runsPython := check.Runs("python", "py", "pytest", "mypy", "flake", "pylint")
	if !runsNode && !runsPython {
		return reverts, nil, nil
	}
	for i := range t.start.Entries {
		e := &t.start.Entries[i]
		if e.Skip != snapshot.SkipCache {
			continue
		}
		folder := t.installedAt(e.Path)
		if !(runsNode && folder.IsNode() || runsPython && folder.IsPython()) {
			continue
		}
		edited, err := folder.Edited()
		if err != nil {
			return nil, nil, err
		}
		for _, name := range edited {
			if name = path.Join(e.Path, name); saved[name] == nil && !isWork(name) {
				unsaved = append(unsaved, t.ownName(name))
			}
		}
	}
	return reverts, unsaved, nil
}
