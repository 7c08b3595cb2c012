package ppr

import (
	"math"
	"math/bits"
	"sync/atomic"

	"example.com/treeline/graph"
)

// direction is what the walks on the graph, or those on its reverse, have in common.
type direction struct {
	*Matrix
	way   graph.Direction
	limit []float32 // by node: the residue above which it is pushed
	// pushedBy has, by node, the bit of every row that pushed it. Rows share bits, so it only rules rows out.
	pushedBy []uint64

	// The rest describes the Update under way.
	repairs      []repair
	repairOf     []int32 // by node: one more than its place in repairs, or 0
	mayBeHit     uint64  // the rows that may have pushed a node whose arcs changed
	mayBeOverdue uint64  // the rows that may hold residue at a node whose limit fell
}

func rowBit(row int) uint64 { return 1 << (row % 64) }

func (d *direction) reset() {
	d.limit, d.pushedBy, d.repairOf = nil, nil, nil
	d.grow()
}

func (d *direction) grow() {
	nodes, known := d.graph.Len(), len(d.limit)
	d.limit, d.pushedBy, d.repairOf = resized(d.limit, nodes), resized(d.pushedBy, nodes), resized(d.repairOf, nodes)
	for node := known; node < nodes; node++ {
		d.setLimit(graph.Node(node))
	}
}

func (d *direction) setLimit(node graph.Node) (degree int) {
	degree = max(1, len(d.graph.Arcs(d.way, node).Heads))
	d.limit[node] = d.rmax * float32(degree)
	return degree
}

func (d *direction) notePushed(row int, nodes []graph.Node) {
	for _, node := range nodes {
		if rows := &d.pushedBy[node]; atomic.LoadUint64(rows)&rowBit(row) == 0 {
			atomic.OrUint64(rows, rowBit(row))
		}
	}
}

// begin works out, once for all rows, what a window's changes mean for a walk.
func (d *direction) begin(tails []graph.Tail) {
	d.grow()
	for _, tail := range tails {
		d.repairs = append(d.repairs, newRepair(tail, d.graph.Arcs(d.way, tail.Node), float64(d.alpha)))
		d.repairOf[tail.Node] = int32(len(d.repairs))
		d.mayBeHit |= d.pushedBy[tail.Node]
		// Looking for residue over a fallen limit reads whole rows, so it waits until the degree passes
		// a power of two. No residue is ever above twice its limit.
		if degree := d.setLimit(tail.Node); bits.Len(uint(degree)) < bits.Len(uint(tail.DegreeBefore)) {
			d.mayBeOverdue |= d.pushedBy[tail.Node] | d.mayReach(tail.Node)
		}
	}
}

// mayReach returns the rows that may have pushed a node with an arc to this one.
func (d *direction) mayReach(node graph.Node) (rows uint64) {
	for _, from := range d.graph.Arcs(1-d.way, node).Heads {
		if rows |= d.pushedBy[from]; rows == math.MaxUint64 {
			break
		}
	}
	return rows
}

func (d *direction) end() {
	for _, r := range d.repairs {
		d.repairOf[r.tail] = 0
	}
	d.repairs, d.mayBeHit, d.mayBeOverdue = nil, 0, 0
}
