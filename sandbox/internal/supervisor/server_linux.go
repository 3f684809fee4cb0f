package supervisor

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"autoclaw/sandbox/internal/putback"
	"autoclaw/sandbox/internal/scratch"
)

// A supervisor takes over before main, so that a program that embeds the sandbox
// needs no code for it, and before most packages have paid for their initialisation.
//
//nolint:gochecknoinits // see above
func init() {
	if len(os.Args) == 2 && os.Args[1] == ownArgument && os.Getenv(ownVariable) != "" {
		serve()
	}
}

// server is the supervisor process.
type server struct {
	hello
	wire   *wire
	keeper putback.Keeper
	census censusTaker
	limits limits
	score  oomScore
	// starting bounds the threads that are made before a fork shows whether there is room for processes.
	starting chan struct{}
	// forked wakes the reaper, and busy the watchdog.
	forked, busy chan struct{}

	// mu guards what follows, and the jobs. It is held across a fork, since the
	// limits that a child inherits belong to the whole process.
	mu       sync.Mutex
	views    map[uint64]*view
	running  map[int]*job // by the program's process id
	lastJob  uint64
	orphans  bool // whether any were left when a child last exited
	keptAny  bool
	stopping bool
}

// serve runs on the main thread, and never returns.
func serve() {
	closeAll(executableFD)
	unix.CloseOnExec(socketFD)
	name := append([]byte("sandbox"), 0)
	_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0, 0, 0)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	score := openOOMScore()
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	// A service manager signals every process, but this one must stay until autoclaw
	// has gone. Ignoring the signals would make commands ignore them too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	s := &server{
		wire: newWire(socketFD), score: score, views: map[uint64]*view{}, running: map[int]*job{},
		starting: make(chan struct{}, 4), forked: make(chan struct{}, 1), busy: make(chan struct{}, 1),
	}
	go s.listen()
	go s.watchLimits()
	s.reap()
}

func (s *server) listen() {
	for {
		var r request
		files, err := s.wire.receive(&r)
		if err != nil || r.Op == opGoodbye {
			s.shutDown()
		}
		if r.Op == opHello {
			s.greet(r)
			continue
		}
		v := s.view(r)
		if v == nil {
			closeAll(files...)
			s.reply(reply{ID: r.ID, Error: ErrClosed.Error()})
			continue
		}
		go func() {
			defer closeAll(files...)
			if err := s.handle(r, v, files); err != nil {
				s.reply(failure(r.ID, err))
			}
		}()
	}
}

func (s *server) reply(r reply, files ...int) {
	_ = s.wire.send(&r, files...) // if autoclaw has gone, listen sees that
}

func (s *server) greet(r request) {
	s.hello = *r.Hello
	s.keeper.Scratch = s.Scratch
	s.limits = readLimits(cmp.Or(s.Cgroups, "/sys/fs/cgroup"))
	if err := s.prepareMounts(); err != nil {
		s.reply(failure(r.ID, err))
		return
	}
	s.reply(reply{ID: r.ID})
}

func (s *server) prepareMounts() error {
	if s.Outside == "" {
		return nil
	}
	// Whatever is installed as bwrap, the machine's own mounts must never change.
	if own, err := os.Readlink(ownMounts); err != nil || own == s.Outside || s.Outside == unknownMounts {
		return errors.New("the supervisor has no mount namespace of its own")
	}
	if err := tryMounting(); err != nil || !s.OwnDevices {
		return err
	}
	return replaceDevices(s.DeviceFolders)
}

// view returns a request's view, or nil if that is closed or was never used.
func (s *server) view(r request) *view {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.views[r.View] == nil && r.Plan != nil {
		s.views[r.View] = s.newView(*r.Plan)
	}
	v := s.views[r.View]
	if v == nil || v.closed {
		return nil
	}
	v.closed = r.Op == opCloseView
	return v
}

// handle answers a request, unless it returns an error.
func (s *server) handle(r request, v *view, files []int) error {
	answer := reply{ID: r.ID}
	switch r.Op {
	case opStart:
		return s.start(r, v, files)
	case opEndJob:
		s.end(s.jobsOf(v, func(j *job) bool { return j.id == r.Job }))
	case opEndView:
		answer.Lines = s.end(s.jobsOf(v, isNotKept))
	case opCloseView:
		s.end(s.jobsOf(v, isNotKept))
		answer.Kept = s.closeView(r.View, v)
	case opListener:
		return s.sendListener(r, v)
	case opSocket, opOverlay:
		fd, err := s.descriptor(v, r.Op)
		if err != nil {
			return err
		}
		defer closeAll(fd)
		s.reply(answer, fd)
		return nil
	}
	s.reply(answer)
	return nil
}

// closeView releases a view whose jobs have ended, and reports whether it leaves a kept process.
func (s *server) closeView(id uint64, v *view) (kept bool) {
	v.settings.Restore()
	v.settings.Release()
	for _, j := range s.jobsOf(v, func(*job) bool { return true }) {
		j.ticket.Restore()
		j.ticket.Release()
		kept = kept || j.tag.Kept()
	}
	v.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.views, id)
	return kept
}

// shutDown leaves nothing of the run behind but its kept processes, and exits.
func (s *server) shutDown() {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	s.killAll()

	s.mu.Lock() // for good: nothing else may start or be put back
	for _, v := range s.views {
		kept := false
		for j := range v.jobs {
			j.ticket.Restore()
			kept = kept || j.tag.Kept()
		}
		v.settings.Restore()
		if !kept {
			scratch.Remove(v.plan.Temp)
		}
		_ = unix.Rmdir(v.plan.Aside) // only if it is empty
		v.cgroup.remove()
	}
	s.keeper.Close()
	if s.Scratch != "" {
		// Empty folders were waiting for their next task.
		spare, _ := filepath.Glob(filepath.Join(s.Scratch, s.Run.String()+"-*"))
		for _, folder := range spare {
			_ = unix.Rmdir(folder)
		}
		_ = os.Remove(filepath.Join(s.Scratch, s.Run.String()+lockSuffix))
	}
	syscall.Exit(0)
}
