// Package ppr computes personalized PageRank by forward push, and presents it as the rows of a sparse proximity
// matrix with a column for each node. A [Pusher] computes one row from nothing, and a [FanPusher] does so
// faster on some graphs. A [Matrix] keeps many rows current as the graph changes.
//
// With W(x) the total out-weight of x, the estimate p and residue r of a source s keep, at every node u,
//
//	p[u] + α·r[u] = α·[u = s] + (1 − α)·Σ over edges x→u of p[x]·w(x,u)/W(x).
//
// A node is pushed when |r[u]| exceeds rmax·max(1, outdegree(u)). A walk that reaches a dead end is lost.
// A row holds
//
//	M(s,v) = log(1 + (e + eᵀ)/rmax),  e = max(0, p[v] + α·r[v]),
//
// where eᵀ is the same on the reversed graph. Results do not depend on the number of workers.
package ppr

import (
	"math"

	"example.com/treeline/graph"
)

// Options are the parameters of the push.
type Options struct {
	Alpha float64 // the chance that a walk stops at each step; from 0.001 to below 1
	RMax  float64 // the residue left unpushed, for each edge of a node; from 1e-12 to below 1
}

// Transitions is a graph as a walk sees it. It changes only in Update and Reset, and any number of goroutines
// may push on it in between.
type Transitions struct {
	graph       *graph.Graph
	alpha, rmax float32
	bothWays    bool
	directions  []*direction // forward, and on a directed graph reverse
	updates     int
}

// direction is the steps of the walks on the graph, or of those on its reverse.
type direction struct {
	graph       *graph.Graph
	way         graph.Direction
	alpha, rmax float32
	against     []bool       // by node, where walks go both ways: they leave it against its edges
	limit       []float32    // by node: the residue above which it is pushed
	smallDegree []uint8      // by node, up to mostSmallDegree: a quarter the size of limit, for the cache's sake
	changed     []graph.Tail // by the last Update
}

const mostSmallDegree = math.MaxUint8

// NewTransitions reads the committed graph.
func NewTransitions(g *graph.Graph, options Options) *Transitions {
	t := &Transitions{graph: g, alpha: float32(options.Alpha), rmax: float32(options.RMax)}
	t.Reset()
	return t
}

// Reset reads the whole graph again. It is the way to follow graph.Compact.
func (t *Transitions) Reset() {
	t.directions = []*direction{{graph: t.graph, way: graph.Out, alpha: t.alpha, rmax: t.rmax}}
	switch {
	case t.bothWays:
		t.directions[0].against = []bool{}
	case t.graph.Directed():
		t.directions = append(t.directions, &direction{graph: t.graph, way: graph.In, alpha: t.alpha, rmax: t.rmax})
	}
	for _, d := range t.directions {
		d.grow()
	}
}

// SetBothWays chooses, on a directed graph, between a forward and a reverse walk, and one walk that goes both ways.
// It calls Reset.
func (t *Transitions) SetBothWays(bothWays bool) {
	t.bothWays = bothWays && t.graph.Directed()
	t.Reset()
}

// HasReverse reports whether a row is more than its forward walk.
func (t *Transitions) HasReverse() bool { return len(t.directions) == 2 }

// Update follows a Commit of the graph.
func (t *Transitions) Update(delta *graph.Delta) {
	if delta.NeedsRebuild {
		t.Reset()
		return
	}
	t.updates++
	for i, d := range t.directions {
		d.grow()
		d.changed = delta.Tails[i]
		if t.bothWays {
			d.changed = d.followBothWays(delta)
		}
		for _, tail := range d.changed {
			d.setLimit(tail.Node)
		}
	}
}

func (d *direction) arcs(node graph.Node) graph.Arcs { return d.graph.Arcs(d.wayOf(node), node) }

// degree counts a dead end as having one arc.
func (d *direction) degree(node graph.Node) int { return max(1, len(d.arcs(node).Heads)) }

func (d *direction) setLimit(node graph.Node) {
	degree := d.degree(node)
	d.limit[node], d.smallDegree[node] = d.rmax*float32(degree), uint8(min(mostSmallDegree, degree))
}

func (d *direction) grow() {
	known := len(d.limit)
	d.limit, d.smallDegree = resized(d.limit, d.graph.Len()), resized(d.smallDegree, d.graph.Len())
	if d.against != nil {
		d.against = resized(d.against, d.graph.Len())
	}
	for node := graph.Node(known); int(node) < len(d.limit); node++ {
		if d.against != nil {
			d.chooseWay(node)
		}
		d.setLimit(node)
	}
}

// share splits what goes on of a pushed mass over a node's arcs. It calls add for runs of heads that get the same.
func (d *direction) share(node graph.Node, mass float32, add func(heads []graph.Node, amount float32)) {
	arcs := d.arcs(node)
	mass *= 1 - d.alpha
	if !arcs.Weighted() {
		add(arcs.Heads, mass/float32(len(arcs.Heads)))
		return
	}
	total := arcs.Total()
	for i := range arcs.Heads {
		add(arcs.Heads[i:i+1], mass*float32(total.Share(arcs.Weight(i))))
	}
}

// resized returns a table by node with the given length. It keeps the content, adds zeros, and gives back
// memory after the graph has shrunk.
func resized[T any](table []T, nodes int) []T {
	if nodes < len(table) {
		return append([]T(nil), table[:nodes]...)
	}
	return append(table, make([]T, nodes-len(table))...)
}
