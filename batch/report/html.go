package report

import (
	"bufio"
	"cmp"
	"embed"
	"encoding/json"
	"html"
	"io"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/base/text"
)

//go:embed page.html page.css page.js timeline.js
var assets embed.FS

// mostListed bounds the tasks on a page, which a browser has to hold.
const mostListed = 250_000

type pageTask struct {
	ID       string       `json:"id"`
	Status   agent.Status `json:"status"`
	Start    int64        `json:"start,omitempty"`
	Duration int64        `json:"duration"`
	Steps    int          `json:"steps"`
	Attempts int          `json:"attempts,omitempty"`
	Tokens   int          `json:"tokens"`
	Cost     float64      `json:"cost,omitempty"`
	Message  string       `json:"message,omitempty"`
	Error    string       `json:"error,omitempty"`
	// Output and Meta are text, since a browser would round their numbers.
	Output string `json:"output,omitempty"`
	Meta   string `json:"meta,omitempty"`
	// Changed has a path on each line.
	Changed string `json:"changed,omitempty"`
	Patch   string `json:"patch,omitempty"`
	transcript
}

// WriteHTML writes one page that needs no other file: totals, a timeline and a
// table. It has the tasks' steps if the journal lies beside its results file.
func (r *Report) WriteHTML(w io.Writer) error {
	notes := append([]string{}, r.Gaps...)
	if r.Running {
		notes = append(notes, "The batch was still running when this page was written.")
	}
	listed, all := r.choose(mostListed, func(*task) int { return 1 })
	unattempted := r.unattempted[:min(len(r.unattempted), mostListed-len(listed))]
	if !all || len(unattempted) < len(r.unattempted) {
		notes = append(notes, "The totals are of every task. The list has 250,000, and leaves out failures last.")
	}
	room := max(textBudget/max(len(listed), 1), shortestText)
	steps, err := r.readSteps(room)
	if err != nil {
		notes = append(notes, "Some steps are not shown: "+err.Error())
	}

	before, after, _ := strings.Cut(asset("page.html"), "{{data}}")
	fill := strings.NewReplacer("{{title}}", html.EscapeString(r.Title), "{{style}}", asset("page.css"),
		"{{script}}", asset("timeline.js")+asset("page.js"))
	out := bufio.NewWriter(w)
	_, _ = fill.WriteString(out, before) // Flush reports any error.
	// The encoder escapes < and >, so no text can end the script element.
	encoder := json.NewEncoder(out)
	put := func(punctuation string, value any) {
		_, _ = out.WriteString(punctuation)
		r.err = cmp.Or(r.err, encoder.Encode(value))
	}
	put(`{"summary":`, r.Summary)
	put(`,"notes":`, notes)
	_, _ = out.WriteString(`,"tasks":[`)
	comma := ""
	for _, i := range listed {
		shown, detailed := steps.of(i)
		cut := func(s string) string { return text.Clip(s, room) }
		if !detailed && room == shortestText {
			cut = func(s string) string { return text.Shorten(s, briefText) }
		}
		put(comma, newPageTask(r.row(int(i)), shown, cut))
		comma = ","
	}
	for _, id := range unattempted {
		put(comma, &pageTask{ID: id, Status: "unattempted"})
		comma = ","
	}
	_, _ = fill.WriteString(out, "]}"+after)
	return r.flush(out)
}

// choose returns the indexes of the rows that fit a budget, in order. Those that are not completed are served first.
func (r *Report) choose(budget int, cost func(*task) int) (chosen []int32, all bool) {
	all = true
	for _, completed := range []bool{false, true} {
		for i := range r.tasks {
			t := &r.tasks[i]
			if !t.hasRow() || (t.status.Value() == agent.Completed) != completed {
				continue
			}
			if cost(t) > budget {
				all = false
				continue
			}
			budget -= cost(t)
			chosen = append(chosen, int32(i))
		}
	}
	slices.Sort(chosen)
	return chosen, all
}

func newPageTask(row *batch.Row, steps transcript, cut func(string) string) *pageTask {
	task := &pageTask{
		ID: row.ID, Status: row.Status, Duration: row.DurationMs, Steps: row.Steps, Attempts: row.Attempts,
		Tokens: row.Usage.TotalTokens, Cost: row.Usage.Cost,
		Message: cut(row.Message), Error: cut(row.Error),
		Meta: cut(string(row.Meta)), Changed: cut(strings.Join(row.Changed, "\n")),
		Patch: row.Patch, transcript: steps,
	}
	if string(row.Output) != row.Message {
		task.Output = cut(string(row.Output))
	}
	if !row.StartedAt.IsZero() {
		task.Start = row.StartedAt.UnixMilli()
	}
	return task
}

func asset(name string) string {
	text, _ := assets.ReadFile(name) // The compiler has checked that it is there.
	return string(text)
}
