package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// credentialNames lists where programs keep credentials in the home folder.
func credentialNames() []string {
	return []string{
		".autoclaw", ".env", ".ssh", ".gnupg", ".netrc", "_netrc", ".git-credentials", ".password-store",
		".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".vault-token", ".docker/config.json",
		".pgpass", ".my.cnf", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml",
		".terraform.d/credentials.tfrc.json", ".codex/auth.json", ".claude/.credentials.json",
		".config/gcloud", ".config/gh", ".config/glab-cli", ".config/rclone", ".config/sops", ".config/git/credentials",
		".config/google-chrome", ".config/chromium", ".mozilla", ".local/share/keyrings", "Library/Keychains",
	}
}

// closedPaths returns the paths that nothing may read, and those below them
// that are open all the same.
func (s *Sandbox) closedPaths() (closed, opened []string) {
	c := &s.config
	closed = slices.Clone(c.Hidden)
	if c.Home != "" {
		for _, name := range credentialNames() {
			path := c.Home
			for part := range strings.SplitSeq(name, "/") {
				path = realChild(path, part)
			}
			closed = append(closed, path)
		}
		// Without a token .npmrc only names a registry, which npm needs.
		if text, _ := readSmallFile(filepath.Join(c.Home, ".npmrc")); bytes.Contains(text, []byte("_auth")) || bytes.Contains(text, []byte("_password")) {
			closed = append(closed, realChild(c.Home, ".npmrc"))
		}
	}
	closed = slices.DeleteFunc(closed, func(path string) bool { return insideAny(path, c.AllowRead) })
	for _, path := range slices.Concat(c.AllowRead, c.Readable, c.AddDirs, []string{c.Dir}) {
		if insideAny(path, closed) {
			opened = append(opened, path)
		}
	}
	return closed, opened
}

// isClosed reports whether a real path is among the credentials.
func (s *Sandbox) isClosed(path string) bool { return coveredBy(path, s.closed, s.opened) }

// readSmallFile reads a file that autoclaw consults. A task may have put a pipe
// or a huge file in its place, so it takes only a regular file of modest size.
func readSmallFile(path string) ([]byte, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 64<<20 {
		return nil, false
	}
	data, err := os.ReadFile(path)
	return data, err == nil
}
