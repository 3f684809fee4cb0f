package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/wait"
)

// watchInterval is how often a submitter makes sure of its server and workers.
const watchInterval = 2 * time.Second

// Submitter is the batch.Remote for one run of one batch. Only Queue is required.
type Submitter struct {
	Queue *Queue
	// Prepare, if set, returns a task as it is to be sent. An error is that task's ending.
	Prepare func(agent.Task) (agent.Task, error)
	// Budget is charged with what workers spend. MaxTokens and MaxCost are its limits.
	Budget    *agent.Budget
	MaxTokens int
	MaxCost   float64

	file, id string
	stream   jetstream.Stream
	// inherited says that an earlier run made the stream.
	inherited bool
	// life outlasts the batch's context, since stopping tasks takes requests too.
	life context.Context
	end  context.CancelCauseFunc
	// halted ends when nothing more is to start, and spent when the budget is used up.
	halted, spent    context.Context
	halt, overBudget context.CancelFunc
	// deserted ends when no worker is left for the tasks that were handed back, which handedBack counts.
	deserted   context.Context
	desert     context.CancelFunc
	handedBack atomic.Int64

	// followers has a *follower for each ticket that Run is waiting on.
	followers sync.Map
	// unsettled counts the tickets whose ending has not been collected.
	unsettled atomic.Int64
}

// marker is the file by which a later run finds the batch's stream.
type marker struct {
	Version int    `json:"version"`
	Batch   string `json:"batch"`
}

// Open implements batch.Remote.
func (s *Submitter) Open(ctx context.Context, file string, resumed bool) error {
	s.file = file
	var earlier marker
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &earlier)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), err != nil && !resumed:
		err = s.create(ctx)
	case err != nil:
		return hint.Wrap(fmt.Errorf("%s: %w", file, err),
			"remove it; steps that were not collected from the queue may then be repeated")
	case earlier.Version > version:
		return durable.CheckVersion(file, earlier.Version, version)
	case resumed:
		s.id = earlier.Batch
		s.inherited = true
		s.stream, err = s.Queue.js.Stream(ctx, batchStream+s.id)
	default:
		if err = s.Queue.remove(ctx, earlier.Batch); err == nil {
			err = s.create(ctx)
		}
	}
	if err == nil {
		err = s.listen(ctx)
	}
	return s.explain(err)
}

func (s *Submitter) create(ctx context.Context) error {
	tasks, err := s.Queue.tasks(ctx)
	if err != nil {
		return err
	}
	s.id = newID()
	like := tasks.CachedInfo().Config
	s.stream, err = s.Queue.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: batchStream + s.id, Subjects: []string{logSubject + s.id + ".*"}, Storage: like.Storage,
		Replicas: like.Replicas,
		// An account can require a limit. A full stream must refuse a step, and never drop an earlier one.
		MaxBytes: like.MaxBytes, Discard: jetstream.DiscardNew,
	})
	if err != nil {
		return err
	}
	data, _ := json.Marshal(marker{version, s.id})
	if err := durable.WriteFile(s.file, data, 0o600); err != nil {
		return errors.Join(err, s.Queue.remove(ctx, s.id))
	}
	return nil
}

// remove deletes a batch. A worker that has one of its tasks fails at its next step.
func (q *Queue) remove(ctx context.Context, batchID string) error {
	if err := q.js.DeleteStream(ctx, batchStream+batchID); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	tasks, err := q.tasks(ctx)
	if err != nil {
		return err
	}
	return tasks.Purge(ctx, jetstream.WithPurgeSubject(taskSubject+batchID))
}

// listen passes what is added to the stream from now on to the tasks' followers.
func (s *Submitter) listen(ctx context.Context) error {
	consumer, err := s.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.stream.CachedInfo().State.LastSeq + 1,
	})
	if err != nil {
		return err
	}
	listening, err := consumer.Consume(s.deliver, jetstream.PullMaxMessages(128), jetstream.PullExpiry(10*time.Second))
	if err != nil {
		return err
	}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	s.halted, s.halt = context.WithCancel(s.life)
	s.deserted, s.desert = context.WithCancel(s.life)
	s.spent, s.overBudget = context.WithCancel(s.life)
	context.AfterFunc(s.life, listening.Stop)
	faults, err := s.Queue.conn.Subscribe(faultSubject+s.id, func(msg *nats.Msg) {
		s.end(errors.New(string(msg.Data)))
	})
	if err != nil {
		s.end(err)
		return err
	}
	context.AfterFunc(s.life, func() { _ = faults.Unsubscribe() })
	go s.watch(listening.Closed())
	return nil
}

func (s *Submitter) deliver(msg jetstream.Msg) {
	found, _ := s.followers.Load(strings.TrimPrefix(msg.Subject(), logSubject))
	f, wanted := found.(*follower)
	place, err := msg.Metadata()
	if !wanted || err != nil {
		return
	}
	select {
	case f.inbox <- &jetstream.RawStreamMsg{Sequence: place.Sequence.Stream, Header: msg.Headers(), Data: msg.Data()}:
	case <-f.left:
	}
}

// watch says why nothing is happening, and ends the run if nothing ever will.
func (s *Submitter) watch(unsubscribed <-chan struct{}) {
	var reported string
	workerSeen := time.Now()
	for reached := time.Now(); wait.For(s.life, watchInterval); {
		ctx, cancel := context.WithTimeout(s.life, requestTimeout)
		var problem string
		_, err := s.Queue.js.Stream(ctx, batchStream+s.id)
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound), err != nil && time.Since(reached) > outageTimeout:
			s.end(err)
		case err != nil:
			problem = fmt.Sprintf("the queue at %s does not answer; waiting up to %.0f minutes for it",
				s.Queue.address, outageTimeout.Minutes())
		default:
			reached = time.Now()
			if _, err := s.Queue.conn.RequestWithContext(ctx, anyWorker, nil); err != nil {
				problem = "no worker is connected; waiting for one: autoclaw worker -y --queue " + s.Queue.address
			}
			s.noteWorkers(problem == "", &workerSeen)
		}
		cancel()
		if problem != "" && problem != reported && s.life.Err() == nil {
			agent.Notify(s.life, "", "%s", problem)
		}
		reported = problem
		select {
		case <-unsubscribed:
			s.end(errors.New("the server ended the subscription to the results"))
		default:
		}
	}
}

// explain adds the place and the next step to an error of the server's.
func (s *Submitter) explain(err error) error {
	switch {
	case err == nil || hint.Of(err) != "":
		return err
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, errDamaged):
		return hint.Wrap(fmt.Errorf("the queue at %s does not have all of this batch: %w", s.Queue.address, err),
			"resume on the server that has it; if that is lost, remove %s and resume, "+
				"and steps that were not collected may be repeated", s.file)
	}
	return hint.Wrap(fmt.Errorf("the queue at %s: %w", s.Queue.address, err),
		"see that the server is up and has room, and run again with --resume")
}

// Halt implements batch.Remote.
func (s *Submitter) Halt() { s.halt() }

// Close implements batch.Remote. It removes the batch from the server, unless
// that may hold steps which a resume must not repeat.
func (s *Submitter) Close(stored, stopped bool) {
	s.end(nil)
	if !stored || s.unsettled.Load() > 0 || s.inherited && stopped {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), 3*requestTimeout)
	defer cancel()
	// The file goes first: a stream that is left over harms no resume.
	err := durable.Remove(s.file)
	if err == nil {
		err = s.Queue.remove(ctx, s.id)
	}
	if err != nil {
		agent.Notify(ctx, "", "the stream %s was left on the server: %v", batchStream+s.id, err)
	}
}
