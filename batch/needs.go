package batch

import (
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/hint"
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
	for i := range a.entries {
		e := &a.entries[i]
		for _, id := range a.needs[int32(i)] {
			if need, ok := a.byID[id]; ok {
				e.needs = append(e.needs, need)
				continue
			}
			err := hint.Wrap(fmt.Errorf("needs %q, but no task has that id", id), `"needs" lists the ids of other tasks in this manifest`)
			if near := hint.Nearest(id, ids); near != "" && near != e.id {
				err = hint.Wrap(err, "did you mean %q?", near)
			}
			a.report(int(e.line), err)
		}
	}
}

// dependants returns, for each task that others need, the indexes of those others.
func (m *Manifest) dependants() map[int32][]int32 {
	dependants := map[int32][]int32{}
	for i := range m.entries {
		for _, need := range m.entries[i].needs {
			dependants[need] = append(dependants[need], int32(i))
		}
	}
	return dependants
}

// findCycles removes the tasks that could run, and follows the needs of the rest,
// which must lead into a circle.
func (a *assembler) findCycles() {
	dependants := a.dependants()
	waiting := make([]int32, len(a.entries))
	var free []int32
	for i, e := range a.entries {
		if waiting[i] = int32(len(e.needs)); waiting[i] == 0 && dependants[int32(i)] != nil {
			free = append(free, int32(i))
		}
	}
	for next := 0; next < len(free); next++ {
		for _, d := range dependants[free[next]] {
			if waiting[d]--; waiting[d] == 0 {
				free = append(free, d)
			}
		}
	}
	visited := map[int32]bool{}
	for start := range a.entries {
		var path []int32
		at := int32(start)
		for waiting[at] > 0 && !visited[at] {
			visited[at], path = true, append(path, at)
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
		hint.Wrap(fmt.Errorf("circular needs: %s -> %s", strings.Join(ids, " -> "), ids[0]), "remove one of these needs to break the cycle"))
}

// downstream calls visit for each task that needs one in from, directly or not.
// It does not go past a task for which visit returns false.
func downstream(dependants map[int32][]int32, from []int32, visit func(int32) bool) {
	for next := 0; next < len(from); next++ {
		for _, d := range dependants[from[next]] {
			if visit(d) {
				from = append(from, d)
			}
		}
	}
}
