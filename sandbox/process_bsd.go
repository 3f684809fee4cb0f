//go:build unix && !linux

package sandbox

import "syscall"

func (directLauncher) launch(p program) (*process, error) {
	return startProcess(p, &syscall.SysProcAttr{})
}

// awaitExit leaves the waiting to wait4.
func awaitExit(int) {}

// terminateBelow is not needed, since no back end here has a supervisor.
func terminateBelow(int) bool { return false }
