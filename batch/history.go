package batch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
)

// history is what the journal holds of one task.
type history struct {
	task fingerprint
	// label is zero in a journal of the first release. Opening is then the start of the task's text.
	label   Label
	opening string
	basis   fingerprint

	// records has those that a run needs, and count also counts those before a summary.
	records  []durable.Span
	count    int
	progress agent.Progress
	// settled is true if a Settled line follows the records.
	settled bool
	ticket  ticket
	// foreign is the path of another shard's journal, if the records are there.
	foreign string
}

func (h *history) add(line journalLine, at durable.Span) {
	if line.Ticket != nil {
		h.ticket = ticket{name: *line.Ticket}
		return
	}
	if line.Label != nil {
		h.label = *line.Label
		h.basis, _ = parseFingerprint(h.label.Basis)
	}
	if h.label.ID == "" {
		h.opening = cmp.Or(h.opening, openingOf(*line.Record))
	}
	if line.Record.Supersedes() {
		h.records = nil
	}
	h.records = append(h.records, at)
	h.count++
	h.progress.Add(*line.Record)
	h.settled = false
	h.ticket.records++
}

// journalIndex is what a resume needs of a journal.
type journalIndex struct {
	histories map[fingerprint]*history
	// bySorted leads from a sorted fingerprint to that of the task's records, where the two differ.
	bySorted map[fingerprint]fingerprint
	// last opened the last run, and merging says that the run did not end.
	last    *runStart
	merging bool
	// extent is the last that the journal gives.
	extent Extent
	// schemas has those that a journal of the first release shows, as they were spelt then.
	schemas map[string]bool
	// spent is the usage in all records.
	spent agent.Usage
}

// indexJournal finds the records of the wanted tasks. It checks every line, and adds up what was spent.
func indexJournal(path string, wanted func(fingerprint) bool) (journalIndex, error) {
	x := newJournalIndex()
	err := scanJournal(path, func(entry JournalEntry) error {
		if !gjson.ValidBytes(entry.line.Text) {
			return errDamaged
		}
		x.addUsage(entry.line.Text)
		x.findSchema(entry)
		return x.add(entry, wanted)
	})
	return x, err
}

func newJournalIndex() journalIndex {
	return journalIndex{histories: map[fingerprint]*history{}, bySorted: map[fingerprint]fingerprint{}}
}

func (x *journalIndex) add(entry JournalEntry, wanted func(fingerprint) bool) error {
	task, isTask := parseFingerprint(string(entry.Fingerprint))
	if isTask && !wanted(task) {
		return nil
	}
	line, err := entry.decode()
	switch {
	case err != nil:
		return err
	case line.Start != nil:
		x.last = line.Start
		x.extent = line.Start.Extent
		x.merging = line.Start.Merging
	case line.Grown != nil:
		x.extent = *line.Grown
	case line.Settled:
		x.merging = false
		for _, h := range x.histories {
			h.settled = true
		}
	case !isTask:
	case line.Record == nil && line.Ticket == nil:
		delete(x.histories, task)
	default:
		h := x.histories[task]
		if h == nil {
			h = &history{task: task}
		}
		h.add(line, entry.line.Span)
		x.put(h)
	}
	return nil
}

// addUsage leaves out a subagent's, which is also in the result of the call that started it.
func (x *journalIndex) addUsage(line []byte) {
	// An end has only the sum of the others.
	if !bytes.Contains(line, []byte(`"usage"`)) || bytes.Contains(line, []byte(`"record":{"kind":"end",`)) {
		return
	}
	var brief struct {
		Record struct {
			Child string      `json:"child"`
			Usage agent.Usage `json:"usage"`
		} `json:"record"`
	}
	if !decodeQuickly(line, &brief) {
		_ = json.Unmarshal(line, &brief) // The line is valid JSON.
	}
	if brief.Record.Child == "" {
		x.spent.Add(brief.Record.Usage)
	}
}

func (x *journalIndex) put(h *history) {
	x.histories[h.task] = h
	if sorted, ok := parseFingerprint(h.label.SortedFingerprint); ok {
		x.bySorted[sorted] = h.task
	}
}

// take removes a task's history from the index, and returns it or nil.
func (x *journalIndex) take(id identity) *history {
	if len(x.histories) == 0 {
		return nil
	}
	h := cmp.Or(x.histories[id.fingerprint], x.histories[id.sorted], x.histories[x.bySorted[id.sorted]])
	if h != nil {
		delete(x.histories, h.task)
	}
	return h
}

// Gist is a little of a row.
type Gist struct {
	ID, Fingerprint string
	Status          agent.Status
}

// Survey reads the journal beside a results file that has these rows. It returns the size of the
// batch, and a row for each task that has steps after its last ending, or an ending but no row.
// Unless the batch is still running, those are the tasks that a crash cut off.
func Survey(results string, rows iter.Seq[Gist]) (Extent, []Row, error) {
	completed := map[fingerprint]bool{}
	// ids has those of the other rows.
	ids := map[fingerprint]string{}
	for row := range rows {
		f, _ := parseFingerprint(row.Fingerprint)
		completed[f] = row.Status == agent.Completed
		if !completed[f] {
			ids[f] = row.ID
		}
	}
	x := newJournalIndex()
	wanted := func(f fingerprint) bool { return !completed[f] }
	err := scanJournal(journalPath(results), func(entry JournalEntry) error { return x.add(entry, wanted) })
	var cutOff []*history
	for _, h := range x.histories {
		// A settled task has ended in an earlier run. With no row, it has left the manifest or had its row removed.
		if !h.settled && len(h.records) > 0 && (h.progress.Result == nil || ids[h.task] == "") {
			cutOff = append(cutOff, h)
		}
	}
	slices.SortFunc(cutOff, func(a, b *history) int { return cmp.Compare(a.records[0].Offset, b.records[0].Offset) })
	var unfinished []Row
	names := unlabelledNames{results: results}
	for _, h := range cutOff {
		id := cmp.Or(h.label.ID, ids[h.task])
		if id == "" {
			id = names.of(h.task.String(), h.opening)
		}
		unfinished = append(unfinished, h.row(id))
	}
	return x.extent, unfinished, err
}

func (h *history) row(id string) Row {
	row := Row{ID: id, Repeat: h.label.Repeat, Version: rowVersion}
	row.Match = Match{h.task.String(), h.label.SortedFingerprint, h.label.Basis}
	if h.progress.Result != nil {
		row.Result = *h.progress.Result
		return row
	}
	reason := "the run was cut off"
	if h.progress.Running != "" {
		reason += " during `" + h.progress.Running + "`"
	}
	row.Result = h.progress.Count(agent.Result{Status: agent.Interrupted, Error: reason})
	return row
}
