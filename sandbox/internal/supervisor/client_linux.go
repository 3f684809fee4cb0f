package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/sandbox/internal/monitor"
)

const (
	// ownArgument and ownVariable together make this executable a supervisor.
	ownArgument = "sandbox-supervisor"
	ownVariable = "AUTOCLAW_SUPERVISOR"
	// The descriptors that a supervisor starts with.
	socketFD, executableFD = 3, 4

	ownMounts, unknownMounts = "/proc/self/ns/mnt", "?"

	// startTimeout is generous, since thousands of tasks may be loading the machine.
	startTimeout = 20 * time.Second
)

// Supervisor is this process's end of a supervisor. It is safe for concurrent use.
type Supervisor struct {
	run    Run
	pid    int
	wire   *wire
	stderr *os.File
	lock   *os.File
	lastID atomic.Uint64
	// ended is closed when the supervisor has exited.
	ended chan struct{}

	mu      sync.Mutex
	waiting map[uint64]chan reply
	err     error // why it ended
}

// Start starts a supervisor, and with Options.Through tries whether it can make a view.
func Start(options Options) (*Supervisor, error) {
	s := &Supervisor{
		run: options.Run, ended: make(chan struct{}), waiting: map[uint64]chan reply{},
	}
	if err := s.spawn(options.Through); err != nil {
		return nil, fmt.Errorf("starting the sandbox's supervisor: %w", err)
	}
	s.lock = lockRun(options.Scratch, s.run)
	if process, err := unix.PidfdOpen(s.pid, 0); err == nil { // A kernel without it has no monitor either.
		go s.watchExit(process)
	}
	go s.listen()

	timeout := time.AfterFunc(startTimeout, func() {
		_ = unix.Kill(-s.pid, unix.SIGKILL)
		_ = s.wire.socket.Close()
	})
	greeting := &hello{
		Run: s.run, Scratch: options.Scratch, Cgroups: options.cgroups,
		OwnDevices: options.OwnDevices, DeviceFolders: options.DeviceFolders,
	}
	if options.Through != nil {
		greeting.Outside, _ = os.Readlink(ownMounts)
		greeting.Outside = cmp.Or(greeting.Outside, unknownMounts)
	}
	_, err := s.call(request{Op: opHello, Hello: greeting})
	timeout.Stop()
	if err != nil {
		s.Close()
		if _, answered := errors.AsType[remoteError](err); answered {
			err = fmt.Errorf("%w: %w", ErrNoNamespaces, err)
		}
		return nil, err
	}
	return s, nil
}

func (s *Supervisor) spawn(through []string) error {
	// The descriptor works even after an upgrade has replaced the file.
	executable, err := unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: "/proc/self/exe", Err: err}
	}
	defer closeAll(executable)
	stderr, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = sink.Close() }()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		_ = stderr.Close()
		return os.NewSyscallError("socketpair", err)
	}
	defer closeAll(pair[1])

	argv := append(slices.Clone(through), fmt.Sprint("/proc/self/fd/", executableFD), ownArgument)
	s.pid, err = syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Dir: "/",
		// One processor waits for children. More than a few would only spin.
		Env:   []string{ownVariable + "=1", fmt.Sprint("GOMAXPROCS=", min(max(runtime.GOMAXPROCS(0), 2), 4))},
		Files: []uintptr{sink.Fd(), sink.Fd(), sink.Fd(), uintptr(pair[1]), uintptr(executable)},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if errors.Is(err, unix.EBADF) {
		err = unix.EMFILE // the child had no room to move its files
	}
	if err != nil {
		closeAll(pair[0])
		_ = stderr.Close()
		return err
	}
	s.stderr = stderr
	s.wire = newWire(pair[0])
	return nil
}

// watchExit ends listen once the supervisor has exited. The socket alone may not tell: a child
// that was forked just before the supervisor was killed holds it, and may be waiting for the monitor.
func (s *Supervisor) watchExit(process int) {
	_ = unix.SetNonblock(process, true) // so that waiting needs no thread
	file := os.NewFile(uintptr(process), "supervisor process")
	defer func() { _ = file.Close() }()
	raw, _ := file.SyscallConn() // The file is open.
	hasExited := func(fd uintptr) bool {
		for {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			if !errors.Is(err, unix.EINTR) {
				return ready > 0
			}
		}
	}
	if raw.Read(hasExited) == nil {
		// The replies that have arrived can still be read.
		_ = s.wire.raw.Control(func(socket uintptr) { _ = unix.Shutdown(int(socket), unix.SHUT_RD) })
	}
}

// listen hands out replies until the supervisor exits.
func (s *Supervisor) listen() {
	defer close(s.ended)
	for {
		var r reply
		var err error
		r.files, err = s.wire.receive(&r)
		if err != nil {
			break
		}
		s.mu.Lock()
		replies := s.waiting[r.ID]
		s.mu.Unlock()
		if replies != nil {
			replies <- r
		}
	}
	_ = s.wire.socket.Close()
	var status unix.WaitStatus
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(s.pid, &status, 0, nil)
	}
	_ = s.stderr.SetReadDeadline(time.Now().Add(endGrace))
	said, _ := io.ReadAll(io.LimitReader(s.stderr, 300))
	_ = s.stderr.Close()
	if status != 0 {
		killRun(s.run)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = ErrClosed
	if status != 0 || len(said) > 0 {
		s.err = fmt.Errorf("the sandbox's supervisor ended: %s", describeEnd(status, string(said)))
	}
	for _, replies := range s.waiting {
		close(replies)
	}
}

func describeEnd(status unix.WaitStatus, said string) string {
	if said = strings.TrimSpace(said); said != "" {
		return said
	}
	return fmt.Sprint("exit code ", exitCode(status))
}

// send makes a request. Call forget once its replies are in.
func (s *Supervisor) send(r *request, files ...int) (chan reply, error) {
	r.ID = s.lastID.Add(1)
	replies := make(chan reply, 2)
	s.mu.Lock()
	err := s.err
	if err == nil {
		s.waiting[r.ID] = replies
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if err := s.wire.send(r, files...); errors.Is(err, unix.EMFILE) || errors.Is(err, unix.EBADF) {
		s.forget(r.ID)
		return nil, err
	} else if err != nil {
		_ = s.wire.socket.Close()
		<-s.ended // listen says why.
		return nil, s.err
	}
	return replies, nil
}

func (s *Supervisor) await(replies chan reply) (reply, error) {
	r, ok := <-replies
	if !ok {
		<-s.ended
		return r, s.err
	}
	return r, r.err()
}

func (s *Supervisor) forget(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, id)
}

func (s *Supervisor) call(r request) (reply, error) {
	replies, err := s.send(&r)
	if err != nil {
		return reply{}, err
	}
	defer s.forget(r.ID)
	return s.await(replies)
}

// Ended reports whether the supervisor has exited.
func (s *Supervisor) Ended() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// Close ends what is still running, but for the processes to keep, and waits for the supervisor.
func (s *Supervisor) Close() {
	_, _ = s.call(request{Op: opGoodbye}) // it is answered by the exit
	<-s.ended
	if s.lock != nil {
		_ = os.Remove(s.lock.Name())
		_ = s.lock.Close()
	}
}

// View is one task's view of the machine, and its processes.
type View struct {
	supervisor *Supervisor
	id         uint64
	// Judge answers the calls of Monitored programs. Set it before the first Start.
	Judge   monitor.Judge
	options monitor.Options
	// plan is nil once the supervisor is known to have it.
	plan   atomic.Pointer[Plan]
	closed atomic.Bool
}

// Open returns a view. It is made when it is first used.
func (s *Supervisor) Open(plan Plan) *View {
	v := &View{supervisor: s, id: s.lastID.Add(1), options: plan.Monitor}
	v.plan.Store(&plan)
	return v
}

// Job is a running program and all that it has started.
type Job struct {
	view *View
	id   uint64
	pid  int
	tag  Tag
	wait func() Exit
}

// Start starts a program in a session of its own. files are its standard input, output and error.
func (v *View) Start(program Program, files [3]*os.File) (*Job, error) {
	if v.closed.Load() {
		return nil, ErrClosed
	}
	s := v.supervisor
	r := request{Op: opStart, View: v.id, Plan: v.plan.Load(), Program: &program}
	replies, err := s.send(&r, int(files[0].Fd()), int(files[1].Fd()), int(files[2].Fd()))
	runtime.KeepAlive(files)
	if err != nil {
		return nil, err
	}
	started, err := s.await(replies)
	// An error says that nothing ran, and has the command tried again. A supervisor that
	// died without an answer may have started it, so that counts as a job that was killed.
	if _, refused := errors.AsType[remoteError](err); refused {
		s.forget(r.ID)
		return nil, err
	}
	v.plan.Store(nil)
	if started.Listener != nil {
		go v.serve(started, program.Trusted)
	}
	return &Job{view: v, id: r.ID, pid: started.PID, tag: started.Tag, wait: sync.OnceValue(func() Exit {
		defer s.forget(r.ID)
		exited, err := s.await(replies)
		if err != nil {
			return Exit{Code: codeKilled, Killed: err.Error()}
		}
		return *exited.Exit
	})}, nil
}

// PID returns the program's process id.
func (j *Job) PID() int { return j.pid }

// Tag returns what the job's processes carry.
func (j *Job) Tag() Tag { return j.tag }

// Wait waits for the program, and not for what it leaves running.
func (j *Job) Wait() Exit { return j.wait() }

// End asks the job's processes to stop, kills those that remain, and waits for the program.
func (j *Job) End() {
	_, _ = j.view.supervisor.call(request{Op: opEndJob, View: j.view.id, Job: j.id}) // an ended supervisor has no jobs
	j.Wait()
}

// EndJobs ends every job that is not kept, and returns the lines of those that had processes.
func (v *View) EndJobs() []string {
	r, _ := v.supervisor.call(request{Op: opEndView, View: v.id})
	return r.Lines
}

// Close is EndJobs, and then puts back the Settings. It reports whether a kept process is running.
func (v *View) Close() (kept bool) {
	v.closed.Store(true)
	r, _ := v.supervisor.call(request{Op: opCloseView, View: v.id})
	return r.Kept
}

// Socket returns a new TCP socket of the view's own network.
func (v *View) Socket() (*os.File, error) { return v.descriptor(opSocket) }

// Overlay returns the top of Plan.Overlay as the view's commands see it. It
// fails if the folder could not be made private, and is read-only to them.
func (v *View) Overlay() (*os.File, error) { return v.descriptor(opOverlay) }

func (v *View) descriptor(op operation) (*os.File, error) {
	if v.closed.Load() {
		return nil, ErrClosed
	}
	r, err := v.supervisor.call(request{Op: op, View: v.id, Plan: v.plan.Load()})
	if err != nil {
		return nil, err
	}
	if len(r.files) == 0 {
		return nil, unix.EMFILE
	}
	return os.NewFile(uintptr(r.files[0]), "view"), nil
}
