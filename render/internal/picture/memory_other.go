//go:build !linux

package picture

// Allocate returns n pixels.
func Allocate(n int) []uint32 { return make([]uint32, n) }
