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
	// NeedsRebuild is set when so much changed that starting anew beats following the changes.
	NeedsRebuild bool
	// Tails holds, unless NeedsRebuild is set, what changed for Out and on a directed graph for In.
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

// rebuildShare of the edges, changed at once, sets NeedsRebuild.
const rebuildShare = 0.1

// Commit makes the staged changes and removes the edges that have expired.
func (g *Graph) Commit() *Delta {
	g.finishRemovals()
	g.expiry.advance()
	g.stageExpired()
	// Only one side knows an edge's kinds and time. What depends on those is decided there, so that both sides agree.
	decided := g.kinds.several() || g.staged.bounded || g.options.TTL > 0
	if decided {
		g.staged = g.sumKinds()
	}
	room := int(rebuildShare * float64(g.sides[Out].arcs))
	journals := slices.Repeat([]journal{{room: room}}, len(g.sides))
	pool.New(len(g.sides)).For(len(g.sides), func(_, direction int) {
		g.commitSide(Direction(direction), decided, &journals[direction])
	})
	g.staged = batch{}

	delta := &Delta{NeedsRebuild: journals[Out].room < 0}
	for _, j := range journals {
		delta.Nodes = append(delta.Nodes, j.nodes...)
		if !delta.NeedsRebuild {
			delta.Tails = append(delta.Tails, j.tails)
		}
	}
	g.countNodes(delta)
	g.sweepLapsed()
	return delta
}

func (g *Graph) commitSide(direction Direction, decided bool, j *journal) {
	s, tailEnds := g.sides[direction], []int{int(direction)}
	if !g.Directed() {
		tailEnds = []int{0, 1}
	}
	s.grow(len(g.names.list))
	var edits []edit
	g.staged.byTail(len(s.lists), tailEnds, func(node Node, changes []change) {
		edits = g.resolve(s, node, changes, decided, edits[:0])
		if len(edits) > 0 {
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
		j.room--
		if j.room >= 0 {
			j.arcs = append(j.arcs, ArcChange{e.head, e.before, e.weight})
		}
	}
	if j.room == room {
		return
	}
	j.nodes = append(j.nodes, node)
	if j.room >= 0 {
		j.tails = append(j.tails, Tail{node, len(before.Heads), before.Total(), j.arcs[first:]})
	}
}

// resolve plays one node's changes in order, and appends an edit for each arc that ends up different.
// Changes that are decided give an arc's new weight and time.
func (g *Graph) resolve(s *side, node Node, changes []change, decided bool, edits []edit) []edit {
	list, at := s.lists[node], 0
	for len(changes) > 0 {
		e := edit{head: changes[0].head()}
		if at < len(list.Heads) {
			skip, found := slices.BinarySearch(list.Heads[at:], e.head)
			at += skip
			if found {
				e.before, e.time = list.Weight(at), list.time(at)
			}
		}
		e.at, e.weight = at, e.before
		timeBefore := e.time
		for ; len(changes) > 0 && changes[0].head() == e.head; changes = changes[1:] {
			d := g.staged.detail(changes[0].index())
			if decided {
				e.weight, e.time = d.weight, d.time
			} else {
				e.weight, e.time = g.play(e.weight, e.time, d)
			}
		}
		if e.weight != e.before || s.timed && e.weight != 0 && e.time != timeBefore {
			edits = append(edits, e)
		}
	}
	return edits
}

// play returns an edge's weight, which is 0 where it is absent, and its time after one change.
func (g *Graph) play(weight float64, time int64, d detail) (float64, int64) {
	switch {
	case d.weight == inspection, d.weight < 0 && time > d.time:
		return weight, time
	case d.weight < 0:
		return 0, 0
	case weight == 0 || g.expiry.outlived(time, d.time):
		return d.weight, d.time
	case g.options.Sum:
		return min(weight+d.weight, math.MaxFloat64), max(time, d.time)
	}
	return d.weight, max(time, d.time)
}

// countNodes updates the number of nodes that have an edge.
func (g *Graph) countNodes(delta *Delta) {
	g.present = append(g.present, make([]bool, g.Len()-len(g.present))...)
	for _, node := range delta.Nodes {
		has := g.Degree(node) > 0
		switch {
		case has && !g.present[node]:
			g.present[node] = true
			g.nodes++
		case !has && g.present[node]:
			g.present[node] = false
			g.nodes--
		}
	}
}
