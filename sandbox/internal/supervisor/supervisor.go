// Package supervisor starts and confines commands, and ends all that they start.
//
// On Linux that is the work of a second process: this same executable, started
// once, which serves every task. It has three reasons to exist.
//
//   - It outlives autoclaw. When its socket closes, even through kill -9, it ends
//     the commands, puts back the guarded files and removes the temporary folders.
//   - It adopts orphans, so no daemon escapes its task.
//   - Started by bubblewrap, it may make namespaces even for an ordinary user. A
//     task's [View] then costs a thread and a few mounts, and a command only a fork.
//
// Elsewhere the same API works within this process.
package supervisor

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"autoclaw/sandbox/internal/monitor"
	"autoclaw/sandbox/internal/putback"
)

// endGrace is the time that processes get to clean up before they are killed.
const endGrace = time.Second

// codeKilled is what a shell reports for SIGKILL.
const codeKilled = 137

// ErrClosed is the error of a view or a supervisor that has been closed.
var ErrClosed = errors.New("the task's sandbox is closed")

// ErrNoNamespaces is Start's error where bubblewrap runs, but what it starts cannot make namespaces.
var ErrNoNamespaces = errors.New("bubblewrap's children cannot make namespaces")

// Run tells one supervisor's processes and folders from all others'.
type Run uint64

const runBits = 36

// NewRun returns a random Run.
func NewRun() Run { return Run(1 + rand.Uint64N(1<<runBits-2)) }

func (r Run) String() string { return strconv.FormatUint(uint64(r), 36) }

// Folder returns a name for the folder of the run's nth task. If autoclaw and the
// supervisor are both killed, EndStale removes the folders that have such a name.
func (r Run) Folder(n uint64) string { return fmt.Sprint(r, "-", n) }

// Tag says which run and which job a process belongs to. It is kept in the
// process's limit on file locks, which Linux has not enforced since 2.4. Unlike
// a session or a variable, that survives setsid, env -i and a changed title, and
// anybody can read it.
type Tag uint64

// Kept reports whether the job may outlive its view.
func (t Tag) Kept() bool { return t&1 != 0 }

// Options describe a supervisor.
type Options struct {
	Run Run
	// Through is the bubblewrap command that starts the supervisor, if its views have mounts.
	Through []string
	// OwnDevices replaces /dev by a minimal one, in which only DeviceFolders stay as they are.
	OwnDevices    bool
	DeviceFolders []string
	// Scratch is this user's private folder, or "" if none could be made.
	Scratch string

	// cgroups stands in for /sys/fs/cgroup in tests.
	cgroups string
}

// Plan describes how one task's commands are confined. All paths are real.
type Plan struct {
	// Namespaces confines with Mounts, and Landlock with Writable and Closed. At most one is set.
	Namespaces, Landlock bool
	// Mounts are made in order, over a file system that is otherwise read-only.
	// With none, files are not confined.
	Mounts []Mount
	// Overlay, if set, is a folder whose changes only this task sees.
	Overlay string

	// Writable lists Landlock's folders to write. With Anywhere, files are not confined.
	Writable []string
	Anywhere bool
	// Closed paths cannot be read, but for the Opened ones below them.
	Closed, Opened []string
	// FixedModes forbids changing any file's mode, owner or times.
	FixedModes bool

	// The next three do not hold for trusted commands.
	ClosedSockets                    []string
	ScopeSignals, ScopeAbstractNames bool

	// OwnNetwork leaves a private loopback with Namespaces, and no IP sockets with Landlock.
	OwnNetwork bool

	// Monitor chooses the calls that the view's judge sees of a Monitored program.
	Monitor monitor.Options

	// Lasting are the folders within which a Movable watch may move.
	Lasting []string
	// Watches are put back after each command, and Settings when the view is closed.
	Watches, Settings []putback.Watch
	// Aside is the folder for displaced files.
	Aside string
	// Temp is the task's temporary folder, which is removed if autoclaw dies.
	Temp string
}

// MountKind is ordered: of two mounts on one path, the higher kind wins.
type MountKind int

// The kinds.
const (
	// MountReadOnly shows Source as it is.
	MountReadOnly MountKind = iota
	// MountGuarded is MountReadOnly, made again before a command if the file has appeared or been replaced.
	MountGuarded
	// MountClosed makes each use of the path an error. It too is made again.
	MountClosed
	MountWritable
)

// Mount shows Source at Path. One whose source is missing, or is a link, is left out.
type Mount struct {
	Kind         MountKind
	Path, Source string
}

// Program is a command to start.
type Program struct {
	Argv, Env []string
	Dir       string
	// Line is the command as it was written.
	Line string
	// Keep lets the process outlive the view and autoclaw.
	Keep bool
	// Trusted lifts the plan's limits on sockets and signals.
	Trusted bool
	// Monitored makes the program's calls wait for the view's judge, where that can be done.
	Monitored bool
	// Watches and Settings add to the plan's.
	Watches, Settings []putback.Watch
}

// Exit is how a program ended.
type Exit struct {
	// Code is as a shell reports it.
	Code int
	// ByItself is set if the program exited before anything asked it to.
	ByItself bool
	// PutBack lists the guarded files that the program had changed.
	PutBack []putback.Change
	// Settings names the git settings that it made, and that will not outlast the view.
	Settings []string
	// Killed says why the task's processes were killed, if they were.
	Killed string
}
