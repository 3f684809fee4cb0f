package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"autoclaw/internal/base/hint"
)

// Program is a set of commands. The first is the default.
type Program struct {
	Name, Usage string
	Commands    []*Command
	// Examples has the lines that help shows for a command, by its words, such as "autoclaw batch".
	Examples map[string][]string
}

// Parse reads args. Every command has the switches --help and --version. With
// an error it still returns all that it could read.
func (p Program) Parse(ctx context.Context, args []string) (*Context, error) {
	c := &Context{Context: ctx, Command: p.Commands[0], Implied: true}
	flags := p.sort(c, args)
	set := c.flagSet(c.flags())
	// One at a time, so that a bad flag does not hide those after it.
	var first error
	for _, flag := range flags {
		if err := set.Parse(flag); first == nil && err != nil {
			first = p.explain(c, flag[0], err)
		}
	}
	if first == nil && c.Command.Action == nil && len(c.Args) > 0 {
		first = p.explain(c, "", fmt.Errorf("%s has no command %q", c.Command.Name, c.First()))
	}
	return c, first
}

// sort puts the commands and arguments in c, and returns the flags, each with its value.
func (p Program) sort(c *Context, args []string) (flags [][]string) {
	choices := p.Commands
	for len(args) > 0 {
		arg := args[0]
		taken := 1
		switch named := Find(choices, arg); {
		case arg == "--":
			c.Args, taken = append(c.Args, args[1:]...), len(args)
		case isFlag(arg):
			if p.Awaiting(c, arg) != "" {
				taken = min(2, len(args))
			}
			flags = append(flags, args[:taken])
		case arg == "help" && c.Implied && choices != nil && (len(args) == 1 || Find(choices, args[1]) != nil):
			flags = append(flags, []string{"--help"})
		case named != nil:
			c.Command, c.path, c.Implied, choices = named, append(c.path, named), false, named.Subcommands
		default:
			c.Args, choices = append(c.Args, arg), nil
		}
		args = args[taken:]
	}
	return flags
}

// isFlag tells a flag from standard input ("-"), a number and a sentence that starts with a dash.
func isFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return len(name) > 1 && name[0] == '-' && !unicode.IsDigit(rune(name[1])) &&
		!strings.ContainsFunc(name, unicode.IsSpace)
}

// Awaiting returns the name of the flag in arg whose value must be the next
// argument, or "". A flag can precede its command, so those of all count.
func (p Program) Awaiting(c *Context, arg string) string {
	if !isFlag(arg) {
		return ""
	}
	commands := append([]*Command{c.Command}, p.Commands...)
	find := func(is func(Flag) bool) Flag {
		if flag, _ := findFlag(commands, is); flag.TakesValue {
			return flag
		}
		return Flag{}
	}
	if name, long := strings.CutPrefix(arg, "--"); long {
		return find(func(f Flag) bool { return f.Name == name }).Name
	}
	for i := 1; i < len(arg); i++ {
		// In -yc8 the rest of the word is the value.
		if flag := find(func(f Flag) bool { return f.letter == arg[i:i+1] }); flag.TakesValue && i == len(arg)-1 {
			return flag.Name
		} else if flag.TakesValue {
			break
		}
	}
	return ""
}

// findFlag returns the first flag that matches, in the commands or their subcommands.
func findFlag(commands []*Command, is func(Flag) bool) (_ Flag, found bool) {
	for _, command := range commands {
		if i := slices.IndexFunc(command.Flags, is); i >= 0 {
			return command.Flags[i], true
		}
		if flag, found := findFlag(command.Subcommands, is); found {
			return flag, true
		}
	}
	return Flag{}, false
}

// explain gives a usage error its next step.
func (p Program) explain(c *Context, arg string, err error) error {
	typed, _, _ := strings.Cut(arg, "=")
	if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
		err = fmt.Errorf("unknown flag %s", typed)
		var names []string
		for _, flag := range c.Command.Flags {
			names = append(names, flag.Name)
		}
		if meant := hint.Nearest(typed, names); meant != "" {
			return hint.Wrap(err, "did you mean --%s?", meant)
		}
	} else if _, bare := errors.AsType[*pflag.ValueRequiredError](err); bare {
		err = fmt.Errorf("the flag %s needs a value", typed)
	} else if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if hint.Of(bad.Unwrap()) != "" {
			return bad.Unwrap()
		}
		err = fmt.Errorf("--%s cannot be %q", bad.GetFlag().Name, bad.GetValue())
	}
	return hint.Wrap(err, "see `%s --help`", p.invocation(c))
}
