package cli

import (
	"errors"

	"autoclaw/internal/app/changes"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
)

type changeFlags struct{ isolate, allowCheckChanges bool }

func (f *runFlags) changeGroup() []command.Flag {
	return command.Group("Changes",
		command.Bool(&f.isolate, "isolate", "work in a private copy of the folder, and give the changes as a patch"),
		command.Strings(&f.options.Defaults.Protect, "protect", "keep tasks from changing the paths that match `GLOB`"),
		command.Bool(&f.allowCheckChanges, "allow-check-changes",
			"let a task change the tests and scripts that --verify runs"),
		command.Bool(&f.options.Ephemeral, "ephemeral", "keep no transcript and no snapshot once the run ends").Local(),
	)
}

func (f *runFlags) checkChanges(c *command.Context) error {
	defaults := &f.options.Defaults
	if c.IsSet(&f.isolate) {
		defaults.Isolate = &f.isolate
	}
	if c.IsSet(&f.allowCheckChanges) {
		defaults.AllowCheckChanges = &f.allowCheckChanges
	}
	for _, pattern := range defaults.Protect {
		if err := changes.CheckPattern(pattern); err != nil {
			return err
		}
	}
	return nil
}

// patchFlag describes --patch, which only a one-shot has.
func (f *runFlags) patchFlag() command.Flag {
	const usage = "write the task's changes to `FILE`, as a patch that git apply takes"
	return command.Func("patch", usage, func(name string) error {
		if name == "" {
			return hint.Wrap(errors.New("--patch is empty"), "name a file")
		}
		path, err := command.Absolute(name)
		f.options.PatchFile = path
		f.options.Outputs = append(f.options.Outputs, path)
		return err
	})
}

// wantsPatch reports whether the result is a patch. That is of one task, so no chat follows.
func (f *runFlags) wantsPatch() bool { return f.isolate || f.options.PatchFile != "" }
