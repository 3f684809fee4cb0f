package supervisor

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxTaskThreads is the most processes and threads that one task may have, whatever the machine allows.
	maxTaskThreads = 8192
	// ownThreads is about what autoclaw and the supervisor need to go on working.
	ownThreads = 24
	// fillRate is the most bytes that a task is expected to fill in a second.
	fillRate = 4 << 30

	filledMemory = "it was about to use up the memory"

	shortestPause, longestPause = 20 * time.Millisecond, 250 * time.Millisecond
)

// limits keeps one task from taking all the processes or memory. A delegated
// cgroup does that exactly. Elsewhere commands get a lower limit on processes than
// autoclaw has, and a watchdog kills the task that is about to use up either.
type limits struct {
	processes, locks unix.Rlimit
	// ceiling is the commands' limit on the user's processes. Root has none.
	ceiling uint64
	// group is read when the first command starts.
	group func() *controlGroups
}

func readLimits(cgroupRoot string) limits {
	l := limits{ceiling: math.MaxInt64}
	l.group = sync.OnceValue(func() *controlGroups {
		return readControlGroups(cgroupRoot, string(readKernelFile("/proc/self/cgroup")))
	})
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &l.locks)
	if unix.Getrlimit(unix.RLIMIT_NPROC, &l.processes) == nil && l.processes.Cur < l.ceiling && os.Geteuid() != 0 {
		reserve := min(max(l.processes.Cur/8, 16), 512)
		l.ceiling = max(l.processes.Cur, 2*reserve) - reserve
	}
	return l
}

// lowerFor gives this process the limits that a job's child is to inherit, and returns what restores its own.
func (l *limits) lowerFor(t Tag) (restore func()) {
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(t), Max: l.locks.Max}) // sessions serve if it fails
	lowered := l.ceiling < l.processes.Cur && l.ceiling != math.MaxInt64
	if lowered {
		_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: l.ceiling, Max: l.processes.Max})
	}
	return func() {
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &l.locks)
		if lowered {
			_ = unix.Setrlimit(unix.RLIMIT_NPROC, &l.processes)
		}
	}
}

// checkRoom refuses a start that would take a container's last processes: Go cannot survive a thread that fails.
func (l *limits) checkRoom() error {
	if used, limit := l.group().processes(); limit-used < min(ownThreads/2, limit/4) {
		return fmt.Errorf("%d of the %d processes that the cgroup allows are in use: %w", used, limit, unix.EAGAIN)
	}
	return nil
}

// checkCrowding has a task's command wait its turn under a low limit on the user's processes. Each running command
// holds a thread here, which the commands' own limit does not bound, and a thread that fails would end them all.
func (s *server) checkCrowding(v *view) error {
	const perCommand = 4 // That thread, the shell and a pipeline of two.
	most := max((int64(s.limits.ceiling)-ownThreads)/perCommand, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	// A task that has a process already could be waiting for itself.
	if running := int64(len(s.running) + len(s.starting) - 1); running >= most && len(v.jobs) == 0 {
		return fmt.Errorf("ulimit -u leaves room for %d commands at once: %w", most, unix.EAGAIN)
	}
	return nil
}

// checkDescriptors refuses a start that would leave too few descriptors to put files back and end processes.
func (s *server) checkDescriptors() error {
	const perView, passing, reserve = 4, 256, 8
	s.mu.Lock()
	most := uint64(perView*len(s.views) + passing)
	s.mu.Unlock()
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || most < limit.Cur {
		return nil
	}
	for range reserve {
		fd, err := unix.FcntlInt(socketFD, unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return os.NewSyscallError("reserving descriptors", err)
		}
		defer closeAll(fd)
	}
	return nil
}

// taskThreads returns the most processes and threads that one task may have.
func (l *limits) taskThreads() int64 {
	if groups := l.group(); groups.delegated != "" {
		return min(int64(l.ceiling)/2, groups.maxProcesses/2, maxTaskThreads)
	}
	return maxTaskThreads
}

// idleThreads returns how many threads may wait for their task's next command.
func (l *limits) idleThreads() int64 { return min(int64(l.ceiling), l.group().maxProcesses, 2048) / 64 }

// oomScore is this process's standing with the kernel's killer, which commands inherit.
type oomScore struct {
	fd            int
	own, commands []byte
}

// openOOMScore must be called while the process is dumpable. A command's score
// is far higher, so that the kernel kills one before it kills the supervisor or autoclaw.
func openOOMScore() oomScore {
	const path = "/proc/self/oom_score_adj"
	own := readNumber(path, 0)
	fd, _ := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0) // without it, the watchdog remains
	return oomScore{fd, strconv.AppendInt(nil, own, 10), strconv.AppendInt(nil, min(own+500, 1000), 10)}
}

// raiseFor gives this process the score that a job's child is to inherit, and returns what restores its own.
func (o oomScore) raiseFor(t Tag) (restore func()) {
	if !t.Kept() {
		_, _ = unix.Write(o.fd, o.commands)
	}
	return func() { _, _ = unix.Write(o.fd, o.own) }
}

// readNumber returns the number that a kernel file holds, or fallback.
func readNumber(path string, fallback int64) int64 {
	n, err := strconv.ParseInt(string(bytes.TrimSpace(readKernelFile(path))), 10, 64)
	if err != nil {
		return fallback
	}
	return n
}

// numberAfter returns the number that follows key at the start of a line, or 0.
func numberAfter(text []byte, key string) int64 {
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == key {
			n, _ := strconv.ParseInt(fields[1], 10, 64)
			return n
		}
	}
	return 0
}

// memory returns the bytes that are left, and how many there are in all.
func (l *limits) memory() (left, total int64) {
	info := readKernelFile("/proc/meminfo")
	left = (numberAfter(info, "MemAvailable:") + numberAfter(info, "SwapFree:")) << 10
	total = numberAfter(info, "MemTotal:") << 10
	if used, limit := l.group().memory(); limit < total {
		return min(left, limit-used), limit
	}
	return left, total
}

// watchLimits is the watchdog. It sleeps while no command runs, and reads the
// process table only when a cheap look shows that a limit may be near.
func (s *server) watchLimits() {
	var lastCount int64
	for range s.busy {
		for pause := 2 * shortestPause; s.sleepWhileBusy(pause); {
			left, total := s.limits.memory()
			reserve := min(max(total/20, 32<<20), 1<<30)
			if left < reserve && total > 0 {
				s.killLargest(func(p process) int64 { return p.memory }, total/4, filledMemory)
			}
			pause = time.Duration(float64(left-reserve) / fillRate * float64(time.Second))

			var system unix.Sysinfo_t
			_ = unix.Sysinfo(&system)
			count := int64(system.Procs)
			limit := min(int64(s.limits.ceiling), s.limits.group().maxProcesses, s.limits.taskThreads())
			if count >= limit*3/4 && count != lastCount {
				s.checkProcesses()
			}
			lastCount = count
			if limit < maxTaskThreads {
				pause = 0
			}
			pause = min(max(pause, shortestPause), longestPause)
		}
	}
}

// sleepWhileBusy sleeps, and reports whether any process is then running.
func (s *server) sleepWhileBusy(pause time.Duration) bool {
	time.Sleep(pause)
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.running) > 0 || s.orphans
}

// checkProcesses kills a task that has too many threads, or the most of them when few are left.
func (s *server) checkProcesses() {
	found := s.takeCensus()
	var ofTasks, ofUser int64
	for _, members := range found.jobs {
		for _, p := range members {
			ofTasks += int64(p.threads)
		}
	}
	for _, p := range found.all {
		var stat unix.Stat_t
		if unix.Stat("/proc/"+strconv.Itoa(p.pid), &stat) == nil && int(stat.Uid) == os.Getuid() {
			ofUser += int64(p.threads)
		}
	}
	used, limit := s.limits.group().processes()
	// A cgroup only makes the forks fail, and the task would be left with no room for its next command.
	share := s.limits.taskThreads() * 15 / 16
	if ofUser+ownThreads >= int64(s.limits.ceiling)/10*9 || used >= limit/4*3 {
		share = min(share, max(ofTasks/2, ownThreads))
	}
	if ofTasks > share {
		s.killLargest(func(p process) int64 { return int64(p.threads) }, share, "it started too many processes")
	}
}

// killLargest kills the processes of the task that has the most of something, if that is more than share.
func (s *server) killLargest(amount func(process) int64, share int64, reason string) {
	found := s.takeCensus()
	var largest *view
	s.mu.Lock()
	for _, v := range s.views {
		var sum int64
		for j := range v.jobs {
			for _, p := range found.jobs[j.tag] {
				sum += amount(p)
			}
		}
		if sum > share {
			largest = v
			share = sum
		}
	}
	if largest != nil {
		largest.killed = reason
	}
	s.mu.Unlock()
	if largest != nil {
		s.kill(s.jobsOf(largest, func(*job) bool { return true }), true)
	}
}
