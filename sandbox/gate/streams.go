package gate

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"autoclaw/internal/base/text"
)

// output returns what is known of a program's output, and notes the files that
// it writes.
func (j *judge) output(c *call) string {
	switch c.name {
	case "echo", "write-output":
		return echo(c)
	case "printf":
		return j.printf(c.args)
	case "cat", "type", "get-content", "gc":
		return j.concatenate(c)
	case "tee":
		for _, file := range c.operands {
			j.write(file, c.in, c.has("-a --append"))
		}
		return c.in
	case "set-content", "add-content", "out-file":
		appends := c.name == "add-content" || c.hasAbbreviated("-append", 2)
		j.write(c.operand(0), cmp.Or(c.operand(1), c.in)+"\n", appends)
		return ""
	case "cp", "mv", "install":
		j.copy(c)
		return ""
	case "mkdir":
		for _, folder := range c.operands {
			j.folders[j.resolve(folder)] = true
		}
		return ""
	case "mktemp":
		name := freshRoot + "/" + strconv.Itoa(len(j.folders))
		j.folders[name] = true
		return name + "\n"
	case "pwd":
		return j.variable("PWD") + "\n"
	case "dirname", "realpath", "readlink":
		return j.pathOutput(c)
	case "git":
		if c.operand(0) == "rev-parse" && len(c.args) == 2 && c.has("--show-toplevel") {
			return j.checkoutRoot(j.dir) + "\n"
		}
		if c.operand(0) == "init" {
			j.folders[j.gitPath(c, path.Join(c.operand(1), ".git"))] = true
		}
	case "which":
		return c.operand(0) + "\n"
	case "curl", "wget", "invoke-webrequest", "invoke-restmethod", "iwr", "irm":
		return j.download(c)
	case "fetch", "http", "https", "xh", "nc", "ncat", "lynx":
		return downloaded
	case "base64":
		text, err := base64.StdEncoding.DecodeString(strings.TrimSpace(c.in))
		if err == nil && c.has("-d -D --decode") {
			return unmark(string(text))
		}
	case "sort", "uniq", "grep", "egrep", "tail", "head", "where-object", "where", "select-object":
		count, _ := c.value("-n")
		oneLine := count == "1" || slices.Contains(c.args, "-1") || slices.Contains(c.args, "-n1")
		if text.Among(c.name, "head tail") && oneLine && isWild(c.in) {
			return unknown // one name
		}
		if isWild(c.in) {
			return c.in // some of the same names
		}
	case "get-childitem", "gci":
		return children(c)
	}
	const filters = "-f --filter -l --selector --field-selector"
	if lists(c) && text.Among(c.name, "docker podman kubectl oc helm") && c.has(filters) {
		return "chosen\n"
	}
	if lists(c) {
		return listed(c) + "\n"
	}
	return derived(c.in)
}

// listed returns a pattern for the names that a listing prints.
func listed(c *call) string {
	isLiteral := func(operand string) bool { return !isWild(operand) }
	leadsOut := func(operand string) bool { return isAbsolute(operand) || strings.HasPrefix(operand, "..") }
	switch {
	case c.name == "ls" && len(c.operands) > 0 && !slices.ContainsFunc(c.operands, isLiteral):
		return strings.Join(c.operands, "\n")
	case c.name == "locate", slices.ContainsFunc(c.operands, leadsOut):
		return unknown + listing
	}
	return listing
}

// lists reports whether a call prints the names of all things of some kind.
func lists(c *call) bool {
	switch c.name {
	case "ls", "dir", "fd", "fdfind", "locate":
		return true
	case "grep", "rg":
		return c.has("-l -L --files --files-with-matches")
	case "git":
		return c.operand(0) == "ls-files"
	case "docker", "podman":
		return text.Among(c.operand(0), "ps images") || c.operand(1) == "ls"
	case "kubectl", "oc", "helm":
		return text.Among(c.operand(0), "get list ls")
	case "redis-cli":
		return c.has("--scan") || strings.EqualFold(c.operand(0), "keys")
	}
	return false
}

// pathOutput follows the programs with which a script finds its own folder.
func (j *judge) pathOutput(c *call) string {
	switch p := c.operand(0); {
	case len(c.operands) != 1 || isUnseen(p) || j.lost && !isAbsolute(p):
		return derived(p)
	case c.name == "dirname":
		return path.Dir(strings.TrimSuffix(p, "/")) + "\n"
	default:
		return j.resolve(p) + "\n"
	}
}

func echo(c *call) string {
	args := c.args
	for len(args) > 0 && text.Among(args[0], "-n -e -E -ne -en") {
		args = args[1:]
	}
	text := strings.Join(args, " ") + "\n"
	if len(args) < len(c.args) && c.has("-e") {
		return unescape(text)
	}
	return text
}

func (j *judge) printf(args []string) string {
	if args = skipOptions(args, "-v"); len(args) == 0 {
		return ""
	}
	format := unescape(strings.ReplaceAll(args[0], `\0`, "\n"))
	args = args[1:]
	var out strings.Builder
	// The format is used again while arguments remain.
	for left := -1; left != len(args) && left != 0 && j.spend(len(format)); {
		left = len(args)
		for rest := format; rest != ""; {
			before, verb, _ := strings.Cut(rest, "%")
			out.WriteString(before)
			if verb = strings.TrimLeft(verb, "-+ #.0123456789"); verb == "" {
				break
			}
			rest = verb[1:]
			if verb[0] == '%' {
				out.WriteByte('%')
			} else if len(args) > 0 {
				out.WriteString(args[0])
				args = args[1:]
			}
		}
		if len(args) == 0 {
			break
		}
	}
	return out.String()
}

func (j *judge) concatenate(c *call) string {
	if len(c.operands) == 0 {
		return c.in
	}
	var out strings.Builder
	for _, file := range c.operands {
		if file == "-" && j.spend(len(c.in)) {
			out.WriteString(c.in)
		} else {
			out.WriteString(j.contents(file))
		}
	}
	return out.String()
}

func (j *judge) copy(c *call) {
	if len(c.operands) != 2 {
		return
	}
	from, to := c.operands[0], c.operands[1]
	if strings.HasSuffix(to, "/") || to == "." {
		to = path.Join(to, path.Base(from))
	}
	j.write(to, j.contents(from), false)
}

func (j *judge) download(c *call) string {
	file, named := c.value("-o --output -OutFile -outfile")
	byAddress := c.name == "curl" && c.has("-O --remote-name")
	if c.name == "wget" {
		file, named = c.value("-O --output-document")
		byAddress = !slices.ContainsFunc(c.flags, func(flag string) bool { return strings.HasSuffix(flag, "O-") })
	}
	switch {
	case named && file != "-" && file != "/dev/stdout":
		j.write(file, downloaded, false)
	case !named && byAddress:
		for _, address := range c.operands {
			j.write(path.Base(address), downloaded, false)
		}
	}
	return downloaded
}

// write notes that the command line puts text in a file.
func (j *judge) write(file, text string, appends bool) {
	if file == "" || file == "/dev/null" {
		return
	}
	name := j.resolve(file)
	switch {
	case isDisk(name):
		j.refuse(&diskRule)
	case isSystemFile(name):
		j.refuse(&systemRule)
	}
	_, written := j.files[name]
	if !appends {
		j.files[name] = nil
	} else if !written {
		j.files[name] = []string{j.contents(file)}
	}
	j.files[name] = append(j.files[name], text)
}

// writes lists the known paths that the command line writes or makes.
func (j *judge) writes() []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(j.files)), maps.Keys(j.folders))
	return slices.DeleteFunc(paths, func(p string) bool { return strings.ContainsFunc(p, isMark) })
}

// contents returns a file's text if this command line wrote it, and otherwise a
// reference, so that the file is read only if its text comes to be run.
func (j *judge) contents(file string) string {
	name := j.resolve(file)
	if text, ok := j.written(name); ok {
		return text
	}
	j.refs = append(j.refs, name)
	return fileMark + strconv.Itoa(len(j.refs)-1) + fileMark + "\n"
}

func (j *judge) written(name string) (string, bool) {
	pieces, ok := j.files[name]
	if !ok || !j.spend(sizeOf(pieces)) {
		return "", false
	}
	return strings.Join(pieces, ""), true
}

// referent returns the path of the file that a word from contents stands for.
func (j *judge) referent(word string) (string, bool) {
	if !strings.HasPrefix(word, fileMark) {
		return "", false
	}
	n, err := strconv.Atoi(strings.Trim(word, fileMark))
	if err != nil || n < 0 || n >= len(j.refs) {
		return "", false
	}
	return j.refs[n], true
}
