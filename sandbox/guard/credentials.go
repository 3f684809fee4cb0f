package guard

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/paths"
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
		// People type passwords into shells.
		".bash_history", ".zsh_history", ".zhistory", ".histfile", ".sh_history", ".ash_history", ".history",
		".python_history", ".node_repl_history", ".irb_history", ".psql_history", ".mysql_history", ".mariadb_history",
		".sqlite_history", ".rediscli_history", ".dbshell", ".local/share/fish/fish_history", ".local/share/atuin",
	}
}

func (g *Guard) findClosedPaths() {
	c := &g.Config
	closed := append(slices.Clone(c.Hidden), g.Scratch)
	if c.Home != "" {
		for _, name := range credentialNames() {
			path := c.Home
			for part := range strings.SplitSeq(name, "/") {
				path = paths.RealChild(path, part)
			}
			closed = append(closed, path)
		}
		// Without a token .npmrc only names a registry, which npm needs.
		text, _ := paths.ReadSmallFile(filepath.Join(c.Home, ".npmrc"))
		if bytes.Contains(text, []byte("_auth")) || bytes.Contains(text, []byte("_password")) {
			closed = append(closed, paths.RealChild(c.Home, ".npmrc"))
		}
	}
	closed = slices.DeleteFunc(closed, func(path string) bool {
		return path != g.Scratch && paths.InsideAny(path, c.AllowRead) || slices.Contains(c.AllowWrite, path)
	})
	for _, path := range slices.Concat(c.AllowRead, c.AllowWrite, c.Readable, c.AddDirs, []string{c.Dir}) {
		if paths.InsideAny(path, closed) {
			g.Opened = append(g.Opened, path)
		}
	}
	g.Closed = closed
}

// IsClosed reports whether a real path is among the credentials.
func (g *Guard) IsClosed(path string) bool { return paths.CoveredBy(path, g.Closed, g.Opened) }
