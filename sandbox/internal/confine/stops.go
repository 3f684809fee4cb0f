package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/shellcmd"
	"autoclaw/internal/base/text"
	"autoclaw/sandbox/internal/monitor"
	"autoclaw/sandbox/internal/supervisor"
)

// Many programs try a write in passing, and do well without it. A stopped call is
// therefore a refusal only if it looks like the work, judging by its path and its program.

const (
	// tools do to a file only what they are told.
	tools = "sh bash dash ash zsh ksh busybox coreutils cat cp mv rm rmdir unlink ln install mkdir touch tee dd " +
		"truncate shred chmod chown chgrp setfacl sed awk gawk mawk patch tar gzip zip unzip rsync find sort"
	// systemTools need more than a folder to write.
	systemTools    = "apt apt-get dpkg dnf yum rpm apk pacman zypper useradd adduser"
	socketClients  = "docker podman buildctl tmux screen ssh-add psql mysql mariadb redis-cli mongosh curl nc socat"
	networkClients = "curl wget ssh scp sftp rsync git git-remote-http git-remote-https nc ncat socat psql mysql " +
		"mariadb redis-cli kubectl bash"
)

func isAmong(program, list string) bool {
	name, _, _ := strings.Cut(filepath.Base(program), ".") // nc.openbsd
	return text.Among(name, list)
}

func isProgram(call *monitor.Call, list string) bool { return isAmong(call.Program(), list) }

func isTool(call *monitor.Call) bool { return isProgram(call, tools) }

// stop is a call that was stopped.
type stop struct {
	Cause
	// path is set for an attempt made in passing. It is a refusal all the same if the command names it.
	path string
	// silent is set if it is not even worth a note.
	silent bool
}

func certain(stopped Act, reason string) Cause {
	return Cause{"The sandbox stopped a part of this command: " + reason + ".", stopped}
}

func mayNotMatter(cause Cause) Cause {
	return Cause{Note: strings.Replace(cause.Note, "a part of this command", "an attempt that may not matter", 1)}
}

// noteWrite records a write that was stopped.
func (s *Session) noteWrite(call *monitor.Call, op monitor.Op, path string, refusal error) {
	// Git touches an object that it borrows, as a private copy's does, and writes its own if it cannot.
	if op == monitor.Change && isProgram(call, "git") && strings.Contains(path, "/objects/") {
		return
	}
	found := stop{Cause: certain(Write, refusal.Error())}
	existing := nearestExisting(path)
	permitted := paths.MayWrite(existing) || paths.InsideAny(path, s.rules.Writable) || s.rules.ReadOnly
	switch private := s.rules.Copy; {
	case isProgram(call, systemTools) && os.Geteuid() == 0:
		found.Cause = certain(Write, systemStays)
	case private != nil && paths.Inside(path, private.Of) && !paths.Inside(path, private.Dir):
		found.Cause = certain(Write, describeOriginal(private))
	case !permitted:
		found.Note = describeUnpermitted(existing)
	}
	switch {
	case dotenv.IsFile(path), slices.Contains(s.rules.Own, path):
	case op == monitor.Update && !isTool(call): // the program may go on to read the file
		found.Cause = mayNotMatter(found.Cause)
		if !permitted || s.isChore(path) || !s.stops.isNews(found.Note) {
			return
		}
	case isProgram(call, "git") && strings.Contains(path, "/.git/") && !shellcmd.OnlyReads(call.Line()):
	case s.isChore(path):
		found.path = path
		found.silent = true
	case isTool(call), isProgram(call, systemTools):
	case !permitted, s.holdsChore(path):
		found.path = path
		found.silent = true
	case s.isProgramsOwn(op, path):
		found.path = path
	}
	s.stops.add(call, found)
}

// noteClosedSocket records a connection that was stopped. Programs try the desktop, the bus and agents in passing.
func (s *Session) noteClosedSocket(call *monitor.Call) {
	found := stop{Cause: certain(Write, describeClosedSocket(call.Path))}
	isService := text.ContainsAny(strings.ToLower(call.Path), "docker", "podman", "containerd", "buildkit", "libvirt",
		"tmux", "pgsql", "mysql", "mariadb", "redis", "mongo")
	if !isService && !isProgram(call, socketClients) {
		found.path = call.Path
	}
	s.stops.add(call, found)
}

// isChore reports whether a path is a cache, a lock or a history.
func (s *Session) isChore(path string) bool {
	r := s.rules
	if paths.InsideAny(path, s.homeChores()) || strings.HasSuffix(path, ".lock") && !paths.Exists(path) {
		return true
	}
	// A folder above the task's own says nothing of a file.
	for ; !paths.Inside(r.Dir, path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		name := strings.ToLower(strings.Trim(filepath.Base(path), "._"))
		if strings.HasSuffix(name, "cache") || name == "caches" || strings.HasPrefix(name, "hsperfdata") {
			return true
		}
	}
	return false
}

// holdsChore is true of ~/.config, which Go makes for its telemetry.
func (s *Session) holdsChore(path string) bool {
	return slices.ContainsFunc(s.homeChores(), func(chore string) bool { return paths.Inside(chore, path) })
}

// isProgramsOwn reports whether a path is where programs keep their own state and temporary files.
func (s *Session) isProgramsOwn(op monitor.Op, path string) bool {
	g := s.rules.Guard
	if rest, ok := strings.CutPrefix(path, g.Home+"/."); ok && g.Home != "" {
		return strings.Contains(rest, "/") || op == monitor.MakeFolder || paths.IsFolder(path)
	}
	isTemporary := slices.Contains([]string{g.Temp, "/tmp", "/var/tmp"}, filepath.Dir(path))
	return isTemporary && op != monitor.Create || paths.InsideAny(path, []string{"/usr", "/run", "/var/log"}) &&
		!paths.InsideAny(path, s.rules.Writable) || says(path, "/site-packages/", "/node_modules/")
}

// stops holds a task's stopped calls until a command's end reports them.
type stops struct {
	mu sync.Mutex
	// running has every command of the task, and says whether its shell has yet to exit.
	running map[supervisor.Tag]bool
	found   map[supervisor.Tag][]stop
	// told has the notes that were given of attempts made in passing.
	told []string
}

func (s *stops) setRunning(command supervisor.Tag, running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[supervisor.Tag]bool{}
	}
	s.running[command] = running
}

func (s *stops) isOfTask(command supervisor.Tag) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.running[command]
	return known
}

func (s *stops) add(call *monitor.Call, found stop) {
	command := supervisor.TagOf(call.PID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found == nil {
		s.found = map[supervisor.Tag][]stop{}
	}
	// Each kind has its own bound, so that a thousand caches do not crowd out a refusal.
	const most = 32
	alike := 0
	for _, known := range s.found[command] {
		if known == found {
			return
		}
		if (known.path == "") == (found.path == "") && known.Stopped == found.Stopped {
			alike++
		}
	}
	if alike < most {
		s.found[command] = append(s.found[command], found)
	}
}

// take returns the gravest of a command's stops, and of those of the processes that earlier ones left running.
// named returns the paths that the command names.
func (s *stops) take(command supervisor.Tag, named func() []string) (gravest Cause) {
	s.mu.Lock()
	var found []stop
	for owner, list := range s.found {
		if running, known := s.running[owner]; owner == command || known && !running {
			for _, one := range list {
				if owner != command {
					one.Note = strings.Replace(one.Note, "this command", "an earlier command", 1)
				}
				found = append(found, one)
			}
			delete(s.found, owner)
		}
	}
	s.mu.Unlock()
	for _, one := range found {
		if one.path != "" && !slices.Contains(named(), one.path) {
			if one.silent || gravest.Note != "" || !s.isNews(one.Note) {
				continue
			}
			one.Cause = mayNotMatter(one.Cause)
		}
		if one.Stopped > gravest.Stopped || gravest.Note == "" {
			gravest = one.Cause
		}
	}
	return gravest
}

// isNews reports whether a note is worth giving: a task gets each once, and only a few.
func (s *stops) isNews(note string) bool {
	const most = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.told) == most || slices.Contains(s.told, note) {
		return false
	}
	s.told = append(s.told, note)
	return true
}
