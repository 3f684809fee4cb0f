package batch

import (
	"slices"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
)

// A task with "always" may have run although a need failed, and a resume tries that need
// again. If it fails again, the task's work still holds, and so does that of the tasks after
// it. Until then their work is provisional. The basis tells, since it has which needs failed.

// needsVerdict says what the needs that have yet to run mean for a task's stored work.
func (p *plan) needsVerdict(e *entry) (afresh, provisional bool) {
	for _, need := range e.needs {
		if !p.states[need].pending {
			continue
		}
		mayChange := func(task int32) bool {
			return p.states[task].pending && !(p.states[task].provisional && p.completed(task))
		}
		if e.forEach || !e.always && slices.ContainsFunc(p.tasksOf(need), mayChange) {
			return true, false
		}
		provisional = true
	}
	return false, provisional
}

// review withdraws a task's provisional work if one of its needs has come out differently.
func (r *runner) review(i int32) {
	s := &r.plan.states[i]
	if !s.provisional {
		return
	}
	basis := r.plan.basisOf(i)
	if basis == s.basis {
		return
	}
	s.basis = basis
	s.provisional = false
	for _, task := range r.plan.tasksOf(i) {
		delete(r.earlier, task)
	}
	withdraw := r.store.withdraw
	if r.plan.entries[i].forEach {
		withdraw = r.store.withdrawList
	}
	if err := withdraw(i); err != nil {
		r.fail(err)
		r.stop("an outdated row could not be set aside")
	}
}

// abandon is for a task that will not start in this run.
func (r *runner) abandon(i int32) {
	r.plan.states[i].failedBefore = false
	r.review(i)
}

// confirm is for a task whose needs will not change any more in this run. It reports whether the task is skipped.
func (r *runner) confirm(i int32) bool {
	r.review(i)
	s := &r.plan.states[i]
	if !s.provisional {
		return false
	}
	s.provisional = false
	if !r.plan.done(i) {
		return false
	}
	s.pending = false
	row, err := s.row.read()
	r.fail(err)
	r.keep(i, &row)
	return true
}

// confirmRest settles the tasks whose turn never came.
func (r *runner) confirmRest() {
	p := r.plan
	if !slices.ContainsFunc(p.states, func(s state) bool { return s.provisional }) {
		return
	}
	order, _ := p.needsFirst()
	for _, line := range order {
		if p.entries[line].element == nil {
			r.confirm(line)
			for _, i := range p.tasksOf(line) {
				r.confirm(i)
			}
		}
	}
}

// withdraw makes a task start afresh in the middle of a run.
func (s *store) withdraw(i int32) error {
	state := &s.states[i]
	stored := state.row
	state.row = nil
	state.history = nil
	s.forget = append(s.forget, s.entries[i].fingerprint)
	if err := s.updateJournal(nil); err != nil || stored == nil || !stored.completed {
		return err
	}
	err := appendToArchive(s.path, func(archive *durable.Log) error { return copyRow(archive, stored) })
	if err != nil {
		return err
	}
	if err := s.maskRow(i); err != nil {
		return err
	}
	return s.results.Sync()
}

// withdrawList undoes a forEach line's expansion. Its tasks' work waits for a new list that has them again.
func (s *store) withdrawList(line int32) (err error) {
	tasks := s.expanded[line]
	delete(s.expanded, line)
	if s.stale == nil {
		s.stale, err = durable.OpenLog(s.path+staleSuffix, 0o600, nil)
		if err != nil {
			return err
		}
	}
	var masked []int32
	for _, i := range tasks {
		e := &s.entries[i]
		old := s.states[i]
		s.states[i] = state{basis: old.basis}
		s.folders.add(s.folderOf(e.dir), -1)
		if old.history != nil {
			s.plan.journal.put(old.history)
		}
		if old.row == nil || !old.row.completed {
			continue
		}
		if err := s.moveToStale(old.row); err != nil {
			return err
		}
		masked = append(masked, i)
		old.row.fate = unmatched
		old.row.earlier = s.stored.byFingerprint[e.sorted]
		s.stored.byFingerprint[e.sorted] = old.row
		s.stored.own = append(s.stored.own, old.row)
	}
	if err := s.stale.Sync(); err != nil {
		return err
	}
	for _, i := range masked {
		if err := s.maskRow(i); err != nil {
			return err
		}
	}
	return s.results.Sync()
}

// maskRow follows a completed row with one that is not. After a crash, the first
// would hide the steps that the task takes from here on.
func (s *store) maskRow(i int32) error {
	row := s.newRow(&s.entries[i], s.item(int(i)), s.states[i].basis)
	row.Result = agent.Result{Status: agent.Interrupted, Error: "it has to run again, since a task that it needs did"}
	_, err := s.results.AppendJSON(&row)
	return err
}
