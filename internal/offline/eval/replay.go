package eval

import (
	"cmp"
	"maps"

	"example.com/treeline/config"
	"example.com/treeline/event"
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

// replay streams the training events through an engine, which the method's rows then use.
func (ev *evaluation) replay(schedule Schedule) (history History) {
	initial := min(ev.Events, cmp.Or(schedule.Initial, schedule.Window, (ev.Events+1)/2))
	size := min(ev.Events, cmp.Or(schedule.Window, (ev.Events-initial)/40+1))
	later := (ev.Events - initial + size - 1) / size
	checks := min(later, schedule.Checks)

	engine := newEngine(ev.settings(schedule.Method), ev.tracked, ev.options.K)
	ev.engines[schedule.Method] = engine
	current, frozen, events := Vectors{}, Vectors(nil), 0
	for e := range ev.training {
		engine.Apply([]event.Event{e})
		events++
		if events < ev.Events && (events < initial || (events-initial)%size != 0) {
			continue
		}
		update := engine.Step()
		w := Window{Events: events, Edges: update.Stats.Edges, Steadiness: applyUpdate(current, update)}
		if frozen == nil {
			frozen = maps.Clone(current)
		}
		if i := len(history); schedule.Checks > 0 && len(current) > 1 && (i == 0 || i*checks/later > (i-1)*checks/later) {
			rebuilt := current // away from a service, each window of NRP is a rebuild
			if schedule.Method == config.MethodTree {
				state := engine.Snapshot()
				rebuilt, _ = ev.proximity(state.Names, state.Edges).Factor(ev.options.Tree.Dim, oracle.NearExact)
				w.Agreement = new(oracle.Agreement(current, rebuilt))
			}
			w.Frozen = new(oracle.Agreement(frozen, rebuilt))
		}
		history = append(history, w)
		ev.options.Progress(int64(events), int64(ev.Events))
	}
	return history
}

// applyUpdate brings vectors up to date, and returns the mean cosine between the old and the new, if any node has both.
func applyUpdate(current Vectors, update *pipeline.Update) *float64 {
	for _, id := range update.Removed {
		delete(current, id)
	}
	kept, distance := len(current), 0.0
	for _, v := range update.Vectors {
		if old := current[v.ID]; old != nil {
			distance += 1 - vectors.Cosine(old, v.Values)
		}
		current[v.ID] = append([]float32(nil), v.Values...)
	}
	if kept == 0 {
		return nil
	}
	return new(1 - distance/float64(kept))
}
