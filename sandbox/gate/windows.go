package gate

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
	"autoclaw/internal/base/textenc"
)

// runWindows judges one command of PowerShell or cmd.
func (j *judge) runWindows(dialect Shell, words []string, in string) string {
	if dialect == Cmd {
		words = j.cmdStatement(words)
	}
	if len(words) == 0 {
		return ""
	}
	if dialect == PowerShell {
		switch name := programName(words[0]); {
		case text.Among(name, "rm del erase rd rmdir ri"):
			words[0] = "Remove-Item"
		case name == "ls" || name == "dir":
			words[0] = "Get-ChildItem"
		case name == "join-path":
			return strings.Join(newCall(words, "").operands, "/")
		case name == "start-process":
			return j.startProcess(words[1:])
		case strings.HasPrefix(words[0], "[") && strings.Contains(strings.ToLower(words[0]), "directory]::delete"):
			j.refuse(&recursiveRule)
		}
	}
	return j.run(words, in)
}

// cmdStatement returns the command that an if, for or set statement of cmd runs.
func (j *judge) cmdStatement(words []string) []string {
	for len(words) > 0 {
		words[0] = strings.TrimPrefix(words[0], "@")
		switch strings.ToLower(words[0]) {
		case "if":
			words = words[1:]
			for len(words) > 0 && matchesAny("not /i", words[0]) {
				words = words[1:]
			}
			switch {
			case len(words) > 1 && matchesAny("== equ neq lss leq gtr geq", words[1]):
				words = drop(words, 3)
			case len(words) > 0 && strings.Contains(words[0], "=="):
				words = words[1:]
			default:
				words = drop(words, 2)
			}
		case "for":
			do := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, "do") })
			words = words[max(do, 0)+1:]
		case "else":
			words = words[1:]
		case "set":
			name, value, _ := strings.Cut(strings.Join(words[1:], " "), "=")
			j.set(strings.ToLower(name), value)
			return nil
		default:
			return words
		}
	}
	return nil
}

func (j *judge) startProcess(args []string) string {
	line := strings.Join(slices.DeleteFunc(args, func(arg string) bool {
		return matchesAny("-FilePath -ArgumentList -Wait -NoNewWindow -PassThru", arg)
	}), " ")
	return j.shell(PowerShell, line, nil, "")
}

// powerShell follows the arguments of powershell and pwsh.
func (j *judge) powerShell(c *call) string {
	for args := c.args; len(args) > 0; args = args[1:] {
		option := strings.ToLower(args[0])
		is := func(name string) bool { return len(option) > 1 && strings.HasPrefix(name, option) }
		switch {
		case option == "-":
		case is("-encodedcommand") || option == "-ec":
			data, _ := base64.StdEncoding.DecodeString(strings.Join(args[1:min(2, len(args))], ""))
			text, _ := textenc.Decode("", append([]byte("\xff\xfe"), data...))
			return j.shell(PowerShell, unmark(string(text)), nil, "")
		case is("-executionpolicy") || is("-windowstyle") || is("-workingdirectory") || option == "-ep":
			if len(args) > 1 {
				args = args[1:]
			}
		case !strings.HasPrefix(option, "-"):
			// A script's path is a command too.
			return j.shell(PowerShell, strings.Join(args, " "), nil, "")
		}
	}
	return j.runInput(PowerShell, c.in, nil)
}

// windowsTargets returns the paths that a Windows command acts on. Such commands
// expand wildcards themselves, quoted or not.
func windowsTargets(c *call) []string {
	var targets []string
	literal := c.hasAbbreviated("-literalpath", 2)
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case matchesAny("-ErrorAction -ea -Exclude -Depth -Include -Filter", arg):
			i++
		case strings.HasPrefix(arg, "-") || takesSlashOptions(c.name) && isSlashOption(arg):
		case literal:
			targets = append(targets, arg)
		default:
			targets = append(targets, markWildcards(arg))
		}
	}
	if len(targets) == 0 && c.in != "" {
		return strings.Split(strings.TrimSpace(c.in), "\n")
	}
	return targets
}

// children returns what Get-ChildItem lists.
func children(c *call) string {
	folder := cmp.Or(strings.Join(windowsTargets(c), "/"+listing+"\n"), ".")
	return folder + "/" + listing + "\n"
}
