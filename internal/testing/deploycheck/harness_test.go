//go:build slow && linux

package deploycheck

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"autoclaw/internal/testing/fakemodel"
	"autoclaw/internal/testing/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	text, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, text)
	}
	return string(text)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// clone returns a fresh clone of the checkout's last commit.
func clone(t *testing.T) string {
	dir := t.TempDir()
	output(t, testenv.Program(t, "git"), "clone", "-q", "--depth=1", "file://"+testenv.Root(t), dir)
	return dir
}

// mainJob has what testdata/job.sh expects of the place where it runs.
type mainJob struct {
	backend string
	// outside is a path that the user could write, and a task must not.
	outside   string
	keepsRuns bool
}

// prepare returns a folder in which to run job.sh, and the variables that it needs.
func (j mainJob) prepare(t *testing.T) (dir string, env []string) {
	dir = t.TempDir()
	must(t, os.CopyFS(dir+"/quickstart", os.DirFS(testenv.Root(t)+"/examples/quickstart")))
	write(t, dir+"/job.sh", read(t, "testdata/job.sh"))
	script, err := fakemodel.Parse(read(t, "testdata/model.txt"))
	must(t, err)
	return dir, append(modelVariables(t, script),
		"BACKEND="+j.backend, "OUTSIDE="+j.outside, "KEPT="+strconv.FormatBool(j.keepsRuns))
}

func modelVariables(t *testing.T, script fakemodel.Script) []string {
	return []string{"OPENAI_API_KEY=made-up-key", "OPENAI_BASE_URL=" + fakemodel.Start(t, script).URL}
}
