//go:build !linux

package kernel

// Large is make([]T, n) for big tables of numbers.
func Large[T any](n int) []T { return make([]T, n) }
