package shellcmd

import (
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"autoclaw/internal/base/text"
)

// IsPOSIX reports whether the shell of that name takes sh's syntax.
func IsPOSIX(shell string) bool {
	return !text.Among(strings.TrimSuffix(strings.ToLower(shell), ".exe"), "powershell pwsh cmd fish")
}

// IsEmpty reports whether a command has only white space and comments.
func IsEmpty(command string) bool {
	file, err := parse(command)
	return err == nil && len(file.Stmts) == 0
}

// OnlyPrintsFailure reports whether a command ends in `|| echo ...`, and has no other way to fail.
func OnlyPrintsFailure(command string) bool {
	file, err := parse(command)
	if err != nil || len(file.Stmts) == 0 || strings.Contains(command, "exit") {
		return false
	}
	last := file.Stmts[len(file.Stmts)-1]
	if len(file.Stmts) > 1 {
		// With `set -e`, or a sourced file that may hold it, the earlier commands count too.
		earlierCount := slices.ContainsFunc(strings.Fields(command), func(word string) bool {
			return text.Among(word, "set source . exec trap")
		})
		return !earlierCount && len(last.Redirs) == 0 && onlyPrints(last)
	}
	list, ok := last.Cmd.(*syntax.BinaryCmd)
	return ok && list.Op == syntax.OrStmt && onlyPrints(list.Y)
}

func onlyPrints(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && !statement.Negated && len(call.Args) > 0 && text.Among(words(call)[0], "echo printf")
}

// filters pass their input on, and exit 0 whatever became of its source.
const filters = "tee tail head cat less more sort uniq cut tr wc nl column fold ts sed"

// HiddenExit returns the filter at the end of a pipeline whose exit code decides
// that of the command, or "" if there is none or pipefail is set.
func HiddenExit(command string) string {
	file, err := parse(command)
	if err != nil || strings.Contains(command, "pipefail") || strings.Contains(command, "PIPESTATUS") {
		return ""
	}
	return hiddenInList(file.Stmts)
}

func hiddenInList(list []*syntax.Stmt) string {
	stopsOnError := false
	for i, statement := range list {
		if i == len(list)-1 {
			return hiddenIn(statement, true)
		}
		if filter := hiddenIn(statement, false); stopsOnError && filter != "" {
			return filter
		}
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
			args := words(call)
			stopsOnError = stopsOnError || len(args) > 1 && args[0] == "set" && strings.HasPrefix(args[1], "-e")
		}
	}
	return ""
}

// hiddenIn looks in one statement. If it is not the last, a pipeline that ends
// in a file only prepares for the test that follows.
func hiddenIn(statement *syntax.Stmt, last bool) string {
	switch command := statement.Cmd.(type) {
	case *syntax.Subshell:
		return hiddenInList(command.Stmts)
	case *syntax.Block:
		return hiddenInList(command.Stmts)
	case *syntax.CallExpr:
		args := words(command)
		if i := slices.Index(args, "-c"); i > 0 && i+1 < len(args) && text.Among(args[i-1], "sh bash zsh dash") {
			return HiddenExit(args[i+1])
		}
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt || command.Op == syntax.OrStmt {
			if filter := hiddenIn(command.X, false); filter != "" {
				return filter
			}
			return hiddenIn(command.Y, last)
		}
		call, ok := command.Y.Cmd.(*syntax.CallExpr)
		prepares := !last && slices.ContainsFunc(command.Y.Redirs, writesFile)
		if ok && len(call.Args) > 0 && !prepares && isFilter(words(call)) {
			return words(call)[0]
		}
	}
	return ""
}

func isFilter(args []string) bool {
	options := strings.Join(args[1:], " ")
	switch args[0] {
	case "sort": // It can test the order.
		return !strings.Contains(strings.ToLower(options), "c")
	case "sed": // It can quit with a code.
		return !strings.Contains(strings.ToLower(options), "q")
	}
	return text.Among(args[0], filters)
}

// MayListProcesses reports whether a command names a program that searches the
// arguments of running processes.
func MayListProcesses(command string) bool {
	names := strings.FieldsFunc(command, func(c rune) bool { return c < 'a' || c > 'z' })
	return slices.ContainsFunc(names, func(name string) bool { return text.Among(name, "pgrep pkill ps cmdline") })
}

// ignoreAncestors keeps pgrep and pkill from matching whatever started autoclaw,
// whose arguments hold the check too. On macOS that is the default.
const ignoreAncestors = `if command pgrep -A -V >/dev/null 2>&1; then
pgrep() { command pgrep -A "$@"; }
pkill() { command pkill -A "$@"; }
fi
`

// Unlisted returns a line and an input that together run command without putting
// it in any process's arguments, where `pgrep -f NAME` would find itself.
func Unlisted(command string) (line string, input io.Reader) {
	return `eval "$(cat)"`, strings.NewReader(ignoreAncestors + command)
}
