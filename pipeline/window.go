package pipeline

import (
	"slices"
	"time"

	"example.com/treeline/graph"
)

// window gathers what happens between two Steps.
type window struct {
	open         bool         // the graph or the subset has changed
	touched      []graph.Node // the ends of changed edges, some more than once
	departed     bool         // a node lost its last edge
	reassigned   []int        // rows that got another node, or lost theirs
	removed      []string     // ids that lost their row
	removedNodes []graph.Node // the same by number, without those that the graph has forgotten
	// removedTargets are the ids whose reported target vector is gone.
	removedTargets []string
	stats          Stats
}

func (w *window) note(g *graph.Graph, delta *graph.Delta) {
	w.open, w.touched = w.open || !delta.IsEmpty(), append(w.touched, delta.Nodes...)
	w.departed = w.departed || slices.ContainsFunc(delta.Nodes, func(node graph.Node) bool { return !g.Has(node) })
	if len(w.touched) > 4*g.Len() {
		w.touched = distinct(w.touched)
	}
}

func (w *window) renumber(renumbered []graph.Node) {
	w.touched = graph.RenumberNodes(w.touched, renumbered)
	w.removedNodes = graph.RenumberNodes(w.removedNodes, renumbered)
}

// time starts the clock of a stage, and returns the function that stops it.
func (w *window) time(stage string) (stop func()) {
	start := time.Now()
	return func() {
		i := slices.IndexFunc(w.stats.Stages, func(s StageTime) bool { return s.Name == stage })
		if i < 0 {
			i, w.stats.Stages = len(w.stats.Stages), append(w.stats.Stages, StageTime{Name: stage})
		}
		w.stats.Stages[i].Took += time.Since(start)
	}
}

// union joins two lists that have no repeats, in the memory of either.
func union[T int | graph.Node](a, b []T) []T {
	if len(a) == 0 {
		return b
	}
	return distinct(append(a, b...))
}

func distinct[T int | graph.Node](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}
