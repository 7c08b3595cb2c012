package pipeline

import (
	"example.com/treeline/factor"
	"example.com/treeline/graph"
)

// method is a way of making vectors for the nodes that the subset serves.
type method interface {
	// follow hears of each commit of the graph.
	follow(w *window, delta *graph.Delta, change subsetChange)
	// refresh finishes a window.
	refresh(w *window) movement
	// sweep renews a few vectors that are only old, and reports false if it had nothing to do.
	sweep(pace Pace) (movement, bool)
	// describe fills in the method's part of the stats.
	describe(stats *Stats)

	// vector returns a served node's vector, or nil while it has none.
	vector(node graph.Node) []float32
	// project returns, for a History, the vectors of nodes in the present graph and the last basis.
	project(nodes []graph.Node) [][]float32
	// targets returns a function that gives a node's target vector, or nil.
	targets() func(graph.Node) []float32

	// busy reports whether background work relies on the numbers of the nodes.
	busy() bool
	renumber(renumbered graph.Renumbering)
	leaves() []factor.LeafStatus
}

// movement is what a window did to the vectors.
type movement struct {
	nodes      []graph.Node // served, in order
	targets    []graph.Node
	allTargets bool
	covers     uint64 // the newest step that the vectors reflect
}

// Leaves describes the leaves of the tree, branch by branch. NRP has none.
func (e *Engine) Leaves() []factor.LeafStatus { return e.method.leaves() }
