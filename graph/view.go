package graph

import (
	"iter"
	"slices"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// View is the graph as one commit left it. It never changes, so any goroutine may read it.
type View struct {
	sides    [2]side // the same twice, if the graph is undirected
	names    names
	present  Set // the nodes that have an edge
	nodes    int
	kinds    kinds
	earlier  pairTable[Earlier]
	unwalked *View // has an arc for each pair that is not walked; nil if there is none
	directed bool

	attributes attributeTable
	// now is the clock, and first its first time, which dates the edges that came before it.
	now, first int64
}

// Directed reports whether edges have a direction.
func (v *View) Directed() bool { return v.directed }

// Len is above every node's number. It includes nodes that have lost their last edge.
func (v *View) Len() int { return len(v.names.list) }

// Nodes returns the number of nodes that have an edge.
func (v *View) Nodes() int { return v.nodes }

// Edges returns the number of pairs that have an edge. An undirected edge counts once.
func (v *View) Edges() int {
	if v.directed {
		return v.sides[Out].arcs
	}
	return v.sides[Out].arcs / 2
}

// Time returns the clock: the newest time of an edge's event, but never one that is yet to come.
func (v *View) Time() int64 { return v.now }

// Name returns a node's id.
func (v *View) Name(node Node) string { return v.names.list[node] }

// Names returns the ids by node number, nodes with no edge included. They are read-only.
func (v *View) Names() []string { return slices.Clip(v.names.list) }

// Find returns the number of the node with that id, if it has an edge.
func (v *View) Find(name string) (Node, bool) {
	node, known := v.names.find(name)
	return node, known && v.Has(node)
}

// Has reports whether a node has an edge.
func (v *View) Has(node Node) bool { return v.present.Has(node) }

// Arcs returns a node's edges in one direction.
func (v *View) Arcs(direction Direction, node Node) Arcs {
	return v.sides[direction&1].arcsOf(node)
}

// PrefetchArcs speeds up calls of Arcs that follow soon.
func (v *View) PrefetchArcs(direction Direction, nodes []Node) {
	s := &v.sides[direction&1]
	for _, node := range nodes {
		kernel.Prefetch(s.page(node).ends[:1])
	}
}

// Degree returns the number of edges at a node, in both directions.
func (v *View) Degree(node Node) int {
	degree := len(v.Arcs(Out, node).Heads)
	if v.directed {
		degree += len(v.Arcs(In, node).Heads)
	}
	return degree
}

// BusierWay returns the direction in which a node has more edges, or Out.
func (v *View) BusierWay(node Node) Direction {
	if len(v.Arcs(In, node).Heads) > len(v.Arcs(Out, node).Heads) {
		return In
	}
	return Out
}

// Directions returns those that differ.
func (v *View) Directions() []Direction {
	if v.directed {
		return []Direction{Out, In}
	}
	return []Direction{Out}
}

// Edge is an edge between two numbered nodes.
type Edge struct {
	Src, Dst Node
	Weight   float64
	Time     int64 // of its last insert; 0 where times are not kept
	Kind     event.Kind
}

// Pairs yields every pair that has an edge, sorted by Src and then Dst, with the sum of its kinds and the zero Kind.
// An undirected edge comes once.
func (v *View) Pairs() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for src := range Node(v.Len()) {
			arcs := v.Arcs(Out, src)
			for i, dst := range arcs.Heads {
				if !v.directed && src > dst {
					continue
				}
				if !yield(Edge{Src: src, Dst: dst, Weight: arcs.Weight(i), Time: dated(arcs.Time(i), v.first)}) {
					return
				}
			}
		}
	}
}

// storedPairs is like Pairs, with those that are not walked among them. These come with their ends only.
func (v *View) storedPairs() iter.Seq[Edge] {
	if v.unwalked == nil {
		return v.Pairs()
	}
	return func(yield func(Edge) bool) {
		var pairs []Edge
		for src := range Node(v.Len()) {
			pairs = pairs[:0]
			for _, arcs := range [...]Arcs{v.Arcs(Out, src), v.Unwalked(Out, src)} {
				for i, dst := range arcs.Heads {
					pairs = append(pairs, Edge{Src: src, Dst: dst, Weight: arcs.Weight(i), Time: dated(arcs.Time(i), v.first)})
				}
			}
			slices.SortFunc(pairs, func(a, b Edge) int { return int(a.Dst - b.Dst) })
			for _, e := range pairs {
				if (v.directed || src < e.Dst) && !yield(e) {
					return
				}
			}
		}
	}
}

// EdgesByKind is like Pairs, but yields every stored pair, once for each of its kinds. It is what [Restore] takes.
func (v *View) EdgesByKind() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for e := range v.storedPairs() {
			holder, other := holderFirst(v.directed, e.Src, e.Dst)
			_, parts, _ := cut(v.kinds.parts.of(holder), other)
			if len(parts) == 0 {
				e.Kind = v.kinds.list[0]
				if !yield(e) {
					return
				}
			}
			for _, p := range parts {
				if !yield(Edge{e.Src, e.Dst, p.weight, dated(p.time, v.first), v.kinds.list[p.kind]}) {
					return
				}
			}
		}
	}
}

// CountByKind returns the number of edges that EdgesByKind yields.
func (v *View) CountByKind() int {
	_, pairs := v.Stored()
	return pairs + v.kinds.extra
}

// Edited returns a view, for reading its arcs, in which some pairs have another weight and time. The weight 0 removes
// one. A pair may be given in either direction if it has none, and its last mention counts.
func (v *View) Edited(edges iter.Seq[Edge], workers pool.Pool) *View {
	var edits batch
	for e := range edges {
		edits.add(e.Src, e.Dst, 0, detail{weight: e.Weight, time: e.Time})
	}
	next := *v
	next.apply(&edits, workers, nil, 0)
	return &next
}

// WeightedEdges estimates, from a sample, how many edges lie in pages that keep weights.
func (v *View) WeightedEdges() int {
	const sampled = 256
	pages, weighted := 0, 0
	for node := 0; node < v.Len(); node += v.Len()/sampled + 1 {
		if p := v.sides[Out].page(Node(node)); len(p.heads) > 0 {
			pages++
			if p.columns != nil && p.columns.weights != nil {
				weighted++
			}
		}
	}
	return v.Edges() * weighted / max(1, pages)
}
