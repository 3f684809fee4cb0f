package batch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/sandbox"
)

// stopGrace is how long running tasks have to end once the context is cancelled.
const stopGrace = 8 * time.Second

// Options say how to run a manifest.
type Options struct {
	// Results names the results file. The journal lies beside it.
	Results string
	// Concurrency is the most tasks that run at once: one, if it is not set.
	Concurrency int
	// Resume goes on from the results and journal that are there. Otherwise they are
	// set aside; under a Selection, only the rows of the tasks that it names are.
	Resume bool
	// Fresh gives each task that a resume would continue a new attempt, with a clean context.
	Fresh bool
	// FailFast starts nothing more once a task ends uncompleted.
	FailFast bool
	// Budget, if set, is the one that the context has. A resume charges it with what
	// earlier runs used. Nothing starts once it is spent.
	Budget *agent.Budget
	// OnRow, if set, is shown each new row, one at a time, with the number of
	// tasks that will now never start because they need this one.
	OnRow func(row Row, abandoned int)
}

// Run gives each task to run, with its journal in the context and its
// fingerprint as its Turn. Cancelling ctx stops the tasks so that they can be
// resumed. A task that fails is no error; one that could not be stored is.
func Run(ctx context.Context, m *Manifest, run agent.RunFunc, options Options) (Summary, error) {
	r, err := newRunner(m, options)
	if err != nil {
		return Summary{}, err
	}
	defer r.close()
	if err := refuseQueued(r.path, r.plan.resumed); err != nil {
		return Summary{}, err
	}
	ctx = agent.WithOwnFiles(ctx, m.ownFiles(r.path))
	r.runTask = func(ctx context.Context, task agent.Task, j *job) (Ending, error) {
		began := time.Now()
		result := run(agent.WithJournal(ctx, &j.journal), task)
		return Ending{Result: result, Began: began, Took: time.Since(began)}, nil
	}
	summary, err := r.run(ctx)
	if summary.Results != "" {
		agent.Emit(ctx, agent.Event{Data: summary})
	}
	return summary, err
}

// ownFiles returns the files that a run's tasks must leave alone.
func (m *Manifest) ownFiles(results string) (own sandbox.OwnFiles) {
	for _, name := range Files(results) {
		if path, err := filepath.Abs(name); err == nil {
			own.Logs = append(own.Logs, path)
		}
	}
	for _, name := range append([]string{m.name}, m.schemaFiles...) {
		path, err := filepath.Abs(name)
		if info, statErr := os.Stat(name); err == nil && statErr == nil && info.Mode().IsRegular() {
			own.Inputs = append(own.Inputs, path)
		}
	}
	return own
}

// Ending is a task's result, and when its last run took place.
type Ending struct {
	Result agent.Result  `json:"result"`
	Began  time.Time     `json:"began"`
	Took   time.Duration `json:"took"`
	// Worker names the one that ran the task. Stop, if set, is why no more tasks should start.
	Worker string `json:"worker,omitempty"`
	Stop   string `json:"stop,omitempty"`
}

// newRunner locks the results, and reads what the last run left. It changes no results.
func newRunner(m *Manifest, options Options) (*runner, error) {
	r := &runner{Options: options, began: time.Now(), earlier: map[int32]Row{}}
	r.Concurrency = max(r.Concurrency, 1)
	var err error
	r.path, err = resolveResults(options.Results)
	if err != nil {
		return nil, storageError(err)
	}
	r.patches, err = filepath.Abs(patchFolder(r.path))
	if err != nil {
		return nil, err
	}
	r.unlock, err = lockResults(r.path)
	if err != nil {
		return nil, storageError(err)
	}
	r.plan, err = newPlan(m, r.path, options.Resume)
	if err != nil {
		r.unlock()
		return nil, err
	}
	return r, nil
}

func (r *runner) close() {
	r.plan.stored.closeFiles()
	r.unlock()
}

// run opens the files, runs the tasks and puts their rows in order.
func (r *runner) run(ctx context.Context) (_ Summary, err error) {
	p := r.plan
	r.store, err = openStore(p, r.path, r.keep)
	if err != nil {
		return Summary{}, storageError(err)
	}
	defer r.store.close()
	r.results = r.store.results
	r.Budget.Spend(p.spent)

	agent.Emit(ctx, agent.Event{Data: Started{
		Manifest: p.name, Results: r.Results, Total: p.selected(), Skipped: r.skipped,
		Concurrency: r.Concurrency, Shard: p.shard, Run: agent.RunID(ctx),
	}})
	if n := r.store.movedOut; n > 0 {
		agent.Notify(ctx, "", "completed rows that no longer match the manifest (%d) were moved to %s",
			n, r.path+staleSuffix)
	}
	if n := r.store.movedIn; n > 0 {
		agent.Notify(ctx, "", "completed rows (%d) were taken back from other files of this batch", n)
	}
	r.dispatch(ctx, newSchedule(p, r.abandon))
	r.confirmRest()
	r.fail(r.store.finish())
	if r.err == nil && r.running == 0 && !slices.ContainsFunc(slices.Collect(p.inOrder), p.rowless) {
		r.fail(r.store.note(journalLine{Settled: true}))
	}
	if r.dependants > 0 {
		extent := r.store.extent()
		extent.Dependants = r.dependants
		r.fail(r.store.note(journalLine{Grown: &extent}))
	}
	// The results of interrupted steps have not been synced yet.
	r.fail(r.store.journal.Sync())
	return r.summary(), storageError(r.err)
}

// fail notes the first failure to store something.
func (r *runner) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func storageError(err error) error {
	if err == nil || hint.Of(err) != "" {
		return err
	}
	return hint.Wrap(fmt.Errorf("cannot store the results: %w", err),
		"make room there, or allow writing, and run again with --resume; or name another place with -o")
}

// runner is one call of Run. Only its own goroutine changes it.
type runner struct {
	Options
	// runTask runs a task here, or follows it elsewhere.
	runTask func(context.Context, agent.Task, *job) (Ending, error)
	// onStop, if set, is called when nothing more is to start.
	onStop func()

	began time.Time
	path  string
	// patches is the absolute path of the folder for them.
	patches string
	unlock  func()
	plan    *plan
	store   *store
	// results is the store's file while tasks run. A task that outlasts the run finds it closed.
	results *durable.Log

	running int
	// stopped says why nothing more starts, and err is the first failure to store something.
	stopped string
	err     error

	tally               Tally
	trial               trial
	skipped, dependants int
	// unreached counts the latest rows that never reached their model.
	unreached int
	// earlier has the gist of the unfinished rows that no new one has replaced.
	earlier map[int32]Row
	// lastGiven spares the tasks of a forEach line from each reading the same rows.
	lastGiven *given
}

// keep counts a row of an earlier run.
func (r *runner) keep(i int32, row *Row) {
	e := &r.plan.entries[i]
	if row.Completed() && r.plan.states[i].provisional {
		return // It is counted once it is confirmed.
	}
	if row.Completed() {
		r.trial.add(row, e.size)
	}
	switch {
	case e.choice == leftOut:
	case row.Completed():
		r.skipped++
		r.tally.Add(row)
	default:
		gist := agent.Result{Status: row.Status, Error: row.Reason(), Usage: row.Usage}
		r.earlier[i] = Row{ID: row.ID, Repeat: row.Repeat, Result: gist}
	}
}

func (r *runner) summary() Summary {
	p := r.plan
	for i, row := range r.earlier {
		if p.entries[i].choice != leftOut {
			r.tally.Add(&row)
		}
	}
	s := r.tally.Summary(p.selected())
	s.Skipped = r.skipped
	s.Dependants = min(r.dependants, s.Unattempted)
	s.DurationMs = time.Since(r.began).Milliseconds()
	s.Results = r.Results
	if !s.OK() {
		s.Stopped = r.stopped
	}
	var rest series
	// A forEach line could stand for any number of tasks.
	unknown := false
	for i := range p.inOrder {
		e := &p.entries[i]
		if e.choice == leftOut {
			s.LeftOut++
		}
		if e.choice == leftOut && !p.done(i) {
			rest.add(float64(e.size))
		}
		unknown = unknown || e.forEach
	}
	if p.selection.Limit+p.selection.Sample > 0 && !unknown && s.Stopped == "" {
		s.Forecast = r.trial.forecast(rest, r.Concurrency)
	}
	return s
}
