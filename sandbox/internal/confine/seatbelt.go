package confine

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"
)

const sandboxExec = "/usr/bin/sandbox-exec"

func (m *Machine) trySeatbelt() (mechanism, error) {
	// It fails inside another sandbox.
	return seatbelt, m.trial(sandboxExec, "-p", "(version 1)(allow default)", "/usr/bin/true")
}

// profile builds sandbox-exec's arguments. Paths go in as parameters, so no
// name can change the profile's meaning. Of two rules that match, the later wins.
type profile struct {
	rules, parameters []string
}

func (f *profile) add(action, filter string, values ...string) {
	for _, value := range values {
		name := fmt.Sprint("P", len(f.parameters)/2)
		f.parameters = append(f.parameters, "-D", name+"="+value)
		f.rules = append(f.rules, fmt.Sprintf("(%s (%s (param %q)))", action, filter, name))
	}
}

// seatbeltArgs returns what to put in front of a command.
func (s *Session) seatbeltArgs(trusted bool) []string {
	f := profile{rules: []string{"(version 1)", "(allow default)"}}
	if s.noNetwork {
		f.rules = append(f.rules, "(deny network*)", "(allow network* (local unix-socket) (remote unix-socket))",
			`(deny network-outbound (literal "/private/var/run/mDNSResponder"))`)
	}
	if !s.rules.Anywhere {
		s.addFileRules(&f)
	}
	if !trusted {
		f.add("deny network-outbound", "literal", s.plan.ClosedSockets...)
	}
	if !trusted && s.plan.ScopeSignals {
		// Each command is a sandbox of its own, so only stop_background_process ends an earlier one.
		f.rules = append(f.rules, "(deny signal)", "(allow signal (target same-sandbox))")
	}
	return slices.Concat([]string{sandboxExec}, f.parameters, []string{"-p", strings.Join(f.rules, "\n"), "--"})
}

func (s *Session) addFileRules(f *profile) {
	r := s.rules
	f.rules = append(f.rules, "(deny file-write*)", "(deny lsopen)", "(deny appleevent-send)",
		`(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx")`+
			` (literal "/dev/dtracehelper") (regex #"^/dev/(fd/|ttys)[0-9]+$"))`,
		// bash 3.2 ignores TMPDIR for here-documents, and first asks whether it may write the folder.
		`(allow file-write* (regex #"^/private/(var/)?tmp/sh-(thd|np)"))`,
		`(allow file-write-data (literal "/private/tmp") (literal "/private/var/tmp"))`)
	if slices.Contains(r.Writable, r.Guard.Temp) {
		// TMPDIR is not /tmp on macOS, but people and models write /tmp all the same.
		f.add("allow file-write*", "subpath", "/private/tmp", "/private/var/tmp")
	}
	f.add("allow file-write*", "subpath", r.Writable...)
	if r.Home != "" {
		f.add("deny file-write*", "regex", "^"+regexp.QuoteMeta(r.Home)+`/\.`)
		f.add("deny file-write*", "subpath", r.HomeDotEntries()...)
	}
	f.add("deny file-write*", "subpath", r.Foreign...)
	f.add("deny file-read* file-write*", "subpath", r.Closed...)
	f.add("allow file-read-metadata", "subpath", r.Closed...)
	f.add("allow file-read*", "subpath", r.Opened...)
	for _, folder := range r.Writable {
		if r.HomeDotEntry(folder) != "" || paths.InsideAny(folder, r.Closed) || paths.InsideAny(folder, r.Foreign) {
			f.add("allow file-write*", "subpath", folder)
		}
	}
	// git init makes the hooks folder, and what it puts there is watched.
	guarded := slices.DeleteFunc(s.guardedPaths().mounted, func(path string) bool {
		return filepath.Base(path) == "hooks" && !paths.Exists(path)
	})
	f.add("deny file-write*", "subpath", guarded...)
	f.add("deny file-write-unlink", "literal", r.Repo.Folders...)
	f.add("deny file-read-data file-write*", "literal", s.closedDotenvs(false)...)
}
