package approvals

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/paths"
)

// Source names what waits: a batch by the absolute path of its results, or else a session.
type Source struct {
	Results string `json:"results,omitempty"`
	Session string `json:"session,omitempty"`
}

// InResults returns the Source for a results file, the same from any folder.
func InResults(path string) Source {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return Source{Results: paths.Real(path)}
}

// Run is the note that a run leaves when it ends with calls waiting. Whoever
// decides hours later has not seen its command line, which cron made.
type Run struct {
	Source
	// Resume is the shell command that goes on with it, from any folder.
	Resume string `json:"resume,omitempty"`
	// Told says that an alert about these calls was delivered.
	Told bool `json:"told,omitempty"`
}

type storedRun struct {
	Version int `json:"v"`
	Run
}

func (s Store) runsDir() string { return filepath.Join(string(s), "runs") }

func (s Store) runPath(source Source) string {
	name := sha256.Sum256([]byte(source.Results + "\x00" + source.Session))
	return filepath.Join(s.runsDir(), fmt.Sprintf("%.12x.json", name))
}

// PutRun stores a note, in place of the last one about the same source.
func (s Store) PutRun(run Run) error {
	return s.write(s.runPath(run.Source), storedRun{version, run})
}

// DropRun removes the note about a source in which nothing waits any more.
func (s Store) DropRun(source Source) {
	if s != "" {
		_ = os.Remove(s.runPath(source)) // One that is left lists no calls.
	}
}

// Run returns the note about a source. Without one that can be read, only its Source is set.
func (s Store) Run(source Source) Run {
	if s != "" {
		if run, ok := readRun(s.runPath(source)); ok {
			return run
		}
	}
	return Run{Source: source}
}

// Runs returns all the notes, by name.
func (s Store) Runs() (runs []Run) {
	if s == "" {
		return nil
	}
	entries, _ := os.ReadDir(s.runsDir()) // Nothing may ever have waited.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue // A crash left it half written.
		}
		if run, ok := readRun(filepath.Join(s.runsDir(), entry.Name())); ok {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return strings.Compare(a.Results+a.Session, b.Results+b.Session) })
	return runs
}

func readRun(path string) (run Run, ok bool) {
	var file storedRun
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &file) != nil {
		return Run{}, false
	}
	return file.Run, durable.CheckVersion(path, file.Version, version) == nil
}
