package app

import (
	"context"
	"slices"

	"autoclaw/agent"
	"autoclaw/batch"
)

// BatchRunner runs a manifest's tasks: a LocalBatch here, or a Submitter on a queue's workers.
type BatchRunner interface {
	// Source completes and checks the tasks. Run takes a manifest that was read with it.
	Source() batch.Source
	Run(ctx context.Context, m *batch.Manifest, options batch.Options) (batch.Summary, error)
}

// ForBatch completes the options of a run of a manifest, or of a shard of it.
func (o *Options) ForBatch(run batch.Options, sharded bool) error {
	o.AtOnce = run.Concurrency > 1 || sharded
	o.Concurrency = run.Concurrency
	o.KeepRecording = run.Resume
	files := batch.Files(run.Results)
	o.Outputs = append(files, o.Outputs...)
	logs, err := absolute(files...)
	if err != nil {
		return err
	}
	o.Logs = append(o.Logs, logs...)
	isStdin := func(name string) bool { return name == "-" }
	o.Unchanged, err = absolute(slices.DeleteFunc(slices.Clone(o.Inputs), isStdin)...)
	return err
}

// LocalBatch runs a manifest's tasks in this process.
type LocalBatch struct {
	App *App
	// Defaults are nearer than the app's own, as a schedule's are.
	Defaults agent.Task
	// NeedsPrices says that the batch has a cost limit.
	NeedsPrices bool
}

// Source implements BatchRunner.
func (l LocalBatch) Source() batch.Source {
	return batch.Source{
		Defaults: l.Defaults.WithDefaults(l.App.Defaults()), Check: l.check,
		Dir: l.App.Sandbox.Dir(), OtherShell: !l.App.hasPOSIXShell(),
	}
}

func (l LocalBatch) check(task agent.Task) error {
	if err := l.App.Check(task); err != nil || !l.NeedsPrices {
		return err
	}
	return l.App.CheckPrice(task)
}

// Run implements BatchRunner.
func (l LocalBatch) Run(ctx context.Context, m *batch.Manifest, options batch.Options) (batch.Summary, error) {
	return l.RunWith(ctx, m, l.RunTask, options)
}

// RunWith is Run for a caller that has something to do around each RunTask.
func (l LocalBatch) RunWith(
	ctx context.Context, m *batch.Manifest, run agent.RunFunc, options batch.Options,
) (batch.Summary, error) {
	release := l.App.instructions.Hold()
	defer release()
	ctx, end := l.App.watchBatch(ctx, options.Results)
	summary, err := batch.Run(ctx, m, run, options)
	end(summary, err)
	return summary, err
}

// RunTask is the agent.RunFunc for the manifest's tasks, which already have their defaults.
func (l LocalBatch) RunTask(ctx context.Context, task agent.Task) agent.Result {
	task.Decisions = Approvals(l.App.Config).For(task.Turn)
	// The batch's own folder is no part of a fingerprint, and an approval must not follow a task to another.
	task.SamePlace = task.AskLater || len(task.Decisions) > 0
	return l.App.runTask(ctx, task, "")
}
