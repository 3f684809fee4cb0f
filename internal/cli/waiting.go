package cli

import (
	"fmt"
	"os"

	"autoclaw/internal/app"
	"autoclaw/internal/app/approvals"
	"autoclaw/internal/base/text"
)

// callsInAlert is how many waiting calls an alert spells out.
const callsInAlert = 5

// noteWaiting leaves what `approve` needs to find a run, and to say how it goes on. It returns the lines that
// an alert ends with, and whether an earlier alert has made this one needless. Unchanged says that the run
// found its calls waiting as it leaves them, and resume is its command, or "".
func (f *runFlags) noteWaiting(
	con *console, a *app.App, source approvals.Source, resume string, unchanged bool,
) (lines []string, told bool) {
	store := app.Approvals(a.Config)
	run := approvals.Run{Source: source, Told: unchanged && store.Run(source).Told}
	if dir, err := os.Getwd(); err == nil && resume != "" {
		run.Resume = a.Redact(shellWords("cd", dir) + " && " + resume)
	}
	put := func() {
		if err := store.PutRun(run); err != nil {
			con.warn("`autoclaw approve` will list this run only if it is named: " + err.Error())
		}
	}
	put()
	f.alert.delivered = func() {
		run.Told = true
		put()
	}

	calls, _ := app.WaitingIn(a.Config, source) // The alert is worth sending without them.
	for _, call := range calls[:min(len(calls), callsInAlert)] {
		task := text.Line(call.TaskName(), 80)
		lines = append(lines, fmt.Sprintf("Waiting in %s: %s", task, text.Line(call.Effects, 300)))
	}
	if more := len(calls) - callsInAlert; more > 0 {
		lines = append(lines, "and "+text.Plural(more, "more call"))
	}
	return append(lines, "To approve: autoclaw approve "+sourceWords(source), goOn(run)), run.Told
}

// sourceWords names a source as `approve` takes it.
func sourceWords(source approvals.Source) string {
	if source.Session != "" {
		return shellWords("--session", source.Session)
	}
	return shellWords(source.Results)
}

// goOn says what makes a decision take effect.
func goOn(run approvals.Run) string {
	switch {
	case run.Resume != "":
		return "To go on: " + run.Resume
	case run.Session != "":
		return "To go on: autoclaw " + sourceWords(run.Source) + ", with the flags of that run"
	}
	return "To go on: run the batch again with --resume, on these results"
}
