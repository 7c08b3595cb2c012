package pipeline

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
)

// A factorization leaves out small components, dead ends and what is newer than its basis. Their vectors
// would be zero, which breaks cosine search. So a vector below a faint length is topped up with a hash of the
// nodes around it: too short to sway a score, the same after a restart, and alike for nodes that are close.

// faintShare of the typical length is faint.
const faintShare = 1e-3

// measureVectors sets the faint length after all vectors have moved.
func (e *Engine) measureVectors() {
	var lengths, count float64
	for row := range e.subset.rows() {
		if length := dense.Norm(e.method.vector(row)); length > 0 {
			lengths, count = lengths+length, count+1
		}
	}
	if e.faint = faintShare; count > 0 {
		e.faint *= max(1e-9, lengths/count)
	}
}

// vector returns a row's vector as users get it, or nil.
func (e *Engine) vector(row int) []float32 {
	if e.subset.nodes[row] == noNode {
		return nil
	}
	values := e.method.vector(row)
	if values == nil || e.isClear(values) {
		return values
	}
	nodes, weights := e.method.profile(row)
	return e.topUp(values, nodes, weights)
}

// target returns a function that gives a node's target vector as users get it, or nil.
func (e *Engine) target() func(graph.Node) []float32 {
	of := e.method.targets()
	return func(node graph.Node) []float32 {
		values := of(node)
		switch {
		case values == nil || !e.graph.Has(node):
			return nil
		case slices.ContainsFunc(values, func(value float32) bool { return math.Abs(float64(value)) > 1e-20 }):
			return values // targets are often short, and only their scores matter
		}
		return e.topUp(values, []graph.Node{node}, []float32{1})
	}
}

func (e *Engine) isClear(values []float32) bool {
	return math.Abs(float64(values[0])) >= e.faint || dense.Norm(values) >= e.faint
}

func (e *Engine) topUp(values []float32, nodes []graph.Node, weights []float32) []float32 {
	hashed := make([]float32, len(values))
	for i, node := range nodes {
		hash := xxhash.Sum64String(e.graph.Name(node))
		for range 4 {
			hashed[int(hash&0x7FFF)*len(hashed)>>15] += weights[i] * (1 - float32(hash>>14&2))
			hash >>= 16
		}
	}
	if dense.Norm(hashed) == 0 {
		hashed[0] = 1
	}
	dense.Scale(hashed, float32((e.faint-dense.Norm(values))/dense.Norm(hashed)))
	for i, value := range values {
		hashed[i] += value
	}
	return hashed
}
