package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/paths"
)

// Task is how one task differs from the others of its workspace. All paths are real.
type Task struct {
	Dir      string
	ReadOnly bool
	// Protected are more paths that the task may not change.
	Protected []string
	// OwnFiles add to the workspace's. Their paths need not be real.
	OwnFiles
	// Copy, if set, is what the task works in.
	Copy *Copy
}

// Rules are what holds for one task. The file methods and every back end read the
// same rules. All paths are real, and with a Copy they are the copy's.
//
// A back end may add the task's own folders before the rules are first used.
// After that the fields must not change, and the methods are safe for concurrent use.
type Rules struct {
	Task
	Guard *Guard
	// Anywhere is set when nothing limits writing.
	Anywhere bool
	// Writable lists the folders to write, and AllowWrite the guarded paths that the operator has lifted.
	Writable, AllowWrite []string
	// Closed paths cannot be read, but for the Opened ones below them.
	Closed, Opened []string
	// Own are autoclaw's files. Controls decide what runs later, outside the sandbox, as git's hooks do.
	Own, Controls []string
	// Foreign lists the folders that are not the task's, but happen to lie below
	// the temporary folder. They are read-only too.
	Foreign []string
	// Home is set if the home folder lies in a writable one.
	Home string
	Repo Repository

	// Temp is the task's own temporary folder, and Output the one for its long output. Either can be "".
	Temp, Output string
	// MakeFolders, if set, makes Temp.
	MakeFolders func() error
	// Overlay, if set, returns where the task's private view of the shared temporary folder is.
	Overlay func() (string, error)
	// ShowsCopy is set if commands see the Copy at its original's path.
	ShowsCopy bool

	began    time.Time
	surveyed struct {
		sync.Mutex
		complete []*survey
	}
	secrets secretFiles
}

// Rules returns the rules for a task whose folder has the real path dir.
func (g *Guard) Rules(dir string, readOnly bool) *Rules {
	return g.RulesFor(Task{Dir: dir, ReadOnly: readOnly})
}

// RulesFor returns the rules for a task.
func (g *Guard) RulesFor(task Task) *Rules {
	r := &Rules{Task: task, Guard: g, Anywhere: g.Anywhere && !task.ReadOnly, began: time.Now()}
	r.Dir = r.inCopy(task.Dir)
	r.Protected = r.withCopies(task.Protected)
	r.AllowWrite = r.withCopies(g.AllowWrite)
	r.Logs = g.realAfter(g.Logs, task.Logs)
	r.Inputs = r.withCopies(g.realAfter(g.Inputs, task.Inputs))
	r.Own = slices.Concat(r.withCopies(g.Protected), r.withCopies(r.Logs), r.Inputs)
	r.Closed = r.withCopies(g.Closed)
	r.Opened = r.withCopies(g.Opened)
	r.Repo = findRepository(r.Dir, g.Home)
	r.Controls = r.Repo.controls(g.Home)
	for _, folder := range slices.Compact([]string{r.inCopy(g.Dir), r.Dir}) {
		r.Controls = append(r.Controls, filepath.Join(folder, ".autoclaw"))
	}
	others := []string{g.Home, g.Dir}
	if r.Copy != nil {
		r.Opened = append(r.Opened, r.Copy.Dir, r.Copy.Original)
		r.Repo = r.Repo.within(r.Copy.Dir)
		others = append(others, r.Copy.Of)
	}
	if !r.ReadOnly {
		r.Writable = slices.Concat([]string{r.Dir, g.Temp}, r.Repo.Folders)
		for _, path := range slices.Concat(g.AddDirs, g.AllowWrite) {
			if path = r.inCopy(path); slices.Contains(g.AddDirs, path) || !paths.Inside(path, r.Dir) {
				r.Writable = append(r.Writable, path)
			}
		}
	}
	if g.Home != "" && paths.InsideAny(g.Home, r.Writable) {
		r.Home = g.Home
	}
	for _, folder := range others {
		isOwn := paths.Inside(folder, r.Dir) || paths.InsideAny(folder, g.AddDirs)
		if folder != g.Temp && paths.Inside(folder, g.Temp) && !isOwn && !slices.Contains(r.Foreign, folder) {
			r.Foreign = append(r.Foreign, folder)
		}
	}
	return r
}

// SharesTemp reports whether the task may write the shared temporary folder only because it is that.
func (r *Rules) SharesTemp() bool {
	temp := r.Guard.Temp
	return slices.Contains(r.Writable, temp) && !paths.Inside(temp, r.Dir) && !paths.InsideAny(temp, r.Guard.AddDirs)
}

// RefuseSharedTemp takes the shared temporary folder from the writable ones.
func (r *Rules) RefuseSharedTemp() {
	r.Writable = slices.DeleteFunc(r.Writable, func(folder string) bool { return folder == r.Guard.Temp })
	r.Foreign = nil
	if !paths.InsideAny(r.Home, r.Writable) {
		r.Home = ""
	}
}

// IsClosed reports whether a real path is among the credentials, or is another task's.
func (r *Rules) IsClosed(path string) bool { return paths.CoveredBy(path, r.Closed, r.Opened) }

// CheckRead refuses a real path that is closed.
func (r *Rules) CheckRead(path string) error {
	switch {
	case isProcessSecret(path):
		return refuse("%s holds a process's secrets and cannot be read", path)
	case r.IsClosed(path) && paths.Inside(path, r.Guard.Scratch):
		return refuse("%s holds other tasks' temporary files and is closed", path)
	case r.IsClosed(path):
		return refuse("%s may hold credentials and is closed; the operator can open it with --allow-read",
			r.Shown(path))
	case !dotenv.IsFile(path):
		if isNamedDotenv(path) && r.isOlder(path) {
			r.noteSecrets(path)
		}
		return nil
	case r.holdsOwnKey(path):
		return refuse("%s has autoclaw's own key and is closed; the operator can open it with --allow-read, "+
			"or keep the key in ~/.autoclaw/setting.json", r.Shown(path))
	}
	r.noteSecrets(path)
	return nil
}

// CheckWrite refuses a real path that may not be written.
func (r *Rules) CheckWrite(path string) error {
	if r.ReadOnly {
		return refuse("the sandbox is read-only; writing needs --sandbox workspace-write, without --plan")
	}
	const lift = "the operator can allow it with --allow-write"
	shown := r.Shown(path)
	switch {
	case paths.InsideAny(path, r.Protected):
		return refuse("%s is protected and cannot be changed (--protect)", shown)
	case paths.InsideAny(path, r.AllowWrite) && !slices.Contains(r.Own, path):
		return nil
	case r.IsClosed(path) || isProcessSecret(path):
		if r.IsClosed(path) && !paths.Inside(path, r.Guard.Scratch) {
			return refuse("%s may hold credentials and is closed; %s", shown, lift)
		}
		return r.CheckRead(path)
	case r.guards(r.Own, path):
		return refuse("%s is one of autoclaw's own files and is read-only", shown)
	case r.Anywhere:
		return nil
	case !paths.InsideAny(path, r.Writable) && filepath.Dir(path) == r.Guard.Temp && r.Temp != "":
		return refuse("%s is in a folder that other work shares; use $TMPDIR, which is %s, "+
			"or the operator can allow the folder with --add-dir", shown, r.Temp)
	case !paths.InsideAny(path, r.Writable) || r.guards(r.Foreign, path):
		return refuse("%s is outside the task's folder %s; the operator can allow it with --add-dir",
			shown, r.Shown(r.Dir))
	case r.isControl(path):
		return refuse("%s decides what runs later, outside the sandbox, and is read-only; %s", shown, lift)
	case r.IsGuardedDotenv(path):
		return refuse("%s may be the only copy of its keys, since git does not track it, and is read-only; %s",
			shown, lift)
	case r.guards(r.Closed, path):
		return refuse("%s is open for reading only; %s", shown, lift)
	}
	if entry := r.HomeDotEntry(path); entry != "" && r.guards([]string{entry}, path) {
		return refuse("%s is among the home folder's dot files, which are read-only; %s", shown, lift)
	}
	return nil
}

func (r *Rules) isControl(path string) bool {
	if paths.Inside(path, r.Temp) {
		return false // it ends with the task
	}
	isTarget := func(control string) bool { return paths.Inside(path, paths.Real(control)) }
	return r.guards(r.Controls, path) || isGitControl(path) ||
		slices.ContainsFunc(r.Controls, func(control string) bool { return isLink(control) && isTarget(control) })
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// guards reports whether path is inside one of guarded. A writable folder within
// that is exempt, since the operator must have meant it.
func (r *Rules) guards(guarded []string, path string) bool {
	return paths.CoveredBy(path, guarded, r.Writable)
}

// isProcessSecret reports whether path shows a process's environment or memory.
func isProcessSecret(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(path, "/proc/") && (name == "environ" || name == "mem" || name == "kcore")
}

// HomeDotEntries returns the real paths of the home folder's dot files and dot
// folders, if commands could otherwise write them.
func (r *Rules) HomeDotEntries() (found []string) {
	if r.Home == "" {
		return nil
	}
	entries, _ := paths.Patiently(os.ReadDir, r.Home)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			found = append(found, paths.RealChild(r.Home, entry.Name()))
		}
	}
	return found
}

// HomeDotEntry returns the dot file or dot folder of the home folder that the
// real path belongs to, or "". Many people's dot files are links into a checkout.
func (r *Rules) HomeDotEntry(path string) string {
	if r.Home == "" {
		return ""
	}
	if rest, ok := strings.CutPrefix(path, r.Home+paths.Separator+"."); ok {
		name, _, _ := strings.Cut(rest, paths.Separator)
		return filepath.Join(r.Home, "."+name)
	}
	for _, entry := range r.HomeDotEntries() {
		if paths.Inside(path, entry) {
			return entry
		}
	}
	return ""
}
