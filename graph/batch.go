package graph

import "slices"

// batch is the staged changes, in order.
type batch struct {
	ends    [][2]Node
	details []detail // empty while every change is a plain insert
}

type detail struct {
	weight float64 // or deletion, or inspection
	time   int64
}

const (
	deletion   = 0
	inspection = -1 // changes nothing, but has Commit look at the edge's age
)

var plainInsert = detail{weight: 1}

func (b *batch) add(src, dst Node, d detail) {
	if len(b.details) > 0 || d != plainInsert {
		for len(b.details) < len(b.ends) {
			b.details = append(b.details, plainInsert)
		}
		b.details = append(doubled(b.details), d)
	}
	b.ends = append(doubled(b.ends), [2]Node{src, dst})
}

// doubled makes room for one more item. Left to itself, append would copy a long backlog five times over.
func doubled[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return slices.Grow(list, len(list))
}

func (b *batch) detail(i uint32) detail {
	if len(b.details) == 0 {
		return plainInsert
	}
	return b.details[i]
}

// change refers to one of the batch. Changes sort by head, and then in the order that they came.
type change uint64

func newChange(head Node, index int) change { return change(head)<<32 | change(index) }
func (c change) head() Node                 { return Node(c >> 32) }
func (c change) index() uint32              { return uint32(c) }

// byTail calls visit for each node with its sorted changes. The tail of a change is each of the given ends in turn.
func (b *batch) byTail(nodes int, tailEnds []int, visit func(tail Node, changes []change)) {
	// A small batch must not pay for a bucket for each node of a large graph.
	bucketOf, tails := func(tail Node) int { return int(tail) }, []Node(nil)
	if 32*len(b.ends) < nodes {
		for _, ends := range b.ends {
			for _, end := range tailEnds {
				tails = append(tails, ends[end])
			}
		}
		slices.Sort(tails)
		tails = slices.Compact(tails)
		nodes = len(tails)
		bucketOf = func(tail Node) int {
			i, _ := slices.BinarySearch(tails, tail)
			return i
		}
	}

	next := make([]uint32, nodes+1)
	for _, end := range tailEnds {
		for i := range b.ends {
			next[bucketOf(b.ends[i][end])+1]++
		}
	}
	for i := range nodes {
		next[i+1] += next[i]
	}
	changes := make([]change, next[nodes])
	for _, end := range tailEnds {
		for i := range b.ends {
			at := &next[bucketOf(b.ends[i][end])]
			changes[*at] = newChange(b.ends[i][1-end], i)
			*at++
		}
	}

	from := uint32(0)
	for bucket, to := range next[:nodes] {
		if from < to {
			tail := Node(bucket)
			if tails != nil {
				tail = tails[bucket]
			}
			slices.Sort(changes[from:to])
			visit(tail, changes[from:to])
		}
		from = to
	}
}
