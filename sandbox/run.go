package sandbox

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// Command is a line for the shell.
type Command struct {
	Line string
	// Timeout defaults to Config.ShellTimeout.
	Timeout time.Duration
	// Stdin, if set, is the command's input.
	Stdin io.Reader
	// Stdout, if set, gets standard output as it is, not redacted. Only standard
	// error is then captured.
	Stdout io.Writer
}

// Exit is how a command ended. Standard output and standard error are captured together.
type Exit struct {
	Captured
	// Code is 128 plus the signal's number if a signal ended the command.
	Code     int
	TimedOut bool
	// Note is set when the sandbox is the likely cause of a failure. It names the flag.
	Note string
}

// Run runs a command to its end, confined but not judged. The command has no
// terminal. What it leaves running is ended by Close.
//
// A command that fails or times out is no error. If ctx ends, the command is
// ended, and its output so far is returned with ctx's error.
func (h *Handle) Run(ctx context.Context, command Command) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	files, finish, err := command.connect()
	defer finish()
	if err != nil {
		return Exit{}, err
	}
	j, err := h.start(command.Line, files)
	if err != nil {
		return Exit{}, err
	}
	limit, cancel := context.WithTimeout(ctx, cmp.Or(max(command.Timeout, 0), h.box.config.ShellTimeout))
	defer cancel()
	spare := context.AfterFunc(limit, j.end)

	output := h.newCapture(maxCommandOutput)
	held := readPipe(j.output, output.write)
	<-j.exited
	ended := !spare()
	exit := Exit{Captured: output.take(true), Code: j.code}

	switch {
	case ended:
		j.discard()
		exit.TimedOut = ctx.Err() == nil
		// A shell that traps the signal may exit 0, but the command did not finish.
		exit.Code, err = cmp.Or(exit.Code, codeTerminated), ctx.Err()
	case held:
		// A server must not die of a full or broken pipe while the task goes on.
		go func() { _, _ = io.Copy(io.Discard, j.output) }()
		h.endOnClose(j)
	case j.process.groupAlive() || mayDetach(command.Line) || leftMarked(j.process.pid, j.marker):
		_ = j.output.Close()
		h.endOnClose(j)
	default:
		_ = j.output.Close()
		j.process.release()
	}
	if exit.Note = j.note; exit.Note == "" && !ended {
		exit.Note = h.explain(command.Line, exit)
	}
	return exit, err
}

// connect makes the pipes for Stdin and Stdout. finish, called once the command
// has exited, closes them and waits until Stdout has its data.
func (c Command) connect() (files streams, finish func(), err error) {
	var feed, source *os.File
	var copying sync.WaitGroup
	finish = func() {
		_, _, _ = files.stdin.Close(), files.stdout.Close(), feed.Close()
		if source != nil {
			interruptRead(source, outputGrace)
			copying.Wait()
			_ = source.Close()
		}
	}
	if c.Stdin != nil {
		if files.stdin, feed, err = os.Pipe(); err != nil {
			return files, finish, err
		}
		go func() {
			_, _ = io.Copy(feed, c.Stdin) // a command need not read its input
			_ = feed.Close()
		}()
	}
	if c.Stdout != nil {
		if source, files.stdout, err = outputPipe(); err != nil {
			return files, finish, err
		}
		copying.Go(func() { readPipe(source, func(data []byte) { _, _ = c.Stdout.Write(data) }) })
	}
	return files, finish, nil
}

// codeTerminated is what a shell reports for SIGTERM.
const codeTerminated = 143

// mayDetach guesses whether line starts a process that leaves both the group
// and the pipe, and that may be too young for leftMarked to know.
func mayDetach(line string) bool {
	return strings.Count(line, "&") > 2*strings.Count(line, "&&")+strings.Count(line, ">&") ||
		strings.Contains(line, "setsid") || strings.Contains(line, "daemon")
}
