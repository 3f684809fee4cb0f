package confine

import (
	"os"
	"strings"
	"testing"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/guard"
)

func TestSeatbeltProfile(t *testing.T) {
	top := paths.Real(t.TempDir())
	home := top + "/home"
	dir := top + `/a") (allow default`
	for _, folder := range []string{home, dir + "/.git/hooks"} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(dir+"/.env", []byte("KEY=made-up-own-key"), 0o600); err != nil {
		t.Fatal(err)
	}
	files, err := guard.New(guard.Config{
		Dir: dir, Home: home, Temp: top + "/tmp",
		Readable: []string{"~/.autoclaw/skills"}, OwnSecrets: []string{"made-up-own-key"},
	})
	if err != nil {
		t.Fatal(err)
	}
	argsIn := func(dir string, noNetwork bool) []string {
		machine := &Machine{Config: Config{Guard: files}}
		s := &Session{machine: machine, by: seatbelt, rules: files.Rules(dir, false), noNetwork: noNetwork}
		s.plan.ScopeSignals = true
		s.plan.ClosedSockets = []string{top + "/agent"}
		return s.seatbeltArgs(false)
	}
	args := argsIn(dir, true)
	text := args[len(args)-2]
	if strings.Contains(text, home) || strings.Count(text, "(") != strings.Count(text, ")") {
		t.Fatalf("the profile has a path in it, or is unbalanced:\n%s", text)
	}
	for i := 2; args[i-1] == "-D"; i += 2 {
		name, value, _ := strings.Cut(args[i], "=")
		text = strings.ReplaceAll(text, `(param "`+name+`")`, value)
	}
	// Later rules win, so the order is the meaning.
	for _, rule := range []string{
		"(deny network*)",
		"(deny file-write*)",
		"sh-(thd|np)",
		"(allow file-write* (subpath /private/tmp))",
		"(allow file-write* (subpath " + dir + "))",
		"(deny file-read* file-write* (subpath " + home + "/.ssh))",
		"(allow file-read* (subpath " + home + "/.autoclaw/skills))",
		"(deny file-write* (subpath " + dir + "/.git/hooks))",
		"(deny file-read-data file-write* (literal " + dir + "/.env))",
		"(deny network-outbound (literal " + top + "/agent))",
		"(deny signal)",
	} {
		_, rest, found := strings.Cut(text, rule)
		if !found {
			t.Fatalf("%s is missing or out of order in:\n%s", rule, text)
		}
		text = rest
	}
	inHome := strings.Join(argsIn(home, false), " ")
	if !strings.Contains(inHome, `/home/\.`) || strings.Contains(inHome, "(deny network*)") {
		t.Errorf("in the home folder:\n%s", inHome)
	}
}
