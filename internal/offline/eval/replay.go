package eval

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"example.com/treeline/config"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// Schedule cuts the training events into windows. A size of 0 takes a default.
type Schedule struct {
	Method  config.Method
	Initial int // events in the first window: by default Window, or with neither half of all
	Window  int // events in each later one: by default enough for 40 windows
	Checks  int // how many later windows, evenly spaced, are compared with a rebuild
}

// History is a replay, window by window.
type History []Window

// Window is the state after one window of a replay. A measure is nil where it was not taken.
type Window struct {
	Events int `json:"events"` // so far
	Edges  int `json:"edges"`
	// Steadiness is the mean cosine between the vectors before this window and after it.
	Steadiness *float64 `json:"steadiness"`
	// Agreement is the share of the ten nearest neighbours that the vectors have in common with a rebuild's.
	// Frozen is the same for the vectors of the first window, had they never been updated.
	Agreement *float64 `json:"agreement"`
	Frozen    *float64 `json:"agreement_without_updates"`
}

// sizes returns the number of events in the first window, and in each later one.
func (s *Schedule) sizes(events int) (initial, size int) {
	initial = min(events, cmp.Or(s.Initial, s.Window, (events+1)/2))
	return initial, min(events, cmp.Or(s.Window, (events-initial)/40+1))
}

// windows applies the training events to a method's engine, and yields their number so far at the end of each window.
// There is only one, unless that method is replayed.
func (ev *evaluation) windows(engine *pipeline.Engine, method config.Method) iter.Seq[int] {
	initial, size := ev.Events, 1
	if schedule := ev.options.Replay; schedule != nil && schedule.Method == method {
		initial, size = schedule.sizes(ev.Events)
	}
	return feed(engine, ev.training, func(events int) bool {
		return events == ev.Events || events >= initial && (events-initial)%size == 0
	})
}

// sweep goes on until the pace asks for no more.
func sweep(engine *pipeline.Engine, pace pipeline.Pace) {
	for engine.Sweep(pace) != nil {
		continue
	}
}

// replay streams the training events through an engine, which the method's rows then use.
func (ev *evaluation) replay(schedule Schedule) (history History) {
	initial, size := schedule.sizes(ev.Events)
	later := (ev.Events - initial + size - 1) / size
	checks := min(later, schedule.Checks)

	engine := newEngine(ev.settings(schedule.Method), ev.tracked, ev.options.K, false)
	ev.engines[schedule.Method] = engine
	var current, frozen Vectors
	for events := range ev.windows(engine, schedule.Method) {
		w, before := Window{Events: events, Edges: engine.Step().Stats.Edges}, current
		sweep(engine, pipeline.Quiet)
		current = Vectors{}
		for id, vector := range engine.Vectors() {
			current[id] = slices.Clone(vector)
		}
		w.Steadiness = meanCosine(before, current)
		if frozen == nil {
			frozen = current
		}
		if i := len(history); schedule.Checks > 0 && len(current) > 1 && (i == 0 || i*checks/later > (i-1)*checks/later) {
			rebuilt := current // away from a service, each window of NRP is a rebuild
			if schedule.Method == config.MethodTree {
				state := engine.Snapshot()
				edges, options := ev.oracleInput(state.Names, state.Edges)
				rebuilt = oracle.Rebuild(edges, ev.tracked, options)
				w.Agreement = new(oracle.Agreement(current, rebuilt))
			}
			w.Frozen = new(oracle.Agreement(frozen, rebuilt))
		}
		history = append(history, w)
		ev.options.Progress(int64(events), int64(ev.Events))
	}
	return history
}

// meanCosine is over the nodes that have both vectors, and nil if there are none.
func meanCosine(before, after Vectors) *float64 {
	var sum, count float64
	for _, id := range slices.Sorted(maps.Keys(before)) {
		if after[id] != nil {
			sum, count = sum+vectors.Cosine(before[id], after[id]), count+1
		}
	}
	if count == 0 {
		return nil
	}
	return new(sum / count)
}
