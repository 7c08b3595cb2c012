// Package pipeline is the engine that the service and the offline commands share: it takes events a window
// at a time, and says which vectors moved. It knows nothing of where they come from or go to.
//
// [Engine.Step] is one window.
package pipeline

import (
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/graph"
	"example.com/treeline/recommend"
	"example.com/treeline/space"
)

// Engine keeps the vectors of one graph. One goroutine at a time may call it.
type Engine struct {
	options   Options
	graph     *graph.Graph
	subset    *subset
	bipartite bipartite
	space     *spaceKeeper
	method    method
	lists     *recommend.Lists
	ready     chan struct{}

	trackUse, listUse patternUse

	steps, covers uint64
	window        window
	reported      *space.Space      // by the last Update
	ranker        *recommend.Ranker // the one in the space
	rankerBytes   []byte
	// hasTarget says, by node, whether an Update has reported a target vector that still stands.
	hasTarget []bool
}

// New returns an engine with an empty graph, in a new space.
func New(options Options) *Engine {
	options = options.spread()
	return newEngine(options, graph.New(options.Graph))
}

func newEngine(options Options, g *graph.Graph) *Engine {
	e := &Engine{
		options:  options,
		graph:    g,
		subset:   newSubset(g, options.Subset, options.Match, options.MaxTracked),
		space:    &spaceKeeper{fit: 1},
		lists:    recommend.New(g, options.Lists),
		ready:    make(chan struct{}, 1),
		trackUse: newPatternUse(options.Match),
		listUse:  newPatternUse(options.Lists.Match),
	}
	e.startMethod()
	return e
}

func (e *Engine) startMethod() {
	options := e.options
	e.space.current = space.New(options.SpaceSettings())
	if options.Method == config.MethodNRP {
		e.method = newNRPMethod(e.graph, e.subset, e.space, &options, e.wake)
	} else {
		e.method = newTreeMethod(e.graph, e.subset, e.space, &options, e.wake)
	}
}

// Reshape sets LOCAL_DIM and RMAX before the first Step, for a member that has loaded its graph before it could ask
// which space is published.
func (e *Engine) Reshape(localDim int, rmax float64) {
	e.options.LocalDim, e.options.Push.RMax = localDim, rmax
	e.options = e.options.spread()
	e.startMethod()
}

// Step closes a window. It brings up to date the vectors of the landmarks, and of the nodes whose own edges changed
// since the last one. [Engine.Sweep] renews the others.
func (e *Engine) Step() *Update {
	e.steps++
	e.commit()
	defer e.lists.PauseFit()()
	e.compact()
	e.bipartite.decide(e.graph)
	e.window.step, e.window.bothWays = e.steps, e.bipartite.holds
	moved := e.method.refresh(&e.window)
	e.space.erase(e.method.busy())
	e.covers, e.space.foreign = moved.covers, false
	corrected := e.updateLists()
	update := e.report(moved)
	update.Lists = corrected
	return update
}

// commit makes the staged events part of the graph, and has the subset and the method follow.
func (e *Engine) commit() {
	defer e.lists.PauseFit()()
	stop := e.window.time("graph")
	delta := e.graph.Commit()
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
	if !needsCompaction(e.graph) || e.method.busy() {
		return
	}
	e.dropDepartedTargets()
	renumbered := e.graph.Compact()
	e.hasTarget = graph.RenumberTable(e.hasTarget, renumbered)
	e.bipartite.through = graph.RenumberTable(e.bipartite.through, renumbered)
	e.window.renumber(renumbered)
	e.subset.renumber(renumbered)
	e.lists.Renumber(renumbered)
	e.method.renumber(renumbered)
}

func needsCompaction(g *graph.Graph) bool {
	const tolerated = 1024
	return g.Len()-g.Nodes() > max(tolerated, g.Nodes()/2)
}

// Ready fires when work in the background has finished, and a Step would report it.
func (e *Engine) Ready() <-chan struct{} { return e.ready }

func (e *Engine) wake() {
	select {
	case e.ready <- struct{}{}:
	default:
	}
}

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
		e.space.erase(e.method.busy())
	}
}
