package graph

import "iter"

// Edge is an edge between two numbered nodes.
type Edge struct {
	Src, Dst Node
	Weight   float64
	Time     int64 // of its last insert; 0 where times are not kept
}

// Snapshot is the committed graph at one moment. It never changes, so any goroutine may read it.
type Snapshot struct {
	Names    []string // by node number, nodes with no edge included
	Directed bool
	sides    [][]Arcs
	first    int64
}

// Snapshot returns the committed graph. It copies no edge: a list is copied when it next changes.
func (g *Graph) Snapshot() *Snapshot {
	s := &Snapshot{Names: g.names.list[:g.Len():g.Len()], Directed: g.Directed()}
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

// Edges yields every edge, sorted by Src and then Dst. An undirected edge comes once.
func (s *Snapshot) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for src, list := range s.sides[Out] {
			for i, dst := range list.Heads {
				if (s.Directed || Node(src) < dst) && !yield(Edge{Node(src), dst, list.Weight(i), dated(list.time(i), s.first)}) {
					return
				}
			}
		}
	}
}

// Restore returns a graph with a snapshot's edges staged, and its clock at the given time. The names must be distinct.
func Restore(options Options, names []string, edges iter.Seq[Edge], lapsed []Lapsed, time int64) *Graph {
	g := New(options)
	for _, name := range names {
		g.names.intern(name)
	}
	g.expiry.observe(time)
	for _, e := range lapsed {
		g.rememberLapsed(e)
	}
	for e := range edges {
		g.stageInsert(e.Src, e.Dst, e.Weight, g.expiry.observe(e.Time))
	}
	return g
}
