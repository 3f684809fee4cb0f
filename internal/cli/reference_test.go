package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"autoclaw/internal/app/config"
	"autoclaw/internal/cli/command"
	"autoclaw/internal/testing/testenv"
)

// manual returns the text of the README and of each page in docs, by path.
func manual(t *testing.T) (pages map[string]string, all string) {
	t.Helper()
	root := testenv.Root(t)
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	pages = map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
		all += string(text)
	}
	return pages, all
}

func flagNames(commands []*command.Command) (names []string) {
	for _, command := range commands {
		for _, flag := range command.Flags {
			names = append(names, flag.Name)
		}
		names = append(names, flagNames(command.Subcommands)...)
	}
	return names
}

func TestTheManualNamesEveryCommandFlagAndSetting(t *testing.T) {
	_, all := manual(t)
	var wanted []string
	for _, command := range commands(&console{}) {
		wanted = append(wanted, `(autoclaw |\x60|\[)`+command.Name+`\b`)
	}
	for _, name := range flagNames(commands(&console{})) {
		wanted = append(wanted, "--"+name+`[^\w-]`)
	}
	for _, field := range config.Fields() {
		wanted = append(wanted, `[\x60"]`+field.Key+`[\x60"]`, field.Variable)
	}
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		if !regexp.MustCompile(pattern).MatchString(all) {
			t.Errorf("no page has %s", pattern)
		}
	}
}

func TestTheManualNamesEveryTool(t *testing.T) {
	_, all := manual(t)
	declaration := regexp.MustCompile(`NewTool\("(\w+)"`)
	found := 0
	for _, pattern := range []string{"agent/*.go", "tools/*.go", "tools/*/*.go"} {
		paths, _ := filepath.Glob(filepath.Join(testenv.Root(t), pattern))
		isTest := func(path string) bool { return strings.HasSuffix(path, "_test.go") }
		for _, path := range slices.DeleteFunc(paths, isTest) {
			source, _ := os.ReadFile(path)
			for _, match := range declaration.FindAllSubmatch(source, -1) {
				found++
				if !strings.Contains(all, "`"+string(match[1])+"`") {
					t.Errorf("no page has the tool %s", match[1])
				}
			}
		}
	}
	if found < 15 {
		t.Errorf("only %d tools were found in the source", found)
	}
}

func TestTheManualShowsOnlyRealFlagsAndVariables(t *testing.T) {
	pages, _ := manual(t)
	flags := append(flagNames(commands(&console{})), "help")
	variables := []string{"AUTOCLAW_TRUST_PROJECT"}
	for _, field := range config.Fields() {
		variables = append(variables, field.Variable)
	}
	for words, lines := range examples() {
		pages[words+" --help"] = strings.Join(lines, "\n")
	}
	for path, text := range pages {
		for _, command := range regexp.MustCompile("(?m)(?:^|`)autoclaw [^`|#\n]*").FindAllString(text, -1) {
			command = regexp.MustCompile(`"[^"]*"|'[^']*'| -- .*`).ReplaceAllString(command, "")
			for _, flag := range regexp.MustCompile(` --([\w-]+)`).FindAllStringSubmatch(command, -1) {
				if !slices.Contains(flags, flag[1]) {
					t.Errorf("%s: there is no flag --%s", path, flag[1])
				}
			}
		}
		for _, name := range regexp.MustCompile("`(AUTOCLAW_[A-Z_]+)`").FindAllStringSubmatch(text, -1) {
			if filepath.Base(path) == "settings.md" && !slices.Contains(variables, name[1]) {
				t.Errorf("%s: there is no variable %s", path, name[1])
			}
		}
	}
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	page = regexp.MustCompile("(?ms)^```.*?^```").ReplaceAllString(page, "")
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		name := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsToAPageAndItsHeading(t *testing.T) {
	pages, _ := manual(t)
	others, _ := filepath.Glob(filepath.Join(testenv.Root(t), "examples", "*", "*.md"))
	for _, path := range append(others, filepath.Join(testenv.Root(t), "CHANGELOG.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: the link to %s is dead", path, link[1])
			} else if link[2] != "" && !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s: %s has no heading #%s", path, link[1], link[2])
			}
		}
	}
}
