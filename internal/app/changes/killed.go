package changes

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"

	"autoclaw/sandbox/snapshot"
)

// unended is on disk while tasks with a check work in a folder. A run that is killed cannot
// dispute what they did to the check, so the next run in that folder does.
type unended struct {
	Version int         `json:"v"`
	Run     string      `json:"run"`
	Start   snapshot.ID `json:"start"`
	// Task is a digest of the first such task's text.
	Task string `json:"task"`
}

func (d *disputes) unendedFile(place string) string { return d.folderOf(place) + ".open" }

// leftUnended returns what another run has left in a place, if any has.
func (d *disputes) leftUnended(place string) (left unended, ok bool) {
	data, err := os.ReadFile(d.unendedFile(place))
	ok = err == nil && json.Unmarshal(data, &left) == nil
	return left, ok && left.Version == disputeVersion && left.Run != d.run.ID
}

// guardPeriod takes over from a killed run in the task's folder, whose state is now, and marks the folder in turn.
func (t *tracker) guardPeriod(now *snapshot.Tree) error {
	f := t.folder
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.marked {
		return nil
	}
	d := &t.history.disputes
	if left, ok := d.leftUnended(f.root); ok {
		changes, err := t.killedCheckEdits(left, now)
		if err != nil {
			return err
		}
		t.disputeFor(left.Task, changes)
	}
	if !d.run.Kept() {
		return nil
	}
	data, err := json.Marshal(unended{disputeVersion, d.run.ID, f.period.id, digest(t.Task.Text)})
	if err != nil {
		return err
	}
	file := d.unendedFile(f.root)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	f.marked = true
	return os.WriteFile(file, data, 0o600)
}

// killedCheckEdits returns what a killed run did to the task's check while it lived.
func (t *tracker) killedCheckEdits(left unended, now *snapshot.Tree) ([]snapshot.Change, error) {
	h := t.history
	all, _ := h.keeper.Store() // It has this run's folder.
	kept, err := all.Get(left.Run)
	if err == nil && kept.Running() {
		return nil, nil
	}
	var log os.FileInfo
	if err == nil {
		log, err = os.Stat(filepath.Join(kept.Dir, logFile))
	}
	if err == nil {
		err = h.store.Import(filepath.Join(kept.Dir, storeFolder))
	}
	var first *snapshot.Tree
	if err == nil {
		first, err = h.store.Load(left.Start)
	}
	var edits checkEdits
	if err == nil {
		edits, err = findCheckEdits(h.store, t.Task, t.dir, ".", first, now)
	}
	if isShortage(err) {
		return nil, err
	}
	if err != nil {
		return nil, nil // The run is no longer kept.
	}
	return slices.DeleteFunc(edits.changesSince(first), func(c snapshot.Change) bool {
		if c.New == nil {
			return t.headLacks(c.Path) // A removal has no time, and may have come with a later commit.
		}
		return c.New.ChangedAt() > lastAlive(log).UnixNano()
	}), nil
}

// headLacks reports whether the task's folder is in a checkout whose commit has no such file.
func (t *tracker) headLacks(name string) bool {
	repository := snapshot.FindRepository(t.dir, t.manager.home())
	if repository == nil {
		return false
	}
	folder, _ := relative(repository.Top, t.dir)
	return repository.Command(t.ctx, "cat-file", "-e", "HEAD:"+path.Join(folder, name)).Run() != nil
}
