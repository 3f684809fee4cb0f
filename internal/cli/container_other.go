//go:build !linux

package cli

func superviseAsInit() (code int, supervised bool, err error) { return 0, false, nil }

func isContainerCommand() bool { return false }
