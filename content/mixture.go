package content

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
)

// A block is these shares of a node's own attributes, of its neighbours' mean, and of their neighbours'. Among users
// and items, the first step gives a user the items' attributes, and the second gives an item those of related ones.
const ownShare, nearShare, farShare = 0.3, 0.35, 0.35

// mixture is the nodes whose attributes go into one block, with their shares. A node may come several times.
type mixture struct {
	nodes  []graph.Node
	shares []float32
}

// mix follows about so many arcs at each of the two steps, evenly spread over all, so a hub costs no more.
func (m *mixture) mix(g *graph.View, node graph.Node, nearArcs, farArcs int) {
	m.nodes, m.shares = append(m.nodes[:0], node), append(m.shares[:0], ownShare)
	m.step(g, node, nearArcs, nearShare)
	near := len(m.nodes)
	g.PrefetchArcs(graph.Out, m.nodes[1:])
	for i := 1; i < near; i++ {
		m.step(g, m.nodes[i], max(1, farArcs/(near-1)), m.shares[i]*farShare/nearShare)
	}
}

// step spreads a share over a node's neighbours in both directions, by weight.
func (m *mixture) step(g *graph.View, node graph.Node, limit int, share float32) {
	degree := g.Degree(node)
	for _, direction := range g.Directions() {
		arcs := g.Arcs(direction, node)
		all := len(arcs.Heads)
		if all == 0 {
			continue
		}
		taken, first := min(all, max(1, limit*all/degree)), len(m.nodes)
		var sum float32
		for k, stride := 0, uint64(all)<<32/uint64(taken); k < taken; k++ {
			i, weight := int((uint64(k)*stride+stride/2)>>32), float32(1)
			if arcs.Weighted() {
				weight = max(1e-20, float32(arcs.Total().Share(arcs.Weight(i))))
			}
			m.nodes, m.shares, sum = append(m.nodes, arcs.Heads[i]), append(m.shares, weight), sum+weight
		}
		dense.Scale(m.shares[first:], share*float32(all)/float32(degree)/sum)
	}
}
