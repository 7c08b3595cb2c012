package pipeline

import (
	"slices"
	"time"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/space"
)

// Update is the outcome of one Step or Sweep.
type Update struct {
	// Step counts the Steps from 1. Covers is the newest one whose events the vectors reflect:
	// the same, except while NRP runs in the background.
	Step, Covers uint64
	View         *View
	// These ids' vectors are for View to compute. The edges of those in Due have changed, and the others may have moved.
	// MovedTargets needs PUBLISH_TARGETS.
	Due, Moved, MovedTargets []string
	// Touched are the ids whose own edges or whose tracking changed, whichever engine serves them. Some may have left.
	Touched []string
	// Removed and RemovedTargets are the ids that no longer have a vector.
	Removed, RemovedTargets []string
	// Lists held the target of one of their owner's new edges. Readers should have them along with the vectors.
	Lists []List
	// Space is set if it is not the one of the last Update. NewSpace says that its id differs too: all vectors have then
	// moved. SpaceEnded is the cause, where the engine itself gave the old one up.
	Space      *space.Space
	NewSpace   bool
	SpaceEnded error
	Stats      Stats
}

// Stats describes the engine after a Step.
type Stats struct {
	Nodes, Edges int
	Described    int // nodes that have attributes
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

// report closes the window, or a sweep, with a view.
func (e *Engine) report(v *View, moved movement) *Update {
	w := &e.window
	u := &Update{Step: e.steps, Covers: moved.covers, View: v, Stats: e.stats(), Touched: w.changed.ids(v.graph)}
	for _, node := range graph.Distinct(moved.nodes) {
		switch {
		case !v.hasVector(node):
		case w.changed.nodes.Has(node):
			u.Due = append(u.Due, v.graph.Name(node))
		default:
			u.Moved = append(u.Moved, v.graph.Name(node))
		}
	}
	// An id may leave and come back within one window.
	u.Removed = slices.DeleteFunc(w.removed, func(id string) bool {
		node, found := v.graph.FindKnown(id)
		return found && v.hasVector(node)
	})
	if e.options.Targets {
		e.reportTargets(u, moved)
	}
	if current := e.space.current; current != e.reported {
		u.Space, u.NewSpace = current, e.reported != nil && e.reported.ID != current.ID
		u.SpaceEnded, e.space.replaced, e.reported = e.space.replaced, nil, current
	}
	e.window = window{}
	e.view.Store(v)
	return u
}

func (e *Engine) stats() Stats {
	stats, g, s := e.window.stats, e.graph, e.subset
	stats.Nodes, stats.Edges = g.Stored()
	stats.SelfLoops, stats.EventTime = g.SelfLoops(), g.Time()
	stats.Described, _ = g.AttributeSize()
	stats.Expired = g.ExpiredOnArrival()
	stats.Tracked, stats.Unseen, stats.OverLimit = s.counts.tracked, len(s.names)-s.counts.named, s.counts.waiting
	stats.UnusedTrackPatterns, stats.UnusedListPatterns = e.trackUse.unused(g), e.listUse.unused(g)
	stats.SpaceFit, stats.SpaceLost, stats.BothWays = e.space.fit, e.space.lost, e.bipartite.holds
	e.method.describe(&stats)
	return stats
}

// reportTargets also tells the update's view, which nobody reads yet, which nodes have one.
func (e *Engine) reportTargets(u *Update, moved movement) {
	v := u.View
	e.dropDepartedTargets()
	nodes := graph.Distinct(moved.targets)
	if moved.allTargets {
		nodes = dense.Indexes(v.graph.Len())
	}
	for _, node := range nodes {
		if v.graph.Has(node) && v.embedding.hasTarget(node) {
			e.hasTarget.Add(node)
			u.MovedTargets = append(u.MovedTargets, v.graph.Name(node))
		} else {
			e.dropTarget(node)
		}
	}
	u.RemovedTargets, v.targets = e.window.removedTargets, slices.Clone(e.hasTarget)
}

func (e *Engine) dropDepartedTargets() {
	for _, node := range e.window.touched {
		if !e.graph.Has(node) {
			e.dropTarget(node)
		}
	}
}

func (e *Engine) dropTarget(node graph.Node) {
	if e.hasTarget.Has(node) {
		e.hasTarget.Remove(node)
		e.window.removedTargets = append(e.window.removedTargets, e.graph.Name(node))
	}
}
