// Package monitor shows the system calls by which a command changes files,
// connects or signals, before they take effect, and lets a judge refuse them.
//
// Landlock and mounts say nothing when they stop a call, and Landlock cannot keep
// one file of a writable folder as it is. The monitor, a seccomp filter with a
// listener, does both. It catches mistakes and is no boundary: a program can
// change a call's arguments after they were read, and a call that cannot be read goes ahead.
package monitor

import (
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Options choose the calls to show, beside those that change files.
type Options struct {
	Reads, Probes, Connects, Signals bool
}

// Op is what a call does to its file, address or process.
type Op int

// The operations.
const (
	Read Op = iota
	// Update opens a file that exists for reading and writing, as programs do that may only read it.
	Update
	// Write writes a file that exists, and Create one that may not.
	Write
	Create
	// Make makes a file or a link, and MakeFolder a folder. Both fail if the name is taken.
	Make
	MakeFolder
	Remove
	// Change sets a mode, an owner, times or extended attributes.
	Change
	// Rename replaces what is at To, and RenameToNew does not.
	Rename
	RenameToNew
	Link
	// Probe asks whether a file could be written.
	Probe
	Connect
	Signal
)

// Call is a system call that waits for its answer.
type Call struct {
	Op  Op
	PID int
	// Path and To are real paths, as the caller sees them. Links in /proc are not followed.
	Path, To string
	// Address is where a Connect with no Path leads.
	Address netip.AddrPort
	// Target and Signal are the arguments of kill.
	Target int
	Signal syscall.Signal

	mounts string
}

// Judge answers a call with Proceed, Done or the error that it is to fail with.
type Judge func(*Call) syscall.Errno

const (
	// Proceed leaves the call to the kernel, which may still refuse it.
	Proceed syscall.Errno = 0
	// Done tells the caller that the call has succeeded.
	Done = ^syscall.Errno(0)
)

func (c *Call) proc(name string) string { return "/proc/" + strconv.Itoa(c.PID) + "/" + name }

// Lstat describes what the caller sees at a real path.
func (c *Call) Lstat(path string) (os.FileInfo, error) { return os.Lstat(c.proc("root") + path) }

// Program returns the path of the caller's executable, or "".
func (c *Call) Program() string {
	path, _ := os.Readlink(c.proc("exe"))
	return path
}

// Line returns the caller's arguments, with spaces between them.
func (c *Call) Line() string {
	arguments, _ := os.ReadFile(c.proc("cmdline"))
	return strings.ReplaceAll(string(arguments), "\x00", " ")
}

// IsNested reports whether the caller has made a sandbox of its own, in which paths and process ids mean other things.
func (c *Call) IsNested() bool {
	if c.mounts == "" {
		return false
	}
	name, _ := os.Readlink(c.proc("ns/mnt"))
	return name != c.mounts
}
