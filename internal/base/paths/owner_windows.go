package paths

import (
	"io/fs"
	"os"
)

// KeepOwner has nothing to do: a new file inherits its folder's access list.
func KeepOwner(*os.File, fs.FileInfo) {}

// IsPrivate is true, since the temporary folder is the user's own.
func IsPrivate(fs.FileInfo) bool { return true }

// MayRead reports whether the file exists. Only trying would tell more.
func MayRead(path string) bool { return Exists(path) }

// MayWrite is like MayRead.
func MayWrite(path string) bool { return Exists(path) }

// OpenNonblocking is not needed.
const OpenNonblocking = 0
