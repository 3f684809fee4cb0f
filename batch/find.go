package batch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
)

// Found is a task of a batch.
type Found struct {
	// Results is the file that it belongs to.
	Results         string
	ID, Fingerprint string
	// Row is nil for a task that has begun and never ended.
	Row *Row
}

// Find returns the tasks with an id in some results files. There is one, unless
// tasks are repeated. It decodes only the lines that can be theirs.
func Find(paths []string, id string) (found []Found, err error) {
	for _, path := range paths {
		places := map[string]int{}
		err := eachLineOf(path, func(line []byte) error {
			if !hasID(line, id) {
				return nil
			}
			row, ok := parseRow(bytes.TrimPrefix(line, []byte("\uFEFF")))
			if !ok {
				return nil
			}
			task := Found{Results: path, ID: id, Fingerprint: row.Fingerprint, Row: &row}
			if i, seen := places[row.Fingerprint]; seen {
				found[i] = task
			} else {
				places[row.Fingerprint] = len(found)
				found = append(found, task)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		if len(found) == 0 {
			found = findInJournal(path, id)
		}
	}
	if len(found) == 0 {
		return nil, hint.Wrap(fmt.Errorf("no task with the id %q has begun in %s", id, strings.Join(paths, ", ")),
			`a task's id is the "id" of its row`)
	}
	return found, nil
}

// hasID reports whether the top-level "id" of a line of JSON is id.
func hasID(line []byte, id string) bool {
	// An id with no character that JSON escapes stands in the line as it is.
	escaped := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&`, r) }
	if !strings.ContainsFunc(id, escaped) && !bytes.Contains(line, []byte(id)) {
		return false
	}
	return gjson.GetBytes(line, "id").String() == id
}

func findInJournal(results, id string) (found []Found) {
	names := unlabelledNames{results: results}
	_ = eachJournalLine(results, func(line []byte) error { // Without a journal, no task has begun.
		entry := newJournalEntry(durable.Line{Text: line})
		matches := hasID(line, id)
		if _, begins := entry.TaskText(); begins && !matches && !gjson.GetBytes(line, "id").Exists() {
			record, _ := entry.Record()
			matches = record != nil && names.of(string(entry.Fingerprint), openingOf(*record)) == id
		}
		if matches {
			found = []Found{{Results: results, ID: id, Fingerprint: string(entry.Fingerprint)}}
		}
		return nil
	})
	return found
}

// eachJournalLine is for readers that pass over what they cannot use, as those of a running batch must.
func eachJournalLine(results string, visit func(line []byte) error) error {
	if resolved, err := filepath.EvalSymlinks(results); err == nil {
		results = resolved
	}
	return ifPresent(eachLineOf(journalPath(results), visit))
}

func eachLineOf(path string, visit func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return durable.EachLine(file, visit)
}

// ReadRecords returns one task's records from the journal beside the results, since it last began anew.
func ReadRecords(results, fingerprint string) (records []agent.Record, err error) {
	own := fmt.Appendf(nil, `{"task":%q`, fingerprint)
	err = eachJournalLine(results, func(encoded []byte) error {
		if !bytes.HasPrefix(encoded, own) {
			return nil
		}
		var line journalLine
		if json.Unmarshal(encoded, &line) != nil {
			return nil
		}
		if line.Forget || line.Record != nil && line.Record.Begins() {
			records = nil
		}
		if line.Record != nil {
			records = append(records, *line.Record)
		}
		return nil
	})
	return records, err
}
