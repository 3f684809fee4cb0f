// Package cli is autoclaw's command line. It is the only package that prints,
// handles signals or chooses an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
	_ "autoclaw/internal/cli/startup" // tunes the process
)

// version is set by the release build.
var version = ""

// Version returns the version of this binary.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "0.2.0-dev"
}

// commands lists every command. The first is the default.
func commands(con *console) []*command.Command {
	return slices.Concat(
		command.Section("Commands that run tasks",
			taskCommand(con), tuiCommand(con), batchCommand(con), workerCommand(con), serveCommand(con)),
		command.Section("Commands for after a run",
			showCommand(con), reportCommand(con), approveCommand(con), applyCommand(con), undoCommand(),
			sessionCommand(con)),
		command.Section("Commands that set things up",
			setupCommand(), doctorCommand(con), skillCommand(con), initCommand(), serviceCommand(con),
			completionCommand()),
		command.Section("Commands that need no model", renderCommand(), gateCommand(con)),
	)
}

// Main runs the command in os.Args and returns its exit code.
func Main() (code int) {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	con := newConsole(stop)
	defer func() {
		if p := recover(); p != nil {
			code = con.exit(ctx, fmt.Errorf("internal error: %v\n%s", p, debug.Stack()))
		}
	}()
	if code, supervised, err := superviseAsInit(); err != nil {
		return con.exit(ctx, err)
	} else if supervised {
		return code
	}
	defer con.watchSignals(stop)()
	hide := hideFromChecks()
	return con.exit(ctx, execute(con.in(ctx), con, os.Args[1:], hide))
}

func execute(ctx context.Context, con *console, args []string, hide func(words []string)) error {
	program := command.Program{
		Name: "autoclaw", Usage: "runs LLM agents where nobody is watching", Commands: commands(con),
	}
	if len(args) > 0 && args[0] == completeArgument {
		for _, word := range complete(ctx, program, args[1:]) {
			con.stdout.println(word)
		}
		return nil
	}
	c, err := program.Parse(ctx, args)
	name := c.Command.Name
	con.owesRunEnd = con.json && (name == "chat" || name == "batch")
	switch {
	case err != nil:
		if c.Command.OnUsageError != nil {
			c.Command.OnUsageError(c, err)
		}
		return err
	case c.WantsVersion:
		con.stdout.println("autoclaw " + Version())
		return nil
	case c.WantsHelp, c.Command.Action == nil:
		program.Examples = examples()
		con.stdout.println(program.Help(c))
		return nil
	}
	hide(c.Args)
	tuneCollector(name == "chat")
	err = c.Command.Action(c)
	if name == "show" && errors.Is(con.stdout.failure(), syscall.EPIPE) {
		return exitCode(1) // A reader such as head has seen enough.
	}
	return err
}

// exitCode is the error of a command that has already said all that there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// statusCode is the one switch from a task's ending to an exit code.
func statusCode(status agent.Status) error {
	switch status {
	case agent.Completed:
		return nil
	case agent.MaxSteps, agent.TimedOut, agent.OverBudget, agent.Stuck:
		return exitCode(2)
	case agent.Failed:
		return exitCode(3)
	case agent.Unverified:
		return exitCode(4)
	case agent.Blocked:
		return exitCode(5)
	case agent.Waiting:
		return exitCode(6)
	}
	return exitCode(1)
}

// exit reports a command's error and returns the exit code. A command that did
// not succeed after a signal gets that signal's.
func (con *console) exit(ctx context.Context, err error) int {
	if err == nil {
		if err = con.stdout.failure(); err == nil {
			return 0
		}
	}
	code, said := errors.AsType[exitCode](err)
	if !said {
		code = 1
		if errors.Is(err, agent.ErrTimedOut) {
			code = 2
		}
		con.stderr.println("autoclaw: " + hint.Text(err))
		if con.owesRunEnd {
			agent.Abort(agent.WithEvents(ctx, con.writeEvent), agent.Task{}, err)
		}
	}
	if caught, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return caught.code()
	}
	return int(code)
}
