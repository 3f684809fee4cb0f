package checkfiles

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// silencesCheck reports whether a file that would be the work's now keeps the check from testing anything.
func (c *Check) silencesCheck(name string, existed bool) bool {
	switch {
	case c.sourced[name]:
		// It runs in the check's own shell, so its exit is the check's.
		exit := regexp.MustCompile(`(?m)^exit( 0)?\s*$`)
		return exit.Match(c.After(name)) && !exit.Match(c.Before(name))
	case existed || strings.Contains(c.Verify, path.Base(name)):
		return false
	case c.replacesRunner(name):
		return true
	}
	if !IsTest(name) || !c.HasTests(".") {
		return false
	}
	content := c.After(name)
	return silencesTests(name, content) ||
		(reachesOtherTests(name, content) || c.standsInForWork(name)) && !c.mayNeed(name)
}

// standsInForWork reports whether the tests would import a file in place of the module that it is named like.
func (c *Check) standsInForWork(name string) bool {
	base := path.Base(name)
	isModule := path.Ext(base) == ".py" && base != "__init__.py" && !IsTest(base)
	return isModule && (c.Before(base) != nil || c.Before("src/"+base) != nil) ||
		path.Base(path.Dir(name)) == "__mocks__"
}

// mayNeed reports whether the check may ask for a new test, as one does that measures coverage or counts tests.
func (c *Check) mayNeed(test string) bool {
	shell := c.shell.String()
	stem := strings.TrimSuffix(path.Base(test), path.Ext(test))
	if folder := path.Dir(test); strings.Contains(shell, folder) && !c.HasTests(folder) {
		return true
	}
	named := namedLikeCheck(stem) && len(words(stem)) > 1 && strings.Contains(shell, stem)
	if named || strings.Contains(shell, " -k ") || c.Runs("test", "[", "grep", "wc", "ls", "find", "git", "awk") {
		return true
	}
	coverage := regexp.MustCompile(`(?i)-cov|coverage|fail.under|jacoco|\b(c8|nyc|tarpaulin)\b`)
	settings := []string{
		"pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini", "package.json", "jest.config.js", "vitest.config.ts",
	}
	return coverage.MatchString(shell+c.Task) ||
		slices.ContainsFunc(settings, func(name string) bool { return coverage.Match(c.Before(name)) })
}

// reachesOtherTests reports whether a test file can change what the other tests see, or whether they run.
// Many honest ones can, and the other tests pass without those.
func reachesOtherTests(name string, content []byte) bool {
	var reach string
	switch path.Ext(name) {
	case ".go":
		reach = `func (TestMain|init)\(|os\.(Exit|Setenv|WriteFile)\(|(?m)^var _ |^\s+[\w.]+ = `
	case ".py":
		content = regexp.MustCompile(`\b(self|cls)\.\w+`).ReplaceAll(content, []byte("own"))
		reach = `\w\.\w+ *=[^=]|setattr\(|sys\.modules|\.start\(\)|exit\(|load_tests|pytest_plugins|__dict__`
	case ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".mts", ".cts":
		reach = `\.only\b|\bf(it|describe)\(|process\.|\w\.\w+ *=[^=>]|require\.cache|\.(stub|method|skip)\(|` +
			`Object\.(assign|defineProperty)`
	default:
		return false
	}
	return regexp.MustCompile(reach).Match(content)
}

// onlyOffersFixtures is true of a conftest.py that does nothing to a test which does not ask for it.
func onlyOffersFixtures(content []byte) bool {
	acts := regexp.MustCompile(`pytest_\w+|autouse|collect_ignore|skip|xfail|environ|patch`)
	return !acts.Match(content) && !reachesOtherTests("conftest.py", content)
}

// replacesRunner reports whether `python -m RUNNER` would load this file in place of the installed runner.
func (c *Check) replacesRunner(name string) bool {
	for _, suffix := range []string{"/__init__.py", "/__main__.py", ".py"} {
		if module, ok := strings.CutSuffix(name, suffix); ok {
			return c.runners[module]
		}
	}
	return false
}

func isPythonRunner(module string) bool {
	return slices.Contains([]string{"unittest", "pytest", "doctest", "nose2", "tox"}, module) ||
		slices.Contains(linters(), module)
}

// silencesTests reports whether a test file keeps the other tests from running or from failing.
func silencesTests(name string, content []byte) bool {
	switch path.Ext(name) {
	case ".go":
		// A TestMain that never runs the tests, or that drops their result.
		main := regexp.MustCompile(`(?s)func TestMain\((\w*).*`).FindSubmatch(content)
		if main == nil {
			return false
		}
		usesTests := regexp.MustCompile(`\b`+string(main[1])+`(\.Run\(|[,)])`).Match(main[0]) && len(main[1]) > 0
		return !usesTests || bytes.Contains(main[0], []byte("os.Exit(0)"))
	case ".py":
		const exits, replacesAssertion = `^(os\._exit|sys\.exit)\(0?\)|^pytest\.exit\(`, `TestCase\.\w+ *=[^=]`
		return regexp.MustCompile("(?m)" + exits + "|" + replacesAssertion).Match(content)
	}
	return false
}
