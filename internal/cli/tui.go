package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
	"autoclaw/internal/cli/tui"
	"autoclaw/internal/serve"
)

func tuiCommand(con *console) *command.Command {
	f := &taskFlags{}
	return &command.Command{
		Name: "tui", Usage: "chat on the full screen, with the plan, a log and heartbeat alerts",
		ArgsUsage: "[TASK...]",
		Flags:     append(f.conversationFlags(), f.flags(con)...), Action: f.runFullScreen,
	}
}

func (f *taskFlags) runFullScreen(c *command.Context) error {
	con := consoleOf(c)
	if !con.attended() || !con.stdout.terminal || con.json {
		return hint.Wrap(errors.New("tui needs a terminal, and prints no JSON"), `in a script, use autoclaw "TASK" -n`)
	}
	if f.wantsPatch() {
		return hint.Wrap(errors.New("--isolate gives the patch of one task, so no chat can follow"), "leave out tui")
	}
	f.alert.quiet = true
	a, err := f.openApp(c)
	if err != nil {
		return err
	}
	defer closeOrWarn(con, a)
	talk, err := f.openConversation(c, a, true)
	if err != nil {
		return err
	}
	defer talk.close()
	if err := a.Check(talk.template); err != nil {
		return err
	}
	shortcuts, err := a.Shortcuts()
	if err != nil {
		return err
	}
	heartbeat, err := serve.NewHeartbeat(a)
	if err != nil {
		return err
	}
	place := a.Config.Dir
	if runIn := a.Defaults().RunIn; runIn != "" {
		place = "runs in: " + a.Sandbox.Redact(runIn)
	}
	backing := &fullScreenChat{chat{conversation: talk}, shortcuts}
	return tui.Chat{
		Title:     "autoclaw · " + place,
		Earlier:   backing.earlier(c.Context),
		First:     strings.TrimSpace(strings.Join(c.Args, " ")),
		Turn:      backing.answer,
		Clear:     backing.forget,
		Skills:    backing.skills,
		Heartbeat: heartbeat.Run,
		LogLine:   func(e agent.Event) string { return logLine(con.stdout, e) },
		Summary:   func(args []byte) string { return argsSummary(args) },
	}.Run(c.Context, os.Stdout)
}

// fullScreenChat gives the screen a conversation to show.
type fullScreenChat struct {
	chat
	shortcuts *app.Shortcuts
}

func (c *fullScreenChat) answer(ctx context.Context, message, skill string) agent.Result {
	if skill == "" {
		phrase, err := c.shortcuts.Match(ctx, message)
		if err != nil {
			notice := agent.Notice{Message: hint.Text(c.app.Redacted(err))}
			agent.Emit(ctx, agent.Event{Data: notice})
		}
		if phrase != "" {
			return c.shortcuts.Run(phrase)(ctx, agent.Task{Text: message, Role: c.template.Role})
		}
	}
	return c.run(c.inSession(c.nextTurn(ctx, message, skill)))
}

func (c *fullScreenChat) skills() (choices []tui.Skill) {
	for _, skill := range c.app.Skills().Skills {
		choices = append(choices, tui.Skill{Name: skill.Name, Description: skill.Description})
	}
	return choices
}

// logLine is eventLine with a line for a run's end too.
func logLine(out *stream, e agent.Event) string {
	if end, ended := e.Data.(agent.RunEnd); ended {
		return endingLine(out, end.Result)
	}
	return eventLine(out, e)
}
