package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"autoclaw/agent/internal/prose"
	"autoclaw/internal/base/hint"
	"autoclaw/sandbox"
)

// run is one call of Agent.Run.
type run struct {
	agent     *Agent
	task      Task
	host      host
	box       *sandbox.Handle
	redact    func(string) string
	budget    *Budget
	materials materials
	schema    *Schema
	system    string
	tools     []Tool
	specs     []ToolSpec
	window    int
	runID     string
	// scope is what box was opened with. A subagent has its task's tracker.
	scope   sandbox.Scope
	tracker Tracker

	// state changes only in record, so that a resumed run has the same.
	state Snapshot
	tally tally

	began                     time.Time
	resumed, announced, begun bool
	// retries counts the new attempts of this run.
	retries int
	// endedProcesses has the commands whose processes were ended for a check. Each failure names them.
	endedProcesses []string
	// subagentSteps counts the steps of all the subagents below a task.
	subagentSteps atomic.Int64
	// rawCalls has the last reply's calls as the model wrote them, before they
	// were redacted and repaired for the history.
	rawCalls []Call
	// held is streamed text that has not been shown yet.
	held     Text
	thinking prose.ThinkingFilter
	output   json.RawMessage

	// mu guards what follows, which subagents use too.
	mu         sync.Mutex
	journalErr error
	// checkpoint is the tracker's last.
	checkpoint string
	// asides has the last record of each call that a cut-off run made for a hook.
	asides []Record
	// children has the journalled records of the last reply's subagents.
	children map[string][]Record
	// childEffects lists what subagents began to do since the last summary.
	childEffects []Effect
	// unsettled is the usage of subagents that stopped before they could answer.
	unsettled UsageByModel
}

// tally has the counts that each attempt and each resume starts anew.
type tally struct {
	steps, unusable, repairs, overflows int
	reminded                            bool
	repeats                             repeats
}

func (r *run) load(ctx context.Context) error {
	if r.host.journal == nil {
		return nil
	}
	records, err := r.host.journal.Load(context.WithoutCancel(ctx))
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	for _, record := range records {
		if record.Child != "" {
			r.keepForChild(record)
			continue
		}
		if r.loadAside(record) || r.loadCheckpoint(record) {
			continue
		}
		if err := r.apply(record); err != nil {
			return hint.Wrap(fmt.Errorf("the journal is damaged: %w", err), "remove it to start afresh")
		}
	}
	r.began = r.state.Began
	return nil
}

// record journals a change and then makes it.
func (r *run) record(ctx context.Context, record Record) error {
	if record.Time.IsZero() {
		record.Time = time.Now().UTC().Truncate(time.Millisecond)
	}
	record = r.withCheckpoint(record)
	err := r.journal(ctx, func(ctx context.Context, j Journal) error { return j.Append(ctx, record) })
	if err != nil {
		return err
	}
	return r.apply(record)
}

func (r *run) apply(record Record) error {
	switch record.Kind {
	case RecordReply:
		r.children = nil
	case RecordBegin, RecordSnapshot:
		r.childEffects = nil
	}
	return r.state.apply(record)
}

func (r *run) sync(ctx context.Context) error {
	return r.journal(ctx, func(ctx context.Context, j Journal) error { return j.Sync(ctx) })
}

// journal uses the journal, if there is one. After a failure it writes no
// more, since a record that followed a missing one would be misread.
func (r *run) journal(ctx context.Context, use func(context.Context, Journal) error) error {
	if r.host.journal == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.journalErr == nil {
		if err := use(context.WithoutCancel(ctx), r.host.journal); err != nil {
			r.journalErr = fmt.Errorf("write the journal: %w", err)
		}
	}
	return r.journalErr
}

// note tells the model something in autoclaw's own voice.
func (r *run) note(ctx context.Context, note string) error {
	return r.record(ctx, Record{Kind: RecordNote, Text: r.redact(note)})
}

func (r *run) emit(data Payload) {
	if r.host.observe == nil {
		return
	}
	event := Event{Time: time.Now(), ID: r.task.ID, Parent: r.host.caller, Data: data}
	if r.host.parent != nil {
		event.Parent = r.host.parent.callID
	}
	r.host.observe(event)
}
