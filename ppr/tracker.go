package ppr

import (
	"math"
	"math/bits"
	"sync/atomic"

	"example.com/treeline/graph"
)

// tracker finds the walks of one direction that a change of the graph affects.
type tracker struct {
	steps *steps
	// pushedBy has, by node, the bit of every row that pushed it. Rows share bits, so it only rules rows out.
	pushedBy []uint64

	// The rest describes the Update under way.
	repairList
	changed      []uint64 // a bit for each node whose arcs changed
	repairOf     []int32  // by such a node: its place in repairs
	mayBeHit     uint64   // the rows that may have pushed a node whose arcs changed
	mayBeOverdue uint64   // the rows that may hold residue at a node whose limit fell
}

func rowBit(row int) uint64 { return 1 << (row % 64) }

func newTracker(steps *steps) *tracker {
	t := &tracker{steps: steps}
	t.grow()
	return t
}

func (t *tracker) grow() {
	t.pushedBy = resized(t.pushedBy, t.steps.view.Len())
	t.repairOf, t.changed = resized(t.repairOf, t.steps.view.Len()), resized(t.changed, t.steps.view.Len()/64+1)
}

func (t *tracker) oneIfChanged(node graph.Node) int {
	return int(t.changed[uint32(node)/64] >> (uint32(node) % 64) & 1)
}

func (t *tracker) notePushed(row int, nodes []graph.Node) {
	for _, node := range nodes {
		if rows := &t.pushedBy[node]; atomic.LoadUint64(rows)&rowBit(row) == 0 {
			atomic.OrUint64(rows, rowBit(row))
		}
	}
}

// begin works out, once for all rows, what a window's changes mean for a walk.
func (t *tracker) begin(changed []graph.Tail) {
	t.grow()
	for _, tail := range changed {
		t.changed[tail.Node/64] |= 1 << (tail.Node % 64)
		t.repairOf[tail.Node] = int32(len(t.repairs))
		t.add(tail, t.steps.arcs(tail.Node), float64(t.steps.alpha))
		t.mayBeHit |= t.pushedBy[tail.Node]
		// Looking for residue over a fallen limit reads whole rows, so it waits until the degree passes
		// a power of two. No residue is ever above twice its limit.
		if bits.Len(uint(t.steps.degree(tail.Node))) < bits.Len(uint(tail.DegreeBefore)) {
			t.mayBeOverdue |= t.pushedBy[tail.Node] | t.mayReach(tail.Node)
		}
	}
}

// mayReach returns the rows that may have pushed a node with an arc to this one.
func (t *tracker) mayReach(node graph.Node) (rows uint64) {
	rows = t.pushedAny(t.steps.view.Arcs(1-t.steps.way, node).Heads)
	if t.steps.bothWays {
		rows |= t.pushedAny(t.steps.view.Arcs(t.steps.way, node).Heads)
	}
	return rows
}

func (t *tracker) pushedAny(nodes []graph.Node) (rows uint64) {
	for _, node := range nodes {
		rows |= t.pushedBy[node]
		if rows == math.MaxUint64 {
			break
		}
	}
	return rows
}

func (t *tracker) end() {
	for _, tail := range t.steps.changed {
		t.changed[tail.Node/64] = 0
	}
	t.repairList, t.mayBeHit, t.mayBeOverdue = repairList{}, 0, 0
}
