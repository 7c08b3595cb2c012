// Package ppr computes personalized PageRank by forward push, and presents it as the rows of a sparse proximity
// matrix with a column for each node. A [Pusher] computes one row from nothing, on the [Walks] of any view of the
// graph, and a [FanPusher] does so faster on some graphs. A [Matrix] keeps many rows current as the graph changes.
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
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/hugepage"
	"example.com/treeline/internal/compute/kernel"
)

// Options are the parameters of the push.
type Options struct {
	Alpha float64 // the chance that a walk stops at each step; from 0.001 to below 1
	RMax  float64 // the residue left unpushed, for each edge of a node; from 1e-12 to below 1
}

// Walks is a view of the graph as a walk sees it. It never changes, so any goroutine may push on it.
type Walks struct {
	view       *graph.View
	directions []direction // forward, and on a directed graph reverse
	scale      float32     // an entry is log(1 + scale·mass), where a mass is the sum of p/α + r over the directions
}

// NewWalks reads every degree. With bothWays, a directed graph has one walk in place of a forward and a reverse one: it
// leaves a node along its edges if most of them go out, and against them otherwise. That is for graphs whose edges
// only run from one kind of node to another, as from users to items, where a walk would end after one step.
func NewWalks(view *graph.View, options Options, bothWays bool) *Walks {
	forward := direction{view, graph.Out, bothWays && view.Directed(), float32(options.Alpha), float32(options.RMax), nil, nil}
	w := &Walks{view, []direction{forward}, 2 * forward.alpha / forward.rmax}
	if view.Directed() && !bothWays {
		reverse := forward
		reverse.way = graph.In
		w.directions, w.scale = append(w.directions, reverse), w.scale/2
	}
	for i := range w.directions {
		w.directions[i].addDegrees()
	}
	return w
}

// Next returns the walks on a later view, given the nodes whose edges have changed. It copies two bytes for each node.
func (w *Walks) Next(view *graph.View, changed []graph.Node) *Walks {
	next := &Walks{view, slices.Clone(w.directions), w.scale}
	for i := range next.directions {
		d := &next.directions[i]
		d.view = view
		d.addDegrees()
		for _, node := range changed {
			d.noteDegree(node)
		}
	}
	return next
}

// Entry returns what the first step of a walk gives the head of an arc that has this share of its tail's weight.
func (w *Walks) Entry(share float64) float32 {
	return kernel.Log1pOf(w.scale * (1 - w.directions[0].alpha) * float32(share))
}

// View returns the graph.
func (w *Walks) View() *graph.View { return w.view }

// direction is the steps of the walks on the graph, or of those on its reverse.
type direction struct {
	view        *graph.View
	way         graph.Direction
	bothWays    bool
	alpha, rmax float32
	// degrees has each node's, from 1 to mostDegree. A push asks for one at every arc, and this fits the cache.
	degrees []uint16
	// nibbles has them again, up to mostNibble. Most of a fan's heads are only asked whether they are that small.
	nibbles []uint8
}

// A node of higher degree is pushed as soon as one of this degree would be. That takes an rmax below 1.5e-5.
const mostDegree, mostNibble = math.MaxUint16, 15

// addDegrees makes the table anew, with the nodes that it lacks.
func (d *direction) addDegrees() {
	degrees, nibbles := d.degrees, d.nibbles
	d.degrees, d.nibbles = hugepage.Make[uint16](d.view.Len()), hugepage.Make[uint8](d.view.Len()/2+1)
	copy(d.nibbles, nibbles)
	for node := copy(d.degrees, degrees); node < len(d.degrees); node++ {
		d.noteDegree(graph.Node(node))
	}
}

func (d *direction) noteDegree(node graph.Node) {
	degree, shift := d.degree(node), node%2*4
	d.degrees[node] = uint16(min(mostDegree, degree))
	d.nibbles[node/2] = d.nibbles[node/2]&^(mostNibble<<shift) | uint8(min(mostNibble, degree))<<shift
}

func (d *direction) wayOf(node graph.Node) graph.Direction {
	if d.bothWays {
		return d.view.BusierWay(node)
	}
	return d.way
}

func (d *direction) arcs(node graph.Node) graph.Arcs { return d.view.Arcs(d.wayOf(node), node) }

// degree counts a dead end as having one arc.
func (d *direction) degree(node graph.Node) int {
	degree := len(d.view.Arcs(d.way, node).Heads)
	if d.bothWays {
		degree = max(degree, len(d.view.Arcs(graph.In, node).Heads))
	}
	return max(1, degree)
}

// limit returns the residue above which a node is pushed.
func (d *direction) limit(node graph.Node) float32 { return d.rmax * float32(d.degrees[node]) }

// share returns what each head gets of a pushed mass, where there are no weights.
func (d *direction) share(mass float32, heads []graph.Node) float32 {
	return mass * (1 - d.alpha) / float32(len(heads))
}

// weightedShare returns what a head with this share of the weight gets of the mass that goes on. It is never 0, which in
// a table means that a node has not been reached.
func weightedShare(onward, share float32) float32 { return onward*share + 1e-35 }

func (d *direction) read(ahead *graph.Lookahead, run []graph.Node) []graph.Steps {
	return ahead.Read(d.view, d.way, d.bothWays, run)
}

// oneIf compiles to no branch, for conditions that a processor cannot predict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
