//go:build !linux

package raster

func allocate(n int) []uint32 { return make([]uint32, n) }
