package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// limits are the restrictions that a task can add to the sandbox's.
type limits struct{ readOnly, noNetwork bool }

func (s *Sandbox) limits() limits {
	return limits{readOnly: s.config.Mode == ReadOnly, noNetwork: s.config.NoNetwork}
}

// place is a folder with the rules that hold there. The file tools' guards and
// every back end read the same rules. All paths are real: they pass through no
// symbolic link.
type place struct {
	limits
	box *Sandbox
	dir string
	// anywhere is set when nothing limits writing.
	anywhere bool
	// writable lists folders, and protected what is read-only inside them.
	writable, protected []string
	// foreign lists the folders that are not the task's, but happen to lie below
	// the temporary folder. They are read-only too.
	foreign []string
	// home is set if the home folder lies in a writable one.
	home string
	// dotenvs are closed as the sandbox's credentials are.
	dotenvs []string
	repo    repository

	mu       sync.Mutex
	launcher launcher
	env      environment
	closed   bool
}

// workspacePlace returns the place that all tasks with these limits and no
// folder of their own share.
func (s *Sandbox) workspacePlace(bounds limits) *place {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workspacePlaces[bounds] == nil {
		s.workspacePlaces[bounds] = s.newPlace(s.config.Dir, bounds)
	}
	return s.workspacePlaces[bounds]
}

func (s *Sandbox) newPlace(dir string, bounds limits) *place {
	c := &s.config
	p := &place{limits: bounds, box: s, dir: dir, anywhere: c.Mode == FullAccess && !bounds.readOnly}
	p.repo = findRepository(dir, c.Home)
	p.protected = slices.Concat(c.Protected, p.repo.protected())
	for _, folder := range slices.Compact([]string{c.Dir, dir}) {
		p.protected = append(p.protected, realChild(folder, ".autoclaw"))
		if dotenv := realChild(folder, ".env"); !insideAny(dotenv, c.AllowRead) && !isFolder(dotenv) {
			p.dotenvs = append(p.dotenvs, dotenv)
		}
	}
	if !bounds.readOnly {
		p.writable = slices.Concat([]string{dir, s.temp}, c.AddDirs, p.repo.folders)
	}
	if c.Home != "" && insideAny(c.Home, p.writable) {
		p.home = c.Home
	}
	for _, folder := range []string{c.Home, c.Dir} {
		if folder != s.temp && inside(folder, s.temp) && !inside(folder, dir) && !insideAny(folder, c.AddDirs) {
			p.foreign = append(p.foreign, folder)
		}
	}
	return p
}

// checkRead refuses a real path that is closed.
func (p *place) checkRead(path string) error {
	switch {
	case isProcessSecret(path):
		return &Refusal{path + " holds a process's secrets and cannot be read"}
	case insideAny(path, p.dotenvs) || p.box.isClosed(path):
		return &Refusal{fmt.Sprintf("%s may hold credentials and is closed; the operator can open it with --allow-read", path)}
	}
	return nil
}

// checkWrite refuses a real path that may not be written.
func (p *place) checkWrite(path string) error {
	if p.readOnly {
		return &Refusal{"the sandbox is read-only; writing needs --sandbox workspace-write, without --plan"}
	}
	if err := p.checkRead(path); err != nil {
		return err
	}
	switch {
	case p.guards(p.box.config.Protected, path):
		return &Refusal{path + " is one of autoclaw's own files and is read-only"}
	case p.anywhere:
		return nil
	case !insideAny(path, p.writable) || p.guards(p.foreign, path):
		return &Refusal{fmt.Sprintf("%s is outside the task's folder %s; the operator can allow it with --add-dir", path, p.dir)}
	case p.guards(p.protected, path) || isGitControl(path):
		return &Refusal{path + " controls what later runs execute and is read-only; only --sandbox danger-full-access lifts that"}
	case p.guards(p.box.closed, path):
		return &Refusal{path + " is open for reading only; the operator can allow writing with --add-dir"}
	}
	if entry := p.homeDotEntry(path); entry != "" && p.guards([]string{entry}, path) {
		return &Refusal{path + " is among the home folder's dot files, which are read-only; the operator can allow a folder with --add-dir"}
	}
	return nil
}

// guards reports whether path is inside one of guarded. A writable folder within
// that is exempt, since the operator must have meant it.
func (p *place) guards(guarded []string, path string) bool {
	return coveredBy(path, guarded, p.writable)
}

// isProcessSecret reports whether path shows a process's environment or memory.
func isProcessSecret(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(path, "/proc/") && (name == "environ" || name == "mem" || name == "kcore")
}

// prepare returns what starts commands here, and their environment.
func (p *place) prepare() (launcher, environment, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, nil, errClosed
	}
	if p.launcher != nil {
		return p.launcher, p.env, nil
	}
	b, err := p.box.backendFor(p.limits)
	if err != nil {
		return nil, nil, err
	}
	p.env = p.box.environ.unattended(p.dir, p.box.shell)
	if b == nil {
		p.launcher = wrapper{next: p.box.direct}
		return p.launcher, p.env, nil
	}
	if !p.readOnly && !p.anywhere {
		p.env = p.withCaches(p.env)
	}
	p.launcher = b.confine(p)
	return p.launcher, p.env, nil
}

var errClosed = errors.New("the task's sandbox is closed")

func (p *place) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.launcher != nil && !p.closed {
		p.launcher.close()
	}
	p.closed = true
}
