// Package hooks runs the commands of the hooks setting. Each gets a JSON object
// on standard input, and can answer with one that allows, refuses or rewrites.
//
// They run in the task's sandbox, since the model may have edited a script that
// they call.
package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/app/config"
	"autoclaw/internal/app/toolfilter"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/text"
	"autoclaw/sandbox"
)

const (
	defaultTimeout = 30 * time.Second
	maxAnswerBytes = 32 << 20
)

// subject is what a hook is shown. Its answer is read into the same fields, so
// that what it leaves out stays as it was.
type subject struct {
	Hook string `json:"hook"`
	ID   string `json:"id,omitempty"`
	Dir  string `json:"cwd"`
	Task string `json:"task"`

	System   string          `json:"system,omitempty"`
	Messages json.RawMessage `json:"messages,omitempty"`

	Tool   string          `json:"tool,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
	Output *string         `json:"output,omitempty"`
	OK     *bool           `json:"ok,omitempty"`

	Status  agent.Status `json:"status,omitempty"`
	Message *string      `json:"message,omitempty"`
	Error   string       `json:"error,omitempty"`
}

// New returns one agent.Hooks for each command, in order.
func New(settings config.Hooks) (all []agent.Hooks) {
	for _, h := range settings.BeforeRun {
		all = append(all, agent.Hooks{BeforeRun: command(h).beforeRun})
	}
	for _, h := range settings.BeforeRequest {
		all = append(all, agent.Hooks{BeforeRequest: command(h).beforeRequest})
	}
	for _, h := range settings.BeforeTool {
		all = append(all, agent.Hooks{BeforeTool: command(h).beforeTool})
	}
	for _, h := range settings.AfterTool {
		all = append(all, agent.Hooks{AfterTool: command(h).afterTool})
	}
	for _, h := range settings.AfterRun {
		all = append(all, agent.Hooks{AfterRun: command(h).afterRun})
	}
	return all
}

type command config.Hook

func (c command) beforeRun(ctx context.Context, env *agent.Env, text *string) error {
	answer, err := c.run(ctx, env, subject{Hook: "beforeRun"})
	*text = cmp.Or(answer.Task, *text)
	return err
}

func (c command) beforeRequest(ctx context.Context, env *agent.Env, req *agent.Request) error {
	messages, err := json.Marshal(req.Messages)
	if err != nil {
		return err
	}
	answer, err := c.run(ctx, env, subject{Hook: "beforeRequest", System: req.System, Messages: messages})
	req.System = cmp.Or(answer.System, req.System)
	if err != nil || answer.Messages == nil {
		return err
	}
	req.Messages = nil
	return json.Unmarshal(answer.Messages, &req.Messages)
}

func (c command) beforeTool(ctx context.Context, env *agent.Env, call *agent.Call) error {
	if !c.watches(call.Name) {
		return nil
	}
	answer, err := c.run(ctx, env, subject{Hook: "beforeTool", Tool: call.Name, Args: json.RawMessage(call.Args)})
	call.Args = cmp.Or(string(answer.Args), call.Args)
	return err
}

func (c command) afterTool(ctx context.Context, env *agent.Env, call agent.Call, output *agent.Output) error {
	if !c.watches(call.Name) {
		return nil
	}
	answer, err := c.run(ctx, env, subject{
		Hook: "afterTool", Tool: call.Name, Args: json.RawMessage(call.Args), Output: &output.Text,
		OK: new(!output.Failed),
	})
	if answer.Output != nil {
		output.Text = *answer.Output
	}
	return err
}

func (c command) afterRun(ctx context.Context, env *agent.Env, result *agent.Result) error {
	answer, err := c.run(ctx, env, subject{
		Hook: "afterRun", Status: result.Status, Message: &result.Message, Error: result.Error,
	})
	if answer.Message != nil {
		result.Message = *answer.Message
	}
	return err
}

func (c command) watches(tool string) bool {
	return len(c.Tools) == 0 || toolfilter.New(c.Tools).Allows(tool)
}

// answer is what a hook prints.
type answer struct {
	subject
	Decision string `json:"decision"`
	Reason   string `json:"reason"`
}

// run returns what the hook rewrote, or an error if it refuses.
func (c command) run(ctx context.Context, env *agent.Env, shown subject) (subject, error) {
	shown.ID = env.Task.ID
	shown.Dir = env.Sandbox.Dir()
	shown.Task = env.Sandbox.Redact(env.Task.Text)
	reply, err := c.ask(ctx, env.Sandbox.Here(), shown)
	switch {
	case err != nil && c.Guard.Or(strings.HasPrefix(shown.Hook, "before")):
		return subject{}, err
	case err != nil:
		env.Notify(fmt.Sprintf("the %s hook failed: %v", shown.Hook, err))
		return subject{}, nil
	case reply.Decision == "" || reply.Decision == "allow":
		return reply.subject, nil
	}
	return subject{}, errors.New(cmp.Or(reply.Reason, fmt.Sprintf("`%s` said %q", c.Command, reply.Decision)))
}

func (c command) ask(ctx context.Context, box *sandbox.Handle, shown subject) (reply answer, err error) {
	input, err := durable.JSONLine(shown) // A hook that greps for ">" or "&&" must find them.
	if err != nil {
		return reply, err
	}
	var output limitedBuffer
	timeout := cmp.Or(time.Duration(c.TimeoutMs)*time.Millisecond, defaultTimeout)
	exit, err := box.Run(ctx, sandbox.Command{
		Line: c.Command, Timeout: timeout, Stdin: bytes.NewReader(input), Stdout: &output, Trusted: true,
	})
	printed := bytes.TrimSpace(output.data)
	switch {
	case err != nil:
		return reply, err
	case exit.TimedOut:
		return reply, fmt.Errorf("`%s` did not end within %s", c.Command, timeout)
	case exit.Code != 0:
		said := cmp.Or(strings.TrimSpace(exit.Text), text.Shorten(string(printed), 500), "it gave no reason")
		return reply, fmt.Errorf("%s (exit code %d)", strings.TrimSpace(said+" "+exit.Note), exit.Code)
	case len(printed) == 0:
		return reply, nil
	}
	// A misspelt "decision" must not pass for an approval.
	decoder := json.NewDecoder(bytes.NewReader(printed))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&reply); err != nil || decoder.More() {
		return answer{}, fmt.Errorf("`%s` must print one JSON answer or nothing, but printed %q", c.Command,
			text.Shorten(string(printed), 200))
	}
	return reply, nil
}

// limitedBuffer drops what is past maxAnswerBytes, which leaves an answer that cannot be read.
type limitedBuffer struct{ data []byte }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p[:min(len(p), maxAnswerBytes-len(b.data))]...)
	return len(p), nil
}
