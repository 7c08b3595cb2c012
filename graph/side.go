package graph

import "slices"

// side is the arc lists of one direction.
type side struct {
	lists []Arcs
	arcs  int
	timed bool
	// shared marks the lists that a snapshot may be reading. They are copied on their next edit.
	shared []bool
}

func (s *side) grow(nodes int) {
	s.lists = append(s.lists, make([]Arcs, nodes-len(s.lists))...)
}

func (s *side) isShared(node Node) bool { return int(node) < len(s.shared) && s.shared[node] }

func (s *side) edit(node Node, edits []edit) {
	before, shared := s.lists[node], s.isShared(node)
	if shared {
		s.shared[node] = false
	}
	s.lists[node] = before.edited(edits, shared, s.timed)
	s.arcs += len(s.lists[node].Heads) - len(before.Heads)
}

// share returns a copy of the lists that later edits leave alone.
func (s *side) share() []Arcs {
	s.shared = slices.Repeat([]bool{true}, len(s.lists))
	return slices.Clone(s.lists)
}

func (s *side) renumber(renumbered []Node, nodes int) {
	lists, shared := make([]Arcs, nodes), make([]bool, nodes)
	for old, list := range s.lists {
		node := renumbered[old]
		if node < 0 {
			continue
		}
		shared[node] = s.isShared(Node(old))
		if shared[node] {
			list.Heads = slices.Clone(list.Heads)
		}
		for i, head := range list.Heads {
			list.Heads[i] = renumbered[head]
		}
		lists[node] = list
	}
	s.lists, s.shared = lists, shared
}
