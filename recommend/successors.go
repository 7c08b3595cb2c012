package recommend

import (
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// successors holds, for each node, what its sources linked to shortly after it and shortly before. It is counted from
// the times of the graph's edges, so an edge that is deleted, expired or erased is not in the next count.
// It never changes. The zero value has none.
type successors struct {
	blocks []successorBlock
	step   int64 // the median time from one of a source's edges to its next
}

const blockNodes = 256

type successorBlock struct {
	ends    [blockNodes]uint32
	sources [blockNodes]uint16 // that each node's were counted from
	list    []successor
}

// successor counts the sources that linked to a node near another.
type successor struct {
	node graph.Node
	next count // directly after
	// after and before are within reach, at a weight that falls with the distance, and near is either at full weight.
	after, before, near count
}

// count is a number from 1/16 to 4,096, to within 3%, or 0.
type count uint8

const leastCountBits = (127 - 4) << 4

func countOf(x float32) count {
	return count(max(0, min(255, int32((math.Float32bits(x)+1<<18)>>19)-leastCountBits)))
}

var counts = func() (values [256]float32) {
	for c := 1; c < len(values); c++ {
		values[c] = math.Float32frombits(uint32(c+leastCountBits) << 19)
	}
	return values
}()

// These bound the time and the memory, whatever the graph: 48 MB are kept, and as much is needed while counting.
const (
	reach          = 8 // edges
	mostSuccessors = 128
	mostSources    = 4096    // of one node
	mostSequence   = 4096    // of one source's edges, the newest
	countedArcs    = 4 << 20 // the newest
	keptSuccessors = 6 << 20
)

var weightAt = func() (weights [reach + 1]float32) {
	for distance := 1; distance <= reach; distance++ {
		weights[distance] = float32(math.Pow(float64(distance), -0.7))
	}
	return weights
}()

// of returns a node's successors, the strongest first, and the number of sources that they were counted from.
func (s *successors) of(node graph.Node) (list []successor, sources float32) {
	if int(node/blockNodes) >= len(s.blocks) {
		return nil, 0
	}
	b, slot, first := &s.blocks[node/blockNodes], node%blockNodes, uint32(0)
	if slot > 0 {
		first = b.ends[slot-1]
	}
	return b.list[first:b.ends[slot]], float32(b.sources[slot])
}

func (b *successorBlock) end(node graph.Node, sources int) {
	b.ends[node%blockNodes], b.sources[node%blockNodes] = uint32(len(b.list)), uint16(sources)
}

func (s *successors) renumbered(renumbered graph.Renumbering) successors {
	next := successors{step: s.step}
	for old, node := range renumbered {
		if node < 0 || s.blocks == nil {
			continue
		}
		if node%blockNodes == 0 {
			next.blocks = append(next.blocks, successorBlock{})
		}
		b := &next.blocks[node/blockNodes]
		list, sources := s.of(graph.Node(old))
		for _, e := range list {
			if e.node = renumbered[e.node]; e.node >= 0 {
				b.list = append(b.list, e)
			}
		}
		b.end(node, int(sources))
	}
	if len(next.blocks) > 0 { // the nodes that are yet to come have none
		ends := &next.blocks[len(next.blocks)-1].ends
		for slot := 1; slot < blockNodes; slot++ {
			ends[slot] = max(ends[slot], ends[slot-1])
		}
	}
	return next
}

func countSuccessors(g *graph.View, stats *statistics, workers pool.Pool) successors {
	q := readSequences(g, stats, workers)
	places, ends := q.places(g.Len())
	s := successors{blocks: make([]successorBlock, (g.Len()+blockNodes-1)/blockNodes), step: q.step}
	forEach := keptSuccessors / float64(max(1, len(places)))
	counters := make([]successorCounter, workers.Size())
	workers.For(len(s.blocks), func(worker, i int) {
		c, b := &counters[worker], &s.blocks[i]
		if c.slots == nil {
			c.slots = make([]int32, g.Len())
		}
		b.list = c.list[:0]
		for node := i * blockNodes; node < (i+1)*blockNodes; node++ {
			own := places[ends[min(node, g.Len())]:ends[min(node+1, g.Len())]]
			sources := c.count(q, own)
			b.list = c.appendBest(b.list, min(mostSuccessors, int(forEach*float64(len(own)))))
			b.end(graph.Node(node), sources)
		}
		c.list, b.list = b.list, slices.Clone(b.list)
	})
	return s
}

// successorCounter is one worker's memory for counting the successors of one node at a time.
type successorCounter struct {
	slots   []int32 // by node: one more than its index in tallies, or 0
	tallies []tally
	list    []successor
}

type tally struct {
	node                      graph.Node
	next, after, before, near float32
}

func (t *tally) strength() count { return countOf(t.after + t.before/2 + t.next/2) }

// count tallies what stands near some places in the sequences, and returns how many of those it went by.
func (c *successorCounter) count(q *sequences, places []int32) (sources int) {
	c.tallies = c.tallies[:0]
	for i := 0; i < len(places); i += 1 + (len(places)-1)/mostSources {
		sources++
		place := int(places[i])
		for _, direction := range [...]int{1, -1} {
			tied := true
			for distance := 1; distance <= reach; distance++ {
				other := place + direction*distance
				if q.heads[other] == endOfSequence {
					break
				}
				tied = tied && q.tied.Has(int32(max(other, other-direction)))
				later := float32(oneIf(direction > 0))
				if tied { // either may have come first
					later = 0.5
				}
				t := c.tally(q.heads[other])
				t.next += later * float32(oneIf(distance == 1))
				t.after += later * weightAt[distance]
				t.before += (1 - later) * weightAt[distance]
				t.near++
			}
		}
	}
	return sources
}

func (c *successorCounter) tally(node graph.Node) *tally {
	if c.slots[node] == 0 {
		c.tallies = append(c.tallies, tally{node: node})
		c.slots[node] = int32(len(c.tallies))
	}
	return &c.tallies[c.slots[node]-1]
}

// appendBest appends the n strongest tallies in order, by a counting sort, and clears the slots.
func (c *successorCounter) appendBest(list []successor, n int) []successor {
	var places [256]int32
	strongest := 0
	for i := range c.tallies {
		t := &c.tallies[i]
		places[t.strength()]++
		strongest, c.slots[t.node] = max(strongest, int(t.strength())), 0
	}
	place, end := int32(len(list)), len(list)+min(n, len(c.tallies))
	for strength := strongest; strength >= 0; strength-- {
		places[strength], place = place, place+places[strength]
	}
	list = slices.Grow(list, n)[:end]
	for i := range c.tallies {
		t := &c.tallies[i]
		if place := &places[t.strength()]; int(*place) < end {
			list[*place] = successor{t.node, countOf(t.next), countOf(t.after), countOf(t.before), countOf(t.near)}
			*place++
		}
	}
	return list
}
