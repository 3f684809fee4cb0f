package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/app"
	"autoclaw/internal/app/config"
	"autoclaw/internal/app/session"
	"autoclaw/internal/app/workspace"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

func sessionCommand(con *console) *command.Command {
	asJSON := []command.Flag{con.jsonFlag("print JSON Lines")}
	return &command.Command{
		Name: "session", Usage: "list, show, remove or prune the conversations kept by --session",
		Subcommands: []*command.Command{
			{Name: "list", Usage: "list the sessions", Flags: asJSON, Action: listSessions},
			{
				Name: "show", Usage: "print a session's whole transcript", ArgsUsage: "NAME", Flags: asJSON,
				Action: showSession,
			},
			{Name: "remove", Usage: "delete a session", ArgsUsage: "NAME", Action: removeSession},
			pruneCommand(),
		},
	}
}

// homeOnly returns a Config that knows only where the home folder is, for
// commands that no broken settings file should stop.
func homeOnly() (*config.Config, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, hint.Wrap(errors.New("there is no home folder"), "set HOME")
	}
	return &config.Config{Home: home}, nil
}

func listSessions(c *command.Context) error {
	cfg, err := homeOnly()
	if err != nil {
		return err
	}
	list, err := app.Sessions(cfg).List()
	con := consoleOf(c)
	for _, info := range list {
		if con.json {
			err = errors.Join(err, con.printJSON(info))
		} else {
			con.stdout.println(fmt.Sprintf("%-24s %s %8d KB", info.Name, info.Updated.Format(time.DateTime),
				(info.Bytes+1023)/1024))
		}
	}
	if len(list) == 0 && err == nil {
		con.stderr.line("There are no sessions. Start one with --session NAME.")
	}
	return err
}

func sessionDir(c *command.Context) (string, error) {
	if len(c.Args) != 1 {
		return "", hint.Wrap(errors.New("give one session's name"), "`autoclaw session list` shows them")
	}
	cfg, err := homeOnly()
	if err != nil {
		return "", err
	}
	return app.Sessions(cfg).Dir(c.First())
}

func showSession(c *command.Context) error {
	dir, err := sessionDir(c)
	if err != nil {
		return err
	}
	records, err := session.Read(dir)
	con := consoleOf(c)
	for _, record := range records {
		switch {
		case record.Child != "":
		case con.json && record.Message != nil:
			err = errors.Join(err, con.printJSON(record.Message))
		case !con.json:
			printRecord(con.stdout, record)
		}
	}
	return err
}

func printRecord(out *stream, record agent.Record) {
	switch m := record.Message; {
	case record.Kind == agent.RecordSnapshot:
		out.line(out.paint(dim, "(summarised)"))
	case record.Result != nil && record.Result.Status != agent.Completed:
		out.line(endingLine(out, *record.Result))
	case m == nil:
	case m.Role == agent.RoleUser:
		when := record.Time.Local().Format(time.DateTime)
		out.line("\n" + out.paint(bold, "user ("+when+"): ") + text.Printable(m.Text))
	case m.Role == agent.RoleTool:
		out.line(out.paint(dim, "  "+text.Line(m.Text, 200)))
	default:
		if m.Text != "" {
			out.line(out.paint(bold, "agent: ") + text.Printable(m.Text))
		}
		for _, call := range m.Calls {
			out.line(eventLine(out, agent.Event{
				Data: agent.ToolCall{Tool: call.Name, Args: json.RawMessage(call.Args)},
			}))
		}
	}
}

func removeSession(c *command.Context) error {
	dir, err := sessionDir(c)
	if err == nil {
		err = session.Remove(dir)
	}
	if err == nil {
		consoleOf(c).stdout.println("Removed the session " + c.First() + ".")
	}
	return err
}

func initCommand() *command.Command {
	return &command.Command{
		Name: "init", Usage: "write starter files in ~/.autoclaw/workspace; overwrites nothing", Action: writeStarters,
	}
}

func writeStarters(c *command.Context) error {
	cfg, err := homeOnly()
	if err != nil {
		return err
	}
	starters, err := workspace.Init(cfg.Global("workspace"))
	for _, starter := range starters {
		verb := "wrote"
		if starter.Existed {
			verb = "kept "
		}
		consoleOf(c).stdout.println(verb + " " + starter.Path)
	}
	return err
}
