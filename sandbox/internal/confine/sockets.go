package confine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/environ"
)

// socketKind says what reaching a Unix socket allows.
type socketKind int

const (
	// otherSocket is a database's or an application's. It is closed to a read-only task.
	otherSocket socketKind = iota
	// systemSocket answers name lookups, takes logs or reports on services. It is always open.
	systemSocket
	// powerfulSocket runs programs or holds keys.
	powerfulSocket
)

type socket struct {
	path string
	kind socketKind
}

func kindOfSocket(path, temp string) socketKind {
	path = "/" + strings.TrimPrefix(path, temp) // the folders above the temporary one say nothing of a socket
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool {
			return strings.Contains(strings.ToLower(path), part)
		})
	}
	switch {
	case has("/.s.pgsql.", "mysql", "mariadb", "redis", "mongo"):
		return otherSocket
	case has("/run/user/", "docker", "podman", "containerd", "crio", "buildkit", "kubelet", "libvirt", "/lxd", "/incus",
		"snapd", "tmux", "/screen/", "/screens/", "/uscreens/", "/.screen/", "zellij", "/ssh-", "agent", "keyring",
		"/gnupg", "/.x11-unix/", "/.ice-unix/", "wayland", "/dbus-", "emacs", "nvim", "vscode", "kitty", "wezterm",
		"supervisor", "/.pm2/", "tailscale", "/io.systemd.credentials"):
		return powerfulSocket
	case has("/run/systemd/", "/run/dbus/", "/nscd/", "/nslcd/", "/sss/", "/winbindd", "/avahi-daemon/", "/dev/log",
		"/run/udev/", "mdnsresponder"):
		return systemSocket
	}
	return otherSocket
}

// socketFinder lists the machine's sockets. Tasks that start together share a list.
type socketFinder struct {
	mu      sync.Mutex
	found   []socket
	expires time.Time
}

func (f *socketFinder) list(env environ.List, temp string) []socket {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Now().After(f.expires) {
		f.found = findSockets(env, temp)
		f.expires = time.Now().Add(100 * time.Millisecond)
	}
	return f.found
}

func findSockets(env environ.List, temp string) (found []socket) {
	seen := map[string]bool{}
	add := func(path string, kind socketKind) {
		if seen[path] || !filepath.IsAbs(path) {
			return
		}
		seen[path] = true
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
			found = append(found, socket{paths.Real(path), kind})
		}
	}
	// The kernel lists only this network's sockets, and not those that were handed to a container.
	for _, name := range []string{
		"SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST", "BUILDKIT_HOST", "TMUX", "DBUS_SESSION_BUS_ADDRESS",
		"GPG_AGENT_INFO", "NVIM", "VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE", "KITTY_LISTEN_ON", "SWAYSOCK",
		"I3SOCK",
	} {
		if value := env.Get(name); strings.Contains(value, "/") {
			path, _, _ := strings.Cut(value[strings.Index(value, "/"):], ",")
			add(filepath.Clean(path), powerfulSocket)
		}
	}
	for _, path := range []string{
		"/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock",
		fmt.Sprintf("/tmp/tmux-%d/default", os.Getuid()), filepath.Join(env.Get("HOME"), ".docker/run/docker.sock"),
	} {
		add(path, powerfulSocket)
	}
	for _, path := range []string{"/run/postgresql/.s.PGSQL.5432", "/tmp/.s.PGSQL.5432", "/run/mysqld/mysqld.sock"} {
		add(path, otherSocket)
	}
	table, _ := paths.Patiently(os.ReadFile, "/proc/net/unix")
	runtimeDir := env.Get("XDG_RUNTIME_DIR")
	for line := range strings.Lines(string(table)) {
		i := strings.Index(line, " /")
		if i < 0 {
			continue
		}
		path := strings.TrimSuffix(line[i+1:], "\n")
		kind := kindOfSocket(path, temp)
		if kind == otherSocket && filepath.Dir(path) == runtimeDir && filepath.Base(path) == "bus" {
			kind = powerfulSocket
		}
		add(path, kind)
	}
	return found
}

// sockets returns the sockets that the task may not reach, and those that it may.
// They are the ones that exist now: the servers that the task starts are its own.
func (s *Session) sockets() (closed, open []string) {
	m := s.machine
	r := s.rules
	for _, found := range m.sockets.list(m.environ(), m.Guard.Temp) {
		switch {
		case s.by.mounts() && r.IsClosed(found.path):
		case s.mayReach(found):
			open = append(open, found.path)
		case !slices.Contains(closed, found.path):
			closed = append(closed, found.path)
		}
	}
	return closed, open
}

func (s *Session) mayReach(found socket) bool {
	return found.kind == systemSocket || found.kind == otherSocket && !s.rules.ReadOnly ||
		paths.InsideAny(found.path, s.machine.AllowSockets)
}

// isClosedSocket also covers the sockets that the kernel does not list by their
// path: those bound by a relative name, and those handed to a container.
func (s *Session) isClosedSocket(path string) bool {
	if slices.Contains(s.plan.ClosedSockets, path) {
		return true
	}
	if s.mayReach(socket{path, kindOfSocket(path, s.machine.Guard.Temp)}) {
		return false
	}
	// One that is younger than the task, or lies where it works, may be its own.
	born, err := paths.Birth(path)
	return err == nil && born.Before(s.opened.Add(-paths.ClockTick)) && !paths.Inside(path, s.rules.Dir) &&
		!s.rules.IsOverlaid(path)
}
