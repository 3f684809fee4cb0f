package changes

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"autoclaw/sandbox/snapshot"
)

// resumeInFolder sets the start of a task that began in place in an earlier run. Its
// folder was in the state first then, and is in the state now. The tracker is locked.
func (t *tracker) resumeInFolder(earlier string, first, now *snapshot.Tree) (err error) {
	left := t.history.stateAfter(earlier, t.dir)
	if left != nil {
		first, err = t.withOperatorsEdits(first, left)
		if err != nil {
			return err
		}
	}
	t.start, err = t.saveProtected(first)
	if err != nil || !t.guardsCheck() {
		return err
	}
	// Tasks that only begin now must not pass their checks because of what this one left.
	changes := t.changedCheckFiles(now)
	t.noteEdited(earlier, changes)
	if left != nil {
		changes = slices.DeleteFunc(changes, func(c snapshot.Change) bool {
			_, own := t.checkpoint.CheckFiles[c.Path]
			return !own
		})
	}
	t.dispute(changes)
	return nil
}

// noteEdited remembers which of the changed files were written after the earlier run's end.
func (t *tracker) noteEdited(earlier string, changes []snapshot.Change) {
	all, _ := t.history.keeper.Store() // It has this run's folder.
	log, err := os.Stat(filepath.Join(all.Root(), earlier, logFile))
	for _, c := range changes {
		later := err != nil || c.New != nil && c.New.ChangedAt() > log.ModTime().UnixNano()
		if later && !slices.Contains(t.checkpoint.Edited, c.Path) {
			t.checkpoint.Edited = append(t.checkpoint.Edited, c.Path)
		}
	}
}

// withOperatorsEdits adds to a task's first state the files that were edited after its last run had
// ended in the state left. Otherwise the task would be blamed for a corrected test, and told to put it back.
// A file that tasks had changed as well stays as it was.
func (t *tracker) withOperatorsEdits(first, left *snapshot.Tree) (*snapshot.Tree, error) {
	t.folder.mu.Lock()
	found := t.folder.found
	t.folder.mu.Unlock()
	edits := slices.DeleteFunc(snapshot.Diff(left, found), func(c snapshot.Change) bool {
		folder := path.Dir(c.Path)
		hasFolder := folder == "." || first.Find(folder) != nil && first.Find(folder).IsDir()
		ofFolder := c.Old != nil && c.Old.IsDir() || c.New != nil && c.New.IsDir()
		return !hasFolder || ofFolder || !snapshot.Same(first.Find(c.Path), c.Old)
	})
	if len(edits) == 0 {
		return first, nil
	}
	start, err := t.history.save(first.With(edits))
	if err != nil {
		return nil, err
	}
	t.checkpoint.Start = start.id
	return start.Tree, t.history.store.Sync()
}

// withCorrectedCheck moves a resumed isolated task to the original as it is now, if the check's own files have
// been edited there and the task's patch still fits. It returns the task's files, which are otherwise work.
func (t *tracker) withCorrectedCheck(ctx context.Context, from original, work *snapshot.Tree) *snapshot.Tree {
	first := t.start
	earlier := t.checkpoint
	if t.makeStart(ctx, from) == nil {
		// A file that cannot be read is found by the check's guard too.
		edits, _ := findCheckEdits(t.history.store, t.Task, t.dir, t.prefix(), first, t.start)
		if len(edits.reverts)+len(edits.withoutNewTests) > 0 {
			moved, err := t.recoverWork(ctx, from.extras)
			if err == nil {
				t.checkpoint.CheckFiles = nil
				return moved
			}
			t.Notify(fmt.Sprintf("the task goes on with the check of its first start, since %v; "+
				"for the present one, run it with no --resume", err))
		}
	}
	t.start = first
	t.checkpoint = earlier
	return work
}

// stateAfter returns a folder's state as a run that has been imported left it. It is
// nil if that is not known: the run was killed there, or went on in a folder that overlaps.
func (r *record) stateAfter(id, root string) *snapshot.Tree {
	all, err := r.keeper.Store()
	if err != nil || id == r.run.ID {
		return nil
	}
	kept, err := all.Get(id)
	if err != nil {
		return nil
	}
	lines, err := readLog(kept.Dir)
	if err != nil {
		return nil
	}
	var last logLine
	open := map[string]bool{}
	for _, line := range lines {
		_, below := relative(root, line.Folder)
		_, above := relative(line.Folder, root)
		if line.Folder != "" && (below || above) {
			last = line
			open[line.Folder] = line.After.IsZero()
		}
	}
	if last.Folder != root || slices.Contains(slices.Collect(maps.Values(open)), true) {
		return nil
	}
	tree, err := r.store.Load(last.After)
	if err != nil {
		return nil
	}
	return tree
}
