package monitor

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification and response are struct seccomp_notif and struct seccomp_notif_resp.
type notification struct {
	id        uint64
	pid, _    uint32
	number, _ uint32
	_         uint64
	arguments [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

type server struct {
	listener int
	options  Options
	mounts   string
	judge    Judge
}

// lingering bounds the listeners that hold a thread while they wait for the next call.
var lingering = make(chan struct{}, 8)

// Serve answers a listener's calls until no process has its filter, and closes it.
// mounts names the mount namespace that they were given, if any.
func Serve(listener int, options Options, mounts string, judge Judge) {
	// From Linux 6.6 the caller and this thread can then share one processor, which is several times quicker.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	_ = unix.SetNonblock(listener, true) // so that an idle listener needs no thread
	file := os.NewFile(uintptr(listener), "monitor")
	defer func() { _ = file.Close() }()
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	s := server{listener, options, mounts, judge}
	serve := func(uintptr) (ended bool) { return s.serveWaiting() }
	if raw.Read(serve) == nil {
		return
	}
	// Go's poller gives up on a listener that has once reported an error.
	for !serve(0) {
		poll(listener, -1)
	}
}

// serveWaiting answers calls for as long as they keep coming.
func (s server) serveWaiting() (ended bool) {
	const burst, milliseconds = 4, 2
	var r *reader
	wait := 0
	for count := 0; ; count++ {
		if count == burst {
			select {
			case lingering <- struct{}{}:
				defer func() { <-lingering }()
				wait = milliseconds
			default:
			}
		}
		events := poll(s.listener, wait)
		if events&unix.POLLIN == 0 {
			return events != 0
		}
		if r == nil {
			r = new(reader)
		}
		s.answerOne(r)
	}
}

// poll returns a listener's events. POLLERR only says that a signal came while it waited for a lock.
func poll(listener, milliseconds int) int16 {
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, err := unix.Poll(events, milliseconds)
		if !errors.Is(err, unix.EINTR) && events[0].Revents&unix.POLLERR == 0 {
			return events[0].Revents
		}
	}
}

func (s server) answerOne(r *reader) {
	var n notification
	if ioctl(s.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != 0 {
		return // the caller has been interrupted
	}
	r.Call = Call{PID: int(n.pid), mounts: s.mounts}
	r.arguments = n.arguments
	answer := Proceed
	if n.number == unix.SYS_RT_SIGACTION {
		r.restartAfterSIGCHLD()
	} else if r.read(forms()[n.number], s.options) {
		answer = s.judge(&r.Call)
	}
	reply := response{id: n.id}
	switch answer {
	case Proceed:
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case Done:
	default:
		reply.errno = -int32(answer)
	}
	for ioctl(s.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) == unix.EINTR {
		continue
	}
}

// Forward sends a Signal call's signal from this process, and returns the answer to the call.
func (c *Call) Forward() unix.Errno {
	if errno, failed := errors.AsType[unix.Errno](unix.Kill(c.Target, c.Signal)); failed {
		return errno
	}
	return Done
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
	return errno
}
