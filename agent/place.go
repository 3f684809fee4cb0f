package agent

import (
	"fmt"

	"autoclaw/internal/base/hint"
)

// Place is where a turn's commands act: through RunIn, or else in Dir on this machine.
type Place struct {
	RunIn string `json:"runIn,omitempty"`
	Dir   string `json:"dir,omitempty"`
}

func (p Place) String() string {
	if p.RunIn != "" {
		return fmt.Sprintf("under --run-in `%s`", p.RunIn)
	}
	return "on this machine, in " + p.Dir
}

// place returns the zero Place for a task that may be continued anywhere.
func (r *run) place() Place {
	box := r.agent.Sandbox
	switch {
	case !r.task.SamePlace:
		return Place{}
	case r.task.RunIn != "":
		return Place{RunIn: box.Redact(r.task.RunIn)}
	}
	return Place{Dir: box.Dir()}
}

// checkPlace refuses to continue a turn where its calls would act on other files
// than those that the model saw, or that an approval was given for. Another folder
// is fine while no call waits, since each CI job can have its checkout in a new one.
func (r *run) checkPlace() error {
	began := r.state.Place
	now := r.place()
	if !r.resumed || r.state.Completed() || !r.task.SamePlace || began == (Place{}) || began == now {
		return nil
	}
	waits := r.state.Result != nil && r.state.Result.Status == Waiting
	if began.RunIn == now.RunIn && !waits {
		return nil
	}
	return hint.Wrap(fmt.Errorf("this task began %s, and cannot be continued %s", began, now),
		"run it where it began, or start afresh: under another session name, or a batch without --resume")
}

// Checks says which checks a turn began with.
type Checks struct {
	// Verify is redacted, and only for a message. It is never run.
	Verify string `json:"verify,omitempty"`
	Schema bool   `json:"schema,omitempty"`
}

func (r *run) checks() Checks {
	if !r.task.SamePlace {
		return Checks{}
	}
	return Checks{Verify: r.redact(r.task.Verify), Schema: len(r.task.Schema) > 0}
}

// checkChecks refuses to continue a turn without a check that it began with, since the model's word would complete it.
func (r *run) checkChecks() error {
	began := r.state.Checks
	var flag string
	switch {
	case !r.resumed || r.state.Completed() || !r.task.SamePlace:
		return nil
	case began.Verify != "" && r.task.Verify == "":
		flag = fmt.Sprintf("--verify `%s`", began.Verify)
	case began.Schema && len(r.task.Schema) == 0:
		flag = "--output-schema"
	default:
		return nil
	}
	return hint.Wrap(fmt.Errorf("this task began with %s, and cannot be continued without a check", flag),
		"give that flag again, or start afresh under another session name")
}
