package runs

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"autoclaw/internal/base/paths"
)

// The defaults for a Retention's zero fields.
const (
	DefaultDays      = 14
	DefaultMegabytes = 2000
)

const (
	// prunedFile has the time of the last pruning as its own.
	prunedFile = "pruned"
	// Pruning reads every run's folder, so it waits for pruneInterval, or until
	// the runs of one process have taken one largeRunShare of the space.
	pruneInterval = time.Hour
	largeRunShare = 200
	// maxRemoving bounds how long a command's exit waits for old runs to go.
	maxRemoving = 2 * time.Second
)

// Retention says which runs are removed: those last written more than Days ago,
// and then the oldest until the rest fit in Megabytes. The newest run, and any
// that is still running, stay whatever their size.
type Retention struct{ Days, Megabytes int }

// MaxAge returns Days as a duration.
func (r Retention) MaxAge() time.Duration {
	return time.Duration(cmp.Or(r.Days, DefaultDays)) * 24 * time.Hour
}

func (r Retention) maxBytes() int64 { return int64(cmp.Or(r.Megabytes, DefaultMegabytes)) << 20 }

func (k *Keeper) pruneIfDue(endedID string) {
	store, _ := k.Store() // It has the run's folder.
	retention := k.options.Retention
	marker := filepath.Join(store.root, prunedFile)
	if last, err := os.Stat(marker); err == nil && time.Since(last.ModTime()).Abs() < pruneInterval {
		size, _ := measure(filepath.Join(store.root, endedID))
		if k.unpruned.Add(size) < retention.maxBytes()/largeRunShare {
			return
		}
	}
	k.unpruned.Store(0)
	_ = os.WriteFile(marker, []byte(endedID), 0o600) // Without it, the next run prunes too.
	if !store.Prune(retention) {
		_ = os.Remove(marker)
	}
}

// Prune removes the runs that retention does not keep. What cannot be removed is left for the next time.
// It reports false if there were too many to remove at once.
func (s Store) Prune(retention Retention) (finished bool) {
	var unwanted []string
	var total int64
	for i, id := range s.ids() {
		dir := filepath.Join(s.root, id)
		size, written := measure(dir)
		tooOld := time.Since(written) > retention.MaxAge()
		tooLarge := i > 0 && total+size > retention.maxBytes()
		if (tooOld || tooLarge) && !Locked(dir) {
			unwanted = append(unwanted, dir)
		} else {
			total += size
		}
	}
	began := time.Now()
	for _, dir := range slices.Backward(unwanted) {
		if time.Since(began) > maxRemoving {
			return false
		}
		_ = paths.RemoveAll(dir)
	}
	return true
}

// measure returns the size of a run, and when it was last written. Runs share a
// file that has several links, so each counts its part.
func measure(dir string) (size int64, written time.Time) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		if !entry.IsDir() {
			size += info.Size() / linkCount(info)
		}
		if info.ModTime().After(written) {
			written = info.ModTime()
		}
		return nil
	})
	return size, written
}
