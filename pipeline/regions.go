package pipeline

import (
	"maps"
	"slices"

	"example.com/treeline/graph"
)

// newRegions finds the tracked nodes that lie among nodes newer than the basis. The basis knows nothing of what
// surrounds them, and they may be too few to show in the drift.
type newRegions struct {
	newcomers graph.Set
	members   map[graph.Node]bool
}

func (r *newRegions) follow(g *graph.Graph, tracked *subset, delta *graph.Delta, change subsetChange) {
	for _, node := range change.arrived {
		r.newcomers.Add(node)
	}
	if r.members == nil {
		r.members = map[graph.Node]bool{}
	}
	for _, node := range delta.Nodes {
		if r.newcomers.Has(node) && tracked.tracked.Has(node) && r.amongNewcomers(g, node) {
			r.members[node] = true
		} else {
			delete(r.members, node)
		}
	}
}

// amongNewcomers reports whether at least two of a node's neighbours are new, and no fewer than are old. It looks
// at the few that arrived last, which a sorted list has at its end.
func (r *newRegions) amongNewcomers(g *graph.Graph, node graph.Node) bool {
	const looked = 64
	fresh, all := 0, 0
	for _, way := range g.Directions() {
		heads := g.Arcs(way, node).Heads
		for _, head := range heads[max(0, len(heads)-looked):] {
			all++
			if r.newcomers.Has(head) {
				fresh++
			}
		}
	}
	return fresh >= 2 && 2*fresh >= all
}

// needBasis weighs them against all tracked nodes, whose vectors a new basis renews.
func (r *newRegions) needBasis(tracked int) bool { return len(r.members) >= max(16, tracked/400) }

func (r *newRegions) nodes() []graph.Node { return slices.Collect(maps.Keys(r.members)) }
