package batch

import (
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
)

// maxSuggested is the most tasks among which a misspelt id is looked for.
const maxSuggested = 2000

// link turns the ids in each task's needs into indexes.
func (a *assembler) link() {
	var ids []string
	if len(a.entries) <= maxSuggested {
		for _, e := range a.entries {
			ids = append(ids, e.id)
		}
	}
	for _, task := range a.unlinked {
		e := &a.entries[task.index]
		e.change()
		for n, id := range task.needs {
			if need, ok := a.find(id); ok {
				e.needs = append(e.needs, need)
				if e.forEach && n == 0 {
					a.entries[need].givesList = true
				}
				continue
			}
			err := hint.Wrap(fmt.Errorf("needs %q, but no task has that id", id),
				`"needs" and "forEach" take the ids of other tasks in this manifest`)
			if near := hint.Nearest(id, ids); near != "" && near != e.id {
				err = hint.Wrap(err, "did you mean %q?", near)
			}
			a.report(int(e.line), err)
		}
	}
}

// graph has a list of tasks for each task, all in one array.
type graph struct{ starts, tasks []int32 }

func (g graph) of(i int32) []int32 { return g.tasks[g.starts[i]:g.starts[i+1]] }

// dependantsOf returns, for each task, those that need it.
func dependantsOf(entries []entry) graph {
	g := graph{starts: make([]int32, len(entries)+1)}
	for i := range entries {
		for _, need := range entries[i].needs {
			g.starts[need]++
		}
	}
	for i := range entries {
		g.starts[i+1] += g.starts[i]
	}
	// Each start is now its list's end, and moves back as the list is filled.
	g.tasks = make([]int32, g.starts[len(entries)])
	for i := range entries {
		for _, need := range entries[i].needs {
			g.starts[need]--
			g.tasks[g.starts[need]] = int32(i)
		}
	}
	return g
}

// needsFirst orders the entries so that each comes after those that it needs. Waiting
// counts the needs that could not be put before an entry, because they lead into a circle.
func (m *Manifest) needsFirst() (order, waiting []int32) {
	dependants := dependantsOf(m.entries)
	order = make([]int32, 0, len(m.entries))
	waiting = make([]int32, len(m.entries))
	for i := range m.entries {
		waiting[i] = int32(len(m.entries[i].needs))
		if waiting[i] == 0 {
			order = append(order, int32(i))
		}
	}
	for next := 0; next < len(order); next++ {
		for _, d := range dependants.of(order[next]) {
			waiting[d]--
			if waiting[d] == 0 {
				order = append(order, d)
			}
		}
	}
	return order, waiting
}

func (a *assembler) findCycles() {
	if len(a.unlinked) == 0 {
		return
	}
	_, waiting := a.needsFirst()
	visited := map[int32]bool{}
	for start := range a.entries {
		var path []int32
		at := int32(start)
		for waiting[at] > 0 && !visited[at] {
			visited[at] = true
			path = append(path, at)
			needs := a.entries[at].needs
			at = needs[slices.IndexFunc(needs, func(need int32) bool { return waiting[need] > 0 })]
		}
		if from := slices.Index(path, at); from >= 0 {
			a.reportCycle(path[from:])
		}
	}
}

func (a *assembler) reportCycle(cycle []int32) {
	const shown = 10
	var ids []string
	for _, i := range cycle[:min(len(cycle), shown)] {
		ids = append(ids, a.entries[i].id)
	}
	if len(cycle) > shown {
		ids = append(ids, "…")
	}
	a.report(int(a.entries[cycle[0]].line),
		hint.Wrap(fmt.Errorf("circular needs: %s -> %s", strings.Join(ids, " -> "), ids[0]),
			"remove one of these needs to break the cycle"))
}

func (e *entry) renumberNeeds(renumber func(int32) int32) {
	if len(e.needs) == 0 {
		return
	}
	needs := make([]int32, len(e.needs))
	for n, need := range e.needs {
		needs[n] = renumber(need)
	}
	e.change().needs = needs
}
