package pipeline

import (
	"math/bits"
	"time"

	"example.com/treeline/graph"
)

// Pace says how much a Sweep may do.
type Pace int

const (
	// Paced renews vectors in proportion to the graph's change, and all of them after a new basis.
	Paced Pace = iota
	// Quiet is for a stream that has paused: it goes on until no vector is stale.
	Quiet
	// Exact also renews the vectors that a few distant changes have hardly moved.
	Exact
)

const (
	// sweepBatch vectors take a few milliseconds.
	sweepBatch = 256
	// sweepRate is the share of the vectors that is renewed for each share of the edges that changes.
	sweepRate = 10
	// Once this share of the edges has changed, every vector is stale. Until then only those near a change are, so
	// that a trickle of events does not keep a large graph's sweep running for ever.
	staleShare = 1e-3
	// A change at a node of higher degree than this hardly moves its neighbours.
	nearDegree = 64
)

// sweeper knows which of the nodes in its care have a stale vector, and hands them out in turn.
type sweeper struct {
	swept, stale graph.Set
	cursor       int     // the node to go on from
	due          float64 // vectors that the pace asks for
	changed      float64 // the share of the edges that changed since all vectors were last marked stale
}

// follow hears of a commit.
func (s *sweeper) follow(g *graph.Graph, delta *graph.Delta) {
	share := float64(changedEdges(g, delta)) / float64(max(1, g.Edges()))
	s.due += sweepRate * share * float64(s.swept.Count())
	s.changed += share
	if s.changed >= staleShare {
		s.markAll()
		return
	}
	for _, node := range delta.Nodes {
		if g.Degree(node) <= nearDegree {
			s.markNeighbours(g, node)
		}
	}
}

// followAttributes hears of the nodes whose attributes, which are part of their neighbours' vectors too, have changed.
func (s *sweeper) followAttributes(g *graph.Graph, nodes []graph.Node) {
	for _, node := range nodes {
		s.markNeighbours(g, node)
	}
	s.due += sweepRate * float64(len(nodes))
	if s.changed += float64(len(nodes)) / float64(max(1, g.Len())); s.changed >= staleShare {
		s.markAll()
	}
}

// changedEdges takes a delta that needs a rebuild to change them all.
func changedEdges(g *graph.Graph, delta *graph.Delta) (edges int) {
	if delta.NeedsRebuild {
		return max(1, g.Edges())
	}
	for _, tails := range delta.Tails {
		for _, tail := range tails {
			edges += len(tail.Arcs)
		}
	}
	return edges / 2 // each has two ends
}

func (s *sweeper) markNeighbours(g *graph.Graph, node graph.Node) {
	for _, way := range g.Directions() {
		for _, head := range g.Arcs(way, node).Heads {
			if s.swept.Has(head) {
				s.stale.Add(head)
			}
		}
	}
}

func (s *sweeper) markAll() {
	s.stale, s.changed = append(s.stale[:0], s.swept...), 0
}

// restart has all of these nodes renewed, and no others.
func (s *sweeper) restart(swept graph.Set) {
	s.swept, s.due = swept, float64(swept.Count())
	s.markAll()
}

func (s *sweeper) renewed(node graph.Node) {
	s.swept.Add(node)
	s.stale.Remove(node)
}

// postpone leaves a node stale, although it has just got a vector.
func (s *sweeper) postpone(node graph.Node) {
	s.swept.Add(node)
	s.stale.Add(node)
}

func (s *sweeper) drop(node graph.Node) {
	s.swept.Remove(node)
	s.stale.Remove(node)
}

// backlog returns how many vectors are stale, and how many of those the pace asks for.
func (s *sweeper) backlog() (stale, due int) {
	stale = s.stale.Count()
	s.due = min(s.due, float64(stale))
	return stale, int(s.due)
}

// next returns up to limit nodes to renew now.
func (s *sweeper) next(pace Pace, limit int) (nodes []graph.Node) {
	switch {
	case pace == Paced:
		limit = min(limit, int(s.due))
	case pace == Exact && s.changed > 0:
		s.markAll()
	}
	for left := 64 * len(s.stale); left > 0 && len(nodes) < limit; {
		s.cursor %= 64 * len(s.stale)
		step := min(64-s.cursor%64, bits.TrailingZeros64(s.stale[s.cursor/64]>>(s.cursor%64)))
		if step == 0 {
			nodes, step = append(nodes, graph.Node(s.cursor)), 1
		}
		s.cursor, left = s.cursor+step, left-step
	}
	s.due = max(0, s.due-float64(len(nodes)))
	return nodes
}

// Sweep names a few vectors that changes elsewhere in the graph, or a new basis, have left stale. It returns nil if it
// has nothing to do at this pace, or while a window is half applied. An update has none if the time went into the
// sums that local blocks are made of.
func (e *Engine) Sweep(pace Pace) *Update {
	if e.window.open || e.View() == nil {
		return nil
	}
	start := time.Now()
	moved, worked := e.method.sweep(pace)
	if !worked {
		return nil
	}
	e.window.addTime("sweep", time.Since(start))
	moved.covers = e.covers
	return e.report(new(*e.View()), moved)
}
