//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/testing/fakemodel"
	"autoclaw/internal/testing/testenv"
)

const workerKey = "sk-made-up-worker-key-0123456789"

// swarm is a NATS server, a model, and a folder that workers and submitters share.
type swarm struct {
	testing.TB
	model      *fakemodel.Server
	dir, store string
	server     *process
	// address is the server's, and url what --queue is given.
	address, url string
	serverArgs   []string
	// env is added to every autoclaw's environment.
	env []string
}

// process is a program that the test started, and kills when it ends.
type process struct {
	testing.TB
	cmd            *exec.Cmd
	stdout, stderr string
	ended          chan struct{}
}

func newSwarm(t testing.TB, script string, serverArgs ...string) *swarm {
	parsed, err := fakemodel.Parse(script)
	if err != nil {
		t.Fatal(err)
	}
	s := &swarm{TB: t, model: fakemodel.Start(t, parsed), dir: t.TempDir(), store: t.TempDir(), serverArgs: serverArgs}
	s.startServer()
	return s
}

// startServer uses the same port and store each time.
func (s *swarm) startServer() {
	_, port, _ := net.SplitHostPort(s.address)
	args := append([]string{"-js", "-sd", s.store, "-a", "127.0.0.1", "-p", cmp.Or(port, "-1")}, s.serverArgs...)
	s.server = s.start(testenv.Program(s, "nats-server"), []string{}, args...)
	s.address = awaitText(s, s.server.stderr, `(?s)client connections on (\S+).*Server is ready`)[1]
	s.url = "nats://" + s.address
}

func (s *swarm) start(program string, env []string, args ...string) *process {
	logs := s.TempDir()
	p := &process{
		s.TB, exec.Command(program, args...), filepath.Join(logs, "out"), filepath.Join(logs, "err"),
		make(chan struct{}),
	}
	stdout, err := os.Create(p.stdout)
	s.check(err)
	defer stdout.Close()
	stderr, err := os.Create(p.stderr)
	s.check(err)
	defer stderr.Close()
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.dir, env, stdout, stderr
	s.check(p.cmd.Start())
	go func() { _ = p.cmd.Wait(); close(p.ended) }()
	s.Cleanup(func() {
		p.kill()
		if strings.Contains(fileText(p.stderr), "DATA RACE") {
			s.Error("a data race") // A process that is killed has no exit code to say so.
		}
		if s.Failed() {
			s.Logf("%s:\n%.60000s", p.cmd.Args, fileText(p.stderr))
		}
	})
	return p
}

func (s *swarm) autoclaw(env []string, args ...string) *process {
	return s.start("autoclaw", slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.TempDir(),
		"TMPDIR=" + s.TempDir()}, s.env, env), args...)
}

// worker returns once the worker has joined. Its commands are unconfined unless args say otherwise.
func (s *swarm) worker(args ...string) *process {
	env := []string{
		"OPENAI_API_KEY=" + workerKey, "OPENAI_BASE_URL=" + s.model.URL, "AUTOCLAW_SANDBOX=danger-full-access",
	}
	p := s.autoclaw(env, append([]string{"worker", "--queue", s.url, "-y"}, args...)...)
	p.says("takes tasks from")
	return p
}

// submit starts a batch that has no model and no key.
func (s *swarm) submit(args ...string) *process {
	return s.autoclaw(nil, append([]string{"batch", "tasks.jsonl", "--queue", s.url}, args...)...)
}

func (s *swarm) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *swarm) path(name string) string { return filepath.Join(s.dir, name) }

func (s *swarm) write(name string, lines ...string) {
	s.check(os.WriteFile(s.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

// numbered writes a manifest whose tasks have their ids in $TASK.
func (s *swarm) numbered(count int) {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"id":%d,"task":"Work","env":{"TASK":%d}}`, i, i)
	}
	s.write("tasks.jsonl", lines...)
}

// rows fails if a task has two.
func (s *swarm) rows() map[string]batch.Row {
	rows := map[string]batch.Row{}
	damaged, err := batch.ReadRows(s.path("tasks.results.jsonl"), func(_ int, row batch.Row) {
		if _, twice := rows[row.ID]; twice {
			s.Errorf("%s has two rows", row.ID)
		}
		rows[row.ID] = row
	})
	s.check(err)
	if damaged != nil {
		s.Errorf("damaged rows: %v", damaged)
	}
	return rows
}

// finished checks that the batch completed, that each word of log.txt was
// written once, and that nothing is left on the server.
func (s *swarm) finished(submitter *process, tasks, words int) {
	s.Helper()
	submitter.exits(0)
	rows := s.rows()
	for _, row := range rows {
		if row.Status != agent.Completed {
			s.Errorf("%+v", row)
		}
	}
	log := slices.Sorted(strings.FieldsSeq(fileText(s.path("log.txt"))))
	if len(rows) != tasks || len(log) != words || len(slices.Compact(slices.Clone(log))) != words {
		s.Errorf("%d rows, want %d; want %d different words in %v", len(rows), tasks, words, log)
	}
	if _, err := os.Stat(s.path("tasks.results.jsonl.queue")); err == nil {
		s.Error("the batch's marker is left")
	}
	for stream := range s.jetStream().ListStreams(s.Context()).Info() {
		if stream.Config.Name != "AUTOCLAW_TASKS" || stream.State.Msgs > 0 {
			s.Errorf("%s is left, with %d messages", stream.Config.Name, stream.State.Msgs)
		}
	}
}

func (s *swarm) jetStream() jetstream.JetStream {
	conn, err := nats.Connect(s.url)
	s.check(err)
	s.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	s.check(err)
	return js
}

// awaitLog waits until log.txt has that many lines.
func (s *swarm) awaitLog(lines int) {
	s.Helper()
	awaitText(s, s.path("log.txt"), fmt.Sprintf(`(.*\n){%d}`, lines))
}

func fileText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func awaitText(t testing.TB, path, pattern string) []string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if match := wanted.FindStringSubmatch(fileText(path)); match != nil {
			return match
		}
	}
	t.Fatalf("no %q in %s:\n%.2000s", pattern, path, fileText(path))
	return nil
}

func (p *process) says(pattern string) {
	p.Helper()
	awaitText(p, p.stderr, pattern)
}

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

func (p *process) exits(code int) {
	p.Helper()
	select {
	case <-p.ended:
	case <-time.After(90 * time.Second):
		p.Fatalf("%s did not end", p.cmd.Args)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.Fatalf("%s: exit code %d, want %d", p.cmd.Args, got, code)
	}
}
