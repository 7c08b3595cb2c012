package graph

import (
	"math"
	"slices"

	"example.com/treeline/internal/compute/pool"
)

// Delta is the net effect of one Commit.
type Delta struct {
	// Nodes are those whose edges changed. On a directed graph a node may stand here twice.
	Nodes []Node
	// Sweeping is set when so much changed that starting anew beats following the changes.
	Sweeping bool
	// Tails holds, unless the delta is sweeping, what changed for Out and on a directed graph for In.
	Tails [][]Tail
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
func (d *Delta) IsEmpty() bool { return len(d.Nodes) == 0 }

// sweepingShare of the edges, changed at once, makes a Delta sweeping.
const sweepingShare = 0.1

// Commit makes the staged changes and removes the edges that have expired.
func (g *Graph) Commit() *Delta {
	g.expiry.stageDue(g.sides[Out].lists, &g.staged)
	journals := slices.Repeat([]journal{{room: int(sweepingShare * float64(g.sides[Out].arcs))}}, len(g.sides))
	pool.New(len(g.sides)).For(len(g.sides), func(_, direction int) { g.commitSide(Direction(direction), &journals[direction]) })
	g.staged = batch{}

	delta := &Delta{Sweeping: journals[Out].room < 0}
	for _, j := range journals {
		if delta.Nodes = append(delta.Nodes, j.nodes...); !delta.Sweeping {
			delta.Tails = append(delta.Tails, j.tails)
		}
	}
	g.countNodes(delta)
	g.sweepLapsed()
	return delta
}

func (g *Graph) commitSide(direction Direction, j *journal) {
	s, tailEnds := g.sides[direction], []int{int(direction)}
	if !g.Directed() {
		tailEnds = []int{0, 1}
	}
	s.grow(len(g.names.list))
	var edits []edit
	g.staged.byTail(len(s.lists), tailEnds, func(node Node, changes []change) {
		if edits = g.resolve(s, node, changes, edits[:0]); len(edits) > 0 {
			j.record(node, s.lists[node], edits)
			s.edit(node, edits)
		}
	})
}

// journal gathers one direction's part of a Delta. It lists arcs only while it has room.
type journal struct {
	nodes []Node
	tails []Tail
	arcs  []ArcChange
	room  int
}

func (j *journal) record(node Node, before Arcs, edits []edit) {
	first, room := len(j.arcs), j.room
	for _, e := range edits {
		if e.before == e.weight {
			continue // only its time is new
		}
		if j.room--; j.room >= 0 {
			j.arcs = append(j.arcs, ArcChange{e.head, e.before, e.weight})
		}
	}
	if j.room == room {
		return
	}
	if j.nodes = append(j.nodes, node); j.room >= 0 {
		j.tails = append(j.tails, Tail{node, len(before.Heads), before.Total(), j.arcs[first:]})
	}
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
	for _, node := range delta.Nodes {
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
