package gate

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"autoclaw/internal/base/text"
)

const (
	maxSize  = 1 << 20 // bytes in a command or a script
	maxDepth = 200     // commands, substitutions, wrappers and scripts inside one another

	// Loops, functions and variables can multiply a command, so work is metered.
	// A unit is about the cost of copying a byte.
	baseBudget    = 8 << 20
	budgetPerByte = 64
	parseCost     = 8 // for each byte
	commandCost   = 32
	diskCost      = 256
	gitCost       = 64 << 10
)

// judge holds the state of one walk through a command.
type judge struct {
	Context
	place
	verdict Verdict
	lifted  bool   // the built-in rules do not apply here
	line    string // the whole command line
	source  string // the text of the command being judged
	script  string // the script that it stands in
	depth   int
	budget  int
	// inWindows is set in PowerShell and cmd, whose patterns the gate does not expand.
	inWindows bool
	rounds    int // how many times the loops around this command repeat it

	vars  map[string]string
	trail []change // every assignment, so that a subshell's can be undone
	args  []string // $1 and on
	funcs map[string]function
	traps []string // to judge when the shell ends, with the variables it has then

	files   map[string][]string // the text that this command line writes, by path
	folders map[string]bool     // the folders that it makes
	reading map[string]bool     // the scripts and functions being walked
	refs    []string            // the paths that fileMark numbers
	ignored map[string]bool     // git's answers

	moves    []move
	searches map[string]search // by the pattern that stands for their names
	entries  int               // how many files were looked at
	real     map[string]string // the task's own folders, with links resolved

	admitted map[string]bool // the scripts read from disk
}

// place is where a command runs.
type place struct {
	dir       string
	remote    bool // on another machine or in a container
	reached   bool // and Context.OtherSide answers for it
	lost      bool // an earlier cd may not have happened
	unchecked bool // nothing has yet tested the last cd
	errexit   bool // set -e
}

type change struct {
	name, old string
	wasSet    bool
}

type function struct {
	body   *syntax.Stmt
	source string
}

func newJudge(c Context, lifted bool) *judge {
	c.Workspace = cmp.Or(c.Workspace, c.Dir)
	if c.History == nil {
		c.History = noHistory{}
	}
	for _, p := range []*string{&c.Dir, &c.SharedCheckout, &c.Workspace, &c.TempDir, &c.Home} {
		if *p != "" {
			*p = filepath.ToSlash(filepath.Clean(*p))
		}
	}
	start := place{dir: cmp.Or(c.Dir, "/"+unknown), remote: c.OtherSide != nil, reached: c.OtherSide != nil}
	return &judge{
		Context: c, place: start, lifted: lifted, budget: baseBudget, rounds: 1,
		vars: map[string]string{}, funcs: map[string]function{}, files: map[string][]string{},
		folders: map[string]bool{}, reading: map[string]bool{}, ignored: map[string]bool{}, admitted: map[string]bool{},
		searches: map[string]search{}, real: map[string]string{},
	}
}

// stop records the first refusal, which ends the walk.
func (j *judge) stop(rule, reason string) {
	if j.verdict.Refused {
		return
	}
	if j.script != "" {
		script := excerpt(strings.TrimPrefix(j.script, j.Dir+"/"))
		reason += " (It is in " + script + ", which was written during this task.)"
	}
	j.verdict = Verdict{Refused: true, Rule: rule, Reason: reason, Command: excerpt(j.source)}
}

// refuse applies a built-in rule.
func (j *judge) refuse(r *rule) {
	if !j.lifted {
		j.stop(r.name, r.reason)
	}
}

func (j *judge) tooComplex(what string) {
	const advice = "Split it into smaller commands, and write large files with a file tool."
	j.stop("too-complex", "It cannot be checked: "+what+". "+advice)
}

// admit checks the size of text from outside, and makes it fit to walk.
func (j *judge) admit(origin, text string) (string, bool) {
	j.source = text
	if len(text) > maxSize {
		j.tooComplex(fmt.Sprintf("it is longer than %d bytes", maxSize))
		return "", false
	}
	// A script earns its budget once, however often it is run.
	if !j.admitted[origin] {
		j.admitted[origin] = true
		j.budget += budgetPerByte * len(text)
	}
	return unmark(text), true
}

// spend meters work, and reports whether the walk goes on.
func (j *judge) spend(units int) bool {
	if j.budget -= units; j.budget < 0 {
		j.tooComplex("it expands to too much")
	}
	return !j.verdict.Refused
}

// enter goes one level deeper and reports whether the walk goes on. Each call is
// paired with leave.
func (j *judge) enter() bool {
	if j.depth++; j.depth > maxDepth {
		j.tooComplex("it is nested too deeply")
	}
	return j.spend(commandCost)
}

func (j *judge) leave() { j.depth-- }

func (j *judge) set(name, value string) {
	old, wasSet := j.vars[name]
	j.trail = append(j.trail, change{name, old, wasSet})
	j.vars[name] = value
}

// subshell walks something whose variables and folder do not outlast it.
func (j *judge) subshell(walk func() string) string {
	mark := len(j.trail)
	place := j.place
	args := j.args
	traps := j.traps
	j.traps = nil
	out := walk()
	for _, trap := range j.traps {
		j.posix(trap, "")
	}
	for _, c := range slices.Backward(j.trail[mark:]) {
		j.vars[c.name] = c.old
		if !c.wasSet {
			delete(j.vars, c.name)
		}
	}
	j.trail = j.trail[:mark]
	j.place = place
	j.args = args
	j.traps = traps
	return out
}

// maybe walks something that may not run, and then forgets what it changed.
func (j *judge) maybe(walk func() string) string {
	mark := len(j.trail)
	dir := j.dir
	out := walk()
	j.spend(len(j.trail) - mark)
	for _, c := range j.trail[mark:] {
		now := j.vars[c.name]
		bothFresh := below(c.old, freshRoot) && below(now, freshRoot)
		if c.old != "" && c.old != now && !bothFresh {
			j.vars[c.name] = derived(now)
		}
	}
	j.lost = j.lost || dir != j.dir
	return out
}

// shell walks a program in a new shell, and returns what it prints.
func (j *judge) shell(dialect Shell, text string, args []string, in string) string {
	return j.subshell(func() string {
		j.args = args
		j.errexit = false
		return j.eval(dialect, text, in)
	})
}

// eval walks a program in the current shell, and returns what it prints.
func (j *judge) eval(dialect Shell, text, in string) string {
	if dialect == POSIX {
		return j.posix(text, in)
	}
	return j.windows(dialect, text)
}

// run judges one simple command with the given input, and returns what it prints.
func (j *judge) run(words []string, in string) string {
	defer j.leave()
	if !j.enter() || len(words) == 0 || !j.spend(len(in)+sizeOf(words)) {
		return ""
	}
	c := newCall(words, in)
	if i := slices.IndexFunc(j.Deny, c.denied); i >= 0 {
		j.stop(RuleDenied, fmt.Sprintf("The operator's denyCommands setting forbids %q.", j.Deny[i]))
		return ""
	}
	if !j.lifted && slices.ContainsFunc(j.Allow, c.startsWith) {
		j.lifted = true
		defer func() { j.lifted = false }()
	}
	if out, ok := j.indirect(c); ok {
		return out
	}
	if !j.lifted {
		j.applyRules(c)
	}
	if text.Among(c.name, "mv ln mount sshfs") || c.name == "git" && c.operand(0) == "mv" {
		j.noteMove(c)
	}
	if out, ok := j.builtin(c); ok {
		return out
	}
	if out, ok := j.interpreter(c); ok {
		return out
	}
	if out, ok := j.unwrap(c); ok {
		return out
	}
	return j.output(c)
}

// indirect handles a command whose first word is not simply a program's name.
func (j *judge) indirect(c *call) (string, bool) {
	if f, ok := j.funcs[c.path]; ok && !j.reading[c.path] {
		args := j.args
		j.args = c.args
		j.reading[c.path] = true
		out := walker{j, f.source}.statement(f.body, c.in)
		j.args = args
		j.reading[c.path] = false
		return out, true
	}
	switch file, isFile := j.referent(c.path); {
	case isFile:
		return j.runScript(POSIX, file, nil, "", false), true
	case strings.HasPrefix(c.path, downloaded):
		j.refuse(&downloadRule)
	case c.path == unknown && len(c.args) > 0 && text.Among(c.args[0], "-rf -fr -Rf -fR"):
		return j.run(append([]string{"rm"}, c.args...), c.in), true
	case c.path == unknown:
		// It may be empty or a wrapper, as in `$SUDO reboot`.
		return j.run(c.args, c.in), true
	case strings.Contains(c.path, "/") || dialectOf(c.path) != POSIX:
		j.runScript(dialectOf(c.path), j.resolve(c.path), c.args, c.in, true)
	}
	return "", false
}

func sizeOf(words []string) int {
	size := len(words)
	for _, w := range words {
		size += len(w)
	}
	return size
}
