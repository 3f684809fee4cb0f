package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"autoclaw/sandbox"
)

// The defaults for an Agent's zero fields.
const (
	DefaultMaxSteps      = 100
	DefaultContextWindow = 128_000
)

// Agent is what tasks share. Run does not change it, so one Agent can run any
// number of tasks at once. Model and Sandbox are required.
type Agent struct {
	Model   Model
	Sandbox *sandbox.Sandbox
	// Tools are offered beside finish and give_up. With no tools, the model's
	// first reply is its answer.
	Tools []Tool
	Hooks []Hooks
	// Track, if set, makes the Tracker of each task. Without it, a task cannot have Isolate or Protect.
	Track func(context.Context, Tracking) (Tracker, error)

	// System is the system prompt, by default that of [SystemPrompt]. It is the
	// same for every task, so that providers cache it.
	System string
	// Briefings add what varies with the task, before the task's text.
	Briefings []func(env *Env) string
	// BeforeSummary, if set, is a message that the model gets one turn to act on
	// before its context is summarised.
	BeforeSummary string

	// Plans says that tasks are only to be planned, so that no refusal keeps one
	// from finishing.
	Plans bool

	// Limits are the defaults for tasks.
	Limits Limits
	// ContextWindow is the model's, in tokens.
	ContextWindow int
	// Provider and ModelName are reported in [RunStart].
	Provider, ModelName string
	// Escalation has the models that make a new attempt, in turn, when Model has not completed a task.
	Escalation []Rung
}

// Run runs task to its end, and is a [RunFunc]. It emits [RunStart] first and
// [RunEnd] last.
func (a *Agent) Run(ctx context.Context, task Task) (result Result) {
	r := &run{agent: a, task: task, host: hostOf(ctx), redact: strings.Clone}
	r.runID = RunID(ctx)
	ctx = within(ctx, "hook")
	defer func() {
		if p := recover(); p != nil {
			result = r.result(panicked(p))
		}
		if r.box != nil {
			_ = r.box.Close() // The result stands, whatever became of leftover processes.
		}
		if r.ownsTracker() {
			r.tracker.Close()
		}
		r.announce()
		r.emit(RunEnd{result})
	}()
	if err := r.open(ctx); err != nil {
		return r.result(err)
	}
	if r.resumed && r.state.Completed() {
		return *r.state.Result
	}
	ctx, r.budget = WithBudget(ctx, "task", r.task.MaxTokens, r.task.MaxCost)
	err := r.attempts(ctx)
	if r.host.parent != nil && errors.Is(err, errShortage) {
		r.host.parent.shortage = err
	}
	return r.end(ctx, r.result(err))
}

// Abort ends a task that could not be started, as a RunFunc must: with a result
// and a [RunEnd] event.
func Abort(ctx context.Context, task Task, err error) Result {
	r := &run{task: task, host: hostOf(ctx), redact: strings.Clone}
	result := r.result(err)
	r.emit(RunEnd{result})
	return result
}

// open reads the journal and prepares everything that the task needs.
func (r *run) open(ctx context.Context) error {
	a := r.agent
	if a.Model == nil || a.Sandbox == nil {
		return errors.New("the agent needs a Model and a Sandbox")
	}
	r.redact = a.Sandbox.Redact
	r.task = r.task.WithDefaults(Task{Limits: a.Limits})
	r.task.MaxSteps = cmp.Or(r.task.MaxSteps, DefaultMaxSteps)
	if err := r.load(ctx); err != nil {
		return err
	}
	r.window = r.contextWindow()
	r.resumed = r.state.Begun() && r.state.Turn == r.task.Turn
	if err := cmp.Or(r.checkPlace(), r.checkChecks()); err != nil {
		return err
	}
	if !r.resumed {
		r.began = time.Now()
	}
	if r.host.parent != nil {
		r.began = r.host.parent.run.began
	}
	hadFolder := r.hasFolder()
	box, err := r.openSandbox(ctx, sandbox.Scope{
		Dir: r.task.Dir, Env: r.task.Env, ReadOnly: r.task.ReadOnly, NoNetwork: r.task.NoNetwork, Since: r.began,
		RunIn: r.task.RunIn,
	})
	if err != nil {
		return err
	}
	r.box = box
	r.redact = box.Redact
	r.announce()
	if !hadFolder && r.hasFolder() {
		r.emit(Notice{Message: "made the folder " + r.redact(r.task.Dir)})
	}
	r.offerTools()
	r.system = r.redact(r.systemPrompt())
	if r.task.Verify != "" {
		if err := CheckVerify(r.task.Verify); err != nil {
			return err
		}
	}
	if len(r.task.Schema) > 0 {
		r.schema, err = CompileSchema(r.task.Schema)
	}
	return err
}

const runInWarning = "the other side of `%s` is the boundary: commands and file tools are not confined there"

// hasFolder reports whether the task's folder exists. One that has to be made may be a typing mistake.
func (r *run) hasFolder() bool {
	dir := r.task.Dir
	if dir == "" {
		return true
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.agent.Sandbox.Dir(), dir)
	}
	_, err := os.Stat(dir)
	return err == nil
}

// announce emits RunStart, once.
func (r *run) announce() {
	if r.announced {
		return
	}
	r.announced = true
	start := RunStart{
		Model: r.rung().ModelName, Provider: r.agent.Provider, Task: r.redact(r.task.Text), Resumed: r.resumed,
	}
	start.Run = r.runID
	if box := r.agent.Sandbox; box != nil {
		start.Sandbox = string(box.Mode())
		start.Backend = box.Backend()
		start.Warning = box.Warning()
		start.NotEnforced = box.NotEnforced()
		if r.task.ReadOnly {
			start.Sandbox = string(sandbox.ReadOnly)
		}
	}
	if r.task.RunIn != "" {
		start.Sandbox = string(sandbox.FullAccess)
		start.Backend = sandbox.RunInBackend
		start.Warning = r.redact(fmt.Sprintf(runInWarning, r.task.RunIn))
		start.NotEnforced = nil
	}
	r.emit(start)
}

// offerTools picks the tools that the task and, for a subagent, its parent
// allow. If there are any, finish and give_up are offered with them.
func (r *run) offerTools() {
	endings := []Tool{finishTool(), giveUpTool()}
	r.tools = make([]Tool, 0, len(r.agent.Tools)+len(endings))
	for _, tool := range r.agent.Tools {
		named := r.task.Tools == nil || slices.Contains(r.task.Tools, tool.Name)
		if named && (r.host.parent == nil || r.host.parent.run.tool(tool.Name) != nil) {
			r.tools = append(r.tools, tool)
		}
	}
	hasTools := len(r.tools) > 0
	for _, tool := range endings {
		if r.tool(tool.Name) == nil {
			r.tools = append(r.tools, tool)
		}
	}
	if !hasTools {
		return
	}
	r.specs = make([]ToolSpec, len(r.tools))
	for i, tool := range r.tools {
		r.specs[i] = tool.ToolSpec
	}
}

func (r *run) systemPrompt() string {
	switch {
	case r.agent.System != "":
		return r.agent.System
	case len(r.specs) == 0:
		return SystemPromptWithoutTools()
	}
	return SystemPrompt(r.agent.Sandbox.Shell())
}
