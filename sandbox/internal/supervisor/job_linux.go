package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/sandbox/internal/putback"
)

// job is a program and its descendants. It stays in its view until none of them can be running.
type job struct {
	id     uint64
	view   *view
	tag    Tag
	pid    int
	line   string
	ticket *putback.Ticket
	// announced is closed when autoclaw has been told of the start, and exited when it has been told of the exit.
	announced, exited chan struct{}
	asked             bool // to stop
}

func isNotKept(j *job) bool { return !j.tag.Kept() }

func wake(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// start starts a program, and tells autoclaw its process id.
func (s *server) start(r request, v *view, files []int) error {
	if len(files) < 3 {
		return fmt.Errorf("passing the command's files: %w", unix.EMFILE)
	}
	s.starting <- struct{}{}
	defer func() { <-s.starting }()
	if err := s.limits.checkRoom(); err != nil {
		return err
	}
	if err := s.checkCrowding(v); err != nil {
		return err
	}
	if err := s.checkDescriptors(); err != nil {
		return err
	}
	program := r.Program
	j := &job{
		id: r.ID, view: v, line: program.Line, ticket: s.keeper.NewTicket(program.Line, v.plan.Aside),
		announced: make(chan struct{}), exited: make(chan struct{}),
	}
	defer close(j.announced)
	j.ticket.Lasting = v.plan.Lasting
	j.ticket.Add(v.plan.Watches)
	j.ticket.Add(program.Watches)
	v.settings.Add(v.plan.Settings)
	v.settings.Add(program.Settings)
	var toServe *listener
	err := v.run(roleOf(program), func(t *thread) error {
		if program.Monitored {
			t.monitor(&v.plan, program.Trusted)
		}
		if err := s.fork(j, t, program, files); err != nil {
			return err
		}
		toServe = t.listener.takeUnserved()
		return nil
	})
	if err != nil {
		j.ticket.Release()
		return err
	}
	s.reply(reply{ID: r.ID, PID: j.pid, Tag: j.tag, Listener: toServe}, toServe.files()...)
	return nil
}

// fork runs on a view's thread, whose confinement the child inherits.
func (s *server) fork(j *job, t *thread, program *Program, files []int) error {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if !program.Keep {
		attributes.Pdeathsig = syscall.SIGKILL
	}
	j.view.cgroup.enter(attributes)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping || j.view.closed {
		return ErrClosed
	}
	s.lastJob++
	j.tag = newTag(s.Run, s.lastJob, program.Keep)
	restore := s.limits.lowerFor(j.tag)
	restoreScore := s.score.raiseFor(j.tag)
	pid, err := syscall.ForkExec(program.Argv[0], program.Argv, &syscall.ProcAttr{
		Dir: program.Dir, Env: program.Env, Sys: attributes,
		Files: []uintptr{uintptr(files[0]), uintptr(files[1]), uintptr(files[2])},
	})
	restoreScore()
	restore()
	if errors.Is(err, unix.EBADF) {
		return unix.EMFILE // the child had no room to move its files
	}
	if err != nil {
		return err
	}
	j.pid = pid
	s.running[pid] = j
	j.view.jobs[j] = t
	t.jobs.Add(1)
	s.keptAny = s.keptAny || program.Keep
	wake(s.forked)
	wake(s.busy)
	return nil
}

// reap waits for every child. It runs on the main thread, which forks nothing
// and to which the kernel gives all orphans.
func (s *server) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.ECHILD) {
			<-s.forked
		}
		if err != nil {
			continue
		}
		s.mu.Lock()
		var info unix.Siginfo
		err = unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WNOTHREAD, nil)
		s.orphans = !errors.Is(err, unix.ECHILD)
		j := s.running[pid]
		delete(s.running, pid)
		if j == nil {
			s.mu.Unlock()
			continue
		}
		exit := Exit{Code: exitCode(status), ByItself: !j.asked, Killed: j.view.killed}
		j.view.killed = ""
		leftNothing := !s.orphans
		s.mu.Unlock()
		s.finish(j, exit, leftNothing)
	}
}

// finish puts back what the job changed, and reports its exit.
func (s *server) finish(j *job, exit Exit, leftNothing bool) {
	<-j.announced
	if exit.Code == codeKilled && cmp.Or(j.view.cgroup, s.limits.group().shared).ranOutOfMemory() {
		exit.Killed = filledMemory
	}
	exit.PutBack = j.ticket.Restore()
	exit.Settings = j.view.settings.NewSettings()
	if leftNothing {
		s.drop(j)
	}
	s.reply(reply{ID: j.id, Exit: &exit})
	close(j.exited)
}

// drop forgets a job that has no process left.
func (s *server) drop(j *job) {
	j.ticket.Release()
	s.mu.Lock()
	t := j.view.jobs[j]
	delete(j.view.jobs, j)
	s.mu.Unlock()
	if t != nil {
		t.jobs.Add(-1)
		j.view.retireIdleThreads()
	}
}

func (s *server) jobsOf(v *view, chosen func(*job) bool) (jobs []*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for j := range v.jobs {
		if chosen(j) {
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b *job) int { return int(a.id) - int(b.id) })
	return jobs
}

func (s *server) takeCensus() census {
	s.mu.Lock()
	sessions := map[int]Tag{}
	for _, v := range s.views {
		for j := range v.jobs {
			sessions[j.pid] = j.tag
		}
	}
	for pid, j := range s.running {
		sessions[pid] = j.tag
	}
	s.mu.Unlock()
	return s.census.take(func(session int) Tag { return sessions[session] })
}

// end asks the jobs' processes to stop, kills those that remain, and returns the lines of the jobs that had any.
func (s *server) end(jobs []*job) (lines []string) {
	if len(jobs) == 0 {
		return nil
	}
	s.mu.Lock()
	for _, j := range jobs {
		j.asked = true
	}
	s.mu.Unlock()

	var asked []process
	found := s.takeCensus()
	for _, j := range jobs {
		if len(found.jobs[j.tag]) > 0 {
			lines = append(lines, j.line)
			asked = append(asked, found.jobs[j.tag]...)
		}
		s.signal(j, found, unix.SIGTERM)
	}
	deadline := time.Now().Add(endGrace)
	for pause := time.Millisecond; slices.ContainsFunc(asked, isRunning) && time.Now().Before(deadline); {
		time.Sleep(pause)
		pause = min(2*pause, endGrace/10)
	}
	s.kill(jobs, len(asked) > 0)
	for _, j := range jobs {
		<-j.exited
		j.ticket.Restore()
		s.drop(j)
	}
	return lines
}

// kill kills the jobs' programs and, if they may have any, their other processes.
func (s *server) kill(jobs []*job, search bool) {
	for _, j := range jobs {
		s.signal(j, census{}, unix.SIGKILL)
	}
	// A process may fork between being listed and being killed.
	for round := 0; search && round < killRounds; round++ {
		time.Sleep(time.Duration(round) * time.Millisecond)
		found := s.takeCensus()
		search = false
		for _, j := range jobs {
			search = s.signal(j, found, unix.SIGKILL) || search
		}
	}
}

// signal signals each of a job's processes once, and reports whether any in the census took the signal.
func (s *server) signal(j *job, found census, signal unix.Signal) (reached bool) {
	members := found.jobs[j.tag]
	inGroup := func(p process) bool { return p.group == j.pid }
	s.mu.Lock()
	// Once the group is empty, its number may be a stranger's.
	if s.running[j.pid] == j || slices.ContainsFunc(members, inGroup) {
		reached = unix.Kill(-j.pid, signal) == nil && len(members) > 0
	}
	s.mu.Unlock()
	for _, p := range members {
		if !inGroup(p) && unix.Kill(p.pid, signal) == nil {
			reached = true
		}
	}
	return reached
}

// killAll kills every descendant that is not kept, with no grace: autoclaw is
// gone, so nothing that a command still did would be recorded.
func (s *server) killAll() {
	s.mu.Lock()
	search := len(s.running) > 0 || s.orphans
	keptAny := s.keptAny
	for pid, j := range s.running {
		if !j.tag.Kept() {
			_ = unix.Kill(-pid, unix.SIGKILL)
		}
	}
	s.mu.Unlock()
	for round := 0; search && round < killRounds; round++ {
		time.Sleep(time.Duration(round) * time.Millisecond)
		search = false
		for owner, members := range s.takeCensus().jobs {
			untagged := owner.run() != s.Run
			if untagged && keptAny || !untagged && owner.Kept() {
				continue
			}
			for _, p := range members {
				search = unix.Kill(p.pid, unix.SIGKILL) == nil || search
			}
		}
	}
}
