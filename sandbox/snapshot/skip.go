package snapshot

import (
	"slices"
	"strings"

	"autoclaw/internal/base/dotenv"
)

// skipByName says why a file or folder with a well-known name is left out, unless git tracks it.
func skipByName(name string, isDir bool) Skip {
	switch name {
	case ".git", ".hg", ".svn", ".jj", ".autoclaw", ".ssh", ".gnupg", ".aws",
		".netrc", ".pgpass", ".pypirc", ".git-credentials", "id_rsa", "id_ecdsa", "id_ed25519":
		return SkipPrivate
	case "node_modules", "bower_components", ".pnpm-store", ".npm", ".next", ".nuxt", ".turbo", ".parcel-cache",
		".venv", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache",
		".gradle", ".m2", ".terraform", ".cache":
		if isDir {
			return SkipCache
		}
	}
	if !isDir && dotenv.IsFile(name) {
		return SkipPrivate
	}
	return NotSkipped
}

// marksCache reports whether a file makes its folder a cache: a Python
// environment under any name, or Cargo's target.
func marksCache(e Entry) bool { return e.Path == "pyvenv.cfg" || e.Path == "CACHEDIR.TAG" }

// isBuildFolder is true of Maven's and Gradle's output, which unlike Cargo's has no mark of its own.
func isBuildFolder(name string, siblings []Entry) bool {
	return (name == "target" || name == "build") && slices.ContainsFunc(siblings, func(e Entry) bool {
		return name == "target" && e.Path == "pom.xml" || name == "build" && strings.HasPrefix(e.Path, "build.gradle")
	})
}

// isKernelFolder is true of the folders that hold no files, for a snapshot of "/".
func isKernelFolder(path string) bool {
	return path == "/proc" || path == "/sys" || path == "/dev" || path == "/run"
}
