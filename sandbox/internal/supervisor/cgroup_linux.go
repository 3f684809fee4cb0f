package supervisor

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const unlimited = math.MaxInt64

// controlGroups is what the cgroups around this process allow.
type controlGroups struct {
	// The folders are those with the tightest limits, or "".
	processFolder, memoryFolder string
	maxProcesses, maxMemory     int64
	// delegated is a cgroup v2 in which each task can get a group of its own, or "".
	delegated string
	// shared is the group of memoryFolder, or nil.
	shared *cgroup
}

// readControlGroups reads the limits of the groups that membership lists, and of those above them.
func readControlGroups(root, membership string) *controlGroups {
	g := &controlGroups{maxProcesses: unlimited, maxMemory: unlimited}
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || !slices.Contains([]string{"", "pids", "memory"}, fields[1]) {
			continue
		}
		top := filepath.Join(root, fields[1])
		own := filepath.Join(top, fields[2])
		for folder := own; len(folder) >= len(top); folder = filepath.Dir(folder) {
			if limit := readNumber(folder+"/pids.max", unlimited); limit < g.maxProcesses {
				g.maxProcesses = limit
				g.processFolder = folder
			}
			limit := readNumber(folder+"/memory.max", readNumber(folder+"/memory.limit_in_bytes", unlimited))
			if limit < g.maxMemory {
				g.maxMemory = limit
				g.memoryFolder = folder
			}
		}
		if fields[1] == "" && delegate(own) {
			g.delegated = own
		}
	}
	const noLimit = 1 << 62 // as version 1 has it
	if g.maxMemory < noLimit {
		g.shared = &cgroup{folder: g.memoryFolder}
		g.shared.ranOutOfMemory() // earlier kills were not of this run
	}
	return g
}

// delegate prepares a cgroup for having one below it for each task. It does so
// only if systemd has marked the group as delegated (Delegate=yes), since it must
// move the group's processes one level down.
func delegate(folder string) bool {
	marked := func(name string) bool {
		value := make([]byte, 1)
		_, err := unix.Getxattr(folder, name, value)
		return err == nil && value[0] == '1'
	}
	if !marked("user.delegate") && !marked("trusted.delegate") {
		return false
	}
	own := filepath.Join(folder, "autoclaw")
	if err := os.MkdirAll(own, 0o755); err != nil {
		return false
	}
	for pid := range strings.FieldsSeq(string(readKernelFile(folder + "/cgroup.procs"))) {
		_ = os.WriteFile(own+"/cgroup.procs", []byte(pid), 0) // if one stays, the next write fails
	}
	return os.WriteFile(folder+"/cgroup.subtree_control", []byte("+pids +memory"), 0) == nil
}

// processes returns how many processes and threads the tightest group has, and may have.
func (g *controlGroups) processes() (used, limit int64) {
	if g.processFolder == "" {
		return 0, unlimited
	}
	return readNumber(g.processFolder+"/pids.current", 0), g.maxProcesses
}

// memory returns the bytes that the tightest group cannot give back, and its limit.
func (g *controlGroups) memory() (used, limit int64) {
	if g.memoryFolder == "" {
		return 0, unlimited
	}
	stat := readKernelFile(g.memoryFolder + "/memory.stat")
	kernel := max(numberAfter(stat, "kernel")-numberAfter(stat, "slab_reclaimable"), 0)
	version2 := numberAfter(stat, "anon") + numberAfter(stat, "shmem") + kernel
	version1 := numberAfter(stat, "total_rss") + numberAfter(stat, "total_shmem")
	return max(version1, version2), g.maxMemory
}

// cgroup is one task's own, or the one that all share. Its methods do nothing on nil.
type cgroup struct {
	folder string
	fd     int
	// oomKills counts the kills for want of memory that have been reported.
	oomKills atomic.Int64
}

// newCgroup returns a group that may have half the processes and most of the memory, or nil.
func (l *limits) newCgroup() *cgroup {
	groups := l.group()
	if groups.delegated == "" {
		return nil
	}
	folder, err := os.MkdirTemp(groups.delegated, "task-")
	if err != nil {
		return nil
	}
	_, memory := l.memory()
	for name, value := range map[string]int64{
		"pids.max":         l.taskThreads(),
		"memory.max":       memory / 10 * 9,
		"memory.swap.max":  memory / 10,
		"memory.oom.group": 1,
	} {
		_ = os.WriteFile(filepath.Join(folder, name), strconv.AppendInt(nil, value, 10), 0) // the watchdog remains
	}
	fd, err := unix.Open(folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = unix.Rmdir(folder)
		return nil
	}
	return &cgroup{folder: folder, fd: fd}
}

// enter makes a child start in the group.
func (c *cgroup) enter(attributes *syscall.SysProcAttr) {
	if c != nil {
		attributes.UseCgroupFD = true
		attributes.CgroupFD = c.fd
	}
}

// ranOutOfMemory reports whether the kernel has killed a process of the group since the last call.
func (c *cgroup) ranOutOfMemory() bool {
	if c == nil {
		return false
	}
	events := append(readKernelFile(c.folder+"/memory.events"), readKernelFile(c.folder+"/memory.oom_control")...)
	kills := numberAfter(events, "oom_kill")
	return c.oomKills.Swap(kills) < kills
}

func (c *cgroup) remove() {
	if c != nil {
		closeAll(c.fd)
		_ = unix.Rmdir(c.folder) // it stays while a kept process is in it
	}
}
