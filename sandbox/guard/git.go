package guard

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/gitconfig"
)

// Repository is the git checkout around a task's folder, if there is one.
type Repository struct {
	Top string
	// Folders are what a commit writes: .git, or for a linked worktree its own
	// folder and then the one that all worktrees share.
	Folders []string
}

// findRepository looks upwards from dir. It stops at the home folder, where a
// repository holds the user's dot files.
func findRepository(dir, home string) Repository {
	for ; home == "" || !paths.Inside(home, dir); dir = filepath.Dir(dir) {
		dotGit := filepath.Join(dir, ".git")
		if info, err := os.Lstat(dotGit); err == nil {
			if info.IsDir() {
				return Repository{dir, []string{dotGit}}
			}
			return Repository{dir, linkedGitFolders(dotGit)}
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return Repository{}
}

// linkedGitFolders follows a .git file. A task can write that file, so the
// folder that it names counts only if the folder points back.
func linkedGitFolders(dotGit string) []string {
	top := filepath.Dir(dotGit)
	own := pathAfter("gitdir: ", dotGit, top)
	switch {
	case own == "":
		return nil
	case filepath.Base(filepath.Dir(own)) == "worktrees" && pathAfter("", filepath.Join(own, "gitdir"), own) == dotGit:
		if shared := filepath.Dir(filepath.Dir(own)); paths.Exists(filepath.Join(shared, "HEAD")) {
			return []string{own, shared}
		}
	case pathAfter("worktree = ", filepath.Join(own, "config"), own) == top: // a submodule
		return []string{own}
	}
	return nil
}

// pathAfter returns the real path that follows key in a file, or "".
func pathAfter(key, file, base string) string {
	text, _ := paths.ReadSmallFile(file)
	_, rest, _ := strings.Cut(string(text), key)
	path, _, _ := strings.Cut(rest, "\n")
	if path = strings.TrimSpace(path); path == "" {
		return ""
	}
	return paths.Real(paths.Absolute(base, "", path))
}

// within returns r if the checkout lies inside folder, and otherwise none.
func (r Repository) within(folder string) Repository {
	if !paths.Inside(r.Top, folder) {
		return Repository{}
	}
	return r
}

// controls returns the paths that decide which programs git runs, but for its config files.
func (r Repository) controls(home string) []string {
	if r.Top == "" {
		return nil
	}
	found := []string{filepath.Join(r.Top, ".husky"), filepath.Join(r.Top, ".githooks")}
	for _, folder := range r.Folders {
		found = append(found, filepath.Join(folder, "hooks"), filepath.Join(folder, "commondir"))
		config, _ := paths.ReadSmallFile(filepath.Join(folder, "config"))
		hooks := gitconfig.Get(gitconfig.Parse(string(config)), "core.hookspath")
		if hooks == "" {
			continue
		}
		hooks = paths.Real(paths.Absolute(r.Top, home, hooks))
		if !paths.Inside(r.Top, hooks) && !paths.InsideAny(hooks, found) {
			found = append(found, hooks)
		}
	}
	if dotGit := filepath.Join(r.Top, ".git"); len(r.Folders) > 0 && r.Folders[0] != dotGit {
		found = append(found, dotGit)
	}
	return found
}

// GitPaths returns what Controls does and the git config files, for every
// checkout in the task's folders, and for one that the task may make in its own.
func (r *Rules) GitPaths() (controls, configs []string) {
	controls = slices.Clone(r.Controls)
	folders := slices.Clone(r.Repo.Folders)
	tops := slices.Clone(r.Guard.AddDirs)
	for _, s := range r.surveys() {
		tops = append(tops, s.checkouts...)
	}
	// A folder of very many checkouts would slow every command.
	const most = 64
	for _, top := range tops[:min(len(tops), most)] {
		if repo := findRepository(top, r.Guard.Home); repo.Top == top && paths.InsideAny(top, r.Writable) {
			controls = append(controls, repo.controls(r.Guard.Home)...)
			folders = append(folders, repo.Folders...)
		}
	}
	if r.Repo.Top != r.Dir {
		dotGit := filepath.Join(r.Dir, ".git")
		folders = append(folders, dotGit)
		controls = append(controls, filepath.Join(dotGit, "hooks"), filepath.Join(r.Dir, ".husky"))
	}
	for _, folder := range folders {
		configs = append(configs, filepath.Join(folder, "config"), filepath.Join(folder, "config.worktree"))
	}
	return controls, configs
}

// GitConfigAt returns the config file of the checkout whose top is folder, or where git init would make it.
func (r *Rules) GitConfigAt(folder string) string {
	if repo := findRepository(folder, r.Guard.Home); repo.Top == folder && len(repo.Folders) > 0 {
		return filepath.Join(repo.Folders[len(repo.Folders)-1], "config")
	}
	return filepath.Join(folder, ".git", "config")
}

// indexCache remembers what git tracks, for as long as an index stays as it is.
type indexCache struct {
	mu    sync.Mutex
	known map[string]*indexSummary
}

type indexSummary struct {
	info fs.FileInfo
	// tracked has every .env file of the index, and the other names that were asked for.
	tracked map[string]bool
}

// tracks reports whether a repository's index has an entry for path: the name's
// length in two bytes, the name and a zero. Running git to ask would run what an
// untrusted checkout's config names.
func (c *indexCache) tracks(r Repository, path string) bool {
	name, err := filepath.Rel(r.Top, path)
	if len(r.Folders) == 0 || err != nil {
		return false
	}
	name = filepath.ToSlash(name)
	indexPath := filepath.Join(r.Folders[0], "index")
	info, err := os.Stat(indexPath)
	if err != nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	summary := c.known[indexPath]
	if summary == nil || summary.info.Size() != info.Size() || !summary.info.ModTime().Equal(info.ModTime()) {
		index, _ := paths.ReadSmallFile(indexPath)
		summary = &indexSummary{info, trackedDotenvs(index)}
		if c.known == nil || len(c.known) > 1000 {
			c.known = map[string]*indexSummary{}
		}
		c.known[indexPath] = summary
	}
	if _, asked := summary.tracked[name]; !asked && !strings.Contains(name, ".env") {
		index, _ := paths.ReadSmallFile(indexPath)
		entry := binary.BigEndian.AppendUint16(nil, uint16(len(name)))
		summary.tracked[name] = bytes.Contains(index, append(entry, name+"\x00"...))
	}
	return summary.tracked[name]
}

// trackedDotenvs finds the entries of an index that have ".env" in their name.
func trackedDotenvs(index []byte) map[string]bool {
	const longest = 0xfff // that the length can say
	names := map[string]bool{}
	for end := 0; ; {
		at := bytes.Index(index[end:], []byte(".env"))
		if at < 0 {
			return names
		}
		at += end
		rest := bytes.IndexByte(index[at:], 0)
		if rest < 0 {
			return names
		}
		end = at + rest
		for start := at; start >= 2 && end-start < longest; start-- {
			if int(binary.BigEndian.Uint16(index[start-2:])) == end-start {
				names[string(index[start:end])] = true
				break
			}
		}
	}
}

// isGitControl reports whether path is a hook or the config of any repository.
func isGitControl(path string) bool {
	parts := strings.Split(path, paths.Separator)
	i := slices.IndexFunc(parts, func(part string) bool { return paths.SameName(part, ".git") })
	if i < 0 {
		return slices.Contains(parts, ".husky")
	}
	name := parts[len(parts)-1]
	isConfig := strings.HasPrefix(strings.ToLower(name), "config") || paths.SameName(name, "commondir")
	return i == len(parts)-1 || isConfig || paths.SameName(parts[len(parts)-2], "hooks")
}
