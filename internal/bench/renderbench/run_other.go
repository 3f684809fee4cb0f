//go:build !linux

package renderbench

import (
	"errors"
	"os/exec"
)

func runOffline(*exec.Cmd) (float64, error) {
	return 0, errors.New("the render benchmark needs Linux, to keep the programs off the network")
}
