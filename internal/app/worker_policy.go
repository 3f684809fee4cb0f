package app

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/app/toolfilter"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox"
)

// admit returns a task from the queue as this worker will run it: with nothing
// looser than the worker's own flags and settings.
func (a *App) admit(task agent.Task) (_ agent.Task, err error) {
	own := a.Defaults()
	task.Role = ""
	if task.RunIn != "" && task.RunIn != own.RunIn {
		err := errors.New("its runIn would run a command of its own choice, unconfined")
		return task, hint.Wrap(err, "give --run-in to the worker")
	}
	task.RunIn = own.RunIn
	admitChanges(&task, own)
	task.MaxSteps = tighter(task.MaxSteps, own.MaxSteps)
	task.TimeoutMs = tighter(task.TimeoutMs, own.TimeoutMs)
	task.MaxTokens = tighter(task.MaxTokens, own.MaxTokens)
	task.MaxCost = tighter(task.MaxCost, own.MaxCost)
	if err := a.admitDecisions(task); err != nil {
		return task, err
	}
	if own.Verify != "" && task.Verify != "" && task.Verify != own.Verify ||
		len(own.Schema) > 0 && len(task.Schema) > 0 && !bytes.Equal(task.Schema, own.Schema) {
		return task, hint.Wrap(errors.New("its verify or schema would replace the worker's"),
			"set each in one place: the batch or the worker")
	}
	for _, name := range slices.Sorted(maps.Keys(task.Env)) {
		if reserved(name) {
			return task, hint.Wrap(fmt.Errorf("its env sets %s, which is the worker's to set", name),
				"use another name, or set it in the workers' environment")
		}
	}
	if task.RunIn == "" {
		task.Dir, err = folderInside(a.Sandbox.Dir(), task.Dir)
	} else if task.Dir != "" && (!filepath.IsLocal(task.Dir) || strings.HasPrefix(task.Dir, "~")) {
		err = fmt.Errorf("its cwd %s is not inside the other side's folder", task.Dir)
	}
	if err != nil {
		return task, hint.Wrap(err, "give a cwd below the worker's folder, with no link that leads out")
	}
	if task.Verify != "" && task.Verify != own.Verify {
		err = a.judgeVerify(task)
	}
	return task, err
}

// tighter returns the lower of two limits, of which zero is none.
func tighter[T int | int64 | float64](task, worker T) T {
	if task <= 0 || worker > 0 && worker < task {
		return worker
	}
	return task
}

// reserved reports whether a variable is the operator's, or would make a command
// that the gate has judged, a hook or the sandbox's launcher run something else.
func reserved(name string) bool {
	upper := strings.ToUpper(name)
	switch upper {
	case "LANG", "LC_ALL", "TZ", "PYTHONUNBUFFERED",
		"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL":
		return false
	case "", "PATH", "PATHEXT", "HOME", "TMPDIR", "SHELL", "SHELLOPTS", "IFS", "CDPATH", "GLOBIGNORE", "PS4",
		"COMSPEC", "PSMODULEPATH", "GCONV_PATH", "LOCPATH", "GLIBC_TUNABLES", "NODE_OPTIONS", "NODE_PATH",
		"JAVA_TOOL_OPTIONS", "RUBYOPT", "RUBYLIB":
		return true
	}
	prefixes := []string{"LD_", "DYLD_", "BASH", "GIT_", "PYTHON", "PERL", "XDG_", "AUTOCLAW_", "AUTOCLOW_"}
	prefixed := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(upper, prefix) })
	_, set := os.LookupEnv(name)
	return set || prefixed || strings.ContainsAny(name, "=%") || strings.HasSuffix(upper, "_PROXY")
}

// folderInside returns the absolute path of a task's folder, which need not exist yet.
func folderInside(workspace, dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	outside := fmt.Errorf("its cwd %s is not inside the worker's folder", dir)
	relative := filepath.Clean(dir)
	if filepath.IsAbs(dir) {
		relative, _ = filepath.Rel(workspace, dir)
	}
	if !filepath.IsLocal(relative) || strings.HasPrefix(dir, "~") {
		return "", outside
	}
	path := paths.Real(filepath.Join(workspace, relative))
	if relative, _ = filepath.Rel(workspace, path); !filepath.IsLocal(relative) {
		return "", outside
	}
	// The sandbox protects these as seen from above, not from within.
	for name := range strings.SplitSeq(strings.ToLower(relative), string(filepath.Separator)) {
		if name == ".git" || name == ".autoclaw" {
			return "", fmt.Errorf("its cwd %s is inside %s", dir, name)
		}
	}
	return path, nil
}

// judgeVerify holds a task's verify command to the rules for the model's. The
// agent does not, since it takes the command for the operator's own.
func (a *App) judgeVerify(task agent.Task) error {
	tools, err := a.Tools()
	if err != nil {
		return err
	}
	if !slices.Contains(toolNames(tools), toolfilter.Shell) {
		return hint.Wrap(errors.New("it has a verify command, and this worker runs no commands"),
			"add shell to the worker's --tools")
	}
	handle, err := a.Sandbox.Open(sandbox.Scope{
		RunIn: task.RunIn, Dir: task.Dir, ReadOnly: task.ReadOnly, NoNetwork: task.NoNetwork,
	})
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()
	if verdict := handle.Judge(sandbox.Effects{Command: task.Verify}); verdict.Decision != sandbox.Allow {
		return hint.Wrap(fmt.Errorf("its verify command: %s", verdict.Reason),
			"change the command, or the worker's flags")
	}
	return nil
}
