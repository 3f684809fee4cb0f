package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/backend"
	"autoclaw/sandbox/remote"
)

// RunInBackend is the back end's name for a task that has Scope.RunIn.
const RunInBackend = "run-in"

// otherSide is what a task and its subagents know of the place where they run.
type otherSide struct {
	*remote.Session
	// here is the task's handle on this machine, for its hooks, its skills and its long output.
	here *Handle

	mu sync.Mutex
	// written and moved are the fields of a [Written].
	written map[string]bool
	moved   bool
	// dotenvs has the folders whose .env files have been read, and variables what they held.
	dotenvs   map[string]bool
	variables []string
}

// CheckRunIn refuses a scope whose limits could not be kept on the other side.
func (s *Sandbox) CheckRunIn(scope Scope) error {
	var limit string
	switch {
	case scope.RunIn == "":
		return nil
	case s.config.Mode == ReadOnly || scope.ReadOnly:
		limit = "a read-only sandbox, or --plan,"
	case s.config.NoNetwork || scope.NoNetwork:
		limit = "--no-network"
	case len(s.config.AllowHosts) > 0:
		limit = "--allow-host"
	case scope.Copy != nil:
		limit = "--isolate"
	case len(scope.Protected) > 0:
		limit = "--protect"
	default:
		return nil
	}
	return hint.Wrap(fmt.Errorf("%s cannot work with --run-in, where the other side is the boundary", limit),
		"leave one of them out, and set that limit on the other side")
}

// openOtherSide is Open for a scope that has RunIn.
func (s *Sandbox) openOtherSide(scope Scope) (*Handle, error) {
	if err := s.CheckRunIn(scope); err != nil {
		return nil, err
	}
	h := s.newHandle(scope)
	h.withheld = nil // None of this machine's variables go there.
	h.borrowed = scope.Parent != nil && scope.Parent.away != nil
	if h.borrowed {
		h.away = scope.Parent.away
	} else if err := h.connect(scope); err != nil {
		return nil, err
	}
	h.rules = h.away.here.rules
	h.session = h.away.Session
	h.files = awayFiles{h.away.Files(), h.away.here}
	return h, nil
}

func (h *Handle) connect(scope Scope) error {
	here, err := h.box.Open(Scope{Env: scope.Env, Since: scope.Since, Instruction: scope.RunIn})
	if err != nil {
		return err
	}
	session, err := remote.Open(remote.Config{
		Command: scope.RunIn, Dir: scope.Dir, Cancel: scope.Cancel,
		LocalDir: here.Dir(), Environ: h.box.environ.Without(here.withheld...),
	})
	if err != nil {
		_ = here.Close()
		err = fmt.Errorf("--run-in: %w", err)
		return hint.Wrap(err, "`echo pwd | (%s sh)` must work, and ask nothing", scope.RunIn)
	}
	h.away = &otherSide{Session: session, here: here, written: map[string]bool{}, dotenvs: map[string]bool{}}
	if known := scope.Written; known != nil {
		maps.Copy(h.away.written, known.Paths)
		h.away.moved = known.Moved
	}
	return nil
}

// RunsElsewhere reports whether the task has Scope.RunIn, and names the shell there.
func (h *Handle) RunsElsewhere() (shell string, elsewhere bool) {
	if h.away == nil {
		return "", false
	}
	return h.away.Shell, true
}

// Here returns the task's handle on this machine. It is h itself without Scope.RunIn.
func (h *Handle) Here() *Handle {
	if h.away == nil {
		return h
	}
	return h.away.here
}

// OtherSide returns the connection of a task that has Scope.RunIn, or nil.
func (h *Handle) OtherSide() *remote.Session {
	if h.away == nil {
		return nil
	}
	return h.away.Session
}

// Written is what the gate knows of a task's files on the other side. A resume must not forget it.
type Written struct {
	// Paths has each path that the task's calls named for writing, with true for one that was absent.
	Paths map[string]bool `json:"paths,omitempty"`
	// Moved is set once a command may have put old files under a new name.
	Moved bool `json:"moved,omitempty"`
}

// Written returns what to give a resume as Scope.Written, or nil. To keep the journal
// small, it leaves out the deepest paths of a task that has written very many.
func (h *Handle) Written() *Written {
	const maxPaths = 200
	o := h.away
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.written) == 0 && !o.moved {
		return nil
	}
	names := slices.SortedFunc(maps.Keys(o.written), func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
	})
	written := &Written{Paths: map[string]bool{}, Moved: o.moved}
	for _, name := range names[:min(len(names), maxPaths)] {
		written.Paths[name] = o.written[name]
	}
	return written
}

// noteWrites remembers what a call is about to write, for the gate.
func (o *otherSide) noteWrites(names []string) {
	for _, name := range names {
		name = o.Files().Abs(name)
		_, err := o.Files().Stat(name)
		o.mu.Lock()
		o.written[name] = o.written[name] || errors.Is(err, fs.ErrNotExist)
		o.mu.Unlock()
	}
}

// noteSecrets reads the .env files that a call may show: those near the top of
// the task's folder and of each that it changes to, and those that it names.
func (o *otherSide) noteSecrets(e Effects) {
	words := strings.FieldsFunc(e.Command, func(r rune) bool { return strings.ContainsRune(" \t\n'\";&|<>()=", r) })
	folders := []string{"."}
	for i, word := range words {
		if i > 0 && words[i-1] == "cd" {
			folders = append(folders, word)
		}
	}
	for _, name := range slices.Concat(words, e.Reads) {
		if dotenv.IsFile(name) {
			folders = append(folders, path.Dir(name))
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.moved = o.moved || slices.ContainsFunc(words, func(word string) bool { return word == "mv" || word == "ln" })
	for _, folder := range folders {
		folder = o.Files().Abs(folder)
		if !o.dotenvs[folder] {
			o.dotenvs[folder] = o.readDotenvs(folder) == nil
		}
	}
}

func (o *otherSide) readDotenvs(folder string) error {
	names, err := o.Dotenvs(folder)
	for _, name := range names {
		if !dotenv.IsFile(name) {
			continue
		}
		data, _ := o.Files().ReadFile(name) // What cannot be read cannot be shown either.
		for _, entry := range dotenv.Parse(data) {
			o.variables = append(o.variables, entry.Name+"="+entry.Value)
		}
	}
	return err
}

// notedVariables is guard.Rules.NotedVariables for the other side.
func (o *otherSide) notedVariables() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clip(o.variables)
}

// Made implements gate.OtherSide.
func (o *otherSide) Made(name string) bool {
	o.mu.Lock()
	made := o.written[name] && !o.moved
	o.mu.Unlock()
	if made {
		return true
	}
	_, err := o.Files().Stat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// Script implements gate.OtherSide.
func (o *otherSide) Script(name string) ([]byte, bool) {
	o.mu.Lock()
	_, written := o.written[name]
	o.mu.Unlock()
	if !written {
		return nil, false
	}
	data, err := o.Files().ReadFile(name)
	return data, err == nil
}

// awayFiles are the other side's, but for those that autoclaw itself names to
// the model: skills, and the files that hold long output.
type awayFiles struct {
	backend.Files
	here *Handle
}

func (f awayFiles) source(name string) backend.Files {
	rules := f.here.rules
	for prefix := range rules.Guard.Mounts {
		if strings.HasPrefix(name, prefix) {
			return f.here.files
		}
	}
	own := slices.Concat(rules.Guard.Readable, []string{
		rules.Output, f.here.Abs(".autoclaw/skills"), f.here.Abs(".agents/skills"),
	})
	if paths.InsideAny(name, own) {
		if _, err := os.Stat(name); err == nil {
			return f.here.files
		}
	}
	return f.Files
}

func (f awayFiles) Abs(name string) string                     { return f.source(name).Abs(name) }
func (f awayFiles) Open(name string) (fs.File, error)          { return f.source(name).Open(name) }
func (f awayFiles) Stat(name string) (fs.FileInfo, error)      { return f.source(name).Stat(name) }
func (f awayFiles) ReadDir(name string) ([]fs.DirEntry, error) { return f.source(name).ReadDir(name) }
func (f awayFiles) ReadFile(name string) ([]byte, error)       { return f.source(name).ReadFile(name) }
func (f awayFiles) Tree(name string) (fs.FS, error)            { return f.source(name).Tree(name) }
