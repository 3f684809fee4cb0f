package app

import (
	"errors"
	"maps"
	"os"
	"slices"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app/approvals"
	"autoclaw/internal/app/config"
	"autoclaw/internal/app/session"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
)

// Approvals returns the store of decisions about waiting calls.
func Approvals(cfg *config.Config) approvals.Store { return approvals.Store(cfg.Global("approvals")) }

// CheckApprover refuses to let a task decide. The sandbox keeps it from the store;
// this stops one that has no sandbox from doing so in passing.
func CheckApprover() error {
	if os.Getenv(paths.InTaskVariable) != "" {
		return hint.Wrap(errors.New("a task cannot approve or deny calls"), "leave that to the operator")
	}
	return nil
}

// WaitingCall is a call that a task waits for.
type WaitingCall struct {
	// Task is the task's id, or the session's name.
	Task   string `json:"id"`
	Repeat int    `json:"repeat,omitempty"`
	approvals.Source
	agent.Question
	// Decision is nil until somebody makes one.
	Decision *agent.Decision `json:"decision,omitempty"`

	turn string
}

// TaskName tells a task's repeats apart, as a batch does.
func (c WaitingCall) TaskName() string { return batch.TaskName(c.Task, c.Repeat) }

// Decided reports whether a resume will go past the call.
func (c WaitingCall) Decided() bool { return c.Decision != nil && c.Decision.Holds() }

// Decide stores a decision about the call.
func (c *WaitingCall) Decide(store approvals.Store, decision agent.Decision) error {
	decision.Key = c.Key()
	c.Decision = &decision
	return store.Put(c.turn, decision)
}

// waitingCalls makes a call like task for each question.
func waitingCalls(store approvals.Store, task WaitingCall, questions []agent.Question) (calls []WaitingCall) {
	decisions := store.For(task.turn)
	for _, question := range questions {
		call := task
		call.Question = question
		key := question.Key()
		if i := slices.IndexFunc(decisions, func(d agent.Decision) bool { return d.Key == key }); i >= 0 {
			call.Decision = &decisions[i]
		}
		calls = append(calls, call)
	}
	return calls
}

// WaitingIn lists the calls that a batch's tasks wait for, or a session's last task.
func WaitingIn(cfg *config.Config, source approvals.Source) ([]WaitingCall, error) {
	if source.Results == "" {
		return waitingInSession(cfg, source)
	}
	// Of a task's rows, the last counts.
	waiting := map[string]batch.Row{}
	lines := map[string]int{}
	_, err := batch.ReadRows(source.Results, func(line int, row batch.Row) {
		delete(waiting, row.Fingerprint)
		if row.Status == agent.Waiting {
			waiting[row.Fingerprint] = row
			lines[row.Fingerprint] = line
		}
	})
	if err != nil {
		return nil, err
	}
	var calls []WaitingCall
	byLine := func(a, b string) int { return lines[a] - lines[b] }
	for _, turn := range slices.SortedFunc(maps.Keys(waiting), byLine) {
		row := waiting[turn]
		task := WaitingCall{Task: row.ID, Repeat: row.Repeat, Source: source, turn: turn}
		calls = append(calls, waitingCalls(Approvals(cfg), task, row.Waiting)...)
	}
	return calls, nil
}

func waitingInSession(cfg *config.Config, source approvals.Source) ([]WaitingCall, error) {
	dir, err := Sessions(cfg).Dir(source.Session)
	if err != nil {
		return nil, err
	}
	records, err := session.Read(dir)
	progress := agent.ProgressOf(records)
	if err != nil || progress.Result == nil {
		return nil, err
	}
	task := WaitingCall{Task: source.Session, Source: source, turn: progress.Turn}
	return waitingCalls(Approvals(cfg), task, progress.Result.Waiting), nil
}

// admitDecisions keeps a submitter from approving what this worker has not been told to ask about.
func (a *App) admitDecisions(task agent.Task) error {
	approves := slices.ContainsFunc(task.Decisions, func(d agent.Decision) bool { return d.Approved })
	if approves && !a.Options.Defaults.AskLater {
		return hint.Wrap(errors.New("it has an approved call, and this worker takes no approvals"),
			"start the workers with --ask-later, and resume")
	}
	return nil
}

// Redact removes the secrets that the app knows from a text.
func (a *App) Redact(text string) string { return a.redact(text) }
