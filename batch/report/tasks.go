package report

import (
	"bufio"
	"cmp"
	"iter"
	"slices"
	"time"
	"unique"

	"autoclaw/agent"
	"autoclaw/batch"
)

// task is what a report keeps of a row. The rest is read again from its file by each writer.
type task struct {
	id, fingerprint string
	read            batch.LazyRow
	status          unique.Handle[agent.Status]
	// position is the task's place in a sharded manifest.
	position, steps int32
	// leftOut is for a task that the run's selection does not have.
	leftOut bool
}

func (t *task) describe(row *batch.Row) {
	t.id = row.ID
	t.fingerprint = row.Fingerprint
	t.status = unique.Make(row.Status)
	t.position = int32(row.Shard.Position)
	t.steps = int32(row.Steps)
}

// hasRow is false for a task that never started, or that does not count.
func (t *task) hasRow() bool { return !t.leftOut && t.status.Value() != "" }

// Rows yields the rows in order, and stops early if one cannot be read; see [Report.Err].
func (r *Report) Rows() iter.Seq[*batch.Row] { return r.rowsOf((*task).hasRow) }

// everyTask has a row for each task, selected or not. One that never ran has no status.
func (r *Report) everyTask() iter.Seq[*batch.Row] { return r.rowsOf(func(*task) bool { return true }) }

// Interrupted yields the rows of the tasks that were cut off.
func (r *Report) Interrupted() iter.Seq[*batch.Row] {
	return r.rowsOf(func(t *task) bool { return t.hasRow() && t.status.Value() == agent.Interrupted })
}

func (r *Report) rowsOf(wanted func(*task) bool) iter.Seq[*batch.Row] {
	return func(yield func(*batch.Row) bool) {
		for i := range r.tasks {
			if !wanted(&r.tasks[i]) {
				continue
			}
			if row := r.row(i); r.err != nil || !yield(row) {
				return
			}
		}
	}
}

func (r *Report) row(i int) *batch.Row {
	row, err := r.tasks[i].read()
	r.err = cmp.Or(r.err, err)
	return &row
}

// Err returns the first failure to read a row again.
func (r *Report) Err() error { return r.err }

func (r *Report) flush(out *bufio.Writer) error { return cmp.Or(r.err, out.Flush()) }

// latest keeps each task's last row, in the place of its first. Rows with one id
// but different fingerprints are different tasks: two manifests both have a task-1.
func latest(tasks []task) []task {
	kept := tasks[:0]
	first := make(map[string]int32, len(tasks))
	namesakes := map[[2]string]int32{}
	for _, t := range tasks {
		place, seen := first[t.id]
		if !seen {
			first[t.id] = int32(len(kept))
		} else if theirs := kept[place].fingerprint; theirs != t.fingerprint && theirs != "" && t.fingerprint != "" {
			key := [2]string{t.id, t.fingerprint}
			place, seen = namesakes[key]
			if !seen {
				namesakes[key] = int32(len(kept))
			}
		}
		if seen {
			kept[place] = t
		} else {
			kept = append(kept, t)
		}
	}
	return kept
}

// busyTime is the time during which any task ran. Rows with no start count one after another.
type busyTime struct {
	spans     [][2]int64
	undatedMs int64
}

func (b *busyTime) add(row *batch.Row) {
	if row.StartedAt.IsZero() {
		b.undatedMs += row.DurationMs
		return
	}
	start := row.StartedAt.UnixMilli()
	b.spans = append(b.spans, [2]int64{start, start + row.DurationMs})
}

func (b *busyTime) total() time.Duration {
	slices.SortFunc(b.spans, func(x, y [2]int64) int { return cmp.Compare(x[0], y[0]) })
	totalMs := b.undatedMs
	var reached int64
	for _, s := range b.spans {
		totalMs += max(s[1]-max(s[0], reached), 0)
		reached = max(reached, s[1])
	}
	return time.Duration(totalMs) * time.Millisecond
}
