package confine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/backend"
	"autoclaw/sandbox/guard"
	"autoclaw/sandbox/internal/environ"
	"autoclaw/sandbox/internal/proxy"
	"autoclaw/sandbox/internal/scratch"
	"autoclaw/sandbox/internal/supervisor"
)

// Session is one task's share of the machine: its folders, its view and its
// processes. All but the names are made when the task first needs them.
type Session struct {
	machine   *Machine
	rules     *guard.Rules
	noNetwork bool
	by        mechanism
	// refusal is set if the task's commands cannot be confined as it needs.
	refusal error
	host    *host
	folders taskFolders
	cache   string
	// ownTemp is set if TMPDIR is the task's own folder, and not the shared one.
	ownTemp bool
	opened  time.Time

	mu      sync.Mutex
	closed  bool
	made    bool // the folders
	keep    []string
	plan    supervisor.Plan
	view    *supervisor.View
	env     environ.List
	overlay *os.File
	proxy   *proxy.Server

	// controls and homeCovered are set with the plan. The monitor keeps them as they are.
	controls, homeCovered []string
	// monitorsLookers is set if only the monitor keeps a command that merely looks from a secret.
	monitorsLookers bool
	stops           stops
}

// Open implements backend.Backend.
func (m *Machine) Open(task backend.Task) (backend.Session, error) {
	r := task.Rules
	s := &Session{machine: m, rules: r, noNetwork: task.NoNetwork, opened: time.Now()}
	s.by, s.refusal = m.mechanismFor(r.ReadOnly, task.NoNetwork)
	if !r.ReadOnly && !r.Anywhere {
		if err := m.checkHome(s.by, r.Dir); err != nil {
			return nil, err
		}
	}
	switch {
	case s.by != namespaces:
		s.host = m.host(plainHost)
	case r.Anywhere:
		s.host = m.host(openHost)
	default:
		s.host = m.host(confinedHost)
	}
	r.ShowsCopy = r.Copy != nil && s.by.mounts() && !m.FullAccess

	s.folders = s.host.takeFolders(cmp.Or(m.Output, m.Guard.Scratch))
	r.Output = s.folders.output
	r.Opened = append(r.Opened, r.Output)
	m.inUse.Store(r.Output, true)
	if !r.ReadOnly {
		s.arrangeTemp(s.folders.temp)
	}
	return s, nil
}

// arrangeTemp gives the task a temporary folder and caches, and decides what becomes of the shared folder.
func (s *Session) arrangeTemp(own string) {
	m := s.machine
	r := s.rules
	s.ownTemp = m.AtOnce
	switch {
	case r.Anywhere || !r.SharesTemp():
	case m.AtOnce && s.by == namespaces && !paths.Inside(m.Guard.Temp, "/dev") && m.Guard.Home != m.Guard.Temp:
		r.Overlay = s.overlayPath
	case m.AtOnce || s.by == landlock && !s.canWatchForeign():
		r.RefuseSharedTemp()
		s.ownTemp = true
	case s.by == landlock:
		// A command cannot read what it makes directly in a folder that holds something closed.
		s.ownTemp = slices.ContainsFunc(s.landlockClosed(), func(path string) bool {
			return paths.Inside(path, m.Guard.Temp) && paths.Exists(path)
		})
	}
	r.Temp = own
	r.MakeFolders = func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.makeFolders()
	}
	folders := []string{own}
	if s.by != unconfined && !r.Anywhere {
		s.cache = m.cacheFolder(r)
		folders = append(folders, s.cache)
	}
	r.Writable = append(r.Writable, folders...)
	r.Opened = append(r.Opened, folders...)
}

// makeFolders makes the task's own folders. Only a full disk is an error: on a
// read-only machine, commands run without them.
func (s *Session) makeFolders() error {
	if s.made {
		return nil
	}
	m := s.machine
	for _, folder := range []string{s.rules.Temp, s.rules.Output} {
		if folder == "" || scratch.IsOwn(folder) {
			continue
		}
		if paths.Inside(folder, m.Guard.Scratch) && scratch.MakeRoot(m.Guard.Scratch) != nil {
			continue
		}
		err := os.Mkdir(folder, 0o700)
		if errors.Is(err, fs.ErrNotExist) {
			err = os.MkdirAll(folder, 0o700)
		}
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return err
		}
	}
	s.made = true
	return nil
}

// Files implements backend.Session.
func (s *Session) Files() backend.Files { return s.rules }

// TempDir returns the folder that the task's commands get as TMPDIR.
func (s *Session) TempDir() string {
	if s.ownTemp {
		return s.rules.Temp
	}
	return s.machine.Guard.Temp
}

// CreateOutput makes a private file for a command's long output or log, which only this task can read.
func (s *Session) CreateOutput(pattern string) (*os.File, error) {
	if paths.Inside(s.rules.Output, s.machine.Guard.Scratch) {
		if err := scratch.MakeRoot(s.machine.Guard.Scratch); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(s.rules.Output, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(s.rules.Output, pattern)
}

// CheckCommand refuses a command that cannot be confined as the task needs.
func (s *Session) CheckCommand(line string) error {
	if s.refusal != nil || s.by != landlock || s.rules.Anywhere || !strings.Contains(line, ".env") {
		return s.refusal
	}
	// Landlock cannot close a file inside a writable folder, and the monitor does not see every command.
	words := guard.Words(line)
	isRead := func(word string) bool {
		before := words[max(slices.Index(words, word)-1, 0)]
		return dotenv.IsFile(word) && !slices.Contains([]string{"--exclude", "echo", "-name", "ls"}, before)
	}
	for _, path := range s.rules.Named(line, line, isRead) {
		if err := s.rules.CheckRead(path); err != nil && !s.rules.IsClosed(path) {
			return err
		}
	}
	return nil
}

// prepare makes the task's view, if it has none yet.
func (s *Session) prepare() error {
	if s.closed {
		return supervisor.ErrClosed
	}
	if s.view != nil || s.refusal != nil {
		return s.refusal
	}
	m := s.machine
	if err := s.rules.Survey(); err != nil {
		return err
	}
	running, err := s.host.start()
	if err != nil {
		return unavailable{err}
	}
	if err := s.makeFolders(); err != nil {
		return err
	}
	s.env = s.environment()
	m.tidy.Do(func() {
		scratch.Prune(m.Guard.Scratch)
		scratch.Prune(m.Output)
	})
	s.plan = s.makePlan()
	sent := s.plan
	if s.by == bubblewrapEach {
		sent.Mounts = nil
	}
	if s.by != bubblewrapEach {
		s.plan.Mounts = nil // thousands of tasks may be open
	}
	view := running.Open(sent)
	view.Judge = s.judge
	if m.Proxy != nil && !s.noNetwork {
		s.proxy, err = m.Proxy.Serve(view.Socket)
		if err != nil {
			view.Close()
			return fmt.Errorf("starting the proxy for --allow-host: %w", err)
		}
		s.env = s.proxy.Environment(s.env)
	}
	s.view = view
	return nil
}

// environment returns what the task's commands start from.
func (s *Session) environment() environ.List {
	m := s.machine
	r := s.rules
	env := m.Shell.unattended(m.environ(), r.Shown(r.Dir))
	if s.cache != "" {
		env = s.withOwnInstances(env.With(m.workspaceCache(s.cache, r)...))
	}
	if s.ownTemp && paths.IsFolder(r.Temp) {
		env = env.With("TMPDIR="+r.Temp, "TMP="+r.Temp, "TEMP="+r.Temp)
	}
	// Java ignores TMPDIR. It prints this variable at each start, so it gets it only where /tmp will not do.
	if s.cache != "" && !s.writesTmp() && !strings.ContainsAny(s.TempDir(), " \"'") {
		env = env.Prepend("JAVA_TOOL_OPTIONS", " ", "-Djava.io.tmpdir="+s.TempDir())
	}
	return s.withGitExcludes(env)
}

// overlayPath returns where this process finds the task's view of the shared temporary folder.
func (s *Session) overlayPath() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overlay == nil {
		if err := s.prepare(); err != nil {
			return "", err
		}
		overlay, err := s.view.Overlay()
		if errors.Is(err, syscall.EROFS) {
			const reason = "%s is shared with other tasks and cannot be made private here; use $TMPDIR, which is %s"
			return "", &guard.Refusal{Reason: fmt.Sprintf(reason, s.machine.Guard.Temp, s.rules.Temp)}
		}
		if err != nil {
			return "", err
		}
		s.overlay = overlay
	}
	return fmt.Sprint("/proc/self/fd/", s.overlay.Fd()), nil
}

// Start implements backend.Session.
func (s *Session) Start(command backend.Command) (backend.Process, error) {
	m := s.machine
	r := s.rules
	m.starting <- struct{}{}
	defer func() { <-m.starting }()
	program := supervisor.Program{
		Argv: m.Shell.argv(command.Line), Dir: r.Shown(r.Dir), Line: command.Line,
		Keep: command.Keep, Trusted: command.Trusted,
	}
	view, env, note, err := s.prepareFor(command.Line)
	if err != nil {
		return nil, err
	}
	program.Env = env
	program.Monitored = s.isMonitored(command)
	s.mirrorLogs(command)
	if len(command.Unset) > 0 || len(command.Env) > 0 {
		program.Env = env.Without(command.Unset...).With(command.Env...)
	}
	program.Watches, program.Settings = s.watchesFor(command.Line)
	switch s.by {
	case bubblewrapEach:
		program.Argv = append(m.bubblewrapArgs(s.plan, program.Dir, command.Trusted), program.Argv...)
		program.Dir = "/"
	case seatbelt:
		program.Argv = append(s.seatbeltArgs(command.Trusted), program.Argv...)
	}
	if s.proxy != nil {
		s.proxy.ForwardGoProxies(withGoSettings(program.Env).Get("GOPROXY") + " " + command.Line)
	}
	job, err := view.Start(program, [3]*os.File{cmp.Or(command.Stdin, m.devNull), command.Stdout, command.Stderr})
	if err != nil {
		return nil, s.startError(command.Line, err)
	}
	s.stops.setRunning(job.Tag(), true)
	return process{job, s, note}, nil
}

func (s *Session) prepareFor(line string) (view *supervisor.View, env environ.List, note string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.prepare(); err != nil {
		return nil, nil, "", err
	}
	note = s.giveOwnGitConfig(line)
	return s.view, s.env, note, nil
}

func (s *Session) startError(line string, err error) error {
	switch {
	case strings.Contains(line, "\x00"):
		return errors.New("the command contains a NUL character")
	case errors.Is(err, syscall.E2BIG):
		return hint.Wrap(fmt.Errorf("the command is too long (%d bytes)", len(line)),
			"put the text in a file with write_file")
	case !paths.IsFolder(s.rules.Dir):
		return fmt.Errorf("the task's folder %s does not exist", s.rules.Shown(s.rules.Dir))
	}
	return unavailable{fmt.Errorf("starting %s: %w", s.machine.Shell.Name, err)}
}

// unavailable is an error of the machine's, and not of the command's.
type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{u.error, backend.ErrUnavailable} }

type process struct {
	*supervisor.Job
	session *Session
	note    string
}

// Wait implements backend.Process.
func (p process) Wait() backend.Exit {
	exit := p.Job.Wait()
	p.session.stops.setRunning(p.Tag(), false)
	mendLogs(exit.PutBack)
	undone := p.session.describeUndone(exit)
	notes := []string{undone, p.note, describeSettings(exit.Settings)}
	return backend.Exit{
		Code: exit.Code, ByItself: exit.ByItself, Undone: undone != "",
		Note: strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "\n"),
	}
}

// EndProcesses implements backend.Session.
func (s *Session) EndProcesses() []string {
	s.mu.Lock()
	view := s.view
	s.mu.Unlock()
	if view == nil {
		return nil
	}
	return view.EndJobs()
}

// Close implements backend.Session.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	kept := s.view != nil && s.view.Close()
	if s.proxy != nil {
		s.proxy.Close()
	}
	_ = s.overlay.Close() // there may be none
	m := s.machine
	r := s.rules
	m.inUse.Delete(r.Output)
	m.removing <- struct{}{}
	defer func() { <-m.removing }()
	if !kept && s.host.offerFolders(s.folders) {
		return nil
	}
	if !kept {
		removeAllBut(s.folders.temp, s.keep)
	}
	if err := syscall.Rmdir(r.Output); err != nil && !errors.Is(err, fs.ErrNotExist) {
		scratch.TrimOutput(filepath.Dir(r.Output), func(folder string) bool {
			_, inUse := m.inUse.Load(folder)
			return inUse || folder == r.Output
		})
	}
	return nil
}

// removeAllBut removes a folder, but for the paths to keep.
func removeAllBut(path string, keep []string) {
	holds := func(kept string) bool { return paths.Inside(kept, path) }
	switch {
	case slices.Contains(keep, path):
	case slices.ContainsFunc(keep, holds):
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			removeAllBut(filepath.Join(path, entry.Name()), keep)
		}
	case syscall.Rmdir(path) != nil: // it is usually empty
		scratch.Remove(path)
	}
}
