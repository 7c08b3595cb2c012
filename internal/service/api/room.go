package api

import (
	"sync/atomic"
	"time"

	"example.com/treeline/internal/compute/pool"
)

const (
	roomPeriod = 100 * time.Millisecond
	// While requests take between these shares of the workers' time, one worker is kept free of less urgent work.
	// Past the second they wait for each other whatever the engine does, and the stream must not give way to a flood.
	busyShare, floodShare = 0.02, 0.6
)

// room has the engine make way for as long as requests keep coming. To do so only during a request would be too late:
// it is over before a worker next looks.
type room struct {
	spent   atomic.Int64 // nanoseconds, on requests in this period
	watched atomic.Bool
}

// note hears of a request that was computed.
func (r *room) note(workers pool.Pool, took time.Duration) {
	r.spent.Add(int64(took))
	if r.watched.CompareAndSwap(false, true) {
		go r.keep(workers)
	}
}

func (r *room) keep(workers pool.Pool) {
	defer r.watched.Store(false)
	for {
		share := float64(r.spent.Swap(0)) / float64(roomPeriod) / float64(workers.Size())
		if share == 0 {
			return
		}
		makeWay(workers, share)
	}
}

func makeWay(workers pool.Pool, share float64) {
	if share < floodShare {
		defer pool.Yield()()
	}
	if share > busyShare && share < floodShare {
		defer workers.Hold(1)()
	}
	time.Sleep(roomPeriod)
}
