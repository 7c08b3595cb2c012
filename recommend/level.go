package recommend

import (
	"math"
	"math/bits"
	"slices"

	"example.com/treeline/graph"
)

// level is the nodes that one step reaches.
type level struct {
	numbering
	signals []signal

	// These are kept only for reasons.
	from    *level // nil for the seeds
	flows   []flow
	credits []float32
}

func (l *level) clear() { l.reset(nil) }

// reset gives the level the visited nodes, with no signals yet, and replaces each visit with its node's index.
func (l *level) reset(visits []int32) {
	l.number(visits)
	l.flows = l.flows[:0]
	l.signals = append(l.signals[:0], make([]signal, len(l.nodes))...)
}

// numbering is a hash table for one step's nodes, which fits the cache whatever the graph's size.
type numbering struct {
	nodes    []graph.Node // numbered without its first entry
	numbered []graph.Node
	cells    []uint16 // a number from 1, or 0
	shift    uint32
}

// mostCellBits makes three cells for each arc that a step may follow.
const mostCellBits = 15

func hash(node graph.Node) uint32 { return uint32(node) * 0x9E3779B1 }

// number replaces each visited node with its index among the distinct ones.
func (n *numbering) number(visits []int32) {
	cellBits := min(mostCellBits, 3+bits.Len(uint(len(visits))))
	n.cells, n.shift = append(n.cells[:0], make([]uint16, 1<<cellBits)...), uint32(32-cellBits)
	cells, shift, mask := n.cells, n.shift%32, uint32(len(n.cells)-1)
	nodes, known := slices.Grow(n.numbered[:0], len(visits)+2)[:len(visits)+2], uint32(0)
	for i, node := range visits {
		// An empty cell passes for the node's own, so only a collision branches. Whether a node is new cannot be predicted.
		nodes[0] = node
		cell := hash(node) >> shift
		for nodes[cells[cell]] != node {
			cell = (cell + 1) & mask
		}
		number := uint32(cells[cell])
		isNew := (number - 1) >> 31
		nodes[known+1] = node
		known += isNew
		number += isNew * known
		cells[cell], visits[i] = uint16(number), int32(number-1)
	}
	n.numbered, n.nodes = nodes, nodes[1:known+1]
}

// find returns a node's index, or -1.
func (n *numbering) find(node graph.Node) int {
	n.numbered[0] = node
	cell := hash(node) >> (n.shift % 32)
	for n.numbered[n.cells[cell]] != node {
		cell = (cell + 1) & uint32(len(n.cells)-1)
	}
	return int(n.cells[cell]) - 1
}

// nodeIndex is a list of distinct nodes that can be searched. Its table is kept so empty that a miss takes one look.
type nodeIndex struct {
	nodes []graph.Node
	cells []int32 // one more than an index in nodes, or 0
}

func (x *nodeIndex) reset() {
	x.nodes, x.cells = x.nodes[:0], append(x.cells[:0], make([]int32, 1<<12)...)
}

// cell returns the one that has a node, or would.
func (x *nodeIndex) cell(node graph.Node) *int32 {
	for i := hash(node) >> 8; ; i++ {
		if cell := &x.cells[i&uint32(len(x.cells)-1)]; *cell == 0 || x.nodes[*cell-1] == node {
			return cell
		}
	}
}

// find returns a node's index, or -1.
func (x *nodeIndex) find(node graph.Node) int { return int(*x.cell(node)) - 1 }

func (x *nodeIndex) add(node graph.Node) {
	if cell := x.cell(node); *cell == 0 {
		x.nodes = append(x.nodes, node)
		*cell = int32(len(x.nodes))
	}
	if 8*len(x.nodes) > len(x.cells) {
		x.cells = make([]int32, 4*len(x.cells))
		for i, node := range x.nodes {
			*x.cell(node) = int32(i + 1)
		}
	}
}

// sieve rules nodes out of a small set. Unlike a table by node, it fits the fastest cache.
type sieve [1 << 10]uint64

func (s *sieve) reset(lists ...[]graph.Node) {
	clear(s[:])
	for _, nodes := range lists {
		for _, node := range nodes {
			s.add(node)
		}
	}
}

func (s *sieve) add(node graph.Node) { s[uint16(node)/64] |= 1 << (uint16(node) % 64) }

func (s *sieve) mayHave(node graph.Node) bool { return s[uint16(node)/64]&(1<<(uint16(node)%64)) != 0 }

// histogram finds the values that fit a budget in one pass, with no sort.
type histogram [buckets]uint16

const buckets = 1 << 9

// bucketOf orders the values below 2 by their exponent and three more bits. Those below 2⁻⁶³ count as 0.
func bucketOf(value float32) uint32 {
	return uint32(max(0, min(int32(math.Float32bits(value)>>20)-buckets, buckets-1)))
}

// bar returns the highest bucket that does not fit the budget with all above it, and what those leave of the budget.
func (h *histogram) bar(budget int) (bucket uint32, left int) {
	bucket = uint32(len(h) - 1)
	for ; bucket > 0 && int(h[bucket]) <= budget; bucket-- {
		budget -= int(h[bucket])
	}
	return bucket, budget
}

// likeliest returns the indexes of n nodes, in order, whose chances are the highest to within an eighth.
// It uses the memory of indexes.
func (l *level) likeliest(indexes []int32, n int) []int32 {
	// A sample gives a bar that few more than n reach, so most nodes are looked at only once.
	const stride = 4
	if len(l.signals) > 2*stride*n {
		var counts histogram
		for i := 0; i < len(l.signals); i += stride {
			counts[bucketOf(l.signals[i].chance)]++
		}
		bar, _ := counts.bar((n + n/2) / stride)
		if indexes = l.reaching(indexes, bar); len(indexes) >= n {
			return l.bestOf(indexes, n)
		}
	}
	return l.bestOf(l.reaching(indexes, 0), n)
}

// reaching returns the indexes of the nodes in or above a bucket.
func (l *level) reaching(indexes []int32, bucket uint32) []int32 {
	indexes = slices.Grow(indexes[:0], len(l.signals))[:len(l.signals)]
	least, taken := uint32(oneIf(bucket > 0))*(bucket+buckets)<<20, 0
	for i := range l.signals { // without a branch, which could not be predicted
		indexes[taken] = int32(i)
		taken += oneIf(math.Float32bits(l.signals[i].chance) >= least)
	}
	return indexes[:taken]
}

// bestOf is likeliest among some indexes, whose memory it uses.
func (l *level) bestOf(indexes []int32, n int) []int32 {
	if len(indexes) <= n {
		return indexes
	}
	var counts histogram
	for _, i := range indexes {
		counts[bucketOf(l.signals[i].chance)]++
	}
	bar, left := counts.bar(n)
	taken := 0
	for _, i := range indexes {
		bucket := bucketOf(l.signals[i].chance)
		isTied := oneIf(bucket == bar) & oneIf(left > 0)
		indexes[taken] = i
		taken, left = taken+oneIf(bucket > bar)+isTied, left-isTied
	}
	return indexes[:taken]
}
