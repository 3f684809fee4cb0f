package changes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/sandbox/snapshot"
)

const (
	// The limits of a folder that is copied for each task that runs at once.
	maxCopyEntries = 1_000_000
	maxCopyBytes   = 20 << 30
	// maxBaseAge is how soon a long-lived process sees a change to the original.
	maxBaseAge = time.Minute
)

// original is a folder's state, as isolated tasks start from it.
type original struct {
	saved
	extras *snapshot.Extras
	commit string
}

// base has a folder's original for the tasks of a run.
type base struct {
	mu sync.Mutex
	original
	taken   time.Time
	periods int
}

// originalOf returns the same state to all the tasks of a batch, unless a task has worked in place since.
func (h *history) originalOf(ctx context.Context, root string) (original, error) {
	h.mu.Lock()
	if h.bases[root] == nil && len(h.bases) >= 2*maxIdleFolders {
		clear(h.bases)
	}
	b := cmp.Or(h.bases[root], &base{})
	h.bases[root] = b
	periods := h.periods
	h.mu.Unlock()

	b.mu.Lock()
	defer b.mu.Unlock()
	stale := h.manager.options.LongLived && time.Since(b.taken) > maxBaseAge
	if b.Tree != nil && b.periods >= periods && !stale {
		return b.original, nil
	}
	commit := snapshot.FindRepository(root, h.manager.home()).Head(ctx)
	tree, err := h.take(ctx, root, b.Tree, maxCopyEntries)
	if err != nil {
		return original{}, err
	}
	extras, err := listExtras(tree)
	if err != nil {
		return original{}, err
	}
	stored, err := h.save(tree)
	if err != nil {
		return original{}, err
	}
	if err := h.store.Sync(); err != nil {
		return original{}, err
	}
	b.original = original{stored, extras, commit}
	b.taken = time.Now()
	b.periods = periods
	return b.original, nil
}

// listExtras refuses a folder that is too large to copy.
func listExtras(tree *snapshot.Tree) (*snapshot.Extras, error) {
	tooLarge := hint.Wrap(
		fmt.Errorf("%s is too large to copy: the limits are %d entries and %d GB", tree.Root, maxCopyEntries,
			maxCopyBytes>>30),
		"work in a smaller folder")
	var size int64
	for i := range tree.Entries {
		if tree.Entries[i].Skip == snapshot.SkipTooMany {
			return nil, tooLarge
		}
		size += tree.Entries[i].Size
	}
	extras, err := snapshot.ListExtras(tree)
	if err == nil && size+extras.Size() > maxCopyBytes {
		return nil, tooLarge
	}
	return extras, err
}

// private is an isolated task's copy.
type private struct {
	history *history
	slot    *slot
	extras  *snapshot.Extras
	// latest is the copy's last known state.
	latest *snapshot.Tree
}

func (p *private) sync(ctx context.Context, tree *snapshot.Tree) (err error) {
	p.latest, err = p.slot.Sync(ctx, p.history.store, tree, p.extras)
	return err
}

func (p *private) current(ctx context.Context) (*snapshot.Tree, error) {
	options := snapshot.Options{Previous: p.latest, MaxEntries: maxCopyEntries}
	options.Exclude = p.history.manager.snapshotOptions(p.slot.of).Exclude
	tree, err := p.history.store.Take(ctx, p.slot.Dir, options)
	if err == nil {
		p.latest = tree
	}
	return tree, err
}

// isolate gives the task a private copy: the one that it was killed in, or one
// with the patches of the tasks that it needs, and then its own.
func (t *tracker) isolate(ctx context.Context) error {
	if t.checkpoint.Run != "" && t.checkpoint.Copy == "" {
		return hint.Wrap(fmt.Errorf("the task began in %s itself", t.dir), "resume it without --isolate")
	}
	h := t.history
	if err := h.open(); err != nil {
		return err
	}
	root := t.patchRoot()
	if err := os.MkdirAll(root, 0o777); err != nil {
		return err
	}
	from, err := h.originalOf(ctx, root)
	if err != nil {
		return err
	}
	t.start, err = t.loadStart(root, false)
	if err != nil {
		return err
	}
	resumed := t.start != nil
	if !resumed {
		if err := t.makeStart(ctx, from); err != nil {
			return err
		}
	}
	t.checkpoint.Run = h.run.ID
	work, err := t.recoverWork(ctx, from.extras)
	if err != nil || t.private != nil {
		return err
	}
	if resumed && t.Task.Verify != "" {
		work = t.withCorrectedCheck(ctx, from, work)
	}
	slot, err := t.manager.copies.acquire(root)
	if err != nil {
		return err
	}
	t.private = &private{history: h, slot: slot, extras: from.extras}
	// A new attempt journals the checkpoint, even if the task has had no effect.
	t.checkpoint.Copy = cmp.Or(t.checkpoint.Copy, slot.name)
	if err := t.fillCopy(ctx, work, t.ownCredentials); err != nil {
		return fmt.Errorf("make a private copy of %s: %w", root, err)
	}
	if !t.manager.options.Sandbox.ShowsCopies() && hasEnvironment(t.start) && h.firstTime("path "+root) {
		t.Notify("this sandbox cannot show a private copy at the original path, as bubblewrap can, " +
			"so a Python environment or an editable install in it still uses the files in " + root)
	}
	return nil
}

// fillCopy brings the private copy to a tree. It also gets the credential files
// of the tasks that this one needs, and those in the patch own, which can be "".
func (t *tracker) fillCopy(ctx context.Context, tree *snapshot.Tree, own string) error {
	if err := t.private.sync(ctx, tree); err != nil {
		return err
	}
	files := t.checkpoint.Credentials
	if own != "" {
		files = slices.Concat([]string{own}, files)
	}
	return t.placeCredentials(files)
}

// hasEnvironment reports whether the tree has a Python environment, which knows its own path.
func hasEnvironment(tree *snapshot.Tree) bool {
	return slices.ContainsFunc(tree.Entries, func(e snapshot.Entry) bool {
		if e.Skip != snapshot.SkipCache {
			return false
		}
		_, err := os.Lstat(filepath.Join(tree.Root, e.Path, "pyvenv.cfg"))
		return err == nil
	})
}

// makeStart adds the patches that the task needs, and its own folder, to the original.
func (t *tracker) makeStart(ctx context.Context, from original) error {
	tree := from.Tree
	folder, _ := relative(t.manager.options.Sandbox.Dir(), tree.Root)
	t.checkpoint.Credentials = nil
	for _, file := range t.Task.Patches {
		patch, err := snapshot.ReadPatch(file)
		if err != nil {
			return fmt.Errorf("the patch of a task that this one needs: %w", err)
		}
		if patch.Folder != folder {
			continue // It is another repository's.
		}
		if patch.Credentials != "" {
			t.checkpoint.Credentials = append(t.checkpoint.Credentials, patch.Credentials)
		}
		tree, err = t.patched(ctx, tree, patch)
		if err != nil {
			err = fmt.Errorf("%s does not fit the other patches that this task needs, or the folder: %w",
				filepath.Base(file), err)
			return hint.Wrap(err, `make one of the tasks that change that file "needs" the other`)
		}
	}
	own, _ := relative(tree.Root, t.dir)
	if skipped := tree.SkippedAt(own); skipped != nil {
		return hint.Wrap(fmt.Errorf("no patch can have changes in %s", skipped.Path), "give the task another cwd")
	}
	var missing []snapshot.Change
	for name := own; name != "." && tree.Find(name) == nil; name = path.Dir(name) {
		missing = append(missing, snapshot.Change{
			Path: name, New: &snapshot.Entry{Path: name, Mode: fs.ModeDir | 0o755},
		})
	}
	if len(missing) > 0 {
		slices.Reverse(missing)
		tree = tree.With(missing)
	}
	t.start = tree
	t.checkpoint.Start = from.id
	t.checkpoint.Base = from.commit
	if tree == from.Tree {
		return nil
	}
	start, err := t.history.save(tree)
	t.checkpoint.Start = start.id
	return err
}

// patched returns the tree with a patch applied.
func (t *tracker) patched(ctx context.Context, tree *snapshot.Tree, patch *snapshot.Patch) (*snapshot.Tree, error) {
	changes, conflicts := t.history.store.Plan(patch, tree.Target(), false)
	if err := shortageAmong(conflicts); err != nil {
		return nil, err
	}
	conflicts, _ = splitIgnored(ctx, tree.Root, conflicts)
	if len(conflicts) > 0 {
		return nil, errors.New(describe(conflicts))
	}
	return tree.With(changes), nil
}

// splitIgnored sets apart the conflicts in files that git ignores. Those are
// mostly what each task's build made, and must not keep patches from going together.
func splitIgnored(ctx context.Context, root string, all []snapshot.Failure) (conflicts, ignored []snapshot.Failure) {
	var paths []string
	for _, conflict := range all {
		paths = append(paths, conflict.Path)
	}
	var isIgnored map[string]bool
	if repository := snapshot.FindRepository(root, filepath.Dir(root)); repository != nil {
		isIgnored, _ = repository.Ignored(ctx, paths) // They then stay conflicts.
	}
	for _, conflict := range all {
		if isIgnored[conflict.Path] {
			ignored = append(ignored, conflict)
		} else {
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts, ignored
}

func describe(failures []snapshot.Failure) string {
	var parts []string
	for _, failure := range failures {
		parts = append(parts, fmt.Sprintf("%s (%v)", failure.Path, failure.Err))
	}
	return listSome(parts)
}

// recoverWork finds a resumed task's files. It either returns the tree for a new
// copy, or sets t.private to the copy that the task was killed in.
func (t *tracker) recoverWork(ctx context.Context, extras *snapshot.Extras) (*snapshot.Tree, error) {
	token := t.checkpoint.Token
	if token == "" {
		return t.start, nil
	}
	// A copy that is still the task's is never older than its patch. Without its
	// first snapshot, though, what others changed in the original would count as the task's undoing.
	if !t.startLost {
		slot, err := t.manager.copies.adopt(t.checkpoint.Copy, token, t.start.Root)
		if err != nil {
			return nil, err
		}
		if slot != nil {
			t.private = &private{history: t.history, slot: slot, extras: extras, latest: t.start}
			return nil, t.recoverSwap(slot.Dir)
		}
	}
	t.checkpoint.Swapped = nil
	patch, err := snapshot.ReadPatch(t.patchFile())
	if isShortage(err) {
		return nil, err
	}
	if err == nil && patch.Token == token {
		work, err := t.patched(ctx, t.start, patch)
		if err != nil {
			err = fmt.Errorf("the task's unfinished patch %s no longer fits the folder: %w", t.patchFile(), err)
			return nil, hint.Wrap(err, "move that file away to start a new attempt")
		}
		t.ownCredentials = patch.Credentials
		return work, nil
	}
	t.lost = true
	return t.start, nil
}

// claimCopy marks the copy as the task's, so that it outlasts a kill.
func (t *tracker) claimCopy() error {
	slot := t.private.slot
	if slot.owned {
		return nil
	}
	t.checkpoint.Copy = slot.name
	t.checkpoint.Token = strings.ToLower(rand.Text()[:16])
	run := t.history.run
	return slot.own(t.checkpoint.Token, run.Kept() || run.Resumable())
}
