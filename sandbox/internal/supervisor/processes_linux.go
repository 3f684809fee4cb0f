package supervisor

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/internal/base/paths"
)

const (
	jobBits = 26
	// killRounds bounds how often processes are listed and killed.
	killRounds = 50
)

func newTag(run Run, job uint64, kept bool) Tag {
	t := Tag(uint64(run)<<(jobBits+1) | job%(1<<jobBits)<<1)
	if kept {
		t |= 1
	}
	return t
}

func (t Tag) run() Run { return Run(t >> (jobBits + 1)) }

// TagOf returns a process's tag, or 0.
func TagOf(pid int) Tag {
	_, rest, _ := bytes.Cut(readKernelFile("/proc/"+strconv.Itoa(pid)+"/limits"), []byte("Max file locks"))
	soft, _, _ := strings.Cut(strings.TrimSpace(string(rest)), " ")
	value, _ := strconv.ParseUint(soft, 10, 64) // "unlimited" is no tag
	return Tag(value)
}

// readKernelFile reads a small file of /proc or /sys with three system calls. It returns nil on failure.
func readKernelFile(path string) []byte {
	open := func(path string) (int, error) { return unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0) }
	fd, err := paths.Patiently(open, path)
	if err != nil {
		return nil
	}
	defer closeAll(fd)
	var buffer [4096]byte
	n, _ := unix.Read(fd, buffer[:])
	return bytes.Clone(buffer[:max(n, 0)])
}

// process is a line of the process table.
type process struct {
	pid, parent, group, session int
	threads                     int
	memory                      int64 // resident bytes
}

// readProcess describes a process, unless it has exited.
func readProcess(pid int) (p process, running bool) {
	stat := readKernelFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name before the fields may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const state, parent, group, session, threads, resident = 0, 1, 2, 3, 17, 21
	if len(fields) <= resident {
		return process{}, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	p = process{
		pid: pid, parent: number(parent), group: number(group), session: number(session),
		threads: number(threads), memory: int64(number(resident)) * int64(os.Getpagesize()),
	}
	return p, fields[state] != "Z" || p.threads > 1
}

func isRunning(p process) bool {
	now, running := readProcess(p.pid)
	return running && now.session == p.session
}

// listProcesses returns the running processes. It returns none if /proc is of
// another PID namespace, whose numbers would name the wrong processes.
func listProcesses() (table []process) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	folder, err := paths.Patiently(os.Open, "/proc")
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(-1)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if p, running := readProcess(pid); running {
			table = append(table, p)
		}
	}
	return table
}

// census is the supervisor's descendants, by the tag of their job.
type census struct {
	began time.Time
	all   []process
	jobs  map[Tag][]process
}

// censusTaker lets jobs that end together, as on SIGINT, share one pass over the process table.
type censusTaker struct {
	mu   sync.Mutex
	last census
}

// take returns a census that was begun after the call. tagOfSession serves where the kernel keeps no tags.
func (c *censusTaker) take(tagOfSession func(int) Tag) census {
	asked := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last.began.After(asked) {
		return c.last
	}
	c.last = census{began: time.Now(), jobs: map[Tag][]process{}}
	c.last.all = listProcesses()
	children := map[int][]process{}
	for _, p := range c.last.all {
		children[p.parent] = append(children[p.parent], p)
	}
	for _, child := range children[os.Getpid()] {
		owner := tagOfSession(child.session)
		if owner == 0 {
			owner = TagOf(child.pid)
		}
		// Parents come first: a shell whose child was signalled first would go on to its next command.
		family := []process{child}
		for i := 0; i < len(family); i++ {
			family = append(family, children[family[i].pid]...)
			delete(children, family[i].pid)
		}
		c.last.jobs[owner] = append(c.last.jobs[owner], family...)
	}
	return c.last
}

func exitCode(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
