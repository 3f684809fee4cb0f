package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

// IsSubagent reports whether the task was spawned by another.
func (e *Env) IsSubagent() bool { return e.run != nil && e.run.depth() > 0 }

// Summary returns the model's summary of what came before, if the record has one.
// Every version of the journal keeps it only within the message that the model is shown.
func (r Record) Summary() string {
	if !r.Supersedes() || r.Snapshot == nil || len(r.Snapshot.Messages) == 0 {
		return ""
	}
	opening, closing, _ := strings.Cut(summaryNote, "%s")
	_, rest, _ := strings.Cut(r.Snapshot.Messages[0].Text, opening)
	summary, _, _ := strings.Cut(rest, closing)
	return summary
}

// Call makes a tool call that the model did not ask for, to gather context for it. The hooks, the policy, the
// approver and the observers treat it as any other. A resume does not repeat one that has an effect.
// Only a Gather or AfterTool hook may use it.
func (e *Env) Call(ctx context.Context, tool, args string) (Output, error) {
	r := e.run
	if r == nil || r.tool(tool) == nil {
		return Output{}, fmt.Errorf("this task does not have the tool %s", tool)
	}
	c := &call{Call: Call{ID: "gather_" + rand.Text(), Name: tool, Args: args}, done: make(chan struct{})}
	r.emit(ToolCall{Step: r.state.Steps, Tool: tool, Args: json.RawMessage(r.safeArgs(args)), CallID: c.ID})
	out, err := r.callOnce(ctx, c)
	shown := out.Text
	if err != nil {
		shown = text.Paragraphs(shown, r.redact(err.Error()))
	}
	r.emit(ToolResult{
		Step: r.state.Steps, Tool: tool, CallID: c.ID,
		OK: err == nil && !out.Failed, ExitCode: out.ExitCode, Preview: text.Shorten(shown, 200),
		Bytes: int64(len(shown)), Text: shown,
	})
	return out, err
}

// loadAside reports whether the record is a RecordAside, and keeps those that a resume must not repeat.
func (r *run) loadAside(record Record) bool {
	switch last := len(r.asides) - 1; {
	case record.Kind == RecordBegin, record.Kind == RecordResult:
		r.asides = nil
	case record.Kind != RecordAside:
	case record.Message == nil:
		r.asides = append(r.asides, record)
	case last >= 0:
		r.asides[last] = record
	}
	return record.Kind == RecordAside
}

// callOnce makes a call, unless a run that was cut off has made it.
func (r *run) callOnce(ctx context.Context, c *call) (Output, error) {
	aside := Record{Kind: RecordAside, Turn: r.task.Turn, Text: c.Name + " " + r.safeArgs(c.Args)}
	isSame := func(made Record) bool { return made.Turn == aside.Turn && made.Text == aside.Text }
	if i := slices.IndexFunc(r.asides, isSame); i >= 0 {
		result := r.asides[i].Message
		r.asides = slices.Delete(r.asides, i, i+1)
		if result == nil {
			return Output{Text: cutOffCall, Failed: true}, nil
		}
		return Output{Text: result.Text, Failed: result.Failed}, nil
	}
	add := func(ctx context.Context, j Journal) error { return j.Append(ctx, aside) }
	out, err := r.callAside(ctx, c, func() error { return errors.Join(r.journal(ctx, add), r.sync(ctx)) })
	if err != nil || c.action.Effects.Repeatable() {
		return out, err
	}
	aside.Message = &Message{Role: RoleTool, Text: out.Text, Failed: out.Failed}
	return out, r.journal(ctx, add)
}

func (r *run) callAside(ctx context.Context, c *call, recordIntent func() error) (Output, error) {
	if err := r.beforeTool(ctx, &c.Call); err != nil {
		return Output{}, err
	}
	if err := r.bind(c); err != nil {
		return Output{}, err
	}
	if err := r.authorize(ctx, c); err != nil {
		if waitingOf(err) != nil {
			return Output{}, errors.New("it needs approval")
		}
		return Output{}, err
	}
	if err := r.beforeEffect(ctx, c); err != nil {
		return Output{}, err
	}
	if c.err != nil {
		return Output{}, c.err
	}
	if !c.action.Effects.Repeatable() {
		if err := recordIntent(); err != nil {
			return Output{}, err
		}
	}
	go c.run(within(ctx, c.ID), r.env())
	if !c.wait(ctx) {
		return Output{}, stopped(ctx)
	}
	if c.err != nil {
		return Output{}, c.err
	}
	out := c.output
	out.Text = r.redact(out.Text)
	if err := r.afterCommand(ctx, c, &out); err != nil {
		return Output{}, err
	}
	if err := r.afterTool(ctx, c.Call, &out); err != nil {
		return Output{}, err
	}
	return out, nil
}

// opening is what the model is told before the task's text.
func (r *run) opening(ctx context.Context) string {
	parts := []string{r.briefing()}
	for _, hooks := range r.agent.Hooks {
		if hooks.Gather != nil {
			parts = append(parts, hooks.Gather(ctx, r.env()))
		}
	}
	return text.Paragraphs(parts...)
}
