package confine

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/environ"
	"autoclaw/sandbox/internal/monitor"
)

// tmux and LibreOffice run one instance for each user, and find it at a fixed place.

// withOwnInstances gives them a place in the task's temporary folder.
func (s *Session) withOwnInstances(env environ.List) environ.List {
	r := s.rules
	profile := filepath.Join(cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(r.Guard.Home, ".config")), "libreoffice")
	if env.Get("UserInstallation") == "" && !paths.InsideAny(profile, r.Guard.AddDirs) {
		own := url.URL{Scheme: "file", Path: filepath.Join(r.Temp, ".libreoffice")}
		env = env.With("UserInstallation=" + own.String())
	}
	if !s.writesTmp() {
		env = env.With("OSL_SOCKET_PATH=" + r.Temp)
	}
	if s.needsOwnTmux(env) {
		env = env.With("TMUX_TMPDIR=" + r.Temp)
	}
	return env
}

// needsOwnTmux reports whether tmux could not start a server in its usual folder. While the user's own
// runs there, a command must be refused: it would otherwise be told that there are no sessions.
func (s *Session) needsOwnTmux(env environ.List) bool {
	folder := paths.Real(cmp.Or(env.Get("TMUX_TMPDIR"), "/tmp"))
	usual := filepath.Join(folder, fmt.Sprint("tmux-", os.Getuid()), "default")
	if !paths.Exists(usual) {
		return !paths.InsideAny(folder, s.rules.Writable)
	}
	// A server leaves its socket behind.
	table, err := paths.Patiently(os.ReadFile, "/proc/net/unix")
	return err == nil && !strings.Contains(string(table), " "+usual+"\n")
}

// answerProbe steers LibreOffice where /tmp cannot be written. It takes OSL_SOCKET_PATH only if it
// is told so, which Landlock does not do, while its launcher, which writes nothing there, then gives up.
func answerProbe(call *monitor.Call) syscall.Errno {
	switch {
	case call.Path != "/tmp" && call.Path != "/var/tmp":
	case isProgram(call, "soffice"):
		return syscall.EROFS
	case isProgram(call, "oosplash"):
		return monitor.Done
	}
	return monitor.Proceed
}

// writesTmp reports whether commands can write /tmp, which some programs use whatever TMPDIR says.
func (s *Session) writesTmp() bool { return paths.InsideAny(paths.Real("/tmp"), s.rules.Writable) }
