// Package graph holds a changing, weighted graph whose nodes are named by opaque strings.
//
// Apply, Insert and Delete only stage a change. Commit makes all staged changes at once, returns their net effect,
// and leaves a new [View]. Nodes are numbered in order of arrival, and keep their numbers until Compact.
// A pair of nodes may have an edge of each [event.Kind]. Readers see one arc, which weighs their sum.
// A pair whose sum is 0 or below is stored but not walked: it has no arc, and does not count as an edge of its ends.
package graph

import (
	"iter"
	"slices"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/pool"
)

// Node is a node's number.
type Node = int32

// Direction chooses between the graph and its reverse. On an undirected graph the two are the same.
type Direction int

// Out follows the edges and In goes against them.
const (
	Out Direction = iota
	In
)

// Options say what the edges mean.
type Options struct {
	Directed bool
	// Sum adds the weight of an edge that is inserted again, instead of replacing it.
	Sum bool
	// TTL, if above 0, removes an edge once the clock is this far past its last insert, in milliseconds.
	// A sum starts anew when an insert comes this long after the edge's last.
	TTL int64
	// KeepTimes stores the time of each edge's last insert even without a TTL.
	KeepTimes bool
	// KeepRepeats stores the last few earlier states of each pair that is inserted again.
	KeepRepeats bool
	// Now gives the real time, which the clock never passes. Nil stands for [time.Now].
	Now     func() time.Time
	Workers pool.Pool // for commits
}

// Graph is a set of weighted edges, with no self-loops. One goroutine at a time may call it.
type Graph struct {
	*View // of the last commit

	options  Options
	workers  pool.Pool
	known    namer       // with the nodes of staged edges
	kindList event.Kinds // likewise
	staged   batch
	removals removals
	expiry   expiry
	lapsed   lapsedEdges

	nextAttributes attributeTable // with the staged ones
	redescribed    []Node

	selfLoops, expiredOnArrival int
}

// New returns an empty graph.
func New(options Options) *Graph {
	g := &Graph{options: options, workers: options.Workers, known: newNamer()}
	g.View = g.emptyView()
	g.expiry = expiry{ttl: options.TTL, realTime: options.Now}
	if options.Now == nil {
		g.expiry.realTime = time.Now
	}
	return g
}

func (g *Graph) emptyView() *View {
	v := &View{directed: g.options.Directed, names: g.known.names}
	v.sides[Out].timed = g.options.KeepTimes || g.options.TTL > 0
	return v
}

// Restore returns a graph with a view's edges staged, and its clock at the given time. The names must be
// distinct, but that of a node with no edge may be empty.
func Restore(options Options, names []string, edges iter.Seq[Edge], lapsed []Lapsed, time int64) *Graph {
	g := New(options)
	for _, name := range names {
		if name == "" {
			g.known.skip()
		} else {
			g.known.intern(name)
		}
	}
	g.expiry.observe(time)
	for e := range edges {
		g.stageInsert(e.Src, e.Dst, g.internKind(e.Kind), detail{e.Weight, g.expiry.observe(e.Time), g.restoring()})
	}
	for _, e := range lapsed {
		g.internKind(e.Kind)
		g.rememberLapsed(e)
	}
	return g
}

// SelfLoops returns the number of changes that were skipped because both ends were the same.
func (g *Graph) SelfLoops() int { return g.selfLoops }

// ExpiredOnArrival returns the number of inserts whose time lay a TTL or more behind the clock.
func (g *Graph) ExpiredOnArrival() int { return g.expiredOnArrival }

// Time returns the clock, which staged events have moved too.
func (g *Graph) Time() int64 { return g.expiry.now }

// Compact forgets the nodes that have neither a pair nor attributes, and numbers the others anew, in the same order.
// It returns each old number's new one, or -1. Nothing may be staged.
func (g *Graph) Compact() Renumbering {
	old := g.View
	renumbered := slices.Repeat([]Node{-1}, old.Len())
	g.known = newNamer()
	var kept []Node
	for node := range Node(old.Len()) {
		if old.Knows(node) {
			kept, renumbered[node] = append(kept, node), g.known.intern(old.Name(node))
		}
	}
	g.View = old.renumbered(g.known.names, kept, renumbered, g.workers)
	g.attributes = old.attributes.renumbered(renumbered)
	g.nextAttributes = g.attributes
	g.expiry.reset(len(kept))
	return renumbered
}

func (v *View) renumbered(names names, kept []Node, renumbered Renumbering, workers pool.Pool) *View {
	next := *v
	next.names, next.present = names, v.present.Renumbered(renumbered)
	next.kinds.parts, next.earlier = v.kinds.parts.renumbered(renumbered, len(kept)), v.earlier.renumbered(renumbered, len(kept))
	for _, direction := range v.Directions() {
		next.setSide(direction, v.renumberedSide(direction, kept, renumbered, workers))
	}
	if v.unwalked != nil {
		next.unwalked = v.unwalked.renumbered(names, kept, renumbered, workers)
	}
	return &next
}

func (v *View) renumberedSide(direction Direction, kept []Node, renumbered Renumbering, workers pool.Pool) side {
	s := side{arcs: v.sides[direction].arcs, timed: v.sides[direction].timed}.forWriting(len(kept))
	workers.Ranges(len(kept), chunkNodes, func(_, from, to int) {
		var edits []edit
		for _, node := range kept[from:to] {
			if !v.Has(node) {
				continue
			}
			arcs := v.Arcs(direction, node)
			for i, head := range arcs.Heads {
				edits = append(edits, edit{tail: renumbered[node], head: renumbered[head], weight: arcs.Weight(i), time: arcs.Time(i)})
			}
		}
		s.chunks[from/chunkNodes], _ = emptyChunk.edited(edits, s.timed)
	})
	return s
}

func (v *View) setSide(direction Direction, s side) {
	v.sides[direction] = s
	if !v.directed {
		v.sides[In] = s
	}
}
