package cli

import (
	"context"
	"errors"
	"os"

	"autoclaw/agent"
	"autoclaw/internal/app"
	"autoclaw/internal/app/approvals"
	"autoclaw/internal/app/runs"
	"autoclaw/internal/app/session"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
)

func errNoTask() error {
	return hint.Wrap(errors.New("no task was given"), `usage: autoclaw "TASK" -y -n, or see autoclaw --help`)
}

// runOnce runs a task with nobody to chat to, and says what to do if it does not complete.
func (f *taskFlags) runOnce(c *command.Context, talk *conversation, text string) error {
	con := talk.con
	ctx, leave := talk.app.JoinRun(f.withApprover(c.Context, con))
	defer leave()
	run := runs.From(ctx)
	if f.options.ContainerCommand && f.options.PatchFile == "" && talk.app.Defaults().Isolated() && !run.Lasts() {
		return hint.Wrap(errors.New("the patch of an isolated task would be lost with this container"),
			"name a file in a mounted folder, such as --patch changes.patch")
	}
	task := talk.template
	task.Text = text
	if text == "" {
		if task.Turn = waitingTurn(ctx, talk.session); task.Turn == "" {
			return errNoTask()
		}
	}
	// A task can wait only where its steps are kept.
	madeSession := f.options.Defaults.AskLater && talk.session == nil
	if madeSession {
		f.session = "run-" + run.ID
		var err error
		talk.session, err = openSession(talk.app, f.session)
		if err != nil {
			return err
		}
	}
	before := agent.ProgressOf(sessionRecords(ctx, talk.session))
	result := talk.turn(ctx, task, &narrator{out: con.stderr})
	if madeSession {
		closeMadeSession(talk, f.session, result)
	}

	var next []string
	source := approvals.Source{Session: f.session}
	if result.Status == agent.Waiting {
		unchanged := stillWaits(before.Result, result)
		next, f.alert.quiet = f.noteWaiting(con, talk.app, source, f.resumeCommand(madeSession), unchanged)
	} else if talk.session != nil && result.Completed() {
		app.Approvals(talk.app.Config).DropRun(source)
	}
	if !result.Completed() && run.Lasts() {
		next = append(next, showHint(run.ID))
	}
	for _, line := range next {
		con.stderr.println(line)
	}
	f.alert.outcome = taskAlert(talk.app.Sandbox.Redact(text), result, run.ID, next)
	return statusCode(result.Status)
}

// resumeCommand returns the command that goes on with this task, or "" if its text came from standard input.
func (f *taskFlags) resumeCommand(madeSession bool) string {
	if f.stdin {
		return ""
	}
	args := os.Args[1:]
	if madeSession {
		args = append([]string{"--session", f.session}, args...)
	}
	return "autoclaw " + shellWords(args...)
}

func sessionRecords(ctx context.Context, s *session.Session) []agent.Record {
	if s == nil {
		return nil
	}
	records, _ := s.Load(ctx) // An open session has its records at hand.
	return records
}

// waitingTurn returns the session's last turn if that waits for approval, and otherwise "".
func waitingTurn(ctx context.Context, s *session.Session) string {
	progress := agent.ProgressOf(sessionRecords(ctx, s))
	if progress.Result == nil || progress.Result.Status != agent.Waiting {
		return ""
	}
	return progress.Turn
}

// stillWaits reports whether a run found its task waiting for the same call as it leaves it.
func stillWaits(before *agent.Result, after agent.Result) bool {
	return before != nil && len(before.Waiting) > 0 && before.Waiting[0].Key() == after.Waiting[0].Key()
}

// closeMadeSession removes the session that --ask-later made, unless its task waits.
func closeMadeSession(talk *conversation, name string, result agent.Result) {
	closeOrWarn(talk.con, talk.session)
	dir, err := app.Sessions(talk.app.Config).Dir(name)
	if err == nil && result.Status != agent.Waiting {
		err = session.Remove(dir)
	}
	if err != nil {
		talk.con.warn(err.Error())
	}
}
