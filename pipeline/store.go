package pipeline

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/hugepage"
)

// pageVectors vectors are allocated at a time, so that growth copies none.
const pageVectors = 1024

// vectorStore holds a vector for some of the nodes.
type vectorStore struct {
	dim     int
	placeOf []int32 // by node: one more than its place, or 0
	pages   [][]float32
	places  int32 // ever given out
	free    []int32
}

// get returns nil for a node that has no place.
func (s *vectorStore) get(node graph.Node) []float32 {
	if int(node) >= len(s.placeOf) || s.placeOf[node] == 0 {
		return nil
	}
	place := int(s.placeOf[node] - 1)
	return s.pages[place/pageVectors][place%pageVectors*s.dim:][:s.dim:s.dim]
}

// reserve returns a node's vector, which holds anything if the node had none.
func (s *vectorStore) reserve(node graph.Node) []float32 {
	s.placeOf = append(s.placeOf, make([]int32, max(0, int(node)+1-len(s.placeOf)))...)
	switch last := len(s.free) - 1; {
	case s.placeOf[node] != 0:
	case last >= 0:
		s.placeOf[node], s.free = s.free[last], s.free[:last]
	default:
		if int(s.places) == len(s.pages)*pageVectors {
			s.pages = append(s.pages, hugepage.Make[float32](pageVectors*s.dim))
		}
		s.places++
		s.placeOf[node] = s.places
	}
	return s.get(node)
}

func (s *vectorStore) release(node graph.Node) {
	if s.get(node) != nil {
		s.free, s.placeOf[node] = append(s.free, s.placeOf[node]), 0
	}
}

// shrink gives memory back once most places are free.
func (s *vectorStore) shrink() {
	if len(s.free) < pageVectors || 2*len(s.free) < int(s.places) {
		return
	}
	kept := vectorStore{dim: s.dim}
	for node := range graph.Node(len(s.placeOf)) {
		if vector := s.get(node); vector != nil {
			copy(kept.reserve(node), vector)
		}
	}
	*s = kept
}

func (s *vectorStore) renumber(renumbered graph.Renumbering) {
	for node, number := range renumbered {
		if number < 0 {
			s.release(graph.Node(node))
		}
	}
	s.placeOf = graph.RenumberTable(s.placeOf, renumbered)
}
