package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app"
	"autoclaw/internal/app/config"
	"autoclaw/internal/app/runs"
	"autoclaw/internal/app/transcript"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

// maxShown is the most tasks of a run that `show` prints whole. Of more it lists maxListed.
const (
	maxShown  = 10
	maxListed = 50
)

type showFlags struct {
	projectFlags
	atif bool
}

func showCommand(con *console) *command.Command {
	f := &showFlags{}
	return &command.Command{
		Name: "show", Usage: "print a task's whole transcript; by default that of the folder's last run",
		ArgsUsage: "[RUN [ID] | RESULTS ID]",
		Flags: []command.Flag{
			con.jsonFlag("print JSON Lines"),
			command.Bool(&f.atif, "atif", "print a trajectory in ATIF-v1.7"),
			command.String(&f.dir, "cwd", "take the last run of `DIR`").Short("C"),
		},
		Action: f.run,
	}
}

func (f *showFlags) run(c *command.Context) error {
	con := consoleOf(c)
	if f.atif && con.json {
		return errors.New("give --json or --atif, not both")
	}
	from, err := f.sources()
	if err != nil {
		return err
	}
	// No broken settings file should keep anyone from seeing why a run failed.
	cfg := &config.Config{Home: from.Home}
	if len(c.Args) > 0 && isResults(c.First()) {
		return f.showBatchTask(con, cfg, c.Args)
	}
	if len(c.Args) > 2 {
		return hint.Wrap(fmt.Errorf("show takes a run and a task's id, and was given %d words", len(c.Args)),
			"if that is a task for the model, put it in quotes")
	}
	var kept runs.Kept
	if len(c.Args) == 0 {
		kept, err = app.LastTranscript(cfg, from.Dir)
	} else {
		kept, err = app.KeptRuns(cfg).Find(c.First())
	}
	if err != nil {
		return err
	}
	id := ""
	if len(c.Args) == 2 {
		id = c.Args[1]
	}
	return f.showRun(con, cfg, kept, id)
}

// isResults tells a results file, or a pattern for some, from the id of a run.
func isResults(argument string) bool {
	info, err := os.Stat(argument)
	return err == nil && !info.IsDir() || strings.ContainsAny(argument, "./*"+string(os.PathSeparator))
}

func (f *showFlags) showBatchTask(con *console, cfg *config.Config, args []string) error {
	paths, ids := splitResults(args)
	if len(ids) != 1 {
		return hint.Wrap(errors.New("name one task of the results"), "usage: %s; `%s` names those that failed",
			shellWords("autoclaw", "show", args[0], "ID"), shellWords("autoclaw", "report", args[0]))
	}
	found, err := batch.Find(paths, ids[0])
	if err != nil {
		return err
	}
	for _, one := range found {
		task, err := app.BatchTask(cfg, one)
		if err != nil {
			return err
		}
		if err := f.print(con, task, batch.Running(one.Results)); err != nil || f.atif {
			return err
		}
	}
	return nil
}

func (f *showFlags) showRun(con *console, cfg *config.Config, kept runs.Kept, id string) error {
	parts, err := transcript.Parts(kept.Dir, id)
	switch {
	case err != nil:
		return err
	case len(parts) == 0 && id != "":
		return hint.Wrap(fmt.Errorf("the run %s has no task %q", kept.ID, id), "leave the id out to see its tasks")
	case len(parts) == 0:
		return fmt.Errorf("the run %s ran no task", kept.ID)
	case f.atif && slices.ContainsFunc(parts, func(p transcript.Part) bool { return p.ID != parts[0].ID }):
		return hint.Wrap(fmt.Errorf("a trajectory is of one task, and the run %s has %d", kept.ID, len(parts)),
			"name one: %s", shellWords("autoclaw", "show", kept.ID, parts[0].ID, "--atif"))
	case f.atif:
		// The turns of a chat make one trajectory.
		task, err := app.KeptTask(cfg, parts[0])
		if err == nil && len(parts) > 1 {
			task, err = transcript.Read(parts...)
		}
		if err != nil {
			return err
		}
		return f.print(con, task, false)
	case len(parts) > maxShown && id == "" && parts[0].ID != "" && !con.json:
		listParts(con, kept, parts)
		return nil
	}
	running := kept.Running()
	for i, part := range parts {
		task, err := app.KeptTask(cfg, part)
		if err != nil {
			return err
		}
		if i > 0 && !con.json {
			con.stdout.line("")
		}
		if err := f.print(con, task, running); err != nil {
			return err
		}
	}
	return nil
}

// listParts lists a run's tasks, first those that did not complete.
func listParts(con *console, kept runs.Kept, parts []transcript.Part) {
	out := con.stdout
	out.line(out.paint(bold, fmt.Sprintf("The run %s has %s.", kept.ID, text.Plural(len(parts), "task"))))
	completed := func(part transcript.Part) bool { return part.Status == agent.Completed }
	unfinished := slices.DeleteFunc(slices.Clone(parts), completed)
	ordered := append(unfinished, slices.DeleteFunc(parts, func(p transcript.Part) bool { return !completed(p) })...)
	running := kept.Running()
	for _, part := range ordered[:min(len(ordered), maxListed)] {
		status := statusWord(part.Status, running)
		out.line(out.paint(statusStyle(part.Status), fmt.Sprintf("%-12s", status)) + " " +
			text.Printable(text.OneLine(part.ID)))
	}
	if more := len(ordered) - maxListed; more > 0 {
		out.line(out.paint(dim, fmt.Sprintf("and %d more", more)))
	}
	out.println("To see one: " + shellWords("autoclaw", "show", kept.ID, ordered[0].ID))
}

// print prints a task. Running says that its run is still going on.
func (f *showFlags) print(con *console, task *transcript.Task, running bool) error {
	switch {
	case f.atif:
		data, err := json.MarshalIndent(task.ATIF(Version()), "", "  ")
		con.stdout.line(text.EscapeControls(string(data), `\u%04x`))
		return err
	case con.json:
		return printTranscriptJSON(con, task)
	}
	printer := transcriptPrinter{style: con.stdout, line: con.stdout.line}
	printer.task(task, running)
	return nil
}

// printTranscriptJSON prints a line for the task, one for each entry, and one for the result.
func printTranscriptJSON(con *console, task *transcript.Task) error {
	type head struct {
		Kind string `json:"kind"`
		ID   string `json:"id,omitempty"`
		Run  string `json:"run,omitempty"`
	}
	err := con.printJSON(struct {
		head
		Task     string `json:"task"`
		Provider string `json:"provider,omitempty"`
		Model    string `json:"model,omitempty"`
	}{head{"start", task.ID, task.Run}, task.Text, task.Provider, task.Model})
	if err != nil {
		return err
	}
	if err := printThreadJSON(con, &task.Thread); err != nil || task.Result == nil {
		return err
	}
	return con.printJSON(struct {
		head
		*agent.Result
		Diff string `json:"diff,omitempty"`
	}{head{"result", task.ID, task.Run}, task.Result, task.Diff})
}

func printThreadJSON(con *console, thread *transcript.Thread) error {
	for _, entry := range thread.Entries {
		whole := *entry
		whole.Output = entry.FullOutput()
		if err := con.printJSON(whole); err != nil {
			return err
		}
		if entry.Subagent != nil {
			if err := printThreadJSON(con, entry.Subagent); err != nil {
				return err
			}
		}
	}
	return nil
}
