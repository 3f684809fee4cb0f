package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"autoclaw/agent"
	"autoclaw/internal/testing/lossy"
	"autoclaw/sandbox"
)

// world is a real agent whose model sends two letters for each task, and then answers.
type world struct {
	t       *testing.T
	results string
	agent   *agent.Agent
	letters int

	mu   sync.Mutex
	sent []string
	// onSend, if set, is called as a letter goes out.
	onSend func(letter string)
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, letters: 2, results: filepath.Join(t.TempDir(), "results.jsonl")}
	box, err := sandbox.New(sandbox.Config{Dir: t.TempDir(), Mode: sandbox.FullAccess, Approval: sandbox.ApproveAll})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	type letter struct {
		Name string `json:"name"`
	}
	effects := func(l letter) sandbox.Effects { return sandbox.Effects{Send: l.Name} }
	send := agent.NewTool("send", "Send a letter.", effects,
		func(_ context.Context, _ *agent.Env, l letter) (agent.Output, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.sent = append(w.sent, l.Name)
			if w.onSend != nil {
				w.onSend(l.Name)
			}
			return agent.Output{Text: "sent " + l.Name}, nil
		})
	w.agent = &agent.Agent{Sandbox: box, Tools: []agent.Tool{send}}
	w.agent.Model = agent.ModelFunc(func(_ context.Context, req *agent.Request) (agent.Reply, error) {
		reply := agent.Message{Text: "answer of " + req.Task, Calls: []agent.Call{{Name: "finish", Args: "{}"}}}
		if req.Task == "list" {
			reply.Text = `["a","b"]`
		}
		if req.Seq < w.letters {
			args := fmt.Sprintf(`{"name":"%s/%d"}`, req.Task, req.Seq)
			reply = agent.Message{Calls: []agent.Call{{Name: "send", Args: args}}}
		}
		return agent.Reply{Message: reply, Finish: agent.FinishStop}, nil
	})
	return w
}

// resume runs the lines, and returns the letters that went out.
func (w *world) resume(lines ...string) string {
	w.t.Helper()
	w.sent = nil
	_, err := Run(w.t.Context(), manifestOf(w.t, lines...), w.agent.Run, Options{Results: w.results, Resume: true})
	if err != nil {
		w.t.Fatal(err)
	}
	return strings.Join(w.sent, " ")
}

func (w *world) expect(want string, lines ...string) {
	w.t.Helper()
	if got := w.resume(lines...); got != want {
		w.t.Errorf("sent %q, want %q", got, want)
	}
}

func (w *world) expectRows(want string) {
	w.t.Helper()
	var rows []string
	damaged, err := ReadRows(w.results, func(_ int, row Row) { rows = append(rows, row.ID+":"+string(row.Status)) })
	if got := strings.Join(rows, " "); err != nil || damaged != nil || got != want {
		w.t.Errorf("the rows are %q (%v, damaged %v), want %q", got, err, damaged, want)
	}
}

// diskImage is the two files as a crash would leave them.
type diskImage struct{ results, journal []byte }

func (w *world) image() diskImage {
	results, _ := os.ReadFile(w.results)
	journal, _ := os.ReadFile(journalPath(w.results))
	return diskImage{results, journal}
}

func (w *world) restore(image diskImage) {
	err := errors.Join(os.WriteFile(w.results, image.results, 0o600),
		os.WriteFile(journalPath(w.results), image.journal, 0o600))
	if err != nil {
		w.t.Fatal(err)
	}
}

func TestAJournalCutAnywhereResumesWithoutRepeats(t *testing.T) {
	lines := []string{`{"id":"a","task":"x"}`, `{"id":"b","task":"x","needs":"a"}`, `{"task":"x"}`}
	w := newWorld(t)
	sentAt := map[string]int{}
	w.onSend = func(letter string) { sentAt[letter] = len(w.image().journal) }
	w.resume(lines...)
	w.onSend = nil
	whole := w.image()
	random := rand.New(rand.NewPCG(1, 2))
	rows := slices.Collect(bytes.Lines(whole.results))

	start, ended := 0, 0
	for line := range bytes.Lines(whole.journal) {
		for _, cut := range []int{start, start + 1 + random.IntN(len(line)-2), start + len(line) - 2} {
			// The last task to end has its row, or a part of it, or none.
			results := bytes.Join(rows[:ended], nil)
			if ended > 0 {
				last := len(rows[ended-1])
				results = results[:len(results)-[]int{0, random.IntN(last), last}[random.IntN(3)]]
			}
			journal := whole.journal[:cut:cut]
			if random.IntN(3) == 0 {
				journal = append(journal, "\x00\x00\x00}\n{"...)
			}
			w.restore(diskImage{results, journal})
			var want []string
			for _, letter := range []string{"a/0", "a/1", "b/0", "b/1", "task-3/0", "task-3/1"} {
				if sentAt[letter] > cut {
					want = append(want, letter)
				}
			}
			w.expect(strings.Join(want, " "), lines...)
			w.expectRows("a:completed b:completed task-3:completed")
			if t.Failed() {
				t.Fatalf("after a cut at byte %d of %s", cut-start, line)
			}
		}
		start += len(line)
		if bytes.Contains(line, []byte(`"kind":"end"`)) {
			ended++
		}
	}
}

func TestResumeRunsOnlyWhatChangedAndWhatNeedsIt(t *testing.T) {
	a := `{"id":"a","task":"x"}`
	b := `{"id":"b","task":"x","needs":"a"}`
	c := `{"id":"c","task":"x","needs":"b"}`
	twin := `{"task":"same"}`
	edited := `{"id":"a","task":"y"}`
	w := newWorld(t)
	w.resume(twin, twin, a, b, c)
	w.expect("task-1/0 task-1/1 task-7/0 task-7/1", `{"task":"new"}`, twin, twin, a, b, c, twin)
	w.expectRows("task-1:completed task-2:completed task-3:completed " +
		"a:completed b:completed c:completed task-7:completed")
	w.expect("", `{"id":"named","task":"new"}`, a, b, c)

	// A crash after the edited task completed must not bring its dependants' old work back.
	var crash diskImage
	w.onSend = func(letter string) {
		if letter == "b/0" {
			crash = w.image()
		}
	}
	w.expect("a/0 a/1 b/0 b/1 c/0 c/1", edited, b, c)
	w.restore(crash)
	w.expect("b/1 c/0 c/1", edited, b, c)
	if stale, _ := os.ReadFile(w.results + staleSuffix); !bytes.Contains(stale, []byte(`"named"`)) {
		t.Errorf("the dropped rows were not kept: %s", stale)
	}
}

func TestRemovingARowOrBothFilesRunsTasksAgain(t *testing.T) {
	lines := []string{`{"id":"a","task":"x"}`, `{"id":"b","task":"x"}`}
	w := newWorld(t)
	w.resume(lines...)
	whole := w.image()
	w.restore(diskImage{whole.results[:len(whole.results)-9], whole.journal})
	w.expect("", lines...) // A torn row is a crash's doing.
	_, second, _ := bytes.Cut(whole.results, []byte("\n"))
	w.restore(diskImage{second, whole.journal})
	w.expect("a/0 a/1", lines...)
	if err := os.Remove(w.results); err != nil {
		t.Fatal(err)
	}
	_, err := Run(t.Context(), manifestOf(t, lines...), w.agent.Run, Options{Results: w.results, Resume: true})
	if err == nil || !strings.Contains(err.Error(), "is missing, but its journal") {
		t.Errorf("with the results moved away: %v", err)
	}
	if err := os.Remove(journalPath(w.results)); err != nil {
		t.Fatal(err)
	}
	w.expect("a/0 a/1 b/0 b/1", lines...)
}

func TestARunThatStopsBeforeARowlessTaskDoesNotDisownIt(t *testing.T) {
	w := newWorld(t)
	line := `{"id":"a","task":"x"}`
	w.resume(line)
	journal, _, _ := bytes.Cut(w.image().journal, []byte(`{"settled"`))
	w.restore(diskImage{nil, journal})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, manifestOf(t, line), w.agent.Run, Options{Results: w.results, Resume: true}); err != nil {
		t.Fatal(err)
	}
	w.expect("", line)
	w.expectRows("a:completed")
}

func TestFilesThatCannotBeTrustedAreRefusedAndKept(t *testing.T) {
	for want, image := range map[string]diskImage{
		"later version":      {journal: []byte(`{"start":{"version":2}}` + "\n")},
		"jsonl:1 was writ":   {results: []byte(`{"id":"a","status":"completed","version":2}`)},
		"journal is damaged": {journal: []byte("{\"task\n{}\n")},
		"not a results file": {results: []byte(`{"task":"a manifest"}`)},
	} {
		w := newWorld(t)
		w.restore(image)
		_, err := Run(t.Context(), manifestOf(t, `{"task":"x"}`), w.agent.Run,
			Options{Results: w.results, Resume: true})
		after := w.image()
		untouched := bytes.Equal(after.results, image.results) && bytes.Equal(after.journal, image.journal)
		if err == nil || !strings.Contains(err.Error(), want) || !untouched {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNeedsHoldAtAnyConcurrency(t *testing.T) {
	results := filepath.Join(t.TempDir(), "results.jsonl")
	rapid.Check(t, func(t *rapid.T) {
		m := manifestOf(t, randomTasks(t)...)
		failing := fmt.Sprint(rapid.IntRange(0, 12).Draw(t, "failing"))
		limit := rapid.IntRange(1, 4).Draw(t, "concurrency")
		var running atomic.Int32
		summary, err := Run(context.Background(), m, func(_ context.Context, task agent.Task) agent.Result {
			defer running.Add(-1)
			inputs, _ := json.Marshal(task.Inputs)
			if int(running.Add(1)) > limit || task.ID == failing {
				return agent.Result{Status: agent.Failed}
			}
			return agent.Result{Status: agent.Completed, Message: task.ID + string(inputs)}
		}, Options{Results: results, Concurrency: limit})
		rows := map[string]Row{}
		var got, want []string
		_, readErr := ReadRows(results, func(_ int, row Row) {
			rows[row.ID] = row
			got = append(got, row.ID)
		})
		for i := range m.entries {
			item := m.item(i)
			var inputs []agent.Input
			for _, need := range item.Needs {
				inputs = append(inputs, agent.Input{ID: need, Answer: rows[need].Message})
			}
			if slices.ContainsFunc(item.Needs, func(need string) bool { return rows[need].Status != agent.Completed }) {
				continue
			}
			want = append(want, item.Task.ID)
			shown, _ := json.Marshal(inputs)
			if item.Task.ID != failing && rows[item.Task.ID].Message != item.Task.ID+string(shown) {
				t.Fatalf("wrong row: %+v", rows[item.Task.ID])
			}
		}
		if err != nil || readErr != nil || !slices.Equal(got, want) || summary.Dependants != m.Len()-len(want) {
			t.Fatalf("got rows %v, want %v; %+v, %v, %v", got, want, summary, err, readErr)
		}
	})
}

func TestAPowerCutAtAnyPointRepeatsNoLetter(t *testing.T) {
	lines := []string{`{"id":"a","task":"x"}`, `{"id":"b","task":"x","needs":"a"}`}
	disk := lossy.New(t)
	w := newWorld(t)
	w.results = filepath.Join(disk.Dir, "out", "results.jsonl")
	w.onSend = disk.Mark
	w.resume(lines...)
	disk.Mark("reported")
	w.onSend = nil

	disk.EachCut(func(cut lossy.Cut) {
		w.results = filepath.Join(cut.Dir, "out", "results.jsonl")
		if cut.After("reported") {
			w.expectRows("a:completed b:completed")
		}
		if sent := w.resume(lines...); slices.ContainsFunc(w.sent, cut.After) {
			t.Errorf("%s: sent %s", cut, sent)
		}
		w.expectRows("a:completed b:completed")
	})
}

func TestAPowerCutDuringAResumeLosesNoRowAndTrustsNoOldOne(t *testing.T) {
	a := `{"id":"a","task":"x"}`
	b := `{"id":"b","task":"x","needs":"a"}`
	dropped := `{"id":"dropped","task":"x"}`
	edited := `{"id":"a","task":"y"}`
	disk := lossy.New(t)
	w := newWorld(t)
	w.results = filepath.Join(disk.Dir, "results.jsonl")
	w.resume(a, b, dropped)
	// As after a crash, the journal would give a task that lost its row its old result.
	unsettled, _, _ := bytes.Cut(w.image().journal, []byte(`{"settled"`))
	w.restore(diskImage{w.image().results, unsettled})
	disk.Settle()
	// With no effect, no step syncs the journal.
	w.agent.Model = agent.ModelFunc(func(context.Context, *agent.Request) (agent.Reply, error) {
		return agent.Reply{Message: agent.Message{Text: "new"}, Finish: agent.FinishStop}, nil
	})
	w.resume(edited, b)

	disk.EachCut(func(cut lossy.Cut) {
		w.results = filepath.Join(cut.Dir, "results.jsonl")
		w.resume(edited, b)
		stale, _ := os.ReadFile(w.results + staleSuffix)
		if !bytes.Contains(stale, []byte(`"dropped"`)) {
			t.Errorf("%s: a finished row is gone", cut)
		}
		_, _ = ReadRows(w.results, func(_ int, row Row) {
			if row.Message != "new" {
				t.Errorf("%s: %s kept an answer from before the edit", cut, row.ID)
			}
		})
	})
}

func TestOtherToolsNamesForKeysAreRefused(t *testing.T) {
	keys := map[string]string{"depends_on": "needs", "outputSchema": "schema", "verify-command": "verify"}
	for key, ours := range keys {
		_, err := ReadManifest("t.jsonl", fmt.Appendf(nil, `{"task":"x",%q:"y"}`, key), Source{})
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("did you mean %q?", ours)) {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestAKeyThatNamesATaskToWaitForIsRefused(t *testing.T) {
	for keys, refused := range map[string]bool{
		`"after":"a"`: true, `"after":["a"]`: true, `"after":7`: true, `"waitFor":"x, a"`: true, `"before":"a"`: true,
		`"runs-after":[7]`: true, `"upstream":["a"]`: true,
		`"after":"the new text"`: false, `"days_after":7`: false, `"after":"a","needs":"a"`: false, `"see":"a"`: false,
	} {
		lines := `{"id":"b","task":"x",` + keys + `} {"id":"a","task":"x"} {"id":7,"task":"x"}`
		_, err := ReadManifest("t.jsonl", []byte(lines), Source{})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), `did you mean "needs"?`) {
			t.Errorf("%s: %v", keys, err)
		}
	}
}
