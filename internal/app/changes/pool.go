package changes

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/app/runs"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox"
	"autoclaw/sandbox/snapshot"
)

// The private copies lie beside the runs, since a resume adopts one from a run that was killed:
//
//	copies/NAME/lock        held by the process that uses the copy
//	copies/NAME/owner       there while it has changes that are in no patch
//	copies/NAME/retired     there if a process that outlives its task may write in it
//	copies/NAME/work/BASE   the copy, with the original's own name
//	copies/NAME/original    where commands see the original, if the copy takes its place
const (
	copiesFolder = "copies"
	ownerFile    = "owner"
	retiredFile  = "retired"
	// lockGrace is far longer than a new copy's folder is without its lock.
	lockGrace = 2 * time.Second
)

// slot is a private copy that this process has locked.
type slot struct {
	snapshot.Copy
	// of is the original's root, and home the folder called name.
	of, name, home string
	unlock         func()
	owned          bool
}

func (s *slot) describe() *sandbox.Copy {
	return &sandbox.Copy{Of: s.of, Dir: s.Dir, Original: filepath.Join(s.home, "original")}
}

// ownerText has the machine's boot id too. A copy is not synced, so after a
// power cut its files may be empty, and a patch of them would be wrong.
func ownerText(token string) string {
	boot, _ := paths.Patiently(os.ReadFile, "/proc/sys/kernel/random/boot_id")
	return token + "\n" + string(boot)
}

// own keeps the copy from being used again. If lasting is set, it also outlasts a kill.
func (s *slot) own(token string, lasting bool) error {
	s.owned = true
	if !lasting {
		return nil
	}
	return os.WriteFile(filepath.Join(s.home, ownerFile), []byte(ownerText(token)), 0o600)
}

// disown lets the copy be used again, once its changes are safe elsewhere.
func (s *slot) disown() error {
	err := os.Remove(filepath.Join(s.home, ownerFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.owned = false
	return nil
}

// retire keeps the copy from going to another task.
func (s *slot) retire() error { return os.WriteFile(filepath.Join(s.home, retiredFile), nil, 0o600) }

// removeGitLocks removes what a killed git leaves, and every later one would stop at.
// Only the task's own commands, which have ended, ever ran in the copy.
func (s *slot) removeGitLocks() {
	_ = filepath.WalkDir(filepath.Join(s.Dir, ".git"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".lock") {
			_ = os.Remove(path) // Git then names it.
		}
		return nil
	})
}

func (s *slot) remove() error {
	defer s.unlock()
	return paths.RemoveAll(s.home)
}

// pool has one copy for each task that runs at once, and gives it to the next when a task ends.
type pool struct {
	options *Options

	mu   sync.Mutex
	idle []*slot
	used bool
}

func (p *pool) dir() (string, error) {
	store, err := p.options.Keeper.Store()
	return filepath.Join(store.Root(), copiesFolder), err
}

// acquire returns a slot for a copy of root, which is in no known state.
func (p *pool) acquire(root string) (*slot, error) {
	p.mu.Lock()
	p.used = true
	i := slices.IndexFunc(p.idle, func(s *slot) bool { return s.of == root })
	var found *slot
	if len(p.idle) > 0 {
		found = p.idle[max(i, 0)]
		p.idle = slices.Delete(p.idle, max(i, 0), max(i, 0)+1)
	}
	p.mu.Unlock()
	if i >= 0 {
		return found, nil
	}
	// A copy of another folder makes room, so that there are never more than tasks.
	if found != nil {
		_ = found.remove() // A later sweep tries again.
	}
	dir, err := p.dir()
	if err != nil {
		return nil, err
	}
	name := strings.ToLower(rand.Text()[:10])
	if err := os.MkdirAll(filepath.Join(dir, name, "original"), 0o700); err != nil {
		return nil, err
	}
	return p.lock(dir, name, root)
}

func (p *pool) lock(dir, name, root string) (*slot, error) {
	s := &slot{of: root, name: name, home: filepath.Join(dir, name)}
	s.Dir = filepath.Join(s.home, "work", filepath.Base(root))
	if p.options.Sandbox.ShowsCopies() {
		s.Original = s.describe().Original
	}
	var err error
	s.unlock, err = runs.Lock(s.home)
	return s, err
}

// adopt returns the copy that a killed process left to this token, or nil.
func (p *pool) adopt(name, token, root string) (*slot, error) {
	dir, err := p.dir()
	if err != nil || !filepath.IsLocal(name) {
		return nil, err
	}
	var s *slot
	owner, err := os.ReadFile(filepath.Join(dir, name, ownerFile))
	if err == nil && string(owner) == ownerText(token) {
		s, err = p.lock(dir, name, root)
	}
	if isShortage(err) {
		return nil, err
	}
	if err != nil || s == nil {
		return nil, nil
	}
	s.owned = true
	s.removeGitLocks()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used = true
	return s, nil
}

// release leaves a copy that is still owned where it is, for a resume.
func (p *pool) release(s *slot) {
	if s.owned {
		s.unlock()
		return
	}
	if _, err := os.Lstat(filepath.Join(s.home, retiredFile)); err == nil {
		_ = s.remove() // A later sweep tries again.
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}

func (p *pool) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	errs := make([]error, len(p.idle))
	var removing sync.WaitGroup
	for i, s := range p.idle {
		removing.Go(func() { errs[i] = s.remove() })
	}
	removing.Wait()
	p.idle = nil
	p.sweep()
	return errors.Join(errs...)
}

// sweep removes the copies that killed processes left, but for those that a resume may yet want.
func (p *pool) sweep() {
	dir := filepath.Join(p.options.RunsRoot, copiesFolder)
	if p.used {
		dir, _ = p.dir()
	}
	if !filepath.IsAbs(dir) {
		return
	}
	entries, _ := os.ReadDir(dir) // Mostly there is no such folder.
	for _, entry := range entries {
		home := filepath.Join(dir, entry.Name())
		keepFor := lockGrace
		if _, err := os.Lstat(filepath.Join(home, ownerFile)); err == nil {
			keepFor = p.options.Retention.MaxAge()
		}
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keepFor && !runs.Locked(home) {
			_ = paths.RemoveAll(home) // The next sweep tries again.
		}
	}
}
