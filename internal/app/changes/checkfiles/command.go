package checkfiles

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxDepth bounds the scripts within scripts that are read.
const maxDepth = 8

// readShell notes what a shell text runs from dir. At depth 0 it is the verify command's own.
func (c *Check) readShell(text, dir string, depth int) {
	if depth > maxDepth {
		return
	}
	c.shell.WriteString(text + "\n")
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		c.readCall(strings.Fields(text), dir, depth) // It may be PowerShell's or cmd's.
		return
	}
	c.readNode(file, dir, depth)
}

func (c *Check) readNode(top syntax.Node, dir string, depth int) {
	syntax.Walk(top, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell:
			if node != top {
				c.readNode(node, dir, depth) // Its cd ends with it.
				return false
			}
		case *syntax.Stmt:
			call, ok := node.Cmd.(*syntax.CallExpr)
			if !ok {
				break
			}
			args := c.literals(call.Args)
			for _, redirect := range node.Redirs {
				if redirect.Op == syntax.RdrIn {
					args = append(args, c.literals([]*syntax.Word{redirect.Word})...)
				}
			}
			if len(args) == 2 && args[0] == "cd" {
				dir = c.resolve(dir, args[1])
			} else {
				c.readCall(args, dir, depth)
			}
		}
		return true
	})
}

// literals expands words without running anything. Only $PWD has a value.
func (c *Check) literals(list []*syntax.Word) []string {
	config := &expand.Config{Env: expand.ListEnviron("PWD=.")}
	var args []string
	for _, word := range list {
		if text, err := expand.Literal(config, word); err == nil && text != "" {
			args = append(args, text)
		}
	}
	return args
}

// resolve returns the name of a file that a command in dir calls file.
func (c *Check) resolve(dir, file string) string {
	if filepath.IsAbs(file) {
		if name, err := filepath.Rel(c.Dir, file); err == nil {
			return filepath.ToSlash(name)
		}
	}
	return path.Join(dir, strings.ReplaceAll(file, `\`, "/"))
}

// unwrap drops the programs that only start another, with their options.
func unwrap(args []string) []string {
	for len(args) > 1 {
		switch path.Base(args[0]) {
		case "env", "time", "timeout", "nice", "nohup", "sudo", "exec", "command", "xvfb-run", "npx", "bunx", "uvx":
			args = args[1:]
		case "uv", "poetry", "pipenv", "pdm", "hatch", "coverage":
			if args[1] != "run" {
				return args
			}
			args = append([]string{"python"}, args[2:]...)
			if len(args) > 1 && path.Ext(args[1]) != ".py" && args[1][0] != '-' {
				args = args[1:]
			}
			continue
		case "bundle":
			args = args[min(2, len(args)-1):]
		default:
			return args
		}
		for len(args) > 1 &&
			(args[0][0] == '-' || strings.Contains(args[0], "=") || args[0][0] >= '0' && args[0][0] <= '9') {
			args = args[1:]
		}
	}
	return args
}

func (c *Check) readCall(args []string, dir string, depth int) {
	args = unwrap(args)
	if len(args) == 0 {
		return
	}
	program := strings.TrimSuffix(path.Base(args[0]), ".exe")
	c.programs[program] = true
	c.folders = append(c.folders, dir)
	for _, arg := range args[1:] {
		if namedLikeAnswer(arg) {
			c.scripts[c.resolve(dir, arg)] = true
		}
	}
	if strings.ContainsAny(args[0], `/\`) {
		c.addScript(c.resolve(dir, args[0]), dir, depth)
	}
	if len(args) > 1 && (args[0] == "." || args[0] == "source") {
		c.sourced[c.resolve(dir, args[1])] = true
	}
	switch strings.TrimRight(program, "0123456789.") {
	case "npm", "pnpm", "yarn":
		c.readPackageRun(args[1:], dir, depth)
	case "make", "gmake":
		c.readMake(args[1:], dir, depth)
	case "bun":
		c.readPackageRun(args[1:], dir, depth)
		c.readInterpreter(args[1:], dir, depth)
	case "sh", "bash", "dash", "zsh", "ksh":
		if i := slices.IndexFunc(args, isCommandOption); i > 0 && i+1 < len(args) {
			c.readShell(args[i+1], dir, depth)
		} else {
			c.readInterpreter(args[1:], dir, depth)
		}
	case "", "source", "python", "pypy", "py", "node", "deno", "tsx", "ts-node", "ruby", "perl", "php", "lua",
		"Rscript", "pwsh", "powershell", "awk", "bats", "java", "sqlite", "psql":
		c.readInterpreter(args[1:], dir, depth)
	case "go":
		if len(args) > 2 && args[1] == "run" {
			c.readInterpreter(args[2:], dir, depth)
		}
	}
}

func isCommandOption(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c")
}

// readInterpreter takes the first argument that was a file for the script. The rest are its data.
func (c *Check) readInterpreter(args []string, dir string, depth int) {
	for i, arg := range args {
		name := c.resolve(dir, arg)
		if i > 0 && args[i-1] == "-m" {
			c.programs[arg] = true
			c.runners[name] = isPythonRunner(arg)
			c.addScript(c.resolve(dir, strings.ReplaceAll(arg, ".", "/")+".py"), dir, depth)
			return
		}
		if c.Before(name) != nil {
			c.addScript(name, dir, depth)
			return
		}
	}
}

// addScript notes a script, unless it is the work: one that the task names, or
// that the check's own script runs, and whose name is not that of a check.
func (c *Check) addScript(name, dir string, depth int) {
	isWork := !namedLikeCheck(name) && (depth > 0 || c.taskNames(name))
	if isWork || c.scripts[name] {
		return
	}
	c.scripts[name] = true
	content := string(c.Before(name))
	first, _, _ := strings.Cut(content, "\n")
	if hasAnySuffix(name, ".sh", ".bash") || strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") {
		// A script often starts by changing to its own folder.
		for _, from := range slices.Compact([]string{dir, path.Dir(name)}) {
			c.readShell(content, from, depth+1)
		}
	}
}

// cutOption returns the value of the first of these options, and the other arguments.
func cutOption(args []string, names ...string) (value string, rest []string) {
	for i, arg := range args {
		name, inline, hasValue := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case hasValue:
			return inline, slices.Concat(args[:i], args[i+1:])
		case i+1 < len(args):
			return args[i+1], slices.Concat(args[:i], args[i+2:])
		}
	}
	return "", args
}

func withoutOptions(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return arg[0] == '-' || strings.Contains(arg, "=")
	})
}

func (c *Check) readPackageRun(args []string, dir string, depth int) {
	folder, args := cutOption(args, "--prefix", "-C", "--dir", "--cwd")
	dir = c.resolve(dir, folder)
	args = withoutOptions(args)
	if len(args) > 1 && (args[0] == "run" || args[0] == "run-script") {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	script := args[0]
	if script == "t" || script == "tst" {
		script = "test"
	}
	file := path.Join(dir, "package.json")
	scripts := gjson.GetBytes(c.Before(file), "scripts").Map()
	if !scripts[script].Exists() || slices.Contains(c.packageScripts[file], script) {
		return
	}
	// The check's build script is the work's, but for what the verify command names itself.
	if !namedLikeCheck(script) && (depth > 0 || c.taskNames(file)) {
		return
	}
	for _, name := range []string{"pre" + script, script, "post" + script} {
		c.packageScripts[file] = append(c.packageScripts[file], name)
		c.readShell(scripts[name].Str, dir, depth+1)
	}
}

func (c *Check) readMake(args []string, dir string, depth int) {
	folder, args := cutOption(args, "-C", "--directory")
	dir = c.resolve(dir, folder)
	named, args := cutOption(args, "-f", "--file")
	candidates := makefileNames()
	if named != "" {
		candidates = []string{named}
	}
	i := slices.IndexFunc(candidates, func(name string) bool { return c.Before(c.resolve(dir, name)) != nil })
	if i < 0 {
		return
	}
	file := c.resolve(dir, candidates[i])
	statements := parseMakefile(string(c.Before(file)))
	goals := slices.DeleteFunc(withoutOptions(args), func(arg string) bool {
		return strings.Trim(arg, "0123456789") == ""
	})
	if len(goals) == 0 {
		goals = defaultGoal(statements)
	}
	goals = slices.DeleteFunc(goals, func(goal string) bool {
		return !namedLikeCheck(goal) && (depth > 0 || c.taskNames(file))
	})
	for next := 0; next < len(goals); next++ {
		goal := goals[next]
		if slices.Contains(c.makeGoals[file], goal) {
			continue
		}
		c.makeGoals[file] = append(c.makeGoals[file], goal)
		for _, s := range statements {
			if !slices.Contains(s.targets, goal) {
				continue
			}
			for _, prerequisite := range s.prerequisites {
				if namedLikeCheck(prerequisite) {
					goals = append(goals, prerequisite)
				}
				if slices.ContainsFunc(statements, func(rule statement) bool { return rule.buildsTest(prerequisite) }) {
					c.testPrograms[c.resolve(dir, prerequisite)] = true
				}
			}
			for _, line := range s.recipe {
				line = strings.NewReplacer("$(MAKE)", "make", "$(PYTHON)", "python", "$$", "$").Replace(line)
				c.readShell(line, dir, depth+1)
			}
		}
	}
}
