package ppr

import (
	"math"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/hugepage"
)

// walk is the push state of one source in one direction. Its nodes are in no order, except that
// those which were pushed come first, so p is as long as they are many.
type walk struct {
	nodes []graph.Node
	r, p  []float32
	// freshSize is the number of nodes after the last push from nothing, and churn the number of changes since.
	freshSize, churn int
}

func (w *walk) pushed() []graph.Node { return w.nodes[:len(w.p)] }

// appendMasses appends r + p/α for each node: its estimate over α, where that is positive.
func (w *walk) appendMasses(masses []float32, alpha float32) []float32 {
	first, inverse := len(masses), 1/alpha
	masses = append(masses, w.r...)
	for i, p := range w.p {
		masses[first+i] += inverse * p
	}
	return masses
}

// positive is max(0, x), without the built-in's care for NaN.
func positive(x float32) float32 {
	bits := int32(math.Float32bits(x))
	return math.Float32frombits(uint32(bits &^ (bits >> 31)))
}

// needsRecompute reports whether updates have left the walk with so many stale nodes, or so far from what a push from
// nothing would give, that it should be recomputed. Either takes about the work of doing so, or more.
func (w *walk) needsRecompute() bool {
	return len(w.nodes) > w.freshSize+w.freshSize/4+16 || w.churn > 4*(w.freshSize+16)
}

// fit makes room for the result of a push.
func (w *walk) fit(reached, pushed int) {
	w.nodes, w.r, w.p = hugepage.Fit(w.nodes[:0], reached+1), hugepage.Fit(w.r[:0], reached+1), hugepage.Fit(w.p[:0], pushed)
}
