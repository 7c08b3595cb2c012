// Package pipeline is the engine that the service and the offline commands share: it takes events a window
// at a time, and says which vectors moved. It knows nothing of where they come from or go to.
//
// [Engine.Step] is one window.
package pipeline

import (
	"time"

	"example.com/treeline/config"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// Options are what an engine needs beyond the settings.
type Options struct {
	// Subset is the ids to track, besides those of TRACK_MATCH.
	Subset []string
	// Live is for a service: edges keep their times for checkpoints, and NRP runs in the background.
	Live bool
}

// Engine keeps the vectors of one graph. One goroutine at a time may call it.
type Engine struct {
	cfg    *config.Config
	pool   pool.Pool
	graph  *graph.Graph
	subset *subset
	method method
	lists  *lists
	ready  chan struct{}

	steps  uint64
	faint  float64 // the length below which a vector is topped up
	window window
	// hasTarget says, by node, whether an Update has reported a target vector that still stands.
	hasTarget []bool
}

// New returns an engine with an empty graph.
func New(cfg *config.Config, options Options) *Engine {
	return newEngine(cfg, options, graph.New(graphOptions(cfg, options)))
}

func graphOptions(cfg *config.Config, options Options) graph.Options {
	ttl := (cfg.EdgeTTL + time.Millisecond - 1).Milliseconds()
	return graph.Options{Directed: cfg.Directed, Sum: cfg.Repeats == config.RepeatsSum, TTL: ttl, KeepTimes: options.Live}
}

func newEngine(cfg *config.Config, options Options, g *graph.Graph) *Engine {
	e := &Engine{cfg: cfg, pool: pool.New(cfg.Workers), graph: g, subset: newSubset(cfg, g, options.Subset), ready: make(chan struct{}, 1)}
	if cfg.Method == config.MethodNRP {
		e.method = newNRPMethod(e, options.Live)
	} else {
		e.method = newTreeMethod(e)
	}
	e.lists = newLists(e)
	return e
}

// Step closes a window, and brings the vectors up to date with the events applied since the last one.
func (e *Engine) Step() *Update {
	e.steps++
	e.absorb()
	e.reclaim()
	moved := e.method.settle(&e.window)
	e.lists.invalidate(&e.window, moved)
	update := e.report(moved)
	e.window = window{}
	return update
}

// absorb commits the staged events, and has the subset and the method follow the graph.
func (e *Engine) absorb() {
	stop := e.window.time("graph")
	delta := e.graph.Commit()
	e.window.note(e.graph, delta)
	reassigned := e.subset.follow(&e.window, delta)
	stop()
	e.method.follow(&e.window, delta, reassigned)
}

// reclaim forgets the nodes that have left, once they are a third of all. That renumbers the others and
// so costs a rebuild, which their departures have paid for.
func (e *Engine) reclaim() {
	if !e.wantsCompaction() || e.method.busy() {
		return
	}
	e.dropDepartedTargets()
	renumbered := e.graph.Compact()
	e.hasTarget = renumberTable(e.hasTarget, renumbered)
	e.window.renumber(renumbered)
	e.subset.renumber(renumbered)
	e.lists.renumber(renumbered)
	e.method.renumber(renumbered)
}

func (e *Engine) wantsCompaction() bool {
	const tolerated = 1024
	return e.graph.Len()-e.graph.Nodes() > max(tolerated, e.graph.Nodes()/2)
}

// renumberTable returns a table by node after graph.Compact.
func renumberTable[T any](table []T, renumbered []graph.Node) (kept []T) {
	for node, item := range table {
		if renumbered[node] >= 0 {
			kept = append(kept, item)
		}
	}
	return kept
}

// renumberNodes returns a list of nodes after graph.Compact, without those that were forgotten.
func renumberNodes(nodes, renumbered []graph.Node) (kept []graph.Node) {
	for _, node := range nodes {
		if renumbered[node] >= 0 {
			kept = append(kept, renumbered[node])
		}
	}
	return kept
}

// grown returns a table with zeros added up to the given length.
func grown[T any](table []T, length int) []T {
	return append(table, make([]T, max(0, length-len(table)))...)
}

// Ready fires when work in the background has finished, and a Step would report it.
func (e *Engine) Ready() <-chan struct{} { return e.ready }

// TrackTop tracks the n nodes of highest degree in the events applied so far.
func (e *Engine) TrackTop(n int) {
	e.absorb()
	for _, node := range topNodes(e.graph, n, e.graph.Degree) {
		e.subset.name(e.graph.Name(node), true)
	}
}

// AlignTo rotates all vectors onto those given by id, after a Step. It keeps every score, and reports
// false if none of the ids has a vector. Vectors and Targets must be read again afterwards.
func (e *Engine) AlignTo(published map[string][]float32) bool {
	return e.method.alignTo(func(node graph.Node) []float32 {
		if vector := published[e.graph.Name(node)]; len(vector) == e.cfg.Dim {
			return vector
		}
		return nil
	})
}
