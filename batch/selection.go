package batch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"autoclaw/internal/base/hint"
)

// Selection names the tasks of a trial. The zero value is all of them.
type Selection struct {
	// Only lists ids. That of a forEach line stands for all of its tasks.
	Only []string
	// Limit takes the first tasks, and Sample random ones. The choice depends only
	// on the ids, so a run with another prompt tries the same tasks.
	Limit, Sample int
}

func (s Selection) isAll() bool { return s.Only == nil && s.Limit == 0 && s.Sample == 0 }

// choice says how a Selection treats a task.
type choice uint8

const (
	// included is every task of a whole run, and one that a chosen task needs.
	included choice = iota
	// chosen tasks start afresh unless the run is a resume.
	chosen
	// leftOut tasks do not run, and keep their rows.
	leftOut
)

// Select returns the manifest with only these tasks to run, and those that they
// need. Call it before Repeat and Share.
func (m *Manifest) Select(s Selection) (*Manifest, error) {
	if s.isAll() {
		return m, nil
	}
	selected := m.clone()
	selected.selection = s
	entries := selected.entries
	candidates, err := selected.named(s.Only)
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].choice = leftOut
	}
	var pending []int32
	// A forEach line takes no place itself. Its tasks share what is left when its turn comes.
	quota := max(s.Limit, s.Sample)
	for _, i := range s.rank(entries, candidates) {
		entries[i].choice = chosen
		pending = append(pending, i)
		if entries[i].forEach {
			entries[i].change().quota = int32(min(quota, maxElements))
			continue
		}
		quota--
		if quota == 0 {
			break
		}
	}
	for next := 0; next < len(pending); next++ {
		for _, need := range entries[pending[next]].needs {
			if entries[need].choice == leftOut {
				entries[need].choice = included
				entries[need].change().quota = int32(min(max(s.Limit, s.Sample), maxElements))
				pending = append(pending, need)
			}
		}
	}
	return selected, nil
}

// named returns the indexes of the tasks with these ids, or of all for nil. The id ID/7 brings its line.
func (m *Manifest) named(ids []string) ([]int32, error) {
	found := map[string]bool{}
	for _, id := range ids {
		found[id] = false
	}
	var indexes []int32
	for i, e := range m.entries {
		_, wanted := found[e.id]
		if wanted {
			found[e.id] = true
		}
		if e.forEach {
			for _, id := range elementIDs(e.id, ids) {
				found[id] = true
				wanted = true
			}
		}
		if wanted || ids == nil {
			indexes = append(indexes, int32(i))
		}
	}
	for _, id := range ids {
		if !found[id] {
			return nil, hint.Wrap(fmt.Errorf("--only: %s has no task %q", m.name, id), "--dry-run lists the ids")
		}
	}
	return indexes, nil
}

// elementIDs returns those of the ids that name a task of this forEach line.
func elementIDs(line string, ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		number, ok := strings.CutPrefix(id, line+"/")
		return !ok || number == "" || strings.Trim(number, "0123456789") != ""
	})
}

// rank puts indexes in the order in which their tasks are chosen.
func (s Selection) rank(entries []entry, indexes []int32) []int32 {
	if s.Sample == 0 {
		return indexes
	}
	var h hasher
	type lot struct {
		number uint64
		index  int32
	}
	lots := make([]lot, len(indexes))
	for n, i := range indexes {
		h.add("sample", entries[i].id)
		sum := h.sum()
		lots[n] = lot{binary.BigEndian.Uint64(sum[:]), i}
	}
	slices.SortFunc(lots, func(a, b lot) int { return cmp.Compare(a.number, b.number) })
	for n, drawn := range lots {
		indexes[n] = drawn.index
	}
	return indexes
}

// chooseElements applies the selection to the tasks that a forEach line has just made.
func (m *Manifest) chooseElements(line *entry, elements []int32) error {
	only := elementIDs(line.id, m.selection.Only)
	if slices.Contains(m.selection.Only, line.id) {
		only = nil
	}
	wanted := map[string]bool{}
	for _, id := range only {
		wanted[id] = true
	}
	var candidates []int32
	for _, i := range elements {
		m.entries[i].choice = leftOut
		if len(only) == 0 || wanted[m.entries[i].id] {
			candidates = append(candidates, i)
		}
	}
	if len(only) > 0 && len(candidates) == 0 {
		return fmt.Errorf("--only: there is no task %q, as the list has %d elements", only[0], len(elements))
	}
	candidates = m.selection.rank(m.entries, candidates)
	if line.quota > 0 {
		candidates = candidates[:min(len(candidates), int(line.quota))]
	}
	for _, i := range candidates {
		m.entries[i].choice = line.choice
	}
	return nil
}

// Repeat returns a manifest that has each task n times, with one id. A task needs
// those of its own round. Call it before Share.
func (m *Manifest) Repeat(n int) *Manifest {
	repeated := new(*m)
	repeated.entries = make([]entry, 0, n*len(m.entries))
	repeated.size = n * m.size
	var h hasher
	for round := range int32(n) {
		offset := round * int32(len(m.entries))
		for _, e := range m.entries {
			e.repeat = round + 1
			e.identity = h.repeated(e.identity, e.repeat)
			e.position += round * int32(m.lines)
			e.renumberNeeds(func(need int32) int32 { return need + offset })
			repeated.entries = append(repeated.entries, e)
		}
	}
	return repeated
}
