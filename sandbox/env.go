package sandbox

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// environment is a list of NAME=value.
type environment []string

func sameVariable(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

func hasName(variable, name string) bool {
	return len(variable) > len(name) && variable[len(name)] == '=' && sameVariable(variable[:len(name)], name)
}

func (e environment) get(name string) string {
	for _, variable := range slices.Backward(e) {
		if hasName(variable, name) {
			return variable[len(name)+1:]
		}
	}
	return ""
}

// without returns a copy that lacks the named variables.
func (e environment) without(names ...string) environment {
	return slices.DeleteFunc(append(make(environment, 0, len(e)+1), e...), func(variable string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return hasName(variable, name) })
	})
}

// with returns a copy in which the given variables replace those of the same name.
func (e environment) with(variables ...string) environment {
	names := make([]string, len(variables))
	for i, variable := range variables {
		names[i], _, _ = strings.Cut(variable, "=")
	}
	return append(e.without(names...), variables...)
}

// unattended stops programs from waiting for a person.
func (e environment) unattended(dir string, sh shell) environment {
	if e.get("SHELL") == "" {
		// bash would otherwise look the account up at each start.
		e = e.with("SHELL=" + sh.path)
	}
	return e.with("PWD="+dir, "TERM=dumb",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "GH_PAGER=cat", "AWS_PAGER=",
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "DEBIAN_FRONTEND=noninteractive")
}

// lookPath finds a program on e's PATH or in the fallback folders. It passes
// over relative entries, which would let a checkout supply the program.
func (e environment) lookPath(name string, fallback ...string) string {
	for _, folder := range append(filepath.SplitList(e.get("PATH")), fallback...) {
		if filepath.IsAbs(folder) {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return path
			}
		}
	}
	return ""
}
