package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"autoclaw/internal/app"
	"autoclaw/internal/app/config"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/cli/command"
)

// projectFlags say where the settings are. Every command that reads them has these.
type projectFlags struct {
	dir   string
	trust bool
	// settings are those that flags gave.
	settings []config.Flag
}

func (f *projectFlags) projectGroup() []command.Flag {
	return command.Group("Project",
		command.String(&f.dir, "cwd", "work in `DIR`, and read its settings").Short("C"),
		command.Bool(&f.trust, "trust-project",
			"let this folder's .env and settings loosen the sandbox or choose the server"),
	)
}

// setting describes a flag that gives the setting key. For a list, each use adds to it.
func (f *projectFlags) setting(key, name, usage string) command.Flag {
	return command.Func(name, usage, func(text string) error {
		f.set(key, name, text)
		return nil
	})
}

func (f *projectFlags) set(key, flagName, text string) {
	f.settings = append(f.settings, config.Flag{Name: "--" + flagName, Key: key, Value: text})
}

// sources says where a command finds its settings.
func (f *projectFlags) sources() (config.Sources, error) {
	from := config.Sources{Getenv: os.Getenv, Environ: os.Environ(), TrustProject: f.trust, Flags: f.settings}
	from.Home, _ = os.UserHomeDir() // A run needs no home folder.
	var err error
	from.Dir, err = filepath.Abs(f.dir)
	if err != nil {
		return from, err
	}
	if info, err := os.Stat(from.Dir); err != nil || !info.IsDir() {
		return from, hint.Wrap(fmt.Errorf("%s is not a folder", from.Dir), "give -C a folder that exists")
	}
	return from, nil
}

// loadConfig reads the settings, and warns of keys that it ignores.
func (f *projectFlags) loadConfig(con *console) (*config.Config, error) {
	from, err := f.sources()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(from)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings() {
		con.warn(warning)
	}
	return cfg, nil
}

// runFlags are the flags of every command that runs tasks. Each group is in a
// file of its own, and binds its flags to options, to settings or to its own
// struct, which its check then reads.
type runFlags struct {
	// runInPerRow says that --run-in has become a template of a table.
	runInPerRow bool
	options     app.Options
	projectFlags
	limitFlags
	approvalFlags
	changeFlags
	alert alertState
}

func (f *runFlags) flags(con *console) []command.Flag {
	return slices.Concat(
		f.modelGroup(),
		f.limitGroup(),
		f.toolGroup(),
		f.approvalGroup(),
		f.sandboxGroup(),
		f.changeGroup(),
		f.watchGroup(con),
		f.projectGroup(),
	)
}

// check refuses values that cannot work, and completes the options.
func (f *runFlags) check(c *command.Context) error {
	for _, check := range []func(*command.Context) error{
		f.checkLimits,
		f.checkApproval,
		f.checkChanges,
		f.checkRunIn,
	} {
		if err := check(c); err != nil {
			return err
		}
	}
	return nil
}

// load checks the flags, and reads the settings.
func (f *runFlags) load(c *command.Context) (*config.Config, error) {
	if err := f.check(c); err != nil {
		return nil, err
	}
	cfg, err := f.loadConfig(consoleOf(c))
	if err != nil {
		return nil, err
	}
	f.options.Version = Version()
	f.options.ContainerCommand = isContainerCommand()
	return cfg, f.checkAlerts(cfg)
}

// openApp returns the app that the flags describe. The caller closes it with
// closeOrWarn: the tasks' results stand, whatever becomes of what they shared.
func (f *runFlags) openApp(c *command.Context) (*app.App, error) {
	cfg, err := f.load(c)
	if err != nil {
		return nil, err
	}
	return newApp(c, cfg, f.options)
}

func newApp(c *command.Context, cfg *config.Config, options app.Options) (*app.App, error) {
	a, err := app.New(c.Context, cfg, options)
	if err != nil {
		return nil, err
	}
	consoleOf(c).holdTimeLimit(a.Defaults())
	if warning := a.Sandbox.Warning(); warning != "" {
		consoleOf(c).warn(warning)
	}
	return a, nil
}

// jsonFlag describes --json, which the console obeys.
func (con *console) jsonFlag(usage string) command.Flag {
	return command.Bool(&con.json, "json", usage)
}

// RunFlags describes the flags of every command that runs tasks, for the tests that try each of them.
func RunFlags() []command.Flag { return (&runFlags{}).flags(&console{}) }
