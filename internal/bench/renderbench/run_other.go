//go:build !linux

package renderbench

import (
	"errors"
	"os/exec"
)

func runOffline(*exec.Cmd) error {
	return errors.New("the render benchmark needs Linux, to keep the programs off the network")
}
