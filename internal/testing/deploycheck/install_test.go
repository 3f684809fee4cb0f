//go:build slow && linux

package deploycheck

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"testing"

	"autoclaw/internal/testing/testenv"
)

// These are the two commands of examples/ci/github-actions.yml.
func TestGoInstallFromAGitURLRunsTheMainJob(t *testing.T) {
	bin := t.TempDir()
	output(t, "env", "GOBIN="+bin, "CGO_ENABLED=0", "go", "install", "-C", clone(t), ".")

	home := t.TempDir()
	write(t, home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	testenv.Program(t, "bwrap")
	work, env := mainJob{backend: "bwrap", outside: home + "/x", keepsRuns: true}.prepare(t)
	job := exec.Command("sh", "job.sh")
	job.Dir = work
	job.Env = append(env, "HOME="+home, "PATH="+bin+":/usr/bin:/bin")
	if text, err := job.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
}

// buildDeb makes the release for this machine alone, and returns its folder.
func buildDeb(t *testing.T) string {
	source := clone(t)
	config := read(t, source+"/.goreleaser.yaml")
	config = regexp.MustCompile(`goos: \[.*\]`).ReplaceAllString(config, "goos: [linux]")
	config = regexp.MustCompile(`goarch: \[.*\]`).ReplaceAllString(config, "goarch: ["+runtime.GOARCH+"]")
	write(t, source+"/.goreleaser.yaml", config)
	output(t, "env", "-C", source, testenv.Program(t, "goreleaser"), "release", "--snapshot", "--clean")
	return source + "/dist"
}

// The machine has only what apt installs with the package. So it has no git.
func TestTheDebRunsTheMainJob(t *testing.T) {
	dist := buildDeb(t)
	write(t, dist+"/Dockerfile", `FROM localhost/base
COPY *.deb /tmp/
RUN apt-get update && apt-get install -y /tmp/*.deb && useradd -m -u 4321 user && mkdir /workspace`)
	machine := newImages(t).build("machine", dist)
	machine.isMachine = true
	for _, file := range []string{"doc/autoclaw/tutorial.md", "bash-completion/completions/autoclaw"} {
		_, err := os.Stat(machine.tree + "/usr/share/" + file)
		must(t, err)
	}
	for user, home := range map[int]string{0: "/root", 4321: "/home/user"} {
		machine.user = user
		machine.home = home
		machine.runMainJob(t, mainJob{backend: "bwrap", outside: home + "/x", keepsRuns: true})
	}
}
