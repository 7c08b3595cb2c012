package graph

import (
	"slices"
	"sync/atomic"

	"example.com/treeline/internal/compute/pool"
)

// Delta is the net effect of one Commit.
type Delta struct {
	// Nodes are those whose edges changed. On a directed graph a node may stand here twice.
	Nodes []Node
	// Renewed are the nodes that inserted an edge again, or gained or lost a pair that is not walked. Their arcs may be
	// as they were. A node may stand here twice.
	Renewed []Node
	// Redescribed are the nodes whose attributes changed, in order.
	Redescribed []Node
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

// IsEmpty reports whether the arcs and their weights stayed as they were.
func (d *Delta) IsEmpty() bool { return len(d.Nodes) == 0 }

// rebuildShare of the edges, changed at once, sets NeedsRebuild.
const rebuildShare = 0.1

// Commit makes the staged changes and removes the edges that have expired.
func (g *Graph) Commit() *Delta {
	g.finishRemovals()
	g.expiry.advance()
	g.stageExpired()
	next := *g.View
	next.names, next.kinds.list, next.now = g.known.names, g.kindList, g.expiry.now
	if next.sides[Out].timed {
		next.first = g.expiry.first
	}
	// Only one side knows an edge's kinds and time. What depends on those is decided there, so that both sides agree.
	play := g.play
	var unwalked batch
	if g.needsParts() {
		g.staged, unwalked = g.decide(&next)
		play = nil
	}
	delta := next.apply(&g.staged, g.workers, play, int(rebuildShare*float64(next.sides[Out].arcs)))
	delta.Renewed = append(delta.Renewed, next.applyUnwalked(&unwalked, g.workers)...)
	delta.Redescribed = g.commitAttributes(&next)
	g.View, g.staged = &next, batch{}
	g.sweepLapsed()
	return delta
}

// playFunc returns an edge's weight, which is 0 where it is absent, and its time after one change.
type playFunc func(weight float64, time int64, d detail) (float64, int64)

// task is one worker's part of a commit at a time, and what came of it.
type task struct {
	direction Direction
	share     share

	growth  int
	nodes   []Node
	renewed []Node
	tails   []Tail
	arcs    []ArcChange
}

// apply changes a view that nobody reads yet. With no play, each change gives an arc's new weight and time. More
// changed arcs than there is room for set NeedsRebuild.
func (v *View) apply(b *batch, workers pool.Pool, play playFunc, room int) *Delta {
	directions := v.Directions()
	shares := make([][]share, len(directions))
	workers.For(len(directions), func(_, i int) {
		if v.directed {
			shares[i] = b.shares(v.Len(), i)
		} else {
			shares[i] = b.shares(v.Len(), 0, 1)
		}
	})
	var tasks []task
	for _, direction := range directions {
		v.setSide(direction, v.sides[direction].forWriting(v.Len()))
		for _, s := range shares[direction] {
			tasks = append(tasks, task{direction: direction, share: s})
		}
	}
	var changed [2]atomic.Int64
	scratch := make([]struct {
		sorter
		edits []edit
	}, workers.Size())
	workers.For(len(tasks), func(worker, i int) {
		t, w := &tasks[i], &scratch[worker]
		s := &v.sides[t.direction]
		for _, ofChunk := range t.share {
			w.edits = w.edits[:0]
			w.byTail(b, ofChunk, func(tail Node, changes []change) {
				w.edits = resolve(w.edits, s, tail, changes, b, play)
			})
			if len(w.edits) == 0 {
				continue
			}
			t.record(s, w.edits, &changed[t.direction], room)
			c := &s.chunks[w.edits[0].tail/chunkNodes]
			edited, growth := (*c).edited(w.edits, s.timed)
			*c, t.growth = edited, t.growth+growth
		}
	})

	delta := &Delta{NeedsRebuild: int(changed[Out].Load()) > room}
	if !delta.NeedsRebuild {
		delta.Tails = make([][]Tail, len(directions))
	}
	for _, t := range tasks {
		v.sides[t.direction].arcs += t.growth
		delta.Nodes = append(delta.Nodes, t.nodes...)
		delta.Renewed = append(delta.Renewed, t.renewed...)
		if !delta.NeedsRebuild {
			delta.Tails[t.direction] = append(delta.Tails[t.direction], t.tails...)
		}
	}
	v.setSide(Out, v.sides[Out])
	v.countNodes(delta.Nodes)
	return delta
}

// resolve plays one node's changes in order, and appends an edit for each arc that ends up different.
func resolve(edits []edit, s *side, tail Node, changes []change, b *batch, play playFunc) []edit {
	arcs, at := s.arcsOf(tail), 0
	for len(changes) > 0 {
		e := edit{tail: tail, head: changes[0].head()}
		if at < len(arcs.Heads) {
			skip, found := slices.BinarySearch(arcs.Heads[at:], e.head)
			at += skip
			if found {
				e.before, e.time = arcs.Weight(at), arcs.Time(at)
			}
		}
		e.at, e.weight = int(arcs.first)+at, e.before
		timeBefore := e.time
		for ; len(changes) > 0 && changes[0].head() == e.head; changes = changes[1:] {
			d := b.detail(changes[0].index())
			if play == nil {
				e.weight, e.time = d.weight, d.time
			} else {
				e.weight, e.time = play(e.weight, e.time, d)
			}
		}
		renewed := s.timed && e.weight != 0 && e.time != timeBefore
		if e.weight != e.before || renewed {
			edits = append(edits, e)
		}
	}
	return edits
}

// record notes a chunk's edits for the Delta, before they are made. It lists arcs only while there is room.
func (t *task) record(s *side, edits []edit, changed *atomic.Int64, room int) {
	hasRoom, count := int(changed.Load()) <= room, 0
	for _, e := range edits {
		isRepeat := s.timed && e.before != 0 && e.weight != 0
		if isRepeat && (len(t.renewed) == 0 || t.renewed[len(t.renewed)-1] != e.tail) {
			t.renewed = append(t.renewed, e.tail)
		}
		if e.before == e.weight {
			continue // only its time is new
		}
		count++
		isNext := len(t.nodes) == 0 || t.nodes[len(t.nodes)-1] != e.tail
		if isNext {
			t.nodes = append(t.nodes, e.tail)
		}
		if !hasRoom {
			continue
		}
		if isNext {
			before := s.arcsOf(e.tail)
			t.tails = append(t.tails, Tail{Node: e.tail, DegreeBefore: len(before.Heads), TotalBefore: before.Total()})
		}
		t.arcs = append(t.arcs, ArcChange{e.head, e.before, e.weight})
		tail := &t.tails[len(t.tails)-1]
		tail.Arcs = slices.Clip(t.arcs[len(t.arcs)-len(tail.Arcs)-1:])
	}
	changed.Add(int64(count))
}

// play is a playFunc for weights above 0.
func (g *Graph) play(weight float64, time int64, d detail) (float64, int64) {
	switch {
	case d.deletes(time):
		return 0, 0
	case !d.op.inserts():
		return weight, time
	case weight == 0:
		return d.weight, d.time
	}
	return g.insertAgain(weight, time, d)
}

// insertAgain returns an edge's weight and time after one more insert.
func (g *Graph) insertAgain(weight float64, time int64, d detail) (float64, int64) {
	switch {
	case g.expiry.outlived(time, d.time):
		return d.weight, d.time
	case g.options.Sum:
		return finiteSum(weight, d.weight), max(time, d.time)
	}
	return d.weight, max(time, d.time)
}

// countNodes finds out which of some nodes have an edge.
func (v *View) countNodes(nodes []Node) {
	shared := true
	for _, node := range nodes {
		has := len(v.Arcs(Out, node).Heads) > 0 || len(v.Arcs(In, node).Heads) > 0
		if has == v.Has(node) {
			continue
		}
		if shared {
			v.present, shared = slices.Clone(v.present), false
		}
		v.present.Put(node, has)
		if has {
			v.nodes++
		} else {
			v.nodes--
		}
	}
}
