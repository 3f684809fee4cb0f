package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"autoclaw/internal/base/paths"
)

// standIn returns a mount to put over a closed path. Reading or listing it is an
// error, never an empty result. A folder has only the ways to the mounts below it.
func (n *namespaces) standIn(path string, folder bool) (int, error) {
	n.standIns++
	name := strconv.Itoa(n.standIns)
	var err error
	if folder {
		err = n.makeClosedFolder(name, path)
	} else {
		err = unix.Mknodat(n.stage, name, unix.S_IFREG, 0)
	}
	if err != nil {
		return -1, err
	}
	tree, err := cloneTree(n.stage, name)
	if err != nil {
		return -1, err
	}
	if stranger := strangersNamespace(); stranger >= 0 {
		// This needs Linux 6.3. Before it, root finds the path empty.
		attributes := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(stranger)}
		_ = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, attributes)
	}
	if err := setReadOnly(tree, ""); err != nil {
		closeAll(tree)
		return -1, err
	}
	return tree, nil
}

func (n *namespaces) makeClosedFolder(name, path string) error {
	if err := unix.Mkdirat(n.stage, name, 0); err != nil {
		return err
	}
	const searchOnly = 0o111
	for _, m := range n.plan.Mounts {
		if m.Path == path || !paths.Inside(m.Path, path) || m.Kind != MountReadOnly && m.Kind != MountWritable {
			continue
		}
		if err := unix.Fchmodat(n.stage, name, searchOnly, 0); err != nil {
			return err
		}
		parts := strings.Split(m.Path[len(path)+1:], "/")
		at := name
		for i, part := range parts {
			at = filepath.Join(at, part)
			// What exists already is fine, and any other failure shows when the mount is made.
			if i < len(parts)-1 {
				_ = n.makeFolder(at, searchOnly)
			} else if info, err := os.Lstat(m.Source); err == nil && !info.IsDir() {
				_ = unix.Mknodat(n.stage, at, unix.S_IFREG, 0)
			} else if err == nil {
				_ = n.makeFolder(at, searchOnly)
			}
		}
	}
	return nil
}

// strangersNamespace returns, for root, a user namespace in which root's id has
// no meaning, and otherwise -1. Root overrides a file's permissions, but not on a
// mount whose ids are mapped through such a namespace.
var strangersNamespace = sync.OnceValue(func() int {
	if os.Geteuid() != 0 {
		return -1
	}
	input, hold, err := os.Pipe()
	if err != nil {
		return -1
	}
	defer func() { _, _ = input.Close(), hold.Close() }()
	ids := []syscall.SysProcIDMap{{ContainerID: 1, HostID: 1, Size: 1}}
	// The shell only waits for its input to close. Another thread starts it, since this one's /proc is read-only.
	type result struct {
		pid int
		err error
	}
	started := make(chan result)
	go func() {
		pid, err := syscall.ForkExec("/bin/sh", []string{"sh"}, &syscall.ProcAttr{
			Files: []uintptr{input.Fd()},
			Sys:   &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids},
		})
		started <- result{pid, err}
	}()
	shell := <-started
	if shell.err != nil {
		return -1
	}
	fd, _ := unix.Open(fmt.Sprintf("/proc/%d/ns/user", shell.pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd
})
