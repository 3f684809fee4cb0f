package supervisor

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"autoclaw/sandbox/internal/putback"
)

// thread is an OS thread that is confined, and starts processes that inherit
// that. It lasts while they do: the kernel kills a command whose thread ends, and
// only processes of one thread may signal each other.
type thread struct {
	work chan func()
	jobs atomic.Int64
	// reading is what Landlock's rules for reading were built from.
	reading *listing
	// listener is set once a Monitored program has been started. The later ones are then monitored too.
	listener *listener
}

// role says which of a view's threads starts a program.
type role int

const (
	forModel role = iota
	forTrusted
	// forKept serves only once the model's thread is monitored, since no process can shed that.
	forKept
)

func roleOf(program *Program) role {
	switch {
	case program.Trusted:
		return forTrusted
	case program.Keep:
		return forKept
	}
	return forModel
}

// threads counts the threads of all views.
var threads atomic.Int64

// newThread starts a thread and calls confine on it.
func newThread(confine func(*thread) error) (*thread, error) {
	t := &thread{work: make(chan func())}
	threads.Add(1)
	go func() {
		runtime.LockOSThread() // and so the thread ends with the goroutine
		// autoclaw relaxes its own timers, but commands get the kernel's usual 50 microseconds.
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 50_000, 0, 0, 0)
		for work := range t.work {
			work()
		}
	}()
	if err := t.do(confine); err != nil {
		t.end()
		return nil, err
	}
	return t, nil
}

func (t *thread) do(work func(*thread) error) error {
	done := make(chan error, 1)
	t.work <- func() { done <- work(t) }
	return <-done
}

func (t *thread) end() {
	threads.Add(-1)
	close(t.work)
	closeAll(t.listener.files()...)
}

// view is the supervisor's side of a View.
type view struct {
	plan     Plan
	settings *putback.Ticket
	limits   *limits

	// The server's lock guards these.
	jobs   map[*job]*thread
	closed bool
	killed string // why, until an exit has reported it

	mu         sync.Mutex
	released   bool
	namespaces *namespaces
	cgroup     *cgroup
	threads    map[role]*thread
}

func (s *server) newView(plan Plan) *view {
	return &view{
		plan: plan, settings: s.keeper.NewTicket("", plan.Aside), limits: &s.limits,
		jobs: map[*job]*thread{}, threads: map[role]*thread{},
	}
}

// run calls work on a thread that is confined as the plan says.
func (v *view) run(role role, work func(*thread) error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.released {
		return ErrClosed
	}
	if v.cgroup == nil {
		v.cgroup = v.limits.newCgroup()
	}
	if usual := v.threads[forModel]; role == forKept && (usual == nil || usual.listener == nil) {
		role = forModel
	}
	trusted := role == forTrusted
	t := v.threads[role]
	// Landlock's rules and a trusted thread's mounts cannot be brought up to date, only made anew.
	if t != nil && t.jobs.Load() == 0 && (trusted || t.reading.stale()) {
		v.retire(role)
		t = nil
	}
	if t == nil {
		var err error
		t, err = newThread(func(t *thread) error { return v.confine(t, trusted) })
		if err != nil {
			return err
		}
		v.threads[role] = t
	}
	err := t.do(func(t *thread) error {
		if trusted {
			return work(t)
		}
		if err := v.namespaces.refresh(); err != nil {
			return err
		}
		return work(t)
	})
	if err != nil && t.jobs.Load() == 0 {
		v.retire(role)
	}
	return err
}

// confine restricts the calling thread.
func (v *view) confine(t *thread, trusted bool) (err error) {
	plan := &v.plan
	if plan.Namespaces {
		if v.namespaces == nil {
			v.namespaces, err = makeNamespaces(plan)
		} else {
			err = v.namespaces.enter()
		}
		if err != nil {
			return err
		}
		if trusted {
			if err := v.namespaces.openSockets(); err != nil {
				return err
			}
		}
		if err := limitChildren(); err != nil {
			return err
		}
	}
	if !trusted {
		if err := restrictScope(plan); err != nil {
			return err
		}
	}
	// The largest layer comes last, since each copies the rules of those before it.
	if plan.Landlock {
		t.reading, err = restrictWithLandlock(plan, trusted)
	}
	return err
}

func (v *view) retire(role role) {
	v.threads[role].end()
	delete(v.threads, role)
}

// retireIdleThreads ends the threads that have no process. A few are kept for
// their task's next command, but thousands of tasks may be waiting for a model.
func (v *view) retireIdleThreads() {
	if threads.Load() <= v.limits.idleThreads() {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for role, t := range v.threads {
		if t.jobs.Load() == 0 {
			v.retire(role)
		}
	}
}

func (v *view) release() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.released = true
	for role := range v.threads {
		v.retire(role)
	}
	v.namespaces.close()
	v.cgroup.remove()
}

// descriptor opens a socket, or the overlay, inside a view.
func (s *server) descriptor(v *view, op operation) (fd int, err error) {
	s.starting <- struct{}{}
	defer func() { <-s.starting }()
	defer v.retireIdleThreads()
	err = v.run(forModel, func(*thread) (err error) {
		switch {
		case op == opSocket:
			fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		case v.namespaces == nil || !v.namespaces.overlaid:
			return unix.EROFS
		default:
			fd, err = unix.Open(v.plan.Overlay, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		}
		return os.NewSyscallError("opening in the view", err)
	})
	return fd, err
}
