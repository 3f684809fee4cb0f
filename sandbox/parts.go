package sandbox

import (
	"cmp"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"autoclaw/sandbox/gate"
	"autoclaw/sandbox/guard"
	"autoclaw/sandbox/internal/confine"
	"autoclaw/sandbox/internal/environ"
	"autoclaw/sandbox/internal/proxy"
	"autoclaw/sandbox/redact"
)

// The methods in this file give one part of the sandbox that a Config describes.
// They need no back end, and start no process.

// Guard returns the rules for files. Use Guard.Rules to read as a task would.
func (c Config) Guard() (*guard.Guard, error) {
	env := c.environ()
	own := slices.Clone(c.Secrets)
	for _, name := range c.SecretVars {
		own = append(own, env.Get(name))
	}
	own = slices.DeleteFunc(own, redact.IsEveryday)
	return guard.New(guard.Config{
		Dir: c.Dir, Home: cmp.Or(c.Home, env.Get("HOME"), env.Get("USERPROFILE")), Temp: env.Get("TMPDIR"),
		Anywhere: c.Mode == FullAccess, AddDirs: c.AddDirs, AllowRead: c.AllowRead, AllowWrite: c.AllowWrite,
		Protected: c.Protected, OwnFiles: OwnFiles{Logs: c.Logs, Inputs: c.Inputs},
		Hidden:   append(slices.Clip(c.Hidden), c.OutputDir),
		Readable: c.Readable, Mounts: c.Mounts, OwnSecrets: own,
	})
}

// Redactor returns what redacts the secrets of the program, its environment and the workspace.
func (c Config) Redactor() (redact.Redactor, error) {
	files, err := c.Guard()
	if err != nil {
		return redact.Redactor{}, err
	}
	return c.redactor(files), nil
}

// Gate returns the verdict that a task would get for a command at its start.
func (c Config) Gate(command string) (gate.Verdict, error) {
	files, err := c.Guard()
	if err != nil {
		return gate.Verdict{}, err
	}
	sh, err := confine.FindShell(c.Shell, c.environ())
	if err != nil {
		return gate.Verdict{}, err
	}
	return gate.Judge(command, c.gateContext(files, sh)), nil
}

// PageClient returns a client that reaches what a task's web tools could without asking.
func (c Config) PageClient() (*http.Client, error) {
	hosts, err := proxy.ParseHosts(c.AllowHosts)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{config: c, environ: c.environ(), hosts: hosts}
	s.web = sync.OnceValue(s.newTransport)
	return s.newHandle(Scope{}).PageClient(""), nil
}

func (c Config) environ() environ.List {
	if c.Environ == nil {
		return os.Environ()
	}
	return c.Environ
}

func (c Config) redactor(files *guard.Guard) redact.Redactor {
	env := c.environ()
	var r redact.Redactor
	for _, name := range c.SecretVars {
		r = r.With(name, env.Get(name))
	}
	r = r.WithVariables(env)
	for _, value := range c.Secrets {
		r = r.With("secret", value)
	}
	return r.WithVariables(files.Rules(files.Dir, true).Variables())
}

func (c Config) gateContext(files *guard.Guard, sh confine.Shell) gate.Context {
	return gate.Context{
		Shell: sh.Syntax, Dir: files.Dir, Workspace: files.Dir, TempDir: files.Temp, Home: files.Home,
		Allow: c.AllowCommands, Deny: c.DenyCommands, AllowDangerous: c.AllowDangerous, Since: time.Now(),
		History: startingHistory{},
	}
}
