package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
)

// plannedTask is the event of --dry-run.
type plannedTask struct {
	Action  batch.Action `json:"action"`
	Line    int          `json:"line"`
	Task    string       `json:"task"`
	Repeat  int          `json:"repeat,omitempty"`
	Needs   []string     `json:"needs,omitempty"`
	ForEach string       `json:"forEach,omitempty"`
	Dir     string       `json:"cwd,omitempty"`
	Verify  string       `json:"verify,omitempty"`
	Attach  []string     `json:"attach,omitempty"`
}

func (plannedTask) EventName() string { return "plan" }

func (b *batchRun) printPlan(a *app.App, m *batch.Manifest) error {
	plan, err := batch.Plan(m, b.batch)
	if err != nil {
		return err
	}
	b.con.owesRunEnd = false
	out := bufio.NewWriterSize(b.con.stdout, 64<<10)
	counts := map[batch.Action]int{}
	total := 0
	// A queue's workers have their own models and tools, which need not exist here.
	queued := b.c.IsSet(&b.queue)
	if queued {
		a, err = newApp(b.c, a.Config, b.options)
		if err == nil {
			defer closeOrWarn(b.con, a)
		}
	}
	estimating := err == nil
	var estimate app.Estimate
	var problems []error
	fansOut := false
	for item, action := range plan {
		if b.c.Err() != nil {
			return exitCode(1)
		}
		counts[action]++
		total++
		fansOut = fansOut || item.ForEach != ""
		if estimating && action != batch.Skip && item.ForEach == "" {
			if err := a.Estimate(&estimate, item.Task); err != nil && len(problems) < shownTasks {
				problems = append(problems, fmt.Errorf("%s:%d: %w", b.file, item.Line, err))
			}
		}
		task := plannedTask{
			Action: action, Line: item.Line, Task: item.Task.Text, Repeat: item.Repeat, Needs: item.Needs,
			ForEach: item.ForEach, Dir: item.Task.Dir, Verify: item.Task.Verify, Attach: item.Task.Attach,
		}
		if b.con.json {
			b.con.writeEvent(agent.Event{Time: time.Now(), ID: item.Task.ID, Data: task})
		} else {
			_, _ = out.WriteString(text.Printable(task.text(item.Task.ID))) // Flush reports any error.
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	const summary = "Dry run of %s: %d to start, %d to continue, %d to skip. The results would go to %s."
	b.con.stderr.println(fmt.Sprintf(summary,
		text.Plural(total, "task"), counts[batch.Start], counts[batch.Continue], counts[batch.Skip], b.batch.Results))
	if estimate.Tasks > 0 {
		b.con.stderr.println(estimateText(estimate, fansOut))
	}
	if queued {
		b.noteWorkers(cmp.Or(err, errors.Join(problems[:min(len(problems), 1)]...)), estimate.Tasks > 0)
		return nil
	}
	if estimate.MissingKey != nil {
		b.con.warn("a real run would stop: " + hint.Text(estimate.MissingKey))
	}
	return errors.Join(problems...)
}

// noteWorkers says how far an estimate holds on a queue.
func (b *batchRun) noteWorkers(missed error, estimated bool) {
	if estimated {
		b.con.stderr.println("That is with this machine's model and tools. The workers may have others.")
	}
	if missed != nil {
		b.con.warn("the estimate leaves out the tasks that this machine could not run: " + missed.Error())
	}
}

func estimateText(e app.Estimate, fansOut bool) string {
	line := fmt.Sprintf("Estimate for the first requests: about %s input tokens", roughCount(float64(e.Tokens)))
	if e.Cost > 0 {
		line += ", " + text.Dollars(e.Cost)
	}
	if e.Unpriced != "" {
		line += fmt.Sprintf(" (no price is known for %s)", e.Unpriced)
	}
	rest := "Replies and later steps"
	if fansOut {
		rest = "Replies, later steps and the tasks of forEach"
	}
	return line + ". " + rest + " add to that; --sample 20 forecasts the whole."
}

func (t plannedTask) text(id string) string {
	const indent = "\n         "
	name := batch.TaskName(id, t.Repeat)
	padding := "         "[len(t.Action):]
	line := string(t.Action) + padding + name + ": " + strings.ReplaceAll(t.Task, "\n", indent)
	for _, detail := range [][2]string{
		{"for each element of", t.ForEach}, {"needs", strings.Join(t.Needs, ", ")},
		{"cwd", t.Dir}, {"verify", t.Verify}, {"attach", strings.Join(t.Attach, ", ")},
	} {
		if detail[1] != "" {
			line += indent + "  " + detail[0] + ": " + detail[1]
		}
	}
	return line + "\n"
}
