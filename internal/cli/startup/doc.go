// Package startup tunes the process when it is imported. It imports only syscall,
// so that it is initialised before the libraries are.
package startup
