package pipeline

import (
	"slices"

	"example.com/treeline/content"
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// refreshContent follows the method's refresh, and names the vectors that attributes have moved.
func (e *Engine) refreshContent() []graph.Node {
	k, movedAll := e.space, false
	k.current, movedAll = e.content.Refresh(content.Window{
		Graph: e.graph.View, Structure: e.structure, Space: k.current, Leads: k.role == Leader, BothWays: e.bipartite.holds,
		Early: e.options.history && k.pinned && !k.isPastSaved(), Indexed: e.options.Live || !e.lists.IsAsleep(),
	})
	if movedAll {
		return slices.Collect(e.subset.served.All())
	}
	return e.window.restated
}

// structure takes the method's part of a view only when a fit asks for it.
func (e *Engine) structure() content.Structure { return e.method.embedding(false).vectors }

// withContent adds the attribute block to a method's vectors, and gives a node with no edge one.
type withContent struct {
	embedding
	content *content.View
	graph   *graph.View
}

func (e withContent) has(node graph.Node) bool {
	if e.graph.Has(node) {
		return e.embedding.has(node)
	}
	return e.content.Stands(node)
}

func (e withContent) vectors(workers pool.Pool, nodes []graph.Node, quick bool) [][]float32 {
	return e.content.Vectors(workers, nodes, quick, e.embedding.vectors)
}

func (e withContent) target(node graph.Node) []float32 {
	return e.content.Padded(e.embedding.target(node))
}

func (e *Engine) embedding(targets bool) withContent {
	return withContent{e.method.embedding(targets), e.content.View(e.graph.View), e.graph.View}
}

// noteAttributes hears of a commit, and of the nodes for which an attribute that counts has changed.
func (w *window) noteAttributes(before *graph.View, delta *graph.Delta, changed []graph.Node, inVectors bool) {
	w.open, w.described = w.open || len(delta.Redescribed) > 0, append(w.described, delta.Redescribed...)
	for _, node := range changed {
		if before.Attributes(node) == "" {
			w.arrived = append(w.arrived, node)
		}
		if inVectors {
			w.restated = append(w.restated, node)
			w.changed.nodes.Add(node)
		}
	}
}
