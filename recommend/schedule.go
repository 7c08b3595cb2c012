package recommend

import "example.com/treeline/graph"

// schedule knows which lists are due, and in which order. Owners with no list and owners whose edges changed take
// turns, the latest first: someone who is there now must not wait behind a backlog. All others go in order.
type schedule struct {
	due   []bool // by node
	count int
	// These stacks may hold a node more than once, and nodes that are no longer due.
	newcomers, active []graph.Node
	cursor            int // in due
}

func (s *schedule) mark(node graph.Node) {
	s.count += oneIf(!s.due[node])
	s.due[node] = true
}

func (s *schedule) done(node graph.Node) {
	s.count -= oneIf(s.due[node])
	s.due[node] = false
}

func (s *schedule) push(stack *[]graph.Node, node graph.Node) {
	s.mark(node)
	if len(*stack) > 2*len(s.due) { // the oldest are left to the cursor
		*stack = append((*stack)[:0], (*stack)[len(s.due):]...)
	}
	*stack = append(*stack, node)
}

// take returns up to about n nodes that were due: the active ones, or any.
func (s *schedule) take(n int, active bool) (nodes []graph.Node) {
	for active && len(nodes) < n && len(s.newcomers)+len(s.active) > 0 {
		nodes = s.pop(nodes, &s.newcomers)
		nodes = s.pop(nodes, &s.active)
	}
	for !active && len(nodes) < n && s.count > 0 {
		for !s.due[s.cursor] {
			s.cursor = (s.cursor + 1) % len(s.due)
		}
		s.done(graph.Node(s.cursor))
		nodes = append(nodes, graph.Node(s.cursor))
	}
	if s.count == 0 {
		s.newcomers, s.active = nil, nil
	}
	return nodes
}

func (s *schedule) pop(nodes []graph.Node, stack *[]graph.Node) []graph.Node {
	for len(*stack) > 0 {
		node := (*stack)[len(*stack)-1]
		*stack = (*stack)[:len(*stack)-1]
		if s.due[node] {
			s.done(node)
			return append(nodes, node)
		}
	}
	return nodes
}

func (s *schedule) renumber(renumbered graph.Renumbering) {
	s.due, s.cursor = graph.RenumberTable(s.due, renumbered), 0
	s.newcomers, s.active = graph.RenumberNodes(s.newcomers, renumbered), graph.RenumberNodes(s.active, renumbered)
}
