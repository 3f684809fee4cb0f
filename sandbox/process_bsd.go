//go:build unix && !linux

package sandbox

import "syscall"

func (directLauncher) launch(p program) (*process, error) {
	return startProcess(p, &syscall.SysProcAttr{})
}

// awaitExit leaves the waiting to wait4.
func awaitExit(int) {}
