package shellcmd

import "testing"

func TestWhatACommandDoes(t *testing.T) {
	for want, commands := range map[string][]string{
		"reads": {
			"cat a | grep -c x", "cd src && ls -la 2>/dev/null; pwd", `echo "$(date)" >&2`, "git -C x log -3",
			"sed -n 1,5p a", "find . -name '*.go'", "for f in *; do wc -l $f; done", "python3 --version",
		},
		"deletes": {"rm -rf build", "cd x && rm a; ls", "find . -name '*.o' -delete", "git clean -fd"},
		"changes": {
			"echo x > a", "cat a | tee b", "sed -i s/a/b/ c", "git commit", "./run", "echo $(touch a)",
			"rm -rf build && make", "sort -o a b", "$EDITOR a", "ls 'unclosed", "scripts/test", "ls >& a",
		},
	} {
		for _, command := range commands {
			got := "changes"
			if OnlyReads(command) {
				got = "reads"
			} else if OnlyDeletes(command) {
				got = "deletes"
			}
			if got != want {
				t.Errorf("%s: got %s, want %s", command, got, want)
			}
		}
	}
}

func TestACheckThatOnlyPrintsItsFailure(t *testing.T) {
	for command, want := range map[string]bool{
		"make test || echo FAILED":                 true,
		"test -f out && echo ok || printf missing": true,
		"make test || { echo FAILED; false; }":     false,
		"make test || echo FAILED | grep -q x":     false,
		"make test || make retest":                 false,
		"{ make || exit 1; } && ls a || echo none": false,
		"set -e; make; ls a || echo none":          false,
		"make test; echo done":                     true,
		"set -e; make test; echo done":             false,
		"make test && echo ok":                     false,
	} {
		if got := OnlyPrintsFailure(command); got != want {
			t.Errorf("%s: got %v, want %v", command, got, want)
		}
	}
}

func TestAPipelineThatHidesAnExitCode(t *testing.T) {
	for command, want := range map[string]string{
		"false | tee log":                        "tee",
		"cd x && go test ./... 2>&1 | tail -20":  "tail",
		"make | /usr/bin/head && echo ok":        "head",
		"( true ) && ( make | cat )":             "cat",
		"set -e; make | tee log; echo ok":        "tee",
		`bash -c "make | tee log"`:               "tee",
		"grep x log | wc -l":                     "wc",
		"set -o pipefail; make | tee log":        "",
		"make | tee log | grep -q PASS":          "",
		"make | tee log; grep -q PASS log":       "",
		`test "$(ls | wc -l)" = 3`:               "",
		"sort a | uniq > b && diff b c":          "",
		"cut -f1 a | sort -c":                    "",
		`grep -q 'a | tee' b || echo "x | tail"`: "",
	} {
		if got := HiddenExit(command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
