// Package pool shares the processor between all of an engine's work, by priority.
//
// Results stay the same for any number of workers as long as a task's outcome depends on its index alone.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Priority says what gives way to what.
type Priority int

// The most urgent comes first.
const (
	Window     Priority = iota // the graph's commit, and the vectors of the nodes that it touched
	Active                     // what readers wait for: the lists of those nodes, missing vectors, and a basis that is due
	Background                 // the sweep, all other lists, and the ranker's fit
	priorities
)

// While more urgent work has every worker, a task waits so many times as long as it ran, for each step between
// their priorities. So nothing starves: it keeps a 64th of the workers, or about half of that.
const patience = 63

var cores = runtime.GOMAXPROCS(0)

// SpareThread lets Go run one thread more than a pool has workers by default. While all of its threads compute, Go
// looks at the network only every 10 ms, and every request and every write would wait for that.
func SpareThread() { runtime.GOMAXPROCS(cores + 1) }

// Pool is a number of workers, and the priority of the work that is given to them. Copies share the workers.
// The zero Pool has one on each core, and shares them with no other.
type Pool struct {
	size     int
	priority Priority
	running  *[priorities]atomic.Int32
}

// New returns a pool of that many workers, or of one for each core if workers is 0, at the highest priority.
func New(workers int) Pool { return Pool{size: workers, running: new([priorities]atomic.Int32)} }

// Alone returns a pool for work that is itself one task.
func Alone() Pool { return Pool{size: 1} }

// At returns the same workers for work of another priority.
func (p Pool) At(priority Priority) Pool {
	p.priority = priority
	return p
}

// Size is above every worker's number.
func (p Pool) Size() int {
	if p.size <= 0 {
		return cores
	}
	return p.size
}

// Hold counts some workers as busy until release is called. It is for work that does not go through For.
func (p Pool) Hold(workers int) (release func()) {
	if p.running == nil {
		return func() {}
	}
	p.running[p.priority].Add(int32(workers))
	return func() { p.running[p.priority].Add(int32(-workers)) }
}

// For calls task for each i below n, and waits. No two running tasks share a worker number, so it may index scratch
// space. Work gives way only between tasks, so one should take about a millisecond or less.
func (p Pool) For(n int, task func(worker, i int)) {
	var next atomic.Int64
	work := func(worker int, release func()) {
		defer release()
		turn := p.begin(worker)
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			task(worker, i)
			turn.GiveWay()
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(p.Size(), n); worker++ {
		release := p.Hold(1) // before it runs, which it may not until other work has given way
		others.Go(func() { work(worker, release) })
	}
	work(0, p.Hold(1))
	others.Wait()
}

// Ranges cuts [0, n) into runs of the given size and calls task for each.
func (p Pool) Ranges(n, size int, task func(worker, from, to int)) {
	p.For((n+size-1)/size, func(worker, i int) { task(worker, i*size, min(n, (i+1)*size)) })
}

// Turn is one goroutine's use of the processor.
type Turn struct {
	pool   Pool
	worker int
	since  time.Time // zero if it never gives way
}

// Begin starts the turn of a goroutine whose work is one long task.
func (p Pool) Begin() Turn { return p.begin(0) }

func (p Pool) begin(worker int) Turn {
	if p.priority == Window || p.running == nil {
		return Turn{}
	}
	return Turn{p, worker, time.Now()}
}

// GiveWay waits while more urgent work needs the worker, but not for ever. It polls, so that urgent work need
// neither wait for a lock nor wake anyone.
func (t *Turn) GiveWay() {
	const poll = 500 * time.Microsecond
	yieldIfAsked()
	if t.since.IsZero() {
		return
	}
	now := time.Now()
	ran := now.Sub(t.since)
	if ran < poll {
		return
	}
	for time.Since(now) < ran*t.owed() {
		time.Sleep(poll)
	}
	t.since = time.Now()
}

// owed returns how many times as long as it ran the worker should wait, at present. The highest numbers give way first.
func (t *Turn) owed() (times time.Duration) {
	free := t.pool.Size() - t.worker
	for priority := range t.pool.priority {
		free -= int(t.pool.running[priority].Load())
		if free <= 0 {
			times += patience
		}
	}
	return times
}
