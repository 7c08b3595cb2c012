package ppr

import (
	"maps"
	"slices"

	"example.com/treeline/graph"
)

// Transitions is what a [Matrix] needs to follow a graph: its present walks, and how the last commit changed them.
type Transitions struct {
	graph    *graph.Graph
	options  Options
	bothWays bool
	walks    *Walks
	steps    []*steps // by direction
	updates  int
}

// steps is one direction of the transitions.
type steps struct {
	*direction
	changed []graph.Tail // by the last Update
}

// NewTransitions reads the committed graph.
func NewTransitions(g *graph.Graph, options Options) *Transitions {
	t := &Transitions{graph: g, options: options}
	t.Reset()
	return t
}

// Walks returns those of the last Update or Reset.
func (t *Transitions) Walks() *Walks { return t.walks }

// Reset reads the whole graph again. It is the way to follow graph.Compact.
func (t *Transitions) Reset() {
	t.walks, t.steps = NewWalks(t.graph.View, t.options, t.bothWays), nil
	for i := range t.walks.directions {
		t.steps = append(t.steps, &steps{direction: &t.walks.directions[i]})
	}
}

// SetBothWays chooses the walks, as in [NewWalks]. It calls Reset.
func (t *Transitions) SetBothWays(bothWays bool) {
	t.bothWays = bothWays
	t.Reset()
}

// Update follows a Commit of the graph.
func (t *Transitions) Update(delta *graph.Delta) {
	if delta.NeedsRebuild {
		t.Reset()
		return
	}
	t.updates++
	t.walks = t.walks.Next(t.graph.View, delta.Nodes)
	for i, s := range t.steps {
		before := s.direction
		s.direction, s.changed = &t.walks.directions[i], delta.Tails[i]
		if s.bothWays {
			s.changed = changesBothWays(before, s.direction, delta)
		}
	}
}

// changesBothWays returns the changes of the arcs that a walk both ways takes.
func changesBothWays(before, after *direction, delta *graph.Delta) (changed []graph.Tail) {
	for way, tails := range delta.Tails {
		for _, tail := range tails {
			isOld := int(tail.Node) < before.view.Len()
			switch now := after.wayOf(tail.Node); {
			case isOld && before.wayOf(tail.Node) != now:
				changed = append(changed, turned(tail.Node, before.arcs(tail.Node), after.arcs(tail.Node)))
			case now == graph.Direction(way):
				changed = append(changed, tail)
			}
		}
	}
	// A node that turned may have come for both ways.
	slices.SortFunc(changed, func(a, b graph.Tail) int { return int(a.Node - b.Node) })
	return slices.CompactFunc(changed, func(a, b graph.Tail) bool { return a.Node == b.Node })
}

// turned describes a node that gave up the arcs of one way for those of the other.
func turned(node graph.Node, left, taken graph.Arcs) graph.Tail {
	tail := graph.Tail{Node: node, DegreeBefore: len(left.Heads), TotalBefore: left.Total()}
	arcs := map[graph.Node]graph.ArcChange{}
	for i, head := range left.Heads {
		arcs[head] = graph.ArcChange{Head: head, Before: left.Weight(i)}
	}
	for i, head := range taken.Heads {
		arcs[head] = graph.ArcChange{Head: head, Before: arcs[head].Before, After: taken.Weight(i)}
	}
	for _, head := range slices.Sorted(maps.Keys(arcs)) {
		tail.Arcs = append(tail.Arcs, arcs[head])
	}
	return tail
}

// resized returns a table with the given length. It keeps the content, and adds zeros.
func resized[T any](table []T, length int) []T {
	return append(table, make([]T, length-len(table))...)
}
