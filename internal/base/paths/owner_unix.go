//go:build unix

package paths

import (
	"io/fs"
	"os"
	"syscall"
)

// KeepOwner gives file the owner of old, where this user may.
func KeepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}

// IsPrivate reports whether only this user can use the file.
func IsPrivate(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode().Perm() == 0o700
}

// MayRead reports whether the file's permissions let this user read it.
func MayRead(path string) bool { return syscall.Access(path, 4) == nil }

// MayWrite reports whether the file's permissions let this user write it.
func MayWrite(path string) bool { return syscall.Access(path, 2) == nil }

// OpenNonblocking is the flag that keeps os.OpenFile from waiting on a pipe.
const OpenNonblocking = syscall.O_NONBLOCK
