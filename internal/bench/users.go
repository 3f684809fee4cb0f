//go:build linux

package main

import (
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// inContainer returns p to be run as the image runs it: as root, and with no bubblewrap.
func inContainer(p program) program {
	p.root = true
	p.env = append(slices.Clip(p.env), "AUTOCLAW_SANDBOX_BACKEND=landlock")
	return p
}

// startAsUser starts cmd with no privileges. In a user namespace of its own, it has
// another id and keeps access to the files.
func startAsUser(cmd *exec.Cmd) error {
	ids := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
	return cmd.Start()
}

// startAsContainerRoot starts cmd with the capabilities that Docker gives by default.
func startAsContainerRoot(cmd *exec.Cmd) error {
	const dockerCapabilities uint64 = 0xa80425fb
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread loses capabilities, so it must end with the goroutine.
		for capability := range uintptr(unix.CAP_LAST_CAP + 1) {
			if dockerCapabilities>>capability&1 == 0 {
				_ = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) // An older kernel has fewer.
			}
		}
		started <- cmd.Start()
	}()
	return <-started
}
