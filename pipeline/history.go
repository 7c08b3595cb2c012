package pipeline

import (
	"slices"

	"example.com/treeline/event"
	"example.com/treeline/space"
)

// historyStep is the share of the edges that may change before a History takes a new basis. At twice this, over twice as
// many vectors are far from those that a service gives, whose basis is seldom that old.
const historyStep = 0.05

// History gives point-in-time vectors: at any moment of a replay, those that the events so far describe. Nothing that
// it returns depends on later events, because it takes new bases by a count of the earlier ones alone.
type History struct {
	engine  *Engine
	left    int   // events until the next basis
	savedAt int64 // the time of the saved space, until the events have reached it; then 0
	// Breaks counts the times that the space was lost, after which vectors cannot be compared with earlier ones.
	Breaks int
}

// NewHistory returns a history with an empty graph. If a space is given, it contributes a rotation and nothing else
// until the events reach the time at which it was saved.
func NewHistory(options Options, saved *space.Space) (*History, error) {
	options.history, options.Live, options.Targets, options.Lists.Length = true, false, false, 0
	h := &History{engine: New(options), left: 1}
	h.engine.SetShare(func(string) bool { return false })
	h.engine.space.alone = true
	if saved == nil {
		return h, nil
	}
	h.engine.space.pinned, h.engine.space.frozen, h.savedAt = true, saved.SavedAt == 0, saved.SavedAt
	err := h.engine.SetSpace(saved.WithBasis(nil))
	h.engine.bipartite.holds = false
	return h, err
}

// Apply takes the next events.
func (h *History) Apply(events []event.Event) {
	for len(events) > 0 {
		n := min(h.left, len(events))
		if i := slices.IndexFunc(events[:n], func(e event.Event) bool { return h.savedAt != 0 && e.Time >= h.savedAt }); i >= 0 {
			n, h.left, h.savedAt = i+1, i+1, 0
		}
		h.engine.Apply(events[:n])
		events, h.left = events[n:], h.left-n
		if h.left > 0 {
			return
		}
		update := h.engine.Step()
		if update.NewSpace {
			h.Breaks++
		}
		h.left = max(1, int(historyStep*float64(update.Stats.Edges+update.Stats.Described)))
	}
}

// Vectors returns the vector of each id after the events so far. It is nil for one that is untracked or has no edge.
func (h *History) Vectors(ids []string) [][]float32 {
	e := h.engine
	nodes, places := (&View{graph: h.Graph()}).find(ids, e.subset.tracked.Has)
	return scatter(h.Project(nodes), places, len(ids))
}

// SpaceLost says why the last basis does not fit the space that was given, or is nil. That is to be expected of a
// young graph, with less than half of the edges that the space's had.
func (h *History) SpaceLost() (young bool, lost error) {
	k, edges := h.engine.space, h.engine.graph.Edges()
	if k.lost == nil {
		return false, nil
	}
	return slices.ContainsFunc(k.current.References, func(r space.Reference) bool { return 2*edges < r.Edges }), k.lost
}
