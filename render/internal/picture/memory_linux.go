package picture

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Allocate returns n pixels, in huge pages if they are many: touching a canvas
// one small page at a time is a tenth of the cost of a process that draws one.
func Allocate(n int) []uint32 {
	const huge = 2 << 20
	if 4*n < huge {
		return make([]uint32, n)
	}
	hugeSize := (4*n + huge*2/3) / huge * huge // a little more is cheaper in small pages
	size := max(hugeSize, 4*n)
	memory := make([]byte, size+huge)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%huge:][:size]
	_ = unix.Madvise(memory[:hugeSize], unix.MADV_HUGEPAGE) // it is only advice
	return unsafe.Slice((*uint32)(unsafe.Pointer(&memory[0])), n)
}
