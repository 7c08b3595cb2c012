// Package pipeline is the engine that the service and the offline commands share: it takes events a window
// at a time, and says which vectors moved. It knows nothing of where they come from or go to.
//
// [Engine.Step] is one window.
package pipeline

import (
	"example.com/treeline/config"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/topk"
	"example.com/treeline/recommend"
)

// Engine keeps the vectors of one graph. One goroutine at a time may call it.
type Engine struct {
	options Options
	graph   *graph.Graph
	subset  *subset
	method  method
	lists   *recommend.Lists
	ready   chan struct{}

	steps   uint64
	minNorm float64 // the length below which a vector gets the hash fallback
	window  window
	// hasTarget says, by node, whether an Update has reported a target vector that still stands.
	hasTarget []bool
}

// New returns an engine with an empty graph.
func New(options Options) *Engine {
	options = options.spread()
	return newEngine(options, graph.New(options.Graph))
}

func newEngine(options Options, g *graph.Graph) *Engine {
	e := &Engine{
		options: options,
		graph:   g,
		subset:  newSubset(g, options.Subset, options.Match, options.MaxTracked),
		lists:   recommend.New(g, options.Lists),
		ready:   make(chan struct{}, 1),
	}
	if options.Method == config.MethodNRP {
		e.method = newNRPMethod(g, e.subset, options.NRP, options.Live, e.ready)
	} else {
		e.method = newTreeMethod(g, e.subset, options.Push, options.Tree)
	}
	return e
}

// Step closes a window, and brings the vectors up to date with the events applied since the last one.
func (e *Engine) Step() *Update {
	e.steps++
	e.commit()
	e.compact()
	moved := e.method.refresh(&e.window, e.steps)
	update := e.report(moved)
	e.window = window{}
	return update
}

// commit makes the staged events part of the graph, and has the subset and the method follow.
func (e *Engine) commit() {
	stop := e.window.time("graph")
	delta := e.graph.Commit()
	e.window.note(e.graph, delta)
	reassigned := e.subset.follow(&e.window, delta)
	stop()
	e.method.follow(&e.window, delta, reassigned)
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

// TrackTop tracks the n nodes of highest degree in the events applied so far.
func (e *Engine) TrackTop(n int) {
	e.commit()
	best := topk.New[graph.Node, int](n)
	for node := range graph.Node(e.graph.Len()) {
		if e.graph.Has(node) {
			best.Add(node, e.graph.Degree(node))
		}
	}
	for _, node := range best.Keys() {
		e.subset.name(e.graph.Name(node), true)
	}
}

// AlignTo rotates all vectors onto those given by id, after a Step. It keeps every score, and reports
// false if none of the ids has a vector. Vectors and Targets must be read again afterwards.
func (e *Engine) AlignTo(published map[string][]float32) bool {
	return e.method.alignTo(func(node graph.Node) []float32 {
		if vector := published[e.graph.Name(node)]; len(vector) == e.options.Dim {
			return vector
		}
		return nil
	})
}
