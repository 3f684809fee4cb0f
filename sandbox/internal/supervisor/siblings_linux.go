package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"autoclaw/internal/base/paths"
)

// listing is the state of the disk that a layer of rules was built from.
type listing struct {
	// folders are those whose entries the rules name, each with the time of its last change.
	folders map[string]unix.Timespec
	// missing are the closed paths that did not exist.
	missing []string
	// opened has the inode of each opened path, or 0 if it did not exist.
	opened map[string]uint64
}

func inodeOf(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat)
	return stat.Ino
}

func changeTime(path string) (changed unix.Timespec, exists bool) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return stat.Mtim, err == nil
}

// showsInFolders reports whether a missing path cannot appear without a change to one of the folders.
func (l *listing) showsInFolders(path string) bool {
	for {
		path = filepath.Dir(path)
		if _, listed := l.folders[path]; listed {
			return true
		}
		if paths.Exists(path) {
			return false
		}
	}
}

// settledTime is changeTime, or zero if another change within the same tick of the clock would not show.
func settledTime(folder string) unix.Timespec {
	changed, _ := changeTime(folder)
	if time.Since(time.Unix(changed.Unix())).Abs() < paths.ClockTick {
		return unix.Timespec{}
	}
	return changed
}

// stale reports whether the rules would now be different.
func (l *listing) stale() bool {
	if l == nil {
		return false
	}
	for folder, was := range l.folders {
		if now, _ := changeTime(folder); now != was {
			return true
		}
	}
	for path, was := range l.opened {
		if inodeOf(path) != was {
			return true
		}
	}
	return slices.ContainsFunc(l.missing, func(path string) bool {
		_, exists := changeTime(path)
		return exists
	})
}

// siblingRules are a layer of rules, and what it was built from.
type siblingRules struct {
	*ruleset
	*listing
}

// builtRules keeps layers for later tasks. A layer has a rule for each entry of
// /tmp and of the home folder, and a batch's tasks take over each other's folders.
var builtRules = struct {
	sync.Mutex
	byPaths map[string]siblingRules
}{byPaths: map[string]siblingRules{}}

// maxBuiltRules leaves nearly all descriptors to commands.
var maxBuiltRules = sync.OnceValue(func() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur/64, 64))
})

// allowAllBut restricts the calling thread to having access everywhere but below
// closed, and again below opened.
func allowAllBut(access uint64, closed, opened []string) (*listing, error) {
	key := fmt.Sprint(access, "\x00", strings.Join(closed, "\x00"), "\x00\x00", strings.Join(opened, "\x00"))
	rules, found := takeRules(key)
	if found && rules.stale() {
		rules.close()
		found = false
	}
	if !found {
		var err error
		rules, err = buildRules(access, closed, opened)
		if err != nil {
			return nil, err
		}
	}
	if err := rules.restrict(); err != nil {
		rules.close()
		return nil, err
	}
	keepRules(key, rules)
	return rules.listing, nil
}

func takeRules(key string) (siblingRules, bool) {
	builtRules.Lock()
	defer builtRules.Unlock()
	rules, found := builtRules.byPaths[key]
	delete(builtRules.byPaths, key)
	return rules, found
}

func keepRules(key string, rules siblingRules) {
	builtRules.Lock()
	defer builtRules.Unlock()
	if twin, found := builtRules.byPaths[key]; found {
		twin.close()
	}
	builtRules.byPaths[key] = rules
	for key, rules := range builtRules.byPaths {
		if len(builtRules.byPaths) <= maxBuiltRules() {
			break
		}
		rules.close()
		delete(builtRules.byPaths, key)
	}
}

// buildRules closes an entry by allowing all its siblings, since Landlock can only allow.
func buildRules(access uint64, closed, opened []string) (siblingRules, error) {
	rules, err := newRuleset(unix.LandlockRulesetAttr{Handled_access_fs: known(access | accessMove)})
	if err != nil {
		return siblingRules{}, err
	}
	// Every layer forbids moving files between folders unless it says otherwise.
	rules.allow("/", accessMove)
	w := siblingWalk{rules: rules, access: access}
	w.folders = map[string]unix.Timespec{}
	w.opened = map[string]uint64{}
	for _, path := range opened {
		w.opened[path] = inodeOf(path)
	}
	for _, path := range closed {
		if _, exists := changeTime(path); exists {
			w.closed = append(w.closed, path)
		} else {
			w.missing = append(w.missing, path)
		}
	}
	w.known = slices.Concat(w.closed, opened)
	for _, top := range append([]string{"/"}, opened...) {
		w.allow(top)
	}
	w.missing = slices.DeleteFunc(w.missing, w.showsInFolders)
	return siblingRules{rules, &w.listing}, nil
}

type siblingWalk struct {
	listing
	rules  *ruleset
	access uint64
	closed []string
	// known paths lead through a folder that can be entered but not listed, as /home often is.
	known []string
}

// allow allows path, but for what is closed below it.
func (w *siblingWalk) allow(path string) {
	isBelow := func(hidden string) bool { return hidden != path && paths.Inside(hidden, path) }
	if !slices.ContainsFunc(w.closed, isBelow) {
		w.rules.allow(path, w.access)
		return
	}
	w.folders[path] = settledTime(path)
	for _, name := range w.entries(path) {
		if entry := filepath.Join(path, name); !slices.Contains(w.closed, entry) {
			w.allow(entry)
		}
	}
}

func (w *siblingWalk) entries(folder string) (names []string) {
	entries, err := os.ReadDir(folder)
	if paths.OutOfDescriptors(err) {
		w.rules.err = err
	}
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			names = append(names, entry.Name())
		}
	}
	for _, path := range w.known {
		if rest, below := strings.CutPrefix(path, folder+"/"); below && err != nil {
			name, _, _ := strings.Cut(rest, "/")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
