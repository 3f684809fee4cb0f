package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/batch/queue"
	"autoclaw/internal/base/text"
)

func (b *batchRun) printSummary(s batch.Summary) {
	out := b.con.stderr
	switch {
	case s.Total == 0 && s.LeftOut == 0:
		out.println("Nothing to do: this shard has no tasks.")
	case s.Skipped == s.Total:
		out.println(
			fmt.Sprintf(
				"Nothing to do: every task (%d) is already completed in %s.\nTo start a new run, leave out "+
					"--resume, or name other results with -o.", s.Total, s.Results))
	default:
		out.line("\n" + summaryText(out, s))
		out.println("Results: " + s.Results)
		if !s.OK() {
			out.println("To resume: " + resumeCommand(os.Args[1:], b.queue, b.batch.Resume))
		}
		if s.Counts[agent.Waiting] > 0 {
			out.println("To approve: " + shellWords("autoclaw", "approve", s.Results))
		}
		for _, line := range b.nextSteps(s) {
			out.println(line)
		}
	}
	if b.reports.table != "" {
		out.println("Table: " + b.reports.table)
	}
	if s.Forecast != nil {
		out.println(forecastText(s.Forecast))
	}
	if s.LeftOut > 0 {
		out.println("To run the rest: " + resumeCommand(withoutSelection(os.Args[1:]), b.queue, b.batch.Resume))
	}
}

// nextSteps says what to do about what went wrong.
func (b *batchRun) nextSteps(s batch.Summary) (lines []string) {
	if flag := b.spentBudget(s.Usage); flag != "" && s.Stopped != "" {
		lines = append(lines, "To go further: raise "+flag+", which counts the batch's earlier runs too")
	}
	if len(s.Errors) > 0 {
		lines = append(lines, showHint(s.Results, s.Errors[0].Example))
	}
	return lines
}

// spentBudget returns the flag of a limit that the batch has reached, or "".
func (b *batchRun) spentBudget(spent agent.Usage) string {
	switch {
	case b.maxCost > 0 && spent.Cost >= b.maxCost:
		return "--batch-max-cost"
	case b.maxTokens > 0 && spent.TotalTokens >= b.maxTokens:
		return "--batch-max-tokens"
	}
	return ""
}

func showHint(words ...string) string {
	if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }) {
		words = append([]string{"--"}, words...)
	}
	return "To see what happened: autoclaw show " + shellWords(words...)
}

// summaryText gives the counts by status, and the commonest errors.
func summaryText(out *stream, s batch.Summary) string {
	var counts []string
	for _, status := range s.Statuses() {
		look := statusStyle(status)
		line := fmt.Sprintf("%d %s", s.Counts[status], status)
		if status == agent.Completed && s.Skipped > 0 {
			line += fmt.Sprintf(" (%d earlier)", s.Skipped)
		}
		counts = append(counts, out.paint(look, line))
	}
	if s.Unattempted > 0 {
		counts = append(counts, out.paint(yellow, fmt.Sprintf("%d unattempted", s.Unattempted)))
	}
	head := text.Plural(s.Total, "task")
	if s.LeftOut > 0 {
		head += fmt.Sprintf(" of %d", s.Total+s.LeftOut)
	}
	if len(counts) > 0 {
		head += ": " + strings.Join(counts, ", ")
	}
	lines := []string{head + out.paint(dim, fmt.Sprintf(" · %s · %s", elapsed(s.DurationMs), spending(s.Usage)))}
	if len(s.Models) > 1 {
		for _, m := range s.Models {
			lines = append(lines,
				text.Printable(fmt.Sprintf("  %s: %d completed · %s", m.Model, m.Completed, spending(m.Usage))))
		}
	}
	if s.Dependants > 0 {
		lines = append(lines, fmt.Sprintf("Not started, as a task that they need did not complete: %d", s.Dependants))
	}
	if s.Stopped != "" {
		lines = append(lines, out.paint(yellow, "Stopped: "+s.Stopped))
	}
	lines = append(lines, repeatsLines(s.Repeats)...)
	return strings.Join(append(lines, errorLines(out, s.Errors)...), "\n")
}

func errorLines(out *stream, commonest []batch.ErrorCount) (lines []string) {
	if len(commonest) > 0 {
		lines = append(lines, "Commonest errors:")
	}
	for _, e := range commonest {
		example := text.Line(e.Example, 80)
		if e.Count > 1 {
			example += ", …"
		}
		counted := text.Printable(fmt.Sprintf("%6d × %s", e.Count, e.Error))
		lines = append(lines, counted+out.paint(dim, " ("+example+")"))
	}
	return lines
}

func resumeCommand(args []string, queueURL string, resumed bool) string {
	words := []string{"autoclaw"}
	for _, arg := range args {
		if queueURL != "" {
			arg = strings.ReplaceAll(arg, queueURL, queue.Server{URL: queueURL}.String())
		}
		words = append(words, arg)
	}
	if !resumed {
		at := slices.Index(words, "--")
		if at < 0 {
			at = len(words)
		}
		words = slices.Insert(words, at, "--resume")
	}
	return shellWords(words...)
}
