package api

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/pipeline"
)

const (
	// afterWithin bounds the wait for a request's offsets.
	afterWithin = 5 * time.Second
	// countedWithin bounds the wait for the first statistics of lists. After it, a list goes by the walk alone.
	countedWithin = 10 * time.Second
	// Requests that wait have the open window closed, but no more often than this: small windows cost the stream more.
	hurryEvery = 20 * time.Millisecond
)

// State is what queries are answered from.
type State struct {
	Engine Engine
	View   *pipeline.View
	// Read is where the graph stands, and Covered where the vectors do. They differ only under NRP.
	Read, Covered consumer.Offsets
}

// need is what an operation needs of a view.
type need int

const (
	needsGraph need = iota
	needsLists
	needsVectors
	needsSpace // vectors that can be compared with the published ones
)

type state struct {
	State
	replaced chan struct{}
}

func (s *state) offsets(needs need) consumer.Offsets {
	if needs >= needsVectors {
		return s.Covered
	}
	return s.Read
}

func (s *state) isCounted() bool {
	lists := s.View.Facts().Lists
	return lists != nil && lists.IsCounted()
}

type states struct {
	newest    atomic.Pointer[state]
	wake      sync.Once
	hurriedAt atomic.Int64
}

// Serve has all further requests answered from a state, whose offsets must not change. One goroutine at a time may call it.
func (a *API) Serve(s State) {
	close(a.states.newest.Swap(&state{s, make(chan struct{})}).replaced)
}

// await returns once the newest state can answer a request. So can all later ones.
func (a *API) await(ctx context.Context, t *ticket, after consumer.Offsets, needs need) error {
	s := a.states.newest.Load()
	if s.View == nil {
		return refuse(http.StatusServiceUnavailable, "", "this member has not built its graph yet")
	}
	isReached := func(s *state) bool { return s.offsets(needs).Reaches(after) }
	if isReached(s) && (needs != needsLists || s.isCounted()) {
		return nil
	}
	if !t.moveTo(a.load.parked) {
		return errBusy
	}
	s = a.states.await(ctx, afterWithin, isReached, func(s *state) {
		if !s.Read.Reaches(after) && a.options.HasRead(after) {
			a.states.hurry(s.Engine)
		}
	})
	if !isReached(s) {
		return refuse(http.StatusServiceUnavailable, "after", "this member has not read that far within %v", afterWithin)
	}
	if needs != needsLists {
		return nil
	}
	if s.View.Facts().Lists == nil {
		a.states.wake.Do(s.Engine.WakeLists)
	}
	if s = a.states.await(ctx, countedWithin, (*state).isCounted, func(*state) {}); s.View.Facts().Lists == nil {
		return refuse(http.StatusServiceUnavailable, "", "this member is busy with its graph")
	}
	return nil
}

// await returns the first state that is ready, or the newest when the time is up. It calls prod while it waits.
func (st *states) await(ctx context.Context, within time.Duration, isReady func(*state) bool, prod func(*state)) *state {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for {
		s := st.newest.Load()
		if isReady(s) || ctx.Err() != nil {
			return s
		}
		prod(s)
		select {
		case <-s.replaced:
		case <-time.After(hurryEvery / 4):
		case <-ctx.Done():
		}
	}
}

func (st *states) hurry(engine Engine) {
	now, last := time.Now().UnixNano(), st.hurriedAt.Load()
	if time.Duration(now-last).Abs() >= hurryEvery && st.hurriedAt.CompareAndSwap(last, now) {
		engine.Hurry()
	}
}
