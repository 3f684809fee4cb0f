package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

const (
	// helpWidth is the column at which a description goes on in the next line.
	helpWidth    = 100
	commandWidth = 10
)

func (p Program) invocation(c *Context) string {
	words := []string{p.Name}
	for _, command := range c.path {
		words = append(words, command.Name)
	}
	return strings.Join(words, " ")
}

// Help describes c's command, or the whole program if none was named.
func (p Program) Help(c *Context) string {
	usage := c.Command.Usage
	below := c.Command.Subcommands
	if c.Implied {
		usage = p.Usage
		below = p.Commands
	}
	var help strings.Builder
	fmt.Fprintf(&help, "%s: %s\n\nUsage:\n", p.invocation(c), usage)
	if c.Command.Action != nil {
		fmt.Fprintf(&help, "  %s\n", strings.TrimSpace(p.invocation(c)+" [flags] "+c.Command.ArgsUsage))
	}
	if below != nil {
		fmt.Fprintf(&help, "  %s COMMAND [flags] [arguments]\n", p.invocation(c))
	}
	if examples := p.Examples[p.invocation(c)]; examples != nil {
		fmt.Fprintf(&help, "\nExamples:\n  %s\n", strings.Join(examples, "\n  "))
	}
	for i, command := range below {
		if i == 0 || command.Group != below[i-1].Group {
			fmt.Fprintf(&help, "\n%s:\n", cmp.Or(command.Group, "Commands"))
		}
		writeEntry(&help, command.Name, commandWidth, command.Usage)
	}
	writeFlags(&help, c.flags())
	return strings.TrimRight(help.String(), "\n")
}

// writeFlags lists the command's own flags, and then each group.
func writeFlags(help *strings.Builder, flags []Flag) {
	groups := []string{""}
	width := 0
	for _, flag := range flags {
		if !slices.Contains(groups, flag.Group) {
			groups = append(groups, flag.Group)
		}
		width = max(width, len(flag.synopsis()))
	}
	for _, group := range groups {
		fmt.Fprintf(help, "\n%s:\n", cmp.Or(group, "Flags"))
		for _, flag := range flags {
			if flag.Group == group {
				writeEntry(help, flag.synopsis(), width, flag.description())
			}
		}
	}
}

func writeEntry(help *strings.Builder, name string, nameWidth int, description string) {
	const gaps = len("  " + "   ")
	for _, line := range text.Split(description, helpWidth-nameWidth-gaps, nil) {
		fmt.Fprintf(help, "  %-*s   %s\n", nameWidth, name, strings.TrimSpace(line))
		name = ""
	}
}

// synopsis is how the flag is typed, such as "-m, --model NAME".
func (f Flag) synopsis() string {
	line := "    --" + f.Name
	if f.letter != "" {
		line = "-" + f.letter + ", --" + f.Name
	}
	if parts := strings.Split(f.usage, "`"); f.TakesValue && len(parts) > 1 {
		line += " " + parts[1]
	}
	return line
}

func (f Flag) description() string {
	line := strings.ReplaceAll(f.usage, "`", "")
	if f.unset != "" && f.unset != "0" {
		line += " (default " + f.unset + ")"
	}
	return line
}
