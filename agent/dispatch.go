package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"autoclaw/internal/base/shellcmd"
	"autoclaw/internal/base/text"
	"autoclaw/sandbox"
	"autoclaw/sandbox/redact"
)

const (
	// maxTogether bounds the calls of one reply that run at once.
	maxTogether = 8
	// stopGrace is how long a tool may take to return once its run is stopped.
	stopGrace = 5 * time.Second
)

// call is one tool call on its way from the model to its result.
type call struct {
	Call
	// index is the call's place in its reply.
	index int
	// ends marks finish and give_up, which no hook or policy may refuse.
	ends   bool
	action Action
	// approval is the key of the decision that lets it run, if it needed one.
	approval string
	// err, if set before the call starts, takes the place of running it.
	err    error
	output Output
	done   chan struct{}
}

// dispatch answers the last reply's calls. Neighbours that only read run
// together, and so do neighbouring subagents. The others run in order, and the
// results keep the calls' order.
func (r *run) dispatch(ctx context.Context) (err error) {
	var running []*call
	calls := r.state.Messages[r.state.lastReply()].Calls
	next := len(calls) - len(r.state.pending())
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		if w := waitingOf(err); w != nil {
			r.gatherQuestions(ctx, w, running, next)
		}
		cancel()
		for _, c := range running {
			c.wait(ctx)
		}
	}()
	settle := func(until int) error {
		for len(running) > until {
			c := running[0]
			running = running[1:]
			if err := r.settle(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}

	for next < len(calls) {
		c := r.prepare(ctx, calls[next], next)
		room := 0
		// An approved call needs an intent, which only the first unanswered call can have.
		mayBeApproved := len(r.root().task.Decisions) > 0 && !c.action.Effects.Delegates
		if c.action.Effects.Concurrent() && !mayBeApproved {
			room = maxTogether - 1
		}
		ahead := room
		if len(running) > 0 && running[0].action.Effects.Delegates != c.action.Effects.Delegates {
			ahead = 0 // A subagent may write what its neighbour reads.
		}
		if err := settle(ahead); err != nil {
			return err
		}
		if err := r.start(ctx, c); err != nil {
			return err
		}
		running = append(running, c)
		next++
		if err := settle(room); err != nil {
			return err
		}
	}
	return settle(0)
}

// prepare validates a call, shows it to the hooks and learns its effects.
func (r *run) prepare(ctx context.Context, kept Call, index int) *call {
	c := &call{Call: kept, index: index, done: make(chan struct{})}
	if r.rawCalls != nil {
		c.Args = cmp.Or(strings.TrimSpace(r.rawCalls[index].Args), "{}")
	}
	c.err = r.bind(c)
	if c.err == nil && !c.ends {
		c.err = r.screen(ctx, c)
	}
	if !r.isFinish(c.Name) {
		r.emit(ToolCall{Step: r.state.Steps, Tool: c.Name, Args: json.RawMessage(r.safeArgs(c.Args)), CallID: c.ID})
	}
	return c
}

// screen refuses a call that lost a secret in the journal, and lets the hooks
// refuse or rewrite any other.
func (r *run) screen(ctx context.Context, c *call) error {
	if r.rawCalls == nil && redact.HasPlaceholder(c.Args) {
		return &sandbox.Refusal{Reason: redactedCall}
	}
	before := c.Call
	if err := r.beforeTool(ctx, &c.Call); err != nil {
		return err
	}
	if c.Call == before {
		return nil
	}
	c.ID = before.ID
	return r.bind(c)
}

func (r *run) bind(c *call) (err error) {
	tool := r.tool(c.Name)
	if tool == nil {
		names := make([]string, len(r.specs))
		for i, spec := range r.specs {
			names[i] = spec.Name
		}
		return fmt.Errorf("unknown tool %q; the tools are: %s", c.Name, cmp.Or(strings.Join(names, ", "), "none"))
	}
	c.ends = tool.ends
	if !isObject(c.Args) && c.Name != GiveUpTool {
		return fmt.Errorf("the arguments are not a valid JSON object, so the call did not run: %s",
			text.Clip(c.Args, 200))
	}
	c.action, err = tool.Bind(json.RawMessage(c.Args))
	return err
}

func (r *run) tool(name string) *Tool {
	for i := range r.tools {
		if r.tools[i].Name == name {
			return &r.tools[i]
		}
	}
	return nil
}

// start has the call judged, journals its intent and sets it going. It is
// judged only now, since earlier calls may have changed what it touches.
func (r *run) start(ctx context.Context, c *call) error {
	if c.err == nil && r.state.GaveUp != "" {
		c.err = errors.New("not run, since you gave up")
	}
	if c.err == nil && !c.ends {
		c.err = r.authorize(ctx, c)
	}
	if err := r.beforeEffect(ctx, c); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	if c.err != nil {
		close(c.done)
		return nil
	}
	if err := r.recordIntent(ctx, c); err != nil {
		return err
	}
	env := r.env()
	env.link = &link{run: r, callID: c.ID, name: ChildPath("", r.state.Replies, c.index)}
	go c.run(within(ctx, c.ID), env)
	return nil
}

// recordIntent makes sure that no resume repeats a call that must not be repeated.
func (r *run) recordIntent(ctx context.Context, c *call) error {
	effects := c.action.Effects
	if effects.Repeatable() && c.approval == "" {
		return nil
	}
	intent := Record{Kind: RecordIntent, Effect: effects.Kind(), Text: text.Clip(r.redact(Describe(effects)), 300)}
	intent.Approval = c.approval
	if err := r.record(ctx, intent); err != nil {
		return err
	}
	isPlainCommand := c.approval == "" && effects.Kind() == sandbox.EffectCommand && len(effects.Writes) == 0
	if isPlainCommand && shellcmd.CannotWrite(effects.Command) {
		return nil // If a power cut loses the intent, a command that only looks does no harm twice.
	}
	return r.sync(ctx)
}

// authorize returns a refusal unless the policy, or a person whom it names, allows c.
func (r *run) authorize(ctx context.Context, c *call) error {
	effects := c.action.Effects
	verdict := r.box.Judge(effects)
	if decided, refusal := r.applyDecision(c, verdict); decided {
		return refusal
	}
	switch {
	case verdict.Decision == sandbox.Allow:
		return nil
	case verdict.Decision == sandbox.Ask && r.host.approver != nil:
		effects.Command = r.redact(effects.Command)
		effects.Send = r.redact(effects.Send)
		effects.Payload = r.redact(effects.Payload)
		if r.host.approver(ctx, Approval{TaskID: r.task.ID, Tool: c.Name, Effects: effects, Verdict: verdict}) {
			return nil
		}
		if !verdict.Dangerous {
			verdict.Reason = "the operator did not approve this call"
		}
	case verdict.Decision == sandbox.Ask && r.root().task.AskLater:
		return r.askLater(c, verdict)
	}
	return &sandbox.Refusal{Reason: cmp.Or(verdict.Reason, "the policy does not allow this call")}
}

func (c *call) run(ctx context.Context, env *Env) {
	defer close(c.done)
	defer func() {
		if p := recover(); p != nil {
			c.err = &fatal{panicked(p)}
		}
	}()
	c.err = whenThereIsRoom(ctx, func() (repeatable bool, err error) {
		c.output, err = c.action.Run(ctx, env)
		return c.output.Untouched || c.action.Effects.Repeatable(), err
	})
}

// wait reports whether the call returned. One that ignores its context is left behind.
func (c *call) wait(ctx context.Context) bool {
	select {
	case <-c.done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-c.done:
		return true
	case <-time.After(stopGrace):
		return false
	}
}
