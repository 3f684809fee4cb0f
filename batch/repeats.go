package batch

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/text"
)

// Repeats is how one task did over its runs.
type Repeats struct {
	ID        string `json:"id"`
	Runs      int    `json:"runs"`
	Completed int    `json:"completed"`
	// Agreeing counts the completed runs that gave the commonest output.
	Agreeing int `json:"agreeing"`
}

// Steady reports whether every run completed, with the same output.
func (r Repeats) Steady() bool { return r.Agreeing == r.Runs }

// Name returns the id, with the number of the repeat if there is one.
func (r *Row) Name() string { return TaskName(r.ID, r.Repeat) }

// TaskName tells a task's repeats apart. Repeat is 0 for a task that runs once.
func TaskName(id string, repeat int) string {
	if repeat == 0 {
		return id
	}
	return id + " #" + strconv.Itoa(repeat)
}

// Answer returns a row's output, or else its answer, in a form in which the
// order of keys, the spelling of numbers and white space make no difference.
func (r *Row) Answer() string {
	if len(r.Output) == 0 {
		return text.OneLine(r.Message)
	}
	line, _ := durable.JSONLine(exactValue(gjson.ParseBytes(r.Output))) // It was JSON before.
	return strings.TrimSpace(string(line))
}

// exactValue decodes 1.0 as 1, but keeps every digit of a whole number.
func exactValue(value gjson.Result) any {
	switch {
	case value.IsObject():
		fields := map[string]any{}
		for key, field := range value.ForEach {
			fields[key.Str] = exactValue(field)
		}
		return fields
	case value.IsArray():
		elements := []any{}
		for _, element := range value.ForEach {
			elements = append(elements, exactValue(element))
		}
		return elements
	case value.Type == gjson.Number && (!strings.ContainsAny(value.Raw, ".eE") || math.IsInf(value.Num, 0)):
		return json.Number(value.Raw)
	}
	return value.Value()
}

// repeatTally counts the rows that have a Repeat, by their ids.
type repeatTally map[string]*repeatCount

type repeatCount struct {
	Repeats
	answers map[[sha256.Size]byte]int
}

func (t *repeatTally) add(row *Row) {
	if row.Repeat == 0 || row.Status == agent.Interrupted {
		return
	}
	if *t == nil {
		*t = repeatTally{}
	}
	count := (*t)[row.ID]
	if count == nil {
		count = &repeatCount{Repeats{ID: row.ID}, map[[sha256.Size]byte]int{}}
		(*t)[row.ID] = count
	}
	count.Runs++
	if row.Completed() {
		answer := sha256.Sum256([]byte(row.Answer()))
		count.answers[answer]++
		count.Completed++
		count.Agreeing = max(count.Agreeing, count.answers[answer])
	}
}

// summary lists the least steady tasks first.
func (t repeatTally) summary() []Repeats {
	var all []Repeats
	for _, count := range t {
		all = append(all, count.Repeats)
	}
	slices.SortFunc(all, func(a, b Repeats) int {
		passing := a.Completed*b.Runs - b.Completed*a.Runs
		agreeing := a.Agreeing*b.Runs - b.Agreeing*a.Runs
		return cmp.Or(passing, agreeing, cmp.Compare(a.ID, b.ID))
	})
	return all
}
