package batch

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"autoclaw/internal/base/text"
)

// folderCounts has the number of tasks that work in each folder or below it.
type folderCounts map[string]int

func (m *Manifest) folderOf(dir string) string {
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return filepath.Join(m.source.Dir, dir)
}

func (c folderCounts) add(folder string, tasks int) {
	for {
		c[folder] += tasks
		parent := filepath.Dir(folder)
		if parent == folder {
			return
		}
		folder = parent
	}
}

// countFolders adds some entries to the counts.
func (m *Manifest) countFolders(entries []entry) {
	withoutFolder := 0
	for i := range entries {
		if e := &entries[i]; e.dir != "" {
			m.folders.add(m.folderOf(e.dir), 1)
		} else if !e.forEach {
			withoutFolder++
		}
	}
	m.folders.add(m.folderOf("."), withoutFolder)
}

// ownsFolder reports whether a task has a folder that no other task of any shard works in.
func (m *Manifest) ownsFolder(e *entry) bool {
	repeated := m.size > m.lines
	return e.dir != "" && !repeated && m.folders[m.folderOf(e.dir)] == 1
}

// patchFolder has the patches of the tasks that work in private copies.
func patchFolder(results string) string { return strings.TrimSuffix(results, ".jsonl") + ".patches" }

// patchName is the task's id, with a part of its fingerprint. That keeps apart ids that differ only
// in case or punctuation, and keeps a changed task from overwriting the patch of a row that was set aside.
func patchName(e *entry) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, e.id)
	name, _ = text.Cut(name, 100)
	if e.repeat > 0 {
		name += "." + strconv.Itoa(int(e.repeat))
	}
	return name + "." + e.fingerprint.String()[:8] + ".patch"
}

// setPatchesAside moves the patches to where the results that name them are going.
func setPatchesAside(results string) error {
	folder := patchFolder(results)
	if _, err := os.Stat(folder); err != nil {
		return ifPresent(err)
	}
	previous := patchFolder(results + prevSuffix)
	if _, err := os.Stat(previous); err == nil {
		archive := patchFolder(results + archiveSuffix)
		if err := os.MkdirAll(archive, 0o777); err != nil {
			return err
		}
		if err := os.Rename(previous, filepath.Join(archive, strconv.Itoa(nextArchivedRun(archive)))); err != nil {
			return err
		}
	}
	return os.Rename(folder, previous)
}

// nextArchivedRun returns the number for one more run's patches, and removes those of the runs that are then too old.
func nextArchivedRun(archive string) int {
	const kept = 30
	folders, _ := os.ReadDir(archive)
	runs := []int{0}
	for _, folder := range folders {
		if run, err := strconv.Atoi(folder.Name()); err == nil {
			runs = append(runs, run)
		}
	}
	next := slices.Max(runs) + 1
	for _, run := range runs {
		if run <= next-kept {
			_ = os.RemoveAll(filepath.Join(archive, strconv.Itoa(run))) // The next run tries again.
		}
	}
	return next
}

// ancestorsOf returns the completed tasks that task i needs, directly or not, each after those that it needs.
// Of a forEach line that its own line follows, a task needs only the task that gave its element.
func (p *plan) ancestorsOf(i int32) []int32 {
	var ancestors []int32
	seen := map[int32]bool{}
	seenWhole := map[int32]bool{}
	var visit func(int32)
	add := func(task int32) {
		if seen[task] {
			return
		}
		seen[task] = true
		visit(task)
		if p.done(task) {
			ancestors = append(ancestors, task)
		}
	}
	visit = func(i int32) {
		if element := p.entries[i].element; element != nil {
			source, chained := p.sourceOf(element)
			if !chained {
				source = p.entries[element.line].needs[0]
			}
			add(source)
		}
		for _, need := range p.entries[i].needs {
			if seenWhole[need] {
				continue
			}
			seenWhole[need] = true
			for _, task := range p.tasksOf(need) {
				add(task)
			}
			add(need)
		}
	}
	visit(i)
	return ancestors
}
