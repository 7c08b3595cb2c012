package graph

import "slices"

// FindStored is like Find, but also finds a node whose pairs are all not walked.
func (v *View) FindStored(name string) (Node, bool) {
	node, known := v.names.find(name)
	return node, known && v.Stores(node)
}

// AppendEdges appends the edges from one node to another, walked or not: one for each kind.
func (v *View) AppendEdges(edges []Edge, src, dst Node) []Edge {
	holder, other := holderFirst(v.directed, src, dst)
	_, parts, _ := cut(v.kinds.parts.of(holder), other)
	for _, p := range parts {
		edges = append(edges, Edge{src, dst, p.weight, dated(p.time, v.first), v.kinds.list[p.kind]})
	}
	if len(parts) > 0 {
		return edges
	}
	arcs := v.Arcs(Out, src)
	if i, found := slices.BinarySearch(arcs.Heads, dst); found {
		edges = append(edges, Edge{src, dst, arcs.Weight(i), dated(arcs.Time(i), v.first), v.kinds.list[0]})
	}
	return edges
}
