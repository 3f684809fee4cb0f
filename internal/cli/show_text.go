package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"autoclaw/agent"
	"autoclaw/internal/app/transcript"
	"autoclaw/internal/base/text"
)

// transcriptPrinter writes a transcript for a person, with nothing cut.
type transcriptPrinter struct {
	// style says whether there is colour, and line takes each piece, which is safe to print.
	style *stream
	line  func(string)
	// margin goes before each line of a subagent's.
	margin string
	// width, if set, is where lines are broken.
	width int
	// unanswered, if set, says why a call has no result.
	unanswered string
}

func (p transcriptPrinter) print(look style, prefix, body string) {
	body = strings.TrimRight(body, "\r\n")
	if body == "" {
		return
	}
	margin := p.style.paint(dim, p.margin+prefix)
	var lines strings.Builder
	for _, line := range p.wrap(text.Printable(body), p.margin+prefix) {
		// Each line has its own style, so that a pager can start at any.
		if look != "" {
			line = p.style.paint(look, line)
		}
		lines.WriteString("\n" + margin + line)
	}
	p.line(lines.String()[1:])
}

// wrap splits text into lines that fit beside the margin.
func (p transcriptPrinter) wrap(body, margin string) []string {
	if p.width > 0 {
		room := max(p.width-ansi.StringWidth(margin), 8)
		body = ansi.Wrap(strings.ReplaceAll(body, "\t", "    "), room, "")
	}
	return strings.Split(body, "\n")
}

// heading begins an entry, with its time if that is known.
func (p transcriptPrinter) heading(at time.Time, look style, title string, details ...string) {
	line := p.style.paint(look, title)
	if detail := joinDetails(details...); detail != "" {
		line += p.style.paint(dim, " · "+detail)
	}
	if !at.IsZero() {
		line = p.style.paint(dim, at.Local().Format(time.TimeOnly)) + " " + line
	}
	for _, part := range p.wrap(line, p.margin) {
		p.line(p.style.paint(dim, p.margin) + part)
	}
}

func joinDetails(details ...string) string {
	return strings.Join(slices.DeleteFunc(details, func(detail string) bool { return detail == "" }), " · ")
}

func (p transcriptPrinter) task(task *transcript.Task, running bool) {
	var status agent.Status
	if task.Result != nil {
		status = task.Result.Status
	}
	if status == agent.Waiting {
		p.unanswered = "awaits approval"
	} else if status == "" && running {
		p.unanswered = "no result yet"
	}
	title := p.style.paint(bold, strings.TrimSpace("Task "+text.OneLine(task.ID)))
	p.line(title + " " + p.style.paint(statusStyle(status), statusWord(status, running)))
	source := "from the journal, which has what the model saw"
	if task.Run != "" {
		source = "run " + task.Run
	}
	var began string
	if !task.Began.IsZero() {
		began = task.Began.Local().Format("2006-01-02 15:04:05 MST")
	}
	p.print(dim, "", joinDetails(began, strings.TrimSpace(task.Provider+" "+task.Model), source))
	if task.WorkerRun != "" {
		p.print(dim, "", "Its worker keeps long outputs whole, in the run "+task.WorkerRun+".")
	}
	p.line("")
	if !task.Begins() && task.Text != "" {
		p.heading(task.Began, bold, "task")
		p.print("", "  ", task.Text)
	}
	p.thread(&task.Thread, task.Result != nil)
	if task.Result != nil {
		p.line("")
		p.result(task)
	}
}

// thread prints the entries. If ended, the caller prints the last ending.
func (p transcriptPrinter) thread(thread *transcript.Thread, ended bool) {
	lastEnd := -1
	for i, entry := range thread.Entries {
		if entry.Kind == agent.EntryEnd && ended {
			lastEnd = i
		} else if entry.Kind != transcript.EntryNotice {
			lastEnd = -1
		}
	}
	for i, entry := range thread.Entries {
		if i != lastEnd {
			p.entry(entry)
		}
	}
}

func (p transcriptPrinter) entry(e *transcript.Entry) {
	switch e.Kind {
	case agent.EntryCall:
		p.call(e)
		return
	case agent.EntryEnd:
		p.heading(e.Time, statusStyle(e.Result.Status), string(e.Result.Status), text.Plural(e.Result.Steps, "step"))
		p.print("", "  ", e.Result.Error)
		return
	case agent.EntryTask:
		p.heading(e.Time, bold, "task")
	case agent.EntryReply:
		p.heading(e.Time, bold, fmt.Sprintf("step %d", e.Step), e.Model, usageText(e.Usage), took(e.DurationMs))
	case agent.EntryNote:
		p.heading(e.Time, yellow, "autoclaw told the model")
	case agent.EntryAttempt:
		p.heading(e.Time, yellow, "new attempt")
	case agent.EntrySummary:
		p.heading(e.Time, yellow, "the history was summarised")
	case transcript.EntryNotice:
		p.heading(e.Time, yellow, "notice")
	case transcript.EntryCheck:
		if e.Failed {
			p.heading(e.Time, red, e.Tool+" failed")
		} else {
			p.heading(e.Time, green, e.Tool+" passed")
		}
	}
	p.print("", "  ", e.Text)
}

func (p transcriptPrinter) call(e *transcript.Entry) {
	p.print(cyan, "  ", "> "+text.OneLine(e.Tool))
	p.print("", "    ", argumentsText(e.Text))
	if e.Tool == agent.FinishTool && !e.Failed {
		return
	}
	if e.Subagent != nil {
		nested := p
		nested.margin += "    ┊ "
		nested.thread(e.Subagent, false)
	}
	p.print("", "    │ ", e.FullOutput())
	look := dim
	outcome := "ok"
	switch {
	case !e.Answered:
		look, outcome = yellow, cmp.Or(p.unanswered, "no result")
	case e.Refused != "":
		look, outcome = yellow, "refused"
	case e.ExitCode != nil && *e.ExitCode != 0:
		look, outcome = red, fmt.Sprintf("exit code %d", *e.ExitCode)
	case e.Failed:
		look, outcome = red, "failed"
	}
	if e.Approved {
		outcome += ", with approval"
	}
	p.print(look, "    └ ", joinDetails(outcome, took(e.DurationMs)))
}

func (p transcriptPrinter) result(task *transcript.Task) {
	result := task.Result
	if len(result.Changed) > 0 {
		p.heading(time.Time{}, bold, "changed "+text.Plural(len(result.Changed), "file"))
		p.print("", "  ", strings.Join(result.Changed, "\n"))
		p.print("", "  │ ", task.Diff)
	}
	if answer := finalAnswer(*result); answer != "" {
		p.heading(time.Time{}, bold, "answer")
		p.print("", "  ", answer)
	}
	var attempts, duration string
	if result.Attempts > 1 {
		attempts = text.Plural(result.Attempts, "attempt")
	}
	if !task.Began.IsZero() && !task.Ended.IsZero() {
		duration = took(task.Ended.Sub(task.Began).Milliseconds())
	}
	p.heading(task.Ended, statusStyle(result.Status), string(result.Status),
		text.Plural(result.Steps, "step"), attempts, usageText(result.Usage), duration)
	p.print("", "  ", result.Error)
}

// statusWord names a task's state. A task with no status is running, if its run still is.
func statusWord(status agent.Status, running bool) string {
	if running {
		return cmp.Or(string(status), "running")
	}
	return cmp.Or(string(status), "killed")
}

func statusStyle(status agent.Status) style {
	switch status {
	case agent.Completed:
		return green
	case "":
		return cyan
	case agent.Waiting, agent.Interrupted:
		return yellow
	}
	return red
}

func usageText(usage agent.Usage) string {
	if usage.TotalTokens == 0 {
		return ""
	}
	parts := fmt.Sprintf("%d in, %d out", usage.PromptTokens, usage.CompletionTokens)
	if usage.CachedTokens > 0 {
		parts += fmt.Sprintf(", %d cached", usage.CachedTokens)
	}
	line := fmt.Sprintf("%s (%s)", text.Plural(usage.TotalTokens, "token"), parts)
	if usage.Cost > 0 {
		line += " · " + text.Dollars(usage.Cost)
	}
	return line
}

// took is elapsed, or "" for a time that is not known.
func took(ms int64) string {
	if ms <= 0 {
		return ""
	}
	return elapsed(ms)
}

// argumentsText writes a call's arguments one to a line, with texts as they are.
// A text of several lines is indented below its name, so that it cannot pass for another argument.
func argumentsText(args string) string {
	var lines []string
	for key, value := range gjson.Parse(args).ForEach {
		name := text.OneLine(key.String())
		switch {
		case value.Type != gjson.String:
			lines = append(lines, name+": "+gjson.Get(value.Raw, "@ugly").Raw)
		case strings.Contains(value.Str, "\n"):
			lines = append(lines, name+":", indent("  ", strings.TrimSuffix(value.Str, "\n")))
		default:
			lines = append(lines, name+": "+value.Str)
		}
	}
	return strings.Join(lines, "\n")
}

func indent(prefix, body string) string {
	return prefix + strings.ReplaceAll(body, "\n", "\n"+prefix)
}

// shellWords joins words into a command that can be pasted.
func shellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if safe, err := syntax.Quote(word, syntax.LangBash); err == nil {
			quoted[i] = safe
		}
	}
	return strings.Join(quoted, " ")
}
