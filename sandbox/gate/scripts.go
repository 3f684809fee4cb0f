package gate

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"

	"autoclaw/internal/base/text"
	"autoclaw/internal/base/textenc"
)

func isShell(name string) bool {
	return text.Among(name, "sh bash zsh dash ksh mksh ash fish csh tcsh")
}

func isStandardInput(file string) bool { return text.Among(file, "- /dev/stdin /dev/fd/0") }

func dialectOf(file string) Shell {
	switch strings.ToLower(path.Ext(file)) {
	case ".ps1":
		return PowerShell
	case ".bat", ".cmd":
		return Cmd
	}
	return POSIX
}

// interpreter follows the programs that run text.
func (j *judge) interpreter(c *call) (string, bool) {
	switch {
	case isShell(c.name):
		return j.posixShell(c), true
	case c.name == "powershell" || c.name == "pwsh":
		return j.powerShell(c), true
	case c.name == "invoke-expression" || c.name == "iex":
		if len(c.operands) == 0 {
			return j.runInput(PowerShell, c.in, nil), true
		}
		return j.windows(PowerShell, strings.Join(c.operands, " ")), true
	case c.name == "cmd":
		i := slices.IndexFunc(c.args, func(arg string) bool { return text.Among(strings.ToLower(arg), "/c /k //c") })
		if i < 0 {
			return j.runInput(Cmd, c.in, nil), true
		}
		return j.shell(Cmd, strings.Join(c.args[i+1:], " "), nil, ""), true
	case c.name == "at" || c.name == "batch":
		return j.runInput(POSIX, c.in, nil), true
	case text.Among(strings.TrimRight(c.name, "0123456789."), "python perl ruby node php"):
		if j.runsDownload(c) {
			j.refuse(&downloadRule)
		}
	}
	return "", false
}

// runsDownload reports whether an interpreter, whose language the gate does not
// read, takes its program straight from the network.
func (j *judge) runsDownload(c *call) bool {
	program := c.operand(0)
	if program == "" || isStandardInput(program) || c.args[0] == "--" {
		return strings.Contains(c.in, downloaded) && !c.has("-m -c -e")
	}
	if strings.HasPrefix(program, "/dev/fd/") {
		program, _ = j.written(program)
	}
	return strings.HasPrefix(program, downloaded)
}

func (j *judge) posixShell(c *call) string {
	rest := skipOptions(c.args, "-o -O --rcfile --init-file")
	for len(rest) > 0 && strings.HasPrefix(rest[0], "+") && j.spend(len(rest)) {
		rest = skipOptions(append([]string{"-" + rest[0][1:]}, rest[1:]...), "-o -O")
	}
	flags := slices.Clone(c.args[:len(c.args)-len(rest)])
	options := &call{flags: slices.DeleteFunc(flags, func(arg string) bool { return len(arg) < 2 })}
	switch {
	case options.has("-n --version --help"):
		return unknown
	case options.has("-c") && len(rest) > 0:
		if options.has("-e") {
			return j.shell(POSIX, "set -e; "+rest[0], drop(rest, 2), c.in)
		}
		return j.shell(POSIX, rest[0], drop(rest, 2), c.in)
	case options.has("-s") || len(rest) == 0 || isStandardInput(rest[0]):
		return j.runInput(POSIX, c.in, rest)
	}
	return j.runScript(POSIX, j.resolve(rest[0]), rest[1:], c.in, false)
}

// runInput judges text that a shell reads from its standard input.
func (j *judge) runInput(dialect Shell, text string, args []string) string {
	switch strings.TrimSpace(text) {
	case downloaded:
		j.refuse(&downloadRule)
	case unknown, unknown + listing:
		j.refuse(&unseenRule)
	}
	return j.shell(dialect, text, args, "")
}

func (j *judge) sourceScript(c *call) string {
	if isStandardInput(c.args[0]) {
		return j.runInput(POSIX, c.in, nil)
	}
	return j.inScript(j.resolve(c.args[0]), false, func(text string) string {
		return j.eval(dialectOf(c.args[0]), text, c.in)
	})
}

// runScript judges a script that the task wrote. One that is executed, rather
// than given to a shell, may turn out to be a program in another language.
func (j *judge) runScript(dialect Shell, name string, args []string, in string, executed bool) string {
	return j.inScript(name, executed && dialect == POSIX, func(text string) string {
		return j.shell(dialect, text, args, in)
	})
}

func (j *judge) inScript(name string, mayBeOther bool, walk func(text string) string) string {
	if j.reading[name] {
		return unknown
	}
	text, ok := j.written(name)
	fromDisk := !ok
	if fromDisk {
		text, ok = j.readIfNew(name, mayBeOther)
	}
	switch {
	case !ok, mayBeOther && !isShellScript(text):
		return unknown
	case text == downloaded:
		// A downloaded program with no sign of being a script is taken for a binary.
		if !mayBeOther || path.Ext(name) == ".sh" {
			j.refuse(&downloadRule)
		}
		return unknown
	}
	outer := j.script
	j.script = name
	j.reading[name] = true
	defer func() {
		j.script = outer
		j.reading[name] = false
	}()
	if fromDisk {
		text, ok = j.admit(name, text)
		if !ok {
			return ""
		}
	}
	return walk(text)
}

// readIfNew returns the start of a file that has changed since the task began.
func (j *judge) readIfNew(name string, onlyScript bool) (string, bool) {
	if j.reached && j.spend(diskCost) {
		data, written := j.OtherSide.Script(name)
		return string(data), written
	}
	if j.remote || !j.spend(diskCost) {
		return "", false
	}
	info, err := os.Stat(j.onDisk(name))
	if err != nil || !info.Mode().IsRegular() || info.ModTime().Before(j.Since.Add(-paths.ClockTick)) {
		return "", false
	}
	file, err := os.Open(j.onDisk(name))
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	if onlyScript {
		var head [256]byte
		if n, _ := file.ReadAt(head[:], 0); !isShellScript(string(head[:n])) {
			return "", false
		}
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	j.spend(len(data))
	if text, err := textenc.Decode(name, data); err == nil && len(data) <= maxSize {
		data = text
	}
	return string(data), err == nil
}

// isShellScript reports whether executing a file that starts so would run a shell.
func isShellScript(text string) bool {
	line, _, _ := strings.Cut(text, "\n")
	interpreter, ok := strings.CutPrefix(line, "#!")
	if !ok {
		return !strings.Contains(line, "\x00")
	}
	return slices.ContainsFunc(strings.Fields(interpreter), func(word string) bool { return isShell(path.Base(word)) })
}
