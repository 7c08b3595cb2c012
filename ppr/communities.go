package ppr

import (
	"sync/atomic"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

const (
	// Label propagation finds little more after this many rounds.
	propagationRounds = 5
	// So many of a hub's neighbours, in each direction, vote for all.
	mostVoters = 32
)

// communities returns a label for each node, by label propagation (Raghavan, Albert and Kumara): each node in turn takes
// the label that most of its neighbours have. The workers race, so nothing but speed may depend on the result.
func (t *Transitions) communities(workers pool.Pool) []graph.Node {
	labels := make([]graph.Node, t.graph.Len())
	for node := range labels {
		labels[node] = graph.Node(node)
	}
	for range propagationRounds {
		workers.Ranges(len(labels), 4096, func(_, from, to int) {
			ballots := make([]graph.Node, 0, 2*mostVoters)
			for node := graph.Node(from); int(node) < to; node++ {
				ballots = ballots[:0]
				for _, d := range t.directions {
					heads := d.arcs(node).Heads
					for i, step := 0, len(heads)/mostVoters+1; i < len(heads); i += step {
						ballots = append(ballots, atomic.LoadInt32(&labels[heads[i]]))
					}
				}
				if label := mostCommon(ballots, node); len(ballots) > 0 && label != labels[node] {
					atomic.StoreInt32(&labels[node], label)
				}
			}
		})
	}
	return labels
}

// mostCommon counts by a hash, and so is sometimes wrong. The hash breaks ties too, and differs by voter: otherwise
// one label would flood the graph before communities form.
func mostCommon(labels []graph.Node, voter graph.Node) graph.Node {
	var votes [1 << 10]uint8
	var best uint64
	for _, label := range labels {
		hash := scramble(label^graph.Node(scramble(voter))) >> 22
		votes[hash]++
		best = max(best, pair(int32(votes[hash])<<10|int32(hash), label))
	}
	return graph.Node(best)
}
