package agent_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"autoclaw/agent"
	"autoclaw/sandbox"
)

// starved is a tool whose command cannot start the first so many times.
func starved(failures int, runs *int) agent.Tool {
	return agent.NewTool("run", "", func(value) sandbox.Effects { return sandbox.Effects{Command: "./pay"} },
		func(context.Context, *agent.Env, value) (agent.Output, error) {
			if failures > 0 {
				failures--
				return agent.Output{Untouched: true}, fmt.Errorf("pipe: %w", syscall.EMFILE)
			}
			*runs++
			return agent.Output{}, nil
		})
}

func TestACallWaitsForRoom(t *testing.T) {
	runs := 0
	a := agent.Agent{Sandbox: newSandbox(t), Tools: []agent.Tool{starved(3, &runs)}}
	a.Model = inOrder(t, use("run", 1), say("done"))
	result := a.Run(t.Context(), agent.Task{Text: "x"})
	if !result.Completed() || runs != 1 {
		t.Errorf("got %+v after %d runs", result, runs)
	}
}

func TestACallThatFindsNoRoomIsMadeByTheResume(t *testing.T) {
	box := newSandbox(t)
	for _, replies := range [][]agent.Reply{{use("run", 1), say("done")}, {spawn(), say("done")}} {
		synctest.Test(t, func(t *testing.T) {
			runs := 0
			a := &agent.Agent{Sandbox: box}
			a.Tools = []agent.Tool{starved(1<<30, &runs), agent.SubagentTool(a.Run, nil)}
			a.Model = scripted(t, func(req *agent.Request) agent.Reply {
				if req.Task != "" && req.Seq == 0 {
					return use("run", 1)
				}
				return replies[req.Seq]
			})
			ctx := agent.WithJournal(t.Context(), &dyingJournal{fuel: 999})
			result := a.Run(ctx, agent.Task{Text: "x"})
			if result.Status != agent.Errored || result.Steps != 1 || !strings.Contains(result.Error, "ulimit") {
				t.Errorf("got %+v", result)
			}
			a.Tools[0] = starved(0, &runs)
			result = a.Run(ctx, agent.Task{Text: "x"})
			if !result.Completed() || runs != 1 {
				t.Errorf("got %+v after %d runs", result, runs)
			}
		})
	}
}

func TestAShortageDoesNotEscalate(t *testing.T) {
	box := newSandbox(t)
	synctest.Test(t, func(t *testing.T) {
		a := &agent.Agent{Sandbox: box, Tools: []agent.Tool{starved(1<<30, new(int))}}
		a.Model = inOrder(t, use("run", 1))
		a.Escalation = []agent.Rung{{Model: inOrder(t, say("done"))}}
		result := a.Run(t.Context(), agent.Task{Text: "x"})
		if result.Status != agent.Errored || result.Attempts != 1 {
			t.Errorf("got %+v", result)
		}
	})
}

func TestAShellThatCannotForkIsNotTheModelsToExplain(t *testing.T) {
	run := agent.NewTool("run", "", func(value) sandbox.Effects { return sandbox.Effects{Command: "make"} },
		func(_ context.Context, _ *agent.Env, args value) (agent.Output, error) {
			code := len(args.V)
			return agent.Output{Text: args.V, ExitCode: &code, Failed: code != 0}, nil
		})
	const message = "bash: fork: retry: Resource temporarily unavailable"
	for want, replies := range map[agent.Status][][]agent.Reply{
		agent.Errored: {{use("run", message), say("done")}, {use("run", message), calling("give_up", "{}")}},
		agent.Completed: {
			{use("run", message), use("run", ""), say("done")}, {use("run", "09:00 "+message), say("done")},
		},
	} {
		for _, script := range replies {
			a := agent.Agent{Sandbox: newSandbox(t), Tools: []agent.Tool{run}, Model: inOrder(t, script...)}
			wantStatus(t, a.Run(t.Context(), agent.Task{Text: "x"}), want)
		}
	}
}

func TestAChatTakesAQuestionAndAResumeAsksAgain(t *testing.T) {
	var mail outbox
	a := agent.Agent{Sandbox: newSandbox(t), Tools: []agent.Tool{mail.tool()}}
	a.Model = inOrder(t, prose("To whom?"), prose("Well?"), prose("Sent to Ada."), prose("done"))
	wantStatus(t, a.Run(agent.WithPerson(t.Context()), agent.Task{Text: "x"}), agent.Completed)

	ctx := agent.WithJournal(t.Context(), &dyingJournal{fuel: 999})
	wantStatus(t, a.Run(ctx, agent.Task{Text: "x"}), agent.Unverified)
	if result := a.Run(ctx, agent.Task{Text: "x"}); !result.Completed() || result.Message != "Sent to Ada." {
		t.Errorf("got %+v", result)
	}
}
