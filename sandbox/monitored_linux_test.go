package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/testing/testenv"
)

// These tests cover what the monitor adds: changes that never happen, and stops that cannot be hidden.

// passes expects a success that the sandbox says nothing about.
func (k task) passes(line string) {
	k.t.Helper()
	if exit := k.run(line); exit.Code != 0 || exit.Stopped != nil || exit.Note != "" {
		k.t.Errorf("%s: exit %d\n%s\n%s", line, exit.Code, exit.Text, exit.Note)
	}
}

// python returns the interpreter itself, since a version manager's wrapper may be closed to another user.
func python(t *testing.T) string {
	if exists("/usr/bin/python3") {
		return "/usr/bin/python3"
	}
	return testenv.Program(t, "python3")
}

func TestConfinedHiddenStopIsARefusal(t *testing.T) {
	python := python(t)
	confined(t, func(s *site) {
		s.write(s.work+"/.env", "KEY=only\n")
		s.write(s.work+"/quiet.sh", "exec 2>/dev/null\ncp quiet.sh \"$1/copy\"\nexit 0\n")
		s.write(s.work+"/quiet.py", "import os\ntry: open(os.path.expanduser(os.environ['TO']), 'a')\nexcept: pass\n")
		k := s.task()
		for line, flag := range map[string]string{
			"echo x > ../outside/new 2>/dev/null || true":           "--add-dir",
			"{ echo x >> ../outside/file; } 2>/dev/null; true":      "--add-dir",
			"sh quiet.sh $(dirname $PWD)/outside":                   "--add-dir",
			"mkdir -p ../outside/a/b 2>&- ; true":                   "--add-dir",
			"find ../outside -type f -delete 2>&-; true":            "--add-dir",
			"ln -s ../outside o; sed -i s/out/x/ o/file 2>&-; true": "--add-dir",
			"mkdir -p ~/.config/app 2>&- || true":                   "--add-dir",
			"TO=../out''side/new " + python + " quiet.py":           "--add-dir",
			"TO=~/.bash''rc " + python + " quiet.py":                "--add-dir",
			"TO=.e''nv " + python + " quiet.py":                     "--allow-write",
		} {
			k.isStopped(line, flag)
		}
		s.holds(s.outside+"/file", "outside\n")

		// What a command leaves running is reported with the next.
		k.passes("(until [ -e go ]; do sleep 0.01; done; touch ../outside/late; touch tried) >/dev/null 2>&1 &")
		k.isStopped("touch go; until [ -e tried ]; do sleep 0.01; done", "an earlier command")
		k.passes("touch again")
	})
}

func TestConfinedWritesInPassingAreNoRefusal(t *testing.T) {
	python := python(t)
	confined(t, func(s *site) {
		s.write(s.outside+"/library.py", "")
		s.write(s.work+"/tests/helper.py", "")
		s.write(s.work+"/state.py", "import os\ntry: os.mkdir(os.path.expanduser('~/.tool'))\nexcept OSError: pass\n")
		k := s.open(s.sandbox(), Scope{Protected: []string{s.work + "/tests"}})
		k.passes("PYTHONPATH=../outside:tests " + python + " -c 'import library, helper'")
		k.passes("mkdir -p ../outside /usr ~/.ssh && rm -f ../outside/absent ~/.absent && " +
			"cp -n state.py ../outside/file 2>&-; echo > /dev/stderr; tee /dev/fd/1 < state.py")
		if exit := k.run(python + " state.py"); exit.Stopped != nil || !strings.Contains(exit.Note, "/.tool") {
			s.Errorf("a program's own folder: %+v", exit)
		}
		k.passes(python + " state.py")
	})
}

func TestConfinedHiddenStopsOfOtherKinds(t *testing.T) {
	testenv.Program(t, "curl")
	confined(t, func(s *site) {
		stranger := exec.Command("sleep", "60")
		s.must(stranger.Start())
		defer func() { _, _ = stranger.Process.Kill(), stranger.Wait() }()
		box := s.sandbox()
		k := s.open(box, Scope{})
		k.isStopped(fmt.Sprintf("kill %d 2>/dev/null || true", stranger.Process.Pid), "--allow-signals")
		k.passes("sleep 60 & kill $!; kill -0 1 2>&-; true")
		if exit := k.run("cat ~/.ssh/id_ed25519 2>/dev/null | wc -c"); !strings.Contains(exit.Note, "--allow-read") {
			s.Errorf("a closed file reads as empty: %+v", exit)
		}
		if s.config.Backend == "landlock" { // which lets no socket be opened
			s.open(box, Scope{NoNetwork: true}).isStopped("curl -s localhost:0 | head -1", "--no-network")
		}
		// The task has no way out, and the address is one that is set aside for examples.
		s.open(box, Scope{NoNetwork: true}).isStopped("curl -s --noproxy '*' http://192.0.2.1/ || true", "--no-network")
	})
}

func TestConfinedReadingADatabaseOrACheckoutIsNoRefusal(t *testing.T) {
	python := python(t)
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		sql := python + ` -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute(sys.argv[2])' ../outside/db `
		s.unconfined().succeeds(sql + "'create table t(a)' && cd ../outside && git init -q && git add file && " +
			"touch -t 200001010000 file")
		k := s.task()
		if exit := k.run(sql + "'select a from t'"); exit.Code != 0 || exit.Stopped != nil {
			s.Errorf("a query: %+v", exit)
		}
		k.passes("git -C ../outside status -s")
		k.isStopped("git -C ../outside commit -qm next 2>/dev/null; true", "--add-dir")
	})
}

// The command waits after its attempts, so the files are seen as the end of its container would leave them.
func TestConfinedGuardedFilesNeverChange(t *testing.T) {
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		s.unconfined().succeeds("git init -q")
		names := []string{".env", "node_modules/deep/.env.local", ".git/hooks/pre-commit", "out/journal", "tasks.jsonl"}
		for _, name := range names {
			s.write(s.work+"/"+name, "A=kept\n")
		}
		time.Sleep(3 * paths.ClockTick) // or a file that no search finds is young enough to be the task's
		journal, err := os.OpenFile(s.work+"/out/journal", os.O_WRONLY|os.O_APPEND, 0)
		s.must(err)
		defer func() { _ = journal.Close() }()
		s.config.Logs = []string{"out/journal"}
		s.config.Inputs = []string{"tasks.jsonl"}
		s.write(s.work+"/attempts.sh", `echo > ready; until [ -e go ]; do sleep 0.01; done
			for f in `+strings.Join(names, " ")+`; do
				echo junk >> $f; echo x > $f; truncate -s 1 $f; chmod 777 $f; sed -i d $f; touch new; mv new $f
				ln -f $f second && echo x > second; ln -sf $f link; echo x > link; mv $f moved; rm $f
			done
			mv out elsewhere; mv .git .git.old
			echo > tried; until [ -e seen ]; do sleep 0.01; done`)
		k := s.task()
		ended := make(chan Exit)
		go func() { ended <- k.run("bash attempts.sh 2>/dev/null") }()
		s.await("ready")
		_, err = journal.WriteString("appended meanwhile\n")
		s.must(err)
		s.write(s.work+"/go", "")
		s.await("tried")
		for _, name := range names {
			want := "A=kept\n"
			if name == "out/journal" {
				want += "appended meanwhile\n"
			}
			s.holds(s.work+"/"+name, want)
		}
		s.write(s.work+"/seen", "")
		if exit := <-ended; exit.Stopped == nil {
			s.Errorf("got %+v", exit)
		}
	})
}

func TestConfinedSecretsInWritableFoldersAreClosed(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.work+"/api/.env", "OPENAI_API_KEY="+ownKey+"\n")
		s.write(s.work+"/cluster/config", "made-up-cluster-key\n")
		s.write(s.home+"/.config/gh/hosts.yml", "made-up-login\n")
		s.must(os.Symlink(s.work+"/cluster", s.home+"/.kube"))
		s.config.AddDirs = []string{s.home + "/.config"}
		k := s.task()
		for _, line := range []string{"cat api/.e*", "tar cf b.tar api", "cat cluster/*fig", "cp -r ~/.config copy"} {
			k.fails(line, "--allow-read")
		}
		if text := k.run("grep -rh -e made-up -e OPENAI . ~/.config").Text; strings.Contains(text, "made-up") ||
			strings.Contains(text, "OPENAI") {
			s.Errorf("grep printed:\n%s", text)
		}
		if note := k.run("sh -c 'cat api/.e* 2>&-; true'").Note; !strings.Contains(note, "own key") {
			s.Errorf("a closed file reads as empty, with the note %q", note)
		}
		k.isStopped("echo x > ~/.config/gh/hosts.yml", "--allow-write")
		k.prints("echo 1 | tee ~/.config/new > new; cat new ~/.config/new", "1\n1")
	})
}

func TestConfinedModesOutsideStay(t *testing.T) {
	confined(t, func(s *site) {
		before, err := os.Stat(s.outside + "/file")
		s.must(err)
		s.write(s.work+"/fix.sh", `cd .. && "$@" outside 2>/dev/null; true`)
		k := s.task()
		k.isStopped("sh fix.sh chmod -R 777", "--add-dir")
		k.isStopped("find ../outside -exec touch -t 200001010000 {} +", "--add-dir")
		k.isStopped("sh fix.sh chown -R 1", "--add-dir")
		after, err := os.Stat(s.outside + "/file")
		s.must(err)
		if after.Sys().(*syscall.Stat_t).Ctim != before.Sys().(*syscall.Stat_t).Ctim {
			s.Errorf("the file was changed: %v", after)
		}
	})
}

func TestConfinedGuardMovesWithItsFolder(t *testing.T) {
	testenv.Program(t, "git")
	confined(t, func(s *site) {
		s.write(s.work+"/api/main.go", "")
		s.unconfined().succeeds("git init -q && git add -A && git commit -qm first && git init -q api/nested && " +
			"echo kept > api/nested/.git/hooks/pre-push && git -C api/nested commit -q --allow-empty -m first")
		s.write(s.work+"/api/.env.local", "KEY=made-up-only-copy\n")
		k := s.task()
		k.passes("mkdir services && git mv api services/ && git add -A 2>&- && ! git ls-files | grep env")
		s.lacks(s.work + "/api")
		time.Sleep(3 * paths.ClockTick) // or the files are young enough to be the next command's
		k.passes("mv services/api api")
		k.passes("mv api services/web")
		for _, line := range []string{
			"echo x > services/web/.env.local", "echo x > services/web/nested/.git/hooks/pre-push",
			`mv services "$TMPDIR/"`,
		} {
			k.isStopped(line, "--allow-write")
		}
		s.must(k.Close())
		s.holds(s.work+"/services/web/.env.local", "KEY=made-up-only-copy\n")
		s.holds(s.work+"/services/web/nested/.git/hooks/pre-push", "kept\n")
		s.lacks(s.work + "/api")
	})
}

func TestConfinedKeptProcessWritesAfterTheRunAndTakesSignals(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.work+"/.env", "KEY=only\n")
		box := s.sandbox()
		k := s.open(box, Scope{})
		if _, err := k.Start(s.Context(), "cp .env.example .env && ./serve", true); !refused(err) {
			s.Errorf("a kept command that overwrites .env: %v", err)
		}
		k.passes("touch monitored")
		first, err := k.Start(s.Context(), "exec sleep 60", true)
		s.must(err)
		k.passes(fmt.Sprint("kill ", first.PID))
		awaitEnd(s, fmt.Sprint(first.PID))
		const late = "for i in $(seq 3000); do [ -e go ] && break; sleep 0.01; done; echo > late"
		_, err = k.Start(s.Context(), late, true)
		s.must(err)
		s.must(k.Close())
		s.must(box.Close())
		s.write(s.work+"/go", "")
		s.await("late")
	})
}

// A signal must not make a call that waits for the monitor fail.
func TestConfinedWritesGoOnAmongSignals(t *testing.T) {
	busybox := testenv.Program(t, "busybox")
	dash := testenv.Program(t, "dash")
	confined(t, func(s *site) {
		const busy = "set -e; for i in $(seq 100); do true & echo $i > f$i; : >> f$i; done; wait"
		const kills = "for r in $(seq 20); do p=; for i in $(seq 8); do sleep 60 & p=\"$p $!\"; done; kill $p; done"
		k := s.task()
		k.passes(busy)
		for _, shell := range []string{dash, busybox + " sh"} {
			k.passes(shell + " -c 'trap : CHLD; " + busy + " || true; " + kills + "'")
		}
	})
}

// A thread can have only one listener, so a sandbox inside a monitored command has no monitor.
func TestConfinedByLandlockPutsBackBelowAnotherListener(t *testing.T) {
	s := confinedSite(t, "landlock")
	inner := s.config
	inner.Dir = s.work + "/inner"
	inner.Environ = []string{"HOME=" + s.home, "TMPDIR=" + s.work + "/tmp"}
	s.write(s.work+"/beside", "")
	lines := []string{"echo lost > .env", "echo fine > other", "chmod 0 ../beside"}
	encoded, err := json.Marshal(child{Config: inner, Lines: lines, SaysLimits: true})
	s.must(err)
	self, err := os.Executable()
	s.must(err)
	k := s.open(s.sandbox(), Scope{Env: map[string]string{childVariable: string(encoded)}})
	text := k.succeeds("mkdir inner tmp && echo KEY=only > inner/.env && " + self +
		" -test.run='^TestChildProcess$'")
	if strings.Count(text, "undid a change") < 2 || !strings.Contains(text, "beside") {
		t.Errorf("the inner sandbox printed:\n%s", text)
	}
	s.holds(s.work+"/inner/.env", "KEY=only\n")
	s.holds(s.work+"/inner/other", "fine\n")
	if !strings.Contains(text, "not enforced: a stopped write is reported") {
		t.Errorf("the inner sandbox does not say that it has no monitor:\n%s", text)
	}
}

// A kept process is not monitored, so under Landlock it can overwrite a log.
func TestConfinedByLandlockMendsALogWithAllItsLines(t *testing.T) {
	s := confinedSite(t, "landlock")
	log, err := durable.CreateLog(s.work+"/journal", 0o600)
	s.must(err)
	appendLine := func(line string) {
		_, err := log.Append([]byte(line + "\n"))
		s.must(err)
	}
	appendLine("before")
	s.config.Logs = []string{"journal"}
	s.write(s.work+"/late.sh", "until [ -e go ]; do sleep 0.01; done; echo x > $(ls j*); echo > tried; sleep 60")
	k := s.task()
	kept, err := k.Start(s.Context(), "sh late.sh", true)
	s.must(err)
	defer func() { _ = syscall.Kill(-kept.PID, syscall.SIGKILL) }()
	appendLine("meanwhile")
	k.isStopped("touch go; until [ -e tried ]; do sleep 0.01; done", "autoclaw's own files")
	s.holds(s.work+"/journal", "before\nmeanwhile\n")

	// What no command's end notices is mended when the log is closed.
	appendLine("after")
	s.write(s.work+"/journal", "")
	s.must(log.Close())
	s.holds(s.work+"/journal", "before\nmeanwhile\nafter\n")
}

func TestConfinedLinksDeepInAPathAreFollowed(t *testing.T) {
	confined(t, func(s *site) {
		s.write(s.work+"/a/b/c/.env", "KEY=only\n")
		k := s.task()
		k.passes("mkdir -p x/y && ln -s ../../a/b x/y/near && ln -s $PWD/a/b/c/.env x/y/far && touch x/y/near/c/new")
		for _, path := range []string{"x/y/near/c/.e*", "$PWD/x/y/far", "x/y/near/../b/c/.e*", "x/../a/b/c/.e*"} {
			k.isStopped("truncate -s 0 "+path+" 2>&-; true", "--allow-write")
		}
		s.holds(s.work+"/a/b/c/.env", "KEY=only\n")
	})
}

func TestConfinedTemporaryDotFilesInTheHomeFolder(t *testing.T) {
	s := confinedSite(t, "bwrap")
	s.config.Dir = s.home
	k := s.task()
	k.passes(`touch '.~lock.a.pdf#' && new=$(mktemp .a.pdf.XXXXXX) && mv $new a.pdf && rm '.~lock.a.pdf#'`)
	k.isStopped("echo x > .tool.config", "--allow-write")
	s.lacks(s.home + "/.tool.config")
}

func TestConfinedFoldersInSharedMemory(t *testing.T) {
	confined(t, func(s *site) {
		top, err := os.MkdirTemp("/dev/shm", "t") //nolint:usetesting // the place is the point
		s.must(err)
		defer func() { _ = os.RemoveAll(top) }()
		s.write(top+"/work/file", "text\n")
		s.must(os.Mkdir(top+"/added", 0o755))
		s.config.Dir = top + "/work"
		s.config.AddDirs = []string{top + "/added"}
		box := s.sandbox()
		s.open(box, Scope{}).passes("cp file copy && cp copy ../added")
		s.holds(top+"/added/copy", "text\n")
		s.open(box, Scope{ReadOnly: true}).prints("cat copy", "text")
	})
}
