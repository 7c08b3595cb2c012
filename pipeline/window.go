package pipeline

import (
	"slices"
	"time"

	"example.com/treeline/graph"
)

// window gathers what happens between two Steps.
type window struct {
	open    bool         // the graph or the subset has changed
	isBulk  bool         // a commit changed a large share of the edges
	touched []graph.Node // the ends of changed edges, some more than once until it closes
	renewed []graph.Node // as in graph.Delta
	// The attributes of described nodes changed: for those arrived from none, and for those restated in their vectors.
	described, arrived, restated []graph.Node
	hides                        []string // the ids that were hidden or let back
	changed                      changes
	// added nodes began to be served, and released ones ceased to be. A node may stand in both.
	added, released []graph.Node
	// removed are the ids of served nodes that ceased to be tracked, and removedTargets those that lost a target vector.
	removed, removedTargets []string
	stats                   Stats

	// These two are set when the window closes.
	step     uint64
	bothWays bool
}

// changes is the nodes whose edges or whose tracking changed.
type changes struct {
	nodes     graph.Set
	forgotten []string // those that a Compact has left with no number
}

func (c *changes) ids(g *graph.View) []string {
	ids := slices.Grow(c.forgotten, c.nodes.Count())
	for node := range c.nodes.All() {
		ids = append(ids, g.Name(node))
	}
	return ids
}

func (w *window) note(g *graph.Graph, delta *graph.Delta) {
	w.open = w.open || !delta.IsEmpty() || len(delta.Renewed) > 0
	w.touched, w.isBulk = append(w.touched, delta.Nodes...), w.isBulk || delta.NeedsRebuild
	w.renewed = append(w.renewed, delta.Renewed...)
	for _, nodes := range [...][]graph.Node{delta.Nodes, delta.Renewed} {
		for _, node := range nodes {
			w.changed.nodes.Add(node)
		}
	}
	for _, nodes := range w.lists() {
		if len(*nodes) > 4*g.Len() {
			*nodes = graph.Distinct(*nodes)
		}
	}
}

func (w *window) lists() []*[]graph.Node {
	return []*[]graph.Node{&w.touched, &w.renewed, &w.added, &w.released, &w.described, &w.arrived, &w.restated}
}

func (w *window) close(step uint64, bothWays bool) {
	w.step, w.bothWays, w.touched = step, bothWays, graph.Distinct(w.touched)
}

// renumber takes the graph as it was before the Compact.
func (w *window) renumber(before *graph.View, renumbered graph.Renumbering) {
	for node := range w.changed.nodes.All() {
		if renumbered[node] < 0 {
			w.changed.forgotten = append(w.changed.forgotten, before.Name(node))
		}
	}
	w.changed.nodes = w.changed.nodes.Renumbered(renumbered)
	for _, nodes := range w.lists() {
		*nodes = graph.RenumberNodes(*nodes, renumbered)
	}
}

// time starts the clock of a stage, and returns the function that stops it.
func (w *window) time(stage string) (stop func()) {
	start := time.Now()
	return func() { w.addTime(stage, time.Since(start)) }
}

func (w *window) addTime(stage string, took time.Duration) {
	i := slices.IndexFunc(w.stats.Stages, func(s StageTime) bool { return s.Name == stage })
	if i < 0 {
		i, w.stats.Stages = len(w.stats.Stages), append(w.stats.Stages, StageTime{Name: stage})
	}
	w.stats.Stages[i].Took += took
}
