package report

import (
	"errors"
	"fmt"
	"strings"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/base/text"
)

const (
	// textBudget is shared out among the tasks, so that a large batch's page stays quick.
	textBudget = 24 << 20
	// mostSteps bounds the steps on a page. A task counts as one more.
	mostSteps = 60_000
	// briefText is the characters of each text of a task whose steps do not fit.
	briefText = 80
	// shortestText and longestText bound the excerpt of one step.
	shortestText, longestText = 160, 4000
)

// transcript is what a task did, in excerpts.
type transcript struct {
	Task    string  `json:"task,omitempty"`
	Entries []entry `json:"entries,omitempty"`
	// Diff is the start of what the task had changed at its last end.
	Diff string `json:"diff,omitempty"`
}

// entry is a call and its result, or something that the model or autoclaw said.
type entry struct {
	Step   int    `json:"step,omitempty"`
	Kind   string `json:"kind"`
	Tool   string `json:"tool,omitempty"`
	Text   string `json:"text,omitempty"`
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// excerpts has what the page shows from the journals, by the index of a task.
type excerpts struct {
	// steps is for the tasks whose steps fit in the page, and texts for the others.
	steps map[int32]*folding
	texts []string
}

// folding is a transcript that is being read, with the length of its excerpts.
type folding struct {
	limit int
	whole *agent.Transcript
	shown transcript
}

// of also reports whether the task has room for its steps.
func (x excerpts) of(i int32) (shown transcript, detailed bool) {
	if f := x.steps[i]; f != nil {
		f.close()
		return f.shown, true
	}
	return transcript{Task: x.texts[i]}, false
}

// readSteps reads the journals, and keeps about room bytes of each task.
func (r *Report) readSteps(room int) (excerpts, error) {
	x := excerpts{steps: map[int32]*folding{}, texts: make([]string, len(r.tasks))}
	detailed, _ := r.choose(mostSteps, func(t *task) int { return int(t.steps) + 1 })
	for _, i := range detailed {
		x.steps[i] = &folding{limit: min(max(room/(2*int(r.tasks[i].steps)+1), shortestText), longestText)}
	}
	places := make(map[string]int32, len(r.tasks))
	for i := range r.tasks {
		places[r.tasks[i].fingerprint] = int32(i)
	}
	var problems []error
	for _, path := range r.paths {
		problems = append(problems, batch.ReadJournal(path, func(line batch.JournalEntry) error {
			i, known := places[string(line.Fingerprint)]
			if !known {
				return nil
			}
			if f := x.steps[i]; f != nil {
				return f.add(line, room)
			}
			if task, begins := line.TaskText(); begins {
				x.texts[i] = strings.Clone(text.Shorten(task, briefText))
			}
			return nil
		}))
	}
	return x, errors.Join(problems...)
}

func (f *folding) add(line batch.JournalEntry, room int) error {
	record, err := line.Record()
	if record == nil || record.Child != "" {
		return err
	}
	if record.Begins() {
		f.shown = transcript{}
		f.whole = nil
	}
	if f.whole == nil {
		f.whole = &agent.Transcript{Shorten: func(s string) string { return text.Clip(s, f.limit) }}
	}
	record.Diff = text.Clip(record.Diff, room)
	f.whole.Add(*record)
	if result := record.Ending(); result != nil && result.Completed() {
		f.close() // Nothing follows, and what is shown takes far less memory.
	}
	return nil
}

func (f *folding) close() {
	if f.whole == nil {
		return
	}
	for _, e := range f.whole.Entries {
		f.shown.add(e)
	}
	f.whole = nil
}

func (t *transcript) add(e agent.Entry) {
	if e.Kind == agent.EntryEnd {
		t.Diff = e.Text
	}
	var shown entry
	switch {
	case e.Kind == agent.EntryTask:
		t.Task = e.Text
		return
	case e.Kind == agent.EntryReply && e.Text != "":
		shown = entry{Step: e.Step, Kind: "says", Text: e.Text}
	case e.Kind == agent.EntryCall:
		shown = entry{Step: e.Step, Kind: "call", Tool: e.Tool, Text: e.Text, Result: e.Output, Failed: e.Failed}
	case e.Kind == agent.EntryNote:
		shown = entry{Kind: "note", Text: e.Text}
	case e.Kind == agent.EntryAttempt:
		shown = entry{Kind: "note", Text: "A new attempt began, with a clean context."}
	case e.Kind == agent.EntryEnd && !e.Result.Completed():
		shown = entry{Kind: "note", Text: fmt.Sprintf("Stopped: %s.", e.Result.Status), Failed: true}
	default:
		return
	}
	t.Entries = append(t.Entries, shown)
}
