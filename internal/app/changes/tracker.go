package changes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/hint"
	"autoclaw/sandbox"
	"autoclaw/sandbox/snapshot"
)

// maxDiff bounds the diff in a task's end record.
const maxDiff = 32 << 10

// checkpoint is what a task's journal has of its files.
type checkpoint struct {
	// Run has Start, the snapshot of the task's first start.
	Run   string      `json:"run"`
	Start snapshot.ID `json:"start"`
	// Copy names an isolated task's private copy. Token is in that copy while the
	// task works, and in its patch once it has ended. Base is the commit at Start.
	Copy  string `json:"copy,omitempty"`
	Token string `json:"token,omitempty"`
	Base  string `json:"base,omitempty"`
	// Patch is the file that was chosen for a task that came with none.
	Patch string `json:"patch,omitempty"`
	// Swapped has the task's own versions of the check's files, while the originals are in their place.
	Swapped *swap `json:"swapped,omitempty"`
	// Resetting is set from the start of a reset until the new attempt has an effect.
	Resetting bool `json:"resetting,omitempty"`
	// CheckFiles has the first content of the check's files that the task has changed,
	// for a resume that no longer has the snapshot.
	CheckFiles map[string]snapshot.ID `json:"checkFiles,omitempty"`
	// Suspects has the content of the check's files with which it passed, while it failed with the originals.
	Suspects map[string]snapshot.ID `json:"suspects,omitempty"`
	// Edited has the check's files that somebody wrote between two of the task's runs, which are never put back.
	Edited []string `json:"edited,omitempty"`
	// Since is when the task's first run began, and Dependencies has installed files as they were then.
	Since        time.Time                  `json:"since,omitzero"`
	Dependencies map[string]*snapshot.Entry `json:"dependencies,omitempty"`
	// Credentials has the patches with the credential files of the tasks that this one needs.
	Credentials []string `json:"credentials,omitempty"`
	// Written is what the gate knows of a task's files on the other side of --run-in.
	Written *sandbox.Written `json:"written,omitempty"`
}

// tracker implements agent.Tracker.
type tracker struct {
	agent.Tracking
	manager *Manager
	history *history
	// ctx is the task's, for the questions of the sandbox, which come without one.
	ctx context.Context
	// dir is the real path of the task's folder.
	dir     string
	protect protection

	// mu guards what follows, once the tracker is open.
	mu         sync.Mutex
	checkpoint checkpoint
	// journalled is the checkpoint as the journal has it.
	journalled string
	// start is the state of the task's first start. It is nil until that is needed.
	start *snapshot.Tree
	// One of folder and private is set once start is.
	folder  *folder
	private *private
	// working is set while the task counts among those at work in folder.
	working bool
	// box is the task's sandbox, once that is open.
	box *sandbox.Handle
	// ownCredentials is the patch with the credential files that a resumed task had made.
	ownCredentials string
	// untracked is set if the task goes on although it could have no snapshot.
	untracked bool
	// lost is set if a resumed task's files are not as its journal says, and startLost if its first snapshot is gone.
	lost, startLost bool
}

func (t *tracker) readCheckpoint() error {
	if t.Checkpoint != "" {
		if err := json.Unmarshal([]byte(t.Checkpoint), &t.checkpoint); err != nil {
			return fmt.Errorf("the journal is damaged: %w", err)
		}
		t.journalled = t.Checkpoint
		t.lost = t.checkpoint.Resetting
	}
	return nil
}

func (t *tracker) open(ctx context.Context) error {
	if t.checkpoint.Since.IsZero() {
		// What an earlier task of a batch did to the dependencies must not pass this one's check.
		t.checkpoint.Since = t.history.run.Began.UTC()
	}
	var err error
	t.protect, err = t.newProtection()
	if err != nil {
		return err
	}
	t.compareCommit(ctx)
	switch {
	case t.Task.Isolated() && t.InChat && !t.manager.options.LongLived:
		err := errors.New("a chat cannot be isolated, since each turn would start from the original files")
		return hint.Wrap(err, "give the task with -n, or pass --isolate=false")
	case t.Task.Isolated():
		return t.isolate(ctx)
	case t.checkpoint.Copy != "":
		err := fmt.Errorf("the task began in a private copy, and its changes are not in %s", t.dir)
		return hint.Wrap(err, "resume it with --isolate")
	case len(t.Task.Patches) > 0:
		t.Notify("the task is not isolated, so it does not start with the patches of the tasks that it needs")
	}
	if t.Checkpoint != "" {
		return t.begin(ctx)
	}
	return nil
}

// compareCommit says so if the task was sent from another commit than the one here.
func (t *tracker) compareCommit(ctx context.Context) {
	if t.Task.Commit == "" {
		return
	}
	workspace := t.manager.options.Sandbox.Dir()
	head := t.history.head(ctx, workspace)
	if head == t.Task.Commit || head == "" && !t.Task.Isolated() {
		return
	}
	if t.Task.Isolated() || t.history.firstTime("commit "+t.Task.Commit) {
		t.Notify(fmt.Sprintf("the worker's checkout %s is at commit %.12s, but the batch was sent from commit %.12s",
			workspace, cmp.Or(head, "(none)"), t.Task.Commit))
	}
}

func (t *tracker) readOnly() bool {
	return t.Task.ReadOnly || t.manager.options.Sandbox.Mode() == sandbox.ReadOnly
}

// shared reports whether other tasks may be changing the task's files.
func (t *tracker) shared() bool {
	return t.manager.options.AtOnce && !t.Task.OwnDir && !t.Task.Isolated()
}

// needsSnapshot reports whether the task has a promise that cannot be kept without one.
func (t *tracker) needsSnapshot() bool {
	return t.guardsCheck() || len(t.Task.Protect) > 0 || t.manager.options.PatchFile != ""
}

// begin takes the snapshot of a task that works in place, unless it has one. The tracker is locked.
func (t *tracker) begin(ctx context.Context) error {
	if t.start != nil || t.untracked || t.readOnly() {
		return nil
	}
	err := t.enterFolder(ctx)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case t.needsSnapshot():
		return hint.Wrap(fmt.Errorf("note the state of %s: %w", t.dir, err),
			"make room in ~/.autoclaw/runs, and resume")
	}
	t.untracked = true
	t.Notify(fmt.Sprintf("the state of %s could not be noted, so this task's changes cannot be undone: %v", t.dir, err))
	return nil
}

func (t *tracker) enterFolder(ctx context.Context) error {
	h := t.history
	if err := h.open(); err != nil {
		return err
	}
	first, err := t.loadStart(t.dir, true)
	if err != nil {
		return err
	}
	if first != nil {
		if err := t.recoverSwap(t.dir); err != nil {
			return err
		}
	}
	if t.folder == nil {
		t.folder = h.holdFolder(t.dir)
	}
	// A task that needs others builds on their work, which a shared snapshot may not have.
	start, err := t.folder.enter(ctx, len(t.Task.Inputs) > 0, t.Notify)
	if err != nil {
		return err
	}
	t.working = true
	if t.guardsCheck() {
		if err := t.guardPeriod(start.Tree); err != nil {
			return err
		}
	}
	earlier := t.checkpoint.Run
	t.checkpoint.Run = h.run.ID
	if first != nil {
		return t.resumeInFolder(earlier, first, start.Tree)
	}
	t.checkpoint.Start = start.id
	t.start, err = t.saveProtected(start.Tree)
	return err
}

// loadStart returns the snapshot of a resumed task's first start, or nil.
func (t *tracker) loadStart(root string, continues bool) (*snapshot.Tree, error) {
	if t.checkpoint.Run == "" {
		return nil, nil
	}
	var tree *snapshot.Tree
	err := t.history.importRun(t.checkpoint.Run, continues)
	if err == nil {
		tree, err = t.history.store.Load(t.checkpoint.Start)
	}
	switch {
	case err == nil && tree.Root == root:
		return tree, nil
	case isShortage(err):
		return nil, err // The snapshot may well be there.
	}
	t.startLost = true
	t.checkpoint.Swapped = nil
	if !t.Task.Isolated() {
		t.Notify("the snapshot of the task's first start is no longer kept, so its changes are counted from now")
	}
	return nil, nil
}

// journal saves the checkpoint, if it has changed.
func (t *tracker) journal(ctx context.Context, sync bool) error {
	data, err := json.Marshal(t.checkpoint)
	if err != nil || string(data) == t.journalled {
		return err
	}
	t.journalled = string(data)
	return t.Save(ctx, t.journalled, sync)
}

// current takes a snapshot of the task's files.
func (t *tracker) current(ctx context.Context) (*snapshot.Tree, error) {
	if t.private != nil {
		return t.private.current(ctx)
	}
	return t.folder.current(ctx)
}

// prefix returns the path of the task's folder within its snapshots.
func (t *tracker) prefix() string {
	name, _ := relative(t.start.Root, t.dir)
	return name
}

// ownName returns the path of a snapshot's entry from the task's folder.
func (t *tracker) ownName(name string) string {
	if t.start.Root == t.dir || t.Task.RunIn != "" {
		return name
	}
	own, _ := relative(t.dir, filepath.Join(t.start.Root, name))
	return own
}

// Adjust implements agent.Tracker.
func (t *tracker) Adjust(scope *sandbox.Scope) {
	scope.Baseline = t
	scope.Protected = append(scope.Protected, t.protect.existing...)
	if t.private != nil {
		scope.Copy = t.private.slot.describe()
		scope.BeforeKeep = t.private.slot.retire
	}
}

// Opened implements agent.Tracker.
func (t *tracker) Opened(context.Context, *sandbox.Handle) error { return nil }

// Briefing implements agent.Tracker.
func (t *tracker) Briefing() (note string, lost bool) {
	var notes []string
	if t.private != nil && !t.manager.options.Sandbox.ShowsCopies() {
		notes = append(notes, fmt.Sprintf("You work in %s, a private copy of %s. Use the copy's path in commands.",
			t.private.slot.Dir, t.start.Root))
	}
	if len(t.Task.Protect) > 0 {
		notes = append(notes, "You cannot change: "+strings.Join(t.Task.Protect, ", "))
	}
	return strings.Join(notes, "\n"), t.lost
}

// BeforeEffect implements agent.Tracker.
func (t *tracker) BeforeEffect(ctx context.Context, effects sandbox.Effects) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.refuse(effects); err != nil {
		return err
	}
	return t.beforeEffect(ctx, effects)
}

func (t *tracker) beforeEffect(ctx context.Context, effects sandbox.Effects) error {
	if err := t.begin(ctx); err != nil || t.start == nil {
		return err
	}
	if t.private != nil {
		if err := t.claimCopy(); err != nil {
			return err
		}
	}
	if err := t.saveDependencies(effects); err != nil {
		return err
	}
	t.checkpoint.Resetting = false
	return t.journal(ctx, false)
}

// Close implements agent.Tracker.
func (t *tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.folder != nil {
		t.leave(context.WithoutCancel(t.ctx), nil)
		t.folder.release()
	}
	if t.private != nil {
		t.manager.copies.release(t.private.slot)
	}
}
