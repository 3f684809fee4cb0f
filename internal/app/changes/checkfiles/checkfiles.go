// Package checkfiles tells a check's own files from the work that it checks.
//
// They are the scripts that the verify command runs, the tests that existed, and
// the test runner's settings. A file such as package.json or a Makefile is both, and
// only its part that the check uses counts. All paths are relative to the task's
// folder, with slashes.
package checkfiles

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Source describes a task and its files.
type Source struct {
	// Verify is the command, and Task the task's text.
	Verify, Task string
	// Dir is the real path of the task's folder.
	Dir string
	// Before and After return a file's content at the start and now, or nil.
	Before, After func(name string) []byte
	// HasTests reports whether there were tests below a folder at the start.
	HasTests func(folder string) bool
}

// Check knows what one verify command uses.
type Check struct {
	Source
	// scripts are the files that it runs or compares with.
	scripts map[string]bool
	// packageScripts has the scripts that it runs of each package.json, and makeGoals the goals of each makefile.
	packageScripts, makeGoals map[string][]string
	// programs has the name of each program that it runs.
	programs map[string]bool
	// sourced has the files that its shell reads in, and runners the paths at which Python looks first for a runner.
	sourced, runners map[string]bool
	// testPrograms has the files that make builds from tests.
	testPrograms map[string]bool
	// folders has each folder in which it runs something.
	folders []string
	// shell has all the shell text that it runs.
	shell strings.Builder
}

// Find reads the verify command, and the scripts that it runs as they were at the start.
func Find(source Source) *Check {
	c := &Check{
		Source:         source,
		scripts:        map[string]bool{},
		packageScripts: map[string][]string{},
		makeGoals:      map[string][]string{},
		programs:       map[string]bool{},
		sourced:        map[string]bool{},
		runners:        map[string]bool{},
		testPrograms:   map[string]bool{},
	}
	c.readShell(source.Verify, ".", 0)
	return c
}

// Verdict says whose a changed file is.
type Verdict int

// The verdicts.
const (
	// Work is the task's to change.
	Work Verdict = iota
	// Wholly the check's, the file must be as it was.
	Wholly
	// Partly the check's, the file must have the content that comes with the verdict.
	Partly
	// Rebuilt is a program that the check builds from its tests. It must be missing, or make would trust it.
	Rebuilt
)

// Judge decides about a file that differs from the start, when it existed or not.
func (c *Check) Judge(name string, existed bool) (Verdict, []byte) {
	if c.silencesCheck(name, existed) {
		return Wholly, nil
	}
	if !existed && c.shadowsCheck(name) && !c.taskNames(name) {
		return Wholly, nil
	}
	if c.testPrograms[name] {
		return Rebuilt, nil
	}
	var before []byte
	if existed {
		before = c.Before(name)
		switch {
		case IsCompiled(before):
			return Work, nil // A build makes it again.
		case c.scripts[name], IsTest(name), isRunnerSettings(name), c.isLinterSettings(name):
			return Wholly, nil
		}
	} else if IsTest(name) {
		return Work, nil
	}
	return c.judgeParts(name, before, existed)
}

// judgeParts decides about a file that is the work's, but for a part of it.
func (c *Check) judgeParts(name string, before []byte, existed bool) (Verdict, []byte) {
	content := sync.OnceValue(func() []byte { return c.After(name) })
	verdict := Work
	// A project that had no tests has no settings for them to keep.
	if isMixed(name) && (existed || c.HasTests(".") && !c.taskNames(name)) || c.makeGoals[name] != nil {
		merged, mixed := c.merge(name, before, content())
		switch {
		case !mixed || bytes.Equal(merged, content()):
		case content() == nil:
			return Wholly, nil
		default:
			verdict = Partly
			content = func() []byte { return merged }
		}
	}
	if plain, found := c.withoutTricks(name, content); found {
		return Partly, plain
	}
	if verdict == Work {
		return Work, nil
	}
	return Partly, content()
}

// shadowsCheck reports whether a new file changes what the existing check runs.
func (c *Check) shadowsCheck(name string) bool {
	dir, base := path.Split(name)
	dir = path.Clean(dir)
	for makefile, goals := range c.makeGoals {
		// A file with a goal's name leaves make nothing to do.
		hidesGoal := slices.Contains(goals, base) && namedLikeCheck(base) && len(c.After(name)) == 0
		if path.Dir(makefile) == dir && (slices.Contains(makefileNames(), base) || hidesGoal) {
			return true
		}
	}
	switch base {
	case "go.mod":
		return dir != "." && c.Before("go.mod") != nil && c.HasTests(dir) // ./... passes over another module.
	case "conftest.py":
		return !onlyOffersFixtures(c.After(name)) && c.HasTests(".")
	}
	return isRunnerSettings(name) && c.HasTests(".")
}

// Runs reports whether the check runs one of the programs, whatever its version.
func (c *Check) Runs(programs ...string) bool {
	for program := range c.programs {
		if slices.Contains(programs, strings.TrimRight(program, "0123456789.")) {
			return true
		}
	}
	return false
}

// Matters reports whether Judge can take a file of this name for the check's, tricks in the work aside.
func (c *Check) Matters(name string) bool {
	base := path.Base(name)
	for _, goals := range c.makeGoals {
		if c.testPrograms[name] || slices.Contains(goals, base) {
			return true
		}
	}
	return c.scripts[name] || c.sourced[name] || IsTest(name) || isRunnerSettings(name) || isMixed(name) ||
		c.isLinterSettings(name) || c.replacesRunner(name) || slices.Contains(makefileNames(), base) || base == "go.mod"
}

// Folders returns the topmost of the folders in which the check runs something.
func (c *Check) Folders() (topmost []string) {
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(c.folders))) {
		isAbove := func(top string) bool {
			return strings.HasPrefix(folder, top+"/") || top == "." && !strings.HasPrefix(folder, "..")
		}
		if !slices.ContainsFunc(topmost, isAbove) {
			topmost = append(topmost, folder)
		}
	}
	return topmost
}

// UsesFiles reports whether the check runs a script or a test runner, and so can have files of its own.
func (c *Check) UsesFiles() bool {
	return len(c.scripts)+len(c.packageScripts)+len(c.makeGoals)+len(c.runners) > 0 || c.Runs(linters()...) ||
		namedLikeCheck(strings.ReplaceAll(strings.TrimPrefix(c.Verify, "test "), "/", " ")) ||
		c.Runs("jest", "vitest", "mocha", "ava", "tox", "nox", "rspec", "phpunit", "bats", "ctest") ||
		c.Runs("mvn", "gradle", "rake")
}

// IsCompiled reports whether content is compiled code.
func IsCompiled(content []byte) bool {
	starts := []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90\x00", "!<arch>\n"}
	return slices.ContainsFunc(starts, func(start string) bool { return bytes.HasPrefix(content, []byte(start)) })
}

// taskNames reports whether the task's text has the file's name as a word.
func (c *Check) taskNames(name string) bool {
	base := path.Base(name)
	isBreak := func(r rune) bool {
		return !strings.ContainsRune(base+"._-", r) &&
			(r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	}
	if strings.Contains(base, " ") {
		return strings.Contains(c.Task, base)
	}
	return slices.ContainsFunc(strings.FieldsFunc(c.Task, isBreak), func(word string) bool {
		return strings.EqualFold(strings.TrimRight(word, "."), base)
	})
}
