package cli

import (
	"bufio"
	"context"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"autoclaw/agent"
)

// withApprover lets tasks ask the person at the terminal, if there is one. With
// -y, only a chat asks, about what the gate refuses: a script must not stop to wait.
func withApprover(ctx context.Context, c *cli.Context) context.Context {
	con := consoleOf(c)
	if !con.attended() || c.Bool("yes") {
		return ctx
	}
	return agent.WithApprover(ctx, con.approve)
}

// approve asks one question at a time, and takes anything but yes for no.
func (con *console) approve(ctx context.Context, question agent.Approval) bool {
	select {
	case con.asking <- struct{}{}:
		defer func() { <-con.asking }()
	case <-ctx.Done():
		return false
	}
	con.stderr.raw(con.questionText(question))
	answer := make(chan string, 1)
	go func() {
		text, _ := bufio.NewReaderSize(os.Stdin, 256).ReadString('\n') // The end of input is a no.
		answer <- strings.ToLower(strings.TrimSpace(text))
	}()
	select {
	case text := <-answer:
		return text == "y" || text == "yes"
	case <-ctx.Done():
		con.stderr.line("")
		return false
	}
}

// questionText shows all that the call will do, uncut.
func (con *console) questionText(question agent.Approval) string {
	out := con.stderr
	var text string
	if question.Verdict.Dangerous {
		text = out.paint(red, question.Verdict.Reason) + "\n"
	}
	if question.TaskID != "" {
		text += out.paint(dim, "["+question.TaskID+"] ")
	}
	return text + out.paint(yellow, agent.Describe(question.Effects)) + "\n" + out.paint(bold, "Allow? [y/N] ")
}
