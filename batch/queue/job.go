package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/traceparent"
	"autoclaw/internal/base/wait"
)

const (
	// A task that has lost suspectAfter workers is kept apart from others that
	// have, so that the innocent do not share its end at giveUpAfter.
	suspectAfter = 2
	giveUpAfter  = 4
	// eventDelay is how long events wait for a record to travel with.
	eventDelay = 200 * time.Millisecond
)

var (
	errStopped    = errors.New("the run was interrupted")
	ticketPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z2-7]+\.[A-Z2-7]+$`) })
)

// job is one delivery of a task to a worker, and that run's agent.Journal.
type job struct {
	worker *Worker
	ticket string
	stop   context.CancelCauseFunc
	// unfit is set if the task goes back because of this worker's set-up.
	unfit bool
	// What follows is set before running is closed. budget has the batch's limits,
	// and meter, inside it, this run's usage.
	running       chan struct{}
	task          agent.Task
	records       []agent.Record
	budget, meter *agent.Budget

	// mu guards what follows, which the run's observer uses too.
	mu       sync.Mutex
	log      *taskLog
	events   []event
	flush    *time.Timer
	reported agent.Usage
	// err is the first failure to append, after which nothing is.
	err error
}

// take deals with a delivery. One that it neither acknowledges nor has handed
// back comes again when its lease ends.
func (w *Worker) take(ctx context.Context, msg jetstream.Msg) (handBack bool) {
	j := &job{worker: w, ticket: string(msg.Data()), running: make(chan struct{})}
	if !ticketPattern().MatchString(j.ticket) {
		_ = msg.Term()
		return false
	}
	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	j.stop = stop
	if _, twice := w.held.LoadOrStore(j.ticket, j); twice {
		return false
	}
	defer w.held.Delete(j.ticket)
	go j.renew(runCtx, msg)

	ended, err := j.do(runCtx)
	switch {
	case ended, errors.Is(err, jetstream.ErrStreamNotFound):
		_ = msg.Ack() // Otherwise the next worker finds the same.
		return false
	case err != nil && ctx.Err() == nil:
		agent.Notify(ctx, j.task.ID, "left the task: %v", err)
		if refused(err) || errors.Is(err, errDamaged) {
			// No worker would fare better, as when the server is full, and the batch would wait for ever.
			fault := fmt.Appendf(nil, "worker %s cannot record its steps: %v", w.id, err)
			_ = w.Queue.conn.Publish(faultSubject+batchOf(j.ticket), fault)
		}
	}
	return ctx.Err() != nil || j.unfit
}

// renew keeps the lease. After a gap it makes sure that the task is still this
// worker's, and ends its commands if it is not.
func (j *job) renew(ctx context.Context, msg jetstream.Msg) {
	lease := j.worker.lease
	for renewed := time.Now(); wait.For(ctx, lease/4); {
		if msg.InProgress() != nil {
			continue
		}
		if time.Since(renewed) > lease/2 && j.started() {
			go func() { _ = j.add(&entry{}) }() // A failure stops the run.
		}
		renewed = time.Now()
	}
}

// taskState is what a log says of its task.
type taskState struct {
	*assignment
	holder string
	// lost counts the workers that neither ended the task nor handed it back.
	lost int
	// handBacks counts those whose own set-up failed it.
	handBacks int
	ended     bool
}

func replay(entries []*entry) (p taskState) {
	for _, e := range entries {
		switch {
		case e.Assignment != nil:
			p.assignment = e.Assignment
		case e.Claim != "":
			p.holder = e.Claim
			p.lost++
		case e.Released:
			p.holder = ""
			p.lost--
			if e.Unfit != nil {
				p.handBacks++
			}
		case e.Record != nil && p.assignment != nil:
			if e.Record.Supersedes() {
				p.Records = nil
			}
			p.Records = append(p.Records, *e.Record)
			if e.Patch != nil {
				p.OwnPatch = e.Patch
			}
		}
		p.ended = e.last()
	}
	return p
}

// do claims the task and runs it, and reports whether it needs no other worker.
func (j *job) do(ctx context.Context) (ended bool, err error) {
	w := j.worker
	stream, err := w.streamOf(ctx, j.ticket)
	if err != nil {
		return false, err
	}
	j.log = w.Queue.openLog(stream, j.ticket)
	entries, err := j.log.read(ctx)
	if err != nil {
		return false, err
	}
	p := replay(entries)
	if p.ended || p.assignment == nil {
		return true, nil
	}
	j.task = p.Task
	j.records = p.Records
	if p.holder != "" && p.holder != w.id && w.stillRuns(ctx, p.holder, j.ticket) {
		return false, nil
	}
	if p.lost >= suspectAfter && p.lost < giveUpAfter {
		select {
		case w.suspect <- struct{}{}:
			defer func() { <-w.suspect }()
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return false, nil
	}

	ending := &batch.Ending{Began: time.Now(), Worker: w.id}
	if refusal := p.refusal(); refusal != nil {
		ending.Result = agent.Result{Status: agent.Errored, Error: hint.Text(refusal)}
		agent.Emit(ctx, agent.Event{ID: j.task.ID, Data: agent.RunEnd{Result: ending.Result}})
	} else {
		if err := j.add(&entry{Claim: w.id}); err != nil {
			return false, err
		}
		ending.Result = j.run(ctx, p.assignment)
		ending.Took = time.Since(ending.Began)
	}
	if ending.Result.Status == agent.Interrupted && !errors.Is(context.Cause(ctx), errStopped) {
		return false, j.add(&entry{Released: true})
	}
	if w.Unfit != nil {
		ending.Result, j.unfit = w.Unfit(j.task, ending.Result)
	}
	if j.unfit {
		w.retire(ending.Result)
		if p.handBacks < maxHandBacks {
			return false, j.add(&entry{Released: true, Unfit: ending})
		}
		ending = lastResort(ending)
	}
	err = j.add(&entry{Ending: ending})
	return err == nil, err
}

// refusal says why the task must not be run.
func (p taskState) refusal() error {
	tooNew := cmp.Or(
		durable.CheckVersion("the task", p.Version, version),
		durable.CheckVersion("the task", p.RecordVersion, agent.JournalVersion))
	switch {
	case tooNew != nil:
		return hint.Wrap(tooNew, "upgrade the workers, and resume")
	case p.lost >= giveUpAfter:
		return hint.Wrap(fmt.Errorf("%d workers died or went silent while they ran this task", p.lost),
			"see whether it uses up their memory or kills them; --resume tries it again")
	}
	return nil
}

func (j *job) run(ctx context.Context, a *assignment) agent.Result {
	ctx, j.budget = agent.WithBudget(ctx, "batch", a.MaxTokens, a.MaxCost)
	ctx, j.meter = agent.WithBudget(ctx, "run", 0, 0)
	ctx = traceparent.With(ctx, traceparent.Parse(a.TraceParent, a.TraceState))
	close(j.running)
	task := j.task
	// A task with a cost limit is refused where its model has no price.
	task.MaxCost = cmp.Or(task.MaxCost, a.MaxCost)
	patchDir := filepath.Join(cmp.Or(j.worker.PatchDir, os.TempDir()), "autoclaw-"+j.ticket+"-"+j.worker.id)
	defer func() { _ = os.RemoveAll(patchDir) }()
	if err := a.unpackPatches(&task, patchDir); err != nil {
		return agent.Abort(ctx, task, err)
	}
	return j.worker.Run(agent.WithEvents(agent.WithJournal(ctx, j), j.observe), task)
}

func (j *job) started() bool {
	select {
	case <-j.running:
		return true
	default:
		return false
	}
}

func (j *job) obey(o order) {
	if o.Stop {
		j.stop(errStopped)
	}
	if o.Spent != nil && j.started() && j.budget.Err() == nil {
		j.budget.Spend(since(j.budget.Spent(), *o.Spent))
	}
}

func since(before, now agent.Usage) agent.Usage {
	return agent.Usage{
		PromptTokens:     now.PromptTokens - before.PromptTokens,
		CompletionTokens: now.CompletionTokens - before.CompletionTokens,
		TotalTokens:      now.TotalTokens - before.TotalTokens,
		CachedTokens:     now.CachedTokens - before.CachedTokens,
		Cost:             now.Cost - before.Cost,
	}
}

func (j *job) observe(e agent.Event) {
	switch e.Data.(type) {
	case agent.Text:
		return
	case agent.RunEnd:
		if e.Parent == "" {
			return // The task may yet go on with another worker.
		}
	}
	data, err := json.Marshal(e.Data)
	if err != nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event{e.Data.EventName(), e.Time, e.Parent, data})
	if j.flush == nil {
		j.flush = time.AfterFunc(eventDelay, func() { _ = j.add(&entry{}) }) // A failure stops the run.
	}
}

// add appends an entry, with the events and the usage that wait for one.
func (j *job) add(e *entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.flush != nil {
		j.flush.Stop()
	}
	e.Events = j.events
	j.events = nil
	j.flush = nil
	if j.err != nil {
		return j.err
	}
	if j.started() {
		spent := j.meter.Spent()
		e.Spent = since(j.reported, spent)
		j.reported = spent
	}
	err := j.log.append(context.Background(), e)
	j.err = err
	if err != nil {
		j.stop(err)
	} else if e.last() || e.Released {
		j.err = errTakenOver // A timer that fires now must add nothing.
	}
	return err
}

// Load implements agent.Journal.
func (j *job) Load(context.Context) ([]agent.Record, error) { return j.records, nil }

// Append implements agent.Journal.
func (j *job) Append(_ context.Context, record agent.Record) error {
	patch, err := patchOf(record)
	if err != nil {
		return err
	}
	return j.add(&entry{Record: &record, Patch: patch})
}

// Sync implements agent.Journal. The server has stored whatever Append returned from.
func (j *job) Sync(context.Context) error { return nil }
