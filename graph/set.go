package graph

import (
	"iter"
	"math/bits"
	"slices"
)

// Set has a bit for each node. The zero Set is empty.
type Set []uint64

// Has reports whether a node is in the set.
func (s Set) Has(node Node) bool {
	word := uint32(node) / 64
	return int(word) < len(s) && s[word]&(1<<(uint32(node)%64)) != 0
}

// Add puts a node in.
func (s *Set) Add(node Node) {
	for int(node/64) >= len(*s) {
		*s = append(*s, 0)
	}
	(*s)[node/64] |= 1 << (node % 64)
}

// Remove takes a node out.
func (s Set) Remove(node Node) {
	if s.Has(node) {
		s[node/64] &^= 1 << (node % 64)
	}
}

// Put adds a node, or removes it.
func (s *Set) Put(node Node, in bool) {
	if in {
		s.Add(node)
	} else {
		s.Remove(node)
	}
}

// Count returns the number of nodes.
func (s Set) Count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// All yields the nodes in order.
func (s Set) All() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Node(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Renumbered returns the set as it stands after a Compact.
func (s Set) Renumbered(renumbered Renumbering) (kept Set) {
	for node := range s.All() {
		if renumbered[node] >= 0 {
			kept.Add(renumbered[node])
		}
	}
	return kept
}

// Distinct sorts a list of nodes, or of rows, and drops its repeats.
func Distinct[T int | Node](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}
