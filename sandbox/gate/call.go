package gate

import (
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

// call is one simple command, with its words expanded.
type call struct {
	path     string   // the first word
	name     string   // the program: lower case, with no folder and no .exe
	args     []string // the other words
	flags    []string // those of args that are options
	operands []string // those that are neither options nor their values
	in       string   // standard input
}

func newCall(words []string, in string) *call {
	c := &call{path: words[0], name: programName(words[0]), args: words[1:], in: in}
	valued := valuedOptions(c.name)
	slashes := takesSlashOptions(c.name)
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case arg == "--":
			c.operands = append(c.operands, c.args[i+1:]...)
			return c
		case slashes && isSlashOption(arg):
			for option := range strings.SplitSeq(strings.ToLower(arg[1:]), "/") {
				c.flags = append(c.flags, "/"+option)
			}
		case len(arg) > 1 && arg[0] == '-':
			c.flags = append(c.flags, arg)
			if text.Among(arg, valued) {
				i++
			}
		default:
			c.operands = append(c.operands, arg)
		}
	}
	return c
}

func programName(word string) string {
	name := strings.ToLower(strings.TrimLeft(word[strings.LastIndexAny(word, `/\`)+1:], unknown))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".com")
}

func takesSlashOptions(name string) bool {
	return text.Among(name, "del erase rd rmdir format robocopy shutdown reg vssadmin cipher bcdedit diskpart")
}

// isSlashOption tells /s, /s/q and /mir from a path.
func isSlashOption(arg string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(arg, "/"), "/")
	first, _, _ = strings.Cut(first, ":")
	isLetter := len(first) == 1 && first != wild
	return strings.HasPrefix(arg, "/") && (isLetter || text.Among(strings.ToLower(first), "mir purge delete"))
}

// valuedOptions lists those options of a program that take the next word, which
// would otherwise be mistaken for a subcommand or a target.
func valuedOptions(name string) string {
	switch name {
	case "git":
		return "-C -c -m -e -o -b -B -s --git-dir --work-tree --namespace --exclude --source --push-option"
	case "kubectl", "oc", "helm":
		return "-n -s -o -l -f -k -c --namespace --context --kube-context --kubeconfig --cluster --user " +
			"--server --token --as --selector --output --grace-period --timeout --container"
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		return "-H -c --host --context --config --log-level --file --project-name --profile --env-file " +
			"--project-directory --filter"
	case "aws":
		return "--profile --region --endpoint-url --output --query --exclude --include --ca-bundle"
	case "gsutil":
		return "-o -h -u -i"
	case "systemctl":
		return "-H -M -t -p --host --machine --type --property"
	case "crontab":
		return "-u"
	case "pkill", "killall":
		return "-u -U --user --signal"
	case "rsync":
		return "-e -f --rsh --exclude --include --filter --exclude-from --include-from"
	case "redis-cli", "valkey-cli", "keydb-cli":
		return "-h -p -a -n -u -s -r -i --user --pass --cacert --cert --key"
	case "truncate":
		return "-s -r --size --reference"
	case "shred":
		return "-n -s"
	case "mkdir", "install":
		return "-m -o -g"
	}
	return ""
}

// has reports whether the call has any of the options, which are separated by
// spaces. A one-letter option is found in a cluster too, as -f is in -fdx.
func (c *call) has(options string) bool {
	for option := range strings.FieldsSeq(options) {
		if slices.ContainsFunc(c.flags, func(flag string) bool { return isOption(flag, option) }) {
			return true
		}
	}
	return false
}

func isOption(flag, option string) bool {
	if len(option) == 2 && option[0] == '-' {
		return flag[0] == '-' && flag[1] != '-' && strings.Contains(flag[1:], option[1:])
	}
	name, value, _ := strings.Cut(flag, "=")
	return matches(option, flag) || strings.EqualFold(name, option) && value != "false" && value != "none"
}

// hasAbbreviated reports whether the call has a long option, cut to no fewer
// than the given number of characters, as GNU tools and PowerShell accept it.
func (c *call) hasAbbreviated(option string, shortest int) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool {
		name, value, _ := strings.Cut(strings.ToLower(flag), ":")
		return len(name) >= shortest && strings.HasPrefix(option, name) && value != "$false"
	})
}

// value returns the value of the first of the options that the call has.
func (c *call) value(options string) (string, bool) {
	for i, arg := range c.args {
		if name, value, joined := strings.Cut(arg, "="); joined && text.Among(name, options) {
			return value, true
		}
		// In a cluster such as -sSLo, the last letter takes the value.
		clustered := len(arg) > 2 && arg[0] == '-' && arg[1] != '-' && text.Among("-"+arg[len(arg)-1:], options)
		if i+1 < len(c.args) && (clustered || text.Among(arg, options)) {
			return c.args[i+1], true
		}
	}
	return "", false
}

// operand returns the operand at i, or "".
func (c *call) operand(i int) string {
	if i < 0 || i >= len(c.operands) {
		return ""
	}
	return c.operands[i]
}

func (c *call) lastOperand() string { return c.operand(len(c.operands) - 1) }

// after returns the arguments that follow word.
func (c *call) after(word string) []string {
	if i := slices.Index(c.args, word); i >= 0 {
		return c.args[i+1:]
	}
	return nil
}

// startsWith reports whether the call begins with the words of prefix.
func (c *call) startsWith(prefix string) bool {
	words := strings.Fields(prefix)
	if len(words) == 0 || len(words)-1 > len(c.args) || !c.isProgram(words[0]) {
		return false
	}
	return slices.EqualFunc(words[1:], c.args[:len(words)-1], func(want, arg string) bool {
		return want == strings.ReplaceAll(arg, wild, "")
	})
}

// denied is startsWith, except that options may stand anywhere, so that
// "git push" covers `git -C app push`.
func (c *call) denied(prefix string) bool {
	words := strings.Fields(prefix)
	if len(words) == 0 || !c.isProgram(words[0]) {
		return false
	}
	want := newCall(words, "")
	return c.startsWith(prefix) ||
		len(want.flags)+len(want.operands) == len(want.args) &&
			len(want.operands) <= len(c.operands) && slices.Equal(want.operands, c.operands[:len(want.operands)]) &&
			!slices.ContainsFunc(want.flags, func(flag string) bool { return !c.has(flag) })
}

func (c *call) isProgram(word string) bool { return programName(word) == c.name }

// skipOptions returns args without the options that lead it. Those in valued
// take the next word.
func skipOptions(args []string, valued string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		args = args[1:]
		if option == "--" {
			break
		}
		// In a cluster, the first letter that takes a value takes the rest.
		takesNext := text.Among(option, valued)
		for i := 1; !takesNext && i < len(option) && option[1] != '-'; i++ {
			if text.Among("-"+option[i:i+1], valued) {
				takesNext = i == len(option)-1
				break
			}
		}
		if takesNext {
			args = drop(args, 1)
		}
	}
	return args
}

func drop(words []string, n int) []string { return words[min(n, len(words)):] }
