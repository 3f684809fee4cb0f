//go:build !unix

package runs

import "io/fs"

func isOwnAndWritable(string) bool { return true }

func linkCount(fs.FileInfo) int64 { return 1 }

func isOnRootDevice(string) bool { return true }
