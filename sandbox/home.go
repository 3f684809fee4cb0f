package sandbox

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// homeDotEntries returns the real paths of the home folder's dot files and dot
// folders, if commands could otherwise write them.
func (p *place) homeDotEntries() (paths []string) {
	if p.home == "" {
		return nil
	}
	entries, _ := os.ReadDir(p.home)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, realChild(p.home, entry.Name()))
		}
	}
	return paths
}

// homeDotEntry returns the dot file or dot folder of the home folder that the
// real path belongs to, or "". Many people's dot files are links into a checkout.
func (p *place) homeDotEntry(path string) string {
	if p.home == "" {
		return ""
	}
	if rest, err := filepath.Rel(p.home, path); err == nil && inside(path, p.home) && strings.HasPrefix(rest, ".") && rest != "." {
		name, _, _ := strings.Cut(rest, separator)
		return filepath.Join(p.home, name)
	}
	for _, entry := range p.homeDotEntries() {
		if inside(path, entry) {
			return entry
		}
	}
	return ""
}

// worksInHome reports whether the task is meant to write in the home folder,
// which is not so if that merely lies below the temporary folder.
func (p *place) worksInHome() bool {
	return p.home != "" && (p.home == p.box.temp || inside(p.home, p.dir) || insideAny(p.home, p.box.config.AddDirs))
}

// homeCover returns what to mount read-only so that the dot files are safe.
func (p *place) homeCover() []string {
	if !p.worksInHome() {
		return nil
	}
	// Only what exists can be covered. Many programs would make these in passing.
	for _, name := range []string{".autoclaw", ".config", ".local"} {
		_ = os.Mkdir(filepath.Join(p.home, name), 0o700)
	}
	return p.homeDotEntries()
}

// startupNames lists the entries of the home folder that decide what runs at
// the next login, or the next use of a common tool.
func startupNames() []string {
	return []string{
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".cshrc", ".tcshrc", ".kshrc", ".xprofile", ".xsessionrc", ".pam_environment",
		".gitconfig", ".vimrc", ".tmux.conf", ".inputrc", ".npmrc", ".curlrc", ".wgetrc", ".forward", ".rhosts",
		".ssh", ".gnupg", ".aws", ".kube", ".docker", ".netrc", ".env",
	}
}

// watchHome covers what mounts cannot: a start-up file that does not exist yet,
// or is a link, can still be made or replaced. The function that it returns
// moves such files aside, and says what it did.
func (p *place) watchHome() (undo func() string) {
	if b, _ := p.box.backendFor(p.limits); !p.worksInHome() || p.anywhere || b == nil || !b.watchesHome {
		return func() string { return "" }
	}
	targets := map[string]string{} // "" for what is missing
	for _, name := range startupNames() {
		path := filepath.Join(p.home, name)
		if target, err := os.Readlink(path); err == nil || !exists(path) {
			targets[path] = target
		}
	}
	return func() string {
		var notes []string
		for path, was := range targets {
			if now, _ := os.Readlink(path); now == was && (was != "" || !exists(path)) {
				continue
			}
			aside := filepath.Join(p.home, "refused-"+rand.Text()[:6]+filepath.Base(path))
			if os.Rename(path, aside) == nil {
				notes = append(notes, fmt.Sprintf("%s was moved to %s", path, aside))
			}
			if was != "" && os.Symlink(was, path) == nil {
				notes = append(notes, fmt.Sprintf("the link %s was restored", path))
			}
		}
		if notes == nil {
			return ""
		}
		return "The sandbox keeps the home folder's dot files as they are, except under --sandbox danger-full-access: " + strings.Join(notes, "; ") + "."
	}
}
