package graph

import (
	"math"
	"slices"
)

// Arcs is the edges that leave one node, sorted by the node that they lead to. They never change.
type Arcs struct {
	Heads    []Node
	columns  *columns
	first    uint32 // the place of the first in its page
	slot     uint8
	weighted bool
}

// Weighted reports whether any weight differs from 1.
func (a Arcs) Weighted() bool { return a.weighted }

// Weight returns the weight of arc i.
func (a Arcs) Weight(i int) float64 {
	if a.weighted {
		return a.columns.weights.each[int(a.first)+i]
	}
	return 1
}

// Total returns the sum of the weights.
func (a Arcs) Total() Total {
	if a.weighted {
		return a.columns.weights.totals[a.slot%pageNodes]
	}
	return Total{1, float64(len(a.Heads))}
}

// Has reports whether an arc leads to head.
func (a Arcs) Has(head Node) bool {
	_, found := slices.BinarySearch(a.Heads, head)
	return found
}

// Time returns the time of arc i's last insert. It is 0 for an edge that came before any time was seen, and where
// times are not kept: without [Options.KeepTimes], and against the edges of a directed graph.
func (a Arcs) Time(i int) int64 {
	if a.columns == nil {
		return 0
	}
	return a.columns.times.at(int(a.first) + i)
}

// Total is a sum of weights. As largest·sum it neither overflows nor underflows.
type Total struct{ largest, sum float64 }

func totalOf(weights []float64) Total {
	total := Total{largest: slices.Max(weights)}
	for _, weight := range weights {
		total.sum += weight / total.largest
	}
	return total
}

// IsZero reports whether nothing was summed.
func (t Total) IsZero() bool { return t.sum == 0 }

// Share returns weight/t, or 0 if t is zero.
func (t Total) Share(weight float64) float64 {
	if t.IsZero() {
		return 0
	}
	return weight / t.largest / t.sum
}

// Mean returns t/count, but never 0.
func (t Total) Mean(count int) float64 {
	return max(t.largest*(t.sum/float64(count)), math.SmallestNonzeroFloat64)
}

// Over returns t/other. Neither may be zero.
func (t Total) Over(other Total) float64 { return t.largest / other.largest * (t.sum / other.sum) }
