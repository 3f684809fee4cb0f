package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strconv"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
)

// Action is what a run will do with a task.
type Action string

// The actions.
const (
	// Start runs the task from its beginning.
	Start Action = "start"
	// Continue runs it from the last step in the journal.
	Continue Action = "continue"
	// Skip keeps its completed row.
	Skip Action = "skip"
)

// Plan yields what Run would do with each task that is selected. A forEach line
// whose list is not known yet stands for its tasks. Plan changes no file.
func Plan(m *Manifest, options Options) (iter.Seq2[Item, Action], error) {
	if !options.Resume && m.selection.isAll() {
		return m.allFromStart, nil
	}
	p, err := newPlan(m, options.Results, options.Resume)
	if err != nil {
		return nil, err
	}
	p.stored.closeFiles()
	return func(yield func(Item, Action) bool) {
		for i := range p.inOrder {
			action := Start
			if p.done(i) {
				action = Skip
			} else if p.states[i].history != nil {
				action = Continue
			}
			if p.entries[i].choice != leftOut && !yield(p.item(int(i)), action) {
				return
			}
		}
	}, nil
}

func (m *Manifest) allFromStart(yield func(Item, Action) bool) {
	for i := range m.entries {
		if !yield(m.item(i), Start) {
			return
		}
	}
}

// plan is a manifest as one run sees it: with the tasks that its forEach lines
// have made, and with what earlier runs left of each task.
type plan struct {
	*Manifest
	// states has one for each entry.
	states []state
	// expanded has the tasks of each forEach line whose list is known.
	expanded map[int32][]int32
	hasher   hasher

	// resumed is false for a new run, which has none of what follows.
	resumed bool
	// restartChosen is for a selection without Resume, which keeps only the other tasks' work.
	restartChosen bool
	// listing says that nothing is going to run.
	listing bool
	// merging says that the files of other shards were read.
	merging bool
	// damaged says that the results have a line that is no row.
	damaged bool
	stored  rowIndex
	journal journalIndex
	// forget has the tasks whose records are no longer true, and that the journal does not yet say so of.
	forget []fingerprint
	// spent is what earlier runs used.
	spent agent.Usage
}

// state is what is known of one task.
type state struct {
	// row is the task's last row, if that is still true.
	row     *storedRow
	history *history
	// basis is a fingerprint of the tasks that it needs, directly or not, or zero if it needs none.
	basis fingerprint
	// pending says that a task has to run, or that one which a forEach line stands for has to.
	pending bool
	// provisional says that the row and the history hold only if the basis is the same at the task's turn.
	provisional bool
	// failedBefore says that the task had a row that is not completed, and is still expected to start.
	failedBefore bool
}

func (p *plan) done(i int32) bool { return p.states[i].row != nil && p.states[i].row.completed }

// final reports whether a task is done whatever becomes of those that it needs.
func (p *plan) final(i int32) bool { return p.done(i) && !p.states[i].provisional }

func (p *plan) completed(i int32) bool { return p.done(i) || p.rowless(i) }

// rowless reports whether a task completed and lost only its row. Its records give its result again without a step.
func (p *plan) rowless(i int32) bool {
	history := p.states[i].history
	return !p.done(i) && history != nil && history.progress.Completed()
}

func (p *plan) resultOf(i int32) (agent.Result, error) {
	if p.rowless(i) {
		return *p.states[i].history.progress.Result, nil
	}
	row, err := p.states[i].row.read()
	return row.Result, err
}

// inOrder yields the tasks in manifest order, with those of a forEach line in its place.
func (p *plan) inOrder(yield func(int32) bool) {
	for i := range int32(len(p.entries)) {
		if p.entries[i].element != nil {
			return // They come after all the lines.
		}
		for _, task := range p.tasksOf(i) {
			if !yield(task) {
				return
			}
		}
	}
}

// selected counts the tasks that are not left out.
func (p *plan) selected() (count int) {
	for i := range p.inOrder {
		if p.entries[i].choice != leftOut {
			count++
		}
	}
	return count
}

func blankPlan(m *Manifest) *plan {
	return &plan{
		Manifest: m.clone(), states: make([]state, len(m.entries)), expanded: map[int32][]int32{},
		stored: newRowIndex(),
	}
}

// newPlan reads what earlier runs left. The caller closes the files of p.stored.
func newPlan(m *Manifest, results string, resume bool) (*plan, error) {
	p := blankPlan(m)
	p.restartChosen = !resume
	if resume || !m.selection.isAll() {
		if err := p.read(results); err != nil {
			p.stored.closeFiles()
			return nil, err
		}
	}
	p.decideAll()
	return p, nil
}

func (p *plan) read(results string) error {
	finished := map[fingerprint]bool{}
	var rowsSpent agent.Usage
	var rowsShard Shard
	var err error
	p.damaged, err = p.stored.add(results, inResults, func(row *Row) {
		f, _ := parseFingerprint(row.Fingerprint)
		finished[f] = row.Completed()
		rowsShard = row.Shard.Shard
		if row.Completed() {
			rowsSpent.Add(row.Usage)
		}
	})
	missing := errors.Is(err, fs.ErrNotExist)
	if missing && p.restartChosen {
		return nil
	}
	if err := ifPresent(err); err != nil {
		return err
	}
	p.journal, err = indexJournal(journalPath(results), func(f fingerprint) bool { return !finished[f] })
	if err != nil {
		return err
	}
	if missing && len(p.journal.histories) > 0 {
		return hint.Wrap(fmt.Errorf("%s is missing, but its journal has the steps of tasks that ran", results),
			"put the results back beside %s; or leave out --resume to run every task again", journalPath(results))
	}
	if _, err := p.stored.add(results+staleSuffix, inStale, func(*Row) {}); ifPresent(err) != nil {
		return err
	}
	p.resumed = true
	if p.restartChosen {
		return nil
	}
	// The journal also has the tasks that changed since, but it may have been removed.
	p.spent = p.journal.spent
	if rowsSpent.TotalTokens > p.spent.TotalTokens {
		p.spent = rowsSpent
	}
	return p.readSiblings(results, missing, rowsShard)
}

// decideAll decides each task after those that it needs.
func (p *plan) decideAll() {
	// Each task takes the rows under its own name first, so that the rest can be offered under other names.
	var found [][]*storedRow
	p.recallSpellings()
	if len(p.stored.byFingerprint) > 0 {
		found = make([][]*storedRow, len(p.entries))
		for i := range p.entries {
			found[i] = p.stored.take(nil, p.entries[i].identity)
		}
	}
	order, _ := p.needsFirst()
	for _, i := range order {
		var rows []*storedRow
		if found != nil {
			rows = found[i]
		}
		p.decide(i, rows)
		if p.entries[i].forEach {
			p.decideLine(i)
		}
	}
}

// decideLine expands a forEach line if its list is known. A fault in the list is reported when the line's turn comes.
func (p *plan) decideLine(i int32) {
	source := p.entries[i].needs[0]
	known := !slices.ContainsFunc(p.tasksOf(source), func(task int32) bool { return !p.completed(task) })
	if !known || p.expand(i) != nil {
		return
	}
	if row := p.states[i].row; row != nil {
		row.fate = outdated // It says that the list could not be read.
	}
	p.states[i].row = nil
	// The task with the list may yet run again.
	if p.states[source].pending {
		p.states[i].provisional = true
		for _, task := range p.expanded[i] {
			s := &p.states[task]
			s.provisional = s.row != nil || s.history != nil
			s.pending = p.entries[task].choice != leftOut
		}
	}
	p.states[i].pending = p.states[i].provisional ||
		slices.ContainsFunc(p.expanded[i], func(e int32) bool { return p.states[e].pending })
}

// decide settles which row and which records of a task are still true. Found are the rows under its own name.
func (p *plan) decide(i int32, found []*storedRow) {
	e := &p.entries[i]
	s := &p.states[i]
	s.basis = p.basisOf(i)
	restart := p.restartChosen && e.choice == chosen && !p.listing
	// A task starts afresh when one that it needs runs again.
	afresh, provisional := p.needsVerdict(e)
	afresh = afresh || restart

	candidates := p.candidatesFor(i, found)
	for _, row := range candidates {
		if !afresh && p.isTrue(row, i) && (s.row == nil || row.betterThan(s.row)) {
			s.row = row
		}
	}
	for _, row := range candidates {
		switch {
		case row == s.row:
			row.fate = kept
		case !row.completed:
			row.fate = outdated
			s.failedBefore = true
		case restart, p.done(i) && row.basis == s.row.basis:
			row.fate = superseded
		}
	}
	// The row may be from before the schema's keys were reordered, and the journal knows it by that name.
	if s.row != nil && s.row.fingerprint != (fingerprint{}) && !s.row.renamed {
		e.fingerprint = s.row.fingerprint
	}
	if !p.done(i) {
		p.decideHistory(i, afresh, len(candidates) > 0)
	}
	s.provisional = provisional && (s.row != nil || s.history != nil)
	s.pending = (s.provisional || !p.completed(i)) && e.choice != leftOut && !p.listing
}

func (p *plan) decideHistory(i int32, afresh, hadRows bool) {
	e := &p.entries[i]
	s := &p.states[i]
	history := p.journal.take(e.identity)
	if history != nil {
		e.fingerprint = history.task
	}
	switch {
	case history == nil:
		// The records of a completed task are not indexed.
		afresh = hadRows && s.row == nil
	case history.basis != (fingerprint{}) && history.basis != s.basis:
		afresh = true
	case history.progress.Completed() && history.settled && !p.damaged:
		afresh = true // Someone removed its row to have it run again.
	}
	if afresh {
		p.forget = append(p.forget, e.fingerprint)
	} else {
		s.history = history
	}
}

func (p *plan) candidatesFor(i int32, rows []*storedRow) []*storedRow {
	e := &p.entries[i]
	if len(p.stored.byID) > 0 && e.repeat <= 1 {
		rows = appendChain(rows, p.stored.byID[e.id])
	}
	if len(rows) > 0 || !e.named || len(p.stored.byFingerprint) == 0 {
		return rows
	}
	// Giving a finished task an id, so that another can need it, does not change it.
	rows = p.stored.take(nil, p.hasher.repeated(p.hasher.content(p.item(int(i))), e.repeat))
	rows = slices.DeleteFunc(rows, func(row *storedRow) bool { return !row.completed })
	for _, row := range rows {
		row.renamed = true
	}
	return rows
}

// isTrue reports whether a row came from the same earlier tasks as those that task i needs now.
func (p *plan) isTrue(row *storedRow, i int32) bool {
	if row.basis != (fingerprint{}) && row.basis != p.states[i].basis {
		return false
	}
	if row.place == inResults {
		// With no basis to compare, it may have come from another version of a task that was brought back.
		broughtBack := func(need *storedRow) bool { return need.place == inStale }
		return row.basis != (fingerprint{}) || !p.anyNeed(i, broughtBack)
	}
	ranSince := func(need *storedRow) bool { return need.completed && need.startedAt > row.startedAt }
	return row.completed && !p.anyNeed(i, ranSince)
}

func (p *plan) anyNeed(i int32, test func(*storedRow) bool) bool {
	for _, need := range p.entries[i].needs {
		for _, task := range p.tasksOf(need) {
			if row := p.states[task].row; row != nil && test(row) {
				return true
			}
		}
	}
	return false
}

// betterThan compares two rows of one task. In the results the later one counts, whatever its status.
func (s *storedRow) betterThan(other *storedRow) bool {
	if s.place == inResults && other.place == inResults {
		return s.at.Offset > other.at.Offset
	}
	if s.completed != other.completed {
		return s.completed
	}
	return cmp.Or(cmp.Compare(other.place, s.place), cmp.Compare(s.startedAt, other.startedAt)) > 0
}

func (p *plan) started(i int32) bool {
	s := &p.states[i]
	return s.row != nil || s.history != nil || s.failedBefore
}

// inputsFrom is tasksOf, but a forEach line that never started stands for itself, even if its list is known.
func (p *plan) inputsFrom(need int32) []int32 {
	tasks := p.tasksOf(need)
	if len(tasks) > 0 && !slices.ContainsFunc(tasks, p.started) {
		return []int32{need}
	}
	return tasks
}

func (p *plan) basisOf(i int32) fingerprint {
	var basis fingerprint
	for _, need := range p.entries[i].needs {
		for _, task := range p.inputsFrom(need) {
			if p.entries[i].always && !p.completed(task) {
				p.hasher.add(string(p.entries[task].sorted[:]), "not completed", strconv.FormatBool(p.started(task)))
			} else {
				p.hasher.add(string(p.entries[task].sorted[:]), string(p.states[task].basis[:]))
			}
			basis.mix(p.hasher.sum())
		}
	}
	// A forEach line with an empty list is a need too.
	if len(p.entries[i].needs) > 0 {
		basis[0] |= 1
	}
	return basis
}
