package startup

import "syscall"

//nolint:gochecknoinits // main is too late
func init() {
	relaxTimers()
	growStack(0)
}

// relaxTimers lets the kernel wake sleeping threads up to a millisecond late. Go's monitor
// thread sleeps for 20 microseconds at a time, and its wake-ups were a sixth of a task's CPU.
// The sandbox gives commands the usual slack back.
func relaxTimers() {
	const slack = 1_000_000 // nanoseconds
	inherited, _, _ := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_GET_TIMERSLACK, 0, 0)
	if inherited < slack {
		// A build with cgo cannot do this, and works all the same.
		_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, slack, 0)
	}
}

// growStack grows the main goroutine's stack once, while there are no frames to copy.
//
//go:noinline
func growStack(i int) byte {
	var frame [40 << 10]byte
	return frame[i]
}
