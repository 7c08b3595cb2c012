package kernel

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Large is make([]T, n) for big tables of numbers. It asks for huge pages: faulting a table in
// 4 KiB at a time costs more than computing its content.
func Large[T any](n int) []T {
	table := make([]T, n)
	if size := n * int(unsafe.Sizeof(*new(T))); size >= 256<<10 {
		// Only a hint. Allocations of this size start on a page boundary.
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), size), unix.MADV_HUGEPAGE)
	}
	return table
}
