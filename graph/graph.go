// Package graph holds a changing, weighted graph whose nodes are named by opaque strings.
//
// Apply, Insert and Delete only stage a change. Commit makes all staged changes at once and returns their net
// effect, grouped by node. Nodes are numbered in order of arrival, and keep their numbers until Compact.
// A pair of nodes may have an edge of each [event.Kind]. Readers see one arc, which weighs their sum.
// Reading is safe from many goroutines while nothing writes.
package graph

import (
	"slices"
	"time"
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
	// Now gives the real time, which the clock never passes. Nil stands for [time.Now].
	Now func() time.Time
}

// Graph is a set of weighted edges, with no self-loops.
type Graph struct {
	options  Options
	names    names
	sides    []*side // one for each direction that differs
	staged   batch
	removals removals
	kinds    kinds
	expiry   expiry
	lapsed   lapsedEdges
	present  []bool // whether each node has an edge
	nodes    int

	selfLoops, expiredOnArrival int
}

// New returns an empty graph.
func New(options Options) *Graph {
	g := &Graph{options: options, names: newNames()}
	g.sides = []*side{{timed: options.KeepTimes || options.TTL > 0}}
	if options.Directed {
		g.sides = append(g.sides, &side{})
	}
	g.expiry = expiry{ttl: options.TTL, realTime: options.Now}
	if options.Now == nil {
		g.expiry.realTime = time.Now
	}
	return g
}

// Directed reports whether edges have a direction.
func (g *Graph) Directed() bool { return g.options.Directed }

// Len is above every committed node's number. It includes nodes that have lost their last edge.
func (g *Graph) Len() int { return len(g.sides[Out].lists) }

// Nodes returns the number of nodes that have an edge.
func (g *Graph) Nodes() int { return g.nodes }

// Edges returns the number of pairs that have an edge. An undirected edge counts once.
func (g *Graph) Edges() int {
	if g.Directed() {
		return g.sides[Out].arcs
	}
	return g.sides[Out].arcs / 2
}

// SelfLoops returns the number of changes that were skipped because both ends were the same.
func (g *Graph) SelfLoops() int { return g.selfLoops }

// ExpiredOnArrival returns the number of inserts whose time lay a TTL or more behind the clock.
func (g *Graph) ExpiredOnArrival() int { return g.expiredOnArrival }

// Time returns the clock: the newest time seen, but never one that is yet to come.
func (g *Graph) Time() int64 { return g.expiry.now }

// Name returns a node's id.
func (g *Graph) Name(node Node) string { return g.names.list[node] }

// Names returns the ids by node number, nodes with no edge included. They never change, so any goroutine may read them.
func (g *Graph) Names() []string { return g.names.list[:g.Len():g.Len()] }

// Find returns the number of the node with that id, if it has an edge.
func (g *Graph) Find(name string) (Node, bool) {
	node, known := g.names.find(name)
	return node, known && g.Has(node)
}

// Has reports whether a node has an edge.
func (g *Graph) Has(node Node) bool { return int(node) < len(g.present) && g.present[node] }

// Arcs returns a node's edges in one direction. They are valid until the next Commit, and read-only.
func (g *Graph) Arcs(direction Direction, node Node) Arcs {
	return g.Lists(direction)[node]
}

// Lists returns every node's Arcs.
func (g *Graph) Lists(direction Direction) []Arcs {
	return g.sides[min(int(direction), len(g.sides)-1)].lists
}

// Degree returns the number of edges at a node, in both directions.
func (g *Graph) Degree(node Node) int {
	degree := 0
	for _, s := range g.sides {
		degree += len(s.lists[node].Heads)
	}
	return degree
}

// Compact forgets the nodes that have no edge and numbers the others anew, in the same order.
// It returns each old number's new one, or -1. Nothing may be staged.
func (g *Graph) Compact() []Node {
	old := g.names.list
	renumbered := slices.Repeat([]Node{-1}, len(old))
	g.names = newNames()
	for node, name := range old {
		if g.present[node] {
			renumbered[node] = g.names.intern(name)
		}
	}
	for _, s := range g.sides {
		s.renumber(renumbered, g.nodes)
	}
	g.kinds.renumber(renumbered, g.nodes)
	g.present = slices.Repeat([]bool{true}, g.nodes)
	g.expiry.reset(g.nodes)
	return renumbered
}
