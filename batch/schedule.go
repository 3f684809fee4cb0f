package batch

import "container/heap"

// schedule hands out tasks whose needs are met, the earliest in the manifest first.
type schedule struct {
	dependants graph
	// waiting counts each task's unmet needs, and is negative once it is handed out or skipped.
	waiting []int32
	// cursor is the first task not yet looked at. Those that it passed and that
	// became ready later are in released.
	cursor   int32
	released indexHeap
}

func newSchedule(p *plan) *schedule {
	s := &schedule{dependants: p.dependants(), waiting: make([]int32, len(p.entries))}
	for i := range p.entries {
		for _, need := range p.entries[i].needs {
			if !p.done(int(need)) {
				s.waiting[i]++
			}
		}
		if p.done(i) {
			s.waiting[i] = -1
		}
	}
	return s
}

// ready reports whether next has a task to give.
func (s *schedule) ready() bool {
	for int(s.cursor) < len(s.waiting) && s.waiting[s.cursor] != 0 {
		s.cursor++
	}
	return len(s.released) > 0 || int(s.cursor) < len(s.waiting)
}

func (s *schedule) next() int {
	i := s.cursor
	if len(s.released) > 0 {
		i = heap.Pop(&s.released).(int32)
	}
	s.waiting[i] = -1
	return int(i)
}

func (s *schedule) completed(i int) {
	for _, d := range s.dependants.of(int32(i)) {
		if s.waiting[d]--; s.waiting[d] == 0 && d < s.cursor {
			heap.Push(&s.released, d)
		}
	}
}

// abandon gives up on the tasks that need i, directly or not, and counts them.
func (s *schedule) abandon(i int) (count int) {
	downstream(s.dependants, []int32{int32(i)}, func(d int32) bool {
		if s.waiting[d] < 0 {
			return false
		}
		s.waiting[d] = -1
		count++
		return true
	})
	return count
}

type indexHeap []int32

func (h indexHeap) Len() int           { return len(h) }
func (h indexHeap) Less(a, b int) bool { return h[a] < h[b] }
func (h indexHeap) Swap(a, b int)      { h[a], h[b] = h[b], h[a] }
func (h *indexHeap) Push(i any)        { *h = append(*h, i.(int32)) }

func (h *indexHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
