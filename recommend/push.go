package recommend

import (
	"slices"

	"example.com/treeline/graph"
)

// push is a signal for the heads of some arcs.
type push struct {
	arcs       graph.Arcs
	first, end int
	signal     signal
}

// push notes a signal for the heads of the last few arcs, which are the newest nodes.
func (w *walker) push(arcs graph.Arcs, limit int, s signal) {
	if first := max(0, len(arcs.Heads)-limit); first < len(arcs.Heads) {
		w.pushes = append(w.pushes, push{arcs, first, len(arcs.Heads), s})
	}
}

// spread makes a level of the pushes. It first touches their heads in one loop, where the cache misses overlap.
func (w *walker) spread(to *level) {
	visits, fetched := w.visits[:0], w.fetched
	for i := range w.pushes {
		heads := w.pushes[i].arcs.Heads[w.pushes[i].first:w.pushes[i].end]
		fetched += heads[0] + heads[len(heads)-1]
	}
	for i := range w.pushes {
		visits = append(visits, w.pushes[i].arcs.Heads[w.pushes[i].first:w.pushes[i].end]...)
	}
	to.reset(w.numbering.number(visits))
	w.visits, w.fetched = visits[:0], fetched
	for i := range w.pushes {
		visits = w.pushes[i].addTo(to.signals, visits)
	}
	w.pushes = w.pushes[:0]
}

// numbering is a hash table for one step's nodes, which fits the cache whatever the graph's size.
type numbering struct {
	cells [1 << cellBits]uint16 // a number from 1, or 0
	nodes []graph.Node          // by number
}

// cellBits makes three cells for each arc that a step may follow.
const cellBits = 15

// number replaces each visited node with its index among the distinct ones, and returns those.
func (n *numbering) number(visits []int32) []graph.Node {
	clear(n.cells[:])
	nodes, known := slices.Grow(n.nodes[:0], len(visits)+1)[:len(visits)+1], uint32(0)
	for i, node := range visits {
		// An empty cell passes for the node's own, so only a collision branches. Whether a node is new cannot be predicted.
		nodes[0] = node
		cell := uint32(node) * 0x9E3779B1 >> (32 - cellBits)
		for nodes[n.cells[cell]] != node {
			cell = (cell + 1) % (1 << cellBits)
		}
		number := uint32(n.cells[cell])
		isNew := (number - 1) >> 31
		nodes[known+1] = node
		known += isNew
		number += isNew * known
		n.cells[cell], visits[i] = uint16(number), int32(number-1)
	}
	n.nodes = nodes
	return nodes[1 : known+1]
}

// addTo takes its heads' indexes off the front of a list, and returns the rest.
func (s *push) addTo(signals []signal, indexes []int32) []int32 {
	own, amount := indexes[:s.end-s.first], s.signal
	if !s.arcs.Weighted() {
		for _, index := range own {
			signals[index].add(amount)
		}
		return indexes[len(own):]
	}
	mean := s.arcs.Total().Mean(len(s.arcs.Heads))
	for i, index := range own {
		weight := relative(s.arcs.Weight(s.first+i), mean)
		signals[index].add(signal{weight * amount.chance, weight * amount.broad, weight * amount.sharp, weight * amount.fresh})
	}
	return indexes[len(own):]
}
