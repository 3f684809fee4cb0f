package agent

import (
	"context"
	"fmt"
	"time"

	"autoclaw/sandbox"
)

// host is what a task's producer lends to its run. It travels in the context,
// so that Task stays plain data and passes through any RunFunc.
type host struct {
	journal  Journal
	observe  func(Event)
	approver Approver
	budget   *Budget
	parent   *link
	attended bool
	// caller is set where a run's tool or hook has the context: the call's id, or
	// "hook". The events of a run that they start have it as their Parent.
	caller string
}

type hostKey struct{}

func hostOf(ctx context.Context) host {
	h, _ := ctx.Value(hostKey{}).(host)
	return h
}

func (h host) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, hostKey{}, h)
}

// within returns the context for the code that a run calls. A run started with
// it is a run of its own: it shares the budget, the approver and the observers,
// but not the journal.
func within(ctx context.Context, caller string) context.Context {
	h := hostOf(ctx)
	h.journal = nil
	h.parent = nil
	h.attended = false
	h.caller = caller
	return h.in(ctx)
}

// WithJournal makes a run continue from j, and record to it. Without a journal
// a run keeps nothing.
func WithJournal(ctx context.Context, j Journal) context.Context {
	h := hostOf(ctx)
	h.journal = j
	return h.in(ctx)
}

// JournalOf returns the journal that a run with ctx would use, or nil.
func JournalOf(ctx context.Context) Journal { return hostOf(ctx).journal }

// WithEvents adds an observer to those that ctx has. It must be safe for
// concurrent use, and a run waits for it.
func WithEvents(ctx context.Context, observe func(Event)) context.Context {
	h := hostOf(ctx)
	earlier := h.observe
	h.observe = observe
	if earlier != nil {
		h.observe = func(e Event) { earlier(e); observe(e) }
	}
	return h.in(ctx)
}

// WithPerson says that a person reads the answer and can reply, as in a chat. A
// reply with no call, such as a question, then ends the turn.
func WithPerson(ctx context.Context) context.Context {
	h := hostOf(ctx)
	h.attended = true
	return h.in(ctx)
}

// Emit shows e to the observers of ctx. An event with no time gets the present.
func Emit(ctx context.Context, e Event) {
	if observe := hostOf(ctx).observe; observe != nil {
		if e.Time.IsZero() {
			e.Time = time.Now()
		}
		observe(e)
	}
}

// Notify emits a [Notice] about the task with that id, or with no id about the run.
func Notify(ctx context.Context, id, format string, args ...any) {
	Emit(ctx, Event{ID: id, Data: Notice{Message: fmt.Sprintf(format, args...)}})
}

// Approval is a question for a person.
type Approval struct {
	// TaskID and Tool say who asks.
	TaskID, Tool string
	Effects      sandbox.Effects
	Verdict      sandbox.Verdict
}

// Approver asks a person. It returns false when ctx ends.
type Approver func(ctx context.Context, question Approval) bool

// WithApprover lets a run ask. Without an approver, what needs approval is refused.
func WithApprover(ctx context.Context, approver Approver) context.Context {
	h := hostOf(ctx)
	h.approver = approver
	return h.in(ctx)
}
