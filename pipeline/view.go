package pipeline

import (
	"iter"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/recommend"
)

// View is an engine as one Step left it. Vectors and lists are computed from it when they are asked for, and any
// goroutine may ask, while the engine goes on.
type View struct {
	graph     *graph.View
	subset    membership
	embedding withContent
	targets   graph.Set // the nodes that have a target vector
	lists     *recommend.View
	hidden    map[string]bool
	bothWays  bool
	space     string
	workers   pool.Pool
}

// embedding is a method's part of a view.
type embedding interface {
	// has reports whether a node that has an edge has a vector yet.
	has(node graph.Node) bool
	hasTarget(node graph.Node) bool
	vectors(workers pool.Pool, nodes []graph.Node, quick bool) [][]float32
	target(node graph.Node) []float32
}

func (v *View) pool(urgent bool) pool.Pool {
	if urgent {
		return v.workers
	}
	return v.workers.At(pool.Active)
}

func (v *View) hasVector(node graph.Node) bool {
	return v.subset.served.Has(node) && v.embedding.has(node)
}

// find returns those of the ids' nodes that pass a test, and their places among the ids.
func (v *View) find(ids []string, test func(graph.Node) bool) (nodes []graph.Node, places []int) {
	for i, id := range ids {
		if node, found := v.graph.FindKnown(id); found && test(node) {
			nodes, places = append(nodes, node), append(places, i)
		}
	}
	return nodes, places
}

// Vectors returns the vector of each id, which is nil for one that has none or is not served. Those that are
// urgent go before other work, and take a short cut at hubs.
func (v *View) Vectors(ids []string, urgent bool) [][]float32 {
	nodes, places := v.find(ids, v.hasVector)
	return scatter(v.embedding.vectors(v.pool(urgent), nodes, urgent), places, len(ids))
}

func scatter(found [][]float32, places []int, length int) [][]float32 {
	vectors := make([][]float32, length)
	for i, vector := range found {
		vectors[places[i]] = vector
	}
	return vectors
}

// Targets is like Vectors. A vector times a target vector is the score of a link. They need PUBLISH_TARGETS.
func (v *View) Targets(ids []string, urgent bool) [][]float32 {
	nodes, places := v.find(ids, v.targets.Has)
	vectors := make([][]float32, len(ids))
	v.pool(urgent).Ranges(len(nodes), 128, func(_, from, to int) {
		for i := from; i < to; i++ {
			vectors[places[i]] = v.embedding.target(nodes[i])
		}
	})
	return vectors
}

// Standing reports whether a node is hidden, and whether its only edge leads to it, as anyone's stray click may.
func (v *View) Standing(id string) (hidden, unproven bool) {
	node, found := v.graph.Find(id)
	return v.hidden[id], found && len(v.graph.Arcs(graph.In, node).Heads) == 1 && len(v.graph.Arcs(graph.Out, node).Heads) == 0
}

// Lists returns the lists of those ids that are served.
func (v *View) Lists(ids []string) []List {
	if v.lists == nil {
		return nil
	}
	nodes, _ := v.find(ids, v.subset.served.Has)
	return v.lists.Lists(v.pool(false), graph.Distinct(nodes))
}

// MayHold reports whether an owner's list may still hold a node. The engine must make lists.
func (v *View) MayHold(owner, id string) bool { return v.lists.MayHold(owner, id) }

// IDs yields the nodes that have a vector.
func (v *View) IDs() iter.Seq[string] { return v.names(v.subset.served, v.embedding.has) }

// TargetIDs yields the nodes that have a target vector.
func (v *View) TargetIDs() iter.Seq[string] { return v.names(v.targets, v.graph.Has) }

// TrackedIDs yields the nodes that are tracked, whichever engine serves them.
func (v *View) TrackedIDs() iter.Seq[string] { return v.names(v.subset.tracked, v.graph.Knows) }

func (v *View) names(nodes graph.Set, test func(graph.Node) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for node := range nodes.All() {
			if test(node) && !yield(v.graph.Name(node)) {
				return
			}
		}
	}
}

// View returns that of the last Step, or nil. Any goroutine may call it.
func (e *Engine) View() *View { return e.view.Load() }

func (e *Engine) newView() *View {
	v := &View{graph: e.graph.View, subset: e.subset.frozen(), embedding: e.embedding(e.options.Targets), workers: e.workers}
	e.describeTo(v)
	return v
}

// Vectors yields, after a Step, every served node's vector.
func (e *Engine) Vectors() iter.Seq2[string, []float32] {
	return each(e.View().IDs(), e.View().Vectors)
}

// Targets yields, after a Step, the target vector of every node that has one, with or without PUBLISH_TARGETS.
func (e *Engine) Targets() iter.Seq2[string, []float32] {
	v := *e.View()
	v.embedding, v.targets = e.embedding(true), nil
	for node := range graph.Node(v.graph.Len()) {
		v.targets.Put(node, v.graph.Has(node) && v.embedding.hasTarget(node))
	}
	return each(v.TargetIDs(), v.Targets)
}

// each computes all vectors at once, since a large job is sorted by locality.
func each(ids iter.Seq[string], compute func([]string, bool) [][]float32) iter.Seq2[string, []float32] {
	list := slices.Collect(ids)
	vectors := compute(list, false)
	return func(yield func(string, []float32) bool) {
		for i, vector := range vectors {
			if !yield(list[i], vector) {
				return
			}
		}
	}
}
