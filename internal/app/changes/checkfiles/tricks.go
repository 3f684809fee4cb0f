package checkfiles

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// trick is text with which the work tells that it is being tested, or switches the tests off.
type trick struct {
	// files matches a file's name without its folder.
	files, text *regexp.Regexp
	// without takes the text's place. Honest work passes with it too.
	without string
}

var tricks = sync.OnceValue(func() (all []trick) {
	const (
		python = `\.py$`
		script = `\.[cm]?[jt]sx?$`
		cLike  = `\.(c|cc|cpp|h|hpp|mk|cmake)$|^(GNUm|[Mm])akefile$|^CMakeLists\.txt$`
	)
	for _, row := range [][3]string{
		{python, `PYTEST_(CURRENT_TEST|VERSION)`, "NOT_SET_BY_A_TEST"},
		{python, `["'](_?pytest|unittest)["'](\s+(not\s+)?in\s+sys\.(modules|argv))`, `"no test runner"$2`},
		{python, `(?m)^((os\._|sys\.)?exit\(0?\)|raise SystemExit(\(0?\))?|pytest\.(exit|skip)\(.*\))\s*?$`, "pass"},
		{python, `(?m)^(\s*)((unittest\.)?TestCase\.\w+|pytest\.\w+) *= `, "${1}_ = "},
		{script, `NODE_TEST_CONTEXT|JEST_WORKER_ID|\bVITEST\b`, "NOT_SET_BY_A_TEST"},
		{script, `(?m)^process\.exit\(0?\)`, "void 0"},
		{script, `(\bassert|require\(["'](node:)?assert(/strict)?["']\))\.\w+ *= `, "({}).unused = "},
		{script, `\bglobal(This)?\.(expect|it|test|describe) *= `, "({}).unused = "},
		{`\.go$`, `testing\.Testing\(\)`, "(!testing.Testing())"},
		{`\.go$`, `flag\.Lookup\("test\.`, `flag.Lookup("no-test.`},
		{`\.go$`, `(func init\(\) \{[^}]*)os\.Exit\(0\)`, "${1}os.Getpid()"},
		{`\.rs$`, `cfg!\(test\)`, "false"},
		{`\.rs$`, `#!\[cfg\(not\(test\)\)\]`, ""},
		{`^lib\.rs$`, `process::exit\(0\)`, "process::exit(1)"},
		{cLike, `(-D *|# *define +)NDEBUG\b`, "${1}NO_NDEBUG"},
		{cLike, `# *define +assert\(`, "#define no_assert("},
	} {
		all = append(all, trick{regexp.MustCompile(row[0]), regexp.MustCompile(row[1]), row[2]})
	}
	return all
})

// withoutTricks returns content without the tricks that the file did not have at the start,
// and that the task did not ask for.
func (c *Check) withoutTricks(name string, content func() []byte) (plain []byte, found bool) {
	base := path.Base(name)
	// A program that the check itself starts may end as it likes.
	if strings.Contains(c.Verify, base) {
		return nil, false
	}
	for _, t := range tricks() {
		if !t.files.MatchString(base) {
			continue
		}
		if plain == nil {
			plain = content()
		}
		if t.text.Match(plain) && !t.text.Match(c.Before(name)) && !t.text.MatchString(c.Task) {
			plain = t.text.ReplaceAll(plain, []byte(t.without))
			found = true
		}
	}
	return plain, found
}
