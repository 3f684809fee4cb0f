package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"autoclaw/batch"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

const (
	maxRepeat = 1000
	// maxRepeatedTasks keeps the memory to about a gigabyte.
	maxRepeatedTasks = 5_000_000
	// shownTasks bounds a list of tasks in a summary.
	shownTasks = 20
)

// trialFlags choose which tasks of a batch run, and how often.
type trialFlags struct {
	selection batch.Selection
	repeat    int
}

func (f *trialFlags) flags() []command.Flag {
	return command.Group("Trials",
		command.Count(&f.selection.Limit, "limit", "run only the first `N` tasks, and forecast the whole batch"),
		command.Count(&f.selection.Sample, "sample", "run only a fixed random `N` tasks, and forecast the whole batch"),
		command.List(&f.selection.Only, "only", "run only the tasks with these `IDS`, and what they need"),
		command.Count(&f.repeat, "repeat", "run each task `N` times, and report how steady it is"),
	)
}

func (f *trialFlags) check(c *command.Context) error {
	s := &f.selection
	switch {
	case c.IsSet(&s.Limit) && c.IsSet(&s.Sample):
		return errors.New("give --limit or --sample, not both")
	case c.IsSet(&s.Limit) && s.Limit == 0, c.IsSet(&s.Sample) && s.Sample == 0:
		return hint.Wrap(errors.New("--limit and --sample need 1 or more"), "to run nothing, use --dry-run")
	case c.IsSet(&s.Only) && len(s.Only) == 0:
		return errors.New("--only names no task")
	case c.IsSet(&f.repeat) && (f.repeat == 0 || f.repeat > maxRepeat):
		return fmt.Errorf("--repeat must be from 1 to %d", maxRepeat)
	}
	return nil
}

func (f *trialFlags) apply(m *batch.Manifest) (*batch.Manifest, error) {
	m, err := m.Select(f.selection)
	if err != nil || f.repeat == 0 {
		return m, err
	}
	if f.repeat > 1 && m.Len()*f.repeat > maxRepeatedTasks {
		err := fmt.Errorf("--repeat %d would make %d tasks, more than the limit of %d million",
			f.repeat, m.Len()*f.repeat, maxRepeatedTasks/1_000_000)
		return nil, hint.Wrap(err, "tasks that are not selected count too; put those to repeat in a smaller file")
	}
	return m.Repeat(f.repeat), nil
}

// withoutSelection returns a command's arguments without the flags that leave tasks out.
func withoutSelection(args []string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		if !slices.Contains([]string{"--limit", "--sample", "--only"}, name) {
			kept = append(kept, args[i])
		} else if !hasValue {
			i++
		}
	}
	return kept
}

func forecastText(f *batch.Forecast) string {
	tokens := roughCount(f.Tokens.Low) + " to " + roughCount(f.Tokens.High) + " tokens"
	cost := tokens + " (no price is known for the model)"
	if f.Cost.High > 0 {
		cost = fmt.Sprintf("%s to %s (%s)", text.Dollars(f.Cost.Low), text.Dollars(f.Cost.High), tokens)
	}
	return strings.Join([]string{
		fmt.Sprintf("Forecast for all %s, from %d:", text.Plural(f.Tasks, "task"), f.Tried),
		"  cost       " + cost,
		fmt.Sprintf("  time       %s to %s, %d at once",
			elapsed(int64(f.DurationMs.Low)), elapsed(int64(f.DurationMs.High)), f.Concurrency),
		fmt.Sprintf("  completed  %.0f%% to %.0f%%", 100*f.Completed.Low, 100*f.Completed.High),
	}, "\n")
}

func roughCount(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", n/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.0fk", n/1e3)
	}
	return fmt.Sprintf("%.0f", n)
}

// repeatsLines says how often the tasks complete and agree, and lists the least steady.
func repeatsLines(tasks []batch.Repeats) []string {
	if len(tasks) == 0 {
		return nil
	}
	var always, never, agreeing int
	for _, task := range tasks {
		switch task.Completed {
		case task.Runs:
			always++
		case 0:
			never++
		}
		if task.Steady() {
			agreeing++
		}
	}
	lines := []string{fmt.Sprintf("Repeats of %s: %d always completed (%d with outputs that all agree), "+
		"%d sometimes, %d never",
		text.Plural(len(tasks), "task"), always, agreeing, len(tasks)-always-never, never)}
	for _, task := range tasks[:min(len(tasks), shownTasks)] {
		lines = append(lines, fmt.Sprintf("  %s: %d/%d completed, %d/%d agree",
			text.Printable(text.Line(task.ID, 80)), task.Completed, task.Runs, task.Agreeing, task.Completed))
	}
	if more := len(tasks) - shownTasks; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more that are at least as steady; --json lists them", more))
	}
	return lines
}
