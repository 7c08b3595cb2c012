// Package pipeline is the engine that the service and the offline commands share: it takes events a window
// at a time, and says which vectors moved. It knows nothing of where they come from or go to.
//
// [Engine.Step] is one window, and leaves a [View], from which any goroutine may compute vectors and lists.
package pipeline

import (
	"strings"
	"sync/atomic"

	"example.com/treeline/config"
	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/recommend"
	"example.com/treeline/space"
)

// Engine follows one graph. One goroutine at a time may call it.
type Engine struct {
	*shared
	options   Options
	bipartite bipartite
	method    method
	lists     *recommend.Lists
	content   *content.Tracker
	view      atomic.Pointer[View]

	trackUse, listUse patternUse

	steps, covers uint64
	window        window
	reported      *space.Space      // by the last Update
	ranker        *recommend.Ranker // the one in the space
	rankerBytes   []byte
	hasTarget     graph.Set // an Update has reported a target vector for these, which still stands
}

// New returns an engine with an empty graph, in a new space.
func New(options Options) *Engine {
	return newEngine(options, graph.New)
}

func newEngine(options Options, newGraph func(graph.Options) *graph.Graph) *Engine {
	s := &shared{space: &spaceKeeper{fit: 1}, workers: pool.New(options.Workers)}
	if options.Live {
		s.jobs = pool.NewJobs()
	}
	options = options.spread(s)
	s.graph = newGraph(options.Graph)
	s.subset = newSubset(s.graph, options.Subset, options.Match, options.MaxTracked)
	e := &Engine{
		shared: s, options: options, lists: recommend.New(s.graph.View, options.Lists),
		trackUse: newPatternUse(options.Match), listUse: newPatternUse(options.Lists.Match),
	}
	e.content = &content.Tracker{Options: content.Options{
		Dim: options.AttributeDim, StructureDim: options.structureDim(), Names: options.Attributes, Workers: s.workers, Jobs: s.jobs, Wake: s.askForStep,
	}}
	s.subset.stands = e.content.Stands
	e.startMethod()
	return e
}

func (e *Engine) startMethod() {
	options := e.options
	e.space.current = space.New(options.SpaceSettings())
	if options.Method == config.MethodNRP {
		e.method = &nrpMethod{shared: e.shared, options: options.NRP}
	} else {
		e.method = newTreeMethod(e.shared, &options)
	}
}

// Reshape sets LOCAL_DIM and RMAX before the first Step, for a member that has loaded its graph before it could ask
// which space is published.
func (e *Engine) Reshape(localDim int, rmax float64) {
	e.options.LocalDim, e.options.Push.RMax = localDim, rmax
	e.options = e.options.spread(e.shared)
	e.startMethod()
}

// Step closes a window. It says whose vectors are due: the landmarks', and those of the nodes whose own edges changed
// since the last one. [Engine.Sweep] names the others.
func (e *Engine) Step() *Update {
	e.jobs.Finish()
	e.steps, e.stepDue = e.steps+1, false
	e.commit()
	e.compact()
	e.bipartite.decide(e.graph)
	e.window.close(e.steps, e.bipartite.holds)
	e.space.followClock(e.graph.Time())
	moved := e.method.refresh(&e.window)
	moved.nodes = append(moved.nodes, e.refreshContent()...)
	e.space.erase(e.method.holdsSpace())
	e.covers, e.space.foreign = moved.covers, false
	moved.nodes = append(moved.nodes, e.hiddenOrBack()...)
	corrected := e.updateLists()
	update := e.report(e.newView(), moved)
	update.Lists = corrected
	return update
}

// Baseline has the next Update count as touched only what changes from now on.
func (e *Engine) Baseline() {
	e.commit()
	e.window.changed = changes{}
}

// commit makes the staged events part of the graph, and has the subset and the method follow.
func (e *Engine) commit() {
	stop := e.window.time("graph")
	before := e.graph.View
	delta := e.graph.Commit()
	e.window.noteAttributes(before, delta, e.content.Follow(before, e.graph.View, delta), e.options.AttributeDim > 0)
	change := e.subset.follow(&e.window, delta)
	e.window.note(e.graph, delta)
	e.bipartite.follow(e.graph, delta)
	e.trackUse.follow(e.graph, change)
	e.listUse.follow(e.graph, change)
	stop()
	e.method.follow(&e.window, delta, change)
}

// compact forgets the nodes that have left, once they are a third of all. That renumbers the others and
// so costs a rebuild, which is rare enough to add little to the cost of each departure.
func (e *Engine) compact() {
	const tolerated = 1024
	if nodes := e.graph.Known(); e.graph.Len()-nodes <= max(tolerated, nodes/2) {
		return
	}
	e.dropDepartedTargets()
	before := e.graph.View
	renumbered := e.graph.Compact()
	e.hasTarget = e.hasTarget.Renumbered(renumbered)
	e.bipartite.through = graph.RenumberTable(e.bipartite.through, renumbered)
	e.window.renumber(before, renumbered)
	e.subset.renumber(renumbered)
	e.lists.Renumber(renumbered)
	e.content.Renumber()
	e.method.renumber(renumbered)
}

// Ready fires when a live engine's work in the background has brought something: StepDue or Lists will tell.
func (e *Engine) Ready() <-chan struct{} { return e.jobs.Ready() }

// StepDue reports whether a Step would have something to report, although no event has come.
func (e *Engine) StepDue() bool {
	e.jobs.Finish()
	return e.stepDue
}

// Workers returns the engine's pool.
func (e *Engine) Workers() pool.Pool { return e.workers }

// SetShare limits the engine, from the next Step on, to serving the tracked nodes whose ids pass a test, or with nil
// to all of them. A node that it ceases to serve is not reported as removed: it is another engine's now.
func (e *Engine) SetShare(serves func(id string) bool) { e.subset.setShare(&e.window, serves) }

// Unlist takes an id out of Options.Subset, and reports whether it did: a command about the id stands.
func (e *Engine) Unlist(id string) bool {
	_, commanded := e.subset.overrides[id]
	if !commanded {
		e.subset.forget(id)
	}
	return !commanded
}

// forget drops an id from the subset, and with the next Step from the space. The graph drops its edges.
func (e *Engine) forget(id string) {
	const mostWaiting = 1 << 16
	id = strings.Clone(id)
	e.subset.forget(id)
	e.lists.SetHidden(id, false)
	e.space.forget(id)
	if len(e.space.erased)%mostWaiting == 0 {
		e.space.erase(e.method.holdsSpace())
	}
}
