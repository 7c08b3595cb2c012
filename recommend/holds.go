package recommend

// MayHold reports whether an owner's list may still hold a node.
func (s *View) MayHold(owner, id string) bool {
	from, hasOwner := s.graph.FindKnown(owner)
	node, found := s.graph.FindKnown(id)
	return hasOwner && found && s.mayList(node) && !s.isBarredFor(from, node)
}
