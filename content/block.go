package content

import (
	"math"
	"slices"
	"sync"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// nearArcs and farArcs bound the cost of a block at a few microseconds.
const nearArcs, farArcs = 256, 128

// table holds what one model makes of each node's own attributes, at length 1 and with a byte for each value. It
// follows the engine under a short lock, so an old view may give a block that is newer than itself.
type table struct {
	model *Model
	mu    sync.RWMutex
	own   kernel.Int8Matrix
}

var idleScratch = sync.Pool{New: func() any { return new(scratch) }}

func newTable(g *graph.View, model *Model, workers pool.Pool) *table {
	t := &table{model: model, own: kernel.NewInt8Matrix(g.Len(), model.block.Cols)}
	t.renew(g, slices.Collect(g.Described().All()), workers)
	return t
}

// renew must hear of every commit, with the nodes whose attributes it changed.
func (t *table) renew(g *graph.View, nodes []graph.Node, workers pool.Pool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.own.Grow(g.Len())
	workers.Ranges(len(nodes), 512, func(_, from, to int) {
		s := idleScratch.Get().(*scratch)
		defer idleScratch.Put(s)
		for _, node := range nodes[from:to] {
			row := t.own.Row(int(node))
			for j, x := range dense.Normalize(s.predict(t.model, t.model.block, g.Attributes(node))) {
				row[j] = int8(math.RoundToEven(float64(x) * math.MaxInt8))
			}
		}
	})
}

// Structure gives the blocks that come from the edges, for nodes that have one. It may leave room behind each.
type Structure func(workers pool.Pool, nodes []graph.Node, quick bool) [][]float32

// View is a tracker as one window left it. Any goroutine may call it.
type View struct {
	Index   *Index // nil unless some node has attributes, and an index is wanted
	options *Options
	graph   *graph.View
	table   *table // nil until some node has attributes, and without ATTRIBUTE_DIM
}

// Stands reports whether a node has a vector even without an edge.
func (v *View) Stands(node graph.Node) bool { return v.table != nil && v.options.Stands(v.graph, node) }

// Vectors returns the whole vector of each node, or nil where it has none.
func (v *View) Vectors(workers pool.Pool, nodes []graph.Node, quick bool, structure Structure) [][]float32 {
	lacksEdge := func(node graph.Node) bool { return !v.graph.Has(node) }
	var vectors [][]float32
	if slices.ContainsFunc(nodes, lacksEdge) {
		linked := structure(workers, slices.DeleteFunc(slices.Clone(nodes), lacksEdge), quick)
		vectors = make([][]float32, len(nodes))
		for i, node := range nodes {
			if !lacksEdge(node) {
				vectors[i], linked = linked[0], linked[1:]
			}
		}
	} else {
		vectors = structure(workers, nodes, quick)
	}
	if v.options.Dim == 0 {
		return vectors
	}
	workers.Ranges(len(nodes), 128, func(_, from, to int) {
		s := idleScratch.Get().(*scratch)
		defer idleScratch.Put(s)
		for i := from; i < to; i++ {
			if vectors[i] != nil {
				vectors[i] = v.extend(s, vectors[i], nodes[i])
			} else if lacksEdge(nodes[i]) && v.Stands(nodes[i]) {
				vectors[i] = v.guess(s, nodes[i])
			}
		}
	})
	return vectors
}

// Padded returns a target vector with zeros for its attribute block, so that the score of a link goes by the edges.
func (v *View) Padded(target []float32) []float32 {
	return append(slices.Clip(target), make([]float32, v.options.Dim)...)
}

// extend appends the block, as long as all before it, so that attributes and edges count alike in a cosine.
func (v *View) extend(s *scratch, vector []float32, node graph.Node) []float32 {
	s.sum.Reset(1, v.options.Dim)
	block := s.sum.Row(0)
	if t := v.table; t != nil {
		s.mix(v.graph, node, nearArcs, farArcs)
		t.mu.RLock()
		t.own.Gather(block, s.nodes, s.shares)
		t.mu.RUnlock()
		dense.Scale(dense.Normalize(block), float32(dense.Norm(vector)))
	}
	return append(vector, block...)
}

// guess returns the vector that nodes with the same attributes usually have.
func (v *View) guess(s *scratch, node graph.Node) []float32 {
	m, set := v.table.model, v.graph.Attributes(node)
	vector := append(make([]float32, 0, m.structure.Cols+m.block.Cols), s.predict(m, m.structure, set)...)
	vector = append(vector, dense.Normalize(s.predict(m, m.block, set))...)
	if dense.Norm(vector) == 0 { // the model knows none of them, and a vector needs a direction
		const faint = 1e-3
		for _, term := range append(s.terms, hashed{hash: uint64(len(s.terms))}) {
			vector[len(vector)-1-int(term.hash%uint64(m.block.Cols))] += faint
		}
	}
	dense.Scale(vector, m.Length)
	return vector
}
