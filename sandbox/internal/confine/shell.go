package confine

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf16"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/gate"
	"autoclaw/sandbox/internal/environ"
)

// Shell runs commands.
type Shell struct {
	Name, Path string
	Syntax     gate.Shell
}

// FindShell returns the named shell, or the best that is installed.
func FindShell(name string, env environ.List) (Shell, error) {
	names := []string{"bash", "sh"}
	if runtime.GOOS == "windows" {
		names = []string{"bash", "powershell", "cmd"}
	}
	if name != "" {
		names = []string{strings.ToLower(name)}
	}
	for _, name := range names {
		sh := Shell{Name: name}
		switch name {
		case "bash", "sh":
			sh.Path = posixShell(name, env)
		case "powershell", "pwsh":
			sh = Shell{"powershell", cmp.Or(env.LookPath("pwsh"), env.LookPath("powershell")), gate.PowerShell}
		case "cmd":
			sh = Shell{name, cmp.Or(env.Get("ComSpec"), env.LookPath("cmd")), gate.Cmd}
		default:
			return Shell{}, hint.Wrap(fmt.Errorf("unknown shell %q", name), "set shell to bash, sh, powershell or cmd")
		}
		if sh.Path != "" {
			return sh, nil
		}
	}
	return Shell{}, hint.Wrap(fmt.Errorf("no shell found: looked for %s", strings.Join(names, ", ")),
		"install one, or choose another with the shell setting or AUTOCLAW_SHELL")
}

func posixShell(name string, env environ.List) string {
	if runtime.GOOS != "windows" {
		return env.LookPath(name, "/bin", "/usr/bin")
	}
	// The bash on PATH is often WSL's, which sees other files. Git's lies beside git.
	return environ.List(nil).LookPath(name,
		filepath.Join(filepath.Dir(filepath.Dir(env.LookPath("git"))), "bin"),
		filepath.Join(env.Get("ProgramFiles"), "Git", "bin"))
}

// argv returns the arguments that run line.
func (sh Shell) argv(line string) []string {
	switch sh.Syntax {
	case gate.PowerShell:
		// Encoding the script spares it Windows' quoting rules.
		script := "$ProgressPreference='SilentlyContinue';[Console]::OutputEncoding=[Text.Encoding]::UTF8\n" + line +
			"\nif(-not $?){if($LASTEXITCODE){exit $LASTEXITCODE};exit 1}"
		var wide []byte
		for _, unit := range utf16.Encode([]rune(script)) {
			wide = binary.LittleEndian.AppendUint16(wide, unit)
		}
		return []string{sh.Path, "-NoProfile", "-NonInteractive", "-OutputFormat", "Text", "-EncodedCommand",
			base64.StdEncoding.EncodeToString(wide)}
	case gate.Cmd:
		return []string{sh.Path, "/d", "/s", "/c", line}
	}
	if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
		line = " " + line // or the shell takes it for an option
	}
	return []string{sh.Path, "-c", line}
}

// unattended returns env with the variables that stop programs from waiting for a person.
func (sh Shell) unattended(env environ.List, dir string) environ.List {
	if env.Get("SHELL") == "" {
		// bash would otherwise look the account up at each start.
		env = env.With("SHELL=" + sh.Path)
	}
	return env.With("PWD="+dir, "TERM=dumb", paths.InTaskVariable+"=1",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "GH_PAGER=cat", "AWS_PAGER=",
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "DEBIAN_FRONTEND=noninteractive")
}
