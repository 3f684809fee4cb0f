// Package changes makes a task's changes known, checked and reversible. It is
// the policy on top of package snapshot: when a snapshot is taken, which tasks
// share it, what a check may rely on, and what undo and apply do.
//
// A [Manager] gives each task an agent.Tracker. A task works either in place or
// in a private copy. Its checkpoint, in its journal, leads a resume back to its
// first snapshot. Each run also keeps a log of the folders that it changed, for [Undo].
package changes

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"autoclaw/agent"
	"autoclaw/internal/app/runs"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox"
	"autoclaw/sandbox/snapshot"
)

// Options configure a Manager.
type Options struct {
	Sandbox *sandbox.Sandbox
	Keeper  *runs.Keeper
	// Home is the user's home folder and RunsRoot the runs' folder in it, or "".
	Home, RunsRoot string
	// AtOnce and LongLived are those of the app.
	AtOnce, LongLived bool
	// Outputs are autoclaw's own files, which are no task's changes. Inputs are
	// its manifest and schemas, which no task can change.
	Outputs, Inputs []string
	// PatchFile, if set, gets the task's changes, whether or not it is isolated.
	PatchFile string
	Retention runs.Retention
}

// Manager is what the tasks of a process share. It is safe for concurrent use.
type Manager struct {
	options Options
	copies  pool
	// patchesTravel is set in a queue's worker.
	patchesTravel bool
}

// New touches no file.
func New(options Options) *Manager {
	return &Manager{options: options, copies: pool{options: &options}}
}

// Close removes the private copies, but for those of tasks that a resume needs.
func (m *Manager) Close() error { return m.copies.close() }

// Track is an agent's Track. The context must belong to a run.
func (m *Manager) Track(ctx context.Context, tracking agent.Tracking) (agent.Tracker, error) {
	run := runs.From(ctx)
	if run == nil {
		return nil, errors.New("the task belongs to no run")
	}
	t := &tracker{
		Tracking: tracking,
		manager:  m,
		ctx:      ctx,
		history:  runs.Value(run, m, func() (*history, func() error) { return m.newHistory(run) }),
		dir:      m.options.Sandbox.Dir(),
	}
	if dir := tracking.Task.Dir; dir != "" {
		t.dir = m.realPath(dir)
	}
	if err := t.readCheckpoint(); err != nil {
		return nil, err
	}
	if tracking.Task.RunIn != "" {
		return remoteTracker{t}, nil
	}
	if err := t.open(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// realPath resolves a path from the workspace, as far as it exists.
func (m *Manager) realPath(path string) string {
	return paths.Real(paths.Absolute(m.options.Sandbox.Dir(), m.options.Home, path))
}

// relative returns a path as a snapshot of root has it, and whether it is root or lies below it.
func relative(root, path string) (string, bool) {
	name, err := filepath.Rel(root, path)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// snapshotOptions leave out the credentials, and what autoclaw itself writes.
func (m *Manager) snapshotOptions(root string) snapshot.Options {
	own := slices.Clone(m.options.Outputs)
	if store, err := m.options.Keeper.Store(); err == nil {
		own = append(own, store.Root())
	}
	// The output of this very process may be redirected into the folder.
	for _, stream := range []string{"/proc/self/fd/1", "/proc/self/fd/2"} {
		if target, err := os.Readlink(stream); err == nil && filepath.IsAbs(target) {
			own = append(own, target)
		}
	}
	exclude := map[string]bool{}
	for _, path := range own {
		if name, ok := relative(root, paths.Real(path)); ok {
			exclude[name] = true
		}
	}
	return snapshot.Options{Exclude: exclude, Closed: m.options.Sandbox.Closed, Home: m.home()}
}

func (m *Manager) home() string {
	if m.options.Home == "" {
		return ""
	}
	return paths.Real(m.options.Home)
}
