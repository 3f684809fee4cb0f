package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/shellcmd"
	"autoclaw/internal/base/text"
	"autoclaw/sandbox"
)

const (
	// DefaultVerifyTimeout is how long a verify command may take.
	DefaultVerifyTimeout = 30 * time.Minute

	// maxRepairs is how often a failed check goes back to the model.
	maxRepairs = 2
	// maxDetail bounds a check's output in an event or a result.
	maxDetail = 2000
)

// check runs the task's checks on the model's answer. It reports done if the
// task is completed, and otherwise ends the run or asks for a repair.
func (r *run) check(ctx context.Context) (done bool, err error) {
	output, failure := r.checkSchema(ctx)
	if failure == "" {
		failure, err = r.checkVerify(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return false, stopped(ctx)
	case err != nil:
		return false, err
	case failure != "":
		return false, r.repair(ctx, failure)
	}
	// A verify command that passes shows that nothing stood in the way after all.
	if err := r.obstacle(); err != nil && r.task.Verify == "" {
		return false, err
	}
	r.output = output
	return true, nil
}

// repair sends a failed check back to the model, or ends the run if that has
// been tried enough.
func (r *run) repair(ctx context.Context, failure string) error {
	if shortage := r.state.Shortage.Reason; shortage != "" {
		return shortageEnding(shortage)
	}
	if r.tally.repairs < maxRepairs {
		r.tally.repairs++
		return r.note(ctx, fmt.Sprintf(repairNote, text.Clip(failure, r.maxOutput())))
	}
	failure = text.Clip(failure, maxDetail)
	if refused := r.refusal(); refused != "" {
		failure += "\nA call was refused: " + refused
	}
	return endAs(Unverified, "%s", failure)
}

func (r *run) checkSchema(ctx context.Context) (output json.RawMessage, failure string) {
	if r.schema == nil {
		return nil, ""
	}
	output, err := r.schema.extract(ctx, r.state.Said)
	if err != nil {
		failure = text.Clip(err.Error(), maxDetail)
	}
	r.emit(Check{Step: r.state.Steps, Kind: "schema", OK: err == nil, Detail: failure})
	return output, failure
}

// checkVerify returns what the model is told if the verify command fails. An
// error ends the run with no repair.
func (r *run) checkVerify(ctx context.Context) (failure string, err error) {
	if r.task.Verify == "" {
		return "", nil
	}
	// What will end with the task must not be what makes the check pass.
	r.endedProcesses = append(r.endedProcesses, r.box.EndProcesses()...)
	exit, err := r.runVerify(ctx, r.box, r.scope.Copy)
	if err != nil {
		return "", err
	}
	var how string
	switch {
	case exit.TimedOut:
		how = fmt.Sprintf("did not end within %s", r.verifyTimeout())
	case exit.Code != 0:
		how = fmt.Sprintf("exited with code %d", exit.Code)
	}
	if how != "" {
		failure = fmt.Sprintf("the verify command `%s` %s", r.task.Verify, how)
		failure = r.redact(text.Paragraphs(failure, exit.Text, exit.Note, endedNote(r.endedProcesses)))
	} else {
		failure, err = r.recheck(ctx)
		if err != nil {
			return "", err
		}
		failure = r.redact(failure)
	}
	detail := text.Clip(failure, maxDetail)
	r.emit(Check{Step: r.state.Steps, Kind: "verify", OK: failure == "", Detail: detail})
	if exit.TimedOut {
		return "", hint.Wrap(endAs(Unverified, "%s", detail), "raise --verify-timeout")
	}
	if shortage := r.shortageIn(exit.Code, exit.Text); shortage != "" {
		return "", shortageEnding(shortage)
	}
	return failure, nil
}

func endedNote(commands []string) string {
	if len(commands) == 0 {
		return ""
	}
	return fmt.Sprintf(processesEndedNote, text.Line(strings.Join(commands, "; "), 300))
}

func (r *run) verifyTimeout() time.Duration {
	return cmp.Or(time.Duration(r.task.VerifyTimeoutMs)*time.Millisecond, DefaultVerifyTimeout)
}

// runVerify runs the operator's command once. It is confined, but not gated.
func (r *run) runVerify(ctx context.Context, box *sandbox.Handle, private *sandbox.Copy,
) (exit sandbox.Exit, err error) {
	err = whenThereIsRoom(ctx, func() (repeatable bool, err error) {
		command := sandbox.Command{Line: r.verifyLine(private), Timeout: r.verifyTimeout(), Trusted: true}
		if shellcmd.IsPOSIX(r.agent.Sandbox.Shell()) && shellcmd.MayListProcesses(command.Line) {
			command.Line, command.Stdin = shellcmd.Unlisted(command.Line)
		}
		exit, err = box.Run(ctx, command)
		return true, err
	})
	if err != nil {
		return exit, fmt.Errorf("run the verify command: %w", err)
	}
	return exit, nil
}

// CheckVerify returns an error for a verify command that cannot fail as its
// author means it to: one that is empty, or that hides its exit code.
func CheckVerify(command string) error {
	if shellcmd.IsEmpty(command) {
		return hint.Wrap(errors.New("the verify command is empty, so it would pass any work"),
			"give a command, or leave the check out")
	}
	if shellcmd.OnlyPrintsFailure(command) {
		err := fmt.Errorf("the verify command `%s` ends by printing, so it would pass any work", command)
		return hint.Wrap(err, "drop that last part: the exit code decides")
	}
	if filter := shellcmd.HiddenExit(command); filter != "" {
		err := fmt.Errorf("the verify command `%s` would pass even if what is piped to %s fails", command, filter)
		return hint.Wrap(err, "drop the pipe, or start the command with `set -o pipefail;`")
	}
	return nil
}

// AllOf returns one verify command that passes only if each of the given ones does.
func AllOf(commands ...string) string {
	if len(commands) < 2 {
		return strings.Join(commands, "")
	}
	groups := make([]string, len(commands))
	for i, command := range commands {
		if strings.ContainsAny(command, "#\n") {
			command += "\n" // A comment or a here-document would swallow the bracket.
		}
		groups[i] = "( " + command + " )"
	}
	return strings.Join(groups, " && ")
}
