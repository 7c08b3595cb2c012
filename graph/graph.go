// Package graph holds a changing, weighted graph whose nodes are named by opaque strings.
//
// Insert and Delete only stage a change. Commit makes all staged changes at once and returns their net
// effect, grouped by node. Nodes are numbered in order of arrival, and keep their numbers until Compact.
// Reading is safe from many goroutines while nothing writes.
package graph

import (
	"slices"

	"example.com/treeline/event"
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
	// TTL, if above 0, removes an edge once the newest time seen is this far past its last insert.
	// A sum starts anew when an insert comes this long after the edge's last.
	TTL int64
	// KeepTimes stores the time of each edge's last insert even without a TTL.
	KeepTimes bool
}

// Graph is a set of weighted edges, with no self-loops.
type Graph struct {
	options   Options
	names     names
	sides     []*side // one for each direction that differs
	staged    batch
	expiry    expiry
	lapsed    lapsedEdges
	present   []bool // whether each node has an edge
	nodes     int
	selfLoops int
}

// New returns an empty graph.
func New(options Options) *Graph {
	g := &Graph{options: options, names: newNames()}
	g.sides = []*side{{timed: options.KeepTimes || options.TTL > 0}}
	if options.Directed {
		g.sides = append(g.sides, &side{timed: options.TTL > 0})
	}
	g.expiry.ttl = options.TTL
	return g
}

// Apply stages what an event does to the edges, which for a control event is nothing.
func (g *Graph) Apply(e *event.Event) {
	switch e.Op {
	case event.Insert:
		g.Insert(e.Src, e.Dst, e.Weight, e.Time)
	case event.Delete:
		g.Delete(e.Src, e.Dst, e.Time)
	}
}

// Insert stages the edge src→dst with a finite weight above 0. A time of 0 stands for the newest time seen.
func (g *Graph) Insert(src, dst string, weight float64, time int64) {
	time = g.expiry.observe(time)
	if src == dst {
		g.selfLoops++
		return
	}
	u, v := g.names.intern(src), g.names.intern(dst)
	if e, found := g.takeLapsed(src, dst); found {
		g.stageInsert(u, v, e.Weight, e.Time)
	}
	g.stageInsert(u, v, weight, time)
}

func (g *Graph) stageInsert(src, dst Node, weight float64, time int64) {
	if !g.sides[Out].timed {
		time = 0
	}
	g.expiry.watch(src, time)
	g.staged.add(src, dst, detail{weight, time})
}

// Delete stages the removal of the edge src→dst, which need not exist.
func (g *Graph) Delete(src, dst string, time int64) {
	g.expiry.observe(time)
	if src == dst {
		g.selfLoops++
		return
	}
	g.takeLapsed(src, dst)
	u, knowsSrc := g.names.find(src)
	v, knowsDst := g.names.find(dst)
	if knowsSrc && knowsDst {
		g.staged.add(u, v, detail{weight: deletion})
	}
}

// Prefetch speeds up a change that names this id and follows soon. Call it for a few dozen changes at a time.
func (g *Graph) Prefetch(id string) { g.names.prefetch(id) }

// Staged returns the number of changes that wait for Commit.
func (g *Graph) Staged() int { return len(g.staged.ends) }

// Directed reports whether edges have a direction.
func (g *Graph) Directed() bool { return g.options.Directed }

// Len is above every committed node's number. It includes nodes that have lost their last edge.
func (g *Graph) Len() int { return len(g.sides[Out].lists) }

// Nodes returns the number of nodes that have an edge.
func (g *Graph) Nodes() int { return g.nodes }

// Edges returns the number of edges. An undirected edge counts once.
func (g *Graph) Edges() int {
	if g.Directed() {
		return g.sides[Out].arcs
	}
	return g.sides[Out].arcs / 2
}

// SelfLoops returns the number of changes that were skipped because both ends were the same.
func (g *Graph) SelfLoops() int { return g.selfLoops }

// Time returns the newest time seen.
func (g *Graph) Time() int64 { return g.expiry.now }

// Name returns a node's id.
func (g *Graph) Name(node Node) string { return g.names.list[node] }

// Find returns the number of the node with that id, if it has an edge.
func (g *Graph) Find(name string) (Node, bool) {
	node, known := g.names.find(name)
	return node, known && g.Has(node)
}

// Has reports whether a node has an edge.
func (g *Graph) Has(node Node) bool { return int(node) < len(g.present) && g.present[node] }

// Arcs returns a node's edges in one direction. They are valid until the next Commit, and read-only.
func (g *Graph) Arcs(direction Direction, node Node) Arcs {
	return g.sides[min(int(direction), len(g.sides)-1)].lists[node]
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
	g.present = slices.Repeat([]bool{true}, g.nodes)
	g.expiry.reset(g.nodes)
	return renumbered
}
