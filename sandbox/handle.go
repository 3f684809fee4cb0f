// Package sandbox decides what a task may do, and confines what it does.
package sandbox

// Handle is one task's only way to files, processes and the web.
type Handle struct{}
