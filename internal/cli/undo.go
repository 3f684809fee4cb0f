package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/app"
	"autoclaw/internal/app/changes"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/cli/command"
)

type undoFlags struct {
	projectFlags
	yes bool
}

func undoCommand() *command.Command {
	f := &undoFlags{}
	own := []command.Flag{command.Bool(&f.yes, "yes", "put the files back without asking").Short("y")}
	return &command.Command{
		Name: "undo", Usage: "put back the files that this folder's last run, or that run, changed", ArgsUsage: "[RUN]",
		Flags: append(own, f.projectGroup()...), Action: f.run,
	}
}

func (f *undoFlags) run(c *command.Context) error {
	con := consoleOf(c)
	if len(c.Args) > 1 {
		err := errors.New("undo takes at most the id of a run")
		return hint.Wrap(err, "if this is a task, put all of it in quotes")
	}
	cfg, err := f.loadConfig(con)
	if err != nil {
		return err
	}
	undo, err := changes.PlanUndo(c.Context, app.RunOptions(cfg), c.First())
	if err != nil {
		return err
	}
	defer closeOrWarn(con, undo)
	if !slices.ContainsFunc(undo.Steps, func(step changes.Step) bool { return step.Action != changes.Keep }) {
		con.printSteps(undo, cfg.Dir)
		con.stdout.println(fmt.Sprintf("There is nothing to put back of the run %s.", undo.Run.ID))
		if earlier := undo.Earlier(); earlier != "" && len(undo.Steps) == 0 && c.First() == "" {
			con.stdout.println("An earlier one changed files: autoclaw undo " + earlier)
		}
		return undoCode(undo)
	}
	if !f.yes {
		con.stdout.println(fmt.Sprintf("Undoing the run %s would:", undo.Run.ID))
		con.printSteps(undo, cfg.Dir)
		if !con.attended() {
			con.stdout.println("Nothing was changed. Add -y to do it.")
			return nil
		}
		con.stderr.raw(con.stderr.paint(bold, "Go ahead? [y/N] "))
		answer, _ := con.readAnswer(c.Context) // No answer is a no.
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			con.stdout.println("Nothing was changed.")
			return nil
		}
	}
	id, err := undo.Do()
	if err != nil {
		return err
	}
	if !f.yes {
		undo.Steps = slices.DeleteFunc(undo.Steps, func(step changes.Step) bool { return step.Action != changes.Keep })
	}
	con.printSteps(undo, cfg.Dir)
	con.stdout.println(fmt.Sprintf("Undid the run %s. To take that back: autoclaw undo %s", undo.Run.ID, id))
	return undoCode(undo)
}

func (con *console) printSteps(undo *changes.Undo, dir string) {
	dir = paths.Real(dir)
	for _, step := range undo.Steps {
		name := strings.TrimPrefix(step.Path, dir+string(filepath.Separator))
		line := fmt.Sprintf("  %-7s  %s", step.Action, strings.ReplaceAll(name, "\n", `\n`))
		if step.Reason == "" {
			con.stdout.println(line)
		} else {
			con.stdout.line(con.stdout.paint(yellow, line+": "+step.Reason))
		}
	}
}

// undoCode is a failure if a file that nobody has changed since cannot be put back.
func undoCode(undo *changes.Undo) error {
	if slices.ContainsFunc(undo.Steps, func(step changes.Step) bool { return step.Failed }) {
		return exitCode(1)
	}
	return nil
}
