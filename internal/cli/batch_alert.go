package cli

import (
	"fmt"
	"os"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app"
	"autoclaw/internal/app/approvals"
	"autoclaw/internal/base/text"
)

// prepareAlert says what the alert is of a batch that ended with err, and notes the calls that wait.
func (b *batchRun) prepareAlert(a *app.App, s batch.Summary, err error) {
	source := approvals.InResults(s.Results)
	var waiting []string
	var told bool
	if s.Counts[agent.Waiting] > 0 {
		unchanged := b.batch.Resume && batchStatus(s) == agent.Waiting && !b.worked.Load()
		resume := resumeCommand(os.Args[1:], b.queue, b.batch.Resume)
		waiting, told = b.noteWaiting(b.con, a, source, resume, unchanged)
	} else if s.OK() && s.LeftOut == 0 {
		app.Approvals(a.Config).DropRun(source)
	}
	b.alert.outcome = batchAlert(s, b.runID, append(waiting, b.nextSteps(s)...))
	b.alert.quiet = err == nil && (s.Skipped == s.Total || told)
}

// warnOfUnusedApprovals is for a run that starts anew, where somebody may think that it goes on.
func (b *batchRun) warnOfUnusedApprovals(a *app.App) {
	if b.batch.Resume || !b.options.Defaults.AskLater {
		return
	}
	calls, _ := app.WaitingIn(a.Config, approvals.InResults(b.batch.Results)) // A first run has no results.
	approved := 0
	for _, call := range calls {
		if call.Decided() && call.Decision.Approved {
			approved++
		}
	}
	if approved > 0 {
		b.con.warn(fmt.Sprintf("the last run has %s that never ran; without --resume, tasks start anew and ask again",
			text.Plural(approved, "approved call")))
	}
}
