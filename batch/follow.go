package batch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
)

// Follower follows a batch from another process, through its results and its
// journal. Each Poll reads only what was added. The zero value is ready.
type Follower struct{ files []*followedFile }

// Live is how a batch stands now.
type Live struct {
	// Summary counts what has ended, and what all tasks have spent so far.
	Summary
	// Running says that a process is at work on the batch, or on one of its shards.
	Running bool `json:"running"`
	// Active has the tasks that are running, longest first.
	Active []*LiveTask `json:"active,omitempty"`
	// Rate is the tasks that end in a second, and LeftMs the time that the rest will take. Both are zero until known.
	Rate   float64 `json:"rate,omitempty"`
	LeftMs int64   `json:"leftMs,omitempty"`
	// MissingShards counts the shards that have no file yet.
	MissingShards int `json:"missingShards,omitempty"`
}

// EventName implements agent.Payload.
func (Live) EventName() string { return "batch_status" }

// LiveTask is how one task stands.
type LiveTask struct {
	Results     string `json:"-"`
	ID          string `json:"id"`
	Repeat      int    `json:"repeat,omitempty"`
	Fingerprint string `json:"-"`
	// Status is "" while the task runs. Reason says why it did not complete.
	Status agent.Status `json:"status,omitempty"`
	Reason string       `json:"-"`
	Steps  int          `json:"steps"`
	Usage  agent.Usage  `json:"usage"`
	// Began is when its last run did, and Updated when that took its last step or ended.
	Began   time.Time `json:"began,omitzero"`
	Updated time.Time `json:"updated,omitzero"`

	// A running task makes a call of Tool, or has its answer checked, or else waits for the model.
	Tool     string `json:"tool,omitempty"`
	Args     string `json:"args,omitempty"`
	Checking bool   `json:"checking,omitempty"`

	// run is nil unless the journal has records of a run of it that has no row.
	run *liveRun
}

// Name is as for a [Row].
func (t *LiveTask) Name() string { return TaskName(t.ID, t.Repeat) }

type liveRun struct {
	progress agent.Progress
	// pending has the unanswered calls of the task, and of each subagent by its path.
	pending map[string][]agent.Call
}

type followedFile struct {
	results, journal durable.Tail
	running          bool
	extent           Extent
	// began is when the journal's last run took its first step.
	began time.Time
	tasks []*LiveTask
	byKey map[string]*LiveTask
	names unlabelledNames
}

// Poll reads what is new in the results files, which need not exist yet.
func (f *Follower) Poll(paths []string) error {
	for _, path := range paths {
		if !slices.ContainsFunc(f.files, func(file *followedFile) bool { return file.results.Path == path }) {
			f.files = append(f.files, &followedFile{results: durable.Tail{Path: path}, byKey: map[string]*LiveTask{}})
		}
	}
	for _, file := range f.files {
		if err := file.poll(); err != nil {
			return err
		}
	}
	return nil
}

func (f *followedFile) poll() error {
	// The lock is tested first, so that a batch which is found ended has been read to its end.
	f.running = Running(f.results.Path)
	resolved, _ := filepath.EvalSymlinks(f.results.Path) // The file may not exist yet.
	f.journal.Path = journalPath(cmp.Or(resolved, f.results.Path))
	if err := f.results.Read(f.forgetRows, f.addRow); err != nil {
		return err
	}
	err := f.journal.Read(f.forgetRuns, f.addJournalLine)
	if os.IsPermission(err) {
		return nil // The journal is private to whoever runs the batch, and the rows stand without it.
	}
	return err
}

func (f *followedFile) forgetRows() {
	f.tasks = slices.DeleteFunc(f.tasks, func(task *LiveTask) bool { return task.Status != "" })
	f.index()
}

func (f *followedFile) forgetRuns() {
	f.tasks = slices.DeleteFunc(f.tasks, func(task *LiveTask) bool { return task.Status == "" })
	f.index()
}

func (f *followedFile) index() {
	clear(f.byKey)
	for _, task := range f.tasks {
		f.byKey[cmp.Or(task.Fingerprint, task.ID)] = task
	}
}

func (f *followedFile) task(key, fingerprint string) *LiveTask {
	task := f.byKey[key]
	if task == nil {
		task = &LiveTask{Results: f.results.Path, Fingerprint: fingerprint}
		f.byKey[key] = task
		f.tasks = append(f.tasks, task)
	}
	return task
}

func (f *followedFile) addRow(line []byte) {
	row, ok := parseRow(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if !ok {
		return
	}
	task := f.task(cmp.Or(row.Fingerprint, row.ID), row.Fingerprint)
	task.ID = row.ID
	task.Repeat = row.Repeat
	task.Began = row.StartedAt
	task.end(row.Result, row.StartedAt.Add(time.Duration(row.DurationMs)*time.Millisecond))
	if row.Shard.Count > 0 && f.extent.Shard == nil {
		f.extent = Extent{Tasks: row.Shard.Tasks, Shard: new(row.Shard.Shard)}
	}
}

func (t *LiveTask) end(result agent.Result, at time.Time) {
	*t = LiveTask{
		Results: t.Results, ID: t.ID, Repeat: t.Repeat, Fingerprint: t.Fingerprint, Began: t.Began, Updated: at,
		Status: result.Status, Steps: result.Steps, Usage: result.Usage,
	}
	if !result.Completed() {
		t.Reason = (&Row{Result: result}).Reason()
	}
}

func (f *followedFile) addJournalLine(encoded []byte) {
	// Most of a long journal is of completed tasks, and is passed over without being decoded.
	if rest, ok := bytes.CutPrefix(encoded, []byte(`{"task":"`)); ok {
		fingerprint, _, _ := bytes.Cut(rest, []byte(`"`))
		if f.began.IsZero() {
			f.began = gjson.GetBytes(encoded, "record.time").Time().Truncate(time.Millisecond)
		}
		if task := f.byKey[string(fingerprint)]; task != nil && task.Status == agent.Completed {
			return
		}
	}
	var line journalLine
	if json.Unmarshal(encoded, &line) != nil {
		return
	}
	switch {
	case line.Start != nil:
		f.extent = line.Start.Extent
		f.began = time.Time{}
		f.interruptAll()
	case line.Grown != nil:
		f.extent = *line.Grown
	case line.Record != nil:
		task := f.task(line.Task, line.Task)
		if line.Label != nil {
			task.ID = line.Label.ID
			task.Repeat = line.Label.Repeat
		} else if task.ID == "" {
			f.names.results = f.results.Path
			task.ID = f.names.of(line.Task, openingOf(*line.Record))
		}
		task.add(*line.Record)
	}
}

// interruptAll ends the tasks that a killed run left.
func (f *followedFile) interruptAll() {
	for _, task := range f.tasks {
		if task.Status == "" {
			task.Status = agent.Interrupted
			task.Reason = "the run was killed"
		}
	}
}

func (t *LiveTask) add(record agent.Record) {
	if result := record.Ending(); result != nil {
		t.end(*result, record.Time)
		return
	}
	if t.run == nil {
		t.run = &liveRun{pending: map[string][]agent.Call{}}
		t.run.progress = agent.Progress{Steps: t.Steps, Usage: t.Usage}
	}
	if t.Status != "" || t.Began.IsZero() {
		t.Began = record.Time
	}
	t.Status = ""
	t.Reason = ""
	t.Updated = record.Time
	t.run.progress.Add(record)
	t.Steps = t.run.progress.Steps
	t.Usage = t.run.progress.Usage

	pending := t.run.pending[record.Child]
	switch message := record.Message; {
	case message == nil:
	case message.Role == agent.RoleTool && len(pending) > 0:
		pending = pending[1:]
	default:
		pending = message.Calls
	}
	t.run.pending[record.Child] = pending
	t.Checking = record.Outcome.Finished && record.Child == ""
	t.Tool = ""
	t.Args = ""
	if len(pending) > 0 {
		t.Tool = pending[0].Name
		t.Args = pending[0].Args
	}
}

// Tasks lists those that have begun. They change at the next Poll.
func (f *Follower) Tasks() (tasks []*LiveTask) {
	for _, file := range f.files {
		tasks = append(tasks, file.tasks...)
	}
	return tasks
}

// Live sums up what has been read.
func (f *Follower) Live(now time.Time) Live {
	var live Live
	var tally Tally
	var total, remaining, dependants int
	for _, file := range f.files {
		if !file.running {
			file.interruptAll()
		}
		for _, task := range file.tasks {
			if task.Status == "" {
				live.Active = append(live.Active, task)
				continue
			}
			result := agent.Result{Status: task.Status, Error: task.Reason, Usage: task.Usage}
			tally.Add(&Row{ID: task.ID, Result: result})
		}
		total += file.size()
		dependants += file.extent.Dependants
		if file.running {
			rate, left := file.pace(now)
			live.Running = true
			live.Rate += rate
			remaining += left
		}
	}
	missing, whole := f.missingShards()
	live.MissingShards = missing
	live.Summary = tally.Summary(max(total, whole))
	live.Unattempted -= len(live.Active)
	live.Dependants = min(dependants, live.Unattempted)
	for _, task := range live.Active {
		live.Usage.Add(task.Usage)
	}
	live.DurationMs = f.duration(now).Milliseconds()
	if live.Rate > 0 {
		live.LeftMs = int64(1000 * float64(remaining) / live.Rate)
	}
	slices.SortStableFunc(live.Active, func(a, b *LiveTask) int { return a.Began.Compare(b.Began) })
	return live
}

// missingShards counts the shards with no file. If there are any, tasks is the size of the whole batch.
func (f *Follower) missingShards() (missing, tasks int) {
	var shards, present int
	for _, file := range f.files {
		if file.extent.Shard != nil {
			tasks = file.extent.Tasks
			shards = file.extent.Shard.Count
			present++
		}
	}
	if present >= shards {
		return 0, 0
	}
	return shards - present, tasks
}

// duration is how long the last run of the batch has taken.
func (f *Follower) duration(now time.Time) time.Duration {
	var first, last time.Time
	for _, file := range f.files {
		for _, task := range file.tasks {
			if task.Began.IsZero() || task.Updated.Before(file.began) {
				continue
			}
			if first.IsZero() || task.Began.Before(first) {
				first = task.Began
			}
			if task.Updated.After(last) {
				last = task.Updated
			}
		}
		if file.running {
			last = now
		}
	}
	if first.IsZero() {
		return 0
	}
	return last.Sub(first)
}

// pace returns how many tasks the current run ends in a second, and how many it has left.
func (f *followedFile) pace(now time.Time) (rate float64, left int) {
	left = f.size()
	ended := 0
	for _, task := range f.tasks {
		// A resume runs again what did not complete before it.
		endedNow := task.Status != "" && !f.began.IsZero() && !task.Updated.Before(f.began)
		if endedNow {
			ended++
		}
		if endedNow || task.Status == agent.Completed {
			left--
		}
	}
	if elapsed := now.Sub(f.began); ended > 0 && elapsed > 0 {
		rate = float64(ended) / elapsed.Seconds()
	}
	return rate, left
}

// size is the number of tasks that the file will have.
func (f *followedFile) size() int {
	size := f.extent.Selected
	if size == 0 && f.extent.Shard == nil {
		size = f.extent.Tasks
	}
	return max(size, len(f.tasks))
}
