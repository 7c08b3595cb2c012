package ppr

import "example.com/treeline/graph"

// walk is the push state of one source in one direction. Its nodes are in no order, except that
// those which were pushed come first, so p is as long as they are many.
type walk struct {
	nodes []graph.Node
	r, p  []float32
	// derived is the number of nodes after the last push from nothing, and churn the number of changes since.
	derived, churn int
}

func (w *walk) pushed() []graph.Node { return w.nodes[:len(w.p)] }

// estimate returns max(0, p + α·r) at position i.
func (w *walk) estimate(i int, alpha float32) float32 {
	if i < len(w.p) {
		return estimate(w.p[i], w.r[i], alpha)
	}
	return estimate(0, w.r[i], alpha)
}

func estimate(p, r, alpha float32) float32 {
	if e := p + alpha*r; e > 0 {
		return e
	}
	return 0
}

// worn reports whether updates have left the walk with so many stale nodes, or so much round-off, that
// it should be derived anew. Either takes several times the work of doing so.
func (w *walk) worn() bool {
	return len(w.nodes) > w.derived+w.derived/2+16 || w.churn > 16*(w.derived+16)
}

// fitted returns a slice of that length with a little room to grow, in the old memory if that suits.
// Walks are most of the process's memory, so they are kept tighter than append would.
func fitted[T any](old []T, length int) []T {
	if length <= cap(old) && length >= cap(old)/2 {
		return old[:length]
	}
	list := append([]T(nil), make([]T, length+length/16+2)...)[:length]
	copy(list, old)
	return list
}
