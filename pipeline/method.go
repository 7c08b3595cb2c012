package pipeline

import (
	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// method is a way of making vectors.
type method interface {
	// follow hears of each commit of the graph.
	follow(w *window, delta *graph.Delta, change subsetChange)
	// refresh finishes a window.
	refresh(w *window) movement
	// sweep picks a few vectors that are only old, and reports false if it had nothing to do.
	sweep(pace Pace) (movement, bool)
	// embedding returns its part of a view, after refresh. Target vectors cost only those who ask for them.
	embedding(targets bool) embedding
	// project returns, for a History, the vectors of nodes in the present graph and the last basis.
	project(nodes []graph.Node) [][]float32
	// describe fills in the method's part of the stats.
	describe(stats *Stats)

	// holdsSpace reports whether work in the background has a copy of the space, and will bring it back.
	holdsSpace() bool
	renumber(renumbered graph.Renumbering)
	leaves() []factor.LeafStatus
}

// shared is what an engine and its method both work with.
type shared struct {
	graph   *graph.Graph
	subset  *subset
	space   *spaceKeeper
	workers pool.Pool
	jobs    *pool.Jobs // nil unless the engine is live
	stepDue bool       // although no event may come
}

func (s *shared) askForStep() { s.stepDue = true }

// movement is what a window did to the vectors.
type movement struct {
	nodes      []graph.Node // in no order, and not all of them served
	targets    []graph.Node
	allTargets bool
	covers     uint64 // the newest step that the vectors reflect
}

// Leaves describes the leaves of the tree, branch by branch. NRP has none.
func (e *Engine) Leaves() []factor.LeafStatus { return e.method.leaves() }
