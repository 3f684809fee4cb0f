package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"autoclaw/agent"
	"autoclaw/internal/app/changes/checkfiles"
	"autoclaw/internal/base/hint"
	"autoclaw/sandbox"
	"autoclaw/sandbox/remote"
	"autoclaw/sandbox/snapshot"
)

// The limits of what is listed and read on the other side.
const (
	maxRemoteEntries = 200_000
	maxRemoteBytes   = 256 << 20
)

// remoteTracker is the agent.Tracker of a task with --run-in. Its snapshots have only the files that can be
// the check's, so it guards the check and no more. Its checkpoint also has what the gate knows of the task's files.
type remoteTracker struct {
	// Of a tracker it uses the checkpoint, start and folder.
	base *tracker
}

func (r remoteTracker) session() *remote.Session { return r.base.box.OtherSide() }

// Adjust implements agent.Tracker.
func (r remoteTracker) Adjust(scope *sandbox.Scope) {
	r.base.mu.Lock()
	defer r.base.mu.Unlock()
	scope.Written = r.base.checkpoint.Written
}

// Opened implements agent.Tracker. A resumed task gets back the files that a kill left swapped.
func (r remoteTracker) Opened(ctx context.Context, box *sandbox.Handle) error {
	t := r.base
	t.mu.Lock()
	defer t.mu.Unlock()
	t.box = box
	if t.checkpoint.Run == "" {
		return nil
	}
	return r.begin(ctx)
}

// Briefing implements agent.Tracker.
func (remoteTracker) Briefing() (note string, lost bool) { return "", false }

// AfterCommand implements agent.Tracker.
func (remoteTracker) AfterCommand(context.Context) (*sandbox.Stop, error) { return nil, nil }

// Reset implements agent.Tracker.
func (r remoteTracker) Reset(context.Context) (note string, err error) {
	t := r.base
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.start == nil || t.shared() {
		return "", nil
	}
	edits, _ := r.checkEdits() // The new attempt may reach the other side again, and its check is still guarded.
	return t.resetCheck(edits)
}

// BeforeEffect implements agent.Tracker.
func (r remoteTracker) BeforeEffect(ctx context.Context, _ sandbox.Effects) error {
	t := r.base
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := r.begin(ctx); err != nil {
		return err
	}
	t.checkpoint.Written = t.box.Written()
	if t.checkpoint.Run == "" && t.checkpoint.Written == nil {
		return nil
	}
	return t.journal(ctx, false)
}

// begin notes the check's files, or finds those of a resumed task's first start.
func (r remoteTracker) begin(ctx context.Context) error {
	t := r.base
	if t.start != nil || t.untracked || !t.guardsCheck() {
		return nil
	}
	h := t.history
	if err := h.open(); err != nil {
		return err
	}
	start, err := t.loadStart(r.base.place(), false)
	if err != nil {
		return err
	}
	if start != nil {
		if err := r.swapBack(ctx, true); err != nil {
			return err
		}
	}
	if t.folder == nil {
		t.folder = h.holdFolder(r.base.place())
	}
	if start == nil {
		start, err = r.take(nil)
		if err != nil {
			return hint.Wrap(fmt.Errorf("note the check's files on the other side: %w", err),
				"resume, or do without that by --allow-check-changes")
		}
	}
	if start == nil {
		t.untracked = true
		return nil
	}
	first, err := h.save(t.folder.join(start))
	t.working = true
	if err != nil {
		return err
	}
	t.start = first.Tree
	t.checkpoint.Run = h.run.ID
	t.checkpoint.Start = first.id
	return h.store.Sync()
}

// join counts a task among those at work on the other side. It returns start
// with the files as the others found them, since one of those may have changed the check.
func (f *folder) join(start *snapshot.Tree) *snapshot.Tree {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.working++
	if f.working == 1 {
		f.period.Tree = start
	}
	return start.With(slices.DeleteFunc(snapshot.Diff(start, f.period.Tree), func(c snapshot.Change) bool {
		return c.New == nil
	}))
}

// take returns the files that can be the check's, with all that first has. It returns nil for a check that has none.
func (r remoteTracker) take(first *snapshot.Tree) (*snapshot.Tree, error) {
	t := r.base
	wanted := map[string]bool{}
	var failed error
	check := checkfiles.Find(checkfiles.Source{
		Verify: t.Task.Verify, Task: t.Task.Text, Dir: r.session().Dir,
		Before: func(name string) (content []byte) {
			wanted[name] = true
			if e := first.Find(name); e != nil && !e.IsDir() {
				content, err := t.history.store.Read(&snapshot.Tree{}, e)
				failed = errors.Join(failed, err)
				return content
			}
			err := r.session().ReadFiles([]string{name}, maxCheckFileSize, func(_ string, file remote.File) error {
				content = file.Data
				return nil
			})
			failed = errors.Join(failed, err)
			return content
		},
	})
	if failed != nil || first == nil && !check.UsesFiles() {
		return nil, failed
	}
	for _, folder := range check.Folders() {
		names, whole, err := r.session().Names(folder, maxRemoteEntries)
		if err != nil {
			return nil, err
		}
		if !whole && first == nil {
			t.Notify(fmt.Sprintf("the check's files are guarded only among the first %d entries of %s",
				maxRemoteEntries, t.box.Abs(folder)))
		}
		for _, name := range names {
			wanted[name] = wanted[name] || check.Matters(name)
		}
	}
	if first != nil {
		for _, e := range first.Entries {
			wanted[e.Path] = !e.IsDir()
		}
	}
	maps.DeleteFunc(wanted, func(_ string, isWanted bool) bool { return !isWanted })
	return r.read(slices.Sorted(maps.Keys(wanted)))
}

// read returns a tree of those of the files that exist.
func (r remoteTracker) read(names []string) (*snapshot.Tree, error) {
	found := map[string]snapshot.Change{}
	size := 0
	err := r.session().ReadFiles(names, maxCheckFileSize, func(name string, file remote.File) error {
		size += len(file.Data)
		if size > maxRemoteBytes {
			return fmt.Errorf("they have more than %d MB", maxRemoteBytes>>20)
		}
		mode := fs.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		e, err := r.base.history.store.NewFile(name, mode, file.Data)
		found[name] = snapshot.Change{Path: name, New: e}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			found[dir] = snapshot.Change{Path: dir, New: &snapshot.Entry{Path: dir, Mode: fs.ModeDir}}
		}
		return err
	})
	changes := slices.Collect(maps.Values(found))
	snapshot.Sort(changes)
	return (&snapshot.Tree{Root: r.base.place()}).With(changes), err
}

func (r remoteTracker) checkEdits() (checkEdits, error) {
	t := r.base
	now, err := r.take(t.start)
	if err != nil {
		return checkEdits{}, fmt.Errorf("compare the check's files on the other side: %w", err)
	}
	start, err := t.checkStart()
	if err != nil {
		return checkEdits{}, err
	}
	return findCheckEdits(t.history.store, t.Task, r.session().Dir, ".", start, now)
}

// Recheck implements agent.Tracker.
func (r remoteTracker) Recheck(ctx context.Context, verify agent.VerifyFunc) (failure string, err error) {
	t := r.base
	t.mu.Lock()
	defer t.mu.Unlock()
	disputed, err := t.hasDisputes(ctx)
	if disputed {
		err = r.begin(ctx)
	}
	if err != nil || t.start == nil {
		return "", err
	}
	edits, err := r.checkEdits()
	if err != nil {
		return "", err
	}
	failure, err = edits.verify(t.history.store, t.ownName, func(reverts []snapshot.Change) (string, error) {
		// No task can join while the originals are in place.
		t.folder.mu.Lock()
		defer t.folder.mu.Unlock()
		if t.folder.working > 1 {
			return "the check could not be run, since other tasks work in that folder on the other side", nil
		}
		if err := t.noteSwap(ctx, r.base.place(), reverts); err != nil {
			return "", err
		}
		if err := r.apply(reverts); err != nil {
			return "the check could not be run: " + err.Error(), r.swapBack(ctx, false)
		}
		failure, err := verify(ctx, nil)
		return failure, errors.Join(err, r.swapBack(ctx, false))
	})
	if err != nil {
		return "", err
	}
	return t.afterRecheck(ctx, failure, t.ownReverts(edits), verify)
}

func (r remoteTracker) apply(changes []snapshot.Change) error {
	for _, change := range changes {
		var file *remote.File
		if e := change.New; e != nil {
			data, err := r.base.history.store.Read(&snapshot.Tree{}, e)
			if err != nil {
				return err
			}
			file = &remote.File{Data: data, Executable: e.Mode&0o100 != 0}
		}
		if err := r.session().Put(change.Path, file); err != nil {
			return err
		}
	}
	return nil
}

// swapBack gives the task its own versions of the check's files again. After a
// kill, it leaves a file that has been edited since.
func (r remoteTracker) swapBack(ctx context.Context, afterKill bool) error {
	t := r.base
	if t.checkpoint.Swapped == nil {
		return nil
	}
	changes, err := t.history.store.Between(t.checkpoint.Swapped.Original, t.checkpoint.Swapped.Own)
	if err != nil {
		return err
	}
	now, err := r.read(snapshot.Paths(changes))
	if err == nil {
		err = r.apply(slices.DeleteFunc(changes, func(c snapshot.Change) bool {
			e := now.Find(c.Path)
			return snapshot.Same(e, c.New) || afterKill && !snapshot.Same(e, c.Old)
		}))
	}
	if err != nil {
		return hint.Wrap(fmt.Errorf("put the task's versions of the check's files back: %w", err), "resume the task")
	}
	t.checkpoint.Swapped = nil
	return t.journal(ctx, false)
}

// Finish implements agent.Tracker. What a task that did not complete has done to the check passes no later task's.
func (r remoteTracker) Finish(ctx context.Context, result *agent.Result) (diff string, err error) {
	t := r.base
	t.mu.Lock()
	defer t.mu.Unlock()
	t.acceptCheckChanges(ctx, result.Completed())
	if t.start == nil || result.Completed() || result.Status == agent.Interrupted {
		return "", nil
	}
	edits, _ := r.checkEdits() // The result stands if the other side is gone.
	t.dispute(snapshot.Invert(edits.reverts))
	return "", nil
}

// Close implements agent.Tracker.
func (r remoteTracker) Close() {
	t := r.base
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.working {
		t.folder.mu.Lock()
		t.folder.working--
		t.folder.mu.Unlock()
	}
	if t.folder != nil {
		t.folder.release()
	}
}
