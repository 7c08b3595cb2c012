package graph

import "example.com/treeline/internal/compute/kernel"

// Steps is the part of a node's arcs that a walk needs.
type Steps struct {
	Heads  []Node
	Shares []float32 // each arc's part of the node's weight; nil where all weigh 1
}

// RunNodes is the most that a Lookahead reads at once.
const RunNodes = 32

// Lookahead reads the steps of a run of nodes together, so that on a large graph their cache misses overlap.
type Lookahead struct{ lists [RunNodes]Steps }

// Read returns the steps of each node, which are valid until the next call. With busier, those of its [View.BusierWay].
func (l *Lookahead) Read(v *View, direction Direction, busier bool, nodes []Node) []Steps {
	const most = 64 // the processor goes on by itself
	v.PrefetchArcs(direction, nodes)
	lists := l.lists[:len(nodes)]
	for i, node := range nodes {
		if busier {
			direction = v.BusierWay(node)
		}
		p, s := v.sides[direction&1].page(node), &lists[i]
		first, end, weighted := p.span(node)
		s.Heads, s.Shares = p.heads[first:end], nil
		kernel.Prefetch(s.Heads[:min(most, len(s.Heads))])
		if weighted {
			s.Shares = p.shares()[first:end]
			kernel.Prefetch(s.Shares[:min(most, len(s.Shares))])
		}
	}
	return lists
}
