//go:build unix

package child

import (
	"os"
	"syscall"
)

// ownGroup also keeps a terminal's Ctrl-C, which stops one turn, from the program.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// These fail only where the group is empty already.
func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }
func kill(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
