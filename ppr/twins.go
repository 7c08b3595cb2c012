package ppr

import "example.com/treeline/graph"

// mostTwinArcs is the highest degree at which twins are sought. Above it they are rare.
const mostTwinArcs = 3

// Twins groups the nodes that have the same few neighbours and no weights, as the leaves of a hub do. Their rows differ
// only in that each is its own source. It returns the groups of two and more, and the other nodes, both in the given order.
func (t *Transitions) Twins(nodes []graph.Node) (groups [][]graph.Node, others []graph.Node) {
	var all [][]graph.Node
	groupOf, places := map[neighbours]int{}, make([]int, len(nodes))
	for i, node := range nodes {
		key, few := t.neighboursOf(node)
		if !few {
			continue
		}
		if groupOf[key] == 0 {
			all = append(all, nil)
			groupOf[key] = len(all)
		}
		places[i] = groupOf[key]
		all[places[i]-1] = append(all[places[i]-1], node)
	}
	for i, node := range nodes {
		switch place := places[i]; {
		case place == 0 || len(all[place-1]) == 1:
			others = append(others, node)
		case all[place-1][0] == node:
			groups = append(groups, all[place-1])
		}
	}
	return groups, others
}

// neighbours has one more than each head, by direction.
type neighbours [2][mostTwinArcs]graph.Node

func (t *Transitions) neighboursOf(node graph.Node) (key neighbours, few bool) {
	for way := range key {
		arcs := t.graph.Arcs(graph.Direction(way), node)
		if len(arcs.Heads) > mostTwinArcs || arcs.Weighted() {
			return key, false
		}
		for i, head := range arcs.Heads {
			key[way][i] = head + 1
		}
	}
	return key, true
}
