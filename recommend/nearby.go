package recommend

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
)

const (
	nearbyArcs = 3000 // are followed in each step
	// A walk takes this many steps, and up to twice as many while it has found too few nodes.
	nearbySteps = 3
)

// Nearby returns up to n nodes that are allowed, and that a short walk from some others, along edges and
// against them, reaches most often for their degrees. These are the nodes whose vectors may be most like theirs.
func Nearby(g *graph.View, from []graph.Node, n int, allows func(graph.Node) bool) []graph.Node {
	p := proposers.Get().(*proposer)
	defer p.release()
	p.graph, p.explains = g, false
	start, steps := &p.peers, p.levels[:0]
	for _, node := range from {
		p.visit(0, node, signal{chance: 1 / float32(len(from))})
	}
	p.sum(nil, start)

	p.candidates.reset()
	for k := 0; k < nearbySteps || k < 2*nearbySteps && len(p.candidates.nodes) < n; k++ {
		steps = steps[:k+1]
		p.stepBothWays(start, &steps[k])
		start = &steps[k]
		for _, i := range p.likeliestAllowed(start, 4*n, 8*n, allows) {
			p.candidates.add(start.nodes[i])
		}
	}
	best := topk.New[graph.Node, float32](n)
	for _, node := range p.candidates.nodes {
		var chance float32
		for k := range steps {
			if i := steps[k].find(node); i >= 0 {
				chance += steps[k].signals[i].chance
			}
		}
		best.Add(node, chance/sqrt(float32(g.Degree(node))))
	}
	return best.Keys()
}

// stepBothWays goes on from the likeliest nodes of a level, as if edges had no direction.
func (w *walker) stepBothWays(from, to *level) {
	directions := w.graph.Directions()
	w.indexes, w.frontier = from.likeliest(w.indexes, nearbyArcs/16), w.frontier[:0]
	for _, i := range w.indexes {
		for _, direction := range directions {
			w.frontier = append(w.frontier, branch{arcs: w.graph.Arcs(direction, from.nodes[i]), index: i})
		}
	}
	w.frontier = slices.DeleteFunc(w.frontier, func(b branch) bool { return len(b.arcs.Heads) == 0 })
	limit := fairShare(w.frontier, nearbyArcs)
	for _, b := range w.frontier {
		w.push(b.index, b.arcs, limit, signal{chance: from.signals[b.index].chance / float32(w.graph.Degree(from.nodes[b.index]))})
	}
	w.spread(from, to)
}
