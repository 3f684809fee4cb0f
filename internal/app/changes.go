package app

import (
	"context"
	"slices"

	"autoclaw/agent"
	"autoclaw/internal/app/changes"
	"autoclaw/sandbox/snapshot"
)

// ChangeOptions say what becomes of the changes that tasks make.
type ChangeOptions struct {
	// Ephemeral keeps no transcript and no snapshot once the run ends.
	Ephemeral bool
	// ContainerCommand says that autoclaw is what its container runs. See [runs.Run.Lasts].
	ContainerCommand bool
	// PatchFile, if set, gets a one-shot's changes.
	PatchFile string
}

func (a *App) newChanges() (*changes.Manager, error) {
	o := &a.Options
	inputs, err := absolute(o.Inputs...)
	if err != nil {
		return nil, err
	}
	outputs, err := absolute(slices.Concat(o.Outputs, o.Protected, []string{o.Record})...)
	if err != nil {
		return nil, err
	}
	return changes.New(changes.Options{
		Sandbox:   a.Sandbox,
		Keeper:    a.keeper,
		Home:      a.Config.Home,
		RunsRoot:  a.Config.Global("runs"),
		AtOnce:    o.AtOnce,
		LongLived: o.LongLived,
		Inputs:    inputs,
		Outputs:   slices.DeleteFunc(outputs, func(path string) bool { return slices.Contains(inputs, path) }),
		PatchFile: o.PatchFile,
		Retention: Retention(a.Config),
	}), nil
}

// changeDefaults returns what the settings give a task about its changes.
func (a *App) changeDefaults() agent.Task {
	return agent.Task{
		Isolate:           (*bool)(a.Config.Isolate),
		AllowCheckChanges: (*bool)(a.Config.AllowCheckChanges),
		Protect:           a.Config.Protect,
	}
}

// admitChanges keeps a queued task from undoing what the worker says about changes.
func admitChanges(task *agent.Task, own agent.Task) {
	if own.Isolated() {
		task.Isolate = own.Isolate
	}
	if own.Verify != "" {
		task.AllowCheckChanges = own.AllowCheckChanges
	}
}

// commit returns the commit that is checked out in the workspace, or "".
func (a *App) commit(ctx context.Context) string {
	return snapshot.FindRepository(a.Config.Dir, a.Config.Home).Head(ctx)
}
