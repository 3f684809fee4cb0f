package confine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/guard"
	"autoclaw/sandbox/internal/putback"
	"autoclaw/sandbox/internal/supervisor"
)

// guardedPaths are the paths inside writable folders that commands must leave as they are.
type guardedPaths struct {
	// mounted are read-only where there are mounts. They include what the operator
	// protected, and autoclaw's own files.
	mounted []string
	// watched are put back if they change.
	watched []putback.Watch
	configs []string
	// controls are the hooks and settings that git does not check out, and home the home folder's dot entries.
	controls, home []string
}

func (s *Session) guardedPaths() (g guardedPaths) {
	r := s.rules
	if r.ReadOnly {
		return g
	}
	exposed := func(path string) bool {
		inForeign := paths.CoveredBy(path, r.Foreign, r.Writable)
		return paths.InsideAny(path, r.Writable) && !inForeign && !r.IsClosed(path)
	}
	controls, configs := r.GitPaths()
	g.configs = slices.DeleteFunc(configs, func(path string) bool { return paths.InsideAny(path, r.AllowWrite) })
	for i, path := range slices.Concat(controls, s.dotenvsToWatch()) {
		for _, path := range slices.Compact([]string{path, paths.RealChild(filepath.Split(path))}) {
			if !exposed(path) || paths.InsideAny(path, r.AllowWrite) {
				continue
			}
			g.add(s.treeWatch(path))
			if i < len(controls) && !isInWorkTree(path) {
				g.controls = append(g.controls, path)
			}
		}
	}
	g.home = s.homeCover()
	for _, path := range slices.Concat(r.Own, r.Protected, g.home) {
		if exposed(path) {
			g.mounted = append(g.mounted, path)
		}
	}
	if s.by == landlock {
		for _, path := range r.Inputs {
			if exposed(path) {
				g.watched = append(g.watched, putback.Watch{Kind: putback.Tree, Path: path})
			}
		}
		for _, path := range r.Logs {
			if exposed(path) {
				g.watched = append(g.watched, putback.Watch{Kind: putback.Log, Path: path})
			}
		}
	}
	return g
}

// dotenvsToWatch returns the guarded .env files. Each costs every command some time, so
// where the monitor guards them all, only those nearest the top get a mount or a watch too.
func (s *Session) dotenvsToWatch() []string {
	const most = 64
	dotenvs := s.rules.Dotenvs()
	if s.by.monitors() && len(dotenvs) > most {
		depth := func(path string) int { return strings.Count(path, paths.Separator) }
		slices.SortStableFunc(dotenvs, func(a, b string) int { return depth(a) - depth(b) })
		dotenvs = dotenvs[:most]
	}
	return slices.DeleteFunc(dotenvs, func(path string) bool { return !s.rules.IsGuardedDotenv(path) })
}

// isInWorkTree is true of the hooks that git checks out. npm install writes husky's again as they were, too.
func isInWorkTree(path string) bool {
	return filepath.Base(path) == ".husky" || filepath.Base(path) == ".githooks"
}

func (g *guardedPaths) add(watch putback.Watch) {
	if watch.Mounted {
		g.mounted = append(g.mounted, watch.Path)
	}
	g.watched = append(g.watched, watch)
}

// treeWatch keeps a path as it is, by a mount where that will do.
func (s *Session) treeWatch(path string) putback.Watch {
	watch := putback.Watch{Kind: putback.Tree, Path: path, Movable: true}
	for _, allowed := range slices.Concat(s.rules.AllowWrite, s.rules.Writable) {
		if paths.Inside(allowed, path) {
			watch.Skip = append(watch.Skip, allowed)
		}
	}
	inWorkTree := isInWorkTree(path)
	if generated := filepath.Join(path, "_"); inWorkTree && !paths.Exists(generated) {
		watch.Skip = append(watch.Skip, generated) // git uses them only through a setting, which will not last
	}
	watch.Mounted = s.by != landlock && !inWorkTree && watch.Skip == nil
	return watch
}

// watches returns what is put back after each command, and what when the task ends.
func (s *Session) watches(guarded guardedPaths) (watches, settings []putback.Watch) {
	r := s.rules
	for _, path := range guarded.configs {
		settings = append(settings, putback.Watch{Kind: putback.GitConfig, Path: path})
	}
	watches = slices.Concat(guarded.watched, s.homeWatches())
	if s.by == landlock && !r.ReadOnly {
		// Landlock has no right for chmod. It does the most harm to credentials.
		for _, path := range r.Closed {
			if path != r.Guard.Scratch && paths.Exists(path) {
				watches = append(watches, putback.Watch{Kind: putback.Modes, Path: path})
			}
		}
	}
	return watches, settings
}

// watchesFor returns more to watch for one command, judging by the paths that it
// names: those that lie too deep for the survey, or in a checkout that the task has made.
func (s *Session) watchesFor(line string) (watches, settings []putback.Watch) {
	r := s.rules
	if s.by == unconfined || r.Anywhere || r.ReadOnly {
		return nil, nil
	}
	lasts := func(path string) bool {
		return paths.InsideAny(path, r.Writable) && !paths.InsideAny(path, r.AllowWrite) &&
			!paths.Inside(path, r.Temp) && !r.IsOverlaid(path)
	}
	add := func(watch putback.Watch) {
		isKnown := func(known putback.Watch) bool { return known.Path == watch.Path }
		if !slices.ContainsFunc(s.plan.Watches, isKnown) {
			watch.Mounted = false
			watches = append(watches, watch)
		}
	}
	if strings.Contains(line, ".env") {
		for _, path := range r.Named(line, line, dotenv.IsFile) {
			if lasts(path) && !r.IsClosed(path) && r.IsGuardedDotenv(path) {
				add(s.treeWatch(path))
			}
		}
	}
	if strings.Contains(line, "hooks") || strings.Contains(line, ".husky") {
		for _, path := range r.Locate(line, guard.Words(line)) {
			if folder := hooksFolder(path); folder != "" && lasts(path) {
				add(s.treeWatch(folder))
			}
		}
	}
	if strings.Contains(line, "config") {
		for _, folder := range r.Folders(line) {
			if config := r.GitConfigAt(folder); lasts(config) {
				settings = append(settings, putback.Watch{Kind: putback.GitConfig, Path: config})
			}
		}
	}
	if s.by == landlock && strings.Contains(line, "chmod") { // in case it is not monitored
		for _, path := range r.Named(line, line, func(word string) bool { return strings.ContainsAny(word, "/~") }) {
			if paths.Exists(path) && !paths.InsideAny(path, r.Writable) && !paths.Inside(path, "/dev") {
				add(putback.Watch{Kind: putback.Modes, Path: path})
			}
		}
	}
	return watches, settings
}

// hooksFolder returns the folder of git hooks that path is in, or "".
func hooksFolder(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		name := filepath.Base(path)
		if name == ".husky" || name == "hooks" && strings.Contains(filepath.ToSlash(path), "/.git/") {
			return path
		}
	}
	return ""
}

// describeUndone says what the supervisor put back or killed, or returns "".
func (s *Session) describeUndone(exit supervisor.Exit) string {
	var notes []string
	if exit.Killed != "" {
		notes = append(notes, "The sandbox killed the task's processes: "+exit.Killed+".")
	}
	const most = 5
	for _, change := range exit.PutBack[:min(len(exit.PutBack), most)] {
		reason := s.rules.Shown(change.Path) + " may not be changed"
		if err := s.rules.CheckWrite(change.Path); err != nil {
			reason = err.Error()
		}
		note := "The sandbox undid a change: " + reason + "."
		if change.Failure != "" {
			note = "The sandbox could not undo a change (" + change.Failure + "): " + reason + "."
		}
		if change.Aside != "" {
			note += " The command's version is in " + change.Aside + "."
		}
		notes = append(notes, note)
	}
	if more := len(exit.PutBack) - most; more > 0 {
		notes = append(notes, fmt.Sprintf("It undid %d more.", more))
	}
	return strings.Join(notes, "\n")
}
