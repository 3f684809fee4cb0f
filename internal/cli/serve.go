package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
	"autoclaw/internal/serve"
)

type serveFlags struct{ runFlags }

func (f *serveFlags) flags(con *console) []command.Flag {
	health := f.setting("healthAddress", "health",
		"answer health checks over HTTP at `ADDRESS`, or at a port of this machine alone")
	return append([]command.Flag{health}, f.runFlags.flags(con)...)
}

func serveCommand(con *console) *command.Command {
	f := &serveFlags{}
	return f.alerting(&command.Command{
		Name: "serve", Usage: "stay on call: run schedules and the heartbeat, and answer in chat channels",
		Flags: f.flags(con), Action: f.run,
	})
}

func (f *serveFlags) run(c *command.Context) error {
	if len(c.Args) > 0 {
		return hint.Wrap(fmt.Errorf("serve takes no task, but was given %q", c.First()),
			"put it in the schedules setting, or put the whole task in quotes")
	}
	if f.options.Defaults.AskLater {
		return hint.Wrap(errors.New("--ask-later cannot be used with serve, where no resume follows an approval"),
			"deliver the job to a chat, which is asked for approvals; or run it with `autoclaw batch` from cron")
	}
	cfg, err := f.load(c)
	if err != nil {
		return err
	}
	f.options.ForServe(serve.Protected(cfg))
	a, err := newApp(c, cfg, f.options)
	if err != nil {
		return err
	}
	con := consoleOf(c)
	defer closeOrWarn(con, a)
	server, err := serve.New(a, serve.NewAdapter)
	if err != nil {
		return err
	}
	if con.json {
		return server.Run(agent.WithEvents(c.Context, con.writeEvent))
	}
	return server.Run(agent.WithEvents(c.Context, con.logServing))
}

// logServing prints jobs' answers on standard output, and all else on standard error.
func (con *console) logServing(e agent.Event) {
	out := con.stderr
	var line string
	switch data := e.Data.(type) {
	case serve.Started:
		line = "serving " + strings.Join(slices.Concat(data.Channels, data.Jobs), ", ")
		if data.Health != "" {
			line += "; health check at http://" + data.Health + "/healthz"
		}
		line = text.Printable(line)
	case serve.Connection:
		line = "connected"
		if !data.Connected {
			wait := (time.Duration(data.DelayMs) * time.Millisecond).Round(100 * time.Millisecond)
			line = out.paint(yellow, fmt.Sprintf("not connected; trying again in %s: %s", wait, data.Error))
		}
	case serve.Undelivered:
		line = out.paint(red, fmt.Sprintf("not delivered: %s\n%s", data.Error, cmp.Or(data.File, data.Text)))
	case serve.JobEnd:
		if !data.Quiet {
			con.stdout.println("[" + e.ID + "] " + data.Text)
		}
	case agent.RunEnd:
		if e.Parent == "" {
			line = endingLine(out, data.Result)
		}
	default:
		line = eventLine(out, e)
	}
	if line != "" {
		out.line(out.paint(dim, strings.TrimSuffix(e.Time.Format(time.DateTime)+" ["+e.ID+"]", " []")) + " " + line)
	}
}
