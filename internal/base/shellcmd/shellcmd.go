// Package shellcmd says what kind of thing a shell command is, for deciding how
// a task ended and how closely to watch it. It refuses nothing: the gate does that.
package shellcmd

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"autoclaw/internal/base/text"
)

func parse(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command), "")
}

// words returns a call's words without their quotes. What a word expands is left out.
func words(call *syntax.CallExpr) []string {
	var all []string
	for _, word := range call.Args {
		var literal strings.Builder
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Lit:
				literal.WriteString(node.Value)
			case *syntax.SglQuoted:
				literal.WriteString(node.Value)
			case *syntax.ParamExp, *syntax.CmdSubst:
				return false
			}
			return true
		})
		all = append(all, literal.String())
	}
	if len(all) > 0 {
		all[0] = path.Base(all[0])
	}
	return all
}

// Calls returns the words of each program that a command runs.
func Calls(command string) (calls [][]string) {
	file, err := parse(command)
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			calls = append(calls, words(call))
		}
		return true
	})
	return calls
}

// OnlyReads reports whether every program in a command is known only to look,
// as cat, grep and git status do, and no output goes to a file.
func OnlyReads(command string) bool { return consistsOf(command, reads) }

// CannotWrite is OnlyReads without the programs that some option or operand makes write.
func CannotWrite(command string) bool {
	return consistsOf(command, func(args []string) bool {
		return text.Among(args[0], lookers) && !text.Among(args[0], "file less more rg tree uniq xxd")
	})
}

// OnlyDeletes reports whether a command deletes files, and otherwise only looks.
func OnlyDeletes(command string) bool {
	return !OnlyReads(command) && consistsOf(command, func(args []string) bool { return reads(args) || deletes(args) })
}

func consistsOf(command string, allowed func(args []string) bool) bool {
	file, err := parse(command)
	if err != nil {
		return false
	}
	ok := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			ok = ok && (len(node.Args) == 0 || isInstalled(node.Args[0].Lit()) && allowed(words(node)))
		case *syntax.Redirect:
			ok = ok && !writesFile(node)
		}
		return ok
	})
	return ok
}

// isInstalled is false of a project's own script, such as bin/test, which only shares a name with a known program.
func isInstalled(program string) bool {
	return !strings.Contains(program, "/") || strings.HasPrefix(program, "/bin/") || strings.HasPrefix(program, "/usr/")
}

func writesFile(redirect *syntax.Redirect) bool {
	operator := redirect.Op.String()
	if !strings.Contains(operator, ">") || operator == ">&" && text.Among(redirect.Word.Lit(), "1 2 -") {
		return false
	}
	return !text.Among(redirect.Word.Lit(), "/dev/null /dev/stdout /dev/stderr")
}

const lookers = ": [ base64 basename cat cd cksum cmp column comm cut date df diff dirname du echo egrep exit false " +
	"fgrep file free grep head hexdump hostname id jq less ls lsof md5sum more nl nproc od paste pgrep printenv " +
	"printf ps pwd readlink realpath rev rg seq set sha1sum sha256sum shasum sleep stat strings tac tail test tr " +
	"tree true type uname uniq uptime wc whereis which whoami xxd zcat zgrep"

func reads(args []string) bool {
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(arg, prefix) })
		})
	}
	switch args[0] {
	case "find":
		return !hasPrefix("-delete", "-exec", "-ok", "-fprint", "-fls")
	case "sed":
		return !hasPrefix("-i", "-Ei", "-ri", "-ni", "--in-place")
	case "sort":
		return !hasPrefix("-o", "-uo", "--output")
	case "awk":
		program := strings.Join(args, " ")
		return !hasPrefix("-i", "-f") && !strings.Contains(program, "system") && !strings.Contains(program, `> "`)
	case "env":
		return len(args) == 1
	case "command":
		return hasPrefix("-v")
	case "git":
		return text.Among(gitCommand(args),
			"status log diff show blame grep ls-files ls-tree rev-parse describe shortlog")
	}
	return text.Among(args[0], lookers) || len(args) == 2 && text.Among(args[1], "--version --help")
}

func deletes(args []string) bool {
	switch args[0] {
	case "find":
		return slices.Contains(args, "-delete") || slices.Contains(args, "rm")
	case "xargs", "sudo":
		return slices.Contains(args, "rm")
	case "git":
		return gitCommand(args) == "clean"
	}
	return text.Among(args[0], "rm rmdir unlink")
}

func gitCommand(args []string) string {
	for i := 1; i < len(args); i++ {
		switch {
		case args[i] == "-C" || args[i] == "-c":
			i++
		case !strings.HasPrefix(args[i], "-"):
			return args[i]
		}
	}
	return ""
}
