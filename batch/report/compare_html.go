package report

import (
	_ "embed"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"
	"time"

	"autoclaw/internal/base/text"
)

//go:embed compare.html
var comparePage string

const (
	// mostPairs and longestOutput keep the page of a large batch quick.
	mostPairs     = 5000
	longestOutput = 1000
)

// WriteHTML writes the comparison as one page that needs no other file.
func (c *Comparison) WriteHTML(w io.Writer) error {
	pairs := slices.Concat(c.Changes[:min(len(c.Changes), mostPairs)], c.unchanged)
	var notes []string
	if c.OnlyBefore+c.OnlyAfter > 0 {
		notes = append(notes, fmt.Sprintf("Not compared: %s only before, and %d only after.",
			text.Plural(c.OnlyBefore, "task"), c.OnlyAfter))
	}
	if c.Paired > mostPairs {
		notes = append(notes, fmt.Sprintf("The first %d of %d tasks are listed; --json has every change.",
			mostPairs, c.Paired))
		pairs = pairs[:mostPairs]
	}
	var rows strings.Builder
	for _, p := range pairs {
		fmt.Fprintf(&rows, `<tr class="%s"><th scope="row">%s<small>%s</small></th>%s%s</tr>`+"\n",
			changeName(p.Change), html.EscapeString(p.ID), changeName(p.Change),
			outcomeCell(p.Before), outcomeCell(p.After))
	}
	_, err := strings.NewReplacer(
		"{{before}}", html.EscapeString(c.Before.Results),
		"{{after}}", html.EscapeString(c.After.Results),
		"{{conclusion}}", html.EscapeString(c.Conclusion()),
		"{{cards}}", c.cards(),
		"{{notes}}", strings.Join(notes, " "),
		"{{unchanged}}", fmt.Sprint(c.Paired-len(c.Changes)),
		"{{rows}}", rows.String(),
	).WriteString(w, comparePage)
	return err
}

func changeName(change string) string {
	if change == "" {
		return "unchanged"
	}
	return change
}

func outcomeCell(o Outcome) string {
	class := "failed"
	if o.Completed == o.Runs {
		class = "completed"
	}
	return fmt.Sprintf(`<td><b class="%s">%s</b> <span>%s</span><p>%s</p></td>`,
		class, html.EscapeString(o.Verdict()), Spending(o.Usage), html.EscapeString(text.Shorten(o.Output,
			longestOutput)))
}

func (c *Comparison) cards() string {
	before, after := c.Before, c.After
	busy := func(s Side) time.Duration {
		return (time.Duration(s.DurationMs) * time.Millisecond).Round(100 * time.Millisecond)
	}
	var cards strings.Builder
	for _, card := range [][3]string{
		{
			"Pass rate", fmt.Sprintf("%.0f%% → %.0f%%", 100*before.PassRate(), 100*after.PassRate()),
			fmt.Sprintf("%d better, %d worse", c.Better, c.Worse),
		},
		{"Outputs changed", fmt.Sprint(c.OtherOutput), "of " + text.Plural(c.Paired, "task")},
		{"Spending", Spending(before.Usage) + " → " + Spending(after.Usage), c.SpendingGrowth()},
		{
			"Tasks' time", fmt.Sprintf("%s → %s", busy(before), busy(after)),
			c.growth(float64(before.DurationMs), float64(after.DurationMs)),
		},
	} {
		fmt.Fprintf(&cards, "<div><dt>%s</dt><dd>%s<small>%s</small></dd></div>\n", card[0], card[1], card[2])
	}
	return cards.String()
}

// SpendingGrowth is the change in a task's cost, or in its tokens unless both runs have a price.
func (c *Comparison) SpendingGrowth() string {
	before, after := c.Before.Usage, c.After.Usage
	if before.Cost > 0 && after.Cost > 0 {
		return c.growth(before.Cost, after.Cost)
	}
	return c.growth(float64(before.TotalTokens), float64(after.TotalTokens))
}

// growth gives a change such as "+25%". It allows for one run having more repeats than the other.
func (c *Comparison) growth(before, after float64) string {
	if before == 0 || after == 0 {
		return ""
	}
	ratio := after / float64(c.After.Runs) / (before / float64(c.Before.Runs))
	return fmt.Sprintf("%+.0f%% for each task", (ratio-1)*100)
}
