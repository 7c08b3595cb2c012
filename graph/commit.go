package graph

import (
	"math"
	"slices"

	"example.com/treeline/internal/pool"
)

// Delta is the net effect of one Commit.
type Delta struct {
	// Tails lists, for Out and on a directed graph for In, the nodes whose arcs changed, in rising order.
	Tails [][]Tail
	// Sweeping is set when so much changed that starting anew beats following the changes. Tails then has no Arcs.
	Sweeping bool
}

// Tail is what happened to the arcs of one node.
type Tail struct {
	Node         Node
	DegreeBefore int
	TotalBefore  Total
	Arcs         []ArcChange // sorted by head
}

// ArcChange is an arc's weight before and after, with 0 for an absent arc.
type ArcChange struct {
	Head          Node
	Before, After float64
}

// IsEmpty reports whether the graph stayed as it was.
func (d *Delta) IsEmpty() bool { return len(d.Tails[Out]) == 0 }

// sweepingShare of the edges, changed at once, makes a Delta sweeping.
const sweepingShare = 0.2

// Commit makes the staged changes and removes the edges that have expired.
func (g *Graph) Commit() *Delta {
	g.expiry.stageDue(g.sides[Out].lists, &g.staged)
	delta := &Delta{Tails: make([][]Tail, len(g.sides))}
	limit := int(sweepingShare * float64(g.sides[Out].arcs))
	sweeping := make([]bool, len(g.sides))
	pool.New(len(g.sides)).For(len(g.sides), func(_, direction int) {
		tailEnds := []int{direction}
		if !g.Directed() {
			tailEnds = []int{0, 1}
		}
		delta.Tails[direction], sweeping[direction] = g.commitSide(g.sides[direction], tailEnds, limit)
	})
	delta.Sweeping = sweeping[Out]
	g.staged = batch{}
	g.countNodes(delta)
	g.sweepLapsed()
	return delta
}

// commitSide changes one direction's lists. It stops listing arcs once more than limit have changed.
func (g *Graph) commitSide(s *side, tailEnds []int, limit int) (tails []Tail, sweeping bool) {
	s.grow(len(g.names.list))
	var edits []edit
	var arcs []ArcChange
	changed := 0
	tails = make([]Tail, 0, min(len(s.lists), len(tailEnds)*g.Staged()))
	g.staged.byTail(len(s.lists), tailEnds, func(node Node, changes []change) {
		list := s.lists[node]
		if edits = g.resolve(s, node, changes, edits[:0]); len(edits) == 0 {
			return
		}
		tail := Tail{Node: node, DegreeBefore: len(list.Heads), TotalBefore: list.Total()}
		first, changedBefore := len(arcs), changed
		for _, e := range edits {
			if e.before == e.weight {
				continue // only its time is new
			}
			if changed++; changed <= limit {
				arcs = append(arcs, ArcChange{e.head, e.before, e.weight})
			}
		}
		if tail.Arcs = arcs[first:]; changed > changedBefore {
			tails = append(tails, tail)
		}
		s.edit(node, edits)
	})
	if changed > limit {
		for i := range tails {
			tails[i].Arcs = nil
		}
	}
	return tails, changed > limit
}

// resolve plays one node's changes in order, and appends an edit for each arc that ends up different.
func (g *Graph) resolve(s *side, node Node, changes []change, edits []edit) []edit {
	list, at := s.lists[node], 0
	for len(changes) > 0 {
		e := edit{head: changes[0].head()}
		if at < len(list.Heads) {
			skip, found := slices.BinarySearch(list.Heads[at:], e.head)
			if at += skip; found {
				e.before, e.time = list.Weight(at), list.time(at)
			}
		}
		e.at, e.weight = at, e.before
		timeBefore := e.time
		for ; len(changes) > 0 && changes[0].head() == e.head; changes = changes[1:] {
			g.play(&e, g.staged.detail(changes[0].index()))
		}
		if e.weight != 0 && g.expiry.expired(e.time, g.expiry.horizon()) {
			if s == g.sides[Out] {
				g.rememberLapsed(Lapsed{g.Name(node), g.Name(e.head), e.weight, dated(e.time, g.expiry.first)})
			}
			e.weight = 0
		}
		if e.weight != e.before || s.timed && e.weight != 0 && e.time != timeBefore {
			edits = append(edits, e)
		}
	}
	return edits
}

func (g *Graph) play(e *edit, d detail) {
	switch {
	case d.weight == inspection:
	case d.weight == deletion || e.weight == 0 || g.expiry.outlived(e.time, d.time):
		e.weight, e.time = d.weight, d.time
	case g.options.Sum:
		e.weight, e.time = min(e.weight+d.weight, math.MaxFloat64), max(e.time, d.time)
	default:
		e.weight, e.time = d.weight, max(e.time, d.time)
	}
}

// countNodes updates the number of nodes that have an edge.
func (g *Graph) countNodes(delta *Delta) {
	g.present = append(g.present, make([]bool, g.Len()-len(g.present))...)
	for _, tails := range delta.Tails {
		for i := range tails {
			node := tails[i].Node
			switch has := g.Degree(node) > 0; {
			case has && !g.present[node]:
				g.present[node] = true
				g.nodes++
			case !has && g.present[node]:
				g.present[node] = false
				g.nodes--
			}
		}
	}
}
