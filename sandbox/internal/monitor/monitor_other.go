//go:build !linux

package monitor

import "syscall"

// Available is false, since only Linux has seccomp.
func Available() bool { return false }

// Forward is never called.
func (*Call) Forward() syscall.Errno { return Proceed }
