package pipeline

import (
	"iter"
	"slices"
	"time"

	"example.com/treeline/graph"
	"example.com/treeline/space"
)

// Update is the outcome of one Step or Sweep.
type Update struct {
	// Step counts the Steps from 1. Covers is the newest one whose events the vectors reflect:
	// the same, except while NRP runs in the background.
	Step, Covers uint64
	// Vectors and Targets are those that may have moved. Targets needs PUBLISH_TARGETS.
	Vectors, Targets []Vector
	// Removed and RemovedTargets are the ids that no longer have a vector.
	Removed, RemovedTargets []string
	// Lists held the target of one of their owner's new edges. Readers should have them along with the vectors.
	Lists []List
	// Space is set if it is not the one of the last Update. NewSpace says that its id differs too: Vectors then holds
	// them all. SpaceEnded is the cause, where the engine itself gave the old one up.
	Space      *space.Space
	NewSpace   bool
	SpaceEnded error
	Stats      Stats
}

// Vector is one node's vector. Values is read-only, and valid until the next call on the engine.
type Vector struct {
	ID      string
	Values  []float32
	Touched bool // an edge of the node changed in this window
}

// Stats describes the engine after a Step.
type Stats struct {
	Nodes, Edges int
	Tracked      int // nodes that are tracked and have an edge
	Unseen       int // ids that are tracked by name and have no edge
	OverLimit    int // nodes that would be tracked but for MAX_TRACKED
	SelfLoops    int // skipped since the start
	Expired      int // inserts since the start that had expired when they came
	Landmarks    int // tracked nodes that keep push state
	Entries      int // of the push state
	// SweepBacklog vectors are stale, and SweepDue of those should have been renewed by now.
	SweepBacklog, SweepDue int
	// SpaceFit is the median cosine between the vectors and the space's references, at the last basis.
	SpaceFit float64
	// SpaceLost says why the vectors do not fit a space that may not be replaced: it is pinned, or a leader's.
	SpaceLost error
	BothWays  bool // the graph is directed but bipartite, so walks go both ways
	// These patterns of TRACK_MATCH and RECOMMEND_MATCH fit no node.
	UnusedTrackPatterns, UnusedListPatterns []string
	EventTime                               int64
	// Drift is how far the matrix has moved from the basis, as a share of its norm.
	Drift            float64
	LeavesRefactored int
	Stages           []StageTime
}

// StageTime is the time that a window spent in one stage.
type StageTime struct {
	Name string
	Took time.Duration
}

// report closes the window.
func (e *Engine) report(moved movement) *Update {
	w := &e.window
	u := &Update{Step: e.steps, Covers: moved.covers, Stats: e.stats(), Vectors: make([]Vector, len(moved.nodes))}
	var touched nodeSet
	for _, node := range w.touched {
		touched.add(node)
	}
	for i, node := range moved.nodes {
		u.Vectors[i] = Vector{e.graph.Name(node), e.method.vector(node), touched.has(node)}
	}
	// An id may leave and come back within one window.
	u.Removed = slices.DeleteFunc(w.removed, func(id string) bool {
		node, found := e.graph.Find(id)
		return found && e.vectorOf(node) != nil
	})
	if e.options.Targets {
		e.reportTargets(u, moved)
	}
	if current := e.space.current; current != e.reported {
		u.Space, u.NewSpace = current, e.reported != nil && e.reported.ID != current.ID
		u.SpaceEnded, e.space.replaced, e.reported = e.space.replaced, nil, current
	}
	e.window = window{}
	return u
}

func (e *Engine) stats() Stats {
	stats, g, s := e.window.stats, e.graph, e.subset
	stats.Nodes, stats.Edges, stats.SelfLoops, stats.EventTime = g.Nodes(), g.Edges(), g.SelfLoops(), g.Time()
	stats.Expired = g.ExpiredOnArrival()
	stats.Tracked, stats.Unseen, stats.OverLimit = s.tracked, len(s.named)-s.namedPresent, s.waiting
	stats.UnusedTrackPatterns, stats.UnusedListPatterns = e.trackUse.unused(g), e.listUse.unused(g)
	stats.SpaceFit, stats.SpaceLost, stats.BothWays = e.space.fit, e.space.lost, e.bipartite.holds
	e.method.describe(&stats)
	return stats
}

// vectorOf returns nil if a node has no vector, or is not served.
func (e *Engine) vectorOf(node graph.Node) []float32 {
	if !e.subset.serves(node) {
		return nil
	}
	return e.method.vector(node)
}

// target returns a function that gives a node's target vector, or nil.
func (e *Engine) target() func(graph.Node) []float32 {
	of := e.method.targets()
	return func(node graph.Node) []float32 {
		if !e.graph.Has(node) {
			return nil
		}
		return of(node)
	}
}

func (e *Engine) reportTargets(u *Update, moved movement) {
	e.dropDepartedTargets()
	nodes := slices.Values(distinct(moved.targets))
	if moved.allTargets {
		nodes = e.allNodes()
	}
	target := e.target()
	for node := range nodes {
		if values := target(node); values != nil {
			e.hasTarget[node], u.Targets = true, append(u.Targets, Vector{ID: e.graph.Name(node), Values: values})
		} else {
			e.dropTarget(node)
		}
	}
	u.RemovedTargets = e.window.removedTargets
}

func (e *Engine) dropDepartedTargets() {
	e.hasTarget = graph.GrowTable(e.hasTarget, e.graph)
	for _, node := range e.window.touched {
		if !e.graph.Has(node) {
			e.dropTarget(node)
		}
	}
}

func (e *Engine) dropTarget(node graph.Node) {
	if e.hasTarget[node] {
		e.hasTarget[node], e.window.removedTargets = false, append(e.window.removedTargets, e.graph.Name(node))
	}
}

func (e *Engine) allNodes() iter.Seq[graph.Node] {
	return func(yield func(graph.Node) bool) {
		for node := range graph.Node(e.graph.Len()) {
			if !yield(node) {
				return
			}
		}
	}
}

// Vectors yields every served node's vector as of the last Step or Sweep. They are valid until the engine next changes.
func (e *Engine) Vectors() iter.Seq2[string, []float32] {
	return func(yield func(string, []float32) bool) {
		for node := range e.subset.servedNodes() {
			if values := e.method.vector(node); values != nil && !yield(e.graph.Name(node), values) {
				return
			}
		}
	}
}

// Targets yields the target vector of every node that has one, with or without PUBLISH_TARGETS.
// A vector times a target vector is the score of a link.
func (e *Engine) Targets() iter.Seq2[string, []float32] {
	return func(yield func(string, []float32) bool) {
		target := e.target()
		for node := range e.allNodes() {
			if values := target(node); values != nil && !yield(e.graph.Name(node), values) {
				return
			}
		}
	}
}
