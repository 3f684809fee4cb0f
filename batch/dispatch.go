package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
)

// dispatch returns when no task is running and none can start.
func (r *runner) dispatch(ctx context.Context, s *schedule) {
	// With room for every task, one that outlasts the grace does not block for ever.
	ended := make(chan *outcome, min(r.Concurrency, maxElements))
	cancelled := ctx.Done()
	var graceOver <-chan time.Time
	for {
		for r.running < r.Concurrency && len(ended) == 0 && len(s.ready) > 0 && r.mayStart(ctx) {
			i := s.next()
			if r.confirm(i) {
				r.dependants += s.ended(i, passed)
				continue
			}
			if r.stopped != "" {
				continue // Its outdated work could not be withdrawn.
			}
			if r.plan.entries[i].forEach {
				r.startLine(ctx, i, s)
				continue
			}
			r.running++
			job := r.prepare(i)
			go func() { ended <- r.execute(ctx, job) }()
		}
		if r.running == 0 {
			return
		}
		select {
		case o := <-ended:
			r.running--
			if errors.Is(o.err, ErrNotStarted) {
				r.mayStart(ctx) // It notes why.
			} else {
				r.settle(o, s)
			}
		case <-cancelled:
			r.stopped = "interrupted"
			cancelled = nil
			graceOver = time.After(stopGrace)
		case <-graceOver:
			return
		}
	}
}

func (r *runner) mayStart(ctx context.Context) bool {
	if ctx.Err() != nil {
		r.stopped = "interrupted"
	} else if err := r.Budget.Err(); err != nil {
		r.stop(err.Error())
	}
	return r.stopped == ""
}

func (r *runner) stop(reason string) {
	r.stopped = cmp.Or(r.stopped, reason)
	if r.onStop != nil {
		r.onStop()
	}
}

// startLine has a forEach line make its tasks. If it cannot, it gets a row that says why.
func (r *runner) startLine(ctx context.Context, i int32, s *schedule) {
	p := r.plan
	if _, known := p.expanded[i]; !known {
		if err := p.expand(i); err != nil {
			o := &outcome{index: i, row: p.newRow(&p.entries[i], p.item(int(i)), fingerprint{})}
			o.row.Result = failure(err)
			r.append(o)
			r.settle(o, s)
			return
		}
		p.states[i].pending = false
		delete(r.earlier, i)
		if err := r.store.adopt(p.expanded[i]); err != nil {
			r.fail(err)
			r.stop("the tasks of " + p.entries[i].id + " could not be stored")
			return
		}
	}
	s.start(i)
	expanded := Expanded{Tasks: len(p.expanded[i]), Total: p.selected(), Skipped: r.skipped}
	agent.Emit(ctx, agent.Event{ID: p.entries[i].id, Data: expanded})
}

func failure(err error) agent.Result {
	return agent.Result{Status: agent.Errored, Error: hint.Text(err), Attempts: 1}
}

// job is what a task's goroutine needs of the runner's changing state.
type job struct {
	index   int32
	entry   entry
	basis   fingerprint
	journal taskJournal
	// ticket is set if an earlier run sent the task to a Remote.
	ticket ticket
	// attempt is the one to start, if the last is not to be continued.
	attempt    int
	inputs     func() ([]agent.Input, error)
	ownsFolder bool
	// ancestors has the rows whose patches the task starts with.
	ancestors []storedRow
}

// input is a task that another needs. Its row is nil if it never started.
type input struct {
	id  string
	row *storedRow
}

// given is what a task has from those that it needs.
type given struct {
	// line is the forEach line whose tasks all have this, or -1.
	line   int32
	basis  fingerprint
	inputs func() ([]agent.Input, error)
}

// givenTo is for a task whose turn has come: a forEach line that it needs may have made its tasks since the plan.
func (r *runner) givenTo(i int32) *given {
	p := r.plan
	g := &given{line: -1}
	if element := p.entries[i].element; element != nil {
		if r.lastGiven != nil && r.lastGiven.line == element.line {
			return r.lastGiven
		}
		g.line = element.line
		r.lastGiven = g
	}
	g.basis = p.basisOf(i)
	var inputs []input
	for _, need := range p.entries[i].needs {
		for _, task := range p.inputsFrom(need) {
			in := input{id: p.entries[task].id}
			if row := p.states[task].row; row != nil {
				in.row = new(*row)
			}
			inputs = append(inputs, in)
		}
	}
	g.inputs = sync.OnceValues(func() ([]agent.Input, error) { return readInputs(inputs) })
	return g
}

func (r *runner) prepare(i int32) *job {
	p := r.plan
	e := &p.entries[i]
	state := &p.states[i]
	given := r.givenTo(i)
	state.basis = given.basis
	j := &job{index: i, entry: *e, basis: state.basis, inputs: given.inputs}
	j.journal = taskJournal{log: r.store.journal, task: e.fingerprint.String()}
	if h := state.history; h != nil {
		j.journal.records = h.records
		j.ticket = h.ticket
		if r.Fresh && needsNewAttempt(h.progress) {
			j.attempt = h.progress.Attempts + 1
		}
	}
	j.ownsFolder = p.ownsFolder(e)
	if (len(e.needs) > 0 || e.element != nil) && exists(r.patches) {
		for _, ancestor := range p.ancestorsOf(i) {
			j.ancestors = append(j.ancestors, *p.states[ancestor].row)
		}
	}
	return j
}

// needsNewAttempt leaves alone a task that waits for approval, since the approval is for the call that it made.
func needsNewAttempt(p agent.Progress) bool {
	return p.Begun() && !p.Completed() && (p.Result == nil || p.Result.Status != agent.Waiting)
}

// outcome is a task's ending, and whether it was stored.
type outcome struct {
	index  int32
	row    Row
	stored *storedRow
	// stop is Ending.Stop.
	stop string
	err  error
}

// execute runs a task and appends its row.
func (r *runner) execute(ctx context.Context, j *job) *outcome {
	task, o := r.taskFor(j)
	if task == nil {
		return o
	}
	ending, err := r.runTask(ctx, *task, j)
	if err != nil {
		o.err = err
		return o
	}
	o.row.Result = ending.Result
	o.row.Worker = ending.Worker
	o.stop = ending.Stop
	o.row.StartedAt = ending.Began.UTC().Truncate(time.Millisecond)
	o.row.DurationMs = ending.Took.Milliseconds()
	r.append(o)
	o.err = cmp.Or(j.journal.err, o.err)
	return o
}

// taskFor returns a job's task and the start of its outcome, or no task if that is already final.
// Its large variables are kept out of execute, whose frame lasts as long as the task.
func (r *runner) taskFor(j *job) (*agent.Task, *outcome) {
	item, unfit := r.plan.itemOf(&j.entry)
	if check := r.plan.source.CheckEach; unfit == nil && check != nil && j.entry.element != nil {
		unfit = check(item.Task)
	}
	o := &outcome{index: j.index, row: r.plan.newRow(&j.entry, item, j.basis)}
	if unfit != nil {
		o.row.Result = failure(unfit)
		r.append(o)
		return nil, o
	}
	task := item.Task
	o.err = r.complete(&task, j)
	if o.err != nil {
		return nil, o
	}
	j.journal.label = &Label{o.row.ID, o.row.Repeat, o.row.SortedFingerprint, o.row.Basis}
	return &task, o
}

// complete adds what a task gets from the run, and not from its manifest.
func (r *runner) complete(task *agent.Task, j *job) error {
	task.Attempt = j.attempt
	task.OwnDir = j.ownsFolder
	task.PatchFile = filepath.Join(r.patches, patchName(&j.entry))
	if j.entry.givesList && len(task.Schema) == 0 {
		task.Text += listRequest
	}
	for _, ancestor := range j.ancestors {
		row, err := ancestor.read()
		if err != nil {
			return err
		}
		if row.Patch != "" {
			task.Patches = append(task.Patches, row.Patch)
		}
	}
	inputs, err := j.inputs()
	task.Inputs = slices.Clone(inputs) // A queue's submitter redacts them in place.
	return err
}

func readInputs(needs []input) ([]agent.Input, error) {
	var inputs []agent.Input
	for _, need := range needs {
		if need.row == nil {
			inputs = append(inputs, agent.Input{ID: need.id, Failure: "not started"})
			continue
		}
		row, err := need.row.read()
		if err != nil {
			return nil, err
		}
		in := agent.Input{ID: need.id, Answer: row.Message}
		if !row.Completed() {
			in.Failure = string(row.Status) + ": " + row.Reason()
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func (r *runner) append(o *outcome) {
	at, err := r.results.AppendJSON(&o.row)
	if err != nil {
		o.err = err
		return
	}
	o.stored = gistOf(&o.row, r.results, at)
}

// maxUnreached tasks in a row that get no reply at all stop a batch. The address is
// then wrong, and each further task would take all its retries to find that out.
const maxUnreached = 10

func (r *runner) settle(o *outcome, s *schedule) {
	if o.err != nil {
		r.fail(o.err)
		r.stop("a task's steps or result could not be stored")
	}
	if o.stored == nil {
		return
	}
	row := &o.row
	state := &r.plan.states[o.index]
	state.row = o.stored
	state.history = nil
	state.pending = false
	delete(r.earlier, o.index)
	r.tally.Add(row)
	r.trial.add(row, r.plan.entries[o.index].size)
	if row.Cause == agent.CauseNetwork && row.Steps == 0 {
		r.unreached++
	} else {
		r.unreached = 0
	}

	abandoned := 0
	if row.Status != agent.Interrupted {
		abandoned = s.ended(o.index, verdictOf(row.Status))
		r.dependants += abandoned
	}
	switch {
	case row.Completed(), row.Status == agent.Interrupted, row.Status == agent.Waiting:
	case o.stop != "":
		r.stop(o.stop)
	case row.Cause.Lasting(), r.unreached == maxUnreached:
		r.stop(row.Error)
	case r.FailFast:
		r.stop(fmt.Sprintf("%s did not complete (--fail-fast)", row.ID))
	}
	if r.OnRow != nil {
		r.OnRow(*row, abandoned)
	}
}
