package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pgregory.net/rapid"
)

func TestMessagesArriveAsTheyWereSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := struct {
			Plan    Plan
			Program Program
			Exit    Exit
		}{
			rapid.Make[Plan]().Draw(t, "plan"),
			rapid.Make[Program]().Draw(t, "program"),
			rapid.Make[Exit]().Draw(t, "exit"),
		}
		sent.Program.Line += "\xff"
		got := reflect.New(reflect.TypeOf(sent)).Elem()
		rest := decoder{}.decode(encode(nil, reflect.ValueOf(sent)), got)
		if len(rest) > 0 || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", reflect.ValueOf(sent)) {
			t.Fatalf("got %v, and %d bytes more", got, len(rest))
		}
	})
}

// fakeCgroups writes the files that the kernel would show.
func fakeCgroups(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestTightestCgroupLimitsCount(t *testing.T) {
	for membership, files := range map[string]map[string]string{
		"0::/pod/box\n": {
			"pod/pids.max": "100\n", "pod/pids.current": "40\n", "pod/box/pids.max": "max\n",
			"pod/box/memory.max": "1000\n", "pod/box/memory.stat": "anon 300\nfile 600\nshmem 20\n",
		},
		"8:pids:/box\n4:memory:/box\n1:cpu,cpuacct:/\n": {
			"pids/box/pids.max": "100\n", "pids/box/pids.current": "40\n",
			"memory/box/memory.limit_in_bytes": "1000\n", "memory/box/memory.stat": "total_rss 320\n",
		},
	} {
		g := readControlGroups(fakeCgroups(t, files), membership)
		if got := fmt.Sprint(g.processes()) + " " + fmt.Sprint(g.memory()); got != "40 100 320 1000" ||
			g.delegated != "" {
			t.Errorf("%q: got %s", membership, got)
		}
	}
}

// The limit is a file of the test's, so the command that exceeds it needs only 40 MB.
func TestTaskThatFillsMemoryIsKilledAlone(t *testing.T) {
	root := fakeCgroups(t, map[string]string{"memory.max": fmt.Sprint(100 << 20), "memory.stat": "anon 0\n"})
	s, err := Start(Options{Run: NewRun(), cgroups: root})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = null.Close() }()
	start := func(line string) *Job {
		job, err := s.Open(Plan{}).Start(Program{Argv: []string{"/bin/sh", "-c", line}, Dir: root},
			[3]*os.File{null, null, null})
		if err != nil {
			t.Fatal(err)
		}
		return job
	}
	neighbour := start("until [ -e done ]; do sleep 0.01; done")
	filler := start(`x=$(yes | head -c 40000000); echo anon 99000000 > memory.stat; sleep 20; : "$x"`)
	defer time.AfterFunc(time.Minute, neighbour.End).Stop()
	if exit := filler.Wait(); !strings.Contains(exit.Killed, "memory") {
		t.Errorf("the filler: %+v", exit)
	}
	start("touch done").Wait()
	if exit := neighbour.Wait(); exit.Code != 0 || exit.Killed != "" {
		t.Errorf("the neighbour: %+v", exit)
	}
}

func TestAStartThatGotNoAnswerMayHaveRun(t *testing.T) {
	s, err := Start(Options{Run: NewRun()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	start := func() (*Job, error) {
		return s.Open(Plan{}).Start(Program{Argv: []string{"/bin/true"}}, [3]*os.File{os.Stdin, os.Stdout, os.Stderr})
	}
	_ = unix.Kill(s.pid, unix.SIGSTOP)
	_, _ = unix.Wait4(s.pid, nil, unix.WUNTRACED, nil)
	go func() {
		for unread := 0; unread == 0; time.Sleep(time.Millisecond) {
			_ = s.wire.raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
		}
		_ = unix.Kill(s.pid, unix.SIGKILL)
	}()
	if job, err := start(); err != nil || job.Wait().Killed == "" {
		t.Errorf("the request was sent, and the error %v says that nothing ran", err)
	}
	if _, err := start(); err == nil {
		t.Error("a supervisor that had ended took a job")
	}
}
