package pool

import (
	"runtime"
	"sync/atomic"
)

var yielding atomic.Int32

// Yield has all workers offer their core to other threads after each task, until stop is called. It is for a process
// that answers requests. Go and Linux would each let one wait for several milliseconds, and so would its caller on the
// same machine.
func Yield() (stop func()) {
	yielding.Add(1)
	return func() { yielding.Add(-1) }
}

func yieldIfAsked() {
	if yielding.Load() > 0 {
		runtime.Gosched()
		yieldThread()
	}
}
