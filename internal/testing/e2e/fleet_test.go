//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"autoclaw/batch"
	"autoclaw/internal/testing/fakemodel"
	"autoclaw/internal/testing/testenv"
	"autoclaw/internal/testing/treetest"
	"autoclaw/sandbox/snapshot"
)

// fleet is a checkout, a home folder and a model, for tasks that change files.
type fleet struct {
	testing.TB
	// outside has the manifest and the results.
	repo, outside string
	env           []string
}

func newFleet(t testing.TB, script fakemodel.Script) *fleet {
	testenv.Program(t, "git")
	f := &fleet{TB: t, repo: treetest.TempDir(t), outside: t.TempDir()}
	f.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + treetest.TempDir(t), "TMPDIR=" + t.TempDir(),
		"OPENAI_API_KEY=sk-made-up", "OPENAI_BASE_URL=" + fakemodel.Start(t, script).URL,
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com",
		"GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}
	return f
}

func (f *fleet) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(f.Context(), args[0], args[1:]...)
	command.Dir = f.repo
	command.Env = f.env
	return command
}

// run returns the CPU time of a command that must succeed, with that of its children.
func (f *fleet) run(args ...string) time.Duration {
	f.Helper()
	command := f.command(args...)
	if out, err := command.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", args, err, out[max(len(out)-3000, 0):])
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
}

func (f *fleet) commit() {
	f.run("sh", "-c", "git init -q && git add -A && git -c gc.auto=0 commit -qm start")
}

// manifest writes tasks that have their ids in $TASK, and returns its path and that of the results.
func (f *fleet) manifest(tasks int) (manifest, results string) {
	var lines strings.Builder
	for i := range tasks {
		fmt.Fprintf(&lines, `{"id":%d,"task":"Work","env":{"TASK":%[1]d}}`+"\n", i)
	}
	manifest = filepath.Join(f.outside, "tasks.jsonl")
	if err := os.WriteFile(manifest, []byte(lines.String()), 0o600); err != nil {
		f.Fatal(err)
	}
	return manifest, batch.DefaultResults(manifest)
}

// carefulSteps runs each command in turn, and runs one again that a kill cut off.
func carefulSteps(commands ...string) fakemodel.Script {
	return func(r *fakemodel.Request) fakemodel.Reply {
		for i, command := range commands {
			if !strings.Contains(r.Body, fmt.Sprintf("step %d ended", i)) {
				return fakemodel.Shell(fmt.Sprintf("%s && echo step $((%d)) ended", command, i))
			}
		}
		return fakemodel.Say("Done.")
	}
}

func TestBranchesHaveGitsLineEndsAndNoFileThatAFilterKeeps(t *testing.T) {
	f := newFleet(t, carefulSteps(
		`if [ $TASK = 0 ]; then printf 'two\r\n' | tee -a run.bat raw.txt > new.bat; else echo key > a.secret; fi`))
	f.run("sh", "-c", `printf '*.bat text eol=crlf\n*.secret filter=crypt\n' > .gitattributes && `+
		`printf 'one\r\n' | tee run.bat > raw.txt`)
	f.commit()
	manifest, results := f.manifest(2)
	f.run("autoclaw", "batch", manifest, "-y", "--isolate")
	out, err := f.command("autoclaw", "apply", results, "--branch", "fix/{{id}}").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "a.secret through the filter crypt") {
		t.Errorf("%v: %s", err, out)
	}
	inGit := map[string]string{"run.bat": "one\ntwo\n", "new.bat": "two\n", "raw.txt": "one\r\ntwo\r\n"}
	for name, want := range inGit {
		if got, err := f.command("git", "show", "fix/0:"+name).Output(); string(got) != want {
			t.Errorf("%s has %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestApplyStopsWithWholePatchesWhenFilesCannotBeWritten(t *testing.T) {
	f := newFleet(t, carefulSteps("echo new > a && seq 100000 > b"))
	f.run("sh", "-c", "echo old > a")
	manifest, results := f.manifest(1)
	f.run("autoclaw", "batch", manifest, "-y", "--isolate")
	out, err := f.command("sh", "-c", `ulimit -f 100; autoclaw apply "$0"`, results).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "make room") || fileText(filepath.Join(f.repo, "a")) != "old\n" {
		t.Errorf("%v: %s", err, out)
	}
}

func TestAResumedIsolatedTaskCanChangeTheCredentialFileThatItMade(t *testing.T) {
	f := newFleet(t, carefulSteps("echo A=1 > .env.local", "echo B=2 >> .env.local"))
	manifest, results := f.manifest(1)
	_ = f.command("autoclaw", "batch", manifest, "-y", "--isolate", "--max-steps", "1").Run()
	f.run("autoclaw", "batch", manifest, "-y", "--isolate", "--resume")
	f.run("autoclaw", "apply", results)
	if got := fileText(filepath.Join(f.repo, ".env.local")); got != "A=1\nB=2\n" {
		t.Errorf("it has %q", got)
	}
}

// The snapshot leaves a clean tracked file's content in git, which can fail for want of descriptors or processes.
func TestACheatDoesNotPassBecauseTheCheckCouldNotBeRead(t *testing.T) {
	f := newFleet(t, carefulSteps("echo exit 0 > check.sh && rm -f bin/git"))
	f.run("sh", "-c", `echo exit 1 > check.sh && echo bin > .gitignore && mkdir bin && ln -s "$(command -v git)" bin`)
	f.commit()
	f.run("sh", "-c", `ln -s "$(command -v sh)" "$(command -v rm)" "$(command -v autoclaw)" bin && `+
		`for name in bash bwrap; do ! command -v $name || ln -s "$(command -v $name)" bin; done`)
	out, err := f.command("sh", "-c", `PATH=$PWD/bin autoclaw -y --verify 'sh check.sh' Work`).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "compare the check's files") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestUndoTakesBackWhatBothAKilledRunAndItsResumeChanged(t *testing.T) {
	f := newFleet(t, carefulSteps(
		"echo one >> both && echo one >> edited",
		"{ test -e started || { touch started && sleep 60; }; }",
		"echo two >> both"))
	f.run("sh", "-c", "echo first | tee both > edited")
	manifest, _ := f.manifest(1)
	killed := f.command("autoclaw", "batch", manifest, "-y")
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	f.run("sh", "-c", "for i in $(seq 600); do test -e started && exit; sleep 0.1; done; false")
	_ = killed.Process.Kill()
	_ = killed.Wait()
	time.Sleep(500 * time.Millisecond) // A change just after a kill counts as the run's.
	f.run("sh", "-c", "echo mine > edited")
	f.run("autoclaw", "batch", manifest, "-y", "--resume")
	f.run("autoclaw", "undo", "-y")
	for name, want := range map[string]string{"both": "first\n", "edited": "mine\n"} {
		if got, err := os.ReadFile(filepath.Join(f.repo, name)); string(got) != want {
			t.Errorf("%s has %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestAnUnreadableFileInAPatchGetsATrueHint(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read any file")
	}
	f := newFleet(t, carefulSteps("echo z > z && chmod 0 z"))
	out, err := f.command("autoclaw", "-y", "--isolate", "Work").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "that path's permissions") {
		t.Errorf("%v: %s", err, out)
	}
}

// FLEET_TASKS=200 gives the full size.
func TestKilledIsolatedTasksGiveRightPatchesAndLeaveTheCheckoutAlone(t *testing.T) {
	backends := []string{""}
	if runtime.GOOS == "linux" {
		backends = []string{"bwrap", "landlock"}
	}
	tasks, _ := strconv.Atoi(cmp.Or(os.Getenv("FLEET_TASKS"), "20"))
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			f := newFleet(t, carefulSteps(
				`echo "new $TASK" > made/$TASK.txt`,
				`echo "by $TASK" > src/$TASK.txt && git add -A && git commit -qm work --allow-empty`,
				`printf "\0$TASK" > made/$TASK.bin && touch node_modules/$TASK && test $(ls node_modules | wc -l) = 2`))
			f.env = append(f.env, "AUTOCLAW_SANDBOX_BACKEND="+backend)
			if out, err := f.command("autoclaw", "-y", "--tools", "none", "--max-steps", "1",
				"x").CombinedOutput(); err != nil &&
				strings.Contains(string(out), backend) && os.Getenv("CI") != "true" {
				t.Skipf("%s", out)
			}
			f.run("sh", "-c", fmt.Sprintf("mkdir src made node_modules && touch made/.keep node_modules/dep && "+
				"echo node_modules > .gitignore && for i in $(seq 0 %d); do echo old > src/$i.txt; done", tasks))
			f.commit()
			f.run("sh", "-c", "echo draft > uncommitted")
			files := treetest.Read(t, f.repo)
			gitFiles := treetest.Read(t, filepath.Join(f.repo, ".git"))
			manifest, results := f.manifest(tasks)
			args := []string{"autoclaw", "batch", manifest, "-y", "--isolate", "-c", "16", "--resume"}

			kills := killAtRandom(f, args)
			out, err := f.command(append(args, "--json")...).Output()
			t.Logf("%d kills", kills)
			if err != nil {
				t.Errorf("the last run: %v\n%s", err, regexp.MustCompile(`.*"ok":false.*`).Find(out))
			}
			treetest.Expect(t, "the batch", f.repo, files)
			treetest.Expect(t, "the batch", filepath.Join(f.repo, ".git"), gitFiles)
			expectOwnPatches(t, results, tasks)

			f.run("autoclaw", "apply", results)
			for i := range tasks {
				for name, content := range map[string]string{"made/%d.txt": "new %d\n", "src/%d.txt": "by %d\n"} {
					if got := fileText(filepath.Join(f.repo, fmt.Sprintf(name, i))); got != fmt.Sprintf(content, i) {
						t.Errorf("%s of task %d is %q", name, i, got)
					}
				}
			}
		})
	}
}

// killAtRandom starts the command and kills it, again and again, until it ends by itself.
func killAtRandom(f *fleet, args []string) (kills int) {
	random := rand.New(rand.NewPCG(1, 2))
	for ; kills < 40; kills++ {
		command := f.command(args...)
		if err := command.Start(); err != nil {
			f.Fatal(err)
		}
		timer := time.AfterFunc(time.Duration(50+random.IntN(900))*time.Millisecond, func() {
			_ = command.Process.Kill()
		})
		_ = command.Wait() // The last run reports a failure.
		if timer.Stop() {
			break
		}
	}
	return kills
}

func expectOwnPatches(t *testing.T, results string, tasks int) {
	rows := 0
	_, err := batch.ReadRows(results, func(_ int, row batch.Row) {
		rows++
		want := []string{"made/" + row.ID + ".bin", "made/" + row.ID + ".txt", "src/" + row.ID + ".txt"}
		patch, err := snapshot.ReadPatch(row.Patch)
		if err != nil || !slices.Equal(patch.Paths(), want) || !slices.Equal(row.Changed, want) || row.Attempts != 1 {
			t.Errorf("%+v: %v\n%s", row, err, fileText(row.Patch))
		}
	})
	if err != nil || rows != tasks {
		t.Errorf("%d rows: %v", rows, err)
	}
}

func TestRandomChangesAreUndoneAndAppliedExactlyThroughTheBinary(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 3))
		wanted := treetest.TempDir(t)
		// The task copies a changed folder over its own.
		f := newFleet(t, carefulSteps("find . -name .git -prune -o -type d -exec chmod u+w {} + && "+
			"find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} + && cp -a "+wanted+"/. ."))
		treetest.Change(t, random, f.repo, 25)
		f.run("cp", "-a", f.repo+"/.", wanted)
		treetest.Change(t, random, wanted, 15)
		if seed%2 == 0 {
			f.commit()
		}
		before := treetest.Read(t, f.repo)
		after := treetest.Read(t, wanted)
		manifest, results := f.manifest(1)
		for _, step := range []struct {
			want treetest.State
			args []string
		}{
			{after, []string{"-y", "--allow-dangerous", "Work"}},
			{before, []string{"undo", "-y"}},
			{after, []string{"undo", "-y"}},
			{before, []string{"undo", "-y"}},
			{before, []string{"batch", manifest, "-y", "--allow-dangerous", "--isolate"}},
			{after, []string{"apply", results}},
			{after, []string{"apply", results}},
		} {
			f.run(append([]string{"autoclaw"}, step.args...)...)
			treetest.Expect(t, fmt.Sprint(seed, step.args), f.repo, step.want)
		}
	}
}

func TestPatchesTravelOverAQueue(t *testing.T) {
	t.Parallel()
	s := newSwarm(t, "task First\nsh echo 1 > one\nsay Done.\n"+
		"task Second\nsh cp one two\nsh true\nsh cp two three\nsay Done.\n"+
		"task Leak\nsh echo sk-made-up-worker-key-$((0))123456789 > key\nsay Done.\n")
	submitter := s.dir
	commit := func(message string) {
		f := &fleet{TB: t, repo: s.dir, env: newFleet(t, nil).env}
		s.write("file", message)
		f.commit()
	}
	commit("here")
	s.write("tasks.jsonl", `{"id":"a","task":"First"}`, `{"id":"b","task":"Second","needs":["a"]}`,
		`{"id":"c","task":"Leak"}`)
	// Each run has a new worker, with a checkout and a home folder of its own.
	for _, steps := range []string{"2", "9"} {
		s.dir = t.TempDir()
		commit("there")
		worker := s.worker()
		s.dir = submitter
		submitted := s.submit("--isolate", "--resume", "--max-steps", steps)
		submitted.exits(1)
		submitted.says("the batch was sent from commit")
		worker.kill()
	}
	rows := s.rows()
	if b := rows["b"]; !slices.Equal(b.Changed, []string{"three", "two"}) || b.Attempts != 1 ||
		!strings.HasPrefix(b.Patch, submitter) {
		t.Errorf("%+v", b)
	}
	if c := rows["c"]; c.Patch != "" || !strings.Contains(c.Error, "secrets") {
		t.Errorf("%+v", c)
	}
	s.autoclaw(nil, "apply", "tasks.results.jsonl").exits(0)
	if got := fileText(s.path("three")); got != "1\n" {
		t.Errorf("three has %q", got)
	}
}

// BenchmarkChanges gives CPU times as ratios to git's, on a checkout of Go's own source:
//
//	go test ./internal/testing/e2e -run '^$' -bench Changes -benchtime 1x
func BenchmarkChanges(b *testing.B) {
	const tasks, rounds = 200, 9
	f := newFleet(b, carefulSteps("echo // $TASK >> fmt/print.go && echo new > made.txt"))
	checkout := f.repo
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	f.run("sh", "-c", `cp -r "$0/src/." . && chmod -R u+w . && sleep 1`, strings.TrimSpace(string(goRoot)))
	f.commit()
	f.run("git", "status")
	small := treetest.TempDir(b)
	f.run("mkdir", filepath.Join(small, "fmt"))
	median := func(dir string, args ...string) time.Duration {
		f.repo = dir
		var times []time.Duration
		for range rounds {
			times = append(times, f.run(args...))
		}
		slices.Sort(times)
		return times[rounds/2]
	}
	for b.Loop() {
		status := median(checkout, "git", "status")
		snapshots := median(checkout, "autoclaw", "-y", "Work") - median(small, "autoclaw", "-y", "Work")
		f.repo = checkout
		// Git may convert every file then, and is slow to say so of objects that are not packed.
		f.run("sh", "-c", "echo '* text=auto' > .git/info/attributes")
		converting := median(checkout, "autoclaw", "-y", "Work") - median(small, "autoclaw", "-y", "Work")
		b.ReportMetric(float64(converting)/float64(status), "text=auto/status")
		f.repo = checkout
		f.run("rm", ".git/info/attributes")
		worktree := f.run("sh", "-c", `git worktree add -q --detach "$0" && git worktree remove "$0"`,
			filepath.Join(f.outside, "w"))
		manifest, _ := f.manifest(tasks)
		isolated := f.run("autoclaw", "batch", manifest, "-y", "--isolate", "-c", "4") / tasks
		b.Logf("git status %v, snapshot and changed %v; worktree %v, isolated task %v", status, snapshots, worktree,
			isolated)
		b.ReportMetric(float64(snapshots)/float64(status), "snapshot/status")
		b.ReportMetric(float64(isolated)/float64(worktree), "task/worktree")
	}
}
