package app

import (
	"context"

	"autoclaw/agent"
	"autoclaw/internal/app/config"
	"autoclaw/internal/app/runs"
)

// KeptRuns returns the runs in the home folder, for reading.
func KeptRuns(cfg *config.Config) runs.Store { return runs.At(cfg.Global("runs")) }

// Retention returns how long, and up to what size, runs are kept.
func Retention(cfg *config.Config) runs.Retention {
	return runs.Retention{Days: int(cfg.KeepRunsDays), Megabytes: int(cfg.KeepRunsMB)}
}

// RunOptions are those of a command that changes the workspace and runs no task.
func RunOptions(cfg *config.Config) runs.Options {
	return runs.Options{Root: cfg.Global("runs"), Folder: cfg.Dir, Retention: Retention(cfg)}
}

func newKeeper(cfg *config.Config, workspace string, options Options) *runs.Keeper {
	return runs.NewKeeper(runs.Options{
		Root:             cfg.Global("runs"),
		Folder:           workspace,
		Ephemeral:        options.Ephemeral || bool(cfg.Ephemeral),
		LongLived:        options.LongLived,
		ContainerCommand: options.ContainerCommand,
		Retention:        Retention(cfg),
	})
}

// JoinRun returns a context that belongs to the current kept run, unless ctx
// already has one. The run lasts at least until leave is called.
func (a *App) JoinRun(ctx context.Context) (_ context.Context, leave func()) {
	if runs.From(ctx) != nil {
		return ctx, func() {}
	}
	run, leaveRun := a.keeper.Join()
	return agent.WithRunID(runs.With(ctx, run), run.ID), func() {
		if err := leaveRun(); err != nil {
			agent.Notify(ctx, "", "%s", a.redact(err.Error()))
		}
	}
}
