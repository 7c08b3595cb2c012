package pipeline

import (
	"iter"
	"slices"
	"time"

	"example.com/treeline/graph"
	"example.com/treeline/recommend"
)

// Update is the outcome of one Step.
type Update struct {
	// Step counts the Steps from 1. Covers is the newest one whose events the vectors reflect:
	// the same, except while NRP runs in the background.
	Step, Covers uint64
	// Vectors and Targets are those that may have moved. Targets needs PUBLISH_TARGETS.
	Vectors, Targets []Vector
	// Removed and RemovedTargets are the ids that no longer have a vector.
	Removed, RemovedTargets []string
	Stats                   Stats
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
	Entries      int // of the push state
	EventTime    int64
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

func (e *Engine) report(moved movement) *Update {
	w, s := &e.window, e.subset
	u := &Update{Step: e.steps, Covers: moved.covers, Stats: w.stats}
	u.Stats.Nodes, u.Stats.Edges, u.Stats.SelfLoops, u.Stats.EventTime = e.graph.Nodes(), e.graph.Edges(), e.graph.SelfLoops(), e.graph.Time()
	u.Stats.Tracked, u.Stats.Unseen, u.Stats.OverLimit = s.taken, len(s.named)-s.namedPresent, s.waiting

	touched := make(map[int]bool)
	for row := range s.rowsOf(w.touched) {
		touched[row] = true
	}
	if moved.all {
		moved.rows = slices.Collect(s.rows())
		e.measureVectors()
	}
	u.Vectors = make([]Vector, 0, len(moved.rows))
	change := recommend.Change{Touched: w.touched, Departed: w.departed, Removed: w.removedNodes}
	for _, row := range moved.rows {
		if values := e.vector(row); values != nil {
			u.Vectors = append(u.Vectors, Vector{e.graph.Name(s.nodes[row]), values, touched[row]})
			change.Moved = append(change.Moved, s.nodes[row])
		}
	}
	e.lists.Update(change)
	// An id may leave and come back within one window.
	u.Removed = slices.DeleteFunc(w.removed, func(id string) bool {
		node, found := e.graph.Find(id)
		return found && e.vectorOf(node) != nil
	})
	if e.options.Targets {
		e.reportTargets(u, moved)
	}
	return u
}

func (e *Engine) reportTargets(u *Update, moved movement) {
	e.dropDepartedTargets()
	nodes := slices.Values(moved.targets)
	if moved.all {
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

// Vectors yields every tracked node's vector as of the last Step. They are valid until the engine next changes.
func (e *Engine) Vectors() iter.Seq2[string, []float32] {
	return func(yield func(string, []float32) bool) {
		for row := range e.subset.rows() {
			if values := e.vector(row); values != nil && !yield(e.graph.Name(e.subset.nodes[row]), values) {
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
