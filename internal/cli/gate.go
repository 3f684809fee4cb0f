package cli

import (
	"errors"
	"strings"

	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
)

type gateFlags struct {
	projectFlags
	allowDangerous bool
}

func gateCommand(con *console) *command.Command {
	f := &gateFlags{}
	return &command.Command{
		Name: "gate", Usage: "say whether a shell command would be refused as destructive", ArgsUsage: "COMMAND",
		Flags: append(f.projectGroup(),
			command.Bool(&f.allowDangerous, "allow-dangerous", "lift the built-in rules, and leave denyCommands"),
			con.jsonFlag("print the verdict as JSON")),
		Action: f.run,
	}
}

func (f *gateFlags) run(c *command.Context) error {
	command := strings.Join(c.Args, " ")
	if strings.TrimSpace(command) == "" {
		return hint.Wrap(errors.New("no command was given"), "usage: autoclaw gate 'COMMAND'")
	}
	cfg, err := f.loadConfig(consoleOf(c))
	if err != nil {
		return err
	}
	verdict, err := app.Gate(cfg, command, f.allowDangerous)
	if err != nil {
		return err
	}
	if con := consoleOf(c); con.json {
		err = con.printJSON(struct {
			Allowed bool   `json:"allowed"`
			Rule    string `json:"rule,omitempty"`
			Reason  string `json:"reason,omitempty"`
			Command string `json:"command,omitempty"`
		}{!verdict.Refused, verdict.Rule, verdict.Reason, verdict.Command})
	} else {
		con.stdout.println(verdict.String())
	}
	if err == nil && verdict.Refused {
		return exitCode(1)
	}
	return err
}
