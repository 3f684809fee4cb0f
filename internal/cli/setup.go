package cli

import (
	"context"
	"errors"
	"os"

	"golang.org/x/term"

	"autoclaw/internal/app/setup"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

func setupCommand() *command.Command {
	var project projectFlags
	var forProject bool
	return &command.Command{
		Name: "setup", Usage: "choose a model and integrations, and save the settings",
		Flags: []command.Flag{
			command.Bool(&forProject, "project", "write this folder's settings, and trust it").Short("p"),
			command.String(&project.dir, "cwd", "the project is in `DIR`").Short("C"),
		},
		Action: func(c *command.Context) error {
			con := consoleOf(c)
			if !con.attended() {
				return hint.Wrap(errors.New("setup asks questions, and needs a terminal"),
					"set OPENAI_API_KEY and the like instead; see docs/settings.md")
			}
			if _, err := homeOnly(); err != nil {
				return err
			}
			from, err := project.sources()
			if err != nil {
				return err
			}
			return setup.Run(c.Context, wizardTerminal{con}, from, forProject)
		},
	}
}

type wizardTerminal struct{ *console }

func (t wizardTerminal) Say(text string) { t.stderr.println(text) }

func (t wizardTerminal) Ask(ctx context.Context, prompt string, secret bool) (string, error) {
	if secret {
		return t.readSecret(ctx, prompt)
	}
	t.stderr.raw(t.stderr.paint(bold, prompt))
	return t.readAnswer(ctx)
}

// readSecret reads a line without echo. The prompt appears only once echo is
// off, so that a quick paste is not shown.
func (t wizardTerminal) readSecret(ctx context.Context, prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }()
	var answer string
	err = whileWaiting(ctx, func() (err error) {
		answer, err = term.NewTerminal(rawTerminal{t.stderr}, "").ReadPassword(text.Printable(prompt))
		return err
	})
	if err != nil {
		return "", errors.New("setup was stopped")
	}
	return answer, nil
}

// rawTerminal reads a byte at a time, so that what is typed ahead is left for the next question.
type rawTerminal struct{ *stream }

func (rawTerminal) Read(p []byte) (int, error) { return os.Stdin.Read(p[:1]) }
