package batch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/testing/lossy"
)

// desk runs tasks with no agent. "say X" answers X, "fail" fails, and anything else answers with its inputs.
type desk struct {
	t       *testing.T
	results string

	mu  sync.Mutex
	ran []string
}

func newDesk(t *testing.T) *desk { return &desk{t: t, results: filepath.Join(t.TempDir(), "r.jsonl")} }

func (d *desk) runTask(_ context.Context, task agent.Task) agent.Result {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ran = append(d.ran, task.ID)
	result := agent.Result{Status: agent.Completed, Usage: agent.Usage{TotalTokens: 10}}
	if strings.HasSuffix(task.Text, "fail") {
		result.Status = agent.Failed
	}
	said, ok := strings.CutPrefix(strings.TrimSuffix(task.Text, listRequest), "say ")
	if !ok {
		said = fmt.Sprint(task.Inputs)
	}
	result.Message = said
	return result
}

// expect runs a manifest, and checks which tasks ran.
func (d *desk) expect(want string, m *Manifest, options Options) Summary {
	d.t.Helper()
	d.ran = nil
	if options.Results == "" {
		options.Results = d.results
	}
	summary, err := Run(d.t.Context(), m, d.runTask, options)
	if got := strings.Join(d.ran, " "); err != nil || got != want {
		d.t.Errorf("ran %q (%v), want %q", got, err, want)
	}
	return summary
}

func (d *desk) resume(want string, lines ...string) Summary {
	d.t.Helper()
	return d.expect(want, manifestOf(d.t, lines...), Options{Resume: true})
}

func (d *desk) expectRows(want string) {
	d.t.Helper()
	var rows []string
	_, err := ReadRows(d.results, func(_ int, row Row) { rows = append(rows, row.ID+"="+row.Message+row.Error) })
	if got := strings.Join(rows, " "); err != nil || !strings.HasPrefix(got, want) {
		d.t.Errorf("the rows are %q (%v), want %q", got, err, want)
	}
}

func find(list string) string { return fmt.Sprintf(`{"id":"find","task":%q}`, "say "+list) }

const (
	each = `{"id":"each","forEach":"find","needs":"find","task":"say {{.}}"}`
	sum  = `{"id":"sum","needs":"each","task":"sum"}`
)

func TestForEachMakesATaskOfEachElement(t *testing.T) {
	d := newDesk(t)
	summary := d.resume("find each/1 each/2 sum last", find(`["a","b"]`), each, sum, `{"id":"last","task":"say z"}`)
	d.expectRows(`find=["a","b"] each/1=a each/2=b sum=[{each/1 a } {each/2 b }] last=z`)
	if summary.Total != 5 || !summary.OK() {
		t.Errorf("got %+v", summary)
	}
	d.resume("", find(`["a","b"]`), each, sum)

	// Only what is new in a list runs, wherever the rest has moved to.
	d.resume("find each/1 sum", find(`{"count":3,"items":["c","b","a"]}`), each, sum)
	d.expectRows(`find={"count":3,"items":["c","b","a"]} each/1=c each/2=b each/3=a sum=[{each/1 c }`)
	if summary := d.resume("find sum", find("```json\n[]\n```"), each, sum); !summary.OK() || summary.Total != 2 {
		t.Errorf("an empty list gave %+v", summary)
	}
	d.resume("", find(`["a","b"]`), each, sum)
	d.expectRows(`find=["a","b"] each/1=a each/2=b sum=[{each/1 a } {each/2 b }]`)
}

func TestAListThatCannotBeUsedIsAFailure(t *testing.T) {
	for list, want := range map[string]string{
		"Three files.":      `each=forEach: the output of "find" is not a list`,
		`{"a":[1],"b":[2]}`: `each=forEach: the output of "find" has several lists`,
		`[{"other":1}]`:     `each/1="task": no column "name"`,
	} {
		d := newDesk(t)
		lines := []string{find(list), `{"id":"each","forEach":"find","task":"{{name}}"}`, sum}
		for _, ran := range []string{"find", ""} {
			if summary := d.resume(ran, lines...); summary.OK() || summary.Dependants != 1 {
				t.Errorf("%s: got %+v", list, summary)
			}
			d.expectRows("find=" + list + " " + want)
		}
	}
}

func TestAlwaysRunsHoweverItsNeedsEnded(t *testing.T) {
	d := newDesk(t)
	lines := []string{find(`["a","fail"]`), each, sum, `{"id":"tell","needs":["each","sum"],"always":true,"task":"t"}`}
	d.resume("find each/1 each/2 tell", lines...)
	d.expectRows(`find=["a","fail"] each/1=a each/2=fail ` +
		`tell=[{each/1 a } {each/2 fail failed: failed} {sum  not started}]`)
	if summary := d.resume("each/2", lines...); summary.Skipped != 3 || summary.Dependants != 1 {
		t.Errorf("got %+v", summary)
	}
}

func TestAlwaysRunsAgainOnlyOnceANeedCompletes(t *testing.T) {
	w := newWorld(t)
	w.letters = 1
	lines := []string{
		`{"id":"flaky","task":"x"}`, `{"id":"tell","needs":"flaky","always":true,"task":"x"}`,
		`{"id":"file","needs":"tell","task":"x"}`,
	}
	failing := map[string]bool{"flaky": true}
	resume := func(ctx context.Context, want string) {
		t.Helper()
		w.sent = nil
		_, err := Run(ctx, manifestOf(t, lines...), func(ctx context.Context, task agent.Task) agent.Result {
			if failing[task.ID] {
				return agent.Result{Status: agent.Failed}
			}
			return w.agent.Run(ctx, task)
		}, Options{Results: w.results, Resume: true})
		if got := strings.Join(w.sent, " "); err != nil || got != want {
			t.Errorf("sent %q (%v), want %q", got, err, want)
		}
	}
	// A stop in the middle of the task does not repeat its step either.
	ctx, stop := context.WithCancel(t.Context())
	w.onSend = func(string) { stop() }
	resume(ctx, "tell/0")
	resume(t.Context(), "file/0")
	resume(t.Context(), "")
	w.expectRows("flaky:failed tell:completed file:completed")

	// What came after the old answer is outdated, even if the new one is not given yet.
	failing = map[string]bool{"tell": true}
	resume(t.Context(), "flaky/0")
	w.expectRows("flaky:completed tell:failed")
	failing = nil
	resume(t.Context(), "tell/0 file/0")
	resume(t.Context(), "")
}

func TestACrashWhileAlwaysRunsAgainRepeatsNoLetter(t *testing.T) {
	lines := []string{`{"id":"flaky","task":"x"}`, `{"id":"tell","needs":"flaky","always":true,"task":"x"}`}
	w := newWorld(t)
	_, err := Run(t.Context(), manifestOf(t, lines...), func(ctx context.Context, task agent.Task) agent.Result {
		if task.ID == "flaky" {
			return agent.Result{Status: agent.Failed}
		}
		return w.agent.Run(ctx, task)
	}, Options{Results: w.results})
	if err != nil {
		t.Fatal(err)
	}
	crashed := t.TempDir()
	w.onSend = func(letter string) {
		if letter == "tell/0" {
			if err := os.CopyFS(crashed, os.DirFS(filepath.Dir(w.results))); err != nil {
				t.Error(err)
			}
		}
	}
	w.expect("flaky/0 flaky/1 tell/0 tell/1", lines...)
	w.onSend = nil
	w.results = filepath.Join(crashed, filepath.Base(w.results))
	w.expect("tell/1", lines...)
}

func TestReorderingASchemaRepeatsNothingInShards(t *testing.T) {
	d := newDesk(t)
	for _, keys := range []string{`"b":{},"a":{},"c":{}`, `"a":{},"b":{},"c":{}`, `"c":{},"b":{},"a":{}`} {
		var lines []string
		for i := range 30 {
			lines = append(lines, fmt.Sprintf(`{"task":"say %d","schema":{"properties":{%s}}}`, i, keys))
		}
		for index := range 3 {
			shard := Shard{index, 3}
			options := Options{Results: shard.Path(d.results), Resume: true}
			if _, err := Run(t.Context(), manifestOf(t, lines...).Share(shard), d.runTask, options); err != nil {
				t.Fatal(err)
			}
		}
		if len(d.ran) != 30 {
			t.Errorf("with %s, %d tasks have run", keys, len(d.ran))
		}
	}
}

func TestTheArchiveKeepsItsNewestRows(t *testing.T) {
	d := newDesk(t)
	old := strings.Repeat(`{"id":"old","status":"completed","message":"`+strings.Repeat("x", 1<<20)+`"}`+"\n", 40)
	if err := os.WriteFile(d.results+archiveSuffix, []byte(old), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		d.expect("0", manifestOf(t, numbered(1, "")...), Options{})
	}
	var ids string
	damaged, err := ReadRows(d.results+archiveSuffix, func(_ int, row Row) { ids += row.ID + " " })
	if want := strings.Repeat("old ", 15) + "0 "; err != nil || damaged != nil || ids != want {
		t.Errorf("the archive has %q (%v, %v)", ids, damaged, err)
	}
}

func TestAPowerCutInAFanOutRepeatsNoLetter(t *testing.T) {
	lines := []string{`{"id":"list","task":"x"}`, `{"id":"each","forEach":"list","task":"{{.}}"}`, sum}
	disk := lossy.New(t)
	w := newWorld(t)
	w.letters = 1
	w.results = filepath.Join(disk.Dir, "results.jsonl")
	w.onSend = disk.Mark
	w.resume(lines...)
	w.onSend = nil
	disk.EachCut(func(cut lossy.Cut) {
		w.results = filepath.Join(cut.Dir, "results.jsonl")
		if sent := w.resume(lines...); slices.ContainsFunc(w.sent, cut.After) {
			t.Errorf("%s: sent %s", cut, sent)
		}
		w.expectRows("list:completed each/1:completed each/2:completed sum:completed")
	})
}

func selected(t *testing.T, s Selection, lines ...string) *Manifest {
	t.Helper()
	m, err := manifestOf(t, lines...).Select(s)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func numbered(n int, text string) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"task":"say %s%[1]d"}`, i, text))
	}
	return lines
}

func TestASelectionKeepsTheOtherRows(t *testing.T) {
	d := newDesk(t)
	lines := append(numbered(3, ""), `{"id":"bad","task":"fail"}`)
	summary := d.expect("0 1", selected(t, Selection{Limit: 2}, lines...), Options{})
	if !summary.OK() || summary.LeftOut != 2 || summary.Forecast.Tasks != 4 {
		t.Errorf("got %+v", summary)
	}
	d.resume("2 bad", lines...)
	if summary := d.expect("1", selected(t, Selection{Only: []string{"1"}}, lines...), Options{}); !summary.OK() {
		t.Errorf("another task's failure counted: %+v", summary)
	}
	d.expect("", selected(t, Selection{Limit: 3}, lines...), Options{Resume: true})
	d.expectRows("0=0 1=1 2=2 bad=")

	// Trials of other prompts lose nothing.
	d.expect("0", selected(t, Selection{Limit: 1}, numbered(3, "x")...), Options{})
	d.expect("0", selected(t, Selection{Limit: 1}, numbered(3, "y")...), Options{})
	d.resume("", numbered(3, "")...)
	d.expectRows("0=0 1=1 2=2")
}

func TestASelectionBringsWhatItNeeds(t *testing.T) {
	lines := []string{find(`["a","b","c"]`), each, sum}
	newDesk(t).expect("find each/2", selected(t, Selection{Only: []string{"each/2"}}, lines...), Options{})
	newDesk(t).expect("find each/1 each/2 each/3 sum", selected(t, Selection{Only: []string{"sum"}}, lines...),
		Options{})
	if s := newDesk(t).expect("find each/1 each/2", selected(t, Selection{Limit: 3}, lines...), Options{}); !s.OK() {
		t.Errorf("got %+v", s)
	}
}

func TestASampleDependsOnlyOnTheIDs(t *testing.T) {
	d := newDesk(t)
	if _, err := Run(t.Context(), selected(t, Selection{Sample: 5}, numbered(100, "a")...), d.runTask,
		Options{Results: d.results}); err != nil || len(d.ran) != 5 || d.ran[4] == "4" {
		t.Fatalf("ran %v, %v", d.ran, err)
	}
	newDesk(t).expect(strings.Join(d.ran, " "), selected(t, Selection{Sample: 5}, numbered(100, "b")...), Options{})
}

func TestRepeatsAreTasksOfTheirOwn(t *testing.T) {
	d := newDesk(t)
	m := manifestOf(t, `{"id":"a","task":"say 1"}`, `{"id":"b","task":"fail","needs":"a"}`)
	d.expect("a b a b", m.Repeat(2), Options{})
	summary := d.expect("b b a b", m.Repeat(3), Options{Resume: true})
	if want := []Repeats{{"b", 3, 0, 0}, {"a", 3, 3, 3}}; !slices.Equal(summary.Repeats, want) {
		t.Errorf("got %+v", summary.Repeats)
	}
}

func TestFinishedWorkIsFoundAgain(t *testing.T) {
	a := `{"id":"a","task":"say 1"}`
	b := `{"id":"b","task":"b","needs":"a"}`
	d := newDesk(t)
	d.resume("a b", a, b)
	d.resume("", a)
	d.resume("", a, b)
	d.resume("a b", `{"id":"a","task":"say 2"}`, b)
	d.resume("", a, b)
	d.expectRows("a=1 b=[{a 1 }]")

	schema := `{"task":"s","schema":{"type":"object","properties":{"b":{},"a":{}}}}`
	d.resume("task-1", schema)
	d.resume("", `{"task":"s","schema":{"properties":{"a":{},"b":{}},"type":"object"}}`)
	d.resume("", `{"task":"s","schema":{"type":"object","properties":{"a":{},"b":{}}}}`)

	// A new run is not to find the work of the one before.
	d.expect("task-1", manifestOf(t, schema), Options{})
	d.resume("a b", a, b)
}

func TestNoRunDiscardsRows(t *testing.T) {
	d := newDesk(t)
	for run := range 4 {
		d.expect("0", manifestOf(t, numbered(1, fmt.Sprint("run", run))...), Options{})
	}
	var all []byte
	for _, path := range Files(d.results) {
		data, _ := os.ReadFile(path)
		all = append(all, data...)
	}
	for run := range 4 {
		if n := strings.Count(string(all), fmt.Sprint(`"run`, run)); n != 1 {
			t.Errorf("the row of run %d is there %d times", run, n)
		}
	}
}

func TestAnotherNumberOfShardsRepeatsNothing(t *testing.T) {
	w := newWorld(t)
	m := manifestOf(t, numbered(12, "")...)
	run := func(ctx context.Context, shard Shard) error {
		_, err := Run(ctx, m.Share(shard), w.agent.Run, Options{Results: shard.Path(w.results), Resume: true})
		return err
	}
	for index := range 4 {
		// Each shard is stopped in the middle of its second task.
		ctx, stop := context.WithCancel(t.Context())
		start := len(w.sent)
		w.onSend = func(string) {
			if len(w.sent) == start+3 {
				stop()
			}
		}
		if err := run(ctx, Shard{index, 4}); err != nil {
			t.Fatal(err)
		}
		stop()
	}
	w.onSend = nil
	for _, count := range []int{3, 5} {
		for index := range count {
			if err := run(t.Context(), Shard{index, count}); err != nil {
				t.Fatal(err)
			}
		}
		slices.Sort(w.sent)
		if len(w.sent) != 24 || len(slices.Compact(slices.Clone(w.sent))) != 24 {
			t.Errorf("as %d shards, sent %v", count, w.sent)
		}
	}
	if err := os.Remove(Shard{4, 5}.Path(w.results)); err != nil {
		t.Fatal(err)
	}
	err := run(t.Context(), Shard{0, 2})
	if err == nil || !strings.Contains(hint.Text(err), "shard-4.jsonl is missing") {
		t.Errorf("got %v", err)
	}
}

func TestAResumeChargesTheBudgetWithEarlierRuns(t *testing.T) {
	d := newDesk(t)
	for _, want := range []string{"0 1 2", ""} {
		_, budget := agent.WithBudget(t.Context(), "batch", 30, 0)
		options := Options{Resume: true, Budget: budget, OnRow: func(row Row, _ int) { budget.Spend(row.Usage) }}
		d.expect(want, manifestOf(t, numbered(9, "")...), options)
	}
}

func TestAnAttachmentsContentIsPartOfItsTask(t *testing.T) {
	d := newDesk(t)
	path := filepath.Join(t.TempDir(), "note.txt")
	for _, step := range [][2]string{{"one", "a"}, {"one", ""}, {"two", "a"}} {
		if err := os.WriteFile(path, []byte(step[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		d.resume(step[1], fmt.Sprintf(`{"id":"a","task":"t","attach":%q}`, path))
	}
}

func TestALineThatNeedsAnotherGetsAllItsAnswersUpToALimit(t *testing.T) {
	again := `{"id":"again","forEach":"find","needs":"each","task":"again {{.}}"}`
	d := newDesk(t)
	d.resume("find each/1 each/2 again/1 again/2", find(`["a","b"]`), each, again)
	d.expectRows(`find=["a","b"] each/1=a each/2=b again/1=[{each/1 a } {each/2 b }] again/2=[{each/1 a } {each/2 b }]`)

	p := blankPlan(manifestOf(t, find("[]"), each, again))
	p.expanded[1] = make([]int32, 10_000)
	if err := p.checkAnswersShown(2, 10_000); err != nil {
		t.Error(err)
	}
	if err := p.checkAnswersShown(2, 10_001); hint.Of(err) == "" {
		t.Errorf("past the limit, got %v", err)
	}
}
