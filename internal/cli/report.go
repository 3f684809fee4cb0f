package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"autoclaw/batch"
	"autoclaw/batch/report"
	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

type reportFlags struct {
	output string
	files  reportFiles
	watch  bool
	// compare names the results of an earlier run.
	compare string
}

func reportCommand(con *console) *command.Command {
	f := &reportFlags{}
	own := []command.Flag{
		command.String(&f.output, "output", "write the merged rows to `FILE`").Short("o"),
		command.Bool(&f.watch, "watch", "follow a running batch until it ends; on a terminal, in a full-screen view"),
		command.String(&f.compare, "compare", "show what changed since the run in `RESULTS`, task by task"),
		con.jsonFlag("print the summary as JSON"),
	}
	return &command.Command{
		Name: "report", Usage: "merge results files, and sum them up", ArgsUsage: "RESULTS...",
		Flags: append(own, f.files.flags()...), Action: f.run,
	}
}

// reportFiles are the reports that `batch` and `report` can write.
type reportFiles struct{ html, junit, table string }

func (f *reportFiles) flags() []command.Flag {
	return command.Group("Reports",
		command.String(&f.html, "html",
			"write a self-contained page with totals, a timeline and each task's steps to `FILE`"),
		command.String(&f.junit, "junit", "write JUnit XML, for CI, to `FILE`"),
		command.String(&f.table, "table", "write each row with its status and output to `FILE`: .csv or .xlsx"),
	)
}

func (f *reportFiles) paths() []string { return []string{f.html, f.junit, f.table} }

// check refuses a name, of these files or of the results, that does not fit what would be written to it.
func (f *reportFiles) check(results string) error {
	if f.table != "" {
		if err := table.CheckOutputName(f.table); err != nil {
			return fmt.Errorf("--table: %w", err)
		}
	}
	return batch.CheckResultsName(results)
}

func (f *reportFiles) write(r *report.Report) error {
	writeTable := func(w io.Writer) error { return r.WriteTable(w, f.table) }
	return errors.Join(writeFile(f.junit, r.WriteJUnit), writeFile(f.html, r.WriteHTML), writeFile(f.table, writeTable))
}

func (f *reportFlags) run(c *command.Context) error {
	con := consoleOf(c)
	if len(c.Args) == 0 {
		return hint.Wrap(errors.New("no results file was given"),
			"usage: autoclaw report tasks.results.jsonl --html report.html")
	}
	if err := f.files.check(f.output); err != nil {
		return err
	}
	args, earlier := f.splitResults(c.Args)
	paceCollectorForReport()
	if f.watch {
		live, err := watch(c.Context, con, args)
		if err != nil {
			return err
		}
		// The watch has read all that a summary needs.
		if *f == (reportFlags{watch: true}) && live.MissingShards == 0 {
			return exitAs(live.OK(), printStatus(con, live, nil))
		}
	}
	paths := resultsFiles(args)
	// The merged rows may replace one of the results, since they hold all that it does.
	if err := app.CheckOutputs(append(paths, f.output), f.files.paths()); err != nil {
		return err
	}
	r, err := report.Load(paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := f.checkSources(paths, r); err != nil {
		return err
	}
	for _, gap := range r.Gaps {
		con.warn(gap)
	}
	if n := r.Summary.Unattempted; n > 0 && f.files.table != "" {
		con.warn(fmt.Sprintf("the table lacks %s with no row yet; `batch --table` has a line for each",
			text.Plural(n, "task")))
	}
	if f.compare != "" {
		return f.runCompare(con, r, earlier)
	}
	live := batch.Live{Summary: r.Summary}
	if r.Running {
		var follower batch.Follower
		if err := follower.Poll(paths); err != nil {
			return err
		}
		live = follower.Live(time.Now())
	}
	if err := printStatus(con, live, r.Gaps); err != nil {
		return err
	}
	if !con.json && !live.Running {
		printInterrupted(con.stdout, r)
	}
	return exitAs(r.OK(), errors.Join(f.files.write(r), f.writeResults(r)))
}

// writeResults comes last. It may replace one of the report's own files, and Windows does not replace an open one.
func (f *reportFlags) writeResults(r *report.Report) error {
	return writeFile(f.output, func(w io.Writer) error {
		defer r.Close()
		return r.WriteResults(w)
	})
}

// checkSources refuses an output that would overwrite the manifest of these results, or a file beside them.
func (f *reportFlags) checkSources(results []string, r *report.Report) error {
	sources := slices.Clone(r.Manifests)
	for _, path := range results {
		sources = append(sources, batch.Files(path)[1:]...)
	}
	if err := app.CheckOutputs(sources, append(f.files.paths(), f.output)); err != nil {
		return err
	}
	return app.CheckTableOutput(f.files.table)
}

func printStatus(con *console, live batch.Live, gaps []string) error {
	if con.json {
		return con.printJSON(struct {
			batch.Live
			Missing []string `json:"missing,omitempty"`
		}{live, gaps})
	}
	out := con.stdout
	if live.Running {
		out.line(liveText(out, live, time.Now()))
	} else {
		out.line(summaryText(out, live.Summary))
	}
	out.line(stateLine(out, live.Summary, live.Running))
	return nil
}

// printInterrupted names each task that was cut off, with its command, whose outcome somebody may
// have to check. The commonest errors say that of one such task, but merge several into a line.
func printInterrupted(out *stream, r *report.Report) {
	const most = 50
	var lines []string
	for row := range r.Interrupted() {
		lines = append(lines, "  "+text.Line(row.ID, 80)+": "+text.Line(row.Error, 200))
	}
	if len(lines) < 2 {
		return
	}
	out.println("Interrupted:")
	for _, line := range lines[:min(len(lines), most)] {
		out.println(line)
	}
	if len(lines) > most {
		out.println(fmt.Sprintf("  and %d more; -o FILE writes all the rows", len(lines)-most))
	}
}

// exitAs returns err, or else the exit code of a report.
func exitAs(completed bool, err error) error {
	if err == nil && !completed {
		return exitCode(1)
	}
	return err
}
