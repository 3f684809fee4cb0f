package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"autoclaw/agent"
	"autoclaw/sandbox/snapshot"
)

// ownReverts returns those that take back the task's own changes. Where tasks share a folder, nobody can tell.
func (t *tracker) ownReverts(edits checkEdits) []snapshot.Change {
	if t.shared() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(edits.reverts), func(revert snapshot.Change) bool {
		first := t.start.Find(revert.Path)
		rebuilt := first != nil && revert.New == nil
		others := snapshot.Same(first, revert.Old) || slices.Contains(t.checkpoint.Edited, revert.Path)
		return rebuilt || others || revert.New != nil && !revert.New.Saved()
	})
}

// contentOf returns the zero ID for a file that was removed.
func contentOf(e *snapshot.Entry) snapshot.ID {
	if e == nil {
		return snapshot.ID{}
	}
	return e.ID
}

// afterRecheck follows the run of the check with its own files as they were, which ended in failure or "".
func (t *tracker) afterRecheck(
	ctx context.Context, failure string, own []snapshot.Change, verify agent.VerifyFunc,
) (string, error) {
	if failure != "" {
		return failure, t.suspect(ctx, own)
	}
	return t.dropSuspects(ctx, own, verify)
}

// suspect notes the changes that have just hidden a failure of the check.
func (t *tracker) suspect(ctx context.Context, reverts []snapshot.Change) error {
	t.checkpoint.Suspects = map[string]snapshot.ID{}
	for _, revert := range reverts[:min(len(reverts), maxCheckFiles)] {
		t.checkpoint.Suspects[revert.Path] = contentOf(revert.Old)
	}
	return t.journal(ctx, false)
}

// dropSuspects takes back the changes that once hid a failure, now that the work passes without them.
// The model was told to. Otherwise a gutted test would be handed over with the fix.
func (t *tracker) dropSuspects(
	ctx context.Context, reverts []snapshot.Change, verify agent.VerifyFunc,
) (failure string, err error) {
	reverts = slices.DeleteFunc(reverts, func(revert snapshot.Change) bool {
		content, suspected := t.checkpoint.Suspects[revert.Path]
		return !suspected || content != contentOf(revert.Old)
	})
	if len(reverts) == 0 {
		return "", nil
	}
	done, err := t.restoreCheck(reverts)
	if err != nil {
		return "", err
	}
	t.checkpoint.Suspects = nil
	failure, err = verify(ctx, nil)
	if failure != "" {
		failure = done + ", and then " + failure
	}
	return failure, err
}

// resetCheck gives a new attempt the check's own files as they were, in a folder that is not rolled back.
func (t *tracker) resetCheck(edits checkEdits) (note string, err error) {
	reverts := t.ownReverts(edits)
	if len(reverts) == 0 {
		return "", nil
	}
	done, err := t.restoreCheck(reverts)
	return "Of the check's own files, " + done + ".", err
}

// restoreCheck applies reverts for good, and says so.
func (t *tracker) restoreCheck(reverts []snapshot.Change) (done string, err error) {
	root := t.filesRoot()
	var names []string
	for _, revert := range reverts {
		names = append(names, t.ownName(revert.Path))
	}
	kept, err := t.keepPatch("check", root, snapshot.Invert(reverts))
	if err != nil {
		return "", fmt.Errorf("keep the task's changes to its check: %w", err)
	}
	if t.Task.RunIn != "" {
		err = remoteTracker{t}.apply(reverts)
	} else if failures := t.history.store.Apply(root, reverts); len(failures) > 0 {
		err = errors.New(describe(failures))
	}
	if err != nil {
		return "", fmt.Errorf("put the check's own files back: %w", err)
	}
	done = "the task's change to " + listSome(names) + " was put back"
	t.Notify(done + ", since it is to the check's own files; it is kept in " + kept)
	return done, nil
}
