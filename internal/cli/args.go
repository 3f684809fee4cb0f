package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"autoclaw/internal/hint"
)

// commandLine is the arguments, sorted into what they are. The flag library
// stops at the first positional argument, and flags must work anywhere.
type commandLine struct {
	// path is the command and any subcommand. It is implied if none was named.
	path        []*cli.Command
	implied     bool
	flags       []flagUse
	positionals []string
}

type flagUse struct {
	// typed is as the user wrote it, without its value.
	typed, name, value string
	hasValue           bool
}

func parse(all []*cli.Command, args []string) (commandLine, error) {
	line := commandLine{path: all[:1], implied: true}
	choices := all
	args = slices.Clone(args)
	var err error
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			line.positionals, args = append(line.positionals, args...), nil
		case isFlag(arg):
			var flagErr error
			if args, flagErr = line.addFlag(all, arg, args); err == nil {
				err = flagErr
			}
		case arg == "help" && line.implied && choices != nil && (len(args) == 0 || find(all, args[0]) != nil):
			line.flags = append(line.flags, flagUse{typed: "help", name: "help"})
		case find(choices, arg) != nil:
			if line.implied {
				line.path, line.implied = nil, false
			}
			line.path = append(line.path, find(choices, arg))
			choices = find(choices, arg).Subcommands
		default:
			line.positionals, choices = append(line.positionals, arg), nil
		}
	}
	if err != nil {
		return line, err
	}
	return line, line.check()
}

// isFlag tells a flag from standard input ("-"), a number and a task that starts with a dash.
func isFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return len(name) > 1 && name[0] == '-' && !unicode.IsDigit(rune(name[1])) && !strings.ContainsFunc(name, unicode.IsSpace)
}

func find(commands []*cli.Command, name string) *cli.Command {
	if i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(name) }); i >= 0 {
		return commands[i]
	}
	return nil
}

// addFlag takes one flag, with its value, and returns the arguments that remain.
func (l *commandLine) addFlag(all []*cli.Command, arg string, rest []string) ([]string, error) {
	var use flagUse
	use.typed, use.value, use.hasValue = strings.Cut(arg, "=")
	use.name = strings.TrimLeft(use.typed, "-")
	known := l.lookup(all, use.name)
	if known == nil && arg[1] != '-' && len(arg) > 2 {
		// -yn is -y -n, and -c8 is -c 8.
		if short := l.lookup(all, arg[1:2]); short != nil && !takesValue(short) {
			return l.addFlag(all, arg[:2], append([]string{"-" + arg[2:]}, rest...))
		} else if short != nil {
			return l.addFlag(all, arg[:2]+"="+arg[2:], rest)
		}
	}
	if known != nil && takesValue(known) && !use.hasValue {
		if len(rest) == 0 {
			return nil, l.usageError(fmt.Errorf("the flag %s needs a value", use.typed))
		}
		use.value, use.hasValue, rest = rest[0], true, rest[1:]
	}
	l.flags = append(l.flags, use)
	return rest, nil
}

// lookup finds a flag of the command, or of any command while none is named yet.
func (l *commandLine) lookup(all []*cli.Command, name string) cli.Flag {
	for _, command := range slices.Concat(l.path[len(l.path)-1:], all) {
		for _, command := range append([]*cli.Command{command}, command.Subcommands...) {
			if flag := flagNamed(command, name); flag != nil {
				return flag
			}
		}
	}
	return nil
}

func flagNamed(command *cli.Command, name string) cli.Flag {
	for _, flag := range slices.Concat(command.Flags, []cli.Flag{cli.HelpFlag, versionFlag()}) {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	described, ok := flag.(cli.DocGenerationFlag)
	return ok && described.TakesValue()
}

// check refuses a flag that the command does not have, and gives the others their long names.
func (l *commandLine) check() error {
	command := l.path[len(l.path)-1]
	for i, use := range l.flags {
		if flag := flagNamed(command, use.name); flag != nil {
			l.flags[i].name = flag.Names()[0]
			continue
		}
		var names []string
		for _, flag := range command.Flags {
			names = append(names, flag.Names()[0])
		}
		err := fmt.Errorf("unknown flag %s", use.typed)
		if meant := hint.Nearest(use.name, names); meant != "" {
			return hint.Wrap(err, "did you mean --%s?", meant)
		}
		return l.usageError(err)
	}
	if len(command.Subcommands) > 0 && len(l.positionals) > 0 {
		return l.usageError(fmt.Errorf("%s has no command %q", command.Name, l.positionals[0]))
	}
	// A model would take `autoclaw bacth tasks.jsonl` for a task, and call it done.
	if words := l.positionals; l.implied && len(words) == 2 && strings.HasSuffix(words[1], ".jsonl") {
		if meant := hint.Nearest(words[0], []string{"batch", "report"}); meant != "" {
			return hint.Wrap(fmt.Errorf("unknown command %q", words[0]), "did you mean %q? If it is a task, put it in quotes", meant)
		}
	}
	return nil
}

func (l *commandLine) has(flag string) bool {
	return slices.ContainsFunc(l.flags, func(use flagUse) bool { return use.name == flag && use.value != "false" })
}

// runsTasks reports whether --json means a stream of events.
func (l *commandLine) runsTasks() bool {
	return l.path[0].Name == "chat" || l.path[0].Name == "batch"
}

func (l *commandLine) names(program string) []string {
	names := []string{program}
	for _, command := range l.path {
		names = append(names, command.Name)
	}
	return names
}

func (l *commandLine) usageError(err error) error {
	if l.implied {
		return hint.Wrap(err, "see `autoclaw --help`")
	}
	return hint.Wrap(err, "see `%s --help`", strings.Join(l.names("autoclaw"), " "))
}

// ordered returns the arguments as the flag library wants them.
func (l *commandLine) ordered(program string) []string {
	args := l.names(program)
	if l.has("help") {
		return append(args, "--help")
	}
	for _, use := range l.flags {
		if use.hasValue {
			args = append(args, "--"+use.name+"="+use.value)
		} else {
			args = append(args, "--"+use.name)
		}
	}
	return append(append(args, "--"), l.positionals...)
}
