package monitor

import (
	"encoding/binary"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// A signal can interrupt a call that waits for the monitor. Most programs have the kernel
// or themselves try it again. dash and BusyBox's shell do neither, so in lines such as
//
//	work & echo $! > pid
//	kill $first $second
//
// a child's exit could make a call fail. They wait for children with sigsuspend, which is never restarted.
// Other programs may count on the signal to end a read, and so are left as they are.

// restartAfterSIGCHLD adds SA_RESTART to the action that such a shell is setting for SIGCHLD.
func (r *reader) restartAfterSIGCHLD() {
	const action, flagsOffset, saRestart = 2, 8, 0x10000000 // flags follow the handler in struct sigaction
	data := r.memory(action, flagsOffset+8)
	if len(data) < flagsOffset+8 || !slices.Contains([]string{"dash", "ash", "busybox"}, path.Base(r.Program())) {
		return
	}
	flags := data[flagsOffset:]
	binary.NativeEndian.PutUint64(flags, binary.NativeEndian.Uint64(flags)|saRestart)
	local := []unix.Iovec{{Base: &flags[0], Len: 8}}
	remote := []unix.RemoteIovec{{Base: uintptr(r.argument(action)) + flagsOffset, Len: 8}}
	_, _ = unix.ProcessVMWritev(r.PID, local, remote, 0) // or the shell stays as it was
}
