package agent

import (
	"context"
	"time"

	"autoclaw/sandbox"
)

// JournalVersion is the version of Record's JSON form. Whoever stores records
// stores it too, and refuses a later one.
const JournalVersion = 2

// Journal stores one conversation's records, its subagents' included, so that
// a later run can continue it. A run calls it from one goroutine at a time. Any
// error ends the run before its next effect.
//
// The context is never cancelled with the run, since an interrupted run still
// has results to record. A journal that can block sets its own deadline.
type Journal interface {
	// Load returns the records in order. It may leave out those before the last
	// one for which Supersedes is true.
	Load(ctx context.Context) ([]Record, error)
	// Append adds a record, which from then on survives the process.
	Append(ctx context.Context, record Record) error
	// Sync makes the records survive the machine. It is called before each effect
	// that must not be repeated.
	Sync(ctx context.Context) error
}

// MemoryJournal keeps a conversation for as long as the process lives. Its zero
// value is an empty one.
type MemoryJournal struct{ Records []Record }

// Load implements Journal.
func (j *MemoryJournal) Load(context.Context) ([]Record, error) { return j.Records, nil }

// Append implements Journal.
func (j *MemoryJournal) Append(_ context.Context, record Record) error {
	if record.Supersedes() {
		j.Records = nil
	}
	j.Records = append(j.Records, record)
	return nil
}

// Sync implements Journal.
func (j *MemoryJournal) Sync(context.Context) error { return nil }

// RecordKind says what a record changes.
type RecordKind string

// The kinds of record.
const (
	// RecordBegin starts a turn: Message is the task, and Text the briefing before it.
	RecordBegin RecordKind = "begin"
	// RecordAttempt clears the turn's context. Text lists what was already done.
	RecordAttempt RecordKind = "attempt"
	// RecordReply is a model's turn. Message is absent if there was nothing to keep.
	RecordReply RecordKind = "reply"
	// RecordIntent says that the first unanswered call is about to have the effect in Text.
	RecordIntent RecordKind = "intent"
	// RecordWithdraw takes back the intent in Text: the call never started, and is still to run.
	RecordWithdraw RecordKind = "withdraw"
	// RecordResult answers the first unanswered call.
	RecordResult RecordKind = "result"
	// RecordNote is autoclaw's own message to the model.
	RecordNote RecordKind = "note"
	// RecordTrim shortens the tool results among the first Count messages.
	RecordTrim RecordKind = "trim"
	// RecordSnapshot replaces the whole state, after a summary.
	RecordSnapshot RecordKind = "snapshot"
	// RecordUsage counts what Model was paid for outside a step: a summary, or a reply that broke off.
	RecordUsage RecordKind = "usage"
	// RecordCheckpoint has what the [Tracker] needs to find the task's files again.
	RecordCheckpoint RecordKind = "checkpoint"
	// RecordAside is the intent of a call that the model did not ask for, which Text names. A second one,
	// with a Message, is its result. Both count until the turn's first record, or the next result, has taken them in.
	RecordAside RecordKind = "aside"
	// RecordEnd has the run's Result.
	RecordEnd RecordKind = "end"
)

// Record is one change to a conversation. It holds no secret.
type Record struct {
	Kind RecordKind `json:"kind"`
	// Child is the path of the subagent that the record belongs to.
	Child string `json:"child,omitempty"`

	Turn string    `json:"turn,omitempty"`
	Time time.Time `json:"time,omitzero"`
	Text string    `json:"text,omitempty"`
	// Place is where the turn begins, if its task has SamePlace.
	Place Place `json:"place,omitzero"`
	// Checks are those that such a turn begins with.
	Checks Checks `json:"checks,omitzero"`
	// Effect is the kind of an intent's effect.
	Effect sandbox.EffectKind `json:"effect,omitempty"`
	// Approval is the key of the [Decision] that an intent uses up.
	Approval string   `json:"approval,omitempty"`
	Count    int      `json:"count,omitempty"`
	Message  *Message `json:"message,omitempty"`
	Usage    Usage    `json:"usage,omitzero"`
	Outcome  Outcome  `json:"outcome,omitzero"`
	// Model is the one that Usage is of. For a subagent's result, UsageByModel says.
	Model        string       `json:"model,omitempty"`
	UsageByModel UsageByModel `json:"usageByModel,omitempty"`
	// Rung is a new attempt's place on the ladder of models, from 0.
	Rung     int       `json:"rung,omitempty"`
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	Result   *Result   `json:"result,omitempty"`
	// Checkpoint is the Tracker's, and means nothing to anyone else.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Diff is the start of what the task changed, in an end record.
	Diff string `json:"diff,omitempty"`
}

// Outcome is what a reply or a tool's result means for the run, beyond its text.
type Outcome struct {
	// Refused is the reason why the call was refused.
	Refused string `json:"refused,omitempty"`
	// Stands is set if that refusal is an [Obstacle].
	Stands bool `json:"stands,omitempty"`
	// Shortage is what the machine lacked for a command that had started.
	Shortage string `json:"shortage,omitempty"`
	// Effective is set if the call succeeded and did more than look.
	Effective bool `json:"effective,omitempty"`

	// Finished is set if the model said that the task is done, and Answer is finish's argument.
	Finished bool   `json:"finished,omitempty"`
	Answer   string `json:"answer,omitempty"`
	// Asked marks the note that asks whether the task is done. Remark marks a reply
	// to it that does no work, whose text therefore does not replace the answer.
	Asked  bool `json:"asked,omitempty"`
	Remark bool `json:"remark,omitempty"`
	// Final is the Reply's.
	Final bool `json:"final,omitempty"`
	// GaveUp is the model's reason for giving up or refusing.
	GaveUp string `json:"gaveUp,omitempty"`

	// Instructions is the source of a result that is [Instructions].
	Instructions string `json:"instructions,omitempty"`
	// Pin replaces the text that survives summaries.
	Pin string `json:"pin,omitempty"`
	// Files are the Output's.
	Files []string `json:"files,omitempty"`
}

// Supersedes reports whether a run needs no record before this one.
func (r Record) Supersedes() bool { return r.Kind == RecordSnapshot && r.Child == "" }

// Begins reports whether the record starts a turn of the task itself, as opposed
// to a subagent's.
func (r Record) Begins() bool { return r.Kind == RecordBegin && r.Child == "" }

// Ending returns the result if the record ends a run of the task itself, and
// otherwise nil.
func (r Record) Ending() *Result {
	if r.Kind != RecordEnd || r.Child != "" {
		return nil
	}
	return r.Result
}
