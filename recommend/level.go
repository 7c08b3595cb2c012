package recommend

import (
	"math"

	"example.com/treeline/graph"
)

// level is the nodes that one step reaches.
type level struct {
	nodes   []graph.Node
	signals []signal
}

func (l *level) clear() { l.nodes, l.signals = l.nodes[:0], l.signals[:0] }

// reset gives the level some nodes, with no signals yet.
func (l *level) reset(nodes []graph.Node) {
	l.nodes = append(l.nodes[:0], nodes...)
	l.signals = append(l.signals[:0], make([]signal, len(nodes))...)
}

// nodeIndex is a list of distinct nodes that can be searched. Its table is kept so empty that a miss takes one look.
type nodeIndex struct {
	nodes []graph.Node
	cells []int32 // one more than an index in nodes, or 0
}

func (x *nodeIndex) reset() {
	x.nodes, x.cells = x.nodes[:0], append(x.cells[:0], make([]int32, 1<<13)...)
}

// cell returns the one that has a node, or would.
func (x *nodeIndex) cell(node graph.Node) *int32 {
	for i := uint32(node) * 0x9E3779B1 >> 8; ; i++ {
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
type histogram [1 << 10]int32

// bucketOf orders the values below 2 by their exponent and three more bits.
func bucketOf(value float32) uint32 {
	return min(math.Float32bits(value)>>20, uint32(len(histogram{})-1))
}

// bar returns the highest bucket that does not fit the budget with all above it, and what those leave of the budget.
func (h *histogram) bar(budget int) (bucket uint32, left int) {
	bucket = uint32(len(h) - 1)
	for ; bucket > 0 && int(h[bucket]) <= budget; bucket-- {
		budget -= int(h[bucket])
	}
	return bucket, budget
}

// likeliest appends the indexes of n nodes, in no order, whose chances are the highest to within an eighth.
func (l *level) likeliest(indexes []int32, n int) []int32 {
	if len(l.signals) <= n {
		for i := range l.signals {
			indexes = append(indexes, int32(i))
		}
		return indexes
	}
	// Neighbours mostly fall into one bucket, where each count would wait for the last.
	var counts, ofOdd histogram
	signals := l.signals
	for i := 0; i < len(signals); i += 2 {
		counts[bucketOf(signals[i].chance)]++
		if i+1 < len(signals) {
			ofOdd[bucketOf(signals[i+1].chance)]++
		}
	}
	for bucket := range counts {
		counts[bucket] += ofOdd[bucket]
	}
	bar, left := counts.bar(n)
	for i := range signals {
		bucket := bucketOf(signals[i].chance)
		if bucket < bar || bucket == bar && left == 0 {
			continue
		}
		if bucket == bar {
			left--
		}
		indexes = append(indexes, int32(i))
	}
	return indexes
}
