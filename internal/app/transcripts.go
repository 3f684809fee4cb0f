package app

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"autoclaw/batch"
	"autoclaw/internal/app/config"
	"autoclaw/internal/app/runs"
	"autoclaw/internal/app/transcript"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
)

// LastTranscript returns the newest run of folder that kept a transcript.
func LastTranscript(cfg *config.Config, folder string) (runs.Kept, error) {
	folder = paths.Real(folder)
	for kept := range KeptRuns(cfg).All() {
		if kept.Folder == folder && transcript.Exists(kept.Dir) {
			return kept, nil
		}
	}
	return runs.Kept{}, hint.Wrap(fmt.Errorf("no run of %s has a transcript", folder),
		"name a run, or give -C its folder; a run is kept for keepRunsDays, and not at all under --ephemeral")
}

// KeptTask returns the transcript of a task of a kept run, with its earlier parts if that run resumed it.
func KeptTask(cfg *config.Config, part transcript.Part) (*transcript.Task, error) {
	task, err := transcript.Read(part)
	if err != nil || task.Whole() || part.Turn == "" {
		return task, err
	}
	return gatherParts(cfg, func(dir string) ([]transcript.Part, error) {
		if filepath.Base(dir) > filepath.Base(part.Dir) {
			return nil, nil
		}
		parts, err := part.Siblings(dir)
		isLater := func(p transcript.Part) bool { return dir == part.Dir && p.Number > part.Number }
		return slices.DeleteFunc(parts, isLater), err
	})
}

// gatherParts goes back through the kept runs until it has a task's beginning. It returns nil if none has the task.
func gatherParts(cfg *config.Config, partsIn func(dir string) ([]transcript.Part, error)) (*transcript.Task, error) {
	var task *transcript.Task
	var parts []transcript.Part
	for kept := range KeptRuns(cfg).All() {
		found, err := partsIn(kept.Dir)
		if err != nil {
			return nil, err
		}
		for _, part := range slices.Backward(found) {
			parts = slices.Insert(parts, 0, part)
			if task, err = transcript.Read(parts...); err != nil || task.Begins() {
				return task, err
			}
		}
	}
	return task, nil
}

// BatchTask returns the transcript of a batch's task: from the kept runs if they
// have all of it, and otherwise from the journal beside the results.
func BatchTask(cfg *config.Config, found batch.Found) (*transcript.Task, error) {
	kept, err := gatherParts(cfg, func(dir string) ([]transcript.Part, error) {
		return transcript.BatchParts(dir, found.Results, found.Fingerprint)
	})
	if err != nil {
		return nil, err
	}
	// A later run may have kept nothing here.
	stale := kept != nil && found.Row != nil && kept.Result != nil && kept.Ended.Before(found.Row.StartedAt)
	if kept != nil && kept.Whole() && !stale {
		kept.ID = found.ID
		return kept, nil
	}
	records, err := batch.ReadRecords(found.Results, found.Fingerprint)
	if len(records) == 0 && kept != nil && !stale {
		return kept, nil
	}
	task := transcript.OfRecords(found.ID, records)
	if found.Row != nil && (len(records) == 0 || task.Result != nil) {
		task.Result = &found.Row.Result
		task.Model = cmp.Or(task.Model, found.Row.Model)
		return task, nil // The journal is private to whoever ran the batch, and the row stands without it.
	}
	if err == nil && len(records) == 0 {
		err = errors.New("the task has not begun")
	}
	return task, err
}
