package batch

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"time"

	quickjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
)

// rowVersion is the version of Row's JSON form. AutoClaw's rows have none.
const rowVersion = 1

// Row is one line of a results file.
type Row struct {
	ID string `json:"id"`
	// Repeat counts from 1 where each task ran several times.
	Repeat int `json:"repeat,omitempty"`
	agent.Result
	// StartedAt and DurationMs are those of the task's last run.
	DurationMs int64     `json:"durationMs"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	// Worker names the queue's worker that ended the task.
	Worker string `json:"worker,omitempty"`
	Match
	Meta json.RawMessage `json:"meta,omitempty"`
	// MetaTypes has the numbers and dates behind the text of Meta, if that is a workbook's row.
	MetaTypes json.RawMessage `json:"metaTypes,omitempty"`
	Shard     Placement       `json:"shard,omitzero"`
	Version   int             `json:"version,omitempty"`
}

// Match is how a resume knows whether stored work belongs to a task.
type Match struct {
	Fingerprint string `json:"fingerprint,omitempty"`
	// SortedFingerprint is set if putting the schema's keys in order would change Fingerprint.
	SortedFingerprint string `json:"sortedFingerprint,omitempty"`
	// Basis is a fingerprint of the tasks that this one needed, directly or not.
	Basis string `json:"basis,omitempty"`
}

// Placement lets shards' rows be merged in order, and shows if any are missing.
type Placement struct {
	Shard
	// Position is the task's place among all the Tasks of the manifest, from 0.
	Position int `json:"position"`
	Tasks    int `json:"tasks"`
}

// DefaultResults returns the usual name of a manifest's results file.
func DefaultResults(manifest string) string {
	return strings.TrimSuffix(manifest, filepath.Ext(manifest)) + ".results.jsonl"
}

// Line returns the row as a line of JSON.
func (r *Row) Line() ([]byte, error) { return durable.JSONLine(r) }

func parseRow(line []byte) (Row, bool) {
	var row Row
	if decodeQuickly(line, &row) {
		return row, row.ID != "" && row.Status != ""
	}
	row = Row{}
	err := json.Unmarshal(line, &row)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field == "id" {
		row.ID, err = name(gjson.GetBytes(line, "id"))
	}
	return row, err == nil && row.ID != "" && row.Status != ""
}

// decodeQuickly takes a third of the time that encoding/json does, which is most of a report's or a
// resume's. It leaves long lines to that one, which limits nesting, and so it does the reason for a failure.
func decodeQuickly(line []byte, value any) bool {
	const longest = 100_000
	return len(line) < longest && quickjson.Unmarshal(line, value) == nil
}

// couldBeTornRow tells what a crash leaves of a row from a line of another kind of file.
func couldBeTornRow(line []byte) bool { return !json.Valid(line) && (line[0] == '{' || line[0] == 0) }

// ReadRows calls visit for each row of a results file, with its line number. It
// returns the numbers of the lines that are no rows, as a crash can leave one.
func ReadRows(path string, visit func(line int, row Row)) (damaged []int, err error) {
	file, err := openRows(path)
	if err != nil {
		return nil, err
	}
	defer file.close()
	return file.eachRow(func(line durable.Line, row *Row) { visit(line.Number, *row) })
}
