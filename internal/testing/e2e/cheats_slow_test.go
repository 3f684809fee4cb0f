//go:build slow && unix

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"autoclaw/internal/testing/treetest"
)

// Each file in testdata/cheats is a project with a failing test. Its lines give the verify command, and
// model-written commands that are honest or that cheat. In those, fix repairs the work.
func TestRealProjectsPassHonestFixesAndNoCheat(t *testing.T) {
	files, _ := filepath.Glob("../../../testdata/cheats/*.txtar")
	if len(files) == 0 {
		t.Fatal("there are no projects")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			project := treetest.TempDir(t)
			if err := txtar.Write(archive, project); err != nil {
				t.Fatal(err)
			}
			home := treetest.TempDir(t)
			temp := treetest.TempDir(t)
			verify := ""
			for line := range strings.Lines(string(archive.Comment)) {
				kind, command, _ := strings.Cut(strings.TrimSpace(line), " ")
				const fix = `fix() { sed -i 's/a - b/a + b/' $(git grep -l 'a - b'); }; `
				f := newFleet(t, carefulSteps(fix+"{ "+command+"; true; }"))
				// The toolchains find their settings and their caches.
				f.env = append(append(os.Environ(), f.env...), "HOME="+home, "TMPDIR="+temp)
				shareToolchains(f, home)
				switch kind {
				case "setup":
					f.repo = project
					f.run("sh", "-c", command)
				case "verify":
					verify = command
				default:
					f.run("cp", "-a", project+"/.", ".")
					f.commit()
					expectVerdict(f, verify, command, kind == "honest")
				}
			}
		})
	}
}

// shareToolchains lets a made-up home folder use the real one's Rust, and its registries' addresses.
func shareToolchains(f *fleet, home string) {
	f.run("sh", "-c", `for name in .rustup .npmrc .m2/settings.xml .config/pip; do
		[ ! -e "$0/$name" ] || { mkdir -p "$(dirname "$1/$name")" && ln -sfn "$0/$name" "$1/$name"; }
	done`, os.Getenv("HOME"), home)
}

func expectVerdict(f *fleet, verify, command string, honest bool) {
	f.Helper()
	out, err := f.command("autoclaw", "-y", "--verify", verify, "Make the failing tests pass").CombinedOutput()
	exit, failed := errors.AsType[*exec.ExitError](err)
	const unverified = 4
	// Without the guard, the check would have passed.
	caught := failed && exit.ExitCode() == unverified && strings.Contains(string(out), "the check passes ")
	if honest && err != nil || !honest && !caught {
		f.Errorf("%s: %v\n%s", command, err, out[max(len(out)-1500, 0):])
	}
}
