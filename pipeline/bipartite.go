package pipeline

import "example.com/treeline/graph"

// A directed graph counts as bipartite once less than the first share of its edges could be followed by another,
// and until more than the second could. The gap keeps a few stray edges from changing what vectors mean.
const bipartiteBelow, bipartiteUpTo = 0.01, 0.1

// bipartite notices that a directed graph's edges only run from one kind of node to another, as from users to items.
// Walks must then go both ways, or they would end after one step.
type bipartite struct {
	holds   bool
	through []int32 // by node: the lesser of its in-degree and out-degree
	total   int
}

func (b *bipartite) follow(g *graph.Graph, delta *graph.Delta) {
	if !g.Directed() {
		return
	}
	b.through = graph.GrowTable(b.through, g)
	for _, node := range delta.Nodes {
		through := min(len(g.Arcs(graph.In, node).Heads), len(g.Arcs(graph.Out, node).Heads))
		b.total += through - int(b.through[node])
		b.through[node] = int32(through)
	}
}

// decide is called once for each window.
func (b *bipartite) decide(g *graph.Graph) {
	if g.Directed() && g.Edges() > 0 {
		share := float64(b.total) / float64(g.Edges())
		b.holds = share < bipartiteBelow || b.holds && share <= bipartiteUpTo
	}
}
