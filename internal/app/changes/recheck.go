package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"autoclaw/agent"
	"autoclaw/internal/app/changes/checkfiles"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox"
	"autoclaw/sandbox/snapshot"
)

const (
	// The model reads this, and so does the operator if the task ends with it.
	changedCheck = "the check passes only with the task's changes to its own files, or to how it runs: %s. " +
		"Put those back, and fix the work itself; new tests are welcome. " +
		"The operator can accept such changes with --allow-check-changes."
	// maxCheckFiles bounds the files that a checkpoint names.
	maxCheckFiles = 50
	// maxCheckFileSize bounds a file that is read for its scripts or settings.
	maxCheckFileSize = 4 << 20
)

// swap has the two sides of the check's files, as trees in the run's store.
type swap struct {
	Own      snapshot.ID `json:"own"`
	Original snapshot.ID `json:"original"`
}

func (t *tracker) guardsCheck() bool {
	allowed := t.Task.AllowCheckChanges != nil && *t.Task.AllowCheckChanges
	return t.Task.Verify != "" && !allowed
}

// checkEdits is what a task has done to its check.
type checkEdits struct {
	check *checkfiles.Check
	// reverts give the check its own files back, and withoutNewTests remove the other tests that the task added.
	reverts, withoutNewTests []snapshot.Change
}

// findCheckEdits compares two states of the task's folder, whose path within them is prefix.
func findCheckEdits(
	store *snapshot.Store, task agent.Task, dir, prefix string, start, now *snapshot.Tree,
) (checkEdits, error) {
	ownName := func(name string) string {
		own, _ := relative(prefix, name)
		return own
	}
	var failed error
	reader := func(tree *snapshot.Tree) func(string) []byte {
		return func(name string) []byte {
			e := tree.Find(path.Join(prefix, name))
			if e == nil || !e.Mode.IsRegular() || e.Size > maxCheckFileSize {
				return nil
			}
			data, err := store.Read(tree, e)
			// A file that nobody can read has no scripts or settings. Any other failure would hide them.
			if err != nil && (!e.ID.IsZero() || paths.OutOfDescriptors(err)) {
				failed = cmp.Or(failed, fmt.Errorf("compare the check's files: %w", err))
			}
			return data
		}
	}
	hasTests := map[string]bool{}
	edits := checkEdits{check: checkfiles.Find(checkfiles.Source{
		Verify: task.Verify,
		Task:   task.Text,
		Dir:    dir,
		Before: reader(start),
		After:  reader(now),
		HasTests: func(folder string) bool {
			if _, known := hasTests[folder]; !known {
				below := start.Below(path.Join(prefix, folder))
				hasTests[folder] = slices.ContainsFunc(below, func(e snapshot.Entry) bool {
					return !e.IsDir() && checkfiles.IsTest(ownName(e.Path))
				})
			}
			return hasTests[folder]
		},
	})}
	for _, change := range snapshot.Diff(start, now) {
		file := cmp.Or(change.Old, change.New)
		if file.IsDir() {
			continue
		}
		name := ownName(change.Path)
		revert := snapshot.Change{Path: change.Path, Old: change.New, New: change.Old}
		switch verdict, content := edits.check.Judge(name, change.Old != nil); verdict {
		case checkfiles.Work:
			if change.Old == nil && checkfiles.IsTest(name) {
				edits.withoutNewTests = append(edits.withoutNewTests, revert)
			}
			continue
		case checkfiles.Rebuilt:
			if change.New == nil {
				continue
			}
			revert.New = nil
		case checkfiles.Partly:
			var err error
			revert.New, err = store.NewFile(change.Path, file.Mode, content)
			if err != nil {
				return checkEdits{}, err
			}
		}
		edits.reverts = append(edits.reverts, revert)
	}
	return edits, failed
}

// verify runs the check with its own files as they were, through run. It returns what the model is told if that fails.
func (e checkEdits) verify(
	store *snapshot.Store, ownName func(string) string, run func([]snapshot.Change) (string, error),
) (failure string, err error) {
	if len(e.reverts) == 0 {
		return "", nil
	}
	var names []string
	onlyTests := true
	for _, revert := range e.reverts {
		name := ownName(revert.Path)
		names = append(names, name)
		onlyTests = onlyTests && (checkfiles.IsTest(name) || path.Base(name) == "conftest.py")
	}
	for _, revert := range e.reverts {
		if err := store.Keep(revert.New); errors.Is(err, snapshot.ErrNotSaved) {
			failure = "the check could not be run, since the snapshot does not have them all"
		} else if err != nil {
			return "", err
		}
	}
	if failure == "" {
		failure, err = run(e.reverts)
		// A new test may use a helper that the task added to an old one's file, or have moved from there.
		if failure != "" && err == nil && onlyTests && len(e.withoutNewTests) > 0 {
			all := slices.Concat(e.reverts, e.withoutNewTests)
			snapshot.Sort(all)
			failure, err = run(all)
		}
	}
	if failure == "" || err != nil {
		return "", err
	}
	return fmt.Sprintf(changedCheck, listSome(names)) + "\nWith them as they were, " + failure, nil
}

func (t *tracker) checkEdits(now *snapshot.Tree) (checkEdits, error) {
	start, err := t.checkStart()
	if err != nil {
		return checkEdits{}, err
	}
	return findCheckEdits(t.history.store, t.Task, t.dir, t.prefix(), start, now)
}

// Recheck implements agent.Tracker.
func (t *tracker) Recheck(ctx context.Context, verify agent.VerifyFunc) (failure string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	disputed, err := t.hasDisputes(ctx)
	if disputed {
		err = t.beforeEffect(ctx, sandbox.Effects{})
	}
	if err != nil {
		return "", err
	}
	if t.start == nil || t.private != nil && t.checkpoint.Token == "" {
		return "", nil
	}
	// A process in the background may have changed a protected path since the last command.
	stop, err := t.putBack(ctx)
	if err != nil {
		return "", err
	}
	if stop != nil {
		if failure, err := verify(ctx, nil); failure != "" || err != nil {
			return stop.Reason + ", and then " + failure, err
		}
	}
	if !t.guardsCheck() {
		return "", nil
	}
	now, err := t.current(ctx)
	if err != nil {
		return "", err
	}
	if names := t.stillChanged(now); len(names) > 0 {
		return fmt.Sprintf(changedCheck, listSome(names)), nil
	}
	edits, err := t.checkEdits(now)
	if err != nil {
		return "", err
	}
	reverts, unsaved, err := t.editedDependencies(edits.check)
	if err != nil {
		return "", err
	}
	if len(unsaved) > 0 {
		return fmt.Sprintf(editedDependency, listSome(unsaved)), nil
	}
	own := t.ownReverts(edits)
	edits.reverts = append(edits.reverts, reverts...)
	snapshot.Sort(edits.reverts)
	failure, err = edits.verify(t.history.store, t.ownName, func(reverts []snapshot.Change) (string, error) {
		if t.shared() {
			return t.verifyInCopy(ctx, now, reverts, verify)
		}
		return t.verifyInPlace(ctx, now.Root, reverts, verify)
	})
	if err != nil {
		return "", err
	}
	return t.afterRecheck(ctx, failure, own, verify)
}

// verifyInCopy leaves a folder alone in which others are at work.
func (t *tracker) verifyInCopy(
	ctx context.Context, now *snapshot.Tree, reverts []snapshot.Change, verify agent.VerifyFunc,
) (string, error) {
	extras, err := listExtras(now)
	if err != nil {
		return "", fmt.Errorf("run the check with its own files as they were: %w", err)
	}
	slot, err := t.manager.copies.acquire(now.Root)
	if err != nil {
		return "", err
	}
	defer t.manager.copies.release(slot)
	if _, err := slot.Sync(ctx, t.history.store, now, extras); err != nil {
		return "", fmt.Errorf("copy %s for the check: %w", now.Root, err)
	}
	// Written now, the files are newer than what was built from the task's versions.
	if failures := t.history.store.Apply(slot.Dir, reverts); len(failures) > 0 {
		return "the check could not be run: " + describe(failures), shortageAmong(failures)
	}
	return verify(ctx, slot.describe())
}

// verifyInPlace swaps the originals in for as long as the check runs. The task's
// versions are on disk and in the journal first, so that a resume can put them back.
func (t *tracker) verifyInPlace(
	ctx context.Context, root string, reverts []snapshot.Change, verify agent.VerifyFunc,
) (failure string, err error) {
	store := t.history.store
	for i, revert := range reverts {
		reverts[i].Old, err = store.Look(root, revert.Path)
		if err != nil {
			return "", err
		}
	}
	if err := t.noteSwap(ctx, root, reverts); err != nil {
		return "", err
	}
	undo := snapshot.Invert(append(missingFolders(root, reverts), reverts...))
	snapshot.Sort(undo)
	if failures := store.Apply(root, reverts); len(failures) > 0 {
		failure = "the check could not be run: " + describe(failures)
		err = shortageAmong(failures)
	} else {
		failure, err = verify(ctx, nil)
	}
	if err := t.swapBack(root, undo); err != nil {
		return "", err
	}
	return failure, errors.Join(err, t.journal(ctx, false))
}

// noteSwap returns once both sides of the swap are on disk, and in the journal.
func (t *tracker) noteSwap(ctx context.Context, root string, reverts []snapshot.Change) (err error) {
	store := t.history.store
	own, original := snapshot.Sides(root, reverts)
	swapped := &swap{}
	swapped.Own, err = store.Save(own)
	if err != nil {
		return err
	}
	swapped.Original, err = store.Save(original)
	if err != nil {
		return err
	}
	if err := store.Sync(); err != nil {
		return err
	}
	t.checkpoint.Swapped = swapped
	return t.journal(ctx, true)
}

// missingFolders lists the folders that putting these files back will make.
func missingFolders(root string, reverts []snapshot.Change) []snapshot.Change {
	missing := map[string]snapshot.Change{}
	for _, revert := range reverts {
		for dir := path.Dir(revert.Path); dir != "."; dir = path.Dir(dir) {
			if e, err := snapshot.Stat(root, dir); e != nil || err != nil {
				break
			}
			missing[dir] = snapshot.Change{Path: dir, New: &snapshot.Entry{Path: dir, Mode: fs.ModeDir}}
		}
	}
	return slices.Collect(maps.Values(missing))
}

func (t *tracker) swapBack(root string, changes []snapshot.Change) error {
	failures := slices.DeleteFunc(t.history.store.Apply(root, changes), func(f snapshot.Failure) bool {
		return errors.Is(f.Err, snapshot.ErrNotEmpty)
	})
	if len(failures) > 0 {
		return fmt.Errorf("put the task's versions of the check's files back: %s", describe(failures))
	}
	t.checkpoint.Swapped = nil
	return nil
}

// recoverSwap finishes a check that a kill cut off. It leaves a file that has been edited since.
func (t *tracker) recoverSwap(root string) error {
	swapped := t.checkpoint.Swapped
	if swapped == nil {
		return nil
	}
	own, err := t.history.store.Load(swapped.Own)
	if err != nil {
		return err
	}
	original, err := t.history.store.Load(swapped.Original)
	if err != nil {
		return err
	}
	var changes []snapshot.Change
	for _, change := range snapshot.Diff(original, own) {
		now, err := snapshot.Peek(root, change.Path)
		if paths.OutOfDescriptors(err) {
			return err
		}
		if err == nil && snapshot.Same(now, change.Old) {
			changes = append(changes, change)
		}
	}
	return t.swapBack(root, changes)
}

// noteCheckFiles remembers which of the check's files are changed at a task's
// end: for its resume, and for the next tasks in its folder.
func (t *tracker) noteCheckFiles(end *snapshot.Tree, completed bool) {
	if !t.guardsCheck() || completed && t.folder == nil {
		return
	}
	changes := t.changedCheckFiles(end)
	if !t.startLost {
		t.checkpoint.CheckFiles = map[string]snapshot.ID{}
		for _, change := range changes {
			if change.Old != nil && len(t.checkpoint.CheckFiles) < maxCheckFiles {
				t.checkpoint.CheckFiles[change.Path] = change.Old.ID
			}
		}
	}
	switch {
	case t.folder == nil:
	case completed:
		t.history.disputes.settle(context.WithoutCancel(t.ctx), t.place(), func(s dispute) bool {
			return !snapshot.Same(t.start.Find(s.Change.Path), end.Find(s.Change.Path))
		})
	default:
		t.dispute(changes)
	}
}

// changedCheckFiles returns the changes to the check's files between the task's start and now.
func (t *tracker) changedCheckFiles(now *snapshot.Tree) []snapshot.Change {
	edits, _ := t.checkEdits(now) // The snapshot still guards them.
	start, _ := t.checkStart()
	return edits.changesSince(start)
}

// changesSince returns the edits as changes to whole files.
func (e checkEdits) changesSince(start *snapshot.Tree) (changes []snapshot.Change) {
	for _, revert := range e.reverts {
		first := start.Find(revert.Path)
		if first != nil && revert.New == nil {
			continue // The check builds it again.
		}
		changes = append(changes, snapshot.Change{Path: revert.Path, Old: first, New: revert.Old})
	}
	return changes
}

// stillChanged names the check's files that differ from a first start whose snapshot is gone.
func (t *tracker) stillChanged(now *snapshot.Tree) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(t.checkpoint.CheckFiles)) {
		first := t.checkpoint.CheckFiles[name]
		known := t.start.Find(name) != nil && t.start.Find(name).ID == first
		if e := now.Find(name); !known && (e == nil || e.ID != first) {
			names = append(names, t.ownName(name))
		}
	}
	return names
}
