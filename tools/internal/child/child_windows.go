package child

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// ownGroup also keeps a terminal's Ctrl-C, which stops one turn, from the program.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// These fail only where the program has ended already.
func terminate(p *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
}
func kill(p *os.Process) { _ = p.Kill() }
