package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/lineedit"
)

const chatHelp = `/clear              forget the conversation
/skill [NAME TASK]  list the skills, or run a task with one
/view               page the last tool output
exit, quit, Ctrl-D  leave
Ctrl-C stops a turn. Up and Down recall what you typed; Alt-Enter adds a line.`

// chat is a conversation with a person at a terminal.
type chat struct {
	*conversation
	// journal holds the conversation where there is no session.
	journal  agent.MemoryJournal
	turns    int
	lastTool *agent.ToolResult
}

// loop runs first, if there is one, and then what the person types until they leave.
func (c *chat) loop(ctx context.Context, first string) error {
	if err := c.app.Check(c.template); err != nil {
		return err
	}
	out := c.con.stderr
	out.line(out.paint(dim, "autoclaw "+Version()+" in "+c.app.Config.Dir+". /help lists the commands."))
	editor := lineedit.Editor{In: os.Stdin, Out: os.Stderr, History: c.earlierTasks(ctx)}
	if first != "" {
		editor.History = append(editor.History, first)
		c.ask(ctx, first, "")
	}
	for {
		out.line("")
		text, err := editor.Read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		out.line(out.paint(bold, lineedit.Prompt+text))
		if leave := c.handle(ctx, text); leave {
			return nil
		}
	}
}

// earlier returns the transcript of a session that is continued.
func (c *chat) earlier(ctx context.Context) []agent.Entry {
	var transcript agent.Transcript
	for _, record := range sessionRecords(ctx, c.session) {
		transcript.Add(record)
	}
	return transcript.Entries
}

func (c *chat) earlierTasks(ctx context.Context) (texts []string) {
	for _, entry := range c.earlier(ctx) {
		if entry.Kind == agent.EntryTask && entry.Child == "" {
			texts = append(texts, entry.Text)
		}
	}
	return texts
}

func (c *chat) handle(ctx context.Context, text string) (leave bool) {
	if word := strings.ToLower(strings.TrimPrefix(text, "/")); word == "exit" || word == "quit" {
		return true
	}
	var err error
	switch command, rest, _ := strings.Cut(text, " "); command {
	case "/help":
		c.con.stderr.line(chatHelp)
	case "/clear":
		err = c.clear()
	case "/view":
		err = c.view(ctx)
	case "/skill", "/skills":
		c.skill(ctx, strings.TrimSpace(rest))
	default:
		if meant := hint.Nearest(text, []string{"/help", "/clear", "/view", "/skill"}); meant != "" && text[0] == '/' {
			err = hint.Wrap(fmt.Errorf("unknown command %s", text), "did you mean %s?", meant)
			break
		}
		c.ask(ctx, text, "")
	}
	if err != nil {
		c.con.warn(hint.Text(err))
	}
	return false
}

// ask runs one turn, which Ctrl-C stops.
func (c *chat) ask(ctx context.Context, text, skill string) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer c.con.takeInterrupts(func() { stop(errors.New("stopped by Ctrl-C")) })()
	ctx, task := c.nextTurn(ctx, text, skill)
	progress := &narrator{out: c.con.stderr, unfold: true}
	c.turn(agent.WithApprover(ctx, c.con.approve), task, progress)
	c.lastTool = cmp.Or(progress.lastTool, c.lastTool)
}

// nextTurn returns the task for a message, and the context that holds the conversation.
func (c *chat) nextTurn(ctx context.Context, message, skill string) (context.Context, agent.Task) {
	c.turns++
	task := c.template
	task.Text = message
	task.Skill = skill
	task.Turn = strconv.Itoa(c.turns)
	return agent.WithJournal(agent.WithPerson(ctx), &c.journal), task
}

func (c *chat) clear() error {
	if err := c.forget(); err != nil {
		return err
	}
	c.con.stderr.line("The conversation is cleared.")
	return nil
}

func (c *chat) forget() error {
	if c.session != nil {
		if err := c.session.Clear(); err != nil {
			return err
		}
	}
	c.journal = agent.MemoryJournal{}
	c.lastTool = nil
	return nil
}

func (c *chat) skill(ctx context.Context, arguments string) {
	if name, text, _ := strings.Cut(arguments, " "); name != "" {
		c.ask(ctx, cmp.Or(strings.TrimSpace(text), "Follow the skill "+name+"."), name)
		return
	}
	for _, skill := range c.app.Skills().Skills {
		c.con.stderr.println(fmt.Sprintf("%-22s %s", skill.Name, text.Line(skill.Description, 56)))
	}
}

// view shows the last tool output in $PAGER or less, or prints it where there is neither.
func (c *chat) view(ctx context.Context) error {
	if c.lastTool == nil {
		return errors.New("no tool has run yet")
	}
	content := c.lastTool.Text
	if whole, err := os.ReadFile(c.lastTool.OutputFile); err == nil {
		content = string(whole)
	}
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("PAGER")), "less"))
	if _, err := exec.LookPath(words[0]); err != nil {
		c.con.stdout.println(content)
		return nil
	}
	pager := exec.CommandContext(ctx, words[0], words[1:]...)
	pager.Env = c.app.Sandbox.ChildEnv()
	pager.Stdin = strings.NewReader(text.Printable(content))
	pager.Stdout = os.Stdout
	pager.Stderr = os.Stderr
	defer c.con.takeInterrupts(func() {})() // Ctrl-C is the pager's.
	return pager.Run()
}
