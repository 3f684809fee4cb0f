package runs

import (
	"sync"
	"sync/atomic"
	"time"
)

// maxRunAge is how long a run of a long-lived process takes new tasks.
const maxRunAge = time.Hour

// Options configure a Keeper.
type Options struct {
	// Root is the folder of all runs. If it is "" or cannot be written, runs use
	// a temporary folder and are not kept.
	Root string
	// Folder is the real path of the workspace.
	Folder    string
	Ephemeral bool
	// LongLived ends a run whenever no task is running, as serve and a worker need.
	// Otherwise there is one run, until Close.
	LongLived bool
	Retention Retention
	// ContainerCommand says that the container ends with this process.
	ContainerCommand bool
}

// Keeper begins and ends the runs of one process. It is safe for concurrent use.
type Keeper struct {
	// Store returns the folder of all runs, and makes it on first use.
	Store func() (Store, error)

	options Options
	// unpruned is the size of the runs that have ended since the last pruning.
	unpruned atomic.Int64

	mu      sync.Mutex
	current *Run
}

// NewKeeper touches no file.
func NewKeeper(options Options) *Keeper {
	return &Keeper{
		options: options,
		Store:   sync.OnceValues(func() (Store, error) { return createStore(options.Root) }),
	}
}

// Join returns the current run, which lasts at least until leave is called.
func (k *Keeper) Join() (run *Run, leave func() error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current == nil || k.options.LongLived && time.Since(k.current.Began) > maxRunAge {
		k.current = k.newRun()
	}
	run = k.current
	run.users++
	return run, sync.OnceValue(func() error { return k.leave(run) })
}

func (k *Keeper) newRun() *Run {
	now := time.Now()
	info := Info{
		Version:   infoVersion,
		ID:        newID(now),
		Folder:    k.options.Folder,
		Began:     now,
		Ephemeral: k.options.Ephemeral,
	}
	return &Run{Info: info, keeper: k, values: map[any]any{}}
}

func (k *Keeper) leave(run *Run) error {
	k.mu.Lock()
	run.users--
	over := run.users == 0 && k.options.LongLived
	if over && k.current == run {
		k.current = nil
	}
	k.mu.Unlock()
	if !over {
		return nil
	}
	return run.end()
}

// Close ends the current run.
func (k *Keeper) Close() error {
	k.mu.Lock()
	run := k.current
	k.current = nil
	k.mu.Unlock()
	if run == nil || k.options.LongLived {
		return nil // Its last task ends it.
	}
	return run.end()
}
