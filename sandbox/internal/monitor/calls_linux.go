package monitor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"autoclaw/internal/base/paths"
)

const writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// position counts a call's arguments from 1.
type position int

const none position = 0

func (p position) index() int { return int(p) - 1 }

// name says where a call has a file's name, and the descriptor of the folder that
// the name starts from.
type name struct{ folder, text position }

// form describes a system call's arguments.
type form struct {
	op       Op
	path, to name
	// follows is set if a link at the end of the path is followed, unless atFlags say otherwise.
	follows bool
	// openHow points at a struct that starts with the flags of an open.
	openFlags, openHow, atFlags, renameFlags, accessMode position
}

// architecture returns the kernel's name for this instruction set, or 0 if its calls are not known here.
func architecture() uint32 {
	return map[string]uint32{
		"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64,
	}[runtime.GOARCH]
}

// forms has the calls to monitor, by their numbers. Those on an open file, such as
// fchmod, are left out: they nearly always follow an open that was judged.
var forms = sync.OnceValue(func() map[uint32]form {
	first := name{text: 1}
	second := name{text: 2}
	at := name{folder: 1, text: 2}
	toAt := name{folder: 3, text: 4}
	change := form{op: Change, path: first, follows: true}
	changeLink := form{op: Change, path: first}
	all := map[uint32]form{
		unix.SYS_OPENAT:       {path: at, follows: true, openFlags: 3},
		unix.SYS_OPENAT2:      {path: at, follows: true, openHow: 3},
		unix.SYS_TRUNCATE:     {op: Write, path: first, follows: true},
		unix.SYS_MKNODAT:      {op: Make, path: at},
		unix.SYS_SYMLINKAT:    {op: Make, path: name{folder: 2, text: 3}},
		unix.SYS_MKDIRAT:      {op: MakeFolder, path: at},
		unix.SYS_UNLINKAT:     {op: Remove, path: at},
		unix.SYS_RENAMEAT2:    {op: Rename, path: at, to: toAt, renameFlags: 5},
		unix.SYS_LINKAT:       {op: Link, path: at, to: toAt},
		unix.SYS_FCHMODAT:     {op: Change, path: at, follows: true},
		unix.SYS_FCHMODAT2:    {op: Change, path: at, follows: true, atFlags: 4},
		unix.SYS_FCHOWNAT:     {op: Change, path: at, follows: true, atFlags: 5},
		unix.SYS_UTIMENSAT:    {op: Change, path: at, follows: true, atFlags: 4},
		unix.SYS_SETXATTR:     change,
		unix.SYS_REMOVEXATTR:  change,
		unix.SYS_LSETXATTR:    changeLink,
		unix.SYS_LREMOVEXATTR: changeLink,
		unix.SYS_FACCESSAT:    {op: Probe, path: at, follows: true, accessMode: 3},
		unix.SYS_FACCESSAT2:   {op: Probe, path: at, follows: true, accessMode: 3, atFlags: 4},
		unix.SYS_CONNECT:      {op: Connect},
		unix.SYS_KILL:         {op: Signal},
	}
	access := form{op: Probe, path: first, follows: true, accessMode: 2}
	renameAt := form{op: Rename, path: at, to: toAt}
	switch runtime.GOARCH {
	case "arm64":
		all[38] = renameAt
	case "amd64":
		maps.Copy(all, map[uint32]form{
			2:   {path: first, follows: true, openFlags: 2}, // open
			21:  access,
			82:  {op: Rename, path: first, to: second},    // rename
			83:  {op: MakeFolder, path: first},            // mkdir
			84:  {op: Remove, path: first},                // rmdir
			85:  {op: Create, path: first, follows: true}, // creat
			86:  {op: Link, path: first, to: second},      // link
			87:  {op: Remove, path: first},                // unlink
			88:  {op: Make, path: second},                 // symlink
			90:  change,                                   // chmod
			92:  change,                                   // chown
			94:  changeLink,                               // lchown
			132: change,                                   // utime
			133: {op: Make, path: first},                  // mknod
			235: change,                                   // utimes
			264: renameAt,
		})
	}
	return all
})

// reader reads a call's arguments from its caller.
type reader struct {
	Call
	arguments [6]uint64
	buffer    [unix.PathMax]byte
}

func (r *reader) argument(p position) uint64 {
	if p == none {
		return 0
	}
	return r.arguments[p.index()]
}

// memory returns the bytes that an argument points at, as far as they can be read.
func (r *reader) memory(p position, size int) []byte {
	local := []unix.Iovec{{Base: &r.buffer[0]}}
	local[0].SetLen(size)
	n, _ := unix.ProcessVMReadv(r.PID, local, []unix.RemoteIovec{{Base: uintptr(r.argument(p)), Len: size}}, 0)
	return r.buffer[:max(n, 0)]
}

// read fills in the call, and reports whether there is anything to judge.
func (r *reader) read(f form, options Options) bool {
	r.Op = f.op
	var flags uint64
	switch {
	case f.op == Signal:
		r.Target = int(int32(r.arguments[0]))
		r.Signal = syscall.Signal(int32(r.arguments[1]))
		return true
	case f.op == Connect:
		return r.readAddress()
	case f.openFlags != none || f.openHow != none:
		flags = r.argument(f.openFlags)
		if f.openHow != none {
			_, _ = binary.Decode(r.memory(f.openHow, 8), binary.NativeEndian, &flags) // or it counts as a read
		}
		r.Op = opOfOpen(flags)
		f.follows = flags&unix.O_NOFOLLOW == 0 && r.Op != Make
		if flags&unix.O_PATH != 0 || flags&unix.O_TMPFILE == unix.O_TMPFILE || r.Op == Read && !options.Reads {
			return false
		}
	case r.argument(f.renameFlags)&unix.RENAME_NOREPLACE != 0:
		r.Op = RenameToNew
	}
	r.Path = r.readPath(f.path, f.follows && r.argument(f.atFlags)&unix.AT_SYMLINK_NOFOLLOW == 0)
	if flags&(writeFlags|unix.O_APPEND|unix.O_EXCL) == unix.O_RDWR|unix.O_CREAT {
		if _, err := r.Lstat(r.Path); err == nil {
			r.Op = Update // as SQLite opens a database, even for a query
		}
	}
	if f.to.text != none {
		r.To = r.readPath(f.to, false)
		return r.Path != "" && r.To != ""
	}
	return r.Path != ""
}

func opOfOpen(flags uint64) Op {
	switch {
	case flags&unix.O_CREAT != 0 && flags&unix.O_EXCL != 0:
		return Make
	case flags&unix.O_CREAT != 0:
		return Create
	case flags&(unix.O_WRONLY|unix.O_TRUNC) != 0:
		return Write
	case flags&unix.O_RDWR != 0:
		return Update
	}
	return Read
}

// readPath returns the real path that a name stands for, or "".
func (r *reader) readPath(n name, follows bool) string {
	// Most names are short, and each page that is read must be pinned.
	text, _, whole := bytes.Cut(r.memory(n.text, 256), []byte{0})
	if !whole {
		text, _, whole = bytes.Cut(r.memory(n.text, len(r.buffer)), []byte{0})
	}
	if !whole || len(text) == 0 {
		return ""
	}
	folder := unix.AT_FDCWD
	if n.folder != none {
		folder = int(int32(r.argument(n.folder)))
	}
	return r.resolve(folder, string(text), follows)
}

// resolve follows a name from a folder's descriptor, as the caller would.
func (r *reader) resolve(folder int, text string, follows bool) string {
	start := "/"
	if !strings.HasPrefix(text, "/") {
		link := "cwd"
		if folder != unix.AT_FDCWD {
			link = "fd/" + strconv.Itoa(folder)
		}
		start, _ = os.Readlink(r.proc(link))
		if !strings.HasPrefix(start, "/") || strings.HasSuffix(start, " (deleted)") {
			return ""
		}
	}
	last := ""
	if !follows {
		text = strings.TrimRight(text, "/")
		last = text[strings.LastIndexByte(text, '/')+1:]
		text = strings.TrimSuffix(text, last)
	}
	root := r.proc("root")
	const few = 2 // names, up to which it is quicker to ask about each
	if strings.Count(text, "/") >= few && hasNoLinks(root, start+"/"+text) {
		return path.Join(start, text, last)
	}
	return path.Join(paths.RealFrom(start, text, func(link string) (string, error) {
		if paths.Inside(link, "/proc") {
			return "", os.ErrInvalid // /proc/self would be this process
		}
		return os.Readlink(root + link)
	}), last)
}

// hasNoLinks reports whether a path below root is free of links, as far as it exists.
func hasNoLinks(root, name string) bool {
	const flags = unix.O_PATH | unix.O_CLOEXEC
	top, err := unix.Open(root, flags, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(top) }()
	how := unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	found, err := unix.Openat2(top, name, &how)
	if err == nil {
		_ = unix.Close(found)
	}
	return err == nil || errors.Is(err, unix.ENOENT)
}

func (r *reader) readAddress() bool {
	const family, port, version4, version6 = 0, 2, 4, 8 // offsets in struct sockaddr
	data := r.memory(2, int(min(uint32(r.arguments[2]), unix.SizeofSockaddrUnix)))
	if len(data) < version4 {
		return false
	}
	var address []byte
	switch kind := binary.NativeEndian.Uint16(data[family:]); {
	case kind == unix.AF_UNIX && data[port] != 0:
		text, _, _ := bytes.Cut(data[port:], []byte{0})
		r.Path = r.resolve(unix.AT_FDCWD, string(text), true)
		return r.Path != ""
	case kind == unix.AF_INET && len(data) >= version4+4:
		address = data[version4:][:4]
	case kind == unix.AF_INET6 && len(data) >= version6+16:
		address = data[version6:][:16]
	}
	ip, ok := netip.AddrFromSlice(address)
	r.Address = netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(data[port:]))
	return ok
}
