package report

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/testing/testenv"
	"autoclaw/sandbox"
)

// loadFiles loads files given as pairs of name and text.
func loadFiles(t testing.TB, files ...string) *Report {
	t.Helper()
	dir := t.TempDir()
	var paths []string
	for i := 0; i < len(files); i += 2 {
		paths = append(paths, filepath.Join(dir, files[i]))
		if err := os.WriteFile(paths[i/2], []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Load(paths...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func TestMerging(t *testing.T) {
	shard := func(id string, index, count, position int) string {
		return fmt.Sprintf(`{"id":%q,"status":"completed","shard":{"index":%d,"count":%d,"position":%d,"tasks":2}}`,
			id, index, count, position)
	}
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"a later row replaces an earlier": {[]string{"a", "\ufeff" + `{"id":1,"status":"error"}` + "\r\n", "b",
			`{"id":"1","status":"completed"}`}, "1 ok=true"},
		"another task with the same id stays": {[]string{"a", `{"id":"t","status":"error","fingerprint":"1"}`, "b",
			`{"id":"t","status":"completed","fingerprint":"2"}`}, "t t ok=false"},
		"renamed shards are put in order": {[]string{"x", shard("b", 0, 2, 1), "y", shard("a", 1, 2, 0)},
			"a b ok=true"},
		"an empty shard counts by its name": {[]string{"r.shard-0.jsonl",
			shard("a", 0, 2, 0) + "\n" + shard("b", 0, 2, 1), "r.shard-1.jsonl", ""}, "a b ok=true"},
		"a shard that stopped early": {[]string{"r.shard-0.jsonl", shard("a", 0, 2, 0), "r.shard-1.jsonl",
			""}, "a ok=false"},
		"a gap in the names": {[]string{"r.shard-1.jsonl", `{"id":"a","status":"completed"}`},
			"a ok=false"},
		"shards of different runs": {[]string{"r.shard-0.jsonl", shard("a", 0, 2, 0), "r.shard-1.jsonl",
			shard("b", 1, 3, 1)}, "a b ok=false"},
		"a torn row": {[]string{"a",
			`{"id":"a","status":"completed"}` + "\n" + `{"id":"b","sta`}, "a ok=false"},
	} {
		r, got := loadFiles(t, c.files...), ""
		for row := range r.Rows() {
			got += row.ID + " "
		}
		if got += fmt.Sprint("ok=", r.OK()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestJUnitKeepsAnyTextAsText(t *testing.T) {
	var out bytes.Buffer
	r := loadFiles(t, "r", `{"id":"<a&\"","status":"timeout","error":"]]>\u0000\u001b","durationMs":1500}`+"\n"+
		`{"id":"b","status":"error"}`)
	var file struct {
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Time    string `xml:"time,attr"`
			Failure struct {
				Type string `xml:"type,attr"`
			} `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := r.WriteJUnit(&out); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &file); err != nil {
		t.Fatal(err)
	}
	if first := file.Cases[0]; first.Name != `<a&"` || first.Time != "1.500" ||
		first.Failure.Type != "timeout" || file.Failures != 1 || file.Errors != 1 {
		t.Errorf("got %s", &out)
	}
}

const hostile = `</script><img src=x onerror="document.title='run'">{{script}}`

// largeRun runs a batch in which a real agent takes the first task, and every hundredth fails.
func largeRun(t testing.TB, tasks int) string {
	box, err := sandbox.New(sandbox.Config{Dir: t.TempDir(), Mode: sandbox.FullAccess})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = box.Close() }()
	first := &agent.Agent{Sandbox: box,
		Model: agent.ModelFunc(func(_ context.Context, req *agent.Request) (agent.Reply, error) {
			if req.Seq == 0 {
				return agent.Reply{Message: agent.Message{Calls: []agent.Call{{Name: "absent_tool", Args: "{}"}}}}, nil
			}
			return agent.Reply{Message: agent.Message{Text: hostile}}, nil
		})}
	m, err := batch.ReadManifest("m", bytes.Repeat([]byte(`{"task":"Work"}`+"\n"), tasks), batch.Source{})
	if err != nil {
		t.Fatal(err)
	}
	results := filepath.Join(t.TempDir(), "results.jsonl")
	if _, err = batch.Run(t.Context(), m, func(ctx context.Context, task agent.Task) agent.Result {
		if task.ID == "task-1" {
			return first.Run(ctx, task)
		} else if strings.HasSuffix(task.ID, "00") {
			return agent.Result{Status: agent.Stuck, Steps: len(task.ID), Error: "round and round"}
		}
		return agent.Result{Status: agent.Completed, Steps: 1, Message: "Done."}
	}, batch.Options{Results: results, Concurrency: 16}); err != nil {
		t.Fatal(err)
	}
	return results
}

func TestThePageFiltersSortsAndShowsSteps(t *testing.T) {
	program, results := testenv.Program(t, "chromium"), largeRun(t, 10_000)
	r, err := Load(results)
	if err != nil {
		t.Fatal(err)
	}
	var html bytes.Buffer
	if err := r.WriteHTML(&html); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(results+".html", html.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	process := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("host-resolver-rules",
			"MAP * ~NOTFOUND").Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	address := process.MustLaunch()
	defer process.Cleanup()
	defer process.Kill()
	page := rod.New().ControlURL(address).MustConnect().MustPage("file://" + results + ".html").
		Timeout(2 * time.Minute).MustWaitLoad()

	for _, step := range []struct{ action, read, want string }{
		{``, `$("#totals").innerText`, "9,900 of 10,000"},
		{``, `$("#count").innerText`, "100 of 10,000 tasks"},
		{``, `"drawn " + $("canvas").getContext("2d").getImageData(0, 0, 500, 20).data.some((v) => v)`, "drawn true"},
		{`$(".task").click()`, `$(".detail").innerText`, `unknown tool "absent_tool"`},
		{``, `$(".detail").innerText + document.images.length`, hostile + "0"},
		{`$("[value=stuck]").click()`, `$("#count").innerText`, "100 of 100 tasks"},
		{`$("th:nth-child(3)").click(); $("th:nth-child(3)").click()`, `$(".task").innerText`, "task-10000"},
		{`$("#filter").value = "TASK-42"; $("#filter").dispatchEvent(new Event("input"))`,
			`$("#count").innerText + $(".task").innerText`, "1 of 1 taskstask-4200"},
	} {
		const prelude = `() => { const $ = (s) => document.querySelector(s); `
		got := page.MustEval(prelude + step.action + `; return ` + step.read + ` }`).Str()
		if !strings.Contains(got, step.want) {
			t.Errorf("after %q, %s is %q; want %q", step.action, step.read, got, step.want)
		}
	}
}

func BenchmarkReportOf100000Rows(b *testing.B) {
	results := largeRun(b, 100_000)
	for b.Loop() {
		r, err := Load(results)
		if err != nil {
			b.Fatal(err)
		}
		for _, write := range []func(io.Writer) error{r.WriteResults, r.WriteJUnit, r.WriteHTML} {
			if err := write(io.Discard); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func TestAHugePageHasTheStepsOfFailuresFirst(t *testing.T) {
	var rows, journal strings.Builder
	const tasks = 4
	for i := range tasks {
		status := agent.Completed
		if i == tasks-1 {
			status = agent.Failed
		}
		fmt.Fprintf(&rows, `{"id":%d,"status":%q,"steps":%d,"fingerprint":"%032d"}`+"\n", i, status, mostSteps*2/5, i)
		const record = `{"task":"%032d","record":{"kind":%q,"message":{"role":"user","text":"%s %[1]d"}}}` + "\n"
		fmt.Fprintf(&journal, record, i, "begin", "Job")
		fmt.Fprintf(&journal, record, i, "reply", "Thought")
	}
	r := loadFiles(t, "r", rows.String())
	if err := os.WriteFile(r.paths[0]+".journal", []byte(journal.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"Thought 0": true, "Thought 1": false, "Job 1": true, "Thought 3": true} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("the page has %q: %v", text, !want)
		}
	}
}

func TestOutputsWithOtherKeysInEachRowShareAColumn(t *testing.T) {
	var rows, out strings.Builder
	for i := range 2 * mostScatteredFields {
		fmt.Fprintf(&rows, `{"id":%d,"status":"completed","output":{"word%[1]d":1}}`+"\n", i)
	}
	err := loadFiles(t, "r", rows.String()).WriteTable(&out, "a.csv")
	const want = "\ufeffid,status,answer,error\r\n" + `0,completed,"{""word0"":1}",`
	if err != nil || !strings.HasPrefix(out.String(), want) {
		t.Errorf("got %.100q, %v", &out, err)
	}
}
