// Package runs keeps what a run leaves for later: its transcript and its snapshots.
//
// Each run has an id, and a folder of that name in ~/.autoclaw/runs. A command is
// one run. In serve and in a worker, tasks that overlap in time share one.
//
//	run := runs.From(ctx)   // within a task
//	dir, err := run.Dir()   // made on first use, and private
//
//	kept, err := runs.At(root).Last(folder)
//
// Old runs are removed when a run ends: see [Retention].
package runs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/paths"
)

const (
	infoFile    = "run.json"
	lockFile    = "lock"
	infoVersion = 1
)

// Info describes a run.
type Info struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Folder is the real path of the workspace.
	Folder string    `json:"folder"`
	Began  time.Time `json:"began"`
	// Ephemeral marks a run that is removed when it ends. A later run removes one that was killed.
	Ephemeral bool `json:"ephemeral,omitempty"`
	// ForResume marks a run that is not kept, but that a resume needs if it is killed.
	ForResume bool `json:"forResume,omitempty"`
}

// Run is a run of this process. It is safe for concurrent use.
type Run struct {
	Info
	keeper *Keeper
	// users is guarded by the keeper's mutex.
	users int

	resumable, resuming atomic.Bool

	create sync.Once
	dir    string
	err    error
	unlock func()

	mu     sync.Mutex
	values map[any]any
	atEnd  []func() error
}

// newID sorts by time, to the millisecond.
func newID(now time.Time) string {
	now = now.UTC()
	random := strings.ToLower(rand.Text()[:4])
	return fmt.Sprintf("%s-%03d%s", now.Format("20060102-150405"), now.Nanosecond()/1e6, random)
}

// Dir returns the run's folder, and makes it on first use.
func (r *Run) Dir() (string, error) {
	r.create.Do(func() { r.err = r.makeDir() })
	return r.dir, r.err
}

func (r *Run) makeDir() error {
	store, err := r.keeper.Store()
	if err != nil {
		return err
	}
	dir := filepath.Join(store.root, r.ID)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	r.unlock, err = durable.Lock(filepath.Join(dir, lockFile))
	if err != nil {
		return err
	}
	r.dir = dir
	info := r.Info
	if !r.Kept() {
		info.ForResume = r.Resumable()
		if err := store.markEphemeral(r.ID); err != nil {
			return err
		}
	}
	data, err := json.Marshal(info)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, infoFile), data, 0o600)
}

// Kept reports whether the run's folder will outlast the run.
func (r *Run) Kept() bool {
	store, err := r.keeper.Store()
	return err == nil && !r.Ephemeral && !store.temporary
}

// Lasts reports whether the run's folder can be counted on once autoclaw has exited.
// A container's own files usually go with it, while those of a volume stay.
func (r *Run) Lasts() bool {
	if !r.Kept() {
		return false
	}
	store, _ := r.keeper.Store() // Kept has seen it work.
	return !r.keeper.options.ContainerCommand || !isOnRootDevice(store.root)
}

// Value returns the run's value for key, which create makes on first use. If end
// is not nil, it is called when the run ends, before its folder is pruned or removed.
func Value[T any](r *Run, key any, create func() (value T, end func() error)) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if value, ok := r.values[key]; ok {
		return value.(T)
	}
	value, end := create()
	r.values[key] = value
	if end != nil {
		r.atEnd = append(r.atEnd, end)
	}
	return value
}

func (r *Run) end() error {
	r.mu.Lock()
	atEnd := r.atEnd
	r.mu.Unlock()
	var err error
	for _, end := range slices.Backward(atEnd) {
		err = errors.Join(err, end())
	}
	r.create.Do(func() { r.err = errors.New("the run has ended") })
	if r.dir == "" {
		if root := r.keeper.options.Root; root != "" {
			At(root).sweepEphemeral(r)
		}
		return err
	}
	r.unlock()
	defer Store{root: filepath.Dir(r.dir)}.sweepEphemeral(r)
	if !r.Kept() {
		return errors.Join(err, paths.RemoveAll(r.dir))
	}
	r.keeper.pruneIfDue(r.ID)
	return err
}

type contextKey struct{}

// With returns a context whose tasks belong to run.
func With(ctx context.Context, run *Run) context.Context {
	return context.WithValue(ctx, contextKey{}, run)
}

// From returns the run that a task belongs to, or nil.
func From(ctx context.Context) *Run {
	run, _ := ctx.Value(contextKey{}).(*Run)
	return run
}
