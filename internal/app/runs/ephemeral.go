package runs

import (
	"os"
	"path/filepath"
	"time"

	"autoclaw/internal/base/paths"
)

// A run that is not kept has an empty file of its name in ephemeralFolder, by
// which a later run finds and removes it if it is killed.
const (
	ephemeralFolder = "ephemeral"
	// resumeWait is how long a killed run that is not kept waits for a resume, which needs its snapshots.
	resumeWait = 24 * time.Hour
)

// MarkResumable says that the run's tasks have journals. It must come before the run's folder is made.
func (r *Run) MarkResumable() { r.resumable.Store(true) }

// Resumable reports whether a later run can go on with this one's tasks.
func (r *Run) Resumable() bool { return r.resumable.Load() }

// MarkResuming says that the run goes on with a task of an earlier one.
func (r *Run) MarkResuming() { r.resuming.Store(true) }

func (s Store) markEphemeral(id string) error {
	dir := filepath.Join(s.root, ephemeralFolder)
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		// Another process may remove the folder while it is empty.
		if err := os.WriteFile(filepath.Join(dir, id), nil, 0o600); !os.IsNotExist(err) {
			return err
		}
	}
}

// sweepEphemeral removes the runs that were killed before they could remove themselves.
func (s Store) sweepEphemeral(ended *Run) {
	if ended.Folder == "" {
		return // It has only looked at other runs, as undo does for its list.
	}
	dir := filepath.Join(s.root, ephemeralFolder)
	marks, err := os.ReadDir(dir)
	if err != nil {
		return // Mostly there is no such folder.
	}
	for _, mark := range marks {
		kept, _ := s.Get(mark.Name()) // A kill can come before the run has described itself.
		_, written := measure(kept.Dir)
		resumed := ended.resuming.Load() && kept.Folder == ended.Folder
		if kept.Running() || kept.ForResume && !resumed && time.Since(written) < resumeWait {
			continue
		}
		if paths.RemoveAll(kept.Dir) == nil {
			_ = os.Remove(filepath.Join(dir, mark.Name()))
		}
	}
	_ = os.Remove(dir) // It stays if it has marks.
}
