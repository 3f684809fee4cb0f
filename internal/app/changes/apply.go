package changes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/batch"
	"autoclaw/internal/app/runs"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/text"
	"autoclaw/sandbox/snapshot"
)

// appliedFile, among the patches, says which were applied to which folder.
const appliedFile = "applied.jsonl"

// The statuses of an Outcome.
const (
	Applied        = "applied"
	AlreadyApplied = "already applied"
	Conflict       = "conflict"
	Skipped        = "skipped"
)

// Outcome is what became of one task's patch.
type Outcome struct {
	ID     string `json:"id"`
	Repeat int    `json:"repeat,omitempty"`
	Status string `json:"status"`
	// Branch is the branch that has the patch, under --branch.
	Branch string `json:"branch,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// ApplyOptions say which patches to apply, and where.
type ApplyOptions struct {
	// Runs has the folder to apply them to. The applying is kept as a run, for undo.
	Runs runs.Options
	Home string
	// Results are the files that Rows are from, in manifest order.
	Results []string
	Rows    []batch.Row
	// Only, if not nil, has the ids to apply, along with the tasks that those need.
	Only []string
	// Branch, if set, is the template of the branches to commit to.
	Branch string
	// Report is called for each task that has a patch.
	Report func(Outcome)
}

// taskPatch is a row's patch.
type taskPatch struct {
	row  *batch.Row
	file string
	// outcome is set once it has been dealt with.
	outcome *Outcome
}

// application is one call of Apply.
type application struct {
	ApplyOptions
	patches []*taskPatch
	byName  map[string]*taskPatch
	// repeats has the patches of each task that ran several times.
	repeats map[string][]*taskPatch

	keeper *runs.Keeper
	record *record
	// applied has what the appliedFile of each folder of patches lists.
	applied map[string]map[appliedMark]bool
}

// Apply applies the completed tasks' patches, each wholly or not at all.
func Apply(ctx context.Context, options ApplyOptions) (err error) {
	options.Runs.Folder = paths.Real(options.Runs.Folder)
	a := &application{
		ApplyOptions: options,
		byName:       map[string]*taskPatch{},
		repeats:      map[string][]*taskPatch{},
		keeper:       runs.NewKeeper(options.Runs),
		applied:      map[string]map[appliedMark]bool{},
	}
	defer func() { err = errors.Join(err, a.keeper.Close()) }()
	chosen, err := a.choose()
	if err != nil {
		return err
	}
	if a.Branch != "" {
		return a.commitAll(ctx, chosen)
	}
	for _, p := range chosen {
		if err := a.applyWithNeeds(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (a *application) choose() ([]*taskPatch, error) {
	var ids []string
	var chosen []*taskPatch
	for i := range a.Rows {
		row := &a.Rows[i]
		ids = append(ids, row.ID)
		if row.Patch == "" {
			continue
		}
		p := &taskPatch{row: row, file: a.findPatch(row.Patch)}
		a.patches = append(a.patches, p)
		a.byName[filepath.Base(p.file)] = p
		if row.Repeat > 0 {
			a.repeats[row.ID] = append(a.repeats[row.ID], p)
		}
		// A forEach line's id stands for its tasks.
		line, _, _ := strings.Cut(row.ID, "/")
		if a.Only == nil || slices.Contains(a.Only, row.ID) || slices.Contains(a.Only, line) {
			chosen = append(chosen, p)
		}
	}
	for _, id := range a.Only {
		if !slices.ContainsFunc(ids, func(known string) bool {
			return known == id || strings.HasPrefix(known, id+"/")
		}) {
			err := fmt.Errorf("no row has the id %q", id)
			if near := hint.Nearest(id, ids); near != "" {
				err = hint.Wrap(err, "did you mean %q?", near)
			}
			return nil, err
		}
	}
	if len(a.patches) == 0 &&
		!slices.ContainsFunc(a.Rows, func(r batch.Row) bool { return r.Changed != nil && len(r.Changed) == 0 }) {
		return nil, hint.Wrap(errors.New("no task has a patch"), "only a batch with --isolate writes patches")
	}
	return chosen, nil
}

// findPatch looks beside the results first, since they may have been moved or set aside together.
func (a *application) findPatch(recorded string) string {
	name := filepath.Base(recorded)
	for _, results := range a.Results {
		for _, folder := range []string{
			strings.TrimSuffix(results, ".jsonl") + ".patches",
			filepath.Join(filepath.Dir(results), filepath.Base(filepath.Dir(recorded))),
		} {
			if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
				return filepath.Join(folder, name)
			}
		}
	}
	return recorded
}

func (a *application) settle(p *taskPatch, outcome Outcome) {
	outcome.ID = p.row.ID
	outcome.Repeat = p.row.Repeat
	p.outcome = &outcome
	a.Report(outcome)
}

// read returns the patch of a completed task. Otherwise it settles the task, and returns nil.
func (a *application) read(p *taskPatch) *snapshot.Patch {
	if !p.row.Completed() {
		a.settle(p, Outcome{
			Status: Skipped, Detail: fmt.Sprintf("it ended as %s; its patch is %s", p.row.Status, p.file),
		})
		return nil
	}
	patch, err := snapshot.ReadPatch(p.file)
	if err != nil {
		a.settle(p, Outcome{Status: Conflict, Detail: err.Error()})
	}
	return patch
}

// rootOf returns the folder that a patch's paths start from.
func (a *application) rootOf(patch *snapshot.Patch) string {
	if strings.Trim(patch.Folder, "./") != "" {
		return paths.Real(filepath.Join(a.Runs.Folder, patch.Folder))
	}
	if repository := snapshot.FindRepository(a.Runs.Folder, a.Home); repository != nil &&
		(patch.Base != "" || patch.Folder != ".") {
		return repository.Top
	}
	return a.Runs.Folder
}

func (a *application) applyWithNeeds(ctx context.Context, p *taskPatch) error {
	if err := context.Cause(ctx); err != nil || p.outcome != nil {
		return err
	}
	patch := a.read(p)
	if patch == nil {
		return nil
	}
	if other := a.appliedRepeat(p); other != nil {
		a.settle(p, Outcome{Status: Skipped, Detail: other.row.Name() + " did the same task, and is applied"})
		return nil
	}
	p.outcome = &Outcome{} // A damaged header must not lead in a circle.
	for _, name := range patch.Needs {
		need := a.byName[name]
		if need == nil {
			a.settle(p, Outcome{Status: Conflict, Detail: "it needs " + name + ", which these results do not have"})
			return nil
		}
		if err := a.applyWithNeeds(ctx, need); err != nil {
			return err
		}
		if status := need.outcome.Status; status != Applied && status != AlreadyApplied {
			a.settle(p, Outcome{Status: Conflict, Detail: "it needs " + need.row.Name() + ", which was not applied"})
			return nil
		}
	}
	outcome, err := a.applyOne(ctx, p, patch)
	if err != nil {
		return fmt.Errorf("apply %s: %w", p.row.ID, err)
	}
	a.settle(p, outcome)
	return nil
}

// appliedRepeat returns the patch of another run of p's task that is in the folder, or nil.
// With both, the work would be done twice.
func (a *application) appliedRepeat(p *taskPatch) *taskPatch {
	for _, other := range a.repeats[p.row.ID] {
		switch {
		case other == p:
		case other.outcome != nil:
			if status := other.outcome.Status; status == Applied || status == AlreadyApplied {
				return other
			}
		default:
			patch, err := snapshot.ReadPatch(other.file)
			if err == nil && a.wasApplied(other, patch, a.rootOf(patch)) {
				return other
			}
		}
	}
	return nil
}

func (a *application) applyOne(ctx context.Context, p *taskPatch, patch *snapshot.Patch) (Outcome, error) {
	root := a.rootOf(patch)
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return Outcome{Status: Conflict, Detail: root +
			" is not a folder; run apply where the batch ran, or give -C"}, nil
	}
	if a.record == nil {
		var err error
		a.record, err = openRecord(a.keeper)
		if err != nil {
			return Outcome{}, err
		}
	}
	store := a.record.store
	note, err := withCredentials(patch)
	if err != nil {
		return Outcome{}, err
	}
	before := a.wasApplied(p, patch, root)
	changes, conflicts := store.Plan(patch, store.Folder(root), before)
	if err := shortageAmong(conflicts); err != nil {
		return Outcome{}, err
	}
	conflicts, ignored := splitIgnored(ctx, root, conflicts)
	switch {
	case len(conflicts) > 0 && before && a.overtaken(p, root, conflicts):
		return Outcome{Status: AlreadyApplied}, nil
	case len(conflicts) > 0 && before:
		return Outcome{Status: Conflict, Detail: "it was applied before, and no longer fits: " +
			describe(conflicts)}, nil
	case len(conflicts) > 0:
		return Outcome{Status: Conflict, Detail: describe(conflicts)}, nil
	}
	// A folder that holds somebody else's files stays.
	removed := map[string]bool{}
	for _, change := range changes {
		removed[change.Path] = change.New == nil
	}
	changes = slices.DeleteFunc(changes, func(c snapshot.Change) bool {
		return c.New == nil && c.Old.IsDir() && keepsFiles(root, c.Path, removed)
	})
	if len(changes) == 0 && (before || len(ignored) == 0) {
		return Outcome{Status: AlreadyApplied}, nil
	}
	// The mark comes first: after a kill, it keeps the next try from making a change twice.
	a.markApplied(p, patch, root)
	failures, err := a.record.apply(root, changes)
	if err != nil {
		return Outcome{}, err
	}
	failures = slices.DeleteFunc(failures, func(f snapshot.Failure) bool {
		return errors.Is(f.Err, snapshot.ErrNotEmpty) && removed[f.Path]
	})
	if len(failures) > 0 {
		if left := store.Apply(root, unmade(root, changes)); len(left) > 0 {
			err := fmt.Errorf("%s, and what was already changed could not be put back: %s",
				describe(failures), describe(left))
			return Outcome{}, hint.Wrap(err, "correct that, and run apply again, or `autoclaw undo`")
		}
		return Outcome{Status: Conflict, Detail: describe(failures)}, shortageAmong(failures)
	}
	detail := text.Plural(len(snapshot.Leaves(changes)), "path")
	if len(ignored) > 0 {
		detail += "; these files, which git ignores, stay as they were: " + describe(ignored)
	}
	if note != "" {
		detail += "; " + note
	}
	return Outcome{Status: Applied, Detail: detail}, nil
}

// unmade returns the changes that take back those which were made.
func unmade(root string, changes []snapshot.Change) []snapshot.Change {
	return slices.DeleteFunc(snapshot.Invert(changes), func(c snapshot.Change) bool {
		now, err := snapshot.Peek(root, c.Path)
		return err == nil && snapshot.Same(now, c.New)
	})
}

// keepsFiles reports whether a folder has a file that is not removed.
func keepsFiles(root, dir string, removed map[string]bool) bool {
	entries, _ := os.ReadDir(filepath.Join(root, dir)) // Removing it reports a failure.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := dir + "/" + entry.Name()
		return !removed[name] || entry.IsDir() && keepsFiles(root, name, removed)
	})
}

// overtaken reports whether other patches that were applied have changed each of the conflicting paths.
func (a *application) overtaken(p *taskPatch, root string, conflicts []snapshot.Failure) bool {
	for _, other := range a.patches {
		if other == p || len(conflicts) == 0 {
			continue
		}
		patch, err := snapshot.ReadPatch(other.file)
		if err != nil || !a.wasApplied(other, patch, root) {
			continue
		}
		paths := patch.Paths()
		conflicts = slices.DeleteFunc(slices.Clone(conflicts), func(c snapshot.Failure) bool {
			return slices.Contains(paths, c.Path)
		})
	}
	return len(conflicts) == 0
}

// appliedMark is a line of appliedFile.
type appliedMark struct {
	Patch  string `json:"patch"`
	Token  string `json:"token"`
	Folder string `json:"folder"`
}

func markOf(p *taskPatch, patch *snapshot.Patch, root string) appliedMark {
	return appliedMark{filepath.Base(p.file), patch.Token, root}
}

func (a *application) wasApplied(p *taskPatch, patch *snapshot.Patch, root string) bool {
	dir := filepath.Dir(p.file)
	if a.applied[dir] == nil {
		a.applied[dir] = map[appliedMark]bool{}
		// Without the file, the content alone decides.
		_ = durable.Scan(filepath.Join(dir, appliedFile), func(line durable.Line) error {
			var mark appliedMark
			if json.Unmarshal(line.Text, &mark) == nil {
				a.applied[dir][mark] = true
			}
			return nil
		})
	}
	return a.applied[dir][markOf(p, patch, root)]
}

// markApplied ignores a failure, since the patches may lie where nothing can be written.
func (a *application) markApplied(p *taskPatch, patch *snapshot.Patch, root string) {
	if a.wasApplied(p, patch, root) {
		return
	}
	mark := markOf(p, patch, root)
	a.applied[filepath.Dir(p.file)][mark] = true
	if log, err := durable.OpenLog(filepath.Join(filepath.Dir(p.file), appliedFile), 0o666, nil); err == nil {
		_, _ = log.AppendJSON(mark)
		_ = log.Close()
	}
}
