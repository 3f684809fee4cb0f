package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/base/text"
)

// chance is the p-value below which a difference counts as more than chance.
const chance = 0.05

// Comparison pairs two runs of a batch by their tasks' ids.
type Comparison struct {
	// Before and After sum up the tasks that both have.
	Before Side `json:"before"`
	After  Side `json:"after"`
	Paired int  `json:"paired"`
	// OnlyBefore and OnlyAfter count the tasks with no partner.
	OnlyBefore int `json:"onlyBefore"`
	OnlyAfter  int `json:"onlyAfter"`

	// Better and Worse count the tasks that complete more or less often, and OtherOutput those whose output changed.
	Better      int `json:"better"`
	Worse       int `json:"worse"`
	OtherOutput int `json:"otherOutput"`
	// PValue is how often chance alone would give so large a difference in pass rate.
	PValue      float64 `json:"pValue"`
	Significant bool    `json:"significant"`
	// Changes lists the tasks whose status or output changed: the worse first, then the better.
	Changes []Pair `json:"changes"`

	// unchanged has the first of the other pairs, as many as a page lists.
	unchanged []Pair
}

// Side is one run's part of a Comparison.
type Side struct {
	Results    string      `json:"results"`
	Runs       int         `json:"runs"`
	Completed  int         `json:"completed"`
	Usage      agent.Usage `json:"usage"`
	DurationMs int64       `json:"durationMs"`
}

// PassRate returns the share of runs that completed.
func (s Side) PassRate() float64 { return float64(s.Completed) / float64(max(s.Runs, 1)) }

// Pair is one task in both runs.
type Pair struct {
	ID string `json:"id"`
	// Change is "worse", "better", "status" (another way to fail), "output", or "" for none.
	Change string  `json:"change"`
	Before Outcome `json:"before"`
	After  Outcome `json:"after"`
}

// Outcome is how a task did in one run, over all its repeats.
type Outcome struct {
	// Status and Output are the commonest. Output is the error where the task never completed.
	Status    agent.Status `json:"status"`
	Output    string       `json:"output"`
	Runs      int          `json:"runs"`
	Completed int          `json:"completed"`
	Usage     agent.Usage  `json:"usage"`

	durationMs int64
}

// Verdict is the status, or with repeats how many completed.
func (o Outcome) Verdict() string {
	if o.Runs == 1 {
		return string(o.Status)
	}
	return fmt.Sprintf("%d/%d completed", o.Completed, o.Runs)
}

// Compare shows what changed from an earlier run to r.
func (r *Report) Compare(earlier *Report) (*Comparison, error) {
	c := &Comparison{Before: Side{Results: earlier.Title}, After: Side{Results: r.Title}, Changes: []Pair{}}
	before := earlier.byID()
	after := r.byID()
	var trials []trial
	for i, partner := range partnersOf(before, after) {
		if partner < 0 {
			continue
		}
		pair := Pair{ID: after.id(i), Before: outcomeOf(before.rows(partner)), After: outcomeOf(after.rows(i))}
		c.add(&pair)
		c.Paired++
		t := trial{runsBefore: pair.Before.Runs, runsAfter: pair.After.Runs, completedAfter: pair.After.Completed}
		t.completed = pair.Before.Completed + pair.After.Completed
		// A task that always or never completes says nothing of the difference.
		if t.completed > 0 && t.completed < t.runsBefore+t.runsAfter {
			trials = append(trials, t)
		}
	}
	c.OnlyBefore = len(before.tasks) - c.Paired
	c.OnlyAfter = len(after.tasks) - c.Paired
	c.PValue = pValue(trials)
	c.Significant = c.PValue < chance
	order := []string{"worse", "better", "status", "output"}
	slices.SortStableFunc(c.Changes, func(a, b Pair) int {
		return slices.Index(order, a.Change) - slices.Index(order, b.Change)
	})
	return c, cmp.Or(r.err, earlier.err)
}

// groups has a report's rows by id.
type groups struct {
	report *Report
	// tasks has the indexes of each group's rows, and places the index of each id's group.
	tasks  [][]int32
	places map[string]int32
}

// byID leaves out interrupted rows, which say nothing of a prompt or a model.
func (r *Report) byID() groups {
	g := groups{report: r, places: make(map[string]int32, len(r.tasks))}
	for i := range r.tasks {
		t := &r.tasks[i]
		if !t.hasRow() || t.status.Value() == agent.Interrupted {
			continue
		}
		place, seen := g.places[t.id]
		if !seen {
			place = int32(len(g.tasks))
			g.places[t.id] = place
			g.tasks = append(g.tasks, nil)
		}
		g.tasks[place] = append(g.tasks[place], int32(i))
	}
	return g
}

func (g groups) id(group int) string { return g.report.tasks[g.tasks[group][0]].id }

func (g groups) rows(group int) (rows []*batch.Row) {
	for _, i := range g.tasks[group] {
		rows = append(rows, g.report.row(int(i)))
	}
	return rows
}

// partnersOf returns the earlier group of each later one, or -1. An id such as task-7 or each/7 only says
// where a row or an element stood, so its cells come first: the table or the list may have another order now.
func partnersOf(before, after groups) []int {
	partners := slices.Repeat([]int{-1}, len(after.tasks))
	taken := make([]bool, len(before.tasks))
	earlier := before.byCells()
	for cells, group := range after.byCells() {
		if partner, found := earlier[cells]; found && partner >= 0 && group >= 0 {
			partners[group] = int(partner)
			taken[partner] = true
		}
	}
	for group := range partners {
		if partner, found := before.places[after.id(group)]; found && partners[group] < 0 && !taken[partner] {
			partners[group] = int(partner)
		}
	}
	return partners
}

// stemOf returns what comes before the number in an id that was made from a line number or a place in a list.
func stemOf(id string) (stem string, numbered bool) {
	stem = strings.TrimRight(id, "0123456789")
	return stem, stem != id && (stem == "task-" || strings.HasSuffix(stem, "/"))
}

// byCells finds the groups whose ids are such numbers by a hash of their
// cells. It has -1 for cells that several have.
func (g groups) byCells() map[[16]byte]int32 {
	found := map[[16]byte]int32{}
	for group, tasks := range g.tasks {
		stem, numbered := stemOf(g.id(group))
		if !numbered {
			continue
		}
		meta := g.report.row(int(tasks[0])).Meta
		if len(meta) == 0 {
			continue
		}
		sum := sha256.Sum256(append([]byte(stem), meta...))
		cells := [16]byte(sum[:])
		if _, twice := found[cells]; twice {
			found[cells] = -1
		} else {
			found[cells] = int32(group)
		}
	}
	return found
}

func outcomeOf(rows []*batch.Row) Outcome {
	o := Outcome{Runs: len(rows)}
	var statuses []agent.Status
	var answers, reasons []string
	for _, row := range rows {
		o.Usage.Add(row.Usage)
		o.durationMs += row.DurationMs
		statuses = append(statuses, row.Status)
		if row.Completed() {
			answers = append(answers, row.Answer())
		} else {
			reasons = append(reasons, row.Reason())
		}
	}
	o.Completed = len(answers)
	o.Status = commonest(statuses)
	if o.Completed > 0 {
		o.Output = commonest(answers)
	} else {
		o.Output = commonest(reasons)
	}
	return o
}

// commonest settles a tie by value, so that the order of the repeats makes no difference.
func commonest[T cmp.Ordered](values []T) T {
	if len(values) == 1 {
		return values[0]
	}
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
	}
	return slices.MaxFunc(values, func(a, b T) int { return cmp.Or(counts[a]-counts[b], cmp.Compare(b, a)) })
}

func (c *Comparison) add(p *Pair) {
	c.Before.add(p.Before)
	c.After.add(p.After)
	otherOutput := p.Before.Completed > 0 && p.After.Completed > 0 && p.Before.Output != p.After.Output
	if otherOutput {
		c.OtherOutput++
	}
	switch gain := p.After.Completed*p.Before.Runs - p.Before.Completed*p.After.Runs; {
	case gain > 0:
		p.Change = "better"
		c.Better++
	case gain < 0:
		p.Change = "worse"
		c.Worse++
	case otherOutput:
		p.Change = "output"
	case p.Before.Status != p.After.Status:
		p.Change = "status"
	default:
		if len(c.unchanged) < mostPairs {
			c.unchanged = append(c.unchanged, *p)
		}
		return
	}
	c.Changes = append(c.Changes, *p)
}

func (s *Side) add(o Outcome) {
	s.Runs += o.Runs
	s.Completed += o.Completed
	s.Usage.Add(o.Usage)
	s.DurationMs += o.durationMs
}

// trial is a task's runs in both batches, how many of them completed, and how many of those were later ones.
type trial struct{ runsBefore, runsAfter, completed, completedAfter int }

// pValue is a two-sided permutation test. If the two runs were alike, each task's
// completions could have fallen to either. With one run of each task, this is McNemar's exact test.
func pValue(trials []trial) float64 {
	// The exact sum takes time with the square of its terms, and with this many the normal curve is as good.
	const mostExact = 2000
	var observed, mean, variance float64
	terms := 0
	for _, t := range trials {
		runs := float64(t.runsBefore + t.runsAfter)
		completed := float64(t.completed)
		expected := completed * float64(t.runsAfter) / runs
		observed += float64(t.completedAfter)
		mean += expected
		variance += expected * (1 - completed/runs) * float64(t.runsBefore) / (runs - 1)
		terms += t.runsAfter
	}
	distance := math.Abs(observed - mean)
	if terms > mostExact {
		return math.Erfc(max(distance-0.5, 0) / math.Sqrt(2*variance))
	}
	distribution := []float64{1}
	for _, t := range trials {
		distribution = convolve(distribution, splits(t))
	}
	var tails float64
	for total, probability := range distribution {
		if math.Abs(float64(total)-mean) >= distance-1e-9 {
			tails += probability
		}
	}
	return min(tails, 1)
}

// splits gives the probability that 0, 1, 2 and so on of a task's completions fall to the later run.
func splits(t trial) []float64 {
	all := logChoose(t.runsBefore+t.runsAfter, t.completed)
	probabilities := make([]float64, t.runsAfter+1)
	for n := max(t.completed-t.runsBefore, 0); n <= min(t.completed, t.runsAfter); n++ {
		probabilities[n] = math.Exp(logChoose(t.runsAfter, n) + logChoose(t.runsBefore, t.completed-n) - all)
	}
	return probabilities
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

func convolve(a, b []float64) []float64 {
	sums := make([]float64, len(a)+len(b)-1)
	for i, x := range a {
		for j, y := range b {
			sums[i+j] += x * y
		}
	}
	return sums
}

// Conclusion says in a sentence whether the pass rates differ by more than chance.
func (c *Comparison) Conclusion() string {
	p := fmt.Sprintf("p = %.2g", c.PValue)
	if c.PValue < 0.001 {
		p = "p < 0.001"
	}
	switch {
	case c.Better+c.Worse == 0:
		return "No task's pass rate changed."
	case !c.Significant:
		return "The difference in pass rate could be chance (" + p + ")."
	case c.After.PassRate() > c.Before.PassRate():
		return "The pass rate rose by more than chance (" + p + ")."
	}
	return "The pass rate fell by more than chance (" + p + ")."
}

// Spending gives a usage's cost, or its tokens where no price is known.
func Spending(usage agent.Usage) string {
	if usage.Cost > 0 {
		return text.Dollars(usage.Cost)
	}
	return fmt.Sprintf("%d tokens", usage.TotalTokens)
}

// Differences returns the fields in which the outputs differ, if both are objects, and otherwise the outputs.
func (p Pair) Differences() (before, after string) {
	before = p.Before.Output
	after = p.After.Output
	var sides [2]map[string]json.RawMessage
	if json.Unmarshal([]byte(before), &sides[0]) != nil || json.Unmarshal([]byte(after), &sides[1]) != nil {
		return before, after
	}
	for name, value := range sides[0] {
		if bytes.Equal(value, sides[1][name]) {
			delete(sides[0], name)
			delete(sides[1], name)
		}
	}
	return fieldsText(sides[0]), fieldsText(sides[1])
}

func fieldsText(fields map[string]json.RawMessage) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, name+": "+string(fields[name]))
	}
	return cmp.Or(strings.Join(parts, ", "), "(absent)")
}
