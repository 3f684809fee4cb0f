package runs

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
)

// Store is the folder of all runs.
type Store struct {
	root string
	// temporary marks the stand-in for a missing home folder.
	temporary bool
}

// At returns the store in root, for reading. A root of "" has no runs.
func At(root string) Store { return Store{root: root} }

// Root returns the store's folder.
func (s Store) Root() string { return s.root }

func createStore(root string) (Store, error) {
	if root != "" && os.MkdirAll(root, 0o700) == nil && isOwnAndWritable(root) {
		return Store{root: paths.Real(root)}, nil
	}
	// The name is fixed, so that a resume finds what a killed run left.
	// The sandbox closes the folder above it to tasks.
	private := paths.PrivateTemp(paths.Real(os.TempDir()))
	root = filepath.Join(private, "runs")
	err := os.MkdirAll(root, 0o700)
	if err == nil && (paths.Real(root) != root || !isOwnAndWritable(private) || !isOwnAndWritable(root)) {
		err = fmt.Errorf("%s belongs to another user", private)
	}
	if err != nil {
		err = fmt.Errorf("there is no place for the run's files: %w", err)
		return Store{}, hint.Wrap(err, "set HOME or TMPDIR to a folder that can be written")
	}
	return Store{root: root, temporary: true}, nil
}

// Kept is a run on disk, of this process or another.
type Kept struct {
	Info
	Dir string
}

// Running reports whether a process is still at work on the run.
func (k Kept) Running() bool { return Locked(k.Dir) }

// Lock marks a folder of the store as in use, until release is called or the process ends.
func Lock(dir string) (release func(), err error) { return durable.Lock(filepath.Join(dir, lockFile)) }

// Locked reports whether a process holds the folder's [Lock].
func Locked(dir string) bool { return durable.Locked(filepath.Join(dir, lockFile)) }

// ids lists the runs, newest first.
func (s Store) ids() []string {
	entries, _ := os.ReadDir(s.root) // A store that is missing has no runs.
	var ids []string
	for _, entry := range slices.Backward(entries) {
		if name := entry.Name(); entry.IsDir() && name[0] >= '0' && name[0] <= '9' {
			ids = append(ids, name)
		}
	}
	return ids
}

// Get returns the run with exactly this id.
func (s Store) Get(id string) (Kept, error) {
	kept := Kept{Dir: filepath.Join(s.root, filepath.Base(id))}
	path := filepath.Join(kept.Dir, infoFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return kept, err
	}
	if len(data) == 0 {
		return kept, fmt.Errorf("the run %s stopped before it had done anything", id)
	}
	if err := json.Unmarshal(data, &kept.Info); err != nil {
		return kept, fmt.Errorf("%s: %w", path, err)
	}
	return kept, durable.CheckVersion(path, kept.Version, infoVersion)
}

// All yields the runs that can be read, newest first.
func (s Store) All() iter.Seq[Kept] {
	return func(yield func(Kept) bool) {
		for _, id := range s.ids() {
			kept, err := s.Get(id)
			if err == nil && !yield(kept) {
				return
			}
		}
	}
}

const whyNoRun = "runs are kept in ~/.autoclaw/runs for the keepRunsDays setting, and not at all under --ephemeral"

// Find returns the run that a person named, by its id or by a start of it that no other has.
func (s Store) Find(name string) (Kept, error) {
	matches := slices.DeleteFunc(s.ids(), func(id string) bool { return name == "" || !strings.HasPrefix(id, name) })
	switch len(matches) {
	case 0:
		return Kept{}, hint.Wrap(fmt.Errorf("there is no run %q", name), whyNoRun)
	case 1:
		return s.Get(matches[0])
	}
	err := fmt.Errorf("%d runs start with %q", len(matches), name)
	return Kept{}, hint.Wrap(err, "give the whole id, such as %s", matches[0])
}

// Last returns the newest run whose workspace was folder.
func (s Store) Last(folder string) (Kept, error) {
	folder = paths.Real(folder)
	for kept := range s.All() {
		if kept.Folder == folder {
			return kept, nil
		}
	}
	return Kept{}, hint.Wrap(fmt.Errorf("no run of %s is kept", folder), whyNoRun)
}
