package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"autoclaw/internal/base/paths"
)

const (
	ownKey    = "sk-made-up-own-key-0123456789"
	userToken = "made-up-user-token-9876543210"
	sshKey    = "made-up ssh key"
)

// site is a small machine in a test's folder: a home, a workspace, a temporary
// folder, and a folder outside them all.
type site struct {
	testing.TB
	home, work, temp, outside string
	config                    Config
}

func newSite(t testing.TB, backend string) *site {
	top := paths.Real(t.TempDir())
	s := &site{TB: t, home: top + "/home", work: top + "/work", temp: top + "/tmp", outside: top + "/outside"}
	for _, folder := range []string{s.work, s.temp} {
		s.must(os.Mkdir(folder, 0o755))
	}
	s.write(s.home+"/.ssh/id_ed25519", sshKey)
	s.write(s.home+"/.bashrc", "# start-up\n")
	s.write(s.outside+"/file", "outside\n")
	s.config = Config{
		Dir: s.work, Backend: backend, Approval: ApproveAll,
		AllowEnv: []string{"DEPLOY_TOKEN"}, SecretVars: []string{"OPENAI_API_KEY"},
		Environ: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "TMPDIR=" + s.temp, "OPENAI_API_KEY=" + ownKey,
			"DEPLOY_TOKEN=" + userToken,
			"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test",
			"GIT_COMMITTER_EMAIL=test@example.com",
		},
	}
	if backend == "" {
		s.config.Mode = BestEffort
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(path, text string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path, []byte(text), 0o644))
}

func (s *site) holds(path, want string) {
	s.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		s.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func (s *site) lacks(path string) {
	s.Helper()
	if paths.Exists(path) {
		s.Errorf("%s exists", path)
	}
}

func (s *site) sandbox() *Sandbox {
	s.Helper()
	box, err := New(s.config)
	s.must(err)
	s.Cleanup(func() { _ = box.Close() })
	return box
}

// task is a handle that fails the test when a command does not do as expected.
type task struct {
	*Handle
	t testing.TB
}

func (s *site) open(box *Sandbox, scope Scope) task {
	s.Helper()
	h, err := box.Open(scope)
	s.must(err)
	s.Cleanup(func() { _ = h.Close() })
	return task{h, s.TB}
}

func (s *site) task() task {
	s.Helper()
	return s.open(s.sandbox(), Scope{})
}

// unconfined returns a task for setting a site up.
func (s *site) unconfined() task {
	s.Helper()
	free := *s
	free.config.Mode = FullAccess
	return free.task()
}

func (k task) run(line string) Exit {
	k.t.Helper()
	exit, err := k.Run(k.t.Context(), Command{Line: line})
	if err != nil {
		k.t.Fatalf("%s: %v", line, err)
	}
	return exit
}

func (k task) succeeds(line string) string {
	k.t.Helper()
	exit := k.run(line)
	if exit.Code != 0 {
		k.t.Errorf("%s: exit %d\n%s\n%s", line, exit.Code, exit.Text, exit.Note)
	}
	return strings.TrimSpace(exit.Text)
}

// fails expects a failure whose note names flag.
func (k task) fails(line, flag string) {
	k.t.Helper()
	if exit := k.run(line); exit.Code == 0 || !strings.Contains(exit.Note, flag) {
		k.t.Errorf("%s: exit %d and note %q, want a failure that names %q\n%s", line, exit.Code, exit.Note, flag,
			exit.Text)
	}
}

// prints expects a success with this output.
func (k task) prints(line, want string) {
	k.t.Helper()
	if got := k.succeeds(line); got != want {
		k.t.Errorf("%s: printed %q, want %q", line, got, want)
	}
}

// isStopped expects a refusal whose reason has the given words.
func (k task) isStopped(line, words string) {
	k.t.Helper()
	exit := k.run(line)
	if exit.Stopped == nil || exit.Stopped.Kind == EffectRead || !strings.Contains(exit.Stopped.Reason, words) {
		k.t.Errorf("%s: exit %d and %+v, want a refusal that names %q\n%s", line, exit.Code, exit.Stopped, words,
			exit.Text)
	}
}

func exists(path string) bool { return paths.Exists(path) }

func refused(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}
