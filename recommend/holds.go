package recommend

import "example.com/treeline/graph"

// MayHold reports whether an owner's list may still hold a node.
func (s *View) MayHold(owner, id string) bool {
	from, hasOwner := s.graph.FindKnown(owner)
	node, found := s.graph.FindKnown(id)
	return hasOwner && found && s.mayHold(from, node)
}

func (s *View) mayHold(owner, node graph.Node) bool {
	return s.mayList(node) && !s.isBarredFor(owner, node)
}
