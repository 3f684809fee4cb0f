package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/putback"
)

// worksInHome reports whether the task is meant to write in the home folder,
// which is not so if that merely lies below the temporary folder.
func (s *Session) worksInHome() bool {
	return s.rules.Home != "" && !slices.Contains(s.rules.Foreign, s.rules.Home)
}

// homeCover returns the home folder's dot entries, if commands could otherwise write them.
func (s *Session) homeCover() []string {
	r := s.rules
	if !s.worksInHome() || !s.by.mounts() {
		return nil
	}
	// Only what exists can be covered. Many programs would make these in passing.
	for _, name := range []string{".autoclaw", ".config", ".local", ".cache"} {
		_ = os.Mkdir(filepath.Join(r.Home, name), 0o700)
	}
	return slices.DeleteFunc(r.HomeDotEntries(), func(path string) bool { return paths.InsideAny(path, r.AllowWrite) })
}

// homeChores returns what programs write in the home folder in passing, and never run.
func (s *Session) homeChores() (chores []string) {
	for _, name := range []string{
		".cache", ".npm", ".pki", ".config/go/telemetry", ".local/state", ".wget-hsts", ".lesshst", ".rnd",
		".viminfo", ".sudo_as_admin_successful", ".Xauthority", ".python_history", ".sqlite_history", ".bash_history",
	} {
		chores = append(chores, filepath.Join(s.rules.Guard.Home, name))
	}
	return chores
}

// isHomeDotEntry reports whether path is, or lies in, a dot entry of a writable home folder that is no chore.
// The task's folder may itself lie in one, as a private copy does.
func (s *Session) isHomeDotEntry(path string) bool {
	home := s.rules.Home
	isOwn := strings.HasPrefix(s.rules.Dir, home+"/.") && paths.Inside(path, s.rules.Dir)
	return home != "" && strings.HasPrefix(path, home+"/.") && !isOwn &&
		!paths.InsideAny(path, s.homeChores()) && (filepath.Dir(path) != home || !looksTemporary(filepath.Base(path)))
}

// looksTemporary is true of the dot files that LibreOffice, editors, rsync and others keep
// beside a file while they write it. One that is left behind is put back like any other.
func looksTemporary(name string) bool {
	return slices.ContainsFunc([]string{".~lock.*", ".#*", ".*.sw?", ".*.??????", ".*tmp*"}, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name)
		return matches
	})
}

// homeSkips returns what in the home folder is left alone: the task's folders, autoclaw's, and the chores.
func (s *Session) homeSkips() []string {
	r := s.rules
	skip := append(s.homeChores(), filepath.Join(r.Home, ".autoclaw"))
	for _, path := range slices.Concat(r.Writable, r.AllowWrite, r.Own, []string{r.Guard.Dir}) {
		if path != r.Home && paths.Inside(path, r.Home) && !paths.Inside(path, r.Guard.Scratch) {
			skip = append(skip, path)
		}
	}
	return skip
}

// homeWatches cover what mounts cannot: a dot file that does not exist yet, or is
// a link, can still be made or replaced. Landlock cannot cover any part of a writable folder.
func (s *Session) homeWatches() (watches []putback.Watch) {
	r := s.rules
	if r.Home == "" || s.by == seatbelt {
		return nil
	}
	skip := s.homeSkips()
	var trees []string
	if s.worksInHome() {
		watches = append(watches, putback.Watch{Kind: putback.DotEntries, Path: r.Home, Skip: skip})
		trees = r.HomeDotEntries()
	} else {
		trees = []string{r.Home}
	}
	if s.by != landlock {
		return watches
	}
	for _, path := range trees {
		watches = append(watches, putback.Watch{Kind: putback.Tree, Path: path, Skip: skip})
	}
	for _, name := range []string{"setting.json", ".env", "hooks"} {
		watches = append(watches, putback.Watch{Kind: putback.Tree, Path: filepath.Join(r.Home, ".autoclaw", name)})
	}
	return watches
}

// canWatchForeign reports whether putting back can stand in for protecting the
// folders that lie below the temporary one. It can for a small home folder.
func (s *Session) canWatchForeign() bool {
	r := s.rules
	if len(r.Foreign) == 0 {
		return true
	}
	if len(r.Foreign) > 1 || r.Foreign[0] != r.Home {
		return false
	}
	const most = 500
	skip := s.homeSkips()
	count := 0
	_ = filepath.WalkDir(r.Home, func(path string, entry fs.DirEntry, _ error) error {
		count++
		switch {
		case count > most:
			return fs.SkipAll
		case entry != nil && entry.IsDir() && paths.InsideAny(path, skip):
			return fs.SkipDir
		}
		return nil
	})
	return count <= most
}
