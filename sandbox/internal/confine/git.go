package confine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"autoclaw/internal/base/dotenv"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/environ"
	"autoclaw/sandbox/internal/gitconfig"
	"autoclaw/sandbox/internal/putback"
)

// A task has its own view of git's settings. It may change the checkout's config,
// whose settings that run programs are put back at its end. Its --global settings
// are a private copy. And git ignores, for it alone, the files that it must not touch.

// globalGitConfigs returns the user's config files, in the order in which git reads them.
func (s *Session) globalGitConfigs() []string {
	env := s.machine.environ()
	if path := env.Get("GIT_CONFIG_GLOBAL"); path != "" {
		return []string{path}
	}
	return []string{s.gitConfigHome("config"), filepath.Join(s.machine.Guard.Home, ".gitconfig")}
}

func (s *Session) gitConfigHome(name string) string {
	home := cmp.Or(s.machine.environ().Get("XDG_CONFIG_HOME"), filepath.Join(s.machine.Guard.Home, ".config"))
	return filepath.Join(home, "git", name)
}

// patternEscaper makes a path a git pattern that matches it.
var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// withGitExcludes makes git ignore a batch's files and the guarded .env files, so
// that git add -A does not commit them and git stash -u does not take them away.
func (s *Session) withGitExcludes(env environ.List) environ.List {
	r := s.rules
	if r.ReadOnly {
		return env
	}
	top := cmp.Or(r.Repo.Top, r.Dir)
	dotenvs := slices.DeleteFunc(r.Dotenvs(), func(path string) bool { return r.Anywhere || !r.IsGuardedDotenv(path) })
	var lines []string
	for _, path := range slices.Concat(r.Own, dotenvs) {
		if path == top || !paths.Inside(path, top) || paths.Inside(r.Dir, path) {
			continue
		}
		pattern := filepath.ToSlash(path[len(top):])
		if dotenv.IsFile(path) && !paths.Inside(r.Dir, filepath.Dir(path)) {
			pattern = filepath.Base(path) // its folder may be moved
		}
		lines = append(lines, patternEscaper.Replace(pattern)+"\n")
	}
	if len(lines) == 0 {
		return env
	}
	slices.Sort(lines)
	// The setting replaces the user's file, so that goes first.
	patterns := s.userGitExcludes() + "\n" + putback.LinkPattern + "\n" + strings.Join(slices.Compact(lines), "")
	// Tasks share the file, since writing one for each would cost more than their confinement.
	file := filepath.Join(cmp.Or(s.cache, r.Temp), fmt.Sprintf(".git-excludes-%.8x", sha256.Sum256([]byte(patterns))))
	if saved, _ := paths.ReadSmallFile(file); string(saved) != patterns {
		temporary := filepath.Join(r.Temp, ".git-excludes")
		if os.WriteFile(temporary, []byte(patterns), 0o600) != nil || os.Rename(temporary, file) != nil {
			return env
		}
	}
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	return env.With(fmt.Sprint("GIT_CONFIG_COUNT=", count+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=core.excludesFile", count), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, file))
}

func (s *Session) userGitExcludes() string {
	configs := s.globalGitConfigs()
	for _, folder := range s.rules.Repo.Folders {
		configs = append(configs, filepath.Join(folder, "config"))
	}
	file := s.gitConfigHome("ignore")
	for _, config := range configs {
		text, _ := paths.ReadSmallFile(config)
		file = cmp.Or(gitconfig.Get(gitconfig.Parse(string(text)), "core.excludesfile"), file)
	}
	if !paths.Exists(paths.Absolute(s.rules.Guard.Dir, s.rules.Guard.Home, file)) {
		return "" // Resolving a missing path is slow.
	}
	// A checkout's config may name any file, so it is read as the task would read it.
	if path := s.rules.Guard.Real(file); !s.rules.IsClosed(path) && !paths.Inside(path, "/proc") {
		text, _ := paths.ReadSmallFile(path)
		return string(text)
	}
	return ""
}

// giveOwnGitConfig lets a command that changes git's global settings change a copy
// of them. It returns a note for the command, or "".
func (s *Session) giveOwnGitConfig(line string) string {
	r := s.rules
	own := filepath.Join(r.Temp, ".gitconfig")
	if s.cache == "" || !strings.Contains(line, "--global") || !strings.Contains(line, "git") ||
		s.env.Get("GIT_CONFIG_GLOBAL") == own {
		return ""
	}
	var text string
	for _, path := range s.globalGitConfigs() {
		real := r.Guard.Real(path)
		if paths.InsideAny(real, r.AllowWrite) {
			return ""
		}
		settings, ok := paths.ReadSmallFile(real)
		switch {
		case !ok || r.IsClosed(real):
		case strings.Contains(strings.ToLower(string(settings)), "[include"):
			text += "[include]\n\tpath = " + gitconfig.Quote(path) + "\n" // its own paths start where it is
		default:
			text += string(settings) + "\n"
		}
	}
	if os.WriteFile(own, []byte(text), 0o600) != nil {
		return ""
	}
	s.env = s.env.With("GIT_CONFIG_GLOBAL=" + own)
	return "Changes to git's --global settings last only for this task."
}

// describeSettings tells the model that git settings which run programs will not last.
func describeSettings(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "A git setting that runs a program lasts only for this task (" + strings.Join(names, ", ") +
		"); the operator can keep it with --allow-write .git/config."
}
