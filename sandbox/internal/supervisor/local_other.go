//go:build !linux

package supervisor

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"autoclaw/sandbox/internal/monitor"
	"autoclaw/sandbox/internal/putback"
)

// VersionScopes and VersionSockets are never reached, since only Linux has Landlock.
const VersionScopes, VersionSockets = 6, 9

// LandlockVersion fails.
func LandlockVersion() (int, error) { return 0, errors.ErrUnsupported }

// EndStale has nothing to do: only Linux can tell which run a process is of.
func EndStale(string) {}

// Supervisor starts commands from this process.
type Supervisor struct {
	keeper  putback.Keeper
	watcher watcher
}

// Start returns a supervisor.
func Start(options Options) (*Supervisor, error) {
	return &Supervisor{keeper: putback.Keeper{Scratch: options.Scratch}}, nil
}

// Ended is false.
func (*Supervisor) Ended() bool { return false }

// Close releases the supervisor. Close its views first.
func (s *Supervisor) Close() {
	s.keeper.Close()
	s.watcher.close()
}

// View is one task's processes. Of its plan, only the watches apply.
type View struct {
	supervisor *Supervisor
	plan       Plan
	// Judge is never asked.
	Judge    monitor.Judge
	settings *putback.Ticket

	mu     sync.Mutex
	jobs   map[*Job]bool
	closed bool
}

// Open returns a view.
func (s *Supervisor) Open(plan Plan) *View {
	return &View{supervisor: s, plan: plan, settings: s.keeper.NewTicket("", plan.Aside), jobs: map[*Job]bool{}}
}

// Job is a running program and its process group.
type Job struct {
	view    *View
	program Program
	child   *process
	asked   atomic.Bool
	ending  sync.Once
	exited  chan struct{}
	exit    Exit
}

// Start starts a program. files are its standard input, output and error.
func (v *View) Start(program Program, files [3]*os.File) (*Job, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return nil, ErrClosed
	}
	ticket := v.supervisor.keeper.NewTicket(program.Line, v.plan.Aside)
	ticket.Lasting = v.plan.Lasting
	ticket.Add(slices.Concat(v.plan.Watches, program.Watches))
	v.settings.Add(slices.Concat(v.plan.Settings, program.Settings))
	child, err := startProcess(program, files)
	if err != nil {
		ticket.Release()
		return nil, err
	}
	if !program.Keep {
		v.supervisor.watcher.add(child.pid)
	}
	j := &Job{view: v, program: program, child: child, exited: make(chan struct{})}
	v.jobs[j] = true
	go func() {
		defer close(j.exited)
		j.exit.Code = child.wait()
		j.exit.ByItself = !j.asked.Load()
		j.exit.PutBack = ticket.Restore()
		j.exit.Settings = v.settings.NewSettings()
		ticket.Release()
		if !child.groupAlive() {
			j.forget()
		}
	}()
	return j, nil
}

func (j *Job) forget() {
	v := j.view
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.jobs[j] {
		delete(v.jobs, j)
		v.supervisor.watcher.remove(j.child.pid)
		j.child.release()
	}
}

// TagOf is 0, as is every job's Tag: only Linux tags processes.
func TagOf(int) Tag { return 0 }

// Tag is 0.
func (*Job) Tag() Tag { return 0 }

// PID returns the program's process id.
func (j *Job) PID() int { return j.child.pid }

// Wait waits for the program, and not for what it leaves running.
func (j *Job) Wait() Exit {
	<-j.exited
	return j.exit
}

// End asks the job's processes to stop, kills those that remain, and waits for the program.
func (j *Job) End() {
	j.ending.Do(func() {
		j.asked.Store(true)
		j.child.terminate()
		for deadline := time.Now().Add(endGrace); j.child.groupAlive() && time.Now().Before(deadline); {
			time.Sleep(endGrace / 100)
		}
		j.child.kill()
		<-j.exited
		j.forget()
	})
}

// EndJobs ends every job that is not kept, and returns the lines of those that had processes.
func (v *View) EndJobs() (lines []string) {
	v.mu.Lock()
	jobs := maps.Clone(v.jobs)
	v.mu.Unlock()
	var ending sync.WaitGroup
	for j := range jobs {
		if !j.program.Keep {
			if j.child.groupAlive() {
				lines = append(lines, j.program.Line)
			}
			ending.Go(j.End)
		}
	}
	ending.Wait()
	return lines
}

// Close is EndJobs, and then puts back the Settings. It reports whether a kept process is running.
func (v *View) Close() (kept bool) {
	v.mu.Lock()
	v.closed = true
	v.mu.Unlock()
	v.EndJobs()
	v.settings.Restore()
	v.settings.Release()
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.jobs) > 0
}

// Socket fails, since a view has no network of its own.
func (*View) Socket() (*os.File, error) { return nil, errors.ErrUnsupported }

// Overlay fails, since a view has no mounts.
func (*View) Overlay() (*os.File, error) { return nil, errors.ErrUnsupported }
