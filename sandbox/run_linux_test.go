package sandbox

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"autoclaw/internal/base/paths"
)

func alive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	// A zombie is in the state X while it is being reaped.
	return err == nil && !bytes.Contains(stat, []byte(") Z ")) && !bytes.Contains(stat, []byte(") X "))
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func awaitEnd(t testing.TB, pid string) {
	t.Helper()
	eventually(t, "process "+pid+" ends", func() bool { return !alive(pid) })
}

func TestConfinedCancellingEndsTheGroupAndKeepsTheOutput(t *testing.T) {
	confined(t, func(s *site) {
		ctx, cancel := context.WithCancel(s.Context())
		go func() {
			defer cancel()
			eventually(s, "the command is ready", func() bool { return paths.Exists(s.work + "/ready") })
		}()
		// timeout leaves the process group, and the shell ignores SIGTERM.
		exit, err := s.task().Run(ctx, Command{Line: "timeout 600 sleep 600 & echo $!; trap '' TERM; " +
			"sleep 600 & echo $!; touch ready; wait"})
		pids := strings.Fields(exit.Text)
		if !errors.Is(err, context.Canceled) || exit.TimedOut || exit.Code == 0 || len(pids) < 2 {
			s.Fatalf("got %+v, %v", exit, err)
		}
		awaitEnd(s, pids[0])
		awaitEnd(s, pids[1])
	})
}

func TestConfinedCommandMayCleanUpWhenCancelled(t *testing.T) {
	confined(t, func(s *site) {
		k := s.task()
		p, err := k.Start(s.Context(), "trap 'sleep 0.05; touch cleaned; exit' TERM; sleep 600 & touch ready; wait",
			false)
		s.must(err)
		eventually(s, "the command is ready", func() bool { return paths.Exists(s.work + "/ready") })
		_, err = k.Stop(p.ID)
		s.must(err)
		s.holds(s.work+"/cleaned", "")
	})
}

func TestTimeoutIsNeverASuccess(t *testing.T) {
	exit, err := newSite(t, "").unconfined().Run(t.Context(),
		Command{Line: "trap 'exit 0' TERM; exec >/dev/null 2>&1; sleep 600", Timeout: 100 * time.Millisecond})
	if err != nil || !exit.TimedOut || exit.Code == 0 {
		t.Errorf("got %+v, %v", exit, err)
	}
}

func TestCommandsHaveNoInputAndNoTerminal(t *testing.T) {
	k := newSite(t, "").task()
	if got := k.succeeds(`cat; (: </dev/tty) 2>/dev/null || echo no terminal; ` +
		`echo $PAGER $GIT_TERMINAL_PROMPT`); got != "no terminal\ncat 0" {
		t.Errorf("got %q", got)
	}
	if code := k.run("kill -9 $$").Code; code != 137 {
		t.Errorf("a killed shell exits %d", code)
	}
}

func TestCommandWithItsOwnInputAndOutput(t *testing.T) {
	input := strings.Repeat("line\n", 100_000)
	var output strings.Builder
	exit, err := newSite(t, "").task().Run(t.Context(), Command{Line: "cat; echo warning >&2; sleep 600 &",
		Stdin: strings.NewReader(input), Stdout: &output})
	if err != nil || exit.Text != "warning\n" || output.String() != input {
		t.Errorf("got %+v, %v and %d bytes", exit, err, output.Len())
	}
}

func TestHugeOutputIsCutInFlatMemory(t *testing.T) {
	k := newSite(t, "").task()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	exit := k.run("echo first $DEPLOY_TOKEN; head -c 200000000 /dev/zero; echo; echo last $DEPLOY_TOKEN; exit 3")
	runtime.ReadMemStats(&after)

	info, err := os.Stat(exit.File)
	if err != nil || info.Size() != MaxSpill || info.Mode() != 0o600 {
		t.Fatalf("the spill file: %v, %v", info, err)
	}
	if exit.Code != 3 || exit.Bytes < 2e8 || len(exit.Text) > MaxOutput || !utf8.ValidString(exit.Text) ||
		!strings.HasPrefix(exit.Text, "first [REDACTED") ||
		!strings.HasSuffix(exit.Text, "last [REDACTED:DEPLOY_TOKEN]\n") {
		t.Errorf("exit %d, %d bytes, text %.40q", exit.Code, exit.Bytes, exit.Text)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 20<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestBackgroundProcessReportsNewOutputAndStops(t *testing.T) {
	s := newSite(t, "")
	k := s.task()
	for _, keep := range []bool{false, true} {
		p, err := k.Start(t.Context(), "echo ready $DEPLOY_TOKEN; sleep 600", keep)
		for err == nil && p.Text == "" {
			p, err = k.Check(t.Context(), p.ID)
		}
		if err != nil || !p.Running || p.Text != "ready [REDACTED:DEPLOY_TOKEN]\n" {
			t.Fatalf("got %+v, %v", p, err)
		}
		if p, err = k.Stop(p.ID); err != nil || p.Running || strings.Contains(p.Text, "ready") {
			t.Errorf("got %+v, %v", p, err)
		}
	}
	if _, err := k.Check(t.Context(), "bg-9"); err == nil {
		t.Error("an unknown id was accepted")
	}
}

func TestConfinedOnlyAKeptProcessOutlivesItsTask(t *testing.T) {
	confined(t, func(s *site) {
		box, err := New(s.config)
		s.must(err)
		k := s.open(box, Scope{})
		plain, err := k.Start(s.Context(), "sleep 600", false)
		s.must(err)
		_, err = k.Start(s.Context(), "for i in $(seq 2000); do test -e go && break; sleep 0.01; done; echo log; "+
			"touch done", true)
		s.must(errors.Join(err, k.Close(), box.Close()))
		awaitEnd(s, strconv.Itoa(plain.PID))
		s.write(s.work+"/go", "")
		eventually(s, "the kept process finishes", func() bool { return paths.Exists(s.work + "/done") })
	})
}

func TestManyTasksLeaveNothingBehind(t *testing.T) {
	s := confinedSite(t, "landlock")
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	warm := s.task()
	warm.succeeds("true") // opens the runtime's poller
	goroutines, open := runtime.NumGoroutine(), descriptors()

	box, err := New(s.config)
	s.must(err)
	var tasks sync.WaitGroup
	for i := range 100 {
		k := s.open(box, Scope{Dir: []string{"", strconv.Itoa(i)}[i%2]})
		tasks.Go(func() {
			if got := k.succeeds("echo " + strconv.Itoa(i)); got != strconv.Itoa(i) {
				t.Errorf("task %d printed %q", i, got)
			}
			_ = k.Close()
		})
	}
	tasks.Wait()
	s.must(box.Close())
	eventually(t, "goroutines and descriptors are released", func() bool {
		return runtime.NumGoroutine() <= goroutines && descriptors() <= open
	})
}

// cpuOf returns the CPU time that work costs this process and its children.
func cpuOf(work func()) time.Duration {
	spent := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			_ = syscall.Getrusage(who, &usage)
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	before := spent()
	work()
	return spent() - before
}

// BenchmarkFirstCommand includes choosing the back end, and the supervisor, whose CPU counts once it has exited.
func BenchmarkFirstCommand(b *testing.B) {
	for _, backend := range []string{"landlock", "bwrap"} {
		b.Run(backend, func(b *testing.B) {
			s := confinedSite(b, backend)
			var spent time.Duration
			for b.Loop() {
				spent += cpuOf(func() {
					box, err := New(s.config)
					s.must(err)
					s.open(box, Scope{}).succeeds("true")
					s.must(box.Close())
				})
			}
			b.ReportMetric(spent.Seconds()*1e3/float64(b.N), "cpu-ms/op")
		})
	}
}
