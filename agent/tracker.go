package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"autoclaw/internal/base/text"
	"autoclaw/sandbox"
)

// Tracker follows what one task, with its subagents, does to its files. It must
// be safe for concurrent use.
type Tracker interface {
	// Adjust completes the scope of the task's sandbox, and of each subagent's.
	Adjust(scope *sandbox.Scope)
	// Opened is called with the task's sandbox, before anything runs in it.
	Opened(ctx context.Context, box *sandbox.Handle) error
	// Briefing is what the model should know of its folder. If lost is set, the
	// files of a resumed task are gone, and it needs a new attempt.
	Briefing() (note string, lost bool)
	// BeforeEffect is called before a write or a command. A *sandbox.Refusal
	// refuses the call, and any other error ends the run.
	BeforeEffect(ctx context.Context, effects sandbox.Effects) error
	// AfterCommand reports a change that it had to put back.
	AfterCommand(ctx context.Context) (*sandbox.Stop, error)
	// Recheck is called once the verify command has passed. If the task changed
	// the check's own files, it calls verify with them as they were.
	Recheck(ctx context.Context, verify VerifyFunc) (failure string, err error)
	// Reset prepares the files for a new attempt, and returns what the model is told of that.
	Reset(ctx context.Context) (note string, err error)
	// Finish is called once the task's processes have ended. It fills in Changed and
	// Patch, and returns the start of the diff.
	Finish(ctx context.Context, result *Result) (diff string, err error)
	// Close is called last, whether or not Finish was.
	Close()
}

// VerifyFunc runs the verify command in the task's sandbox or, if private is not
// nil, in that copy of its folder. It returns "" if the command passes.
type VerifyFunc func(ctx context.Context, private *sandbox.Copy) (failure string, err error)

// Tracking is what a [Tracker] is made from.
type Tracking struct {
	Task Task
	// Inputs are the files that the task was read from, such as its manifest and schemas.
	Inputs []string
	// InChat says that the task is a turn of a chat with a person.
	InChat bool
	// Checkpoint is the last one that was saved for the task, if it is being resumed.
	Checkpoint string
	// Save journals a checkpoint. The journal is synced before the task's next effect.
	Save func(ctx context.Context, checkpoint string, sync bool) error
	// Notify tells the operator something.
	Notify func(message string)
}

// openSandbox starts the tracker, if the agent has one, and opens the task's sandbox.
func (r *run) openSandbox(ctx context.Context, scope sandbox.Scope) (*sandbox.Handle, error) {
	scope.OwnFiles = ownFilesOf(ctx)
	if r.host.parent != nil {
		root := r.root()
		r.tracker = root.tracker
		scope.OwnDir = root.task.OwnDir
		scope.Parent = r.host.parent.run.box
	} else {
		scope.OwnDir = r.task.OwnDir
		scope.Instruction = cmp.Or(r.task.Instruction, r.task.Text)
		if err := r.startTracker(ctx); err != nil {
			return nil, err
		}
	}
	if r.tracker != nil {
		r.tracker.Adjust(&scope)
	}
	r.scope = scope
	if limit := time.Duration(r.task.TimeoutMs) * time.Millisecond; limit > 0 && scope.RunIn != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, endAs(TimedOut, "no connection was made in %s", limit))
		defer cancel()
	}
	scope.Cancel = ctx.Done()
	box, err := r.agent.Sandbox.Open(scope)
	if err != nil && ctx.Err() != nil {
		return nil, stopped(ctx)
	}
	if err == nil && r.ownsTracker() {
		if err := r.tracker.Opened(ctx, box); err != nil {
			return nil, errors.Join(err, box.Close())
		}
	}
	return box, err
}

func (r *run) startTracker(ctx context.Context) error {
	if !r.resumed {
		r.checkpoint = ""
	}
	if err := CheckRunIn(r.agent.Sandbox, r.task); err != nil {
		return err
	}
	if r.agent.Track == nil && (r.task.Isolated() || len(r.task.Protect) > 0) {
		return errors.New("the task has Isolate or Protect, and the agent has no Track")
	}
	if r.agent.Track == nil || r.resumed && r.state.Completed() {
		return nil
	}
	tracker, err := r.agent.Track(ctx, Tracking{
		Task:       r.task,
		Inputs:     ownFilesOf(ctx).Inputs,
		InChat:     r.host.attended,
		Checkpoint: r.checkpoint,
		Save:       r.saveCheckpoint,
		Notify: func(message string) {
			r.announce()
			r.emit(Notice{r.redact(message)})
		},
	})
	if ctx.Err() != nil && err != nil {
		return stopped(ctx)
	}
	if err == nil {
		r.tracker = tracker
	}
	return err
}

// CheckRunIn refuses a task that has RunIn, and a limit that cannot be kept on the other side.
func CheckRunIn(box *sandbox.Sandbox, task Task) error {
	scope := sandbox.Scope{
		RunIn: task.RunIn, ReadOnly: task.ReadOnly, NoNetwork: task.NoNetwork, Protected: task.Protect,
	}
	if task.Isolated() {
		scope.Copy = &sandbox.Copy{}
	}
	return box.CheckRunIn(scope)
}

// saveCheckpoint leaves the state alone, since a subagent's goroutine can call it.
func (r *run) saveCheckpoint(ctx context.Context, checkpoint string, sync bool) error {
	r.mu.Lock()
	r.checkpoint = checkpoint
	r.mu.Unlock()
	err := r.journal(ctx, func(ctx context.Context, j Journal) error {
		return j.Append(ctx, Record{Kind: RecordCheckpoint, Time: time.Now(), Checkpoint: checkpoint})
	})
	if err != nil || !sync {
		return err
	}
	return r.sync(ctx)
}

// withCheckpoint carries the checkpoint past a record that supersedes the others,
// and past the turn's first, before which a skill's command may have had an effect.
func (r *run) withCheckpoint(record Record) Record {
	if record.Supersedes() || record.Begins() {
		r.mu.Lock()
		defer r.mu.Unlock()
		record.Checkpoint = r.checkpoint
	}
	return record
}

// loadCheckpoint reports whether the record is nothing but a checkpoint.
func (r *run) loadCheckpoint(record Record) bool {
	if record.Checkpoint != "" || record.Kind == RecordBegin {
		r.checkpoint = record.Checkpoint
	}
	return record.Kind == RecordCheckpoint
}

func (r *run) ownsTracker() bool { return r.tracker != nil && r.host.parent == nil }

// filesBriefing is what the model is told of its folder at the start.
func (r *run) filesBriefing() string {
	if r.tracker == nil {
		return ""
	}
	note, _ := r.tracker.Briefing()
	return note
}

// resumeFiles tells a resumed task where its files are, or starts a new attempt if they are gone.
func (r *run) resumeFiles(ctx context.Context) (restarted bool, err error) {
	if !r.ownsTracker() {
		return false, nil
	}
	note, lost := r.tracker.Briefing()
	switch {
	case lost:
		return true, r.newAttempt(ctx, Result{Status: Interrupted, Error: "its files are no longer there"})
	case note != "" && !strings.Contains(r.state.Briefing, note) && len(r.state.pending()) == 0 && !r.state.Finished:
		return false, r.note(ctx, note)
	}
	return false, nil
}

// resetFiles returns the part of a new attempt's note that is about the files.
func (r *run) resetFiles(ctx context.Context) (string, error) {
	if !r.ownsTracker() {
		return "", nil
	}
	r.box.EndProcesses()
	return r.tracker.Reset(ctx)
}

// beforeEffect lets the tracker take its snapshot, and refuse the call.
func (r *run) beforeEffect(ctx context.Context, c *call) error {
	effects := c.action.Effects
	if r.tracker == nil || c.err != nil || len(effects.Writes) == 0 && effects.Command == "" {
		return nil
	}
	err := r.tracker.BeforeEffect(ctx, effects)
	if _, refused := errors.AsType[*sandbox.Refusal](err); refused {
		c.err = err
		return nil
	}
	return err
}

// afterCommand marks the output of a command that changed a protected path.
func (r *run) afterCommand(ctx context.Context, c *call, out *Output) error {
	if r.tracker == nil || c.err != nil || c.action.Effects.Command == "" {
		return nil
	}
	stop, err := r.tracker.AfterCommand(context.WithoutCancel(ctx))
	if stop != nil {
		out.Stopped = stop
		out.Text = text.Paragraphs(out.Text, "Refused: "+stop.Reason)
	}
	return err
}

// recheck returns a failure if the verify command passes only with the task's changes to it.
func (r *run) recheck(ctx context.Context) (failure string, err error) {
	if !r.ownsTracker() {
		return "", nil
	}
	return r.tracker.Recheck(ctx, func(ctx context.Context, private *sandbox.Copy) (string, error) {
		scope := r.scope
		box := r.box
		if private != nil {
			scope.Copy = private
			var err error
			box, err = r.agent.Sandbox.Open(scope)
			if err != nil {
				return "", err
			}
			defer func() { _ = box.Close() }()
		}
		exit, err := r.runVerify(ctx, box, scope.Copy)
		switch {
		case err != nil:
			return "", err
		case exit.TimedOut:
			return fmt.Sprintf("`%s` did not end within %s", r.task.Verify, r.verifyTimeout()), nil
		case exit.Code != 0:
			return text.Paragraphs(fmt.Sprintf("`%s` exited with code %d", r.task.Verify, exit.Code), exit.Text), nil
		}
		return "", nil
	})
}

// verifyLine returns the verify command. If that names the original of a copy
// that lies elsewhere, it is given the copy's path, or it would check the wrong files.
func (r *run) verifyLine(private *sandbox.Copy) string {
	if private == nil || r.agent.Sandbox.ShowsCopies() {
		return r.task.Verify
	}
	original := regexp.MustCompile(`(^|[^\w./-])` + regexp.QuoteMeta(private.Of) + `($|[^\w.-])`)
	return original.ReplaceAllString(r.task.Verify, "${1}"+strings.ReplaceAll(private.Dir, "$", "$$")+"${2}")
}

// finishFiles adds the task's changes to its result, and returns the end record's diff.
func (r *run) finishFiles(ctx context.Context, result *Result) (diff string) {
	if !r.ownsTracker() {
		return ""
	}
	if r.task.RunIn == "" {
		_ = r.box.Close() // What that puts back is no change of the task's.
	}
	diff, err := r.tracker.Finish(context.WithoutCancel(ctx), result)
	if err != nil {
		*result = r.result(err)
	}
	for i, path := range result.Changed {
		result.Changed[i] = r.redact(path)
	}
	return r.redact(text.Valid(diff))
}
