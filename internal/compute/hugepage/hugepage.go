// Package hugepage allocates tables of numbers. With pages of 4 KiB, faulting them in and
// missing the TLB cost about as much as computing their content.
package hugepage

import (
	"unsafe"
)

// Make is make([]T, n), and asks the system for huge pages.
func Make[T any](n int) []T {
	table := make([]T, n)
	if size := uintptr(n) * unsafe.Sizeof(*new(T)); size >= 1024 {
		advise(uintptr(unsafe.Pointer(&table[0])), size)
	}
	return table
}
