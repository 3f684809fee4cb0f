package supervisor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/scratch"
)

const lockSuffix = ".lock"

// lockRun makes the file that marks a run, and holds a lock on it while this
// process lives. It returns nil if there is no folder for it.
func lockRun(folder string, run Run) *os.File {
	if folder == "" {
		return nil
	}
	// The file gets its name only once it is locked, or another run could take it for stale.
	name := filepath.Join(folder, run.String()+lockSuffix)
	fd, err := unix.Open(name+".new", unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil
	}
	if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != nil || unix.Rename(name+".new", name) != nil {
		closeAll(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), name)
}

// EndStale makes sure that nothing is left of the runs that were killed: no
// process but the kept ones, and no temporary folder. Their supervisors have
// usually seen to that, unless they were killed too.
func EndStale(folder string) {
	if !scratch.IsOwn(folder) {
		return
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		run, err := strconv.ParseUint(name, 36, runBits)
		lock := filepath.Join(folder, entry.Name())
		if !isLock || err != nil || isLocked(lock) {
			continue
		}
		keeps := killRun(Run(run))
		// A supervisor that is still putting files back removes the lock when it is done.
		for deadline := time.Now().Add(endGrace); paths.Exists(lock) && time.Now().Before(deadline); {
			time.Sleep(endGrace / 100)
		}
		for _, entry := range entries {
			if !keeps && paths.Exists(lock) && strings.HasPrefix(entry.Name(), name+"-") {
				scratch.Remove(filepath.Join(folder, entry.Name()))
			}
		}
		_ = os.Remove(lock)
	}
}

func isLocked(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return true // it is gone, or nothing is known
	}
	defer closeAll(fd)
	return unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) != nil
}

// killRun kills the processes that carry a run's tag. It spares the kept ones, and reports whether it saw any.
func killRun(run Run) (keeps bool) {
	// A process may fork between being listed and being killed.
	for range killRounds {
		found := false
		for _, p := range listProcesses() {
			switch t := TagOf(p.pid); {
			case t.run() != run:
			case t.Kept():
				keeps = true
			default:
				found = unix.Kill(p.pid, unix.SIGKILL) == nil || found
			}
		}
		if !found {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return keeps
}
