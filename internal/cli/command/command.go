// Package command describes a program's commands, and reads a command line
// against them. Flags work before and after commands and arguments.
//
// It stands on pflag and not on a larger framework, because those print help
// with text/template, which makes the linker keep every exported method of
// every library: a quarter of the binary, and of a run's memory.
package command

import (
	"context"
	"slices"
)

// Command is one thing that the program does, or a group of Subcommands.
type Command struct {
	Name, Usage string
	// ArgsUsage names the arguments, such as "FILE".
	ArgsUsage string
	// Group is the heading that help lists it under.
	Group       string
	Flags       []Flag
	Subcommands []*Command
	Action      func(*Context) error
	// OnUsageError, if set, is for the caller of Parse to call in place of Action.
	OnUsageError func(*Context, error)
}

// Section puts commands under a heading.
func Section(heading string, commands ...*Command) []*Command {
	for _, command := range commands {
		command.Group = heading
	}
	return commands
}

// Find returns the command of that name, or nil.
func Find(commands []*Command, name string) *Command {
	if i := slices.IndexFunc(commands, func(c *Command) bool { return c.Name == name }); i >= 0 {
		return commands[i]
	}
	return nil
}

// Context is a command line that has been read. The flags' values are in their variables.
type Context struct {
	context.Context
	Command *Command
	// Args are the arguments that are neither commands nor flags.
	Args []string
	// Given lists the flags on the command line, in order.
	Given []Given
	// Implied reports that no command was named, so that Command is the default.
	Implied bool
	// WantsHelp and WantsVersion are the switches that every command has.
	WantsHelp, WantsVersion bool

	path []*Command
}

// Given is one use of a flag.
type Given struct {
	Flag
	// Text is the value as it was typed, or "true" for a switch alone.
	Text string
}

// First returns the first argument, or "".
func (c *Context) First() string {
	if len(c.Args) == 0 {
		return ""
	}
	return c.Args[0]
}

// IsSet reports whether the flag that is bound to variable, a pointer, was given.
func (c *Context) IsSet(variable any) bool { return c.FirstSet(variable) != "" }

// FirstSet returns the name of the first given flag that is bound to one of the variables, or "".
func (c *Context) FirstSet(variables ...any) string {
	for _, given := range c.Given {
		if slices.Contains(variables, given.variable) {
			return given.Name
		}
	}
	return ""
}

// flags returns the command's flags, and those that every command has.
func (c *Context) flags() []Flag {
	return append(slices.Clip(c.Command.Flags),
		Bool(&c.WantsHelp, "help", "show this help").Short("h"),
		Bool(&c.WantsVersion, "version", "print the version").Short("V"))
}
