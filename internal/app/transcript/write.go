// Package transcript keeps all that a run's tasks said and did, in the run's
// folder, and reads one task's part back.
//
// The tasks of a run share one log. An index has the part of it that each lies
// in, so that reading one task of a large batch is as quick as of a small one.
// Nothing here is synced, and no failure here stops a task: resuming rests on
// the journal alone.
package transcript

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/text"
)

const (
	version    = 1
	logFile    = "transcript.jsonl"
	outputsDir = "outputs"

	// An output that was too long for the model is kept up to maxOutput, as its
	// start and its end, until those of the run take maxOutputs.
	maxOutput  = 16 << 20
	maxOutputs = 512 << 20
)

// line is one line of the log. It has one of the fields below Parent.
type line struct {
	// Number is that of the task's Part, and must come first: see Part.read.
	Number int64     `json:"n"`
	Time   time.Time `json:"time,omitzero"`
	// Parent is the event's.
	Parent string `json:"parent,omitempty"`

	Record *agent.Record   `json:"record,omitempty"`
	Start  *agent.RunStart `json:"start,omitempty"`
	Output *output         `json:"output,omitempty"`
	Check  *agent.Check    `json:"check,omitempty"`
	Notice string          `json:"notice,omitempty"`
	End    *agent.Result   `json:"end,omitempty"`
}

// output adds to the record of a call's result.
type output struct {
	CallID   string `json:"callId"`
	ExitCode *int   `json:"exitCode,omitempty"`
	// File has the whole of an output that the model saw only part of. It is relative to the run's folder.
	File string `json:"file,omitempty"`
}

// Part is a line of an index: the part of a log that has one run of one task. It
// is written when the task starts, and again with End and Status when it ends.
type Part struct {
	Version int          `json:"v"`
	Number  int64        `json:"n"`
	ID      string       `json:"id"`
	Turn    string       `json:"turn,omitempty"`
	Offset  int64        `json:"offset"`
	End     int64        `json:"end,omitempty"`
	Status  agent.Status `json:"status,omitempty"`

	// Dir is the run's folder.
	Dir string `json:"-"`
	// index is the name of the file that lists the part.
	index string
}

// indexFile names the index of the batch with these results, or for "" that of the other tasks.
func indexFile(results string) string {
	if results == "" {
		return "index.jsonl"
	}
	return fmt.Sprintf("index-%.8x.jsonl", sha256.Sum256([]byte(paths.InRealFolder(results))))
}

// Writer keeps the transcripts of one run. It is safe for concurrent use.
type Writer struct {
	dir    string
	redact func(string) string
	log    *durable.Log

	parts, outputs, outputBytes atomic.Int64

	mu sync.Mutex
	// indexes is keyed by the results' path.
	indexes map[string]*durable.Log
	err     error
}

// Create begins the transcripts in a run's folder.
func Create(dir string, redact func(string) string) (*Writer, error) {
	log, err := durable.CreateLog(filepath.Join(dir, logFile), 0o600)
	if err != nil {
		return nil, fmt.Errorf("no transcript is kept: %w", err)
	}
	return &Writer{dir: dir, redact: redact, log: log, indexes: map[string]*durable.Log{}}, nil
}

// Close returns the first error of any write.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := errors.Join(w.err, w.log.Close())
	for _, index := range w.indexes {
		err = errors.Join(err, index.Close())
	}
	if err != nil {
		return fmt.Errorf("the transcript is not whole: %w", err)
	}
	return nil
}

func (w *Writer) note(err error) {
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = cmp.Or(w.err, err)
	}
}

func (w *Writer) index(results string) (index *durable.Log, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if index = w.indexes[results]; index != nil {
		return index, nil
	}
	index, err = durable.OpenLog(filepath.Join(w.dir, indexFile(results)), 0o600, nil)
	if err == nil {
		w.indexes[results] = index
	}
	return index, err
}

// Recorder writes the transcript of one task. It is safe for concurrent use.
type Recorder struct {
	// Remote says that the task runs on another machine, so that the files which its events name are not here.
	Remote bool

	writer  *Writer
	results string
	part    Part
}

// Begin starts a task's transcript. Results is the path of its batch's, or "".
func (w *Writer) Begin(task agent.Task, results string) *Recorder {
	part := Part{Version: version, Number: w.parts.Add(1), ID: w.redact(task.ID), Turn: task.Turn}
	r := &Recorder{writer: w, results: results, part: part}
	// This line stands for RunStart in a task that cannot start.
	start := &agent.RunStart{Task: text.Line(w.redact(task.Text), 200)}
	r.part.Offset = r.write(line{Time: time.Now(), Start: start}).Offset
	r.writeIndex(r.part)
	return r
}

// End completes the transcript.
func (r *Recorder) End(result agent.Result) {
	at := r.write(line{Time: time.Now(), End: &result})
	part := r.part
	part.Status = result.Status
	if at.Length > 0 {
		part.End = at.Offset + at.Length
	}
	r.writeIndex(part)
}

func (r *Recorder) write(l line) durable.Span {
	l.Number = r.part.Number
	l.Time = l.Time.UTC().Truncate(time.Millisecond)
	at, err := r.writer.log.AppendJSON(l)
	r.writer.note(err)
	return at
}

func (r *Recorder) writeIndex(part Part) {
	index, err := r.writer.index(r.results)
	if err == nil {
		_, err = index.AppendJSON(part)
	}
	r.writer.note(err)
}

// Record adds a record of the journal, without what only a model can use.
func (r *Recorder) Record(record agent.Record) {
	record.Checkpoint = ""
	if record.Message != nil {
		message := *record.Message
		message.Opaque = nil
		message.Images = nil
		record.Message = &message
	}
	if record.Snapshot != nil && len(record.Snapshot.Messages) > 0 {
		summary := agent.Snapshot{Messages: []agent.Message{{Text: record.Snapshot.Messages[0].Text}}}
		summary.Progress = record.Snapshot.Progress
		record.Snapshot = &summary
	}
	r.write(line{Record: &record})
}

// Observe adds what an event says beyond the records.
func (r *Recorder) Observe(e agent.Event) {
	l := line{Time: e.Time, Parent: e.Parent}
	switch data := e.Data.(type) {
	case agent.RunStart:
		data.Task = "" // The first record has it.
		l.Start = &data
	case agent.Check:
		l.Check = &data
	case agent.Notice:
		l.Notice = data.Message
	case agent.Retry:
		l.Notice = fmt.Sprintf("retrying the %s (try %d): %s", data.Scope, data.Attempt, data.Reason)
	case agent.ToolResult:
		l.Output = &output{CallID: data.CallID, ExitCode: data.ExitCode}
		if data.OutputFile != "" && !r.Remote {
			l.Output.File = r.writer.keepOutput(data.OutputFile)
		}
	default:
		return
	}
	r.write(l)
}

// keepOutput copies a long output from the task's temporary folder, and returns the copy's name or "".
func (w *Writer) keepOutput(path string) (name string) {
	whole, err := readOutput(path)
	if err != nil || w.outputBytes.Add(int64(len(whole))) > maxOutputs {
		return "" // The record has what the model saw.
	}
	name = fmt.Sprintf("%s/%d.txt", outputsDir, w.outputs.Add(1))
	err = os.MkdirAll(filepath.Join(w.dir, outputsDir), 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(w.dir, name), []byte(w.redact(whole)), 0o600)
	}
	if err != nil {
		w.note(err)
		return ""
	}
	return name
}

func readOutput(path string) (string, error) {
	// The task can write there, and must not have a link to a closed file followed.
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", cmp.Or(err, os.ErrInvalid)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		return "", cmp.Or(err, os.ErrInvalid)
	}
	size := info.Size()
	if size <= maxOutput {
		whole, err := io.ReadAll(io.LimitReader(file, size))
		return string(whole), err
	}
	const half = maxOutput / 2
	start, startErr := io.ReadAll(io.NewSectionReader(file, 0, half))
	end, endErr := io.ReadAll(io.NewSectionReader(file, size-half, half))
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", start, size-maxOutput, end), errors.Join(startErr, endErr)
}
