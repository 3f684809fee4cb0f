// Package report merges a batch's results files, and writes them as JSON Lines,
// JUnit XML or one self-contained web page.
package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/batch"
)

// maxMissing bounds the gaps that are listed for one file or batch.
const maxMissing = 100

// Report is the merged rows of some results files. It reads them from the files as they are needed, until Close.
type Report struct {
	// Title names the files.
	Title   string
	Summary batch.Summary
	// Gaps says what is known to be absent: a shard's file, or a row that is torn.
	Gaps []string
	// Running says that a process is still at work on one of the files.
	Running bool
	// Manifests are the manifests or tables that the rows came from, as far as the journals say.
	Manifests []string

	paths   []string
	listing batch.Listing
	tasks   []task
	err     error
	sums    sums
	// counts has the rows by status.
	counts map[agent.Status]int
	// unattempted has the ids of the tasks with no row, if the manifest was at hand.
	unattempted []string
	// isTable says that the tasks are the rows of a table. Only the manifest or a journal makes that known.
	isTable, kindIsKnown bool
}

// Close closes the results files.
func (r *Report) Close() { r.listing.Close() }

// OK reports whether every task is there, and completed.
func (r *Report) OK() bool { return r.Summary.OK() && len(r.Gaps) == 0 }

// Load merges results files. Shards' rows go back into manifest order, and of a
// task's rows the last counts.
func Load(paths ...string) (*Report, error) {
	r := &Report{paths: paths}
	if err := r.merge(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Report) merge() error {
	var batches []*family
	for _, path := range r.paths {
		name, index, sharded := batch.ShardOfPath(filepath.Base(path))
		at := slices.IndexFunc(batches, func(f *family) bool { return f.name == name })
		if at < 0 {
			at = len(batches)
			batches = append(batches, &family{name: name, shards: map[int]bool{}, added: map[batch.Shard]int{}})
		}
		if sharded {
			batches[at].saw(batch.Shard{Index: index})
		}
		if err := r.read(path, batches[at]); err != nil {
			return err
		}
	}
	var names []string
	var unattempted, dependants int
	for i, f := range joinRenamedShards(batches) {
		names = append(names, f.name)
		f.rows = latest(f.rows)
		slices.SortStableFunc(f.rows, func(a, b task) int { return cmp.Compare(a.position, b.position) })
		if i == 0 {
			r.tasks = f.rows
		} else {
			r.tasks = append(r.tasks, f.rows...)
		}
		r.Gaps = append(r.Gaps, f.gaps()...)
		unattempted += max(f.total()-len(f.rows), 0)
		dependants += f.dependants
	}
	r.Title = strings.Join(names, ", ")
	if len(names) > 1 {
		r.tasks = latest(r.tasks)
	}
	// The rows of one file, each of another task, were summed up as they were read.
	if len(r.paths) > 1 || len(r.tasks) != r.sums.rows {
		r.sums = sums{}
		for row := range r.Rows() {
			r.sums.add(row)
		}
	}
	r.Summary = r.sums.tally.Summary(len(r.tasks) + unattempted)
	r.Summary.Dependants = min(dependants, unattempted)
	r.Summary.DurationMs = r.sums.busy.total().Milliseconds()
	r.counts = r.Summary.Counts
	return r.err
}

// OfRun returns the report of the run that gave summary. A shard's covers its own tasks.
func OfRun(m *batch.Manifest, summary batch.Summary) (*Report, error) {
	r := &Report{
		Title: filepath.Base(summary.Results), Summary: summary, paths: []string{summary.Results},
		tasks: make([]task, 0, m.Len()), counts: map[agent.Status]int{}, isTable: m.IsTable(), kindIsKnown: true,
	}
	err := r.listing.Tasks(m, summary.Results, func(listed batch.ListedTask) {
		r.tasks = append(r.tasks, task{id: listed.ID, read: listed.Row, leftOut: !listed.Selected})
	})
	var busy busyTime
	for i := range r.tasks {
		t := &r.tasks[i]
		if t.leftOut {
			continue
		}
		row := r.row(i)
		t.describe(row)
		if t.hasRow() {
			busy.add(row)
			r.counts[row.Status]++
		} else {
			r.unattempted = append(r.unattempted, t.id)
		}
	}
	r.Summary.DurationMs = busy.total().Milliseconds()
	if err = cmp.Or(err, r.err); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// sums adds rows up.
type sums struct {
	rows  int
	tally batch.Tally
	busy  busyTime
}

func (s *sums) add(row *batch.Row) {
	s.rows++
	s.tally.Add(row)
	s.busy.add(row)
}

// family is the files of one batch.
type family struct {
	name string
	rows []task
	// dependants counts the tasks that never started because one that they need failed.
	dependants int
	// tasks is the size of the manifest, or 0 if no file says.
	tasks int
	// added has, for each file's shard, the tasks that its forEach lines made, less those lines.
	added  map[batch.Shard]int
	shards map[int]bool
	// counts has each number of shards that a file gave: one, if they agree.
	counts []int
	last   int
}

func (f *family) saw(shard batch.Shard) {
	f.shards[shard.Index] = true
	f.last = max(f.last, shard.Index, shard.Count-1)
	if shard.Count > 0 && !slices.Contains(f.counts, shard.Count) {
		f.counts = append(f.counts, shard.Count)
	}
}

func (f *family) add(row *batch.Row, again batch.LazyRow) {
	t := task{read: again}
	t.describe(row)
	f.rows = append(f.rows, t)
}

func (r *Report) read(path string, f *family) error {
	first := len(f.rows)
	damaged, err := r.listing.Rows(path, func(row *batch.Row, again batch.LazyRow) {
		if row.Shard.Count > 0 {
			f.saw(row.Shard.Shard)
			f.tasks = max(f.tasks, row.Shard.Tasks)
		}
		f.add(row, again)
		r.sums.add(row)
	})
	if err != nil {
		return err
	}
	for _, line := range damaged[:min(len(damaged), maxMissing)] {
		r.Gaps = append(r.Gaps, fmt.Sprintf("%s:%d: skipped a line that is not a whole row", path, line))
	}
	// The journal is private to whoever ran the batch, and the rows stand without it.
	extent, cutOff, _ := batch.Survey(path, func(yield func(batch.Gist) bool) {
		for _, t := range f.rows[first:] {
			if !yield(batch.Gist{ID: t.id, Fingerprint: t.fingerprint, Status: t.status.Value()}) {
				return
			}
		}
	})
	if batch.Running(path) {
		r.Running = true
	} else {
		for _, row := range cutOff {
			f.add(&row, func() (batch.Row, error) { return row, nil })
			r.sums.add(&row)
		}
	}
	if manifest := extent.Manifest; filepath.IsAbs(manifest) {
		r.Manifests = append(r.Manifests, manifest)
	} else if manifest != "" {
		r.Manifests = append(r.Manifests, filepath.Join(filepath.Dir(path), manifest))
	}
	r.isTable = r.isTable || extent.Table
	r.kindIsKnown = r.kindIsKnown || extent.Selected > 0
	f.added[*cmp.Or(extent.Shard, &batch.Shard{})] = extent.Added
	f.tasks = max(f.tasks, extent.Tasks)
	f.dependants += extent.Dependants
	if extent.Shard != nil {
		f.saw(*extent.Shard)
	}
	return nil
}

// joinRenamedShards merges families that are different shards of the same size of batch.
func joinRenamedShards(all []*family) (joined []*family) {
	for _, f := range all {
		at := slices.IndexFunc(joined, func(other *family) bool {
			for index := range f.shards {
				if other.shards[index] {
					return false
				}
			}
			return len(f.counts) == 1 && slices.Equal(f.counts, other.counts) && f.tasks == other.tasks
		})
		if at < 0 {
			joined = append(joined, f)
			continue
		}
		maps.Copy(joined[at].added, f.added)
		joined[at].rows = append(joined[at].rows, f.rows...)
		joined[at].dependants += f.dependants
		for index := range f.shards {
			joined[at].shards[index] = true
		}
	}
	return joined
}

// wholeCount returns a number of shards of which every journal was read, or 0.
func (f *family) wholeCount() int {
	files := map[int]int{}
	for shard := range f.added {
		files[shard.Count]++
	}
	for _, count := range f.counts {
		if files[count] == count {
			return count
		}
	}
	return 0
}

// total is the number of tasks, as far as the files say.
func (f *family) total() int {
	total := f.tasks
	whole := f.wholeCount()
	for shard, added := range f.added {
		if whole == 0 || shard.Count == whole {
			total += added
		}
	}
	return total
}

func (f *family) gaps() (gaps []string) {
	if len(f.counts) > 1 && f.wholeCount() > 0 && len(f.rows) == f.total() {
		return nil // The batch was resumed with another number of shards, and every task is here.
	}
	if len(f.counts) > 1 {
		return []string{fmt.Sprintf("%s: the files come from runs with different numbers of shards %v", f.name,
			f.counts)}
	}
	for index := 0; len(f.shards) > 0 && index <= f.last && len(gaps) < maxMissing; index++ {
		if !f.shards[index] {
			gaps = append(gaps, fmt.Sprintf("shard %d of %d is missing (%s)", index, f.last+1,
				batch.Shard{Index: index}.Path(f.name)))
		}
	}
	return gaps
}

// WriteResults writes the rows as a results file. Once no shard is missing, that
// is the file which an unsharded run leaves.
func (r *Report) WriteResults(w io.Writer) error {
	out := bufio.NewWriter(w)
	whole := len(r.Gaps) == 0 && r.Summary.Unattempted == 0
	for row := range r.Rows() {
		if whole {
			row.Shard = batch.Placement{}
		}
		line, err := row.Line()
		if err == nil {
			_, err = out.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return r.flush(out)
}
