package batch

import (
	"cmp"
	"container/heap"

	"autoclaw/agent"
)

// schedule hands out the entries whose needs have ended, the earliest in the manifest first.
type schedule struct {
	plan       *plan
	dependants graph
	// waiting counts each line's needs that have not ended. It is negative once the line is ready or will not run.
	waiting []int32
	// open has the forEach lines whose tasks have not all ended.
	open  map[int32]*openLine
	ready readyHeap
	// onAbandon is told of each task that will now never start, before those that need it.
	onAbandon func(task int32)
}

type openLine struct {
	left    int
	verdict verdict
}

// verdict is what a task's ending means for those that need it. The greater of two is the worse.
type verdict uint8

const (
	passed verdict = iota
	// failed lets only the tasks with "always" start.
	failed
	// paused lets none start, since the task has not really ended.
	paused
)

func verdictOf(status agent.Status) verdict {
	switch status {
	case agent.Completed:
		return passed
	case agent.Waiting:
		return paused
	}
	return failed
}

func newSchedule(p *plan, onAbandon func(task int32)) *schedule {
	lines := len(p.entries)
	for _, elements := range p.expanded {
		lines -= len(elements)
	}
	s := &schedule{
		plan: p, dependants: dependantsOf(p.entries[:lines]), waiting: make([]int32, lines),
		open: map[int32]*openLine{}, onAbandon: onAbandon,
	}
	for i := range int32(lines) {
		for _, need := range p.entries[i].needs {
			if !p.final(need) {
				s.waiting[i]++
			}
		}
		if p.final(i) || p.entries[i].choice == leftOut {
			s.waiting[i] = -1
		} else if s.waiting[i] == 0 {
			s.release(i)
		}
	}
	return s
}

func (s *schedule) release(i int32) {
	rank := i
	if element := s.plan.entries[i].element; element != nil {
		rank = element.line
	} else {
		s.waiting[i] = -1
	}
	heap.Push(&s.ready, readyEntry{rank, i})
}

// next removes the entry whose turn it is. There must be one.
func (s *schedule) next() int32 { return heap.Pop(&s.ready).(readyEntry).index }

// start releases the tasks of a forEach line that has been expanded.
func (s *schedule) start(line int32) {
	elements := s.plan.expanded[line]
	open := &openLine{}
	partial := false
	for _, i := range elements {
		switch {
		case s.plan.final(i):
		case s.plan.entries[i].choice == leftOut:
			partial = true
		default:
			open.left++
			s.release(i)
		}
	}
	s.open[line] = open
	if partial {
		s.leaveOutDependants(line)
	}
	if open.left == 0 {
		s.ended(line, passed)
	}
}

// leaveOutDependants is for a line that a selection runs only a part of.
func (s *schedule) leaveOutDependants(line int32) {
	for _, d := range s.dependants.of(line) {
		if s.waiting[d] >= 0 {
			s.waiting[d] = -1
			s.plan.entries[d].choice = leftOut
			s.leaveOutDependants(d)
		}
	}
}

// ended releases the tasks that waited for i, and counts those that will now never start.
func (s *schedule) ended(i int32, v verdict) (abandoned int) {
	if element := s.plan.entries[i].element; element != nil {
		open := s.open[element.line]
		open.left--
		open.verdict = max(open.verdict, v)
		if open.left > 0 {
			return 0
		}
		return s.ended(element.line, open.verdict)
	}
	for _, d := range s.dependants.of(i) {
		e := &s.plan.entries[d]
		hasNoList := e.forEach && e.needs[0] == i
		switch {
		case s.waiting[d] < 0:
		case v == paused, v == failed && (!e.always || hasNoList):
			s.waiting[d] = -1
			s.onAbandon(d)
			for _, task := range s.plan.tasksOf(d) {
				s.onAbandon(task)
				if !s.plan.done(task) {
					abandoned++
				}
			}
			abandoned += s.ended(d, v)
		case s.waiting[d] == 1:
			s.release(d)
		default:
			s.waiting[d]--
		}
	}
	return abandoned
}

// readyEntry ranks a task by its line.
type readyEntry struct{ line, index int32 }

type readyHeap []readyEntry

func (h readyHeap) Len() int      { return len(h) }
func (h readyHeap) Swap(a, b int) { h[a], h[b] = h[b], h[a] }
func (h *readyHeap) Push(e any)   { *h = append(*h, e.(readyEntry)) }

func (h readyHeap) Less(a, b int) bool {
	return cmp.Or(h[a].line-h[b].line, h[a].index-h[b].index) < 0
}

func (h *readyHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
