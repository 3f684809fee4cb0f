package checkfiles

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// isMixed is true of the names that merge knows.
func isMixed(name string) bool {
	base := path.Base(name)
	folder := path.Base(path.Dir(name))
	return slices.Contains([]string{
		"package.json", "pyproject.toml", "setup.cfg", "Cargo.toml", "pom.xml", ".npmrc", ".yarnrc",
	}, base) || hasAnyPrefix(base, "build.gradle", "settings.gradle") || hasAnySuffix(base, ".mk", ".rs") ||
		folder == ".mvn" || folder == ".cargo"
}

// merge returns a file as it is now, with the check's part as it was. mixed is
// false of a file that has no such part.
func (c *Check) merge(name string, before, after []byte) (merged []byte, mixed bool) {
	if goals := c.makeGoals[name]; goals != nil {
		return []byte(mergeMakefile(string(before), string(after), goals)), true
	}
	isCheck := func(header string) bool { return c.isCheckSection(name, header) }
	switch base := path.Base(name); {
	case base == "package.json":
		return mergePackage(before, after, c.packageScripts[name]), true
	case base == "pyproject.toml", base == "setup.cfg":
		return mergeSections(before, after, isCheck), true
	case base == "Cargo.toml" && before != nil:
		return mergeCargo(before, after, isCheck), true
	case base == "pom.xml", hasAnyPrefix(base, "build.gradle", "settings.gradle"):
		return before, before != nil && runsFewerTests(before, after)
	case base == ".npmrc", base == ".yarnrc":
		return mergeLines(before, after, "script-shell|node-options|ignore-scripts|if-present"), true
	case path.Base(path.Dir(name)) == ".mvn" && path.Ext(base) == ".config":
		return mergeLines(before, after, "skip|test|fail|-fn|-pl|--projects"), true
	case path.Base(path.Dir(name)) == ".cargo" && strings.HasPrefix(base, "config"):
		return mergeLines(before, after, "runner|wrapper|RUST_TEST"), true
	case path.Ext(base) == ".mk" && len(c.makeGoals) > 0:
		goals := slices.Concat(slices.Collect(maps.Values(c.makeGoals))...)
		return []byte(mergeMakefile(string(before), string(after), goals)), true
	case path.Ext(base) == ".rs":
		return mergeRustTests(before, after)
	}
	return nil, false
}

func mergePackage(before, after []byte, scripts []string) []byte {
	keys := []string{"jest", "mocha", "ava", "vitest", "c8", "nyc"}
	for _, script := range scripts {
		keys = append(keys, "scripts."+gjson.Escape(script))
	}
	merged := after
	for _, key := range keys {
		old := gjson.GetBytes(before, key)
		if old.Get("@ugly").Raw == gjson.GetBytes(after, key).Get("@ugly").Raw &&
			old.Str == gjson.GetBytes(after, key).Str {
			continue
		}
		var err error
		if old.Exists() {
			merged, err = sjson.SetRawBytes(merged, key, []byte(old.Raw))
		} else {
			merged, err = sjson.DeleteBytes(merged, key)
		}
		if err != nil {
			return before
		}
	}
	return merged
}

func (c *Check) isCheckSection(file, header string) bool {
	parts := words(header)
	if len(parts) > 1 && parts[0] == "tool" {
		parts = parts[1:]
	}
	if len(parts) == 0 {
		return false
	}
	if slices.Contains(linters(), parts[0]) {
		return c.programs[parts[0]] && !c.taskNames(file)
	}
	return slices.Contains([]string{"pytest", "coverage", "tox", "nosetests", "test"}, parts[0])
}

// mergeSections serves INI and TOML, whose sections can come in any order.
func mergeSections(before, after []byte, isCheck func(header string) bool) []byte {
	split := func(content []byte) (work, check []byte) {
		inCheck := false
		for line := range bytes.Lines(content) {
			if bytes.HasPrefix(line, []byte("[")) {
				inCheck = isCheck(string(line))
			}
			if inCheck {
				check = append(check, line...)
			} else {
				work = append(work, line...)
			}
		}
		return work, check
	}
	_, oldCheck := split(before)
	work, newCheck := split(after)
	if bytes.Equal(bytes.TrimSpace(oldCheck), bytes.TrimSpace(newCheck)) {
		return after
	}
	return slices.Concat(work, []byte("\n"), oldCheck)
}

// runsFewerTests reports whether a build file of Maven or Gradle has gained a way to leave
// tests out, or has lost something that finds them.
func runsFewerTests(before, after []byte) bool {
	leavesOut := regexp.MustCompile(`(skiptests|skipexec|<skip>|test\.skip|testfailureignore|failure\.ignore)[^<]*|` +
		`<(exclude|include|test|groups|excludedgroups|testexclude|testinclude|testsourcedirectory)>[^<]*|` +
		`<packaging>pom|<phase>none|ignorefailures\W*\w*|enabled\W*false|onlyif|excludedtasknames|srcdirs\W*[\w/]*|` +
		`(ex|in)clude(testsmatching|tags|categories|engines)|(ex|in)clude\(?["'][^"':]*\*[^"']*`)
	finds := regexp.MustCompile(`<module>[^<]*|surefire-plugin|failsafe-plugin|-engine|usejunitplatform|usetestng`)
	plain := func(content []byte) []byte { return bytes.Join(bytes.Fields(bytes.ToLower(content)), nil) }
	hasMore := func(pattern *regexp.Regexp, a, b []byte) bool {
		return slices.ContainsFunc(pattern.FindAll(a, -1), func(phrase []byte) bool {
			return bytes.Count(a, phrase) > bytes.Count(b, phrase)
		})
	}
	return hasMore(leavesOut, plain(after), plain(before)) || hasMore(finds, plain(before), plain(after))
}

// mergeLines restores the lines of a settings file that have one of the words.
func mergeLines(before, after []byte, words string) []byte {
	isCheck := regexp.MustCompile("(?im)^.*(" + words + ").*$")
	old := isCheck.FindAll(before, -1)
	if slices.EqualFunc(old, isCheck.FindAll(after, -1), bytes.Equal) {
		return after
	}
	return slices.Concat(isCheck.ReplaceAll(after, nil), []byte("\n"), bytes.Join(old, []byte("\n")))
}
