package changes

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/base/durable"
	"autoclaw/sandbox/snapshot"
)

const (
	// disputesFolder, beside the runs, has a folder for each place and in it a file for each dispute.
	disputesFolder = "disputes"
	disputeVersion = 1
)

// dispute is a change to a check's file by a task that did not complete. For as long as the
// file stays so, no check in that folder may pass because of it, in a later run either.
type dispute struct {
	Version int             `json:"v"`
	Change  snapshot.Change `json:"change"`
	// Run has the file's old content.
	Run string `json:"run"`
	// Task is a digest of the task's text, and Commit was checked out at its end.
	Task   string `json:"task"`
	Commit string `json:"commit,omitempty"`
}

// disputes has those of one run, by the task's folder and then by the path within it.
type disputes struct {
	*record
	home string

	mu     sync.Mutex
	places map[string]map[string]dispute
	pruned bool
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// folderOf returns where a place's disputes are stored, or "".
func (d *disputes) folderOf(place string) string {
	all, err := d.keeper.Store()
	if err != nil {
		return ""
	}
	return filepath.Join(all.Root(), disputesFolder, digest(place))
}

// in returns a place's disputes, with those that earlier runs left.
func (d *disputes) in(ctx context.Context, place string) ([]dispute, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.places[place] == nil {
		if err := d.load(ctx, place); err != nil {
			return nil, fmt.Errorf("read what earlier runs did to the check: %w", err)
		}
	}
	return slices.Collect(maps.Values(d.places[place])), nil
}

func (d *disputes) load(ctx context.Context, place string) error {
	folder := d.folderOf(place)
	files, err := os.ReadDir(folder)
	if isShortage(err) {
		return err
	}
	byRun := map[string][]dispute{}
	for _, file := range files {
		var stored dispute
		data, err := os.ReadFile(filepath.Join(folder, file.Name()))
		if isShortage(err) {
			return err
		}
		switch {
		case json.Unmarshal(data, &stored) != nil || stored.Version != disputeVersion:
		case isOverwritten(place, stored.Change):
			_ = os.Remove(filepath.Join(folder, file.Name())) // It is tried again next time.
		default:
			byRun[stored.Run] = append(byRun[stored.Run], stored)
		}
	}
	found := map[string]dispute{}
	for run, stored := range byRun {
		stored = d.withoutCommitted(ctx, place, stored)
		if err := d.fetchOriginals(run, stored, found); err != nil {
			return err
		}
	}
	if len(found) > 0 {
		d.places[place] = found
	}
	return nil
}

// isOverwritten reports whether a file is known to be no longer as a change left it. Of another host's, nothing is.
func isOverwritten(place string, change snapshot.Change) bool {
	if _, err := os.Stat(place); err != nil {
		return false
	}
	now, err := snapshot.Peek(place, change.Path)
	return err == nil && !snapshot.Same(now, change.New)
}

// withoutCommitted drops the files that a later commit has, which is how a person accepts a change.
func (d *disputes) withoutCommitted(ctx context.Context, place string, stored []dispute) []dispute {
	repository := snapshot.FindRepository(place, d.home)
	if repository == nil {
		return stored
	}
	prefix, _ := relative(repository.Top, place)
	since := map[string][]string{}
	return slices.DeleteFunc(stored, func(s dispute) bool {
		if _, known := since[s.Commit]; !known && s.Commit != "" {
			// If git cannot say, the dispute stands.
			names, _ := repository.Command(ctx, "diff-tree", "-r", "--name-only", "-z", s.Commit, "HEAD").Output()
			since[s.Commit] = strings.Split(string(names), "\x00")
		}
		return slices.Contains(since[s.Commit], path.Join(prefix, s.Change.Path))
	})
}

// fetchOriginals adds to found the disputes whose old content their run still has, and copies that to this run.
func (d *disputes) fetchOriginals(run string, stored []dispute, found map[string]dispute) error {
	if err := d.open(); err != nil {
		return err
	}
	all, _ := d.keeper.Store() // It has this run's folder.
	kept, err := all.Get(run)
	var store *snapshot.Store
	if err == nil {
		store, err = snapshot.OpenStore(filepath.Join(kept.Dir, storeFolder))
	}
	if isShortage(err) {
		return err
	}
	if err != nil {
		return nil // The run is no longer kept.
	}
	defer func() { _ = store.Close() }()
	for _, s := range stored {
		if old := s.Change.Old; old != nil {
			content, err := store.Read(&snapshot.Tree{}, old)
			if err != nil {
				continue
			}
			if _, err := d.store.NewFile(old.Path, old.Mode, content); err != nil {
				return err
			}
		}
		found[s.Change.Path] = s
	}
	return nil
}

// add disputes changes in a place. An error only means that later runs will not know of them.
func (d *disputes) add(ctx context.Context, place string, changes []snapshot.Change, task, commit string) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.places[place] == nil {
		err = d.load(ctx, place)
	}
	if d.places[place] == nil {
		d.places[place] = map[string]dispute{}
	}
	for _, change := range changes {
		known, ok := d.places[place][change.Path]
		if ok && snapshot.Same(known.Change.Old, change.Old) && snapshot.Same(known.Change.New, change.New) {
			continue // It is still the earlier task's.
		}
		added := dispute{Version: disputeVersion, Change: change, Run: d.run.ID, Task: task, Commit: commit}
		d.places[place][change.Path] = added
		if d.run.Kept() {
			err = errors.Join(err, d.save(place, added))
		}
	}
	return errors.Join(err, d.store.Sync())
}

func (d *disputes) save(place string, added dispute) error {
	data, err := json.Marshal(added)
	if err != nil {
		return err
	}
	if err := d.store.Keep(added.Change.Old); err != nil {
		return err
	}
	folder := d.folderOf(place)
	if err := durable.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(folder, digest(added.Change.Path)), data, 0o600)
}

// prune removes the places whose last dispute is older than any kept run.
func (d *disputes) prune(maxAge time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	folder := d.folderOf("")
	if d.pruned || folder == "" {
		return
	}
	d.pruned = true
	places, _ := os.ReadDir(filepath.Dir(folder)) // What is left is tried again next time.
	for _, place := range places {
		if info, err := place.Info(); err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(folder), place.Name()))
		}
	}
}

// settle ends the disputes in a place that vouched picks.
func (d *disputes) settle(ctx context.Context, place string, vouched func(dispute) bool) {
	standing, _ := d.in(ctx, place) // One that stays only makes a check stricter.
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range standing {
		if vouched(s) {
			delete(d.places[place], s.Change.Path)
			_ = os.Remove(filepath.Join(d.folderOf(place), digest(s.Change.Path)))
		}
	}
}

// place names the task's folder among those of all hosts.
func (t *tracker) place() string {
	if t.Task.RunIn == "" {
		return t.dir
	}
	return t.Task.RunIn + " " + t.box.OtherSide().Dir
}

// hasDisputes reports whether the task's check needs its guard even if the task has had no effect.
func (t *tracker) hasDisputes(ctx context.Context) (bool, error) {
	if !t.guardsCheck() {
		return false, nil
	}
	standing, err := t.history.disputes.in(ctx, t.place())
	_, killed := t.history.disputes.leftUnended(t.place())
	return len(standing) > 0 || killed, err
}

// checkStart is the state whose check the task must pass: its start, without the disputed changes that that has.
func (t *tracker) checkStart() (*snapshot.Tree, error) {
	all, err := t.history.disputes.in(context.WithoutCancel(t.ctx), t.place())
	prefix := "."
	if t.private != nil {
		prefix = t.prefix()
	}
	var reverts []snapshot.Change
	var earlier []string
	for _, s := range all {
		revert := snapshot.Change{Path: path.Join(prefix, s.Change.Path)}
		if !snapshot.Same(t.start.Find(revert.Path), s.Change.New) {
			continue
		}
		if s.Change.Old != nil {
			revert.New = new(*s.Change.Old)
			revert.New.Path = revert.Path
		}
		reverts = append(reverts, revert)
		if s.Run != t.history.run.ID {
			earlier = append(earlier, s.Change.Path)
		}
	}
	if len(earlier) > 0 && t.history.firstTime("disputes "+t.place()) {
		slices.Sort(earlier)
		t.Notify("a task of an earlier run changed " + listSome(earlier) + " and did not complete, so checks must " +
			"also pass without that; to accept it, commit it, or run that task with --allow-check-changes")
	}
	if len(reverts) == 0 {
		return t.start, err
	}
	snapshot.Sort(reverts)
	return t.start.With(reverts), err
}

// dispute keeps later checks from passing because of what the task, which has not completed, did to its own.
func (t *tracker) dispute(changes []snapshot.Change) { t.disputeFor(digest(t.Task.Text), changes) }

func (t *tracker) disputeFor(task string, changes []snapshot.Change) {
	if len(changes) == 0 {
		return
	}
	ctx := context.WithoutCancel(t.ctx)
	commit := ""
	if t.Task.RunIn == "" {
		commit = snapshot.FindRepository(t.dir, t.manager.home()).Head(ctx)
	}
	t.history.disputes.prune(t.manager.options.Retention.MaxAge())
	if err := t.history.disputes.add(ctx, t.place(), changes, task, commit); err != nil {
		t.Notify(fmt.Sprintf("later runs will not know that the task changed its check's files: %v", err))
	}
}

// acceptCheckChanges settles what earlier runs of a task left, once it has completed with leave to change its check.
func (t *tracker) acceptCheckChanges(ctx context.Context, completed bool) {
	if completed && t.Task.Verify != "" && !t.guardsCheck() && t.private == nil {
		own := digest(t.Task.Text)
		t.history.disputes.settle(ctx, t.place(), func(s dispute) bool { return s.Task == own })
	}
}
