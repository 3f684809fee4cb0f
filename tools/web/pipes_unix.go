//go:build unix

package web

import (
	"os"
	"os/exec"
)

// givePipes hands Chromium its pipes, as descriptors 3 and 4.
func givePipes(cmd *exec.Cmd, reads, writes *os.File) error {
	cmd.ExtraFiles = []*os.File{reads, writes}
	return nil
}
