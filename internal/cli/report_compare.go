package cli

import (
	"errors"
	"fmt"
	"strings"

	"autoclaw/batch"
	"autoclaw/batch/report"
	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
)

// runCompare is `report RESULTS --compare EARLIER`.
func (f *reportFlags) runCompare(con *console, r *report.Report, args []string) error {
	paths := resultsFiles(args)
	if err := app.CheckOutputs(paths, append(f.files.paths(), f.output)); err != nil {
		return err
	}
	earlier, err := report.Load(paths...)
	if err != nil {
		return err
	}
	defer earlier.Close()
	if err := f.checkSources(paths, earlier); err != nil {
		return err
	}
	for _, gap := range earlier.Gaps {
		con.warn(gap)
	}
	c, err := r.Compare(earlier)
	if err != nil {
		return err
	}
	if c.Paired == 0 {
		return hint.Wrap(fmt.Errorf("%s and %s have no task in common", earlier.Title, r.Title),
			"tasks are paired by id, so give both runs the same manifest or --id")
	}
	if con.json {
		err = con.printJSON(struct {
			Comparison *report.Comparison `json:"compare"`
		}{c})
	} else {
		con.stdout.line(comparisonText(con.stdout, c))
	}
	others := f.files
	others.html = ""
	return errors.Join(err, writeFile(f.files.html, c.WriteHTML), others.write(r), f.writeResults(r))
}

func comparisonText(out *stream, c *report.Comparison) string {
	before := c.Before
	after := c.After
	paired := text.Plural(c.Paired, "task")
	head := text.Printable(fmt.Sprintf("%s → %s: %s in both", before.Results, after.Results, paired))
	if c.OnlyBefore+c.OnlyAfter > 0 {
		head += fmt.Sprintf(" (%d only before, %d only after)", c.OnlyBefore, c.OnlyAfter)
	}
	lines := []string{
		head,
		fmt.Sprintf("  completed  %d/%d (%.0f%%) → %d/%d (%.0f%%): %d better, %d worse",
			before.Completed, before.Runs, 100*before.PassRate(), after.Completed, after.Runs, 100*after.PassRate(),
			c.Better, c.Worse),
		fmt.Sprintf("  outputs    %d changed", c.OtherOutput),
		strings.TrimRight(fmt.Sprintf("  cost       %s → %s  %s",
			report.Spending(before.Usage), report.Spending(after.Usage), c.SpendingGrowth()), " "),
		out.paint(bold, c.Conclusion()),
	}
	for _, p := range c.Changes[:min(len(c.Changes), shownTasks)] {
		from := p.Before.Verdict()
		to := p.After.Verdict()
		if p.Change == "output" {
			from, to = p.Differences()
			from = text.Line(from, 50)
			to = text.Line(to, 50)
		}
		line := fmt.Sprintf("  %-7s %s: %s → %s", p.Change, text.Line(p.ID, 80), from, to)
		lines = append(lines, text.Printable(line))
	}
	if more := len(c.Changes) - shownTasks; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more; --html and --json list them", more))
	}
	return strings.Join(lines, "\n")
}

// splitResults tells the later run's files from the earlier run's. A shell that expands
// --compare old.shard-*.jsonl gives the flag the first shard, and leaves the rest among the arguments.
func (f *reportFlags) splitResults(args []string) (later, earlier []string) {
	earlier = []string{f.compare}
	old, _, sharded := batch.ShardOfPath(f.compare)
	for _, arg := range args {
		if whole, _, ok := batch.ShardOfPath(arg); sharded && ok && whole == old {
			earlier = append(earlier, arg)
		} else {
			later = append(later, arg)
		}
	}
	if len(later) == 0 {
		return args, earlier[:1]
	}
	return later, earlier
}
