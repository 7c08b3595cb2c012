package pipeline

import (
	"example.com/treeline/factor"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/recommend"
)

// method is a way of making vectors. Rows are those of the engine's subset.
type method interface {
	// follow hears of each commit of the graph, and of the rows that got another node or lost theirs.
	follow(w *window, delta *graph.Delta, reassigned []int)
	// refresh finishes the window of that step.
	refresh(w *window, step uint64) movement

	// vector returns a row's vector, or nil while it has none.
	vector(row int) []float32
	// profile returns the nodes around a row's node, with weights that describe it.
	profile(row int) ([]graph.Node, []float32)
	// targets returns a function that gives a node's target vector, or nil.
	targets() func(graph.Node) []float32
	// model scores new links until the next change.
	model() recommend.Model

	alignTo(wanted func(graph.Node) []float32) bool
	// busy reports whether background work relies on the numbers of the nodes.
	busy() bool
	renumber(renumbered []graph.Node)
	leaves() []factor.LeafStatus
}

// movement is what a window did to the vectors.
type movement struct {
	all     bool // every vector moved; rows and targets then say nothing
	rows    []int
	targets []graph.Node
	covers  uint64 // the newest step that the vectors reflect
}

// procrustes returns the rotation that brings some vectors closest to others, in which nil stands for none.
func procrustes(workers, dim, count int, from, onto func(i int) []float32) (rotation [][]float32, ok bool) {
	a, b := make([][]float32, count), make([][]float32, count)
	for i := range count {
		a[i], b[i] = from(i), onto(i)
	}
	matrix, ok := dense.Procrustes(pool.New(workers), dense.FromRows(a, dim), dense.FromRows(b, dim))
	return dense.Rows(matrix), ok
}

// Leaves describes the leaves of the tree, branch by branch. NRP has none.
func (e *Engine) Leaves() []factor.LeafStatus { return e.method.leaves() }
