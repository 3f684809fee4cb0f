// Package confine is the built-in back end. It runs commands on this machine,
// confined by bubblewrap, Landlock or sandbox-exec.
//
// It turns a task's rules into a plan (plan.go), which the supervisor carries out.
// What a mechanism cannot prevent is watched and put back (watches.go), and a
// command's failure is checked against the same rules to explain it (explain.go).
package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/guard"
	"autoclaw/sandbox/internal/environ"
	"autoclaw/sandbox/internal/proxy"
	"autoclaw/sandbox/internal/supervisor"
)

// Config describes the machine's back end.
type Config struct {
	Guard *guard.Guard
	// Backend names the mechanism. The default is the first that works.
	Backend string
	// ReadOnly, FullAccess and BestEffort are the modes other than the default.
	ReadOnly, FullAccess, BestEffort bool
	NoNetwork, AtOnce                bool
	// Proxy, if set, is the commands' only way to the network.
	Proxy *proxy.Config
	// AllowSockets are real paths, or abstract names that start with "@".
	AllowSockets []string
	AllowSignals bool
	// Output is the folder for tasks' long output. The default is the guard's Scratch.
	Output string

	Shell Shell
	// Environ is what commands start from, and SecretVars name what was left out of it.
	Environ, SecretVars []string
}

// mechanism is a way to confine commands.
type mechanism int

const (
	unconfined mechanism = iota
	// namespaces are made by a supervisor that bubblewrap started.
	namespaces
	// bubblewrapEach starts bubblewrap for each command, where a supervisor cannot make namespaces.
	bubblewrapEach
	landlock
	seatbelt
)

func (m mechanism) String() string {
	return [...]string{"none", "bwrap", "bwrap", "landlock", "seatbelt"}[m]
}

func (m mechanism) mounts() bool { return m == namespaces || m == bubblewrapEach }

// Machine is the back end.
type Machine struct {
	Config
	devNull *os.File
	// best is the configured mechanism, or the first that works.
	best    func() (mechanism, error)
	sockets socketFinder
	caches  sync.Map // from a cache's folder to a func() []string that gives its variables
	// starting bounds the commands that are being prepared. When thousands of tasks
	// start together, the rest wait before they hold a plan here and in the supervisor.
	starting chan struct{}
	// removing bounds the tasks that remove their folders, each of which holds a thread.
	removing chan struct{}
	// inUse has the Output folders of the open sessions.
	inUse sync.Map

	mu    sync.Mutex
	hosts map[hostKind]*host
	tidy  sync.Once
}

// New picks the mechanism, and fails if the settings cannot be enforced.
func New(config Config) (*Machine, error) {
	if !slices.Contains([]string{"", "bwrap", "landlock", "seatbelt"}, config.Backend) {
		return nil, hint.Wrap(fmt.Errorf("unknown sandbox back end %q", config.Backend),
			"set sandboxBackend to bwrap, landlock or seatbelt, or leave it out")
	}
	m := &Machine{Config: config, hosts: map[hostKind]*host{}, starting: make(chan struct{}, 16)}
	m.removing = make(chan struct{}, 4)
	if !canMake(m.Output) {
		m.Output = ""
	}
	m.best = sync.OnceValues(m.pick)
	var err error
	m.devNull, err = os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	supervisor.EndStale(m.Guard.Scratch)
	if err := m.checkSettings(); err != nil {
		_ = m.Close()
		return nil, err
	}
	hideOwnSecrets(config.SecretVars, m.usual() == unconfined)
	return m, nil
}

// canMake reports whether a folder can be written, or made with at most its parent. A container's home often cannot.
func canMake(folder string) bool {
	for range 2 {
		if folder == "" || paths.Exists(folder) {
			break
		}
		folder = filepath.Dir(folder)
	}
	return folder != "" && paths.MayWrite(folder)
}

var errOtherSystem = errors.New("it is for another operating system")

func (m *Machine) pick() (mechanism, error) {
	var failures []string
	for _, candidate := range []struct {
		name, system string
		try          func() (mechanism, error)
	}{
		{"bwrap", "linux", m.tryBubblewrap}, {"landlock", "linux", tryLandlock}, {"seatbelt", "darwin", m.trySeatbelt},
	} {
		if m.Backend != candidate.name && (m.Backend != "" || candidate.system != runtime.GOOS) {
			continue
		}
		err := errOtherSystem
		if candidate.system == runtime.GOOS {
			var found mechanism
			found, err = candidate.try()
			if err == nil {
				return found, nil
			}
		}
		failures = append(failures, candidate.name+": "+err.Error())
	}
	if failures == nil {
		return unconfined, errors.New("this operating system has no sandbox back end")
	}
	return unconfined, fmt.Errorf("no sandbox back end works here (%s)", strings.Join(failures, "; "))
}

func tryLandlock() (mechanism, error) {
	_, err := supervisor.LandlockVersion()
	return landlock, err
}

// mechanismFor returns what confines the commands of a task that is, or is not, read-only and cut off.
func (m *Machine) mechanismFor(readOnly, noNetwork bool) (mechanism, error) {
	tightened := readOnly || noNetwork || m.Proxy != nil
	if m.FullAccess && !tightened {
		return unconfined, nil
	}
	best, err := m.best()
	if err == nil || m.BestEffort && !tightened {
		return best, nil
	}
	return unconfined, &guard.Refusal{Reason: "commands cannot be confined: " + err.Error()}
}

// usual returns the mechanism of a task that adds no restriction of its own.
func (m *Machine) usual() mechanism {
	found, _ := m.mechanismFor(m.ReadOnly, m.NoNetwork)
	return found
}

// checkSettings stops a run whose settings cannot be enforced.
func (m *Machine) checkSettings() error {
	found, err := m.mechanismFor(m.ReadOnly, m.NoNetwork)
	if m.Proxy != nil && !m.NoNetwork && found != namespaces {
		return hint.Wrap(fmt.Errorf("--allow-host cannot be enforced here (back end: %s)", found),
			"it needs bubblewrap with user namespaces, on Linux 5.12 or later; "+
				"otherwise limit the network from outside, or pass --no-network")
	}
	if err != nil {
		remedy := "pass --sandbox danger-full-access to run commands unconfined"
		if m.NoNetwork {
			remedy += ", without --no-network"
		}
		if m.Backend != "" {
			remedy = "unset sandboxBackend to use the first that works, or " + remedy
		}
		return hint.Wrap(errors.New(err.Error()),
			"%s; on Linux, bubblewrap or a kernel with Landlock confines them", remedy)
	}
	if m.ReadOnly || m.FullAccess {
		return nil
	}
	return m.checkHome(found, m.Guard.Dir)
}

// checkHome stops a task that would be free to write the home folder's dot files.
func (m *Machine) checkHome(by mechanism, dir string) error {
	for _, folder := range append([]string{dir}, m.Guard.AddDirs...) {
		if by == landlock && m.Guard.Home != "" && paths.Inside(m.Guard.Home, folder) {
			err := fmt.Errorf("%s is or contains the home folder, "+
				"and Landlock cannot protect the dot files and credentials there", folder)
			return hint.Wrap(err,
				"work in another folder with -C DIR (and --add-dir only folders below home), or install bubblewrap")
		}
	}
	return nil
}

// Name implements backend.Backend.
func (m *Machine) Name() string { return m.usual().String() }

// Warning is set when a best-effort sandbox leaves commands unconfined.
func (m *Machine) Warning() string {
	if m.BestEffort {
		if _, err := m.best(); err != nil {
			return "commands run unconfined: " + err.Error()
		}
	}
	return ""
}

// Abilities are what the usual mechanism enforces for commands.
type Abilities struct {
	Files, Network, PrivateTemp, Signals, Sockets, Copies, AllowList bool
	// Modes is set if the mode, owner and times of every file outside the writable folders are safe.
	Modes bool
	// Monitor is set if writes are judged before they happen.
	Monitor bool
}

// Abilities returns what is enforced.
func (m *Machine) Abilities() Abilities {
	by := m.usual()
	version, _ := supervisor.LandlockVersion()
	files := by != unconfined && !m.FullAccess
	return Abilities{
		Files: files, Network: by != unconfined, AllowList: by == namespaces,
		PrivateTemp: files && by == namespaces,
		Copies:      files && by.mounts(),
		Modes:       files && (by != landlock || m.ReadOnly || by.monitors()),
		Monitor:     files && by.monitors(),
		Signals:     files && (by == seatbelt || version >= supervisor.VersionScopes),
		Sockets:     files && (by != landlock || version >= supervisor.VersionSockets),
	}
}

// Close implements backend.Backend.
func (m *Machine) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.hosts {
		h.close()
	}
	return m.devNull.Close()
}

func (m *Machine) environ() environ.List { return m.Environ }
