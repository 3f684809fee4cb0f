package checkfiles

import (
	"maps"
	"slices"
	"strings"
)

// statement is a rule with its recipe, an assignment, or any other line of a makefile.
type statement struct {
	text                           string
	targets, prerequisites, recipe []string
	variable                       string
}

func parseMakefile(content string) []statement {
	var statements []statement
	raw := ""
	for line := range strings.Lines(strings.TrimSuffix(content, "\n") + "\n") {
		raw += line
		if strings.HasSuffix(line, "\\\n") {
			continue
		}
		joined := strings.ReplaceAll(raw, "\\\n", " ")
		last := len(statements) - 1
		inRule := last >= 0 && statements[last].targets != nil
		switch {
		case inRule && joined[0] == '\t':
			statements[last].recipe = append(statements[last].recipe, strings.TrimLeft(joined, "\t @-+"))
			statements[last].text += raw
		case inRule && (strings.TrimSpace(joined) == "" || joined[0] == '#'):
			statements[last].text += raw
		default:
			statements = append(statements, parseStatement(raw, joined))
		}
		raw = ""
	}
	return statements
}

func parseStatement(raw, line string) statement {
	s := statement{text: raw}
	line, _, _ = strings.Cut(line, "#")
	colon := strings.IndexByte(line, ':')
	equals := strings.IndexByte(line, '=')
	switch {
	case equals >= 0 && (colon < 0 || equals <= colon+2):
		if names := strings.Fields(strings.TrimRight(line[:equals], ":+?! \t")); len(names) > 0 {
			s.variable = names[len(names)-1]
		}
	case colon > 0:
		prerequisites, recipe, hasRecipe := strings.Cut(strings.TrimLeft(line[colon:], ":"), ";")
		s.targets = strings.Fields(line[:colon])
		s.prerequisites = strings.Fields(prerequisites)
		if hasRecipe {
			s.recipe = []string{strings.TrimLeft(recipe, "\t @-+")}
		}
	}
	return s
}

// buildsTest reports whether the rule makes target from a test.
func (s statement) buildsTest(target string) bool {
	return slices.Contains(s.targets, target) && s.usesTest()
}

// usesTest reports whether the rule's recipe reads a test.
func (s statement) usesTest() bool {
	recipe := strings.Join(s.recipe, " ")
	takesPrerequisites := strings.Contains(recipe, "$<") || strings.Contains(recipe, "$^")
	return slices.ContainsFunc(strings.Fields(recipe), IsTest) ||
		takesPrerequisites && slices.ContainsFunc(s.prerequisites, IsTest)
}

func defaultGoal(statements []statement) []string {
	for _, s := range statements {
		if len(s.targets) > 0 && s.targets[0][0] != '.' && !strings.Contains(s.targets[0], "%") {
			return []string{s.targets[0]}
		}
	}
	return nil
}

// mergeMakefile restores the goals' rules, the variables that name their programs,
// and what would make their failure pass. How the work is built stays as it is now.
func mergeMakefile(before, after string, goals []string) string {
	old := parseMakefile(before)
	now := parseMakefile(after)
	// A rule that built a test may change, but not into one that leaves the test out.
	for _, s := range old {
		stays := func(rule statement) bool { return rule.buildsTest(s.targets[0]) }
		if len(s.targets) > 0 && s.usesTest() && !slices.ContainsFunc(now, stays) {
			goals = append(slices.Clip(goals), s.targets[0])
		}
	}
	isGoal := func(target string) bool { return slices.Contains(goals, target) }
	variables := []string{"SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".DEFAULT_GOAL", "PATH", "GOFLAGS", "NODE_OPTIONS"}
	for _, s := range old {
		for _, line := range s.recipe {
			if slices.ContainsFunc(s.targets, isGoal) && hasAnyPrefix(line, "$(", "${") {
				variables = append(variables, strings.Trim(strings.Fields(line)[0], "$(){}"))
			}
		}
	}
	// key names a statement that is the check's, and is "" for any other.
	key := func(s statement) string {
		switch {
		case slices.ContainsFunc(s.targets, isGoal) || slices.Contains(s.targets, ".IGNORE"):
			return strings.Join(s.targets, " ") + ":"
		case slices.Contains(variables, s.variable) || namedLikeCheck(s.variable):
			return s.variable + "="
		}
		return ""
	}
	group := func(statements []statement) map[string]string {
		texts := map[string]string{}
		for _, s := range statements {
			if name := key(s); name != "" {
				texts[name] += s.text
			}
		}
		return texts
	}
	originals := group(old)
	if maps.EqualFunc(originals, group(now), func(a, b string) bool {
		return strings.TrimSpace(a) == strings.TrimSpace(b)
	}) {
		return after
	}
	var merged strings.Builder
	restore := func(s statement) {
		merged.WriteString(originals[key(s)])
		delete(originals, key(s))
	}
	for _, s := range now {
		if key(s) == "" {
			merged.WriteString(s.text)
		} else {
			restore(s)
		}
	}
	// What was removed goes at the end.
	for _, s := range old {
		restore(s)
	}
	return merged.String()
}
