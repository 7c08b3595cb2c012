package graph

import (
	"iter"
	"slices"

	"example.com/treeline/event"
)

// Edge is an edge between two numbered nodes.
type Edge struct {
	Src, Dst Node
	Weight   float64
	Time     int64 // of its last insert; 0 where times are not kept
	Kind     event.Kind
}

// Snapshot is the committed graph at one moment. It never changes, so any goroutine may read it.
type Snapshot struct {
	Names    []string // by node number, nodes with no edge included
	Directed bool
	sides    [][]Arcs
	first    int64
	kinds    kinds
	pairs    int
}

// Snapshot returns the committed graph. It copies no edge: a list is copied when it next changes.
func (g *Graph) Snapshot() *Snapshot {
	s := &Snapshot{Names: g.Names(), Directed: g.Directed(), pairs: g.Edges()}
	s.kinds = kinds{slices.Clone(g.kinds.list), slices.Clone(g.kinds.parts), g.kinds.extra}
	if g.sides[Out].timed {
		s.first = g.expiry.first
	}
	for _, side := range g.sides {
		s.sides = append(s.sides, side.share())
	}
	return s
}

// Arcs returns a node's edges in one direction.
func (s *Snapshot) Arcs(direction Direction, node Node) Arcs {
	return s.sides[min(int(direction), len(s.sides)-1)][node]
}

// Edges yields every pair that has an edge, sorted by Src and then Dst, with the sum of its kinds and the zero Kind.
// An undirected edge comes once.
func (s *Snapshot) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for src, list := range s.sides[Out] {
			for i, dst := range list.Heads {
				if !s.Directed && Node(src) > dst {
					continue
				}
				if !yield(Edge{Src: Node(src), Dst: dst, Weight: list.Weight(i), Time: dated(list.time(i), s.first)}) {
					return
				}
			}
		}
	}
}

// EdgesByKind is like Edges, but yields a pair once for each of its kinds. It is what [Restore] takes.
func (s *Snapshot) EdgesByKind() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for e := range s.Edges() {
			holder, other := holderFirst(s.Directed, e.Src, e.Dst)
			_, parts, _ := cutParts(s.kinds.of(holder), other)
			if len(parts) == 0 {
				e.Kind = s.kinds.list[0]
				if !yield(e) {
					return
				}
			}
			for _, p := range parts {
				if !yield(Edge{e.Src, e.Dst, p.weight, dated(p.time, s.first), s.kinds.list[p.kind]}) {
					return
				}
			}
		}
	}
}

// CountByKind returns the number of edges that EdgesByKind yields.
func (s *Snapshot) CountByKind() int { return s.pairs + s.kinds.extra }

// Restore returns a graph with a snapshot's edges staged, and its clock at the given time. The names must be
// distinct, but that of a node with no edge may be empty.
func Restore(options Options, names []string, edges iter.Seq[Edge], lapsed []Lapsed, time int64) *Graph {
	g := New(options)
	for _, name := range names {
		if name == "" {
			g.names.skip()
		} else {
			g.names.intern(name)
		}
	}
	g.expiry.observe(time)
	for e := range edges {
		g.stageInsert(e.Src, e.Dst, g.kinds.intern(e.Kind), e.Weight, g.expiry.observe(e.Time))
	}
	for _, e := range lapsed {
		g.kinds.intern(e.Kind)
		g.rememberLapsed(e)
	}
	return g
}
