package app

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"autoclaw/internal/app/config"
	"autoclaw/internal/app/tracing"
	"autoclaw/sandbox"
	"autoclaw/sandbox/gate"
	"autoclaw/skills"
)

// SandboxOptions are the flags about the sandbox that are not settings.
type SandboxOptions struct {
	Approval                        sandbox.Approval
	AllowDangerous, NoNetwork, Plan bool
	AllowSignals                    bool
	AddDirs, AllowRead, AllowWrite  []string
	// Protected are files that tasks may not change, such as a batch's results.
	Protected []string
	// Logs and Unchanged are protected too, and put back if need be. The run appends to the first.
	Logs, Unchanged []string
	// Secrets, SecretVars and Hidden are more values, variables and files to keep from tasks.
	Secrets, SecretVars, Hidden []string
}

func sandboxConfig(cfg *config.Config, options Options) sandbox.Config {
	box := sandbox.Config{
		Dir: cfg.Dir, Home: cfg.Home,
		Mode: sandbox.Mode(cfg.Sandbox), Backend: cfg.SandboxBackend,
		Shell: cfg.Shell, ShellTimeout: time.Duration(cfg.ShellTimeout) * time.Millisecond,
		AtOnce:   options.AtOnce,
		Approval: options.Approval, AllowDangerous: options.AllowDangerous,
		AllowCommands: cfg.AllowCommands, DenyCommands: cfg.DenyCommands,
		NoNetwork: options.NoNetwork, AddDirs: options.AddDirs, AllowRead: options.AllowRead,
		AllowWrite: slices.Concat(cfg.AllowWrite, options.AllowWrite),
		AllowEnv:   cfg.AllowEnv, AllowHosts: cfg.AllowHosts,
		AllowSockets: cfg.AllowSockets, AllowSignals: options.AllowSignals || bool(cfg.AllowSignals),
		Logs: slices.Clone(options.Logs), Inputs: options.Unchanged,
		Protected:  slices.Clone(options.Protected),
		SecretVars: config.SecretVariables(), Secrets: append(cfg.Secrets(), integrationSecrets(cfg)...),
		Mounts: map[string]fs.FS{skills.BuiltinPrefix: skills.BuiltinFS()},
	}
	if options.Plan {
		box.Mode = sandbox.ReadOnly
		box.NoSends = true
	}
	for _, file := range []string{options.Record, options.Replay} {
		if path, err := filepath.Abs(file); file != "" && err == nil {
			box.Logs = append(box.Logs, path)
		}
	}
	if cfg.Home != "" {
		box.Hidden = []string{cfg.Global()}
		box.OutputDir = cfg.Global("output")
		box.Protected = append(box.Protected, cfg.Global())
		box.Readable = append(skills.Folders(cfg.Home), cfg.Global("hooks"), cfg.Global("workspace"))
	}
	modelSecrets, modelVariables := cfg.ModelSecrets()
	box.Secrets = slices.Concat(box.Secrets, modelSecrets, options.Secrets)
	box.SecretVars = slices.Concat(box.SecretVars, modelVariables, options.SecretVars)
	box.SecretVars = append(box.SecretVars, tracing.SecretVariables()...)
	box.Hidden = append(box.Hidden, options.Hidden...)
	return box
}

// Gate returns the verdict that a run with these settings would give a command
// at its start. It needs no sandbox back end.
func Gate(cfg *config.Config, command string, allowDangerous bool) (gate.Verdict, error) {
	described := sandboxConfig(cfg, Options{SandboxOptions: SandboxOptions{AllowDangerous: allowDangerous}})
	return described.Gate(command)
}

func (a *App) hasPOSIXShell() bool {
	shell := strings.ToLower(a.Sandbox.Shell())
	return !strings.Contains(shell, "powershell") && shell != "cmd"
}
