package projection

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
)

// minNormShare of the mean length is the least that a vector has.
const minNormShare = 1e-3

// Fallback stands in for what a factorization leaves out: small components, dead ends and what is newer than
// its basis. Their vectors would be zero, which breaks cosine search. So a vector that is too short is filled up with
// a hash of the nodes around it: too short to sway a score, the same after a restart, and alike for nodes that are close.
// The zero value fills up nothing.
type Fallback struct{ minNorm float64 }

// NewFallback takes its least length from a sample of a factorization's vectors.
func NewFallback(sample [][]float32) Fallback {
	return Fallback{minNormShare * typicalLength(sample)}
}

// typicalLength is the mean of those that are not 0, and never 0 itself.
func typicalLength(vectors [][]float32) float64 {
	var lengths, count float64
	for _, vector := range vectors {
		if length := dense.Norm(vector); length > 0 {
			lengths, count = lengths+length, count+1
		}
	}
	if count == 0 {
		return 1
	}
	return max(1e-9, lengths/count)
}

// NeededBy reports whether a vector is too short.
func (f Fallback) NeededBy(vector []float32) bool {
	return math.Abs(float64(vector[0])) < f.minNorm && dense.Norm(vector) < f.minNorm
}

// Fill lengthens a vector in place, given the nodes around its own with weights that describe it.
func (f Fallback) Fill(view *graph.View, vector []float32, nodes []graph.Node, weights []float32) {
	hashed := make([]float32, len(vector))
	for i, node := range nodes {
		hash := xxhash.Sum64String(view.Name(node))
		for range 4 {
			hashed[int(hash&0x7FFF)*len(hashed)>>15] += weights[i] * (1 - float32(hash>>14&2))
			hash >>= 16
		}
	}
	if dense.Norm(hashed) == 0 {
		hashed[0] = 1
	}
	scale := float32((f.minNorm - dense.Norm(vector)) / dense.Norm(hashed))
	for i := range vector {
		vector[i] += scale * hashed[i]
	}
}

// Target returns a target vector as users get it. Those are often short, and only their scores matter.
func (f Fallback) Target(view *graph.View, node graph.Node, values []float32, dim int) []float32 {
	if slices.ContainsFunc(values, func(value float32) bool { return math.Abs(float64(value)) > 1e-20 }) {
		return values
	}
	filled := make([]float32, dim)
	f.Fill(view, filled, []graph.Node{node}, []float32{1})
	return filled
}
