package graph

import (
	"maps"
	"slices"

	"example.com/treeline/internal/compute/hugepage"
)

// batch is the staged changes, in order.
type batch struct {
	ends    [][2]Node
	details []detail // empty while every change is a plain insert
	kinds   []kindID // empty while every change is of the first kind
	bounded bool     // some deletion depends on an edge's time
}

// detail is an insert's weight and time. In any other change the weight is one of the constants below, and a
// deletion spares an edge that was inserted after its time.
type detail struct {
	weight float64
	time   int64
}

const (
	inspection  = -1 // changes nothing, but has Commit look at the edge's age
	deleteKind  = -2
	deleteInput = -3 // every kind that has the same input as the change's
	deleteAll   = -4
)

var plainInsert = detail{weight: 1}

func (b *batch) add(src, dst Node, kind kindID, d detail) {
	if len(b.details) > 0 || d != plainInsert {
		b.spellOutDetails()
		b.details = append(doubled(b.details), d)
	}
	if len(b.kinds) > 0 || kind != 0 {
		b.kinds = append(b.kinds, make([]kindID, len(b.ends)-len(b.kinds))...)
		b.kinds = append(b.kinds, kind)
	}
	b.bounded = b.bounded || d.weight < inspection && d.time != unbounded
	b.ends = append(doubled(b.ends), [2]Node{src, dst})
}

func (b *batch) spellOutDetails() {
	for len(b.details) < len(b.ends) {
		b.details = append(b.details, plainInsert)
	}
}

// doubled makes room for one more item. Left to itself, append would copy a long backlog five times over.
func doubled[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return append(hugepage.Make[T](2*len(list) + 16)[:0], list...)
}

func (b *batch) detail(i uint32) detail {
	if len(b.details) == 0 {
		return plainInsert
	}
	return b.details[i]
}

func (b *batch) kind(i uint32) kindID {
	if len(b.kinds) == 0 {
		return 0
	}
	return b.kinds[i]
}

// change refers to one of the batch. Changes sort by head, and then in the order that they came.
type change uint64

func newChange(head Node, index uint32) change { return change(head)<<32 | change(index) }
func (c change) head() Node                    { return Node(c >> 32) }
func (c change) index() uint32                 { return uint32(c) }

// byTail calls visit for each node with its sorted changes. The tail of a change is each of the given ends in turn.
func (b *batch) byTail(nodes int, tailEnds []int, visit func(tail Node, changes []change)) {
	// A small batch must not pay for a bucket for each node of a large graph.
	if 32*len(b.ends) < nodes {
		b.sortByTail(tailEnds, visit)
	} else {
		b.bucketByTail(nodes, tailEnds, visit)
	}
}

func (b *batch) sortByTail(tailEnds []int, visit func(tail Node, changes []change)) {
	changes := map[Node][]change{}
	for i, ends := range b.ends {
		for _, end := range tailEnds {
			changes[ends[end]] = append(changes[ends[end]], newChange(ends[1-end], uint32(i)))
		}
	}
	for _, tail := range slices.Sorted(maps.Keys(changes)) {
		slices.Sort(changes[tail])
		visit(tail, changes[tail])
	}
}

// bucketByTail is two stable counting sorts: by head, and then by tail.
func (b *batch) bucketByTail(nodes int, tailEnds []int, visit func(tail Node, changes []change)) {
	nextOfHead, nextOfTail := make([]uint32, nodes+1), make([]uint32, nodes+1)
	for _, end := range tailEnds {
		for i := range b.ends {
			nextOfTail[b.ends[i][end]+1]++
			nextOfHead[b.ends[i][1-end]+1]++
		}
	}
	for i := range nodes {
		nextOfTail[i+1] += nextOfTail[i]
		nextOfHead[i+1] += nextOfHead[i]
	}
	reversed, changes := hugepage.Make[change](int(nextOfHead[nodes])), hugepage.Make[change](int(nextOfHead[nodes]))
	for i := range b.ends {
		for _, end := range tailEnds {
			next := &nextOfHead[b.ends[i][1-end]]
			reversed[*next] = newChange(b.ends[i][end], uint32(i))
			*next++
		}
	}
	eachBucket(reversed, nextOfHead[:nodes], func(head Node, bucket []change) {
		for _, c := range bucket {
			next := &nextOfTail[c.head()]
			changes[*next] = newChange(head, c.index())
			*next++
		}
	})
	eachBucket(changes, nextOfTail[:nodes], visit)
}

func eachBucket(changes []change, ends []uint32, visit func(Node, []change)) {
	from := uint32(0)
	for node, to := range ends {
		if from < to {
			visit(Node(node), changes[from:to])
		}
		from = to
	}
}
