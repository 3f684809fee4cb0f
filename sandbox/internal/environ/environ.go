// Package environ edits a process's environment without touching this process's own.
package environ

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// List is a list of NAME=value.
type List []string

func canonical(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func sameName(a, b string) bool { return canonical(a) == canonical(b) }

func hasName(variable, name string) bool {
	return len(variable) > len(name) && variable[len(name)] == '=' && sameName(variable[:len(name)], name)
}

// Get returns a variable's last value, or "".
func (e List) Get(name string) string {
	for _, variable := range slices.Backward(e) {
		if hasName(variable, name) {
			return variable[len(name)+1:]
		}
	}
	return ""
}

// Without returns a copy that lacks the named variables.
func (e List) Without(names ...string) List {
	unwanted := make(map[string]bool, len(names))
	for _, name := range names {
		unwanted[canonical(name)] = true
	}
	return slices.DeleteFunc(append(make(List, 0, len(e)+1), e...), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name != "" && unwanted[canonical(name)]
	})
}

// With returns a copy in which the given variables replace those of the same name.
func (e List) With(variables ...string) List {
	names := make([]string, len(variables))
	for i, variable := range variables {
		names[i], _, _ = strings.Cut(variable, "=")
	}
	return append(e.Without(names...), variables...)
}

// LookPath finds a program on e's PATH or in the fallback folders. It passes
// over relative entries, which would let a checkout supply the program.
func (e List) LookPath(name string, fallback ...string) string {
	for _, folder := range append(filepath.SplitList(e.Get("PATH")), fallback...) {
		if filepath.IsAbs(folder) {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return path
			}
		}
	}
	return ""
}

// Prepend returns a copy in which value stands before a variable's own, so that the latter wins in a list of options.
func (e List) Prepend(name, separator, value string) List {
	if own := e.Get(name); own != "" {
		value += separator + own
	}
	return e.With(name + "=" + value)
}
