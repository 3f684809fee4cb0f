// Package gate judges a shell command before it runs, and refuses those that
// destroy data or machines. It parses the command and looks at what would run,
// never at quoted data. It catches mistakes; the sandbox is the boundary.
//
// The gate walks a command as a shell would, without running it. It follows
// variables, the current folder, pipes and the files that the command writes,
// unwraps programs that run other programs, and holds each simple command that
// it reaches against a table of rules.
package gate

import (
	"slices"
	"strings"
	"time"
)

// Shell names the language that a command is written in.
type Shell int

// The shells that the gate can parse.
const (
	POSIX Shell = iota // sh, bash and their relatives
	PowerShell
	Cmd
)

// Context is what the gate knows about the place where a command would run.
type Context struct {
	Shell Shell
	// Dir is the folder in which the command starts, and Workspace the task's
	// folder where that differs. Both are absolute.
	Dir, Workspace string
	// TempDir is the temporary folder and Home the user's home folder.
	TempDir, Home string
	// Allow and Deny hold command prefixes, such as "git push". Deny wins.
	Allow, Deny []string
	// AllowDangerous lifts the built-in rules. Deny still holds.
	AllowDangerous bool
	// Since is when the task began. A script changed since then is judged by its
	// text; an older one is the operator's. If zero, every script is judged.
	Since time.Time
}

// Verdict is the gate's answer. The zero value allows the command.
type Verdict struct {
	Refused bool
	// Rule names the rule that refused. It is [RuleDenied] for Context.Deny.
	Rule string
	// Reason says why, and what to do instead, in words for the model.
	Reason string
	// Command is the part of the command line that was refused.
	Command string
}

// RuleDenied is the rule of a refusal that comes from Context.Deny. Unlike the
// others it is the operator's decision, so nobody should be asked to overrule it.
const RuleDenied = "deny-commands"

// String gives the verdict as one line.
func (v Verdict) String() string {
	if !v.Refused {
		return "allowed"
	}
	return "refused `" + v.Command + "` (" + v.Rule + "): " + v.Reason
}

// Judge gives the verdict on a command line. It runs no part of the command,
// though it may read a script or ask git whether a folder is ignored. It is safe
// for concurrent use.
func Judge(command string, c Context) Verdict {
	lifted := c.AllowDangerous || slices.Contains(c.Allow, strings.TrimSpace(command))
	if lifted && len(c.Deny) == 0 {
		return Verdict{}
	}
	j := newJudge(c, lifted)
	if text, ok := j.admit("", command); ok {
		j.shell(c.Shell, text, nil, "")
	}
	return j.verdict
}
