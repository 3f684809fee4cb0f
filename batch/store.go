package batch

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
)

// store writes a run's files. A row that moves is on disk in its new file before it leaves the old one.
type store struct {
	*plan
	path             string
	results, journal *durable.Log
	// stale is open if it has rows, which the tasks of a forEach line may yet turn out to match.
	stale *durable.Log
	// onKeep is shown each row that is taken over from an earlier run.
	onKeep func(i int32, row *Row)
	// movedOut counts the completed rows that left the results, and movedIn those that came from other files.
	movedOut, movedIn int
}

// openStore prepares the files of a locked path.
func openStore(p *plan, path string, onKeep func(i int32, row *Row)) (*store, error) {
	s := &store{plan: p, path: path, onKeep: onKeep}
	var err error
	if p.resumed {
		err = s.resume()
	} else {
		err = s.create()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) create() (err error) {
	if err := setAside(s.path); err != nil {
		return err
	}
	s.results, err = durable.CreateLog(s.path, 0o666)
	if err != nil {
		return err
	}
	return s.openJournal()
}

func (s *store) resume() error {
	// A journal with no results beside it would stop the next resume.
	if err := touch(s.path); err != nil {
		return err
	}
	// The journal first: if the rows went first, a crash would leave records that look true.
	if err := s.openJournal(); err != nil {
		return err
	}
	if err := s.saveUnmatched(); err != nil {
		return err
	}
	if err := s.archiveSuperseded(); err != nil {
		return err
	}
	if err := s.replaceResults(s.carryOver); err != nil {
		return err
	}
	return s.tidyStale()
}

func (s *store) openJournal() (err error) {
	s.journal, err = durable.OpenLog(journalPath(s.path), 0o600, nil)
	if err != nil {
		return err
	}
	start := runStart{journalVersion, agent.JournalVersion, s.extent(), s.merging, s.spelling.optional()}
	if err := s.note(journalLine{Start: &start}); err != nil {
		return err
	}
	return s.updateJournal(slices.Collect(s.inOrder))
}

func (s *store) extent() Extent {
	extent := Extent{Tasks: s.size, Selected: s.selected(), Table: s.IsTable(), Shard: s.shard}
	extent.Manifest = s.pathFrom(s.path)
	for _, elements := range s.expanded {
		extent.Added += len(elements) - 1
	}
	return extent
}

// updateJournal writes what was decided about these tasks: it cancels the
// records that are no longer true, and copies those that another shard has.
func (s *store) updateJournal(tasks []int32) error {
	changed := len(s.forget) > 0
	for _, f := range s.forget {
		if err := s.note(journalLine{Task: f.String(), Forget: true}); err != nil {
			return err
		}
	}
	s.forget = nil
	for _, i := range tasks {
		if history := s.states[i].history; history != nil && history.foreign != "" {
			changed = true
			if err := s.copyHistory(history); err != nil {
				return err
			}
		}
	}
	if !changed {
		return nil
	}
	return s.journal.Sync()
}

func (s *store) copyHistory(history *history) error {
	theirs, err := openRows(history.foreign)
	if err != nil {
		return err
	}
	defer theirs.close()
	if err := s.note(journalLine{Task: history.task.String(), Forget: true}); err != nil {
		return err
	}
	// One write, so that no crash leaves the first records without the last.
	var lines []byte
	for _, at := range history.records {
		line, err := theirs.ReadLine(at)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	at, err := s.journal.Append(lines)
	history.records = nil
	for line := range bytes.Lines(lines) {
		history.records = append(history.records, durable.Span{Offset: at.Offset, Length: int64(len(line))})
		at.Offset += int64(len(line))
	}
	history.foreign = ""
	history.ticket = ticket{}
	return err
}

func (s *store) note(line journalLine) error {
	_, err := s.journal.AppendJSON(line)
	return err
}

// saveUnmatched moves the rows that match no task from the results to the stale
// file, so that resuming with the wrong manifest loses nothing.
func (s *store) saveUnmatched() (err error) {
	belongs := func(row *storedRow) bool { return row.place == inStale || row.fate == unmatched }
	if !slices.ContainsFunc(s.stored.own, belongs) {
		return nil
	}
	s.stale, err = durable.OpenLog(s.path+staleSuffix, 0o600, nil)
	if err != nil {
		return err
	}
	for _, row := range s.stored.own {
		if row.place == inResults && row.fate == unmatched {
			if err := s.moveToStale(row); err != nil {
				return err
			}
		}
	}
	return s.stale.Sync()
}

func (s *store) moveToStale(row *storedRow) error {
	line, err := row.file.ReadLine(row.at)
	if err != nil {
		return err
	}
	row.at, err = appendLine(s.stale, line)
	row.file = s.stale
	row.place = inStale
	if row.completed {
		s.movedOut++
	}
	return err
}

func (s *store) archiveSuperseded() error {
	if !slices.ContainsFunc(s.stored.own, func(row *storedRow) bool { return row.fate == superseded }) {
		return nil
	}
	return appendToArchive(s.path, func(archive *durable.Log) error {
		for _, row := range s.stored.own {
			if row.fate != superseded {
				continue
			}
			if err := copyRow(archive, row); err != nil {
				return err
			}
		}
		return nil
	})
}

func copyRow(to *durable.Log, row *storedRow) error {
	line, err := row.file.ReadLine(row.at)
	if err == nil {
		_, err = appendLine(to, line)
	}
	return err
}

// tidyStale removes the rows that found their tasks from the stale file. Otherwise
// removing a row from the results would not make its task run again.
func (s *store) tidyStale() error {
	var staying []*storedRow
	leaving := false
	for _, row := range s.stored.own {
		if row.place == inStale && row.fate == unmatched {
			staying = append(staying, row)
		} else if row.place == inStale {
			leaving = true
		}
	}
	s.stored.own = staying
	if !leaving {
		return nil
	}
	var err error
	s.stale, err = s.replace(s.path+staleSuffix, 0o600, s.stale, staying, nil)
	if err != nil || len(staying) > 0 {
		return err
	}
	_ = s.stale.Close()
	return durable.Remove(s.path + staleSuffix)
}

// carryOver returns a row that an earlier run left, as the results are to have it.
func (s *store) carryOver(i int32, line []byte) ([]byte, error) {
	row, _ := parseRow(line)
	if s.states[i].row.place != inResults {
		s.movedIn++
	}
	var err error
	if s.update(i, &row) {
		line, err = row.Line()
	}
	s.onKeep(i, &row)
	return line, err
}

// adopt stores what was decided about the tasks that a forEach line made during the run.
func (s *store) adopt(tasks []int32) error {
	extent := s.extent()
	if err := s.note(journalLine{Grown: &extent}); err != nil {
		return err
	}
	if err := s.updateJournal(tasks); err != nil {
		return err
	}
	for _, i := range tasks {
		stored := s.states[i].row
		if stored == nil {
			continue
		}
		line, err := stored.file.ReadLine(stored.at)
		if err != nil {
			return err
		}
		line, err = s.carryOver(i, line)
		if err != nil {
			return err
		}
		stored.at, err = appendLine(s.results, line)
		if err != nil {
			return err
		}
		stored.file = s.results
	}
	return nil
}

// update gives a kept row what can change without changing its task, and reports whether anything did.
func (s *store) update(i int32, row *Row) bool {
	want := s.newRow(&s.entries[i], s.item(int(i)), s.states[i].basis)
	if row.Fingerprint == "" {
		// There is no knowing what AutoClaw ran for this row.
		want.Fingerprint = ""
		want.SortedFingerprint = ""
		want.Basis = ""
	}
	sameMeta := bytes.Equal(row.Meta, want.Meta) || string(row.Meta) == gjson.GetBytes(want.Meta, "@ugly").Raw
	samePlace := row.ID == want.ID && row.Repeat == want.Repeat && row.Shard == want.Shard
	if sameMeta && bytes.Equal(row.MetaTypes, want.MetaTypes) && samePlace && row.Match == want.Match {
		return false
	}
	row.ID = want.ID
	row.Repeat = want.Repeat
	row.Match = want.Match
	row.Shard = want.Shard
	row.Meta = want.Meta
	row.MetaTypes = want.MetaTypes
	return true
}

// finish leaves one row for each task, in manifest order.
func (s *store) finish() error {
	if err := s.archiveSuperseded(); err != nil {
		return err
	}
	if err := s.replaceResults(nil); err != nil {
		return err
	}
	return s.tidyStale()
}

// replaceResults writes each task's row, through edit unless that is nil.
func (s *store) replaceResults(edit func(task int32, line []byte) ([]byte, error)) (err error) {
	var tasks []int32
	var rows []*storedRow
	for i := range s.inOrder {
		if row := s.states[i].row; row != nil {
			tasks = append(tasks, i)
			rows = append(rows, row)
		}
	}
	var editRow func(int, []byte) ([]byte, error)
	if edit != nil {
		editRow = func(n int, line []byte) ([]byte, error) { return edit(tasks[n], line) }
	}
	s.results, err = s.replace(s.path, 0o666, s.results, rows, editRow)
	return err
}

// replace swaps the file at path for one with these rows, or leaves it as it is. It closes old.
func (s *store) replace(path string, mode fs.FileMode, old *durable.Log, rows []*storedRow,
	edit func(n int, line []byte) ([]byte, error),
) (*durable.Log, error) {
	places := make([]durable.Span, len(rows))
	log, err := durable.ReplaceLog(path, mode, func(out io.Writer) error {
		// Windows does not replace an open file.
		defer s.stored.closeFile(path)
		if old != nil {
			defer func() { _ = old.Close() }()
		}
		var size int64
		for n, row := range rows {
			line, err := row.file.ReadLine(row.at)
			if err == nil && edit != nil {
				line, err = edit(n, line)
			}
			if err != nil {
				return err
			}
			length, err := fmt.Fprintf(out, "%s\n", bytes.TrimSuffix(line, []byte("\n")))
			if err != nil {
				return err
			}
			places[n] = durable.Span{Offset: size, Length: int64(length)}
			size += int64(length)
		}
		return nil
	})
	if err != nil {
		return old, err
	}
	for n, row := range rows {
		row.file = log
		row.at = places[n]
	}
	return log, nil
}

// close has no error to report: what had to reach the disk was synced.
func (s *store) close() {
	for _, log := range []*durable.Log{s.results, s.journal, s.stale} {
		if log != nil {
			_ = log.Close()
		}
	}
}
