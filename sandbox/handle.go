package sandbox

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/backend"
	"autoclaw/sandbox/guard"
	"autoclaw/sandbox/internal/confine"
	"autoclaw/sandbox/internal/environ"
	"autoclaw/sandbox/redact"
)

// Scope is how one task differs from the sandbox's settings.
type Scope struct {
	// Dir is the task's own folder, which then takes the workspace's place as
	// what it may write. It is created if it is missing.
	Dir string
	// RunIn is a command, such as "ssh build-1", through which the task's commands
	// and file tools act. Dir is then a folder there, and nothing is confined.
	RunIn string
	// Written is what an earlier run of the task knew of its files there, or nil.
	Written *Written
	// Cancel, once closed, ends Open's wait for the other side.
	Cancel <-chan struct{}
	// OwnDir says that no other task has that folder.
	OwnDir bool
	// Env adds variables to the task's commands.
	Env map[string]string
	// ReadOnly and NoNetwork tighten the sandbox.
	ReadOnly, NoNetwork bool
	// Since is when the task first began: the gate judges the text of scripts
	// changed after it. Zero means now.
	Since time.Time
	// Instruction is what the operator wrote for the task, without cells, input or
	// attachments. Commands get the secret variables that it names.
	Instruction string
	// Parent is the handle of the task that started this one. If they have the same folder
	// and limits they share their temporary files, and may signal each other's processes.
	Parent *Handle
	// Protected are more real paths that the task may not change (--protect).
	Protected []string
	// OwnFiles add to those of the Config.
	OwnFiles
	// Copy, if set, makes the task work in a private copy.
	Copy *Copy
	// Baseline, if set, knows the task's folder as it was at the task's start.
	Baseline Baseline
	// BeforeKeep, if set, is called before a process starts that will outlive the task.
	BeforeKeep func() error
}

// Baseline answers for a real path as the task sees it. Asking takes the
// snapshot, if the task has had no effect yet.
type Baseline interface {
	// Existed reports whether the path was there at the task's start. It is true
	// where that is not known, as outside the task's folder.
	Existed(path string) bool
	// Restorable reports whether nothing would be lost with the path and all below
	// it: each file is new since the start, or undo can put it back.
	Restorable(path string) bool
}

// OwnFiles are files of the program's that tasks may not change, and that git ignores for them.
type OwnFiles = guard.OwnFiles

// Copy is a private copy of a folder that is, or contains, the task's.
type Copy = guard.Copy

// Handle is one task's only way to files, processes and the web. It is safe for
// concurrent use.
type Handle struct {
	box   *Sandbox
	rules *guard.Rules
	// session is the parent's if borrowed is set. local is the same session, if the back end is the built-in one.
	session  backend.Session
	local    *confine.Session
	borrowed bool
	files    backend.Files
	// away is set for a task that has Scope.RunIn.
	away *otherSide

	env       environ.List // the task's own variables
	withheld  []string
	noNetwork bool
	since     time.Time
	baseline  Baseline
	ownDir    bool
	isolated  bool
	// beforeKeep can be nil.
	beforeKeep func() error

	mu      sync.Mutex
	secrets redact.Redactor
	// noted counts the rules' NotedVariables that secrets has.
	noted      int
	background []*backgroundJob
	// started has a borrower's jobs, which end with it.
	started []*job
}

// Open returns a task's handle. It is cheap: what commands need is prepared
// when the first one runs.
func (s *Sandbox) Open(scope Scope) (*Handle, error) {
	if scope.RunIn != "" {
		return s.openOtherSide(scope)
	}
	h := s.newHandle(scope)

	dir := s.config.Dir
	if scope.Dir != "" {
		dir = s.guard.Real(scope.Dir)
	}
	if s.guard.IsClosed(dir) && (scope.Copy == nil || !paths.Inside(dir, scope.Copy.Dir)) {
		err := fmt.Errorf("the task's folder %s is among the credential files", dir)
		return nil, hint.Wrap(err, "give the task another cwd")
	}
	h.rules = s.guard.RulesFor(guard.Task{
		Dir: dir, ReadOnly: s.config.Mode == ReadOnly || scope.ReadOnly, Protected: scope.Protected, Copy: scope.Copy,
		OwnFiles: scope.OwnFiles,
	})
	if err := h.openSession(scope.Parent); err != nil {
		return nil, err
	}
	if dir == s.config.Dir {
		return h, nil
	}
	h.secrets = h.secrets.WithVariables(h.rules.Variables())
	if s.config.Mode != ReadOnly && h.local != nil {
		if err := os.MkdirAll(h.rules.Dir, 0o777); err != nil {
			_ = h.Close()
			return nil, hint.Wrap(fmt.Errorf("the task's folder: %w", err), "give the task another cwd")
		}
	}
	return h, nil
}

func (s *Sandbox) newHandle(scope Scope) *Handle {
	h := &Handle{
		box: s, withheld: s.withheldFrom(scope), noNetwork: s.config.NoNetwork || scope.NoNetwork,
		since: scope.Since, baseline: scope.Baseline, ownDir: scope.OwnDir, isolated: scope.Copy != nil,
		beforeKeep: scope.BeforeKeep,
	}
	if h.since.IsZero() {
		h.since = time.Now()
	}
	for _, name := range slices.Sorted(maps.Keys(scope.Env)) {
		h.env = append(h.env, name+"="+scope.Env[name])
	}
	h.secrets = s.secrets.WithVariables(h.env)
	return h
}

// openSession opens the task's session, or borrows its parent's.
func (h *Handle) openSession(parent *Handle) (err error) {
	h.borrowed = parent != nil && parent.box == h.box && parent.noNetwork == h.noNetwork &&
		parent.rules.Dir == h.rules.Dir && parent.rules.ReadOnly == h.rules.ReadOnly &&
		slices.Equal(parent.rules.Protected, h.rules.Protected)
	if h.borrowed {
		h.session = parent.session
		h.rules = parent.rules
	} else {
		if parent != nil {
			for _, folder := range []string{parent.rules.Temp, parent.rules.Output} {
				if folder != "" {
					h.rules.Opened = append(h.rules.Opened, folder)
				}
			}
		}
		h.session, err = h.box.backend.Open(backend.Task{Rules: h.rules, NoNetwork: h.noNetwork})
		if err != nil {
			return err
		}
	}
	h.local, _ = h.session.(*confine.Session)
	h.files = h.session.Files()
	return nil
}

// Dir returns the real path of the task's folder, as its commands see it.
func (h *Handle) Dir() string { return h.files.Abs(".") }

// TempDir returns the folder that the task's commands have as TMPDIR.
func (h *Handle) TempDir() string {
	if h.local == nil {
		return h.box.guard.Temp
	}
	return h.local.TempDir()
}

// Baseline returns the scope's, which can be nil.
func (h *Handle) Baseline() Baseline { return h.baseline }

// Writable returns the folders that the task may write. Its own temporary folder,
// whose name differs for each task, is given as "$TMPDIR".
func (h *Handle) Writable() (folders []string) {
	for _, folder := range h.rules.Writable {
		inCopy := h.rules.Copy != nil && paths.Inside(folder, h.rules.Copy.Dir)
		if inCopy || !paths.Inside(folder, h.box.guard.Scratch) {
			folders = append(folders, h.rules.Shown(folder))
		} else if folder == h.TempDir() {
			folders = append(folders, "$TMPDIR")
		}
	}
	return folders
}

// WritesAnywhere reports whether the task may also write outside [Handle.Writable].
func (h *Handle) WritesAnywhere() bool { return h.rules.Anywhere || h.away != nil }

// Withheld returns the names of the secret variables that the model's commands do not get.
func (h *Handle) Withheld() []string { return slices.Clone(h.withheld) }

// Redact replaces each secret in text, the task's own included, by a
// placeholder. It finds their JSON forms too, and keeps JSON valid.
func (h *Handle) Redact(text string) string { return h.redactor().Redact(text) }

// redactor knows the secrets of every .env file that the task has come near so far.
func (h *Handle) redactor() redact.Redactor {
	variables := h.rules.NotedVariables()
	if h.away != nil {
		variables = h.away.notedVariables()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(variables) > h.noted {
		h.secrets = h.secrets.WithVariables(variables[h.noted:])
		h.noted = len(variables)
	}
	return h.secrets
}

// EndProcesses ends what the task has left running, but for the processes that
// were started to be kept. It returns the command lines that had started them.
func (h *Handle) EndProcesses() []string {
	if !h.borrowed {
		return h.session.EndProcesses()
	}
	h.mu.Lock()
	jobs := h.started
	h.started = nil
	h.mu.Unlock()
	var ending sync.WaitGroup
	for _, j := range jobs {
		ending.Go(j.End)
	}
	ending.Wait()
	return nil
}

// Publish makes the temporary files that the texts name outlast the task, in the
// real temporary folder. Give it the task's text, its check and its answer.
func (h *Handle) Publish(texts ...string) error {
	if h.local == nil || h.borrowed {
		return nil
	}
	return h.local.Publish(strings.Join(texts, "\n"))
}

// Close ends the processes that the task left running, but for those started to
// be kept, and removes its temporary files.
func (h *Handle) Close() error {
	if h.borrowed {
		h.EndProcesses()
		return nil
	}
	if h.away != nil {
		defer func() { _ = h.away.here.Close() }()
	}
	return h.session.Close()
}
