package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/shellcmd"
	"autoclaw/internal/base/text"
	"autoclaw/sandbox/backend"
	"autoclaw/sandbox/guard"
)

// Act is what the sandbox stopped.
type Act int

// The acts. With NoAct, a note is only a hint.
const (
	NoAct Act = iota
	Read
	Write
	Connect
)

// Cause is how the sandbox made a command fail. Where the monitor has not seen it,
// it is worked out from the command's errors, and checked against the task's rules.
type Cause struct {
	Note    string
	Stopped Act
}

func likely(stopped Act, reason string) Cause {
	return Cause{"The sandbox is the likely cause: " + reason + ".", stopped}
}

// report is a command and what it printed.
type report struct {
	line, output string
	lower        string // the output in lower case
	failed       bool
}

func says(output string, phrases ...string) bool { return text.ContainsAny(output, phrases...) }

func saysReadOnly(text string) bool { return says(text, "read-only file system", "erofs") }

func saysDenied(text string) bool {
	return saysReadOnly(text) || says(text, "permission denied", "operation not permitted", "eacces", "eperm",
		"resource busy", "readonly database", "accessdenied")
}

// Explain says how the sandbox affected a command that has ended. One that exits
// 0 may have met it too, as in: echo x > ../out; echo done.
func (s *Session) Explain(ended backend.Process, line, output string, code int) Cause {
	if s.by == unconfined {
		return Cause{}
	}
	r := report{line: line, output: output, lower: strings.ToLower(output), failed: code != 0}
	if s.rules.Anywhere {
		return s.explainNetwork(r) // nothing else is confined
	}
	named := sync.OnceValue(func() []string { return s.rules.Locate(line, guard.Words(line)) })
	seen := s.stops.take(ended.(process).Tag(), named)
	explainSeen := func(report) Cause {
		if seen.Stopped < Write {
			return Cause{} // the output may show more
		}
		return seen
	}
	for _, explain := range []func(report) Cause{
		s.explainSocket, s.explainNetwork, s.explainPrivileges, explainSeen, s.explainSignal, s.explainFiles,
		s.explainCredentials, s.explainHidden, s.explainInterruption,
	} {
		if cause := explain(r); cause.Note != "" && cause.Stopped >= seen.Stopped {
			return cause
		}
	}
	return seen
}

// explainHidden covers what no monitor sees, of a command that hides its errors: a
// closed file, and under Landlock the network. It goes by what the command names.
func (s *Session) explainHidden(r report) Cause {
	cutOff := s.noNetwork && s.by == landlock
	if !cutOff && !says(r.line, "2>", "&>") {
		return Cause{}
	}
	for _, words := range shellcmd.Calls(r.line) {
		operands := words[1:]
		isAddress := func(word string) bool {
			return says(word, "://", "localhost", "127.0.0.1") && !says(word, "file://")
		}
		transfers := words[0] != "git" || slices.Contains(operands, "clone") || slices.Contains(operands, "ls-remote")
		if cutOff && isAmong(words[0], "curl wget git") && transfers && slices.ContainsFunc(operands, isAddress) {
			return likely(Connect, s.describeNetwork())
		}
		if !isAmong(words[0], "cat source cp grep head tail tar jq awk sed cut base64") && words[0] != "." {
			continue
		}
		for _, path := range s.rules.Locate(r.line, operands) {
			if err := s.rules.CheckRead(path); err != nil && paths.Exists(path) && !paths.Inside(path, "/proc") {
				return likely(Read, err.Error())
			}
		}
	}
	return Cause{}
}

func (s *Session) explainInterruption(r report) Cause {
	if !s.by.monitors() || !says(r.lower, "interrupted system call") {
		return Cause{}
	}
	return likely(NoAct, "a signal interrupted a call while it was being checked; the call did nothing, "+
		"and can be tried again")
}

func (s *Session) describeNetwork() string {
	if s.noNetwork {
		return "the network is off (--no-network)"
	}
	return "with --allow-host, only a program that uses $HTTPS_PROXY or $HTTP_PROXY gets a connection"
}

func describeClosedSocket(path string) string {
	return "the socket " + path + " is closed; the operator can open it with --allow-socket"
}

const (
	fullAccessLifts = "; only --sandbox danger-full-access lifts that"
	systemStays     = "commands cannot change the system's packages or users" + fullAccessLifts
	signalsStop     = "commands can signal only the processes that the task started; " +
		"the operator can allow more with --allow-signals"
)

func (s *Session) explainNetwork(r report) Cause {
	if hosts := s.proxy.TakeRefused(r.output); len(hosts) > 0 {
		cause := Cause{Note: "The sandbox refused to connect to " + strings.Join(hosts, ", ") +
			"; the operator can allow a host with --allow-host."}
		isNamed := func(host string) bool { return strings.Contains(r.line, strings.Split(host, ":")[0]) }
		if r.failed || slices.ContainsFunc(hosts, isNamed) {
			cause.Stopped = Connect
		}
		return cause
	}
	unreachable := says(r.lower, "network is unreachable", "could not resolve", "name resolution",
		"name or service not known", "getaddrinfo", "eai_again", "enotfound", "enetunreach", "unknownhostexception")
	// The task's own server may be what refuses.
	refused := says(r.lower, "connection refused", "econnrefused", "failed to connect", "couldn't connect", "dial tcp")
	stopped := NoAct
	if unreachable {
		stopped = Connect
	}
	if !r.failed || !unreachable && !refused || !s.plan.OwnNetwork {
		return Cause{}
	}
	return likely(stopped, s.describeNetwork())
}

func (s *Session) explainPrivileges(r report) Cause {
	runs := func(programs ...string) bool {
		return slices.ContainsFunc(guard.Words(r.line), func(word string) bool {
			return slices.Contains(programs, filepath.Base(word))
		})
	}
	switch {
	case !r.failed:
	case says(r.lower, "no new privileges", "must be setuid", "must be owned by uid 0", "is owned by uid 65534"):
		return likely(Write, "commands cannot gain privileges"+fullAccessLifts)
	case os.Geteuid() != 0:
	case !saysDenied(r.lower) && !says(r.lower, "cannot lock", "unable to lock", "read only", "superuser"):
	case runs("runuser", "su", "sudo", "setpriv", "gosu", "chroot", "mount", "pg_ctlcluster"):
		return likely(Write, "commands cannot become another user, or use root's other privileges"+fullAccessLifts)
	case runs(strings.Fields(systemTools)...):
		return likely(Write, systemStays)
	}
	return Cause{}
}

func (s *Session) explainSignal(r report) Cause {
	if !s.plan.ScopeSignals || !s.machine.Abilities().Signals || !says(r.lower, "not permitted") {
		return Cause{}
	}
	for line := range strings.Lines(r.lower) {
		if says(line, "not permitted") && (says(line, "kill", "signal") || says(r.line, "kill") && !says(line, "/")) {
			return likely(Write, signalsStop)
		}
	}
	return Cause{}
}

func (s *Session) explainSocket(r report) Cause {
	if !saysDenied(r.lower) && (!r.failed || !says(r.lower, "connect", "socket", "no server")) {
		return Cause{}
	}
	for _, path := range s.plan.ClosedSockets {
		// Clients name a socket by another link to its folder, or only by what it is.
		name := filepath.Base(path)
		isAgent := path == paths.Real(s.env.Get("SSH_AUTH_SOCK")) && says(r.lower, "agent")
		isBus := name == "bus" && says(r.lower, " bus")
		if says(r.output, path) || strings.Contains(name, ".") && says(r.output, name) || isAgent || isBus ||
			says(r.line, path) {
			return likely(Write, describeClosedSocket(path))
		}
	}
	return Cause{}
}

// explainCredentials covers the programs that do not say which file they could not read.
func (s *Session) explainCredentials(r report) Cause {
	if !r.failed {
		return Cause{}
	}
	home := s.rules.Guard.Home
	for name, phrases := range map[string][]string{
		".ssh":   {"permission denied (publickey", "host key verification failed"},
		".aws":   {"unable to locate credentials"},
		".npmrc": {"eneedauth", "e401"},
	} {
		path := paths.RealChild(home, name)
		if err := s.rules.CheckRead(path); err != nil && says(r.lower, phrases...) && paths.Exists(path) {
			return likely(Read, err.Error())
		}
	}
	return Cause{}
}
