package graph

import (
	"slices"

	"example.com/treeline/internal/compute/hugepage"
	"example.com/treeline/internal/compute/kernel"
)

// batch is the staged changes, in order. A column is empty while it would hold only its usual value.
type batch struct {
	ends    [][2]Node
	weights []float64 // 1
	times   []int64   // 0
	kinds   []kindID  // the first
	ops     []op      // insert
	bounded bool      // some deletion depends on an edge's time
	signed  bool      // some weight is 0 or below
}

// detail is an insert's weight and time. A deletion spares an edge that was inserted after its time.
type detail struct {
	weight float64
	time   int64
	op     op
}

type op uint8

const (
	insert     op = iota
	restore       // an insert that is no repeat, although its pair may have other kinds
	inspection    // changes nothing, but has Commit look at the edge's age
	deleteKind
	deleteInput // every kind that has the same input as the change's
	deleteAll
)

func (o op) inserts() bool { return o <= restore }

// deletes reports whether the change removes an edge that it covers, of that time.
func (d detail) deletes(time int64) bool { return d.op >= deleteKind && time <= d.time }

func (b *batch) add(src, dst Node, kind kindID, d detail) {
	b.weights = appendSparse(b.weights, len(b.ends), d.weight, 1)
	b.times = appendSparse(b.times, len(b.ends), d.time, 0)
	b.kinds = appendSparse(b.kinds, len(b.ends), kind, 0)
	b.ops = appendSparse(b.ops, len(b.ends), d.op, insert)
	b.bounded = b.bounded || d.op >= deleteKind && d.time != unbounded
	b.signed = b.signed || d.weight <= 0
	b.ends = append(roomy(b.ends), [2]Node{src, dst})
}

// addOp adds a change that is no insert.
func (b *batch) addOp(src, dst Node, kind kindID, op op, bound int64) {
	b.add(src, dst, kind, detail{1, bound, op})
}

func (b *batch) addAll(other *batch) {
	for i, ends := range other.ends {
		b.add(ends[0], ends[1], other.kind(uint32(i)), other.detail(uint32(i)))
	}
}

// appendSparse adds a value to a column that stands for so many.
func appendSparse[T comparable](column []T, length int, value, usual T) []T {
	if len(column) == 0 && value == usual {
		return column
	}
	return append(roomy(spelledOut(column, length, usual)), value)
}

func spelledOut[T any](column []T, length int, usual T) []T {
	if len(column) == length {
		return column
	}
	return slices.Repeat([]T{usual}, length)
}

// roomy makes room for one more item. Left to itself, append would copy a long backlog five times over.
func roomy[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return append(hugepage.Make[T](2*len(list) + 16)[:0], list...)
}

func (b *batch) detail(i uint32) detail {
	d := detail{weight: 1}
	if len(b.weights) > 0 {
		d.weight = b.weights[i]
	}
	if len(b.times) > 0 {
		d.time = b.times[i]
	}
	if len(b.ops) > 0 {
		d.op = b.ops[i]
	}
	return d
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

// share is the changes whose tails lie in some chunks, each given as twice its index plus the end that is its tail.
// It is a task for one worker.
type share [][]uint32

// shareChanges make a task of about a millisecond.
const shareChanges = 2048

// shares sorts the changes by the chunk of their tail, which is each of the given ends in turn.
func (b *batch) shares(nodes int, tailEnds ...int) (shares []share) {
	next := make([]uint32, nodes/chunkNodes+2)
	for _, end := range tailEnds {
		for i := range b.ends {
			next[uint32(b.ends[i][end])/chunkNodes+1]++
		}
	}
	sorted := hugepage.Make[uint32](len(tailEnds) * len(b.ends))
	size := shareChanges
	for i, count := range next[1:] {
		next[i+1] += next[i]
		if count == 0 {
			continue
		}
		if size >= shareChanges {
			shares, size = append(shares, nil), 0
		}
		shares[len(shares)-1] = append(shares[len(shares)-1], sorted[next[i]:next[i+1]])
		size += int(count)
	}
	for i := range b.ends {
		for _, end := range tailEnds {
			place := &next[uint32(b.ends[i][end])/chunkNodes]
			sorted[*place] = uint32(2*i + end)
			*place++
		}
	}
	return shares
}

// sorter is one worker's memory for putting a chunk's changes in order.
type sorter struct {
	ends    [][2]Node // the tail first
	changes []change
}

// byTail calls visit for each node of a chunk with its sorted changes.
func (s *sorter) byTail(b *batch, ofChunk []uint32, visit func(tail Node, changes []change)) {
	s.ends, s.changes = slices.Grow(s.ends[:0], len(ofChunk)), slices.Grow(s.changes[:0], len(ofChunk))
	ends, changes := s.ends[:len(ofChunk)], s.changes[:len(ofChunk)]
	for i, c := range ofChunk { // in a loop of its own, these misses of the cache overlap
		pair := &b.ends[c/2]
		ends[i] = [2]Node{pair[c%2], pair[1-c%2]}
	}
	prefetchColumn(b.weights, ofChunk)
	prefetchColumn(b.times, ofChunk)
	var next [chunkNodes + 1]uint32
	for _, pair := range ends {
		next[uint32(pair[0])%chunkNodes+1]++
	}
	for i := range chunkNodes {
		next[i+1] += next[i]
	}
	for i, pair := range ends {
		place := &next[uint32(pair[0])%chunkNodes]
		changes[*place] = newChange(pair[1], ofChunk[i]/2)
		*place++
	}
	first, from := ends[0][0]/chunkNodes*chunkNodes, uint32(0)
	for i, to := range next[:chunkNodes] {
		if from < to {
			slices.Sort(changes[from:to])
			visit(first+Node(i), changes[from:to])
		}
		from = to
	}
}

func prefetchColumn[T any](column []T, ofChunk []uint32) {
	if len(column) == 0 {
		return
	}
	for _, c := range ofChunk {
		kernel.Prefetch(column[c/2:][:1])
	}
}
