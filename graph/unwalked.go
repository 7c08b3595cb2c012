package graph

import (
	"math/bits"

	"example.com/treeline/internal/compute/pool"
)

// Unwalked returns a node's pairs in one direction whose weight is 0 or below. They have only heads.
func (v *View) Unwalked(direction Direction, node Node) Arcs {
	if v.unwalked == nil || !v.unwalked.Has(node) {
		return Arcs{}
	}
	return v.unwalked.Arcs(direction, node)
}

// Stored returns the numbers of nodes and of pairs, those that are not walked included.
func (v *View) Stored() (nodes, pairs int) {
	if v.unwalked == nil {
		return v.nodes, v.Edges()
	}
	nodes = v.nodes
	for i, word := range v.unwalked.present {
		if i < len(v.present) {
			word &^= v.present[i]
		}
		nodes += bits.OnesCount64(word)
	}
	return nodes, v.Edges() + v.unwalked.Edges()
}

// Stores reports whether a node has any pair, walked or not.
func (v *View) Stores(node Node) bool {
	return v.Has(node) || v.unwalked != nil && v.unwalked.Has(node)
}

// applyUnwalked changes a view that nobody reads yet, and returns the ends of the pairs that came or went.
func (v *View) applyUnwalked(b *batch, workers pool.Pool) []Node {
	if len(b.ends) == 0 {
		return nil
	}
	next := View{directed: v.directed}
	if v.unwalked != nil {
		next = *v.unwalked
	}
	next.names = v.names
	changed := next.apply(b, workers, nil, 0).Nodes
	v.unwalked = &next
	if next.nodes == 0 {
		v.unwalked = nil
	}
	return changed
}
