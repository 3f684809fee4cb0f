package cli

import (
	"autoclaw/internal/cli/command"
	"autoclaw/sandbox"
)

type approvalFlags struct {
	yes, acceptEdits, noInteractive bool
}

func (f *runFlags) approvalGroup() []command.Flag {
	return command.Group("Approval",
		command.Bool(&f.yes, "yes",
			"approve commands, writes and sends; the sandbox still applies, and destructive commands are refused",
		).Short("y"),
		command.Bool(&f.acceptEdits, "accept-edits", "approve file writes, and still ask for commands"),
		command.Bool(&f.options.Defaults.AskLater, "ask-later",
			"leave a task waiting at a call that needs approval; see autoclaw approve"),
		command.Bool(&f.options.Plan, "plan", "change and send nothing; answer with a plan").Local(),
		command.Bool(&f.noInteractive, "no-interactive", "end after the task; do not go on as a chat").Short("n"),
	)
}

func (f *runFlags) checkApproval(*command.Context) error {
	switch {
	case f.yes:
		f.options.Approval = sandbox.ApproveAll
	case f.acceptEdits:
		f.options.Approval = sandbox.AcceptEdits
	}
	return nil
}
