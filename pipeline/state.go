package pipeline

import (
	"iter"
	"maps"

	"example.com/treeline/attribute"
	"example.com/treeline/graph"
)

// State is what an engine cannot compute again. It never changes, so any goroutine may read it.
type State struct {
	Names []string
	// Edges is sorted by Src and then Dst, which index Names. A pair comes once for each of its kinds, and one way round
	// if it is undirected.
	Edges      iter.Seq[graph.Edge]
	EdgeCount  int
	Lapsed     []graph.Lapsed                       // in no order; only REPEATS=sum with EDGE_TTL has any
	Repeats    iter.Seq[graph.Repeat]               // only RECOMMEND_REPEATS has any. It may be nil.
	Attributes iter.Seq2[graph.Node, attribute.Set] // by index in Names. It may be nil.
	EventTime  int64
	Overrides  map[string]bool // what track and untrack said last of each id
	Hidden     []string        // the ids that no list may hold
	Matched    []string        // the ids that TRACK_MATCH took, unless that was every node
}

// Snapshot returns the state after every event applied so far. It copies no edge.
// Events that were still staged reach the vectors with the next Step.
func (e *Engine) Snapshot() *State {
	if e.graph.Staged() > 0 {
		e.commit()
	}
	snapshot := e.graph.View
	state := &State{
		Names: snapshot.Names(), Edges: snapshot.EdgesByKind(), EdgeCount: snapshot.CountByKind(), Repeats: snapshot.Repeats(),
		Lapsed: e.graph.Lapsed(), EventTime: e.graph.Time(), Overrides: maps.Clone(e.subset.overrides), Attributes: snapshot.AllAttributes(),
	}
	state.Hidden = e.lists.Hidden()
	if e.subset.takesAll() && e.subset.counts.waiting == 0 {
		return state
	}
	for node := range e.subset.tracked.All() {
		if !e.subset.named.Has(node) {
			state.Matched = append(state.Matched, e.graph.Name(node))
		}
	}
	return state
}

// Restore returns an engine that goes on from a state. Its first Step builds the vectors.
func Restore(options Options, state *State) *Engine {
	e := newEngine(options, func(o graph.Options) *graph.Graph {
		g := graph.Restore(o, state.Names, state.Edges, state.Lapsed, state.EventTime)
		g.RestoreRepeats(state.Repeats)
		g.RestoreAttributes(state.Attributes)
		return g
	})
	for id, track := range state.Overrides {
		e.subset.override(id, track)
	}
	for _, id := range state.Hidden {
		e.lists.SetHidden(id, true)
	}
	e.subset.preferred = make(map[string]bool, len(state.Matched))
	for _, id := range state.Matched {
		e.subset.preferred[id] = true
	}
	return e
}
