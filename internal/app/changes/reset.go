package changes

import (
	"context"
	"fmt"

	"autoclaw/sandbox/snapshot"
)

// Reset implements agent.Tracker.
func (t *tracker) Reset(ctx context.Context) (note string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	const clean = "The files in your folder are back as they were before the first attempt, " +
		"so make again any change to them that is still needed. Effects outside the folder remain."
	wasLost := t.lost
	defer func() { t.lost = err != nil && (wasLost || t.checkpoint.Resetting) }()
	onlyCheck := t.private == nil && (!t.Task.OwnDir || t.startLost)
	if t.start == nil || onlyCheck && (!t.guardsCheck() || t.shared()) {
		return "", nil
	}
	now, err := t.current(ctx)
	if err != nil {
		return "", err
	}
	if onlyCheck {
		edits, err := t.checkEdits(now)
		if err != nil {
			return "", err
		}
		return t.resetCheck(edits)
	}
	var changes []snapshot.Change
	var stay []string
	for _, change := range snapshot.Diff(t.start, now) {
		if t.private == nil && change.Old != nil && !change.Old.Saved() {
			stay = append(stay, change.Path)
		} else {
			changes = append(changes, change)
		}
	}
	if len(changes) > 0 {
		kept, err := t.keepPatch("attempt", now.Root, changes)
		if err != nil {
			return "", fmt.Errorf("keep the discarded attempt: %w", err)
		}
		t.Notify("the new attempt starts from clean files, where --resume would go on in the old ones; " +
			"the last one's changes are in " + kept)
	} else if !wasLost && t.private == nil {
		return "", nil
	}
	t.checkpoint.Resetting = true
	if err := t.journal(ctx, true); err != nil {
		return "", err
	}
	if t.private != nil {
		return clean, t.fillCopy(ctx, t.start, "")
	}
	for _, failure := range t.history.store.Apply(t.dir, snapshot.Invert(changes)) {
		stay = append(stay, failure.Path)
	}
	if len(stay) > 0 {
		return clean + " These could not be put back: " + listSome(stay), nil
	}
	return clean, nil
}

// keepPatch saves changes that are about to be taken back, and returns the file's path.
func (t *tracker) keepPatch(kind, root string, changes []snapshot.Change) (string, error) {
	file, err := t.newPatchPath(kind)
	if err != nil {
		return "", err
	}
	before, _ := snapshot.Sides(t.start.Root, changes)
	_, after := snapshot.Sides(root, changes)
	return file, t.writePatch(file, before, after, "")
}
