package hugepage

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// advised remembers recent pages, so that most small tables cost no system call.
var advised [1024]atomic.Uintptr

// advise marks all of each huge page that the memory lies in: the kernel uses one only if all of it is marked
// when it is first touched. The rest of the page is Go's heap too. It is only a hint, so a failure does not matter.
func advise(address, size uintptr) {
	first, last := address>>pageBits, (address+size-1)>>pageBits
	if slot := &advised[last%uintptr(len(advised))]; first != last || slot.Load() != last {
		slot.Store(last)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, first<<pageBits, (last+1-first)<<pageBits, unix.MADV_HUGEPAGE)
	}
}
