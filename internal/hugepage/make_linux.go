package hugepage

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Make is make([]T, n), and asks the kernel for huge pages.
func Make[T any](n int) []T {
	table := make([]T, n)
	if size := n * int(unsafe.Sizeof(*new(T))); size >= 256<<10 {
		// Only a hint. Allocations of this size start on a page boundary.
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), size), unix.MADV_HUGEPAGE)
	}
	return table
}
