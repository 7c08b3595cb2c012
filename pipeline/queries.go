package pipeline

import (
	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/recommend"
)

// Facts is what queries need to know of a view, beside its vectors.
type Facts struct {
	Graph    *graph.View
	Lists    *recommend.View // nil while the engine neither makes lists nor was asked for them: see [Engine.WakeLists]
	BothWays bool            // edges only run from one kind of node to another
	Hidden   map[string]bool
	Named    map[string]bool // the ids that are tracked by name
	// Tracked nodes, and those that would be but for MAX_TRACKED.
	Tracked, OverLimit graph.Set
	Space              string         // its id; empty while the vectors do not fit it
	Index              *content.Index // nil unless some node has attributes
}

// Facts returns those of the view.
func (v *View) Facts() Facts {
	return Facts{v.graph, v.lists, v.bothWays, v.hidden, v.subset.names, v.subset.tracked, v.subset.waiting, v.space, v.embedding.content.Index}
}

// Project returns the vectors of any nodes, whether or not they are tracked or served.
// It runs on the calling goroutine. Under NRP, a node that is newer than the last run has none.
func (v *View) Project(nodes []graph.Node) [][]float32 {
	return v.embedding.vectors(pool.Alone(), nodes, true)
}

// describeTo gives a new view what only queries need.
func (e *Engine) describeTo(v *View) {
	v.hidden, v.lists, v.bothWays = e.lists.HiddenSet(), e.lists.View(), e.bipartite.holds
	if e.space.lost == nil {
		v.space = e.space.current.ID
	}
}

// Analyze keeps what lists are made from current, also in an engine that is not asked for [Engine.Lists].
// It reports whether [Engine.View] has changed by that.
func (e *Engine) Analyze() (changed bool) {
	if e.View() == nil || !e.lists.Analyze() {
		return false
	}
	e.noteRanker()
	v := *e.View()
	v.lists = e.lists.View()
	e.view.Store(&v)
	return true
}

// WakeLists has a live engine that makes no lists answer queries for them from its next Step on, and asks for that.
// Any goroutine may call it.
func (e *Engine) WakeLists() {
	e.jobs.After(0, func() {
		e.lists.Wake()
		e.askForStep()
	})
}

// Hurry has a live engine ask for a Step, so that the open window closes. Any goroutine may call it.
func (e *Engine) Hurry() { e.jobs.After(0, e.askForStep) }

// Graph returns the graph after the events so far.
func (h *History) Graph() *graph.View {
	if e := h.engine; e.graph.Staged() > 0 || len(e.subset.renamed) > 0 {
		e.commit()
	}
	return h.engine.graph.View
}

// Project is [View.Project] for nodes of the last [History.Graph].
func (h *History) Project(nodes []graph.Node) [][]float32 {
	e := h.engine
	return e.content.View(e.graph.View).Vectors(e.workers, nodes, true, func(_ pool.Pool, nodes []graph.Node, _ bool) [][]float32 { return e.method.project(nodes) })
}
