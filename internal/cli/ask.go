package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/muesli/cancelreader"

	"autoclaw/agent"
)

// withApprover lets tasks ask the person at the terminal, if there is one. With
// -y, only a chat asks, about what the gate refuses: a script must not stop to wait.
func (f *runFlags) withApprover(ctx context.Context, con *console) context.Context {
	if !con.attended() || f.yes || f.options.Defaults.AskLater {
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
	answer, _ := con.readAnswer(ctx) // No answer is a no.
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// readAnswer reads a line from the terminal, and leaves no read behind if ctx ends first.
func (con *console) readAnswer(ctx context.Context) (string, error) {
	input, err := cancelreader.NewReader(os.Stdin)
	if err != nil {
		return "", err
	}
	defer input.Close()
	defer context.AfterFunc(ctx, func() { input.Cancel() })()
	// A terminal gives a line to each read, so what was typed ahead is left for the next question.
	answer, err := bufio.NewReader(input).ReadString('\n')
	if err != nil {
		con.stderr.line("")
		return "", cmp.Or(context.Cause(ctx), errors.New("the input ended"))
	}
	return answer, nil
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
