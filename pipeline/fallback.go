package pipeline

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
)

// A factorization leaves out small components, dead ends and what is newer than its basis. Their vectors
// would be zero, which breaks cosine search. So a vector below a least length is filled up with a hash of the
// nodes around it: too short to sway a score, the same after a restart, and alike for nodes that are close.

// minNormShare of the typical length is the least.
const minNormShare = 1e-3

// measureVectors sets the least length after all vectors have moved.
func (e *Engine) measureVectors() {
	var lengths, count float64
	for row := range e.subset.rows() {
		if length := dense.Norm(e.method.vector(row)); length > 0 {
			lengths, count = lengths+length, count+1
		}
	}
	e.minNorm = minNormShare
	if count > 0 {
		e.minNorm *= max(1e-9, lengths/count)
	}
}

// vector returns a row's vector as users get it, or nil.
func (e *Engine) vector(row int) []float32 {
	if e.subset.nodes[row] == noNode {
		return nil
	}
	values := e.method.vector(row)
	if values == nil || e.isLongEnough(values) {
		return values
	}
	nodes, weights := e.method.profile(row)
	return e.hashFallback(values, nodes, weights)
}

// vectorOf returns the method's vector of a node, or nil if it has none or is not tracked.
func (e *Engine) vectorOf(node graph.Node) []float32 {
	if row := e.subset.row(node); row != noRow {
		return e.method.vector(row)
	}
	return nil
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
		return e.hashFallback(values, []graph.Node{node}, []float32{1})
	}
}

func (e *Engine) isLongEnough(values []float32) bool {
	return math.Abs(float64(values[0])) >= e.minNorm || dense.Norm(values) >= e.minNorm
}

func (e *Engine) hashFallback(values []float32, nodes []graph.Node, weights []float32) []float32 {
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
	dense.Scale(hashed, float32((e.minNorm-dense.Norm(values))/dense.Norm(hashed)))
	for i, value := range values {
		hashed[i] += value
	}
	return hashed
}
