package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"autoclaw/internal/app/runs"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/snapshot"
)

// Step is what undo does about one path.
type Step struct {
	// Path is a real path, and Action one of "restore", "remove" and "keep".
	Path, Action string
	// Reason says why the path is kept.
	Reason string
	// Failed marks a path that should have been put back, and cannot be.
	Failed bool
}

// The actions.
const (
	Restore = "restore"
	Remove  = "remove"
	Keep    = "keep"
)

// Undo is the undoing of one run. Close it when done.
type Undo struct {
	// Run is the run to undo, and Steps what that takes.
	Run   runs.Kept
	Steps []Step

	options runs.Options
	scratch *runs.Keeper
	record  *record
	// changes has those to make, by the folder that their paths start from.
	changes map[string][]snapshot.Change
	// builtByTimes has the answers of isBuiltByTimes.
	builtByTimes map[string]bool
}

// PlanUndo works out how to undo the named run, or the last one in options.Folder. It changes nothing.
func PlanUndo(ctx context.Context, options runs.Options, name string) (*Undo, error) {
	all := runs.At(options.Root)
	options.Folder = paths.Real(options.Folder)
	kept, only, err := findRun(all, options.Folder, name)
	if err != nil {
		return nil, err
	}
	if kept.Running() {
		return nil, hint.Wrap(fmt.Errorf("the run %s has not ended", kept.ID), "wait for it, or stop it")
	}
	u := &Undo{Run: kept, options: options, changes: map[string][]snapshot.Change{}, builtByTimes: map[string]bool{}}
	// Looking at a folder needs a store, and listing must leave no run behind.
	u.scratch = runs.NewKeeper(runs.Options{Root: options.Root, Ephemeral: true})
	u.record, err = openRecord(u.scratch)
	if err == nil {
		err = u.plan(ctx, all, only)
	}
	if err != nil {
		return nil, errors.Join(err, u.Close())
	}
	return u, nil
}

// openRecord begins a run that has no task. The keeper's Close ends it.
func openRecord(keeper *runs.Keeper) (*record, error) {
	run, _ := keeper.Join()
	r := runs.Value(run, keeper, func() (*record, func() error) {
		r := &record{run: run, keeper: keeper}
		return r, r.close
	})
	return r, r.open()
}

// Close removes what the planning left.
func (u *Undo) Close() error { return u.scratch.Close() }

// findRun also returns the folder to keep to, where that was only one task's in a larger run.
func findRun(all runs.Store, folder, name string) (kept runs.Kept, only string, err error) {
	if name != "" {
		kept, err = all.Find(name)
		return kept, "", err
	}
	for kept := range all.All() {
		if kept.Folder == folder {
			return kept, "", nil
		}
		if _, below := relative(kept.Folder, folder); below && kept.Folder != "" {
			lines, _ := readLog(kept.Dir) // A run that cannot be read has not worked here.
			if slices.ContainsFunc(lines, func(line logLine) bool { return line.Folder == folder }) {
				return kept, folder, nil
			}
		}
	}
	kept, err = all.Last(folder)
	return kept, "", err
}

// Earlier returns the id of the newest run before this one that changed its folder, or "".
func (u *Undo) Earlier() string {
	for kept := range runs.At(u.options.Root).All() {
		if kept.Folder != u.Run.Folder || kept.ID >= u.Run.ID {
			continue
		}
		if changedFiles(kept) {
			return kept.ID
		}
	}
	return ""
}

// changedFiles is only for a suggestion, so a run that cannot be read has changed none.
func changedFiles(kept runs.Kept) bool {
	lines, _ := readLog(kept.Dir)
	store, err := snapshot.OpenStore(filepath.Join(kept.Dir, storeFolder))
	if err != nil {
		return false
	}
	defer func() { _ = store.Close() }()
	return slices.ContainsFunc(lines, func(line logLine) bool {
		if line.After.IsZero() || line.After == line.Before {
			return false
		}
		// The snapshots also differ if a file was written again as it was.
		changes, _ := store.Between(line.Before, line.After)
		return len(changes) > 0
	})
}

// period is a time in which a run changed a folder.
type period struct {
	logLine
	// run is its run's id, which sorts by time.
	run string
	// killed is when the run was last alive, if it never noted the period's end.
	killed time.Time
}

// endKilled ends each killed period where the next one in its folder began. The
// folder as it is now would make a resume's changes look like somebody else's.
func endKilled(periods []period) {
	next := map[string]snapshot.ID{}
	for i, p := range slices.Backward(periods) {
		if p.After.IsZero() {
			periods[i].After = next[p.Folder]
		}
		next[p.Folder] = p.Before
	}
}

// periodsOf lists those of a run, after those of the runs that it continued.
func (u *Undo) periodsOf(all runs.Store, kept runs.Kept, seen map[string]bool) ([]period, error) {
	seen[kept.ID] = true
	lines, err := readLog(kept.Dir)
	if err != nil || len(lines) == 0 {
		return nil, err
	}
	info, err := os.Stat(filepath.Join(kept.Dir, logFile))
	if err != nil {
		return nil, err
	}
	if err := u.record.importRun(kept.ID, false); err != nil {
		return nil, err
	}
	var earlier, own []period
	open := map[string]int{}
	for _, line := range lines {
		i, isOpen := open[line.Folder]
		switch {
		case line.Continues != "":
			if before, err := all.Get(line.Continues); err == nil && !seen[before.ID] {
				more, err := u.periodsOf(all, before, seen)
				if err != nil {
					return nil, err
				}
				earlier = append(earlier, more...)
			}
		case line.After.IsZero():
			open[line.Folder] = len(own)
			own = append(own, period{line, kept.ID, lastAlive(info)})
		case isOpen && own[i].Before == line.Before:
			own[i] = period{logLine: line, run: kept.ID}
			delete(open, line.Folder)
		default:
			own = append(own, period{logLine: line, run: kept.ID})
		}
	}
	return append(earlier, own...), nil
}

// runChange is what a whole run did to one path.
type runChange struct {
	root string
	snapshot.Change
	// late marks a path that changed after the run was killed.
	late bool
}

func (u *Undo) plan(ctx context.Context, all runs.Store, only string) error {
	periods, err := u.periodsOf(all, u.Run, map[string]bool{})
	if err != nil {
		return err
	}
	slices.SortStableFunc(periods, func(a, b period) int { return strings.Compare(a.run, b.run) })
	endKilled(periods)
	byPath := map[string]runChange{}
	for _, p := range periods {
		if only != "" && p.Folder != only {
			continue
		}
		changes, err := u.changesIn(ctx, p)
		if err != nil {
			return err
		}
		for _, change := range changes {
			file := filepath.Join(p.Folder, change.Path)
			whole, known := byPath[file]
			if !known || whole.late {
				whole = runChange{root: p.Folder, Change: change}
			}
			whole.New = change.New
			whole.late = !p.killed.IsZero() && change.New != nil && change.New.ChangedAt() > p.killed.UnixNano()
			byPath[file] = whole
		}
	}
	reasons := map[string]Step{}
	for file, change := range byPath {
		if step := u.consider(change); step.Action == Keep {
			step.Path = file
			reasons[file] = step
		}
	}
	for root, changes := range u.changes {
		snapshot.Sort(changes)
		for _, change := range snapshot.Leaves(changes) {
			step := Step{Path: filepath.Join(root, change.Path), Action: Restore}
			if change.New == nil {
				step.Action = Remove
			}
			u.Steps = append(u.Steps, step)
		}
	}
	u.Steps = slices.AppendSeq(u.Steps, maps.Values(reasons))
	sortSteps(u.Steps)
	return nil
}

func sortSteps(steps []Step) {
	slices.SortFunc(steps, func(a, b Step) int { return strings.Compare(a.Path, b.Path) })
}

func (u *Undo) changesIn(ctx context.Context, p period) ([]snapshot.Change, error) {
	store := u.record.store
	if p.After.IsZero() {
		before, err := store.Load(p.Before)
		if err != nil {
			return nil, err
		}
		// The content is only compared here, so next to none needs saving.
		now, err := store.Take(ctx, p.Folder, snapshot.Options{Previous: before, MaxBytes: 1})
		if err != nil {
			return nil, err
		}
		return snapshot.Diff(before, now), nil
	}
	return store.Between(p.Before, p.After)
}

// consider plans to put a path back, unless it returns a step that keeps it.
func (u *Undo) consider(change runChange) Step {
	now, err := snapshot.Peek(change.root, change.Path)
	switch {
	case err != nil:
		return Step{Action: Keep, Reason: err.Error(), Failed: true}
	case snapshot.Same(now, change.Old), snapshot.Same(change.Old, change.New):
		return Step{}
	case change.late:
		return Step{Action: Keep, Reason: "it was changed after the run was killed"}
	case !snapshot.Same(now, change.New):
		return Step{Action: Keep, Reason: "it has been changed since the run"}
	case u.record.store.Keep(change.Old) != nil:
		return Step{Action: Keep, Reason: "its old content is not in the snapshot", Failed: true}
	}
	// A build would take what it made of the newer content for up to date.
	dated := now == nil || !u.isBuiltByTimes(filepath.Dir(filepath.Join(change.root, change.Path)))
	u.changes[change.root] = append(u.changes[change.root],
		snapshot.Change{Path: change.Path, Old: now, New: change.Old, Dated: dated})
	return Step{}
}

// isBuiltByTimes reports whether a folder, or one above it, has the file of a build tool that compares times.
func (u *Undo) isBuiltByTimes(dir string) bool {
	built, known := u.builtByTimes[dir]
	if known {
		return built
	}
	entries, _ := os.ReadDir(dir) // The run may have removed it.
	built = slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		switch strings.ToLower(entry.Name()) {
		case "makefile", "gnumakefile", "cmakelists.txt", "meson.build", "build.ninja", "cargo.toml", "pom.xml",
			"build.xml", "setup.py", "mix.exs", "rakefile", "snakefile", "tsconfig.json", "package.swift":
			return true
		}
		return slices.Contains([]string{".csproj", ".fsproj", ".vcxproj", ".xcodeproj"}, filepath.Ext(entry.Name()))
	})
	built = built || dir != filepath.Dir(dir) && u.isBuiltByTimes(filepath.Dir(dir))
	u.builtByTimes[dir] = built
	return built
}

// Do carries the steps out as a run of its own, whose id it returns. Steps then says what happened.
func (u *Undo) Do() (id string, err error) {
	options := u.options
	options.Folder = u.Run.Folder
	options.Ephemeral = false
	keeper := runs.NewKeeper(options)
	defer func() { err = errors.Join(err, keeper.Close()) }()
	r, err := openRecord(keeper)
	if err != nil {
		return "", err
	}
	if err := u.record.store.Sync(); err != nil {
		return "", err
	}
	if err := r.importRun(u.record.run.ID, false); err != nil {
		return "", err
	}
	// A folder within another goes first, since the outer may remove it.
	for _, root := range slices.Backward(slices.Sorted(maps.Keys(u.changes))) {
		var changes []snapshot.Change
		for _, change := range u.changes[root] {
			now, err := r.store.Look(root, change.Path)
			if err != nil {
				return "", err
			}
			if !snapshot.Same(now, change.Old) {
				u.keep(filepath.Join(root, change.Path), "it has been changed since the run", false)
				continue
			}
			change.Old = now
			changes = append(changes, change)
		}
		failures, err := r.apply(root, changes)
		if err != nil {
			return "", err
		}
		for _, failure := range failures {
			u.keep(filepath.Join(root, failure.Path), failure.Err.Error(),
				!errors.Is(failure.Err, snapshot.ErrNotEmpty))
		}
	}
	return r.run.ID, nil
}

func (u *Undo) keep(file, reason string, failed bool) {
	kept := Step{Path: file, Action: Keep, Reason: reason, Failed: failed}
	i, found := slices.BinarySearchFunc(u.Steps, file, func(s Step, file string) int {
		return strings.Compare(s.Path, file)
	})
	if found {
		u.Steps[i] = kept
	} else {
		u.Steps = slices.Insert(u.Steps, i, kept)
	}
}
