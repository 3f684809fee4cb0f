package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
)

func (f *runFlags) sandboxGroup() []command.Flag {
	options := &f.options.SandboxOptions
	return command.Group("Sandbox",
		f.setting("sandbox", "sandbox",
			"`MODE`: read-only, workspace-write (default), danger-full-access or best-effort"),
		command.Bool(&options.NoNetwork, "no-network", "cut commands and web tools off from the network"),
		command.Paths(&options.AddDirs, "add-dir", "let tasks write in `DIR` too").Local(),
		command.Paths(&options.AllowRead, "allow-read", "open the credential file or folder `PATH`").Local(),
		command.Paths(&options.AllowWrite, "allow-write",
			"let tasks change the guarded file `PATH`, such as .env").Local(),
		f.setting("allowEnv", "allow-env", "give commands the secret variable `NAME`; * matches anything").Local(),
		f.setting("allowHosts", "allow-host",
			"let commands and web tools reach only `HOST`, such as *.example.com").Local(),
		f.setting("allowSockets", "allow-socket", "open the closed Unix socket `PATH`").Local(),
		command.Bool(&options.AllowSignals, "allow-signals", "let commands signal any process").Local(),
		command.Bool(&options.AllowDangerous, "allow-dangerous", "let destructive commands run").Local(),
		command.String(&f.options.Defaults.RunIn, "run-in",
			"run commands and file tools through `COMMAND`, such as 'ssh build-1'; nothing is confined there").Local(),
	)
}

// checkRunIn refuses the flags that would open something on this machine, to no effect.
func (f *runFlags) checkRunIn(c *command.Context) error {
	runIn := &f.options.Defaults.RunIn
	if !c.IsSet(runIn) {
		return nil
	}
	local := []string{"add-dir", "allow-read", "allow-write", "allow-env", "allow-socket", "allow-signals"}
	for _, given := range c.Given {
		if slices.Contains(local, given.Name) {
			err := fmt.Errorf("--%s cannot work with --run-in, where the other side is the boundary", given.Name)
			return hint.Wrap(err, "leave it out")
		}
	}
	switch {
	case f.runInPerRow:
	case strings.TrimSpace(*runIn) == "":
		return hint.Wrap(errors.New("--run-in is empty"), "give a command such as 'ssh build-1', or leave it out")
	case strings.Contains(*runIn, "{{"):
		return hint.Wrap(errors.New("a template in --run-in needs batch --task"),
			`in a manifest, give each line its "runIn"`)
	}
	return nil
}
