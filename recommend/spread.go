package recommend

import (
	"slices"

	"example.com/treeline/graph"
)

// spray is a signal for the heads of some arcs, from the first on.
type spray struct {
	arcs   graph.Arcs
	first  int
	signal signal
}

// spray notes a signal for the heads of the last few arcs, which are the newest nodes.
func (w *walker) spray(arcs graph.Arcs, limit int, s signal) {
	if first := max(0, len(arcs.Heads)-limit); first < len(arcs.Heads) {
		w.sprays = append(w.sprays, spray{arcs, first, s})
	}
}

// spread makes a level of the sprays. It first touches their heads in one loop, where the cache misses overlap.
func (w *walker) spread(to *level) {
	visits, fetched := w.visits[:0], w.fetched
	for i := range w.sprays {
		heads := w.sprays[i].arcs.Heads[w.sprays[i].first:]
		fetched += heads[0] + heads[len(heads)-1]
	}
	for i := range w.sprays {
		visits = append(visits, w.sprays[i].arcs.Heads[w.sprays[i].first:]...)
	}
	to.nodes = append(to.nodes[:0], w.numbering.number(visits)...)
	to.signals = append(to.signals[:0], make([]signal, len(to.nodes))...)
	w.visits, w.fetched = visits, fetched
	for i := range w.sprays {
		visits = w.sprays[i].addTo(to.signals, visits)
	}
	w.sprays = w.sprays[:0]
}

// numbering is a hash table for one step's nodes, which fits the cache whatever the graph's size.
type numbering struct {
	cells [1 << cellBits]uint16 // a number from 1, or 0
	nodes []graph.Node          // by number
}

// cellBits makes four cells for each arc that a step may follow.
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
func (s *spray) addTo(signals []signal, indexes []int32) []int32 {
	count, weighted, amount := len(s.arcs.Heads)-s.first, s.arcs.Weighted(), s.signal
	for i, index := range indexes[:count] {
		if weighted {
			weight := relativeWeight(s.arcs, s.first+i)
			amount = signal{weight * s.signal.chance, weight * s.signal.broad, weight * s.signal.sharp, weight * s.signal.fresh}
		}
		sum := &signals[index]
		sum.chance += amount.chance
		sum.broad += amount.broad
		sum.sharp += amount.sharp
		sum.fresh += amount.fresh
	}
	return indexes[count:]
}
