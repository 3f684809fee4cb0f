package putback

import (
	"io/fs"
	"os"
	"path/filepath"

	"autoclaw/internal/base/paths"
)

// follow watches a Movable path at its new place, if its folder has been moved.
// Putting it back would leave two copies, and only the needless one guarded.
func (s *treeState) follow(moves *moveFinder) {
	if !s.Movable || s.unwatched || s.folder == nil || s.entries[s.Path] == nil {
		return
	}
	from := filepath.Dir(s.Path)
	if now, err := os.Lstat(from); err == nil && os.SameFile(now, s.folder) {
		return
	}
	to := moves.find(s.folder)
	// A new folder can get the inode of one that was removed.
	if to == "" || !paths.Exists(paths.Rebase(s.Path, from, to)) {
		return
	}
	entries := map[string]*entry{}
	for path, e := range s.entries {
		entries[paths.Rebase(path, from, to)] = e
	}
	s.entries = entries
	s.Path = paths.Rebase(s.Path, from, to)
}

// cameWithItsFolder reports whether a Movable path that was missing is an old one,
// whose folder has been moved here. It is the user's, and must not be taken away.
func (s *treeState) cameWithItsFolder() bool {
	if !s.Movable || len(s.entries) > 0 {
		return false
	}
	now, err := os.Lstat(filepath.Dir(s.Path))
	if err != nil || os.SameFile(now, s.folder) {
		return false
	}
	born, err := paths.Birth(s.Path)
	if err != nil {
		info, err := os.Lstat(s.Path)
		return err == nil && info.ModTime().Before(s.recorded.Add(-paths.ClockTick))
	}
	return born.Before(s.recorded.Add(-paths.ClockTick))
}

// moveFinder finds folders by their identity. It searches once, and only if it is asked.
type moveFinder struct {
	within  []string
	folders map[string]fs.FileInfo
}

func (m *moveFinder) find(folder fs.FileInfo) string {
	if m.folders == nil {
		m.search()
	}
	for path, info := range m.folders {
		if os.SameFile(info, folder) {
			return path
		}
	}
	return ""
}

func (m *moveFinder) search() {
	m.folders = map[string]fs.FileInfo{}
	for _, top := range m.within {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil || !entry.IsDir():
			case entry.Name() == "node_modules" || filepath.Base(filepath.Dir(path)) == ".git":
				return fs.SkipDir
			default:
				m.folders[path], _ = entry.Info()
			}
			return nil
		})
	}
}
