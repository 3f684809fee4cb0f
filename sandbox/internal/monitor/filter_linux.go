package monitor

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Available reports whether this machine lets a process monitor its descendants.
var Available = sync.OnceValue(func() bool {
	action := uint32(unix.SECCOMP_RET_USER_NOTIF)
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(&action)))
	// From 2 on, Yama closes a descendant's memory too.
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	return errno == 0 && architecture() != 0 && !bytes.ContainsAny(scope, "23") && !hasListener()
})

// hasListener reports whether another program already listens to this process's calls.
// A thread can have only one listener, and only trying to add one tells.
func hasListener() bool {
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode == unix.SECCOMP_MODE_DISABLED {
		return false
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		listener, err := install([]unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}, 0)
		if err == nil {
			_ = unix.Close(listener)
		}
		result <- err
		select {} // The thread is of no more use, but its end would kill a child that it has started.
	}()
	return errors.Is(<-result, unix.EBUSY)
}

// Install makes the calls of the calling thread, and of all that it starts from now
// on, wait for whoever serves the returned listener. Once that is closed they fail.
func Install(options Options) (listener int, err error) {
	filter := newFilter(options)
	// From Linux 5.19, a signal need not interrupt a call that is being judged.
	listener, err = install(filter, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		return install(filter, 0)
	}
	return listener, err
}

func install(filter []unix.SockFilter, flags uintptr) (listener int, err error) {
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return -1, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}

func newFilter(options Options) []unix.SockFilter {
	const (
		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		equal  = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		anyBit = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
		answer = unix.BPF_RET | unix.BPF_K
		// Offsets in struct seccomp_data.
		callNumber, callArch, codeUpperHalf, arguments = 0, 4, 12, 16
	)
	allow := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}
	show := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF}
	// Jt and Jf count the instructions to skip. Programs do without io_uring, whose calls would go unseen.
	filter := []unix.SockFilter{
		{Code: load, K: callArch},
		{Code: equal, K: architecture(), Jt: 1},
		allow,
		{Code: load, K: callNumber},
		{Code: equal, K: unix.SYS_IO_URING_SETUP, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	// test gets an argument's lower half, and skips one instruction to let the call pass.
	showIf := func(number uint32, p position, test unix.SockFilter) {
		filter = append(filter,
			unix.SockFilter{Code: equal, K: number, Jf: 4},
			unix.SockFilter{Code: load, K: arguments + 8*uint32(p.index())},
			test, show, allow)
	}
	// Go's own child sets its signals before anybody can serve it. It is told from
	// a C library by its code's low address, and so is a static BusyBox, which goes unhelped.
	// The shells in question do not ask for the old action. That spares bash, which sets it often.
	if ownCode := uint64(reflect.ValueOf(Install).Pointer()); ownCode < 1<<31 {
		const oldAction = arguments + 2*8
		filter = append(filter,
			unix.SockFilter{Code: equal, K: unix.SYS_RT_SIGACTION, Jf: 8},
			unix.SockFilter{Code: load, K: codeUpperHalf},
			unix.SockFilter{Code: equal, K: 0, Jt: 5},
			unix.SockFilter{Code: load, K: oldAction},
			unix.SockFilter{Code: equal, K: 0, Jf: 3},
			unix.SockFilter{Code: load, K: arguments},
			unix.SockFilter{Code: equal, K: uint32(unix.SIGCHLD), Jf: 1},
			show, allow)
	}
	var shown []int
	for number, form := range forms() {
		switch {
		case form.op == Connect && !options.Connects, form.op == Signal && !options.Signals,
			form.op == Probe && !options.Probes:
		case form.op == Probe:
			showIf(number, form.accessMode, unix.SockFilter{Code: anyBit, K: unix.W_OK, Jf: 1})
		case form.openFlags != none && !options.Reads:
			showIf(number, form.openFlags, unix.SockFilter{Code: anyBit, K: writeFlags, Jf: 1})
		case number == unix.SYS_UTIMENSAT: // with no name it is futimens
			showIf(number, form.path.text, unix.SockFilter{Code: equal, K: 0, Jt: 1})
		default:
			shown = append(shown, len(filter))
			filter = append(filter, unix.SockFilter{Code: equal, K: number})
		}
	}
	for _, i := range shown {
		filter[i].Jt = uint8(len(filter) - i)
	}
	return append(filter, allow, show)
}
