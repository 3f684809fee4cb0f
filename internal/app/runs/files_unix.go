//go:build unix

package runs

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// isOwnAndWritable keeps root's runs out of a user's home folder, and anybody's out of a folder planted in /tmp.
func isOwnAndWritable(dir string) bool {
	var stat unix.Stat_t
	return unix.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && unix.Access(dir, unix.W_OK) == nil
}

func linkCount(info fs.FileInfo) int64 { return max(int64(info.Sys().(*syscall.Stat_t).Nlink), 1) }

func isOnRootDevice(dir string) bool {
	var root, stat unix.Stat_t
	return unix.Stat("/", &root) != nil || unix.Stat(dir, &stat) != nil || root.Dev == stat.Dev
}
