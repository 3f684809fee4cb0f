package cli

import (
	"fmt"
	"strings"

	"autoclaw/internal/app"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
	"autoclaw/internal/serve"
)

func doctorCommand(con *console) *command.Command {
	f := &runFlags{}
	return &command.Command{
		Name: "doctor", Usage: "check the settings, the model, the sandbox and the tools",
		Flags: f.flags(con), Action: f.diagnose,
	}
}

func (f *runFlags) diagnose(c *command.Context) error {
	if err := f.check(c); err != nil {
		return err
	}
	from, err := f.sources()
	if err != nil {
		return err
	}
	findings := app.Diagnose(c.Context, from, f.options, func(a *app.App) []app.Finding {
		return serve.Diagnose(c.Context, a, serve.NewAdapter)
	})
	ready := true
	for _, finding := range findings {
		ready = ready && (finding.OK || finding.Optional)
	}
	if con := consoleOf(c); con.json {
		err = con.printJSON(struct {
			OK      bool          `json:"ok"`
			Version string        `json:"version"`
			Checks  []app.Finding `json:"checks"`
		}{ready, Version(), findings})
	} else {
		printFindings(con.stdout, findings, ready)
	}
	if err == nil && !ready {
		return exitCode(1)
	}
	return err
}

func printFindings(out *stream, findings []app.Finding, ready bool) {
	for _, f := range findings {
		mark := out.paint(green, "✓")
		if !f.OK && f.Optional {
			mark = out.paint(dim, "-")
		} else if !f.OK {
			mark = out.paint(red, "✗")
		}
		out.line(mark + text.Printable(fmt.Sprintf(" %-11s %s", f.Name,
			strings.ReplaceAll(f.Detail, "\n", "\n"+strings.Repeat(" ", 14)))))
		if f.Remedy != "" {
			out.line(out.paint(dim, fmt.Sprintf("  %-11s hint: %s", "", f.Remedy)))
		}
	}
	if ready {
		out.line("\nReady.")
	} else {
		out.line("\nNot ready.")
	}
}
