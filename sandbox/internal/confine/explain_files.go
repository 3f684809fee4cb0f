package confine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/guard"
)

// explainFiles looks for a path that an error names, and that the rules refuse.
func (s *Session) explainFiles(r report) Cause {
	if !saysDenied(r.lower) && (!r.failed || !says(r.lower, "no such file")) {
		return Cause{}
	}
	const mostLines = 50
	named := s.rules.Locate(r.line, guard.Words(r.line))
	var best Cause
	count := 0
	for line := range strings.Lines(r.output) {
		lower := strings.ToLower(line)
		if count == mostLines || !saysDenied(lower) && !says(lower, "no such file") {
			continue
		}
		count++
		words := operands(line)
		if cause := s.explainOriginal(words, lower); cause.Note != "" {
			return cause
		}
		suspects := s.rules.Locate(r.line, words)
		if says(lower, "resource busy") {
			suspects = append(suspects, s.guardedAmong(named)...) // sed -i names only its temporary file
		}
		for _, path := range suspects {
			// After a success, only what the command meant to do counts. Tools try
			// their caches in passing, and the output may be a log of other errors.
			if !r.failed && !slices.Contains(named, path) && !isScriptError(line, r.line) {
				continue
			}
			if cause := s.explainPath(path, lower, r.line); cause.Stopped > best.Stopped || best.Note == "" {
				best = cause
			}
		}
	}
	if best.Note != "" || !r.failed || !saysReadOnly(r.lower) || s.by == landlock && !s.rules.ReadOnly {
		return best
	}
	if s.rules.ReadOnly {
		return likely(Write, s.rules.CheckWrite(s.rules.Dir).Error())
	}
	return likely(Write, "commands may write only in "+s.rules.Shown(s.rules.Dir)+
		" and $TMPDIR; the operator can allow a folder with --add-dir")
}

// operands returns what may be paths in an error such as "cp: cannot create 'a b': Permission denied".
func operands(line string) (found []string) {
	const quotes = "'\"`‘’"
	isQuote := func(c rune) bool { return strings.ContainsRune(quotes, c) }
	for i, part := range strings.FieldsFunc(" "+strings.ReplaceAll(line, "n't ", " "), isQuote) {
		if i%2 == 1 {
			found = append(found, part)
		}
	}
	parts := strings.Split(strings.TrimSpace(line), ": ")
	for i, part := range parts {
		switch {
		case i == 0 && len(parts) > 2 && !strings.Contains(part, " "): // the program
		case strings.ContainsFunc(part, isQuote):
		case i > 0 && i < len(parts)-1 && !strings.Contains(part, " ") && strings.Trim(part, "0123456789") != "":
			found = append(found, part)
		default:
			for _, word := range guard.Words(part) {
				if strings.Contains(word, "/") || strings.HasPrefix(word, ".") && len(word) > 1 {
					found = append(found, word)
				}
			}
			if name, ok := strings.CutPrefix(part, "cannot create "); ok { // dash
				found = append(found, name)
			}
		}
	}
	return found
}

// isScriptError reports whether a line is the error of the shell, or of a script that the command names.
func isScriptError(line, command string) bool {
	script, rest, _ := strings.Cut(line, ": ")
	place, _, _ := strings.Cut(strings.TrimPrefix(rest, "line "), ": ")
	isShell := filepath.Base(script) == "bash" || filepath.Base(script) == "sh"
	return place != "" && strings.Trim(place, "0123456789") == "" && (isShell || strings.Contains(command, script))
}

// guardedAmong returns the paths that are mounted read-only inside a writable folder.
func (s *Session) guardedAmong(list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(path string) bool {
		return !paths.Exists(path) || !paths.InsideAny(path, s.rules.Writable)
	})
}

// explainOriginal explains a write to the original of a private copy that lies elsewhere.
func (s *Session) explainOriginal(words []string, errorLine string) Cause {
	private := s.rules.Copy
	inOriginal := func(word string) bool { return paths.Inside(word, private.Of) && !paths.Inside(word, private.Dir) }
	if private == nil || s.rules.ShowsCopy || !saysDenied(errorLine) || !slices.ContainsFunc(words, inOriginal) {
		return Cause{}
	}
	return likely(Write, describeOriginal(private))
}

func describeOriginal(private *guard.Copy) string {
	return private.Of + " is read-only; the task works in its private copy, " + private.Dir + " (--isolate)"
}

// isWrite reports whether an error about a path is that of a write, as far as its words and the command show.
func isWrite(path, errorLine, command string) bool {
	if saysReadOnly(errorLine) || says(errorLine, "cannot create", "cannot remove", "cannot move", "cannot touch",
		"changing permissions", "tee: ", "for writing") {
		return true
	}
	for _, redirected := range strings.Split(command, ">")[1:] {
		if words := guard.Words(redirected); len(words) > 0 && filepath.Base(words[0]) == filepath.Base(path) {
			return true
		}
	}
	return false
}

// explainPath explains an error about a path, if the rules account for it.
func (s *Session) explainPath(path, errorLine, command string) Cause {
	r := s.rules
	if paths.InsideAny(path, []string{"/proc", "/sys", "/dev"}) && !paths.InsideAny(path, r.Writable) {
		return Cause{}
	}
	exists := paths.Exists(r.Actual(path))
	writes := isWrite(path, errorLine, command)
	refusal := r.CheckWrite(path)
	if closed := r.CheckRead(path); closed != nil {
		switch {
		case writes && saysDenied(errorLine):
			return likely(Write, cmp.Or(refusal, closed).Error())
		case exists:
			return likely(Read, closed.Error())
		}
		return Cause{}
	}
	if !exists && r.IsOverlaid(path) && says(errorLine, "no such file") && !writes {
		return Cause{Note: "Tasks that run at once do not see each other's files in " + r.Guard.Temp +
			", unless the text of the task that makes one names it; the operator can share the folder with --add-dir."}
	}
	// Mounts have errors of their own. Landlock's look like those of a file's permissions.
	sure := saysReadOnly(errorLine) || says(errorLine, "resource busy", "readonly database")
	if !saysDenied(errorLine) || !sure && s.by.mounts() {
		return Cause{}
	}
	existing := nearestExisting(path)
	permitted := paths.MayWrite(existing) && paths.MayRead(existing)
	if refusal == nil && r.IsOverlaid(path) {
		_, refusal = r.Overlay()
	}
	switch {
	case refusal == nil && s.by == landlock && s.ownTemp && exists && permitted && s.isSharedTemp(path):
		return likely(NoAct, "a command cannot read a file that it has just made directly in "+r.Guard.Temp+
			", because credentials lie below that; use $TMPDIR, or read it in the next command")
	case refusal == nil, !sure && !permitted:
		return Cause{}
	case !sure && exists && !writes && isScriptError(errorLine, strings.ToLower(command)) &&
		startsCommand(path, command):
		return Cause{} // it is no program
	case !permitted && !r.ReadOnly:
		return Cause{Note: describeUnpermitted(existing), Stopped: Write}
	}
	return likely(Write, refusal.Error())
}

func nearestExisting(path string) string {
	for !paths.Exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}

func describeUnpermitted(path string) string {
	return "This user may not write " + path + ", with or without the sandbox."
}

// startsCommand reports whether a command line runs the file.
func startsCommand(path, line string) bool {
	for _, command := range strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(";&|(\n", c) }) {
		if words := guard.Words(command); len(words) > 0 && filepath.Base(words[0]) == filepath.Base(path) {
			return true
		}
	}
	return false
}

func (s *Session) isSharedTemp(path string) bool {
	r := s.rules
	return paths.Inside(path, r.Guard.Temp) && !paths.InsideAny(path, []string{r.Dir, r.Temp})
}
