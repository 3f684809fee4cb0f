package guard

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/paths"
	"autoclaw/internal/base/text"
)

// isNamedDotenv is true of a file such as prod.env, whose secrets are redacted although it is not guarded.
func isNamedDotenv(path string) bool {
	stem, ok := strings.CutSuffix(filepath.Base(path), ".env")
	return ok && dotenv.IsFile(".env."+stem)
}

// wasThere reports whether a .env file was there when the task began. One that the task made is its own.
func (r *Rules) wasThere(path string) bool {
	// A resumed task's copy also has what the task made before.
	if r.Copy != nil && paths.Inside(path, r.Copy.Dir) && !paths.Exists(paths.Rebase(path, r.Copy.Dir, r.Copy.Of)) {
		return false
	}
	for _, s := range r.surveys() {
		if _, found := slices.BinarySearch(s.dotenvs, path); found {
			return true
		}
	}
	return r.isOlder(path)
}

func (r *Rules) isOlder(path string) bool {
	born, err := paths.Birth(r.onDisk(path))
	return err == nil && born.Before(r.began.Add(-paths.ClockTick)) && !paths.IsFolder(path)
}

// IsGuardedDotenv reports whether path is a .env file that the task may not change.
func (r *Rules) IsGuardedDotenv(path string) bool {
	isTarget := func(s *survey) bool { return slices.Contains(s.targets, path) }
	guarded := slices.ContainsFunc(r.surveys(), isTarget) || dotenv.IsFile(path) && r.wasThere(path)
	return guarded && !paths.InsideAny(path, r.AllowWrite) && !r.tracked(path)
}

// Dotenvs returns the .env files in and above the task's folders, and the files that those which are links lead to.
func (r *Rules) Dotenvs() (found []string) {
	for _, s := range r.surveys() {
		found = slices.Concat(found, s.dotenvs, s.targets)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// NoteMove keeps the guard on the .env files of a folder that a command moves.
func (r *Rules) NoteMove(from, to string) {
	moved := &survey{}
	follow := func(list []string) (found []string) {
		for _, path := range list {
			if paths.Inside(path, from) {
				found = append(found, paths.Rebase(path, from, to))
			}
		}
		return found
	}
	for _, s := range r.surveys() {
		moved.dotenvs = append(moved.dotenvs, follow(s.dotenvs)...)
		moved.targets = append(moved.targets, follow(s.targets)...)
	}
	if len(moved.dotenvs)+len(moved.targets) == 0 {
		return
	}
	slices.Sort(moved.dotenvs)
	moved.dotenvs = slices.Compact(moved.dotenvs)
	r.surveyed.Lock()
	defer r.surveyed.Unlock()
	r.surveyed.complete = append(slices.Clip(r.surveyed.complete), moved)
}

func (r *Rules) tracked(path string) bool {
	return r.Guard.index.tracks(findRepository(filepath.Dir(path), r.Guard.Home), path)
}

// holdsOwnKey reports whether a .env file is closed because it has one of the program's own secrets.
// One that git tracks is no secret, and git could not work with it closed.
func (r *Rules) holdsOwnKey(path string) bool {
	allowed := paths.InsideAny(path, r.withCopies(r.Guard.AllowRead)) || paths.InsideAny(path, r.AllowWrite)
	if allowed || len(r.Guard.OwnSecrets) == 0 {
		return false
	}
	data, _ := paths.ReadSmallFile(r.onDisk(path))
	holds := func(secret string) bool { return bytes.Contains(data, []byte(secret)) }
	return slices.ContainsFunc(r.Guard.OwnSecrets, holds) && !r.tracked(path)
}

// secretFiles gathers the variables of the files that may hold secrets, as the task comes near them.
type secretFiles struct {
	mu        sync.Mutex
	read      map[string]bool
	variables []string
}

// noteSecrets reads a .env file's variables, once.
func (r *Rules) noteSecrets(path string) {
	r.secrets.mu.Lock()
	defer r.secrets.mu.Unlock()
	if r.secrets.read[path] || paths.InsideAny(path, r.withCopies(r.Guard.AllowRead)) {
		return
	}
	data, ok := paths.ReadSmallFile(r.onDisk(path))
	if !ok {
		return
	}
	if r.secrets.read == nil {
		r.secrets.read = map[string]bool{}
	}
	r.secrets.read[path] = true
	for _, entry := range dotenv.Parse(data) {
		r.secrets.variables = append(r.secrets.variables, entry.Name+"="+entry.Value)
	}
}

// NoteCommand reads the .env files that a command may show: those in the task's
// folders or in a folder that it searches, and those that it names.
func (r *Rules) NoteCommand(line string) {
	for _, s := range slices.Concat(r.surveys(), r.surveySearched(line)) {
		for _, path := range slices.Concat(s.dotenvs, s.targets) {
			r.noteSecrets(path)
		}
	}
	r.NoteOutput(line, line)
}

// surveySearched surveys the other folders whose files a command may print without their names.
// That costs less than the command's own search.
func (r *Rules) surveySearched(line string) (surveys []*survey) {
	words := Words(line)
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return text.Among(word, list) })
	}
	isRecursive := func(word string) bool { return word[0] == '-' && strings.ContainsAny(word, "rR") }
	searches := has("rg ag ack rgrep") || has("find") && has("xargs -exec -execdir read") ||
		has("grep egrep fgrep diff") && slices.ContainsFunc(words, isRecursive)
	if !searches {
		return nil
	}
	mayBeFolder := func(word string) bool { return strings.ContainsAny(word, "/~*") || text.Among(word, ". .. $HOME") }
	own := append([]string{r.Dir}, r.Guard.AddDirs...)
	for _, folder := range slices.Concat(r.Folders(line), r.Named(line, line, mayBeFolder)) {
		isOther := !paths.InsideAny(folder, own) && !r.IsClosed(folder) && !isKernelFolder(folder)
		if isOther && paths.IsFolder(folder) {
			surveys = append(surveys, r.Guard.surveys.get(folder, true, r))
		}
	}
	return surveys
}

// NoteOutput reads the .env files that a command's output names, as grep's does.
func (r *Rules) NoteOutput(line, output string) {
	if !strings.Contains(output, ".env") {
		return
	}
	hasVariables := func(path string) bool { return dotenv.IsFile(path) || isNamedDotenv(path) }
	for _, path := range r.Named(line, output, hasVariables) {
		if r.isOlder(path) || !paths.InsideAny(path, r.Writable) {
			r.noteSecrets(path)
		}
	}
}

// NotedVariables returns, as NAME=value, the variables of the .env files that the
// task has read or may have. The list only grows, and must not be changed.
func (r *Rules) NotedVariables() []string {
	r.secrets.mu.Lock()
	defer r.secrets.mu.Unlock()
	return slices.Clip(r.secrets.variables)
}

// Variables returns, as NAME=value, what may be secret in the usual files of a task's
// folder and checkout. It searches nothing, so it is cheap enough for every start.
func (r *Rules) Variables() (env []string) {
	for _, folder := range slices.Compact([]string{r.Dir, cmp.Or(r.Repo.Top, r.Dir)}) {
		for _, name := range []string{".env", ".env.local", ".env.production"} {
			r.noteSecrets(filepath.Join(folder, name))
		}
	}
	env = r.NotedVariables()
	for _, folder := range r.Repo.Folders {
		config, _ := paths.ReadSmallFile(filepath.Join(folder, "config"))
		for line := range strings.Lines(string(config)) {
			env = append(env, "GIT_REMOTE="+strings.TrimSpace(line))
		}
	}
	return env
}
