package cli

import (
	"errors"
	"fmt"
	"strings"

	"autoclaw/batch"
	"autoclaw/batch/report"
	"autoclaw/internal/app"
	"autoclaw/internal/app/changes"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

type applyFlags struct {
	projectFlags
	only   []string
	branch string
}

func applyCommand(con *console) *command.Command {
	f := &applyFlags{}
	own := []command.Flag{
		command.List(&f.only, "only", "apply only the tasks with these `IDS`, and those that they need"),
		command.String(&f.branch, "branch",
			"commit each patch to a new branch named by `TEMPLATE`, such as 'fix/{{id}}'"),
		con.jsonFlag("print a line of JSON for each patch"),
	}
	return &command.Command{
		Name: "apply", Usage: "apply the patches of a batch's completed tasks", ArgsUsage: "RESULTS...",
		Flags: append(own, f.projectGroup()...), Action: f.run,
	}
}

func (f *applyFlags) run(c *command.Context) error {
	con := consoleOf(c)
	const usage = "usage: autoclaw apply tasks.results.jsonl; if this is a task, put all of it in quotes"
	if len(c.Args) == 0 {
		return hint.Wrap(errors.New("no results file was given"), usage)
	}
	if c.IsSet(&f.branch) && strings.TrimSpace(f.branch) == "" {
		return hint.Wrap(errors.New("--branch is empty"), "give a template such as 'fix/{{id}}'")
	}
	cfg, err := f.loadConfig(con)
	if err != nil {
		return err
	}
	paths := resultsFiles(c.Args)
	results, err := report.Load(paths...)
	if err != nil && hint.Of(err) == "" {
		err = hint.Wrap(err, usage)
	}
	if err != nil {
		return err
	}
	defer results.Close()
	var rows []batch.Row
	for row := range results.Rows() {
		rows = append(rows, *row)
	}
	if err := results.Err(); err != nil {
		return err
	}
	for _, gap := range results.Gaps {
		con.warn(gap)
	}
	counts := map[string]int{}
	err = changes.Apply(c.Context, changes.ApplyOptions{
		Runs:    app.RunOptions(cfg),
		Home:    cfg.Home,
		Results: paths,
		Rows:    rows,
		Only:    f.only,
		Branch:  f.branch,
		Report: func(outcome changes.Outcome) {
			counts[outcome.Status]++
			con.printOutcome(outcome)
		},
	})
	if err != nil {
		return err
	}
	parts := []string{fmt.Sprintf("%d applied", counts[changes.Applied])}
	for _, status := range []string{changes.AlreadyApplied, changes.Skipped} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if counts[changes.Conflict] == 0 {
		con.stderr.println(strings.Join(parts, ", "))
		return nil
	}
	con.stderr.println(strings.Join(append(parts, text.Plural(counts[changes.Conflict], "conflict")), ", "))
	return exitCode(1)
}

func (con *console) printOutcome(outcome changes.Outcome) {
	if con.json {
		_ = con.printJSON(outcome) // It has only strings.
		return
	}
	line := batch.TaskName(outcome.ID, outcome.Repeat) + ": " + outcome.Status
	if outcome.Branch != "" {
		line += " on " + outcome.Branch
	}
	if outcome.Detail != "" {
		line += ": " + outcome.Detail
	}
	if outcome.Status == changes.Conflict {
		con.stdout.line(con.stdout.paint(red, line))
	} else {
		con.stdout.println(line)
	}
}
