package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
)

// journalVersion is the version of journalLine's JSON form.
const journalVersion = 1

// journalLine is one line of the journal. It has a Start, Grown, Settled, or a Task
// with a Record, a Ticket or Forget.
type journalLine struct {
	Start *runStart `json:"start,omitempty"`
	// Grown follows when a forEach line has made its tasks, and ends a run that has Dependants.
	Grown *Extent `json:"grown,omitempty"`
	// Settled says that each task completed so far has its row on disk. If the
	// row is gone later, someone removed it to have the task run again.
	Settled bool `json:"settled,omitempty"`

	// Task is a fingerprint.
	Task string `json:"task,omitempty"`
	// Label goes with the first record that each run adds to a task.
	*Label
	Record *agent.Record `json:"record,omitempty"`
	// Ticket says where a Remote has the task.
	Ticket *string `json:"ticket,omitempty"`
	// Forget cancels the task's earlier records.
	Forget bool `json:"forget,omitempty"`
}

// runStart opens each run's part of the journal.
type runStart struct {
	Version       int `json:"version"`
	RecordVersion int `json:"recordVersion"`
	Extent
	// Merging says that the run takes over work from the files of other shards.
	Merging bool `json:"merging,omitempty"`
	// Spelling changes if a shard's tasks may have moved although they mean the same.
	Spelling string `json:"spelling,omitempty"`
}

// Label names a task in the journal, for as long as it has no row.
type Label struct {
	ID     string `json:"id"`
	Repeat int    `json:"repeat,omitempty"`
	// SortedFingerprint and Basis are as in [Match].
	SortedFingerprint string `json:"sortedFingerprint,omitempty"`
	Basis             string `json:"basis,omitempty"`
}

// Extent says how large a batch is, which its rows alone do not show.
type Extent struct {
	// Tasks counts those of the whole manifest, in a shard too.
	Tasks int `json:"tasks"`
	// Selected counts those that the last run had to do or skip: its share, within its Selection.
	Selected int `json:"selected,omitempty"`
	// Table says that the tasks are the rows of a table.
	Table bool `json:"table,omitempty"`
	// Manifest is the path of the manifest or table, from the folder of the results.
	Manifest string `json:"manifest,omitempty"`
	// Added is how many more there are, or fewer, by the forEach lines of this file's own shard.
	Added int    `json:"added,omitempty"`
	Shard *Shard `json:"shard,omitempty"`
	// Dependants counts the tasks that the run ended without, because one that they need did not complete.
	Dependants int `json:"dependants,omitempty"`
}

func journalPath(results string) string { return results + ".journal" }

// scanJournal calls visit for each whole line, with the fingerprint of its task if it has one. Visit
// returns errDamaged for a line that is no JSON. A journal that does not exist is empty.
func scanJournal(path string, visit func(line JournalEntry) error) error {
	err := durable.Scan(path, func(line durable.Line) error {
		entry := newJournalEntry(line)
		if entry.Fingerprint == nil {
			if !gjson.ValidBytes(line.Text) {
				return &durable.DamagedError{Path: path, Line: line.Number}
			}
			if err := checkVersions(path, gjson.GetBytes(line.Text, "start")); err != nil {
				return err
			}
		}
		err := visit(entry)
		if errors.Is(err, errDamaged) {
			return &durable.DamagedError{Path: path, Line: line.Number}
		}
		return err
	})
	if damaged, ok := errors.AsType[*durable.DamagedError](err); ok {
		return hint.Wrap(fmt.Errorf("%s:%d: the journal is damaged", path, damaged.Line),
			"a step that it recorded could be repeated. To accept that, remove the line, or the journal; "+
				"--resume still skips completed tasks")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func checkVersions(path string, start gjson.Result) error {
	if err := durable.CheckVersion(path, int(start.Get("version").Int()), journalVersion); err != nil {
		return err
	}
	return durable.CheckVersion(path, int(start.Get("recordVersion").Int()), agent.JournalVersion)
}

// errDamaged is for a line of the journal that cannot be decoded.
var errDamaged = errors.New("the line is damaged")

// JournalEntry is a line of the journal, which is decoded only on demand. It is valid until its visitor returns.
type JournalEntry struct {
	// Fingerprint is that of the task which the line is about.
	Fingerprint []byte
	line        durable.Line
}

func newJournalEntry(line durable.Line) JournalEntry {
	entry := JournalEntry{line: line}
	if rest, ok := bytes.CutPrefix(line.Text, []byte(`{"task":"`)); ok {
		entry.Fingerprint, _, _ = bytes.Cut(rest, []byte(`"`))
	} else if task := gjson.GetBytes(line.Text, "task"); task.Str != "" {
		entry.Fingerprint = []byte(task.Str) // Another program has written the line again.
	}
	return entry
}

func (e JournalEntry) decode() (journalLine, error) {
	var line journalLine
	if decodeQuickly(e.line.Text, &line) {
		return line, nil
	}
	line = journalLine{}
	if json.Unmarshal(e.line.Text, &line) != nil {
		return line, errDamaged
	}
	return line, nil
}

// Record returns the line's record, if it has one. A RecordBegin with no Child starts its task anew.
func (e JournalEntry) Record() (*agent.Record, error) {
	line, err := e.decode()
	if err != nil {
		return nil, err
	}
	return line.Record, nil
}

// TaskText returns what a task was asked to do, if the line begins one. It is far quicker than Record.
func (e JournalEntry) TaskText() (text string, begins bool) {
	// No quote stands like this inside a string, and a subagent's record has its path next.
	_, rest, begins := bytes.Cut(e.line.Text, []byte(`"record":{"kind":"begin",`))
	if !begins || bytes.HasPrefix(rest, []byte(`"child"`)) {
		return "", false
	}
	return gjson.GetBytes(e.line.Text, "record.message.text").Str, true
}

// ReadJournal calls visit for each line about a task in the journal beside a results file.
func ReadJournal(results string, visit func(JournalEntry) error) error {
	return scanJournal(journalPath(results), func(entry JournalEntry) error {
		if entry.Fingerprint == nil {
			return nil
		}
		return visit(entry)
	})
}

// taskJournal is one task's view of the journal. It lives only as long as the task's run.
type taskJournal struct {
	log     *durable.Log
	task    string
	records []durable.Span
	// label is nil once it has been written.
	label *Label
	// err is the first failure, which stops the batch as well as the task.
	err error
}

func (j *taskJournal) Load(context.Context) ([]agent.Record, error) {
	var records []agent.Record
	for _, at := range j.records {
		text, err := j.log.ReadLine(at)
		if err != nil {
			return nil, err
		}
		line := journalLine{Record: &agent.Record{}}
		if err := json.Unmarshal(text, &line); err != nil {
			return nil, err
		}
		records = append(records, *line.Record)
	}
	return records, nil
}

func (j *taskJournal) Append(_ context.Context, record agent.Record) error {
	at, err := j.log.AppendJSON(journalLine{Task: j.task, Label: j.label, Record: &record})
	if err == nil {
		j.label = nil
		j.records = append(j.records, at)
	}
	return j.noted(err)
}

func (j *taskJournal) Sync(context.Context) error { return j.noted(j.log.Sync()) }

func (j *taskJournal) noted(err error) error {
	if j.err == nil {
		j.err = err
	}
	return err
}
