package report

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"autoclaw/agent"
)

// runOf has a task for each word, and a repeat for each of its letters: x fails, and any other is an answer.
func runOf(t *testing.T, words string) *Report {
	var rows strings.Builder
	for i, word := range strings.Fields(words) {
		for repeat, letter := range word {
			status := agent.Completed
			if letter == 'x' {
				status = agent.Failed
			}
			const row = `{"id":%d,"status":%q,"message":"%c","fingerprint":"%d"}` + "\n"
			fmt.Fprintf(&rows, row, i, status, letter, repeat)
		}
	}
	return loadFiles(t, "results.jsonl", rows.String())
}

func compared(t *testing.T, before, after string) *Comparison {
	c, err := runOf(t, after).Compare(runOf(t, before))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAComparisonTellsADifferenceFromChance(t *testing.T) {
	times := strings.Repeat
	// The p-values are those of the binomial test, and for the repeats of Fisher's exact test.
	for _, c := range []struct {
		before, after string
		want          float64
	}{
		{"a x", "a x", 1},
		{times("x ", 5), times("a ", 5), 0.0625},
		{times("x ", 9) + times("a ", 50), times("a ", 58) + "x", 0.02148},
		{"aaxxxxxxxx", "aaaaaaaaax", 0.005477},
		{times("x ", 1560) + times("a ", 1440), times("a ", 1560) + times("x ", 1440), 0.0298},
	} {
		got := compared(t, c.before, c.after)
		if math.Abs(got.PValue/c.want-1) > 0.01 || got.Significant != (c.want < 0.05) {
			t.Errorf("%.30s: p is %g, want %g", c.before, got.PValue, c.want)
		}
	}
}

func TestAComparisonListsWhatChanged(t *testing.T) {
	c := compared(t, "b x a a", "< a x a c")
	var got []string
	for _, p := range c.Changes {
		got = append(got, p.ID+" "+p.Change)
	}
	if strings.Join(got, ", ") != "2 worse, 1 better, 0 output" || c.OnlyAfter != 1 {
		t.Errorf("got %q, and %d only after", got, c.OnlyAfter)
	}
	var page strings.Builder
	if err := c.WriteHTML(&page); err != nil || !strings.Contains(page.String(), "<p>&lt;</p>") {
		t.Errorf("the page does not show the output as text: %v", err)
	}
}

func TestAChangedOutputIsToldByTheFieldsThatDiffer(t *testing.T) {
	p := Pair{Before: Outcome{Output: `{"a":"long","b":1}`}, After: Outcome{Output: `{"a":"long","b":2,"c":[]}`}}
	if before, after := p.Differences(); before != "b: 1" || after != "b: 2, c: []" {
		t.Errorf("got %q and %q", before, after)
	}
}
