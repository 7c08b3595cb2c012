package pool

import (
	"sync"
	"time"
)

// Jobs runs work beside the goroutine that owns some state, and hands each result back to that goroutine.
// With a nil *Jobs, work is done at once, by its caller.
type Jobs struct {
	ready chan struct{}

	mu       sync.Mutex
	finished []func()
}

// NewJobs returns jobs whose owner must call Finish whenever Ready fires.
func NewJobs() *Jobs { return &Jobs{ready: make(chan struct{}, 1)} }

// Start calls work on a goroutine of its own, where it may read only what never changes, and then has Finish call finish.
func (j *Jobs) Start(work, finish func()) {
	if j == nil {
		work()
		finish()
		return
	}
	go func() {
		work()
		j.post(finish)
	}()
}

// After has Finish call finish once some time has passed, unless the timer is stopped. j must not be nil.
func (j *Jobs) After(wait time.Duration, finish func()) *time.Timer {
	return time.AfterFunc(wait, func() { j.post(finish) })
}

func (j *Jobs) post(finish func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.finished = append(j.finished, finish)
	select {
	case j.ready <- struct{}{}:
	default:
	}
}

// Ready fires when Finish has something to do.
func (j *Jobs) Ready() <-chan struct{} { return j.ready }

// Finish takes up the results that have come, in that order.
func (j *Jobs) Finish() {
	if j == nil {
		return
	}
	j.mu.Lock()
	finished := j.finished
	j.finished = nil
	j.mu.Unlock()
	for _, finish := range finished {
		finish()
	}
}
