package batch

import (
	"context"
	"errors"
	"fmt"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
)

// remoteSuffix names the file that a Remote keeps beside the results for as long
// as it may hold steps that the journal lacks.
const remoteSuffix = ".queue"

// ErrNotStarted is a Remote's answer for a task that it took back before any step.
var ErrNotStarted = errors.New("the task was not started")

// Remote runs tasks in other processes, which go on if this one dies.
type Remote interface {
	// Open is called first, with the results locked. What a resume needs goes in
	// file. Unless resumed is set, the tasks of an earlier run are not wanted.
	Open(ctx context.Context, file string, resumed bool) error
	// Run is like an agent.RunFunc, and adds the task's steps to its journal. After
	// an error the task has no row, and any but ErrNotStarted stops the batch.
	Run(ctx context.Context, task agent.Task, journal RemoteJournal) (Ending, error)
	// Halt takes back the tasks that have not started.
	Halt()
	// Close is called last. Stored says that the journal is on disk, and stopped
	// that some tasks which could have been given to Run were not.
	Close(stored, stopped bool)
}

// RemoteJournal is a task's journal, which also notes where the task was sent.
type RemoteJournal interface {
	agent.Journal
	// Ticket returns the last ticket, and the number of records appended since.
	// A task that starts afresh has none.
	Ticket() (ticket string, records int)
	// SetTicket stores a ticket as Append does a record. "" is no ticket.
	SetTicket(ticket string) error
}

// RunRemote is [Run] for tasks that run elsewhere. Concurrency bounds those that
// remote has at once, started or not.
func RunRemote(ctx context.Context, m *Manifest, remote Remote, options Options) (Summary, error) {
	r, err := newRunner(m, options)
	if err != nil {
		return Summary{}, err
	}
	defer r.close()
	if err := remote.Open(ctx, r.path+remoteSuffix, r.plan.resumed); err != nil {
		return Summary{}, err
	}
	r.onStop = remote.Halt
	r.runTask = func(ctx context.Context, task agent.Task, j *job) (Ending, error) {
		return remote.Run(ctx, task, &remoteJournal{&j.journal, j.ticket})
	}
	summary, err := r.run(ctx)
	remote.Close(err == nil, summary.Stopped != "")
	if summary.Results != "" {
		agent.Emit(ctx, agent.Event{Data: summary})
	}
	return summary, err
}

// Queued reports whether a Remote may hold tasks of the batch that has these results.
func Queued(results string) bool { return exists(results + remoteSuffix) }

// refuseQueued keeps a local run from repeating the steps that a Remote still holds.
func refuseQueued(results string, resumed bool) error {
	file := results + remoteSuffix
	if !resumed {
		return storageError(durable.Remove(file))
	}
	if !Queued(results) {
		return nil
	}
	return hint.Wrap(fmt.Errorf("this batch still has tasks on a queue (%s)", file),
		"resume with --queue; if the queue is gone, remove that file, "+
			"and steps that were not collected may be repeated")
}

// ticket is a Remote's name for a task, with a count of the records that followed it.
type ticket struct {
	name    string
	records int
}

// remoteJournal implements RemoteJournal.
type remoteJournal struct {
	*taskJournal
	ticket ticket
}

func (j *remoteJournal) Append(ctx context.Context, record agent.Record) error {
	err := j.taskJournal.Append(ctx, record)
	if err == nil {
		j.ticket.records++
	}
	return err
}

func (j *remoteJournal) Ticket() (string, int) { return j.ticket.name, j.ticket.records }

func (j *remoteJournal) SetTicket(name string) error {
	j.ticket = ticket{name: name}
	_, err := j.log.AppendJSON(journalLine{Task: j.task, Ticket: &name})
	return j.noted(err)
}
