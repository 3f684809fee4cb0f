// Package approvals stores a person's decisions about the calls that tasks wait for.
//
// They lie in ~/.autoclaw, which the sandbox closes, and not beside the results,
// which a task may be able to write. Each is a file of its own, so deciding needs
// no lock, works while the batch runs, and is whole or absent after a crash.
package approvals

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
)

const (
	version = 1
	// DefaultLifetime is how long an approval holds.
	DefaultLifetime = 24 * time.Hour
	// keepFor is how long a decision is remembered once it is made, or has expired.
	keepFor = 30 * 24 * time.Hour
)

// Store is the folder of decisions. The empty Store stands for a missing home folder.
type Store string

type stored struct {
	Version int `json:"v"`
	agent.Decision
}

// Check returns an error if there is no place for decisions.
func (s Store) Check() error {
	if s == "" {
		return hint.Wrap(errors.New("approvals are kept in the home folder, and there is none"), "set HOME")
	}
	return nil
}

// dir is the folder for a task, which its Turn names.
func (s Store) dir(turn string) string {
	return filepath.Join(string(s), fmt.Sprintf("%.12x", sha256.Sum256([]byte(turn))))
}

func (s Store) path(turn, key string) string {
	return filepath.Join(s.dir(turn), filepath.Base(key)+".json")
}

// Put stores a decision, in place of any about the same call.
func (s Store) Put(turn string, decision agent.Decision) error {
	return s.write(s.path(turn, decision.Key), stored{version, decision})
}

func (s Store) write(path string, value any) error {
	if err := s.Check(); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(path, data, 0o600)
}

// For returns the decisions about a task's calls. One that cannot be read is none, so its call waits on.
func (s Store) For(turn string) (decisions []agent.Decision) {
	if s == "" || turn == "" {
		return nil
	}
	entries, _ := os.ReadDir(s.dir(turn)) // Most tasks have no folder.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue // A crash left it half written.
		}
		if decision, err := read(filepath.Join(s.dir(turn), entry.Name())); err == nil {
			decisions = append(decisions, decision)
		}
	}
	return decisions
}

func read(path string) (agent.Decision, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return agent.Decision{}, err
	}
	var file stored
	if err := json.Unmarshal(data, &file); err != nil {
		return agent.Decision{}, err
	}
	return file.Decision, durable.CheckVersion(path, file.Version, version)
}

// Use removes an approval whose call is about to run, so that not even an earlier
// copy of the journal can use it again.
func (s Store) Use(turn, key string) error {
	if s == "" {
		return nil
	}
	err := durable.Remove(s.path(turn, key))
	_ = os.Remove(s.dir(turn)) // It stays while it has other decisions.
	return err
}

// Prune removes old decisions and notes.
func (s Store) Prune() {
	_ = filepath.WalkDir(string(s), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) < keepFor {
			return nil
		}
		if decision, _ := read(path); time.Since(decision.Expires) > keepFor {
			_ = os.Remove(path) // What is left is tried again next time.
			_ = os.Remove(filepath.Dir(path))
		}
		return nil
	})
}
