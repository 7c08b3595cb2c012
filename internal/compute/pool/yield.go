package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// requestThreads beyond the cores let a request start at once, while the workers and the collector keep theirs.
// They slow a window by a few percent, so only a member that gets requests has them.
const requestThreads = 4

var (
	yielding   atomic.Int32
	addThreads sync.Once
)

// Yield has all workers offer their core to other threads after each task, until stop is called. It is for a process
// that answers requests. Go and Linux would each let one wait for several milliseconds, and so would its caller on the
// same machine.
func Yield() (stop func()) {
	addThreads.Do(func() { runtime.GOMAXPROCS(cores + requestThreads) })
	yielding.Add(1)
	return func() { yielding.Add(-1) }
}

func yieldIfAsked() {
	if yielding.Load() > 0 {
		runtime.Gosched()
		yieldThread()
	}
}
