package confine

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/shellcmd"
	"autoclaw/sandbox/backend"
	"autoclaw/sandbox/internal/monitor"
	"autoclaw/sandbox/internal/putback"
	"autoclaw/sandbox/internal/supervisor"
)

// The monitor holds a command's system calls against the rules that the file tools
// obey. It refuses what the mechanism cannot, and notes each call that is stopped (stops.go).

func (m mechanism) monitors() bool { return (m == namespaces || m == landlock) && monitor.Available() }

// isMonitored reports whether a command's calls are judged. Those of a kept one
// would fail once autoclaw has gone, and one that only looks is spared the cost.
func (s *Session) isMonitored(command backend.Command) bool {
	return s.by.monitors() && !s.rules.Anywhere && !command.Keep &&
		(s.monitorsLookers || !shellcmd.CannotWrite(command.Line))
}

// mirrorLogs lets autoclaw's logs be mended after a command that nothing keeps from overwriting them.
// What the supervisor puts back lacks the lines that were appended while the command ran.
func (s *Session) mirrorLogs(command backend.Command) {
	r := s.rules
	if s.by != landlock || r.Anywhere || s.by.monitors() && !command.Keep {
		return
	}
	for _, path := range r.Logs {
		if paths.InsideAny(path, r.Writable) {
			_ = durable.Mirror(path, r.Guard.Scratch) // or the older lines are still put back
		}
	}
}

// mendLogs completes the logs that the supervisor has put back.
func mendLogs(changes []putback.Change) {
	for i, change := range changes {
		if change.Kind != putback.Log {
			continue
		}
		if err := durable.Mend(change.Path); err != nil {
			changes[i].Failure = err.Error()
		}
	}
}

// needsReadsMonitored reports whether something is closed that Landlock cannot close.
func (s *Session) needsReadsMonitored(closedByLandlock []string) bool {
	r := s.rules
	return slices.ContainsFunc(slices.Concat(r.Closed, s.closedDotenvs(false)), func(path string) bool {
		return !slices.Contains(closedByLandlock, path) && !paths.Inside(path, r.Guard.Scratch) && paths.Exists(path)
	})
}

// judge implements monitor.Judge.
func (s *Session) judge(call *monitor.Call) syscall.Errno {
	r := s.rules
	path := r.FromShown(call.Path)
	switch call.Op {
	case monitor.Signal:
		return s.judgeSignal(call)
	case monitor.Connect:
		return s.judgeConnect(call)
	case monitor.Read:
		return s.judgeRead(call, path)
	case monitor.Probe:
		return answerProbe(call)
	case monitor.Link:
		// A second name would be a way to the file's content. Programs copy it when they get this error.
		if paths.InsideAny(path, r.Writable) && s.checkChange(call, monitor.Write, path) != nil {
			return syscall.EXDEV
		}
		return s.judgeChange(call, monitor.Make, r.FromShown(call.To))
	case monitor.Rename, monitor.RenameToNew:
		return s.judgeRename(call, path, r.FromShown(call.To))
	}
	return s.judgeChange(call, call.Op, path)
}

func (s *Session) judgeRead(call *monitor.Call, path string) syscall.Errno {
	r := s.rules
	if !dotenv.IsFile(path) && !r.IsClosed(path) || r.IsOverlaid(path) {
		return monitor.Proceed
	}
	refusal := r.CheckRead(path)
	if refusal == nil || !paths.Exists(path) {
		return monitor.Proceed
	}
	if !r.IsClosed(path) || isTool(call) {
		s.stops.add(call, stop{Cause: certain(Read, refusal.Error())})
	}
	return syscall.EACCES
}

// checkChange refuses what a command may not do to a path. It may do more than the
// file tools: what git itself writes, such as its config and .husky, is put back if need be.
func (s *Session) checkChange(call *monitor.Call, op monitor.Op, path string) error {
	r := s.rules
	// A private copy lies inside autoclaw's own folder.
	isIn := func(folders []string) bool { return paths.CoveredBy(path, folders, r.Writable) }
	isFixed := func() bool {
		return isIn(r.Foreign) || isIn(r.Own) || isIn(s.homeCovered) || r.IsClosed(path) ||
			slices.Contains(r.Own, path) || paths.InsideAny(path, r.Protected)
	}
	switch {
	case !paths.InsideAny(path, r.Writable):
		if paths.InsideAny(path, []string{"/dev", "/proc", "/sys"}) {
			return nil
		}
	case r.IsOverlaid(path), paths.Inside(path, r.Temp):
		return nil
	case isFixed():
	case s.isControl(path):
		// An empty folder runs nothing, and git init makes one.
		isFolder := op == monitor.MakeFolder || op != monitor.Rename && paths.IsFolder(path)
		if isFolder || putback.IsSampleHook(path) {
			return nil
		}
	case s.isHomeDotEntry(path):
	case !r.IsGuardedDotenv(path) || !paths.Exists(path):
		return nil
	}
	if !s.wouldAct(call, op, path) {
		return nil
	}
	return r.CheckWrite(path)
}

func (s *Session) isControl(path string) bool { return paths.InsideAny(path, s.controls) }

// wouldAct reports whether a call would change anything if no sandbox stopped it. mkdir -p and rm -f often would not.
func (s *Session) wouldAct(call *monitor.Call, op monitor.Op, path string) bool {
	shown := s.rules.Shown(path)
	info, err := call.Lstat(shown)
	creates := op == monitor.Create || op == monitor.Make || op == monitor.MakeFolder
	switch {
	case call.IsNested():
		return false
	case errors.Is(err, fs.ErrPermission):
		return true // it is in a closed folder
	case err != nil:
		_, err = call.Lstat(filepath.Dir(shown))
		return err == nil && (creates || op == monitor.Rename)
	case op == monitor.Create || op == monitor.Write || op == monitor.Update:
		return info.Mode().IsRegular()
	}
	return !creates
}

func (s *Session) judgeChange(call *monitor.Call, op monitor.Op, path string) syscall.Errno {
	refusal := s.checkChange(call, op, path)
	if refusal == nil {
		return monitor.Proceed
	}
	s.noteWrite(call, op, path, refusal)
	// Landlock has no right for modes, and before Linux 6.2 none for truncate.
	if paths.InsideAny(path, s.rules.Writable) || op == monitor.Change || op == monitor.Write {
		return syscall.EROFS
	}
	return monitor.Proceed
}

func (s *Session) judgeRename(call *monitor.Call, from, to string) syscall.Errno {
	source, err := call.Lstat(call.Path)
	if err != nil {
		return monitor.Proceed
	}
	if _, err := call.Lstat(call.To); err == nil && call.Op == monitor.RenameToNew {
		return monitor.Proceed
	}
	answer := cmp.Or(s.judgeChange(call, monitor.Rename, from), s.judgeChange(call, monitor.Rename, to))
	if answer != monitor.Proceed || !source.IsDir() {
		return answer
	}
	if refusal := s.checkMove(from, to); refusal != nil {
		s.stops.add(call, stop{Cause: certain(Write, refusal.Error())})
		return syscall.EBUSY
	}
	return monitor.Proceed
}

// checkMove refuses to move a folder that holds something which must stay where it is.
// A guarded .env file may move with its folder, unless it would then end with the task.
func (s *Session) checkMove(from, to string) error {
	r := s.rules
	if r.IsOverlaid(from) || paths.Inside(from, r.Temp) || !paths.InsideAny(from, r.Writable) {
		return nil
	}
	held := slices.Concat(r.Own, r.Protected, r.Closed, r.Foreign)
	for _, folder := range r.Repo.Folders {
		held = append(held, filepath.Join(folder, "hooks"))
	}
	if !paths.InsideAny(to, s.lastingFolders()) {
		held = append(held, r.Dotenvs()...)
	}
	for _, path := range held {
		if paths.Inside(path, from) && paths.Exists(path) {
			if err := r.CheckWrite(path); err != nil {
				return err
			}
		}
	}
	r.NoteMove(from, to)
	return nil
}

// lastingFolders are the writable folders that are not temporary.
func (s *Session) lastingFolders() []string {
	return append([]string{s.rules.Dir}, s.rules.Guard.AddDirs...)
}

func (s *Session) judgeConnect(call *monitor.Call) syscall.Errno {
	if call.Path != "" {
		if !s.isClosedSocket(call.Path) {
			return monitor.Proceed
		}
		s.noteClosedSocket(call)
		return syscall.EACCES
	}
	const nameServer = 53
	ip := call.Address.Addr()
	leaves := !ip.IsLoopback() && !ip.IsUnspecified() || call.Address.Port() == nameServer
	if s.plan.OwnNetwork && leaves && isProgram(call, networkClients) {
		s.stops.add(call, stop{Cause: certain(Connect, s.describeNetwork())})
	}
	return monitor.Proceed
}

func (s *Session) judgeSignal(call *monitor.Call) syscall.Errno {
	// A group counts as its leader.
	pid := max(call.Target, -call.Target)
	if call.Target == 0 || call.Target == -1 || call.IsNested() {
		return monitor.Proceed
	}
	target := supervisor.TagOf(pid)
	switch {
	case s.stops.isOfTask(target) && target.Kept():
		// The kernel takes it for a stranger, since it was started apart from the monitored commands.
		return call.Forward()
	case s.stops.isOfTask(target), target == supervisor.TagOf(call.PID), call.Signal == 0:
	case s.machine.Abilities().Signals && paths.Exists("/proc/"+strconv.Itoa(pid)):
		// A pattern that is meant for the task's own server often matches a stranger too.
		stopped := Write
		if isProgram(call, "pkill pgrep killall") {
			stopped = NoAct
		}
		s.stops.add(call, stop{Cause: certain(stopped, signalsStop)})
	}
	return monitor.Proceed
}

// CheckKept refuses a command to keep, which is not monitored, if it plainly writes a guarded file.
func (s *Session) CheckKept(writes []string) error {
	r := s.rules
	for _, name := range writes {
		path := r.Resolve(name)
		if s.by == unconfined || r.Anywhere || !paths.Exists(path) || paths.IsFolder(path) {
			continue
		}
		if paths.CoveredBy(path, r.Own, r.Writable) || r.IsGuardedDotenv(path) {
			if err := r.CheckWrite(path); err != nil {
				return err
			}
		}
	}
	return nil
}
