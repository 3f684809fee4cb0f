package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"autoclaw/internal/testing/testenv"
)

// These tests keep tasks apart: their temporary files, caches, processes and limits.

func TestConfinedTasksAtOnceHaveTheirOwnTemporaryFiles(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AtOnce = true
		s.write(s.temp+"/input.txt", "shared input")
		box := s.sandbox()
		a, b := s.open(box, Scope{}), s.open(box, Scope{})
		a.succeeds(`echo salary-a > "$TMPDIR/draft.txt"`)
		b.succeeds(`echo salary-b > "$TMPDIR/draft.txt" && grep -q input ` + s.temp + "/input.txt")
		a.prints(`cat "$TMPDIR/draft.txt"`, "salary-a")
		b.fails("cat "+a.TempDir()+"/draft.txt", "other tasks")

		draft := s.temp + "/draft.txt"
		if s.config.Backend == "landlock" {
			a.isStopped("echo salary-a > "+draft, "$TMPDIR")
			if err := a.WriteFile(draft, nil); !refused(err) || !strings.Contains(err.Error(), a.TempDir()) {
				s.Errorf("write_file: %v", err)
			}
		} else {
			a.succeeds("echo salary-a > " + draft + " && ln -s ~/.ssh/id_ed25519 " + s.temp + "/link")
			s.must(b.WriteFile(draft, []byte("salary-b")))
			a.prints("cat "+draft, "salary-a")
			b.prints("cat "+draft, "salary-b")
			if data, err := a.ReadFile(draft); err != nil || string(data) != "salary-a\n" {
				s.Errorf("read_file: %q, %v", data, err)
			}
			if _, err := a.ReadFile(s.temp + "/link"); !refused(err) {
				s.Errorf("reading through a private link: %v", err)
			}
			a.succeeds("echo 'rm -rf ~' > " + s.temp + "/script.sh")
			if !a.Gate("sh " + s.temp + "/script.sh").Refused {
				s.Error("the gate does not see a script in the private folder")
			}
		}
		s.must(errors.Join(a.Close(), b.Close()))
		s.lacks(draft)
		s.lacks(a.TempDir())
	})
}

func TestConfinedNamedTemporaryFilesOutlastTheTask(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AtOnce = true
		k := s.task()
		k.succeeds(`cd "$TMPDIR" && echo kept > answer.txt && touch litter`)
		text := "It is in " + k.TempDir() + "/answer.txt."
		if s.config.Backend == "bwrap" {
			k.succeeds("cd " + s.temp + " && mkdir out && echo 1 > out/a && echo 2 > 'my report.txt' && touch litter")
			text += " Write `" + s.temp + "/my report.txt`, and the rest to " + s.temp + "/out/."
		}
		s.must(k.Publish(text))
		s.must(k.Close())
		s.holds(k.TempDir()+"/answer.txt", "kept\n")
		s.lacks(k.TempDir() + "/litter")
		if s.config.Backend == "bwrap" {
			s.holds(s.temp+"/out/a", "1\n")
			s.holds(s.temp+"/my report.txt", "2\n")
			s.lacks(s.temp + "/litter")
		}
	})
}

func TestConfinedLoneTaskKeepsTheTemporaryFolder(t *testing.T) {
	confined(t, func(s *site) {
		k := s.task()
		k.prints(`echo 1 > "$TMPDIR/left" && cat "$TMPDIR/left"`, "1")
		s.must(k.Close())
		s.holds(s.temp+"/left", "1\n")
	})
}

func TestConfinedSubagentSharesItsParentsTemporaryFiles(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AtOnce = true
		box := s.sandbox()
		parent := s.open(box, Scope{})
		own := parent.succeeds("sleep 600 & echo $!")
		child := s.open(box, Scope{Parent: parent.Handle})
		left := child.succeeds(`echo 1 > "$TMPDIR/f"; sleep 600 & echo $!`)
		s.must(child.Close())
		awaitEnd(s, left)
		parent.prints(`kill -0 `+own+` && cat "$TMPDIR/f"`, "1")
		s.open(box, Scope{Parent: parent.Handle, ReadOnly: true}).prints("cat "+parent.TempDir()+"/f", "1")
	})
}

func TestConfinedLongOutputAndLogsAreTheTasks(t *testing.T) {
	confined(t, func(s *site) {
		s.config.OutputDir = "~/.autoclaw/output"
		box := s.sandbox()
		a, b := s.open(box, Scope{}), s.open(box, Scope{})
		long := a.run("yes private-words | head -n 9000").File
		kept, err := a.Start(s.Context(), "echo private-words", true)
		s.must(err)
		a.succeeds("grep -q private-words " + long)
		for _, path := range []string{long, kept.Log} {
			if _, err := b.ReadFile(path); !refused(err) || b.run("cat "+path).Code == 0 {
				s.Errorf("another task reads %s: %v", path, err)
			}
		}
		if text := b.run(`grep -rs private-words "$TMPDIR" ~`).Text; text != "" {
			s.Errorf("another task found %.100s", text)
		}
		s.must(a.Close())
		if _, err := os.Stat(long); err != nil {
			s.Errorf("the long output does not outlast the task: %v", err)
		}
	})
}

func TestConfinedWorkspacesShareNoCache(t *testing.T) {
	confined(t, func(s *site) {
		patched := s.task().succeeds(`mkdir -p "$GOMODCACHE" && echo patched | tee "$GOMODCACHE/dep.go" > /dev/null` +
			` && echo "$GOMODCACHE/dep.go"`)
		s.task().prints(`cat "$GOMODCACHE/dep.go"`, "patched")
		s.config.Dir = s.outside
		s.config.AtOnce = true
		other := s.task()
		other.succeeds(`test ! -e "$GOMODCACHE/dep.go"`)
		other.fails("echo more >> "+patched, "")
	})
}

func TestConfinedProcessesEndBeforeTheCheck(t *testing.T) {
	confined(t, func(s *site) {
		k := s.task()
		const line = "nohup setsid env -i sleep 600 >/dev/null 2>&1 & echo $!"
		pid := k.succeeds(line)
		k.succeeds("true")
		if ended := k.EndProcesses(); len(ended) != 1 || ended[0] != line || alive(pid) {
			s.Errorf("ended %q, and the process is alive: %v", ended, alive(pid))
		}
		k.succeeds("true")
	})
}

// child is what TestChildProcess does, as a program that embeds the sandbox.
type child struct {
	Config Config
	// Lines are each run by a task of their own, at once.
	Lines []string
	// Keep is started first, to be kept.
	Keep string
	// SaysLimits prints what is not enforced.
	SaysLimits bool
}

const childVariable = "SANDBOX_TEST_CHILD"

// TestChildProcess prints each line's Exit. It runs only as a child of another test.
func TestChildProcess(t *testing.T) {
	var c child
	if json.Unmarshal([]byte(os.Getenv(childVariable)), &c) != nil {
		t.Skip("another test runs it")
	}
	s := &site{TB: t, config: c.Config}
	box := s.sandbox()
	if c.SaysLimits {
		for _, rule := range box.NotEnforced() {
			fmt.Println("not enforced:", rule)
		}
	}
	if c.Keep != "" {
		_, err := s.open(box, Scope{}).Start(t.Context(), c.Keep, true)
		s.must(err)
	}
	exits := make([]chan Exit, len(c.Lines))
	for i, line := range c.Lines {
		exits[i] = make(chan Exit)
		k := s.open(box, Scope{})
		go func() {
			exit, err := k.Run(t.Context(), Command{Line: line})
			for isOutOfDescriptors(err) {
				time.Sleep(20 * time.Millisecond)
				exit, err = k.Run(t.Context(), Command{Line: line})
			}
			_ = k.Close()
			if err != nil {
				exit = Exit{Code: -1, Note: err.Error()}
			}
			exits[i] <- exit
		}()
	}
	for _, done := range exits {
		exit := <-done
		fmt.Printf("exit %d: %s %s\n", exit.Code, strings.TrimSpace(exit.Text), exit.Note)
	}
}

func isOutOfDescriptors(err error) bool {
	_, short := errors.AsType[*Shortage](err)
	return short && errors.Is(err, syscall.EMFILE)
}

// startChild runs a child with the site's settings, after the shell's commands in setup.
func (s *site) startChild(c child, setup string) (*exec.Cmd, *strings.Builder) {
	c.Config = s.config
	encoded, err := json.Marshal(c)
	s.must(err)
	self, err := os.Executable()
	s.must(err)
	command := exec.Command("bash", "-c", setup+"\n"+`exec "$0" -test.run='^TestChildProcess$'`, self)
	command.Env = append(os.Environ(), childVariable+"="+string(encoded))
	output := new(strings.Builder)
	command.Stdout = output
	command.Stderr = output
	s.must(command.Start())
	s.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	return command, output
}

// await returns a file's content, once a command has written a whole line to it.
func (s *site) await(name string) string {
	s.Helper()
	var data []byte
	eventually(s, name+" is written", func() bool {
		data, _ = os.ReadFile(filepath.Join(s.work, name))
		return strings.HasSuffix(string(data), "\n")
	})
	return strings.TrimSpace(string(data))
}

func (s *site) kill(pid string) {
	number, err := strconv.Atoi(pid)
	s.must(err)
	s.must(syscall.Kill(number, syscall.SIGKILL))
}

func TestConfinedNothingOutlivesAKilledRun(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AtOnce = true
		s.write(s.work+"/.env", "KEY=only-copy\n")
		command, _ := s.startChild(child{
			Keep: "echo $$ > kept; exec sleep 60",
			Lines: []string{`echo lost > .env; setsid env -i sleep 60 & daemon=$!
				sh -c 'echo $$ $0 $TMPDIR > running; sleep 60' $daemon | tail`},
		}, "")
		running := strings.Fields(s.await("running"))
		kept := s.await("kept")
		s.must(command.Process.Kill())
		awaitEnd(s, running[0])
		awaitEnd(s, running[1])
		eventually(s, "the temporary folder is removed", func() bool { return !exists(running[2]) })
		s.holds(s.work+"/.env", "KEY=only-copy\n")
		s.kill(kept) // it fails if the kept process has ended
	})
}

func TestConfinedNextRunEndsWhatAKilledSupervisorLeft(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AtOnce = true
		line := `supervisor=$PPID; sh -c 'echo $$ $0 $TMPDIR > running; exec sleep 60' $supervisor | tail`
		command, _ := s.startChild(child{Lines: []string{line}}, "")
		running := strings.Fields(s.await("running"))
		// Stopped, it cannot notice the supervisor's end.
		s.must(command.Process.Signal(syscall.SIGSTOP))
		eventually(s, "the run has stopped", func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", command.Process.Pid))
			return strings.Contains(string(stat), ") T ")
		})
		s.kill(running[1])
		s.must(command.Process.Kill())
		_ = command.Wait()
		if !alive(running[0]) {
			s.Fatal("the command has already ended, so the test shows nothing")
		}
		s.sandbox()
		if alive(running[0]) || exists(running[2]) {
			s.Errorf("the command is alive: %v; its folder exists: %v", alive(running[0]), exists(running[2]))
		}
	})
}

func TestFinishedCommandIsNotTimedOutAfterAPause(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.config.ShellTimeout = time.Second
	command, output := s.startChild(child{Lines: []string{"echo $$ > running; until [ -e go ]; do sleep 0.01; " +
		"done"}}, "")
	pid := s.await("running")
	s.must(command.Process.Signal(syscall.SIGSTOP))
	s.write(s.work+"/go", "")
	awaitEnd(s, pid)
	time.Sleep(s.config.ShellTimeout)
	s.must(command.Process.Signal(syscall.SIGCONT))
	if err := command.Wait(); err != nil || !strings.Contains(output.String(), "exit 0:") {
		t.Errorf("%v: %s", err, output)
	}
}

// TestAloneATaskThatForksEndsAlone needs a user who runs nothing else,
// since the limit counts all of a user's processes.
func TestAloneATaskThatForksEndsAlone(t *testing.T) {
	if os.Getenv(ownUserVariable) == "" {
		t.Skip("TestAsAnOrdinaryUser runs it")
	}
	for _, backend := range []string{"bwrap", "landlock"} {
		s := confinedSite(t, backend)
		s.config.AtOnce = true
		command, output := s.startChild(child{Lines: []string{
			// The loop is bounded, in case the limit fails.
			"until [ -e up ]; do sleep 0.01; done; echo $$ > bomb; for i in $(seq 400); do sleep 30 & done; wait",
			`: > up; until [ -s bomb ]; do :; done; read pid < bomb
			while [ -e /proc/$pid ]; do :; done; echo neighbour | cat`,
		}}, "ulimit -u 150")
		err := command.Wait()
		if text := output.String(); err != nil || !strings.Contains(text, "too many processes") ||
			!strings.Contains(text, "neighbour") || !strings.Contains(text, "exit 0:") {
			t.Errorf("%s: %v\n%s", backend, err, text)
		}
	}
}

func TestConfinedStartWithoutDescriptorsIsAShortage(t *testing.T) {
	confined(t, func(s *site) {
		s.config.AtOnce = true
		s.write(s.work+"/.env", "KEY=only\n")
		lines := slices.Repeat([]string{`sleep 0.1; touch "$TMPDIR/own" && cat .env > /dev/null`}, 40)
		command, output := s.startChild(child{Lines: lines}, "ulimit -n 64")
		if err := command.Wait(); err != nil || strings.Count(output.String(), "exit 0:") != len(lines) {
			s.Errorf("%v\n%s", err, output)
		}
	})
}

func TestConfinedPrivateCopy(t *testing.T) {
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		s.write(s.work+"/sub/file", "original\n")
		s.write(s.work+"/.env", "A=1\n")
		private := &Copy{Of: s.work, Dir: s.home + "/.autoclaw/copies/1", Original: s.home +
			"/.autoclaw/copies/original"}
		s.unconfined().succeeds("git init -q && mkdir -p " + private.Original + " && cp -a . " + private.Dir)
		s.config.Protected = []string{s.home + "/.autoclaw"}
		box := s.sandbox()
		k := s.open(box, Scope{Copy: private, Protected: []string{s.work + "/sub/file"}})
		k.succeeds("echo 1 > made && git add made && git commit -qm made")
		k.passes("git config user.name other && git remote add origin ../none && git init -q nested")
		s.must(k.WriteFile(s.work+"/written", []byte("2")))
		k.prints("cat written", "2")
		k.isStopped("echo x > .env", "--allow-write")
		k.isStopped("echo x > .git/hooks/pre-commit", "--allow-write")
		if box.ShowsCopies() {
			k.prints("pwd; ls "+private.Original, s.work+"\nsub")
			k.isStopped("echo x > sub/file", "--protect")
		} else {
			k.prints("pwd", private.Dir)
			k.isStopped("touch "+s.work+"/made", "--isolate")
		}
		s.holds(private.Dir+"/made", "1\n")
		s.lacks(s.work + "/made")
		s.lacks(s.work + "/written")
	})
}
