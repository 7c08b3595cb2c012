// Package pool spreads independent tasks over a fixed number of goroutines.
//
// Results stay the same for any number of workers as long as a task's outcome depends on its index alone.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Pool is a number of workers.
type Pool int

// New returns a pool of that many workers, or of one for each core if workers is 0.
func New(workers int) Pool {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	return Pool(workers)
}

// Size is above every worker's number.
func (p Pool) Size() int { return int(p) }

// Half is the pool for work in the background, which leaves the other cores to windows and their writes.
func (p Pool) Half() Pool { return max(1, p/2) }

// For calls task for each i below n, and waits. No two running tasks share a worker number, so it may index scratch space.
func (p Pool) For(n int, task func(worker, i int)) {
	var next atomic.Int64
	work := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			task(worker, i)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(int(p), n); worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}

// Ranges cuts [0, n) into runs of the given size and calls task for each.
func (p Pool) Ranges(n, size int, task func(worker, from, to int)) {
	p.For((n+size-1)/size, func(worker, i int) { task(worker, i*size, min(n, (i+1)*size)) })
}
