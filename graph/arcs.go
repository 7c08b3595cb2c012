package graph

import "slices"

// Arcs is the edges that leave one node, sorted by the node that they lead to.
type Arcs struct {
	Heads []Node
	// These two are apart so that a walk can tell that there are no weights without a miss of the cache.
	weights *weights // nil where every weight is 1
	times   *[]int64 // nil where no time is kept
}

type weights struct {
	each  []float64
	total Total
}

// Weighted reports whether any weight differs from 1.
func (a Arcs) Weighted() bool { return a.weights != nil }

// Weight returns the weight of arc i.
func (a Arcs) Weight(i int) float64 {
	if a.Weighted() {
		return a.weights.each[i]
	}
	return 1
}

// Total returns the sum of the weights.
func (a Arcs) Total() Total {
	if a.Weighted() {
		return a.weights.total
	}
	return Total{1, float64(len(a.Heads))}
}

// Has reports whether an arc leads to head.
func (a Arcs) Has(head Node) bool {
	_, found := slices.BinarySearch(a.Heads, head)
	return found
}

func (a Arcs) time(i int) int64 {
	if a.times == nil {
		return 0
	}
	return (*a.times)[i]
}

// Total is a sum of weights. As largest·sum it neither overflows nor underflows.
type Total struct{ largest, sum float64 }

// IsZero reports whether nothing was summed.
func (t Total) IsZero() bool { return t.sum == 0 }

// Share returns weight/t, or 0 if t is zero.
func (t Total) Share(weight float64) float64 {
	if t.IsZero() {
		return 0
	}
	return weight / t.largest / t.sum
}

// Over returns t/other. Neither may be zero.
func (t Total) Over(other Total) float64 { return t.largest / other.largest * (t.sum / other.sum) }

// edit is the new state of one arc. It goes before, or in place of, position at of the old list.
type edit struct {
	at             int
	head           Node
	before, weight float64 // 0 for an absent arc
	time           int64
}

// edited returns a with the edits made. It writes over a's memory unless that is shared.
func (a Arcs) edited(edits []edit, shared, timed bool) Arcs {
	size, weighted := len(a.Heads), a.Weighted()
	for _, e := range edits {
		size += e.growth()
		weighted = weighted || e.weight != 0 && e.weight != 1
	}
	if size == 0 {
		return Arcs{}
	}
	result := Arcs{Heads: splice(a.Heads, edits, size, shared, func(e *edit) Node { return e.head })}
	if timed {
		var times []int64
		if a.times != nil {
			times = *a.times
		}
		result.times = new(splice(times, edits, size, shared, func(e *edit) int64 { return e.time }))
	}
	if weighted {
		var each []float64
		if a.Weighted() {
			each = a.weights.each
		} else {
			each = slices.Repeat([]float64{1}, len(a.Heads))
		}
		result.weights = newWeights(splice(each, edits, size, shared, func(e *edit) float64 { return e.weight }))
	}
	return result
}

// newWeights returns nil if all are 1. It sums them anew: a running sum would keep the round-off of large weights that have left.
func newWeights(each []float64) *weights {
	total := Total{largest: slices.Max(each)}
	if total.largest == 1 && slices.Min(each) == 1 {
		return nil
	}
	for _, weight := range each {
		total.sum += weight / total.largest
	}
	return &weights{each, total}
}

func (e *edit) growth() int {
	switch {
	case e.before == 0:
		return 1
	case e.weight == 0:
		return -1
	}
	return 0
}

// splice applies edits to one column of an arc list. The runs between edits move by copy, each once,
// so an edit to a hub costs a memmove and no more.
func splice[T any](old []T, edits []edit, size int, shared bool, value func(*edit) T) []T {
	var list []T
	if len(old) == 0 { // most of loading a graph
		list = make([]T, size)
		for i := range list {
			list[i] = value(&edits[i])
		}
		return list
	}
	inPlace := !shared && size <= cap(old) && size >= cap(old)/2
	if inPlace {
		list = old[:size]
	} else {
		list = slices.Grow(list, size+min(size, len(old))/8)[:size]
		copy(list, old[:edits[0].at])
	}
	moveRunAfter := func(i, shift int) {
		from, to := edits[i].at, len(old)
		if edits[i].before != 0 {
			from++
		}
		if i+1 < len(edits) {
			to = edits[i+1].at
		}
		if from < to && (shift != 0 || !inPlace) {
			copy(list[from+shift:], old[from:to])
		}
	}
	// Runs that move left go first to last and the others last to first, so none overwrites another.
	shift := 0
	for i := range edits {
		shift += edits[i].growth()
		if shift <= 0 {
			moveRunAfter(i, shift)
		}
	}
	for i := len(edits) - 1; i >= 0; i-- {
		if shift > 0 {
			moveRunAfter(i, shift)
		}
		shift -= edits[i].growth()
	}
	for i := range edits {
		e := &edits[i]
		if e.weight != 0 {
			list[e.at+shift] = value(e)
		}
		shift += e.growth()
	}
	return list
}
