package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"autoclaw/internal/base/text"
)

// attempts runs the loop until the task completes or no new attempt is due.
func (r *run) attempts(ctx context.Context) error {
	for {
		err := r.attempt(ctx)
		last := r.result(err)
		switch {
		case !r.mayRetry(ctx, last):
			return err
		case r.retries < r.task.Retries:
			r.retries++
			err = r.newAttempt(ctx, last)
		case errors.Is(err, errShortage), isShortage(err):
			return err // A dearer model has no more room, and a resume goes on from the last step.
		case r.state.Rung < len(r.agent.Escalation):
			err = r.escalate(ctx, last)
		default:
			return err
		}
		if err != nil {
			return err
		}
	}
}

// mayRetry reports whether a new attempt could end better than the last.
func (r *run) mayRetry(ctx context.Context, last Result) bool {
	switch {
	case !r.begun, ctx.Err() != nil, r.journalErr != nil:
		return false
	case last.Completed(), last.Status == OverBudget, last.Status == Waiting:
		return false
	}
	return !last.Cause.Lasting() && last.Cause != CauseNotFound
}

// newAttempt starts a new attempt on the same model.
func (r *run) newAttempt(ctx context.Context, last Result) error {
	return r.newAttemptOn(ctx, last, r.state.Rung)
}

// newAttemptOn is the only way to a new attempt. The model gets a clean context,
// with the last ending and the list of what must not be repeated. A refusal that
// stands goes on standing.
func (r *run) newAttemptOn(ctx context.Context, last Result, rung int) error {
	r.emit(Retry{Scope: "task", Attempt: r.state.Attempts + 1, Reason: last.Error})
	ending := fmt.Sprintf(attemptNote, last.Status, text.Clip(last.Error, 1000))
	files, err := r.resetFiles(ctx)
	if err != nil {
		return err
	}
	note := text.Paragraphs(ending, effectsNote(r.effects(), r.share(effectsShare)), files)
	return r.record(ctx, Record{Kind: RecordAttempt, Rung: rung, Text: note})
}

// attempt runs the loop once, with fresh limits on steps and time. The first
// one begins the turn, so that the time limit covers the hooks there too.
func (r *run) attempt(ctx context.Context) error {
	r.tally = tally{}
	r.subagentSteps.Store(0)
	if r.task.TimeoutMs > 0 {
		limit := time.Duration(r.task.TimeoutMs) * time.Millisecond
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, endAs(TimedOut, "the time limit of %s ran out", limit))
		defer cancel()
	}
	var err error
	if !r.begun {
		err = r.begin(ctx)
		r.begun = err == nil
	}
	if err == nil {
		err = r.loop(ctx)
	}
	if err != nil && ctx.Err() != nil {
		// Whatever failed, it failed because the run was stopped.
		return stopped(ctx)
	}
	return err
}

// begin starts a new turn, or picks up the journal's unfinished one.
func (r *run) begin(ctx context.Context) error {
	if err := r.beforeRun(ctx); err != nil {
		return err
	}
	if err := r.settleCutOffCall(ctx); err != nil {
		return err
	}
	var err error
	r.materials, err = r.gatherMaterials()
	if r.resumed {
		return r.resume(ctx) // The journal has what the model was given, whatever became of the files.
	}
	if err != nil {
		return err
	}
	for len(r.state.pending()) > 0 {
		if err := r.answer(ctx, Output{Text: abandonedCall, Failed: true}, Outcome{}); err != nil {
			return err
		}
	}
	opening := text.Paragraphs(r.materials.text, r.redact(taskText(r.task)))
	return r.record(ctx, Record{
		Kind: RecordBegin, Turn: r.task.Turn, Time: r.began, Place: r.place(), Checks: r.checks(),
		Text:    r.redact(r.opening(ctx)),
		Message: &Message{Role: RoleUser, Text: opening, Images: r.materials.files},
	})
}

// resume asks the model to try again where the state alone would only repeat
// the last ending.
func (r *run) resume(ctx context.Context) error {
	if restarted, err := r.resumeFiles(ctx); restarted || err != nil {
		return err
	}
	s := &r.state
	if s.Attempts < r.task.Attempt {
		last := Result{Status: Interrupted, Error: "the run was cut off"}
		return r.newAttempt(ctx, *cmp.Or(s.Result, &last))
	}
	if s.Result == nil || len(s.pending()) > 0 {
		return nil
	}
	switch {
	case s.Result.Status == Failed, s.Result.Status == Blocked:
	case s.Result.Status == Unverified && s.Asked:
	case s.Result.Status == Errored && s.Shortage.Reason != "":
	default:
		return nil
	}
	return r.note(ctx, resumedNote)
}
