package ppr

import (
	"maps"
	"slices"

	"example.com/treeline/graph"
)

// Where edges only run from one kind of node to another, as from users to items, a walk would end after one step.
// Going both ways, it leaves a node along its edges if most of them go out, and against them otherwise.

func (d *direction) chooseWay(node graph.Node) {
	d.against[node] = len(d.graph.Arcs(graph.In, node).Heads) > len(d.graph.Arcs(graph.Out, node).Heads)
}

func (d *direction) wayOf(node graph.Node) graph.Direction {
	if d.against != nil && d.against[node] {
		return graph.In
	}
	return d.way
}

// followBothWays returns the changes of the arcs that walks take.
func (d *direction) followBothWays(delta *graph.Delta) (changed []graph.Tail) {
	byNode := map[graph.Node][2]*graph.Tail{}
	for way, tails := range delta.Tails {
		for i := range tails {
			both := byNode[tails[i].Node]
			both[way] = &tails[i]
			byNode[tails[i].Node] = both
		}
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		before := d.wayOf(node)
		tail := byNode[node][before]
		d.chooseWay(node)
		switch {
		case d.wayOf(node) != before:
			changed = append(changed, turned(node, d.graph.Arcs(before, node), tail, d.arcs(node)))
		case tail != nil:
			changed = append(changed, *tail)
		}
	}
	return changed
}

// turned describes a node that gave up the arcs of one way, which may just have changed, for those of the other.
func turned(node graph.Node, left graph.Arcs, change *graph.Tail, taken graph.Arcs) graph.Tail {
	tail := graph.Tail{Node: node, DegreeBefore: len(left.Heads), TotalBefore: left.Total()}
	arcs := map[graph.Node]graph.ArcChange{}
	for i, head := range left.Heads {
		arcs[head] = graph.ArcChange{Head: head, Before: left.Weight(i)}
	}
	if change != nil {
		tail.DegreeBefore, tail.TotalBefore = change.DegreeBefore, change.TotalBefore
		for _, arc := range change.Arcs {
			arcs[arc.Head] = graph.ArcChange{Head: arc.Head, Before: arc.Before}
		}
	}
	for i, head := range taken.Heads {
		arcs[head] = graph.ArcChange{Head: head, Before: arcs[head].Before, After: taken.Weight(i)}
	}
	for _, head := range slices.Sorted(maps.Keys(arcs)) {
		tail.Arcs = append(tail.Arcs, arcs[head])
	}
	return tail
}
