package gate

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"autoclaw/internal/base/text"
)

// find judges the commands of -exec, and returns the names that find prints.
func (j *judge) find(c *call) string {
	found := strings.Join(j.findTargets(c), "\n") + "\n"
	for rest := c.args; ; {
		start := slices.IndexFunc(rest, isExec)
		if start < 0 || !j.spend(len(found)) {
			return found
		}
		var command []string
		command, rest = cutExec(rest[start+1:])
		j.each(command, "{}", found)
	}
}

func isExec(arg string) bool { return text.Among(arg, "-exec -execdir -ok -okdir") }

// cutExec splits the command of an -exec from the arguments after its end.
func cutExec(args []string) (command, rest []string) {
	end := slices.IndexFunc(args, func(arg string) bool { return arg == ";" || arg == "+" })
	if end < 0 {
		return args, nil
	}
	return args[:end], args[end+1:]
}

// testsAllHold reports whether what a find command matches passes each of its tests.
func testsAllHold(c *call) bool {
	return !slices.ContainsFunc(c.args, func(arg string) bool { return text.Among(arg, "-o -or -not ! ,") })
}

// search is what one find command picks below one folder. The disk is read only
// if its names come to be deleted.
type search struct {
	dir, root  string // where find runs, and the folder as it was given
	expression []string
}

// findTargets returns a pattern for each folder that a find command searches.
// Each is unique, so that it leads back to its search wherever it is passed.
func (j *judge) findTargets(c *call) []string {
	args := c.args
	for len(args) > 0 && text.Among(args[0], "-H -L -P -E") {
		args = args[1:]
	}
	startsTest := func(arg string) bool { return strings.HasPrefix(arg, "-") || text.Among(arg, "( !") }
	end := slices.IndexFunc(args, startsTest)
	if end < 0 {
		end = len(args)
	}
	roots := args[:end]
	if len(roots) == 0 {
		roots = []string{"."}
	}
	// A search for nothing but folders such as __pycache__ is judged as that folder.
	name, _ := c.value("-name")
	onlyCaches := text.Among(name, cacheFolders) && testsAllHold(c)
	followsLinks := slices.Contains(c.args, "-L") || slices.Contains(c.args, "-follow")
	var targets []string
	for _, root := range roots {
		target := root + "/" + searchMark + strconv.Itoa(len(j.searches))
		if onlyCaches {
			target = root + "/" + name
		} else if !followsLinks {
			j.searches[target] = search{dir: j.dir, root: root, expression: args[end:]}
		}
		targets = append(targets, target)
	}
	return targets
}

// searchLoss judges the deletion of each file that a search may pick.
func (j *judge) searchLoss(s search, recursive bool) string {
	root, ok := j.knownPath(s.root)
	if !ok || isWild(root) || s.dir != j.dir && !isAbsolute(s.root) {
		return lossUnknown
	}
	if loss := j.movedLoss(root); loss != "" {
		return loss
	}
	root = j.followLinks(root)
	test := parseFind(s.expression)
	switch {
	case test.selective && j.inWorkspace(root):
	case j.treeLoss(root) == "":
		return ""
	case test.selective:
		return "It deletes files by a search outside the task's folder, where undo cannot restore them."
	default:
		return "It deletes files that no name or age picks, in a folder that this task did not make."
	}
	return j.walkLoss(root, func(p string, entry fs.DirEntry) string {
		below := strings.TrimPrefix(p, root)
		file := candidate{entry, strings.TrimSuffix(s.root, "/") + below, strings.Count(below, "/")}
		if test.holds(file) == no {
			return ""
		}
		info, err := entry.Info()
		if err != nil {
			return ""
		}
		return j.entryLoss(p, info, recursive)
	})
}

// truth is a test's answer. One that the gate does not work out is maybe.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// candidate is a file as find sees it.
type candidate struct {
	fs.DirEntry
	path  string
	depth int
}

// findTest is a part of find's expression.
type findTest struct {
	holds func(candidate) truth
	// selective says that it picks files by name or by age.
	selective bool
}

func constantTest(answer truth) findTest {
	return findTest{holds: func(candidate) truth { return answer }}
}

// findParser reads an expression into a test that is false only for files on
// which find takes no action.
type findParser struct {
	args  []string
	depth int
	// acted is set once the current list of tests has had its action.
	acted bool
	// unclear is set by a form that the parser does not follow.
	unclear bool
}

func parseFind(args []string) findTest {
	p := &findParser{args: args}
	test := p.alternatives()
	if p.unclear || len(p.args) > 0 {
		return constantTest(maybe)
	}
	return test
}

func (p *findParser) peek() string {
	if len(p.args) == 0 {
		return ""
	}
	return p.args[0]
}

func (p *findParser) next() string {
	arg := p.peek()
	p.args = drop(p.args, 1)
	return arg
}

func (p *findParser) alternatives() findTest {
	tests := []findTest{p.conjunction()}
	for text.Among(p.peek(), "-o -or") {
		p.next()
		tests = append(tests, p.conjunction())
	}
	return findTest{
		selective: !slices.ContainsFunc(tests, func(t findTest) bool { return !t.selective }),
		holds: func(file candidate) truth {
			answer := no
			for _, test := range tests {
				answer = max(answer, test.holds(file))
			}
			return answer
		},
	}
}

func (p *findParser) conjunction() findTest {
	var tests []findTest
	if p.depth == 0 {
		p.acted = false
	}
	for len(p.args) > 0 && !text.Among(p.peek(), "-o -or )") {
		// A test after the action, as in `-delete -name x`, holds nothing back.
		test := p.primary()
		if !p.acted {
			tests = append(tests, test)
		}
	}
	return findTest{
		selective: slices.ContainsFunc(tests, func(t findTest) bool { return t.selective }),
		holds: func(file candidate) truth {
			answer := yes
			for _, test := range tests {
				answer = min(answer, test.holds(file))
			}
			return answer
		},
	}
}

func (p *findParser) primary() findTest {
	switch arg := p.next(); {
	case text.Among(arg, "( ! -not"):
		return p.nested(arg)
	case text.Among(arg, "-name -iname"):
		return nameTest(p.next(), arg == "-iname")
	case text.Among(arg, "-path -wholename"):
		return pathTest(p.next())
	case arg == "-type":
		return typeTest(p.next())
	case arg == "-maxdepth":
		return p.depthTest(p.next())
	case text.Among(arg, "-mtime -mmin -atime -amin -ctime -cmin"):
		return ageTest(arg, p.next())
	case isExec(arg):
		_, p.args = cutExec(p.args)
		p.act()
	case text.Among(arg, "-delete -print -print0"):
		p.act()
	case text.Among(arg, ", -printf -ls -daystart"):
		p.unclear = true
	}
	return constantTest(maybe)
}

func (p *findParser) act() {
	p.acted = true
	p.unclear = p.unclear || p.depth > 0
}

// nested reads a negation or a group.
func (p *findParser) nested(opening string) findTest {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.unclear = true
		p.args = nil
		return constantTest(maybe)
	}
	if opening == "(" {
		group := p.alternatives()
		p.next()
		return group
	}
	negated := p.primary()
	return findTest{holds: func(file candidate) truth { return yes - negated.holds(file) }}
}

func nameTest(pattern string, anyCase bool) findTest {
	if isUnseen(pattern) || strings.Contains(pattern, "[:") {
		return constantTest(maybe)
	}
	fold := strings.Clone
	if anyCase {
		fold = strings.ToLower
	}
	glob := fold(strings.NewReplacer(wild, "", "[!", "[^").Replace(pattern))
	return findTest{selective: isSelective(pattern), holds: func(file candidate) truth {
		matched, err := path.Match(glob, fold(file.Name()))
		if err != nil {
			return maybe
		}
		return truthOf(matched)
	}}
}

// pathTest matches as -path does, for which a slash is an ordinary character.
func pathTest(pattern string) findTest {
	if isUnseen(pattern) || strings.Contains(pattern, "[") {
		return constantTest(maybe)
	}
	flatten := strings.NewReplacer("/", "\x00", wild, "").Replace
	glob := flatten(pattern)
	return findTest{holds: func(file candidate) truth {
		matched, err := path.Match(glob, flatten(file.path))
		if err != nil {
			return maybe
		}
		return truthOf(matched)
	}}
}

func typeTest(letter string) findTest {
	want, known := map[string]fs.FileMode{"f": 0, "d": fs.ModeDir, "l": fs.ModeSymlink}[letter]
	if !known {
		return constantTest(maybe)
	}
	return findTest{holds: func(file candidate) truth { return truthOf(file.Type() == want) }}
}

func (p *findParser) depthTest(value string) findTest {
	limit, err := strconv.Atoi(value)
	if err != nil || p.depth > 0 {
		return constantTest(maybe)
	}
	return findTest{holds: func(file candidate) truth { return truthOf(file.depth <= limit) }}
}

// ageTest reads `-mtime +30` and its like. It rules out only files that are
// plainly too young, since each find rounds in its own way.
func ageTest(option, value string) findTest {
	count, err := strconv.Atoi(value)
	if err != nil || value[0] != '+' {
		return constantTest(maybe)
	}
	unit := 24 * time.Hour
	if strings.HasSuffix(option, "min") {
		unit = time.Minute
	}
	return findTest{selective: true, holds: func(file candidate) truth {
		info, err := file.Info()
		if err == nil && option[1] == 'm' && int(time.Since(info.ModTime())/unit) < count-1 {
			return no
		}
		return maybe
	}}
}
