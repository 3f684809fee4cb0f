package chromium

import "syscall"

// endWithParent keeps a browser from outliving a test that is killed.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
