// Package hugepage allocates big tables of numbers. With pages of 4 KiB, faulting such a table in and
// missing the TLB cost more than computing its content.
package hugepage
