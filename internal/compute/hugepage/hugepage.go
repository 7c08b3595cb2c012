// Package hugepage allocates tables of numbers. With pages of 4 KiB, faulting them in and
// missing the TLB cost about as much as computing their content.
package hugepage

import (
	"unsafe"
)

const pageBits = 21

// Make is make([]T, n), and asks the system for huge pages.
func Make[T any](n int) []T {
	table := make([]T, n)
	if size := uintptr(n) * unsafe.Sizeof(*new(T)); size >= 128 {
		advise(uintptr(unsafe.Pointer(&table[0])), size)
	}
	return table
}

// Fit returns a table of that length that starts with old, in old's memory if that suits. It leaves a little room to
// grow, but less than append does, and more for a table that has outgrown its room before.
func Fit[T any](old []T, length int) []T {
	if length <= cap(old) && length >= cap(old)/2 {
		return old[:length]
	}
	room := length / 16
	if 0 < cap(old) && cap(old) < length {
		room = length / 6
	}
	table := Make[T](length + room + 2)[:length]
	copy(table, old)
	return table
}
