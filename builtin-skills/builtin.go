// Package builtin holds the skills that ship inside the binary, one to a folder.
package builtin

import (
	"embed"
	"io/fs"
)

//go:embed */SKILL.md */templates
var files embed.FS

// FS returns the skills' folders.
func FS() fs.FS { return files }
