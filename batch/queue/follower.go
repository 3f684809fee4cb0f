package queue

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/base/traceparent"
)

// stopGrace is how long a worker has to end an interrupted task. After that the
// submitter ends it, within the time that a batch allows.
const stopGrace = 6 * time.Second

// Run implements batch.Remote.
func (s *Submitter) Run(ctx context.Context, task agent.Task, journal batch.RemoteJournal) (batch.Ending, error) {
	if s.Prepare != nil {
		prepared, err := s.Prepare(task)
		if err != nil {
			return batch.Ending{Result: agent.Abort(ctx, task, err), Began: time.Now()}, nil
		}
		task = prepared
	}
	for {
		f := &follower{
			Submitter: s, task: task, journal: journal,
			inbox: make(chan *jetstream.RawStreamMsg, 8), left: make(chan struct{}),
		}
		end, err := f.run(ctx)
		if err != nil {
			return batch.Ending{}, err
		}
		cutShort := end.Withdrawn || end.Ending.Result.Status == agent.Interrupted
		switch {
		case cutShort && f.rejoined && ctx.Err() == nil && s.halted.Err() == nil:
			continue // An earlier run stopped it, and died before it could note that.
		case end.Withdrawn:
			return batch.Ending{}, batch.ErrNotStarted
		}
		agent.Emit(ctx, agent.Event{ID: task.ID, Data: agent.RunEnd{Result: end.Ending.Result}})
		return *end.Ending, nil
	}
}

// follower sends one task, or finds it where an earlier run left it, and copies
// its log to the journal and the observers.
type follower struct {
	*Submitter
	task    agent.Task
	journal batch.RemoteJournal
	inbox   chan *jetstream.RawStreamMsg
	left    chan struct{}

	ticket   string
	log      *taskLog
	rejoined bool
	// collected counts the log's next records that the journal already has.
	collected int
	// holder is the worker that has the task now, and claimed the time at which one first had.
	holder    string
	claimed   time.Time
	announced bool
	// unfit is how the task ended on the worker that handed it back, until another claims it.
	unfit *batch.Ending
	// progress has the counts for a task that no agent brought to its end.
	progress agent.Progress
	last     *entry
}

// run returns the log's last entry.
func (f *follower) run(ctx context.Context) (*entry, error) {
	records, err := f.journal.Load(ctx)
	if err != nil {
		return nil, err
	}
	f.progress = agent.ProgressOf(records)
	if f.progress.Completed() {
		// It lost only its row.
		return &entry{Ending: &batch.Ending{Result: *f.progress.Result, Began: time.Now()}}, nil
	}
	f.ticket, f.collected = f.journal.Ticket()
	if f.rejoined = batchOf(f.ticket) == f.id; !f.rejoined {
		// The ticket is on disk before the task leaves, so that no resume sends it twice.
		f.ticket = newTicket(f.id)
		f.collected = 0
		if err := errors.Join(f.journal.SetTicket(f.ticket), f.journal.Sync(ctx)); err != nil {
			return nil, err
		}
	}
	f.log = f.Queue.openLog(f.stream, f.ticket)
	f.unsettled.Add(1)
	f.followers.Store(f.ticket, f)
	defer f.followers.Delete(f.ticket)
	defer close(f.left)

	if err := f.send(records, traceparent.From(ctx)); err != nil {
		return nil, err
	}
	if err := f.await(ctx); err != nil {
		return nil, err
	}
	f.unsettled.Add(-1)
	if ending := f.last.Ending; ending != nil && ending.Result.Attempts == 0 {
		ending.Result = f.progress.Count(ending.Result)
	} else if ending != nil && ending.Result.Completed() {
		return f.last, nil
	}
	return f.last, f.journal.SetTicket("")
}

// send does what is left to do of storing the task and offering it to workers.
func (f *follower) send(records []agent.Record, span traceparent.Context) (err error) {
	var entries []*entry
	if f.rejoined {
		entries, err = f.log.read(f.life)
	}
	if err == nil && len(entries) == 0 {
		sent := assignment{
			Version: version, RecordVersion: agent.JournalVersion, Task: f.task, Records: records,
			MaxTokens: f.MaxTokens, MaxCost: f.MaxCost, TraceParent: span.String(), TraceState: span.State,
		}
		if err := sent.attachPatches(); err != nil {
			return err
		}
		err = f.log.append(f.life, &entry{Assignment: &sent})
	}
	if err != nil {
		return f.explain(err)
	}
	for _, e := range entries {
		if err := f.collect(e); err != nil {
			return err
		}
	}
	if f.last == nil && f.claimed.IsZero() {
		_, err = retry(f.life, func(ctx context.Context) (*jetstream.PubAck, error) {
			return f.Queue.js.Publish(ctx, taskSubject+f.id, []byte(f.ticket), jetstream.WithMsgID(f.ticket))
		})
	}
	return f.explain(err)
}

// await collects entries until the last, and passes on the batch's reasons to stop.
func (f *follower) await(ctx context.Context) (err error) {
	interrupted := ctx.Done()
	halted := f.halted.Done()
	spent := f.spent.Done()
	deserted := f.deserted.Done()
	var overdue <-chan time.Time
	var late bool
	for f.last == nil && err == nil {
		select {
		case msg := <-f.inbox:
			var e *entry
			e, err = f.log.take(msg)
			if e != nil {
				err = f.collect(e)
			} else {
				err = f.explain(err)
			}
		case <-interrupted:
			interrupted = nil
			overdue = time.After(stopGrace)
		case <-overdue:
			late = true
		case <-halted:
			halted = nil
		case <-deserted:
			deserted = nil
		case <-spent:
			spent = nil
		case <-f.life.Done():
			return f.explain(context.Cause(f.life))
		}
		if f.last == nil && err == nil && len(f.inbox) == 0 {
			err = f.stopIfDue(ctx.Err() != nil, late)
		}
	}
	return err
}

func (f *follower) stopIfDue(interrupted, late bool) error {
	var end *entry
	switch {
	case f.claimed.IsZero() && (interrupted || f.halted.Err() != nil):
		end = &entry{Withdrawn: true}
	case f.unfit != nil && f.deserted.Err() != nil:
		end = &entry{Ending: lastResort(f.unfit)}
	case interrupted && late, f.holder == "" && (interrupted || f.deserted.Err() != nil && !f.claimed.IsZero()):
		result := agent.Result{Status: agent.Interrupted, Error: "the run was interrupted"}
		end = &entry{Ending: &batch.Ending{Result: result, Began: f.claimed, Took: time.Since(f.claimed)}}
	case interrupted:
		f.Queue.send(f.holder, order{Ticket: f.ticket, Stop: true})
	case f.spent.Err() != nil && f.holder != "":
		f.Queue.send(f.holder, order{Ticket: f.ticket, Spent: new(f.Budget.Spent())})
	}
	if end == nil {
		return nil
	}
	err := f.log.append(f.life, end)
	if errors.Is(err, errTakenOver) {
		return nil // The entry that came first is on its way.
	} else if err == nil {
		f.last = end
	}
	return f.explain(err)
}

// send does not wait: an order that is lost is sent again at the task's next step.
func (q *Queue) send(worker string, o order) {
	data, _ := json.Marshal(o)
	_ = q.conn.Publish(workerSubject+worker, data)
}

func (f *follower) collect(e *entry) error {
	fresh := f.collected == 0
	if err := f.keepPatch(e, fresh); err != nil {
		return err
	}
	switch {
	case e.Claim != "":
		if fresh && f.holder != "" {
			agent.Notify(f.life, f.task.ID, "worker %s was lost, and %s goes on from its last step", f.holder, e.Claim)
		}
		f.holder = e.Claim
		f.setUnfit(nil)
		if f.claimed.IsZero() {
			f.claimed = time.Now()
		}
	case e.Released:
		f.holder = ""
		f.setUnfit(e.Unfit)
		if e.Unfit != nil && fresh {
			agent.Notify(f.life, f.task.ID, "worker %s handed the task back, and has stopped: %s", e.Unfit.Worker,
				e.Unfit.Result.Error)
		}
	case e.last():
		f.last = e
	}
	for _, seen := range e.Events {
		payload := seen.payload()
		show := fresh
		if _, start := payload.(agent.RunStart); start && seen.Parent == "" {
			show = !f.announced // One start, however many workers it takes.
			f.announced = true
		}
		if show && payload != nil {
			agent.Emit(f.life, agent.Event{Time: seen.Time, ID: f.task.ID, Parent: seen.Parent, Data: payload})
		}
	}
	if !fresh {
		if e.Record != nil {
			f.collected--
		}
		return nil
	}
	f.Budget.Spend(e.Spent)
	if f.Budget.Err() != nil {
		f.halt()
		f.overBudget()
	}
	if e.Record == nil {
		return nil
	}
	f.progress.Add(*e.Record)
	return f.journal.Append(f.life, *e.Record)
}
