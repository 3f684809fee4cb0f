package sandbox

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"autoclaw/internal/base/traceparent"
	"autoclaw/sandbox/backend"
	"autoclaw/sandbox/internal/confine"
	"autoclaw/sandbox/internal/pipe"
)

// streams are a job's files where they differ from the usual: no input, and all
// output to job.output.
type streams struct {
	stdin, stdout *os.File
	// log takes all output, and lets the job outlive autoclaw.
	log *os.File
}

// job is a running command and its output.
type job struct {
	backend.Process
	output *os.File // nil if it goes to a log
	// exited is closed when the shell has exited, and exit is set.
	exited chan struct{}
	exit   backend.Exit
}

func (h *Handle) start(ctx context.Context, command Command, files streams) (j *job, err error) {
	j = &job{exited: make(chan struct{})}
	sink := files.log
	if sink == nil {
		j.output, sink, err = pipe.New()
		if err != nil {
			return nil, err
		}
		defer func() { _ = sink.Close() }()
	}
	started := backend.Command{
		Line: command.Line, Env: slices.Concat(h.env, traceparent.Environ(ctx)),
		Keep: files.log != nil, Trusted: command.Trusted,
		Stdin: files.stdin, Stdout: cmp.Or(files.stdout, sink), Stderr: sink,
	}
	if !command.Trusted {
		started.Unset = h.withheld
	}
	if h.local != nil {
		if err := h.rules.Survey(); err != nil {
			_ = j.output.Close()
			return nil, err
		}
		h.rules.NoteCommand(command.Line)
	}
	j.Process, err = h.session.Start(started)
	if err != nil {
		_ = j.output.Close()
		return nil, err
	}
	if h.borrowed && !started.Keep {
		h.mu.Lock()
		h.started = append(h.started, j)
		h.mu.Unlock()
	}
	go j.await()
	return j, nil
}

// await waits for the shell. If the back end undid something, the command has failed.
func (j *job) await() {
	j.exit = j.Wait()
	if j.exit.Undone && j.exit.Code == 0 {
		j.exit.Code = 1
	}
	if j.output != nil {
		pipe.Interrupt(j.output, pipe.Grace)
	}
	close(j.exited)
}

// explain fills in what the sandbox had to do with how a command ended.
func (h *Handle) explain(command Command, j *job, exit *Exit) {
	exit.Note = j.exit.Note
	if j.exit.Undone {
		exit.Stopped = &Stop{Reason: exit.Note, Kind: EffectWrite}
		return
	}
	var cause confine.Cause
	if h.local != nil {
		cause = h.local.Explain(j.Process, command.Line, exit.Text, exit.Code)
	}
	if cause.Note == "" && exit.Code != 0 && !command.Trusted {
		if names := h.withheldIn(command.Line + "\n" + exit.Text); len(names) > 0 {
			cause.Note = describeWithheld(names[0]) + "."
		}
	}
	exit.Note = strings.TrimSpace(cause.Note + "\n" + exit.Note)
	switch cause.Stopped {
	case confine.Read:
		exit.Stopped = &Stop{Reason: cause.Note, Kind: EffectRead}
	case confine.Connect:
		exit.Stopped = &Stop{Reason: cause.Note, Kind: EffectFetch}
	case confine.Write:
		exit.Stopped = &Stop{Reason: cause.Note, Kind: EffectWrite}
	}
}
