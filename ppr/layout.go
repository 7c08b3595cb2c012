package ppr

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/hugepage"
	"example.com/treeline/internal/compute/pool"
)

// Layout is a copy of the transitions for a [FanPusher] to read during a long job, on a graph that the cache does not
// hold. It numbers the nodes of a community together, and calls those numbers places. It changes no bit of a row, and
// holds until the graph changes.
type Layout struct {
	directions      []*direction // by place, and their arcs lead to places
	placeOf, labels []graph.Node // by node
}

// traits is what a [FanPusher] needs to know of a node, in one line of the cache.
type traits struct {
	node        graph.Node
	limit       float32
	leastDegree uint32 // no head has a lower one
}

// NewLayout reads every edge a few times.
func (t *Transitions) NewLayout(workers int) *Layout {
	l := &Layout{labels: t.communities(pool.New(workers)), placeOf: make([]graph.Node, t.graph.Len())}
	nodeAt := l.ByCommunity(t.byDegree())
	for place, node := range nodeAt {
		l.placeOf[node] = graph.Node(place)
	}
	for _, d := range t.directions {
		l.directions = append(l.directions, l.renumber(d, nodeAt, pool.New(workers)))
	}
	return l
}

// byDegree returns all nodes, and first those that most arcs lead to, so that they share lines of the cache.
func (t *Transitions) byDegree() []graph.Node {
	var runs [mostSmallDegree + 1][]graph.Node
	for node := range graph.Node(t.graph.Len()) {
		run := &runs[max(0, mostSmallDegree-t.graph.Degree(node))]
		*run = append(*run, node)
	}
	return slices.Concat(runs[:]...)
}

// ByCommunity returns the nodes with those of each community together, and otherwise in the given order.
func (l *Layout) ByCommunity(nodes []graph.Node) []graph.Node {
	keys := make([]uint64, len(nodes))
	for i, node := range nodes {
		keys[i] = pair(l.labels[node], int32(i))
	}
	slices.Sort(keys)
	order := make([]graph.Node, len(nodes))
	for i, key := range keys {
		order[i] = nodes[uint32(key)]
	}
	return order
}

// renumber keeps the order of each node's arcs, on which the rounding depends.
func (l *Layout) renumber(d *direction, nodeAt []graph.Node, workers pool.Pool) *direction {
	places := len(nodeAt)
	c := &direction{
		alpha: d.alpha, rmax: d.rmax, smallDegree: hugepage.Make[uint8](places),
		copied: hugepage.Make[graph.Arcs](places), traits: hugepage.Make[traits](places),
	}
	starts := make([]int, places+1)
	for place, node := range nodeAt {
		c.copied[place] = d.arcs(node)
		starts[place+1] = starts[place] + len(c.copied[place].Heads)
	}
	allHeads := hugepage.Make[graph.Node](starts[places])
	workers.Ranges(places, 4096, func(_, from, to int) {
		for place := from; place < to; place++ {
			node, heads, least := nodeAt[place], allHeads[starts[place]:starts[place+1]], uint8(mostSmallDegree)
			for i, head := range c.copied[place].Heads {
				heads[i], least = l.placeOf[head], min(least, d.smallDegree[head])
			}
			c.copied[place].Heads, c.smallDegree[place] = heads, d.smallDegree[node]
			c.traits[place] = traits{node, d.limit[node], uint32(least)}
		}
	})
	return c
}

func (d *direction) traitsOf(id graph.Node) traits {
	if d.traits != nil {
		return d.traits[id]
	}
	return traits{id, d.limit[id], 1}
}
