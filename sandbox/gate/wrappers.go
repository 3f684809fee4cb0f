package gate

import (
	"cmp"
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

// wrapper describes a program that runs the rest of its arguments.
type wrapper struct {
	valued   string // its options that take the next word
	operands int    // how many operands of its own come before the command
	inline   string // its options whose value is a command line for a shell
	joins    bool   // it joins the command's words and gives them to a shell
}

func wrapperFor(name string) (wrapper, bool) {
	switch name {
	case "sudo", "doas", "pkexec", "gsudo":
		return wrapper{valued: "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir"}, true
	case "env":
		return wrapper{valued: "-u -C --unset --chdir", inline: "-S --split-string"}, true
	case "command", "builtin", "nohup", "setsid", "busybox", "toybox", "unbuffer", "chronic", "fakeroot",
		"eatmydata", "caffeinate", "unshare", "systemd-run", "xvfb-run", "proxychains", "call", "start":
		return wrapper{}, true
	case "exec":
		return wrapper{valued: "-a"}, true
	case "strace", "ltrace":
		return wrapper{valued: "-o -e -p -s"}, true
	case "time":
		return wrapper{valued: "-f -o --format --output"}, true
	case "nice", "ionice", "stdbuf":
		return wrapper{valued: "-n -c -i -o -e --adjustment --class"}, true
	case "nsenter":
		return wrapper{valued: "-t --target"}, true
	case "sshpass":
		return wrapper{valued: "-p -f -d"}, true
	case "npx", "bunx", "pnpx":
		return wrapper{valued: "-p --package"}, true
	case "wsl":
		return wrapper{valued: "-d -u --distribution --user --cd"}, true
	case "timeout", "gtimeout":
		return wrapper{valued: "-s -k --signal --kill-after", operands: 1}, true
	case "chroot", "taskset", "chrt", "gosu", "su-exec":
		return wrapper{operands: 1}, true
	case "flock":
		return wrapper{valued: "-w -E --timeout", operands: 1, inline: "-c --command"}, true
	case "su", "runuser", "sg", "script", "nix-shell":
		return wrapper{valued: "-u -g -s", inline: "-c --command --run"}, true
	case "watch":
		return wrapper{valued: "-n --interval", joins: true}, true
	}
	return wrapper{}, false
}

// unwrap follows the programs that run other programs.
func (j *judge) unwrap(c *call) (string, bool) {
	if w, ok := wrapperFor(c.name); ok {
		return j.wrapped(c, w), true
	}
	switch first := c.operand(0); {
	case c.name == "xargs":
		return j.xargs(c), true
	case c.name == "parallel":
		return j.parallel(c), true
	case c.name == "find":
		return j.find(c), true
	case c.name == "fd" || c.name == "fdfind":
		for _, option := range []string{"-x", "-X", "--exec", "--exec-batch"} {
			j.each(c.after(option), "{}", listing)
		}
	case c.name == "ssh":
		return j.ssh(c), true
	case text.Among(c.name, "docker podman nerdctl docker-compose"):
		return j.container(c)
	case text.Among(c.name, "kubectl oc") && first == "exec":
		return j.elsewhere(func() string { return j.run(c.after("--"), c.in) }), true
	case text.Among(c.name, "uv poetry pipenv conda bundle") && text.Among(first, "exec dlx run"),
		text.Among(c.name, "npm pnpm yarn") && text.Among(first, "exec dlx"):
		return j.run(skipOptions(c.after(first), "-n --name --with"), c.in), true
	case c.name == "git" && first == "submodule":
		j.shell(POSIX, strings.Join(skipOptions(c.after("foreach"), ""), " "), nil, "")
	case c.name == "git" && first == "bisect":
		j.run(c.after("run"), "")
	case c.name == "git" && first == "rebase":
		command, _ := c.value("-x --exec")
		j.shell(POSIX, command, nil, "")
	case c.name == "tmux" && text.Among(first, "new new-session new-window"):
		j.shell(POSIX, strings.Join(skipOptions(c.after(first), "-s -n -t -c -x -y -e"), " "), nil, "")
	}
	return "", false
}

func (j *judge) wrapped(c *call, w wrapper) string {
	rest := skipOptions(c.args, w.valued+" "+w.inline)
	own := newCall(append([]string{c.path}, c.args[:len(c.args)-len(rest)]...), "")
	inlineFlock := c.name == "flock" && len(rest) > 1 && text.Among(rest[1], w.inline)
	if (text.Among(c.name, "su sg script") || inlineFlock) && !slices.Contains(c.args, "--") {
		own = c // these take options after their operands too
	}
	if command, ok := own.value(w.inline); ok {
		return j.shell(POSIX, command, nil, c.in)
	}
	if c.name == "command" && own.has("-v -V") {
		return c.operand(0) + "\n"
	}
	rest = drop(rest, w.operands)
	follow := func() string {
		for ; len(rest) > 0 && strings.Index(rest[0], "=") > 0 && !w.joins; rest = rest[1:] {
			name, value, _ := strings.Cut(rest[0], "=")
			j.set(name, value)
		}
		if dir, ok := own.value("-C -D --chdir"); ok {
			j.dir = j.resolve(dir)
		}
		switch {
		case w.joins:
			return j.posix(strings.Join(rest, " "), "")
		case c.name == "su", c.name == "sudo" && len(rest) == 0 && own.has("-s -i"):
			return j.runInput(POSIX, c.in, nil)
		}
		return j.run(rest, c.in)
	}
	if c.name == "command" || c.name == "builtin" {
		return follow()
	}
	return j.subshell(follow)
}

// elsewhere walks a command that runs where the gate cannot see the files.
func (j *judge) elsewhere(walk func() string) string {
	return j.subshell(func() string {
		j.place = place{dir: "/" + unknown, remote: true}
		return walk()
	})
}

func (j *judge) ssh(c *call) string {
	const valued = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
	command := skipOptions(drop(skipOptions(c.args, valued), 1), valued)
	if len(command) == 0 {
		command = []string{"sh"}
	}
	in := c.in
	program, _, _ := strings.Cut(command[0], " ")
	if file, ok := j.referent(strings.TrimSpace(in)); ok && isShell(programName(program)) {
		in, _ = j.readIfNew(file, false)
		in, _ = j.admit(file, in)
	}
	return j.elsewhere(func() string { return j.shell(POSIX, strings.Join(command, " "), nil, in) })
}

func (j *judge) container(c *call) (string, bool) {
	const valued = "-e -u -w -v -p -m -h -l --env --env-file --user --workdir --volume --mount --volumes-from " +
		"--publish --name --network --net --entrypoint --platform --memory --cpus --label --hostname " +
		"--add-host --device --gpus --restart"
	i := slices.IndexFunc(c.operands, func(word string) bool { return word == "exec" || word == "run" })
	if i < 0 || i > 3 {
		return "", false
	}
	args := c.after(c.operands[i])
	rest := skipOptions(args, valued)
	own := newCall(append([]string{c.path}, args[:len(args)-len(rest)]...), "")
	// A new container with nothing mounted has nothing to lose, but is still held to denyCommands.
	reachesOut := own.has("-v --volume --mount --volumes-from --privileged --device --network --net")
	if c.operand(0) == "run" && !reachesOut && !j.lifted {
		j.lifted = true
		defer func() { j.lifted = false }()
	}
	return j.elsewhere(func() string { return j.run(drop(rest, 1), c.in) }), true
}

func (j *judge) xargs(c *call) string {
	command := skipOptions(c.args, "-I -J -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file")
	placeholder := "{}"
	for i, arg := range c.args[:len(c.args)-len(command)] {
		if _, value, found := strings.Cut(arg, "I"); found && arg[0] == '-' {
			placeholder = cmp.Or(value, strings.Join(c.args[i+1:min(i+2, len(c.args))], ""), placeholder)
		}
	}
	return j.each(command, placeholder, c.in)
}

func (j *judge) parallel(c *call) string {
	command := skipOptions(c.args, "-j -n -N -P --jobs")
	items := c.in
	if i := slices.Index(command, ":::"); i >= 0 {
		items = strings.Join(command[i+1:], "\n")
		command = command[:i]
	}
	if len(command) == 0 {
		return j.runInput(POSIX, items, nil)
	}
	line := strings.Join(command, " ")
	if !strings.Contains(line, "{}") {
		line += " {}"
	}
	return j.each([]string{"sh", "-c", line}, "{}", items)
}

// each judges a command that is run for each item of a list. The item replaces
// the placeholder or, if there is none, comes last.
func (j *judge) each(command []string, placeholder, list string) string {
	if len(command) == 0 {
		return derived(list)
	}
	items := strings.Fields(list)
	if len(items) == 0 || len(items) > maxRounds || isUnseen(list) {
		items = []string{unknown + listing}
		if strings.Contains(list, downloaded) {
			items[0] = downloaded + listing
		}
	}
	if !slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, placeholder) }) {
		return j.run(slices.Concat(command, items), "")
	}
	out := ""
	for _, item := range items {
		words := slices.Clone(command)
		for i, word := range words {
			if !j.spend(len(word) + strings.Count(word, placeholder)*len(item)) {
				return ""
			}
			words[i] = strings.ReplaceAll(word, placeholder, item)
		}
		out = j.run(words, "")
	}
	return out
}
