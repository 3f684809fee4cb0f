package changes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/app/changes/checkfiles"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/sandbox/snapshot"
)

// Finish implements agent.Tracker.
func (t *tracker) Finish(ctx context.Context, result *agent.Result) (diff string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.acceptCheckChanges(ctx, result.Completed())
	if t.untracked {
		return "", nil
	}
	// A reset that was made in full is over, even if the new attempt has had no effect.
	t.checkpoint.Resetting = t.lost
	if t.start == nil || t.private != nil && t.checkpoint.Token == "" {
		if !t.shared() {
			result.Changed = []string{}
		}
		return "", t.writeResult(result, nil, nil)
	}
	guardsLater := t.guardsCheck() && !result.Completed()
	if t.shared() && !guardsLater {
		t.leave(ctx, nil)
		return "", nil
	}
	end, err := t.current(ctx)
	if err != nil {
		return "", fmt.Errorf("note the task's changes: %w", err)
	}
	if t.private != nil {
		end = t.withoutProtected(end)
	}
	changes := snapshot.Diff(t.start, end)
	t.noteCheckFiles(end, result.Completed())
	if t.shared() {
		return "", t.finishInPlace(ctx, nil, result)
	}
	result.Changed = snapshot.Paths(changes)
	for i, name := range result.Changed {
		result.Changed[i] = t.ownName(name)
	}
	slices.Sort(result.Changed)
	if t.private != nil {
		if err := t.refuseSecrets(end, changes); err != nil {
			return "", err
		}
	}
	if err := t.writeResult(result, end, changes); err != nil {
		err = fmt.Errorf("write the task's patch: %w", err)
		if errors.Is(err, fs.ErrPermission) {
			return "", hint.Wrap(err, "correct that path's permissions, and resume: the task's files are kept")
		}
		return "", hint.Wrap(err, "make room for it, and resume: the task's files are kept")
	}
	if len(changes) > 0 {
		diff = t.history.store.Preview(t.start, end, maxDiff)
	}
	if t.private != nil {
		return diff, t.private.slot.disown()
	}
	return diff, t.finishInPlace(ctx, end, result)
}

// withoutPrograms leaves out of a patch the compiled files that git ignores, if the task's folder keeps them.
// The patch would not apply wherever the project has been built.
func (t *tracker) withoutPrograms(end *snapshot.Tree, changes []snapshot.Change) (*snapshot.Tree, []snapshot.Change) {
	repository := snapshot.FindRepository(t.dir, t.manager.home())
	if t.private != nil || repository == nil {
		return end, changes
	}
	folder, _ := relative(repository.Top, end.Root)
	programs := map[string]snapshot.Change{}
	for _, change := range changes {
		if change.New != nil && change.New.Mode.IsRegular() && checkfiles.IsCompiled(end.Head(change.New)) {
			programs[path.Join(folder, change.Path)] = change
		}
	}
	var built []snapshot.Change
	isIgnored, _ := repository.Ignored(t.ctx, slices.Collect(maps.Keys(programs))) // They then stay in.
	for name, ignored := range isIgnored {
		if ignored {
			built = append(built, programs[name])
		}
	}
	if len(built) == 0 {
		return end, changes
	}
	snapshot.Sort(built)
	end = end.With(snapshot.Invert(built))
	return end, snapshot.Diff(t.start, end)
}

func (t *tracker) finishInPlace(ctx context.Context, end *snapshot.Tree, result *agent.Result) error {
	if !result.Completed() {
		if err := t.journal(ctx, false); err != nil {
			return err
		}
	}
	t.leave(ctx, end)
	return nil
}

// leave ends the task's work in place. What it did stands even if the end cannot be noted.
func (t *tracker) leave(ctx context.Context, end *snapshot.Tree) {
	if !t.working {
		return
	}
	t.working = false
	if err := t.folder.leave(ctx, end); err != nil {
		t.Notify(fmt.Sprintf("the final state of %s could not be noted for undo: %v", t.dir, err))
	}
}

// writeResult writes the patch, if one is wanted. end is nil if the task had no effect.
func (t *tracker) writeResult(result *agent.Result, end *snapshot.Tree, changes []snapshot.Change) error {
	file := t.patchFile()
	asked := t.manager.options.PatchFile != ""
	credentials := ""
	if end != nil && t.private != nil {
		var err error
		credentials, err = t.keepCredentials(end)
		if err != nil {
			return err
		}
	} else if end != nil && asked {
		end, changes = t.withoutPrograms(end, changes)
	}
	empty := len(changes) == 0 && credentials == ""
	if empty && t.private != nil && t.journalled != "" {
		// The journal must not lead a resume to a patch that goes, or is empty.
		t.checkpoint.Token = ""
		if err := t.journal(t.ctx, true); err != nil {
			return err
		}
	}
	switch {
	case empty && asked:
		// A script can test the file's size.
		result.Patch = file
		if err := durable.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		return durable.WriteFile(file, nil, 0o666)
	case !asked && t.private == nil:
		return nil
	case empty:
		if file == "" {
			return nil
		}
		return durable.Remove(file)
	}
	if file == "" {
		var err error
		file, err = t.newPatchPath("changes")
		if err != nil {
			return err
		}
		t.checkpoint.Patch = file
	}
	if err := t.writePatch(file, t.start, end, credentials); err != nil {
		return err
	}
	result.Patch = file
	if t.private == nil || result.Completed() {
		return nil
	}
	return t.journal(t.ctx, false)
}

// patchFile returns where the task's patch goes, or "" if nothing has said so yet.
func (t *tracker) patchFile() string {
	return cmp.Or(t.manager.options.PatchFile, t.Task.PatchFile, t.checkpoint.Patch)
}

// newPatchPath returns a new name in the run's folder or, if that is not kept, in a place that is.
func (t *tracker) newPatchPath(kind string) (string, error) {
	name := kind + "-" + strings.ToLower(rand.Text()[:8]) + ".patch"
	switch {
	case t.history.run.Kept():
		dir, err := t.history.run.Dir()
		return filepath.Join(dir, name), err
	case t.Task.PatchFile != "":
		return strings.TrimSuffix(t.Task.PatchFile, ".patch") + "." + name, nil
	}
	return filepath.Join(t.manager.options.Sandbox.TempDir(), "autoclaw-"+name), nil
}

// writePatch returns once the patch is on disk. Its paths start from the top of
// the repository, as git's do, or else from the workspace.
func (t *tracker) writePatch(file string, before, after *snapshot.Tree, credentials string) error {
	top := t.patchRoot()
	header := snapshot.Header{Base: t.checkpoint.Base, Token: t.checkpoint.Token, Credentials: credentials}
	if t.private == nil {
		header.Base = t.history.head(t.ctx, t.dir)
	}
	header.Folder, _ = relative(t.manager.options.Sandbox.Dir(), top)
	if prefix, inside := relative(top, t.start.Root); inside && prefix != "." {
		header.Prefix = prefix + "/"
	}
	for _, need := range t.Task.Patches {
		header.Needs = append(header.Needs, filepath.Base(need))
	}
	if err := durable.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return durable.Replace(file, 0o666, func(w io.Writer) error {
		return t.history.store.WritePatch(w, before, after, header)
	})
}

func (t *tracker) patchRoot() string {
	if repository := snapshot.FindRepository(t.dir, t.manager.home()); repository != nil {
		return repository.Top
	}
	workspace := t.manager.options.Sandbox.Dir()
	if _, inside := relative(workspace, t.dir); inside {
		return workspace
	}
	return t.dir
}
