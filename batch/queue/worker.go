package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"autoclaw/agent"
	"autoclaw/internal/base/wait"
)

// DefaultLease is how long a worker can be silent before it loses its tasks.
const DefaultLease = 15 * time.Second

// pullWait is short so that a worker which stops or freezes has no request open for long.
const pullWait = time.Second

// Worker runs tasks from all the batches on a queue. Queue and Run are required.
type Worker struct {
	Queue *Queue
	// Run gets each task as it was sent, with its journal in the context. It must
	// itself refuse what this worker does not allow.
	Run agent.RunFunc
	// Unfit, if set, reports whether the worker's own set-up caused a result. The task then goes back
	// to the queue and the worker takes no more. The result that it returns stands if no other worker comes.
	Unfit func(agent.Task, agent.Result) (agent.Result, bool)
	// Concurrency is the most tasks that it takes at once: one, if it is not set.
	Concurrency int
	// Lease, if set, becomes the lease of the whole queue.
	Lease time.Duration
	// IdleExit, if set, ends Work after that long with no task.
	IdleExit time.Duration
	// PatchDir holds the running tasks' patches. The default is the temporary folder.
	PatchDir string

	id    string
	lease time.Duration
	// stopPulling lets the tasks in hand finish.
	stopPulling context.CancelCauseFunc
	// held has a *job for each ticket that this worker has, or is about to claim.
	held sync.Map
	// suspect lets one task run at a time of those that have lost several workers.
	suspect chan struct{}
	// stream is that of the last task's batch, which is likely to be the next one's.
	stream atomic.Pointer[jetstream.Stream]
	// busy counts the deliveries in hand, and lastEnded is when one last ended.
	busy      atomic.Int64
	lastEnded atomic.Pointer[time.Time]
}

// Work pulls and runs tasks until ctx ends, and then hands back those that it
// has. The observers of ctx see every task's events.
func (w *Worker) Work(ctx context.Context) error {
	w.id = workerID()
	w.suspect = make(chan struct{}, 1)
	w.lastEnded.Store(new(time.Now()))
	consumer, err := w.join(ctx)
	if err != nil {
		return fmt.Errorf("cannot join the queue at %s: %w", w.Queue.address, err)
	}
	w.lease = consumer.CachedInfo().Config.AckWait
	orders, err := w.Queue.conn.Subscribe(workerSubject+w.id, w.obey)
	if err != nil {
		return err
	}
	defer func() { _ = orders.Unsubscribe() }()
	presence, err := w.Queue.conn.QueueSubscribe(anyWorker, taskConsumer, func(msg *nats.Msg) { _ = msg.Respond(nil) })
	if err != nil {
		return err
	}
	defer func() { _ = presence.Unsubscribe() }()
	agent.Notify(ctx, "", "worker %s takes tasks from %s, %d at once", w.id, w.Queue.address, max(w.Concurrency, 1))
	pulling, stopPulling := context.WithCancelCause(ctx)
	defer stopPulling(nil)
	w.stopPulling = stopPulling
	w.pull(ctx, pulling, consumer)
	if w.Queue.conn.IsClosed() {
		cause := cmp.Or(w.Queue.conn.LastError(), nats.ErrConnectionClosed)
		return fmt.Errorf("the queue at %s closed the connection: %w", w.Queue.address, cause)
	}
	return unfitReason(pulling)
}

// workerID names the host for people, and is a valid part of a subject.
func workerID() string {
	host, _ := os.Hostname()
	host = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '-'
	}, host)
	return host + "-" + strings.ToLower(newID()[:8])
}

// join returns the consumer that all workers share.
func (w *Worker) join(ctx context.Context) (jetstream.Consumer, error) {
	tasks, err := w.Queue.tasks(ctx)
	if err != nil {
		return nil, err
	}
	consumer, err := tasks.Consumer(ctx, taskConsumer)
	if err == nil && (w.Lease == 0 || w.Lease == consumer.CachedInfo().Config.AckWait) {
		return consumer, nil
	}
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	consumer, err = tasks.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: taskConsumer, AckPolicy: jetstream.AckExplicitPolicy, AckWait: cmp.Or(w.Lease, DefaultLease),
		MaxAckPending: -1, MaxWaiting: 1 << 16,
	})
	if err != nil {
		// Another worker may have created it just now.
		if made, again := tasks.Consumer(ctx, taskConsumer); again == nil {
			return made, nil
		}
	}
	return consumer, err
}

// pull asks for as many tasks as there are free places, and so never holds one that it cannot start.
// It asks until pulling ends, and the tasks run until ctx does.
func (w *Worker) pull(ctx, pulling context.Context, consumer jetstream.Consumer) {
	places := make(chan struct{}, max(w.Concurrency, 1))
	// Tasks go back only once no request is open, or they would come straight back here.
	closed := make(chan struct{})
	var running sync.WaitGroup
	defer running.Wait()
	defer close(closed)
	checked := time.Now()
	reconnects := w.Queue.conn.Stats().Reconnects
	for !w.idle() && !w.Queue.conn.IsClosed() {
		select {
		case places <- struct{}{}:
			<-places
		case <-pulling.Done():
		}
		if !w.awaitServer(pulling) {
			return
		}
		pulled, err := consumer.Fetch(cap(places)-len(places), jetstream.FetchMaxWait(pullWait))
		if err == nil {
			for msg := range pulled.Messages() {
				places <- struct{}{}
				w.busy.Add(1)
				running.Go(func() {
					if pulling.Err() != nil || w.take(ctx, msg) {
						<-closed
						_ = msg.Nak() // Otherwise the lease runs out.
					}
					w.lastEnded.Store(new(time.Now()))
					w.busy.Add(-1)
					<-places
				})
			}
			err = pulled.Error()
		}
		// A server that has lost the consumer may just leave requests unanswered.
		now := w.Queue.conn.Stats().Reconnects
		if err != nil && wait.For(ctx, retryPause) || now != reconnects || time.Since(checked) > time.Minute {
			if again, err := w.join(ctx); err == nil {
				consumer = again
				checked = time.Now()
				reconnects = now
			}
		}
	}
}

// idle reports whether IdleExit has passed. A worker first asks for a task at least once.
func (w *Worker) idle() bool {
	return w.IdleExit > 0 && w.busy.Load() == 0 && time.Since(*w.lastEnded.Load()) >= max(w.IdleExit, pullWait)
}

// awaitServer reports whether the worker is connected and is to go on.
func (w *Worker) awaitServer(ctx context.Context) bool {
	if conn := w.Queue.conn; conn.IsReconnecting() {
		agent.Notify(ctx, "", "the queue at %s does not answer; waiting for it", w.Queue.address)
		for conn.IsReconnecting() {
			if !wait.For(ctx, retryPause) || w.idle() {
				return false
			}
		}
	}
	return ctx.Err() == nil
}

// obey answers for the tasks that this worker runs.
func (w *Worker) obey(msg *nats.Msg) {
	var o order
	var answer []byte
	if json.Unmarshal(msg.Data, &o) == nil {
		found, _ := w.held.Load(o.Ticket)
		if j, ok := found.(*job); ok {
			j.obey(o)
			answer = []byte("running")
		}
	}
	_ = msg.Respond(answer) // Most orders want none.
}

// stillRuns asks a task's last holder. A server that restarts delivers tasks
// again although their workers live, and those need a moment to reconnect.
func (w *Worker) stillRuns(ctx context.Context, holder, ticket string) bool {
	ctx, cancel := context.WithTimeout(ctx, min(w.lease, 3*time.Second))
	defer cancel()
	question, _ := json.Marshal(order{Ticket: ticket})
	for {
		if answer, err := w.Queue.conn.RequestWithContext(ctx, workerSubject+holder, question); err == nil {
			return len(answer.Data) > 0
		}
		if !wait.For(ctx, retryPause) {
			return false
		}
	}
}

func (w *Worker) streamOf(ctx context.Context, ticket string) (jetstream.Stream, error) {
	name := batchStream + batchOf(ticket)
	if last := w.stream.Load(); last != nil && (*last).CachedInfo().Config.Name == name {
		return *last, nil
	}
	stream, err := retry(ctx, func(ctx context.Context) (jetstream.Stream, error) {
		return w.Queue.js.Stream(ctx, name)
	})
	if err == nil {
		w.stream.Store(&stream)
	}
	return stream, err
}
