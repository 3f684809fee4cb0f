package agent

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"autoclaw/agent/internal/prose"
	"autoclaw/internal/base/text"
)

// Snapshot is a conversation's whole state. It is exported only because
// journals store it.
type Snapshot struct {
	Messages []Message `json:"messages"`
	// Trimmed counts the messages whose tool results are already excerpts.
	Trimmed int `json:"trimmed,omitempty"`
	// Turns counts the turns since the last summary.
	Turns        int            `json:"turns,omitempty"`
	Briefing     string         `json:"briefing,omitempty"`
	Pin          string         `json:"pin,omitempty"`
	Instructions []Instructions `json:"instructions,omitempty"`
	// Tokens is the size of the context as the provider last reported it, when
	// the messages weighed Weight.
	Tokens int `json:"tokens,omitempty"`
	Weight int `json:"weight,omitempty"`

	TurnState
}

// TurnState is the part of a Snapshot that each turn starts anew.
type TurnState struct {
	Progress

	Task   string    `json:"task"`
	Began  time.Time `json:"began"`
	Place  Place     `json:"place,omitzero"`
	Checks Checks    `json:"checks,omitzero"`
	// Start is the index of the message that has the task.
	Start int `json:"start,omitempty"`

	// Effects lists the writes, commands and sends that were begun.
	Effects []Effect `json:"effects,omitempty"`
	// InFlight is set between a call's intent and its result.
	InFlight bool `json:"inFlight,omitempty"`

	// Worked is set once a call has had an effect.
	Worked bool `json:"worked,omitempty"`

	// Said is the answer so far.
	Said string `json:"said,omitempty"`
	// Asked is set from the question whether the task is done until the model goes on with it.
	Asked bool `json:"asked,omitempty"`
	// Finished, Final and GaveUp are the last reply's; see [Outcome].
	Finished bool   `json:"finished,omitempty"`
	Final    bool   `json:"final,omitempty"`
	GaveUp   string `json:"gaveUp,omitempty"`

	// Refused is set if a call of the last reply that had any was refused.
	Refused string `json:"refused,omitempty"`
	// Standing is the refusal that stands, and Shortage what a command lacked.
	Standing Obstacle `json:"standing,omitzero"`
	Shortage Obstacle `json:"shortage,omitzero"`
}

// apply is the only function that changes the state, live or on a resume.
func (s *Snapshot) apply(record Record) error {
	if err := s.admits(record); err != nil {
		return err
	}
	s.Progress.Add(record)
	switch record.Kind {
	case RecordBegin:
		s.begin(record)
	case RecordAttempt:
		s.restart(record.Text)
	case RecordReply:
		s.addReply(record)
	case RecordIntent:
		s.InFlight = true
		s.Effects = append(s.Effects, effectOf(record))
	case RecordWithdraw:
		s.InFlight = false
		s.Effects = s.Effects[:len(s.Effects)-1]
	case RecordResult:
		s.addResult(record)
	case RecordNote:
		s.GaveUp = ""
		s.Finished = false
		s.Asked = record.Outcome.Asked
		s.Messages = append(s.Messages, Message{Role: RoleUser, Text: record.Text, Note: true})
	case RecordTrim:
		s.trim(record.Count)
	case RecordSnapshot:
		*s = *record.Snapshot
		// The journal may hold on to its record.
		s.Messages = slices.Clone(s.Messages)
		s.Effects = slices.Clone(s.Effects)
	case RecordUsage, RecordEnd:
	default:
		return fmt.Errorf("unknown kind of record %q", record.Kind)
	}
	return nil
}

// admits refuses a record that would make the history invalid.
func (s *Snapshot) admits(record Record) error {
	kind := record.Kind
	switch {
	case (kind == RecordBegin || kind == RecordResult) && record.Message == nil,
		kind == RecordSnapshot && (record.Snapshot == nil || record.Snapshot.Start >= len(record.Snapshot.Messages)),
		kind == RecordTrim && (record.Count < s.Trimmed || record.Count > len(s.Messages)):
		return fmt.Errorf("a %s record is incomplete", kind)
	case kind == RecordWithdraw && (!s.InFlight || len(s.Effects) == 0):
		return errors.New("a withdrawal has no intent")
	case kind != RecordBegin && kind != RecordSnapshot && !s.Begun():
		return errors.New("its first record is missing")
	case (kind == RecordIntent || kind == RecordResult) && len(s.pending()) == 0:
		return errors.New("a result has no call")
	}
	return nil
}

func (s *Snapshot) begin(record Record) {
	opening := record.Message.Text
	// Attachments that got no reply may have been refused, and would be in every later turn.
	if last := len(s.Messages) - 1; last >= 0 && s.Messages[last].Role == RoleUser {
		s.Messages[last].Images = nil
	}
	s.TurnState = TurnState{Progress: s.Progress, Task: opening, Began: record.Time, Start: len(s.Messages)}
	s.Place = record.Place
	s.Checks = record.Checks
	s.Turns++
	if record.Text != s.Briefing {
		s.Briefing = record.Text
		opening = text.Paragraphs(s.Briefing, opening)
	}
	s.Messages = append(s.Messages, Message{Role: RoleUser, Text: opening, Images: record.Message.Images})
}

// restart clears the turn's context for a new attempt.
func (s *Snapshot) restart(note string) {
	opening := Message{Role: RoleUser, Text: text.Paragraphs(s.Briefing, s.Task, note)}
	opening.Images = s.Messages[s.Start].Images
	s.Messages = append(s.Messages[:s.Start], opening)
	s.Trimmed = min(s.Trimmed, s.Start)
	s.Tokens = 0
	s.Weight = 0
	s.Pin = ""
	s.TurnState = TurnState{
		Progress: s.Progress, Task: s.Task, Began: s.Began, Place: s.Place, Checks: s.Checks, Start: s.Start,
		Effects: s.Effects, Worked: s.Worked, Standing: s.Standing, Shortage: s.Shortage,
	}
}

func (s *Snapshot) addReply(record Record) {
	s.GaveUp = record.Outcome.GaveUp
	s.Finished = record.Outcome.Finished
	s.Final = record.Outcome.Final
	reply := record.Message
	if reply == nil {
		return
	}
	s.Messages = append(s.Messages, *reply)
	s.Tokens = record.Usage.PromptTokens + record.Usage.CompletionTokens
	s.Weight = weigh(s.Messages)
	s.Asked = record.Outcome.Remark
	if reply.Text != "" && !record.Outcome.Remark {
		s.Said = reply.Text
	}
	if len(reply.Calls) > 0 {
		s.Refused = ""
	}
}

func (s *Snapshot) addResult(record Record) {
	s.Messages = append(s.Messages, *record.Message)
	if s.InFlight && record.Message.Failed {
		s.Effects[len(s.Effects)-1].Failed = true
	}
	s.InFlight = false
	s.noteObstacles(record.Outcome)
	s.Finished = s.Finished || record.Outcome.Finished
	// "Done" in reply to the question confirms the answer, and does not replace it.
	if answer := record.Outcome.Answer; answer != "" && (!s.Asked || !prose.IsDone(answer)) {
		s.Said = answer
	}
	if source := record.Outcome.Instructions; source != "" {
		s.keepInstructions(Instructions{source, record.Message.Text})
	}
	if reason := record.Outcome.GaveUp; reason != "" {
		s.GaveUp = "the model gave up: " + reason
		s.Said = reason
	}
	if pin := record.Outcome.Pin; pin != "" {
		s.Pin = pin
	}
}

// lastReply returns the index of the last message that is not a tool's result.
func (s *Snapshot) lastReply() int {
	i := len(s.Messages) - 1
	for i >= 0 && s.Messages[i].Role == RoleTool {
		i--
	}
	return i
}

// pending returns the last reply's calls that have no result yet.
func (s *Snapshot) pending() []Call {
	i := s.lastReply()
	if i < 0 {
		return nil
	}
	calls := s.Messages[i].Calls
	return calls[min(len(s.Messages)-1-i, len(calls)):]
}

// lastStepFailed reports whether a call of the last reply failed.
func (s *Snapshot) lastStepFailed() bool {
	return slices.ContainsFunc(s.Messages[s.lastReply()+1:], func(result Message) bool { return result.Failed })
}

// answered reports whether the last message is a reply with no call.
func (s *Snapshot) answered() bool {
	last := s.Messages[len(s.Messages)-1]
	return last.Role == RoleAssistant && len(last.Calls) == 0
}
