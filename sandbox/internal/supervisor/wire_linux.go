package supervisor

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

type operation int

const (
	opHello operation = iota
	// opStart has two replies: when the program has started, and when it has exited.
	opStart
	opEndJob
	opEndView
	opCloseView
	// opSocket, opOverlay and opListener are answered with a descriptor.
	opSocket
	opOverlay
	opListener
	opGoodbye
)

type request struct {
	Op       operation
	ID, View uint64
	// Job is the ID of the request that started it.
	Job uint64
	// Plan comes with a view's requests until one has been answered.
	Plan    *Plan
	Program *Program
	Hello   *hello
}

type hello struct {
	Run              Run
	Scratch, Cgroups string
	// Outside names autoclaw's mount namespace, if the supervisor is to make views with mounts.
	Outside       string
	OwnDevices    bool
	DeviceFolders []string
}

type reply struct {
	ID    uint64
	Error string
	Errno syscall.Errno
	PID   int
	Tag   Tag
	// Listener is set if the reply comes with a monitor's, which is then to be served.
	Listener *listener
	Exit     *Exit
	Lines    []string
	// Kept says that a closed view left a process to keep.
	Kept bool

	files []int
}

func failure(id uint64, err error) reply {
	errno, _ := errors.AsType[syscall.Errno](err)
	return reply{ID: id, Error: err.Error(), Errno: errno}
}

// remoteError is an error of the supervisor's. It keeps its errno.
type remoteError struct {
	text  string
	errno syscall.Errno
}

func (e remoteError) Error() string { return e.text }
func (e remoteError) Unwrap() error { return e.errno }

func (r reply) err() error {
	if r.Error == "" {
		return nil
	}
	return remoteError{r.Error, r.Errno}
}

// wire carries messages, each after its length, and descriptors over a Unix socket.
type wire struct {
	socket *os.File
	raw    syscall.RawConn

	sending  sync.Mutex
	outgoing []byte
	incoming []byte
	decoder  decoder
}

const headerSize = 4

func newWire(fd int) *wire {
	_ = unix.SetNonblock(fd, true) // cannot fail on an open socket
	w := &wire{socket: os.NewFile(uintptr(fd), "supervisor"), decoder: decoder{}}
	w.raw, _ = w.socket.SyscallConn()
	return w
}

func (w *wire) send(message any, files ...int) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	w.outgoing = encode(append(w.outgoing[:0], make([]byte, headerSize)...), reflect.ValueOf(message).Elem())
	data := w.outgoing
	binary.LittleEndian.PutUint32(data, uint32(len(data)-headerSize))
	var rights []byte
	if len(files) > 0 {
		rights = unix.UnixRights(files...)
	}
	var sendErr error
	err := w.raw.Write(func(fd uintptr) bool {
		for len(data) > 0 {
			var n int
			n, sendErr = unix.SendmsgN(int(fd), data, rights, nil, unix.MSG_NOSIGNAL)
			if sendErr != nil {
				return !errors.Is(sendErr, unix.EAGAIN)
			}
			data = data[n:]
			rights = nil
		}
		return true
	})
	if errors.Is(sendErr, unix.ETOOMANYREFS) { // more descriptors in flight than this user may have open
		sendErr = unix.EMFILE
	}
	return errors.Join(err, sendErr)
}

// receive reads one message. It returns fewer files than were sent if this process has no room for them.
func (w *wire) receive(message any) (files []int, err error) {
	header := make([]byte, headerSize)
	rights := make([]byte, unix.CmsgSpace(3*4))
	var n, rightsSize int
	var readErr error
	err = w.raw.Read(func(fd uintptr) bool {
		n, rightsSize, _, _, readErr = unix.Recvmsg(int(fd), header, rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(readErr, unix.EAGAIN)
	})
	if err = errors.Join(err, readErr); err != nil {
		return nil, err
	}
	if controls, _ := unix.ParseSocketControlMessage(rights[:rightsSize]); len(controls) > 0 {
		files, _ = unix.ParseUnixRights(&controls[0])
	}
	if _, err := io.ReadFull(w.socket, header[n:]); err != nil {
		return files, err
	}
	size := int(binary.LittleEndian.Uint32(header))
	w.incoming = slices.Grow(w.incoming[:0], size)[:size]
	if _, err := io.ReadFull(w.socket, w.incoming); err != nil {
		return files, err
	}
	w.decoder.decode(w.incoming, reflect.ValueOf(message).Elem())
	return files, nil
}

func closeAll(files ...int) {
	for _, fd := range files {
		if fd >= 0 {
			_ = unix.Close(fd)
		}
	}
}
