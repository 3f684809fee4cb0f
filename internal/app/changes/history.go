package changes

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"autoclaw/internal/app/runs"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/wait"
	"autoclaw/sandbox/snapshot"
)

// The names in a run's folder.
const (
	storeFolder = "snapshots"
	logFile     = "changes.jsonl"
)

const (
	logVersion = 1
	// heartbeat is how often the log is touched while a task may be changing
	// files. After a kill, undo takes later changes for somebody else's.
	heartbeat = 200 * time.Millisecond
	// maxEarlierRuns bounds the search for a snapshot to build on.
	maxEarlierRuns = 20
)

// logLine is one line of a run's log. A line with Before alone opens a period in
// which tasks worked in Folder, and one with After too closes it.
type logLine struct {
	Version int         `json:"v"`
	Folder  string      `json:"folder,omitempty"`
	Before  snapshot.ID `json:"before,omitzero"`
	After   snapshot.ID `json:"after,omitzero"`
	// Continues names a run whose task this one resumed.
	Continues string `json:"continues,omitempty"`
}

func readLog(runDir string) ([]logLine, error) {
	path := filepath.Join(runDir, logFile)
	var lines []logLine
	err := durable.Scan(path, func(line durable.Line) error {
		var parsed logLine
		if json.Unmarshal(line.Text, &parsed) != nil {
			return &durable.DamagedError{Path: path, Line: line.Number}
		}
		lines = append(lines, parsed)
		return durable.CheckVersion(path, parsed.Version, logVersion)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return lines, err
}

// lastAlive returns the latest time at which a killed run with this log can have changed a file.
func lastAlive(log fs.FileInfo) time.Time { return log.ModTime().Add(heartbeat * 3 / 2) }

// record is a run's snapshots and its log, which are made on first use.
type record struct {
	run    *runs.Run
	keeper *runs.Keeper

	opening sync.Mutex
	store   *snapshot.Store
	log     *durable.Log
	// imported has the ids of the runs whose snapshots are in the store too.
	imported map[string]bool
	stopBeat context.CancelFunc
}

// open makes store and log ready.
func (r *record) open() error {
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.log != nil {
		return nil
	}
	dir, err := r.run.Dir()
	if err != nil {
		return err
	}
	r.store, err = snapshot.OpenStore(filepath.Join(dir, storeFolder))
	if err != nil {
		return err
	}
	path := filepath.Join(dir, logFile)
	r.log, err = durable.CreateLog(path, 0o600)
	if err != nil {
		return err
	}
	r.imported = map[string]bool{r.run.ID: true}
	var beating context.Context
	beating, r.stopBeat = context.WithCancel(context.Background())
	go func() {
		for wait.For(beating, heartbeat) {
			_ = os.Chtimes(path, time.Time{}, time.Now()) // Undo then only keeps more.
		}
	}()
	return nil
}

func (r *record) close() error {
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.log == nil {
		return nil
	}
	r.stopBeat()
	return errors.Join(r.store.Close(), r.log.Close())
}

func (r *record) note(line logLine) error {
	line.Version = logVersion
	_, err := r.log.AppendJSON(line)
	return err
}

// importRun makes an earlier run's snapshots this run's too. If continues is
// set, undoing this run also undoes that one.
func (r *record) importRun(id string, continues bool) error {
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.imported[id] {
		return nil
	}
	all, err := r.keeper.Store()
	if err != nil {
		return err
	}
	kept, err := all.Get(id)
	if err != nil {
		return err
	}
	if err := r.store.Import(filepath.Join(kept.Dir, storeFolder)); err != nil {
		return err
	}
	r.imported[id] = true
	r.run.MarkResuming()
	if !continues {
		return nil
	}
	return r.note(logLine{Continues: id})
}

// earlier returns a snapshot of the folder from the newest run that has one, or nil.
func (r *record) earlier(root string) (*snapshot.Store, *snapshot.Tree) {
	all, err := r.keeper.Store()
	if err != nil {
		return nil, nil
	}
	seen := 0
	for kept := range all.All() {
		seen++
		if seen > maxEarlierRuns {
			break
		}
		if kept.ID == r.run.ID {
			continue
		}
		var first snapshot.ID
		lines, _ := readLog(kept.Dir) // The files are read instead.
		for _, line := range lines {
			if line.Folder == root && first.IsZero() {
				first = line.Before
			}
		}
		if first.IsZero() {
			continue
		}
		store, err := snapshot.OpenStore(filepath.Join(kept.Dir, storeFolder))
		if err != nil {
			continue
		}
		if tree, err := store.Load(first); err == nil && len(tree.Entries) > 0 {
			return store, tree
		}
		_ = store.Close()
	}
	return nil, nil
}

// apply makes changes that no task made, as undo and apply do, so that they can be undone.
func (r *record) apply(root string, changes []snapshot.Change) ([]snapshot.Failure, error) {
	before, after := snapshot.Sides(root, changes)
	line := logLine{Folder: root}
	var err error
	line.Before, err = r.store.Save(before)
	if err != nil {
		return nil, err
	}
	line.After, err = r.store.Save(after)
	if err != nil {
		return nil, err
	}
	if err := r.store.Sync(); err != nil {
		return nil, err
	}
	if err := r.note(line); err != nil {
		return nil, err
	}
	if err := r.log.Sync(); err != nil {
		return nil, err
	}
	return r.store.Apply(root, changes), nil
}

// history is what the tasks of one run share.
type history struct {
	record
	manager  *Manager
	disputes disputes

	mu      sync.Mutex
	folders map[string]*folder
	// idle lists the folders that no task is in, oldest first.
	idle  []string
	bases map[string]*base
	// periods counts the times that tasks have left a folder which they worked in directly.
	periods int
	// heads has the commit of each checkout that was asked about, and said what was said once.
	heads map[string]string
	said  map[string]bool
}

func (m *Manager) newHistory(run *runs.Run) (*history, func() error) {
	h := &history{manager: m, folders: map[string]*folder{}, bases: map[string]*base{}}
	h.heads = map[string]string{}
	h.said = map[string]bool{}
	h.run = run
	h.keeper = m.options.Keeper
	h.disputes = disputes{record: &h.record, home: m.home(), places: map[string]map[string]dispute{}}
	return h, h.close
}

// head returns the commit that was checked out at dir when the run first asked, or "".
func (h *history) head(ctx context.Context, dir string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	commit, known := h.heads[dir]
	if !known {
		commit = snapshot.FindRepository(dir, h.manager.home()).Head(ctx)
		h.heads[dir] = commit
	}
	return commit
}

// firstTime reports whether the run has not said this yet.
func (h *history) firstTime(topic string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := !h.said[topic]
	h.said[topic] = true
	return first
}

// take notes a folder's state, building on previous or on an earlier run.
func (h *history) take(
	ctx context.Context, root string, previous *snapshot.Tree, maxEntries int,
) (*snapshot.Tree, error) {
	options := h.manager.snapshotOptions(root)
	options.Previous = previous
	options.MaxEntries = maxEntries
	options.ShareFor = h.manager.options.Retention.MaxAge() / 2
	options.Earlier = func() (*snapshot.Store, *snapshot.Tree) { return h.earlier(root) }
	return h.store.Take(ctx, root, options)
}
