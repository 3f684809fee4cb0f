package cli

import (
	"bytes"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// superviseAsInit does the duties of a container's first process, if this is
// it: it runs autoclaw again as its child, passes signals on and reaps orphans.
// In one process, the reaping would take the exit codes of autoclaw's own commands.
func superviseAsInit() (code int, supervised bool, err error) {
	if os.Getpid() != 1 {
		return 0, false, nil
	}
	// This process has the keys in its environment too.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return 0, true, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, false, nil // With no /proc, running without a reaper is better than not running.
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// The child takes the terminal, so that Ctrl-C reaches it once.
	_, noTerminal := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	child, err := os.StartProcess(self, os.Args, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{Foreground: noTerminal == nil},
	})
	if err != nil {
		return 0, true, err
	}
	go func() {
		for caught := range signals {
			_ = child.Signal(caught) // It may have just ended.
		}
	}()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, true, err
		case pid != child.Pid:
		case status.Signaled():
			return 128 + int(status.Signal()), true, nil
		default:
			return status.ExitStatus(), true, nil
		}
	}
}

// isContainerCommand reports whether autoclaw is what its container runs, so that the container ends with it.
func isContainerCommand() bool {
	if os.Getppid() != 1 {
		return os.Getpid() == 1
	}
	first, _ := os.ReadFile("/proc/1/comm") // A process that cannot be seen is not autoclaw's.
	own, err := os.ReadFile("/proc/self/comm")
	return err == nil && bytes.Equal(first, own)
}
