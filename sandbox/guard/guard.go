// Package guard decides which files a task may read and write, and gives access
// to them under those rules. It starts no process and needs no back end, so a
// program that only reads on a task's behalf can use it alone:
//
//	g, err := guard.New(guard.Config{Dir: "."})
//	...
//	data, err := g.Rules(g.Dir, true).ReadFile("~/.ssh/id_ed25519") // a *guard.Refusal
//
// The back ends read the same [Rules] to confine commands.
package guard

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/paths"
	"autoclaw/sandbox/internal/scratch"
)

// Refusal is the error of a guard that stopped an act, as opposed to an act
// that was tried and failed.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...)}
}

// Config describes the files of a workspace. Relative paths start from Dir.
type Config struct {
	// Dir is the workspace. The default is the current folder.
	Dir string
	// Home and Temp default to this user's home folder and temporary folder.
	Home, Temp string
	// Anywhere lets tasks write outside the workspace.
	Anywhere bool
	// AddDirs are more folders to write, and AllowRead opens credential files.
	AddDirs, AllowRead []string
	// AllowWrite lifts the guard on a .env file, a git hook or a dot file of the home folder.
	AllowWrite []string
	// OwnSecrets are the program's own keys. A .env file that has one is closed.
	OwnSecrets []string
	// Protected paths are read-only even inside a writable folder. They need not exist yet.
	Protected []string
	OwnFiles
	// Hidden paths are closed like credentials.
	Hidden []string
	// Readable paths are open although a folder above them is closed.
	Readable []string
	// Mounts serves read-only files by path prefix, such as "builtin:".
	Mounts map[string]fs.FS
}

// OwnFiles are protected, and are also put back where a back end cannot protect them.
type OwnFiles struct {
	// Logs are only appended to while tasks run, and Inputs are left alone.
	Logs, Inputs []string
}

// Guard is what the tasks of a workspace share. It is safe for concurrent use,
// and its fields must not be changed.
type Guard struct {
	// Config has its defaults filled in, and real paths.
	Config
	// Closed lists the paths that nothing may read, and Opened those below them
	// that are open all the same.
	Closed, Opened []string

	// Scratch is the folder below Temp that has the tasks' own. It is closed, and need not exist.
	Scratch string

	editing pathLocks
	surveys surveyCache
	index   indexCache
}

// New checks the folders that config names, and finds the credential files.
func New(config Config) (*Guard, error) {
	g := &Guard{Config: config}
	if err := g.resolve(); err != nil {
		return nil, err
	}
	g.Scratch = scratch.Root(g.Temp)
	g.findClosedPaths()
	return g, nil
}

// resolve fills in the defaults and makes the paths real.
func (c *Config) resolve() error {
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return err
	}
	c.Dir, err = paths.ExistingFolder(dir)
	if err != nil {
		return hint.Wrap(fmt.Errorf("the workspace: %w", err), "name an existing folder with -C")
	}
	if c.Home == "" {
		c.Home = homeFolder()
	}
	if c.Home != "" {
		c.Home, _ = paths.ExistingFolder(paths.Absolute(c.Dir, "", c.Home))
	}
	c.Temp = paths.Real(paths.Absolute(c.Dir, "", cmp.Or(c.Temp, os.TempDir())))

	for _, list := range []*[]string{
		&c.AddDirs, &c.AllowRead, &c.AllowWrite, &c.Protected, &c.Logs, &c.Inputs, &c.Hidden, &c.Readable,
	} {
		var resolved []string
		for _, path := range *list {
			if path != "" {
				resolved = append(resolved, c.Real(path))
			}
		}
		*list = resolved
	}
	for _, dir := range c.AddDirs {
		if _, err := paths.ExistingFolder(dir); err != nil {
			return hint.Wrap(fmt.Errorf("--add-dir: %w", err), "create the folder first")
		}
	}
	return nil
}

// realAfter returns known, which are real paths, and then the real forms of those in more that it lacks.
func (c *Config) realAfter(known, more []string) []string {
	all := slices.Clip(known)
	for _, path := range more {
		if slices.Contains(known, path) {
			continue
		}
		if path = c.Real(path); !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	return all
}

// Real returns the real form of a path that is relative to the workspace or starts with "~".
func (c *Config) Real(path string) string { return paths.Real(paths.Absolute(c.Dir, c.Home, path)) }

func homeFolder() string {
	if home, err := os.UserHomeDir(); err == nil {
		return home
	}
	// ssh and others find their keys without $HOME, so these must still be closed.
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
}
