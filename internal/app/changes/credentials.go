package changes

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"autoclaw/internal/base/durable"
	"autoclaw/sandbox/snapshot"
)

// A patch gets passed around, so it has no credential files. Those that an isolated task makes go in
// a second patch, which only the user can read and which the first one names.

// newCredentials returns the credential files, such as .env, that the task has made in its copy.
func (t *tracker) newCredentials(end *snapshot.Tree) (made []snapshot.Change, err error) {
	for i := range end.Entries {
		e := &end.Entries[i]
		if e.Skip != snapshot.SkipPrivate || e.IsDir() || path.Base(e.Path) == ".git" || t.start.Find(e.Path) != nil {
			continue
		}
		whole, err := t.history.store.Look(end.Root, e.Path)
		if err != nil {
			return nil, err
		}
		if whole != nil && whole.Saved() && !t.isProtected(e.Path) {
			made = append(made, snapshot.Change{Path: e.Path, New: whole})
		}
	}
	return made, nil
}

// keepCredentials writes the second patch, and returns its path. That is "" if the task made no such file.
func (t *tracker) keepCredentials(end *snapshot.Tree) (file string, err error) {
	made, err := t.newCredentials(end)
	if err != nil || len(made) == 0 {
		return "", err
	}
	file, err = t.newPatchPath("credentials")
	if err != nil {
		return "", err
	}
	if err := durable.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return "", err
	}
	before, after := snapshot.Sides(end.Root, made)
	err = durable.Replace(file, 0o600, func(w io.Writer) error {
		return t.history.store.WritePatch(w, before, after, snapshot.Header{})
	})
	if err != nil {
		return "", err
	}
	var names []string
	for _, change := range made {
		names = append(names, t.ownName(change.Path))
	}
	t.Notify(fmt.Sprintf("a patch has no credential files, so %s went to %s, which `autoclaw apply` applies with it",
		listSome(names), file))
	return file, nil
}

// placeCredentials gives a fresh copy the credential files that go with the patches that it has.
func (t *tracker) placeCredentials(files []string) error {
	store := t.history.store
	dir := t.private.slot.Dir
	for _, file := range files {
		patch, err := snapshot.ReadPatch(file)
		if errors.Is(err, fs.ErrNotExist) {
			t.Notify("the task starts without the credential files in " + file + ", which is not on this machine")
			continue
		}
		if err != nil {
			return err
		}
		// A file that is already there is the original's, or an earlier patch's.
		changes, conflicts := store.Plan(patch, store.Folder(dir), false)
		if err := shortageAmong(conflicts); err != nil {
			return err
		}
		if failures := store.Apply(dir, changes); len(failures) > 0 {
			return errors.New(describe(failures))
		}
	}
	return nil
}

// withCredentials adds to a patch the credential files that go with it. It returns what the user should know.
func withCredentials(patch *snapshot.Patch) (note string, err error) {
	if patch.Credentials == "" {
		return "", nil
	}
	more, err := snapshot.ReadPatch(patch.Credentials)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return "the credential files that the task made are left out: " + err.Error(), nil
	}
	if err == nil {
		patch.Add(more)
	}
	return "", err
}
