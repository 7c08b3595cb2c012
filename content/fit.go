package content

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

const (
	// mostTerms, the most common, make a model of 3 MB at the usual lengths.
	mostTerms = 8192
	// A fit describes up to sampleNodes, from the attributes of up to poolNodes around them, or as many as have poolValues.
	sampleNodes, poolNodes, poolValues = 1 << 15, 1 << 17, 1 << 23
	// sampleArcs are followed from each, where the pool can hold every node.
	sampleArcs = 64
	powerSteps = 4
	// spareDims beyond the block's make the weakest of those converge sooner.
	spareDims = 16
)

// fitting is the making of a model. It reads only what never changes.
type fitting struct {
	Options
	graph     *graph.View
	space     string
	structure Structure
	anchor    *Model // whose frame the block is turned into; may be nil
}

// run takes the principal components of the sample's attributes, each mixed with its neighbours'. It then regresses
// both those and the rest of the vector on the node's own. So a term comes to stand for the places where it is found.
// The same graph gives the same model for any number of workers.
func (f *fitting) run() *Model {
	m := &Model{stored: stored{schema: newSchema(f.graph, f.Names), Space: f.space, Edges: f.graph.Edges()}}
	m.Nodes, _ = f.graph.AttributeSize()
	sample := sampleOf(f.graph, sampleNodes)
	room := min(poolNodes, poolValues/f.chooseTerms(m, sample))
	arcs, cols := sampleArcs, m.number()
	if m.Nodes > room {
		sample = sampleOf(f.graph, min(sampleNodes, room/6))
		arcs = min(sampleArcs, room/max(1, len(sample)))
	}
	sample, own, x, mixed := f.read(m, sample, arcs)

	components := f.components(x, mixed, cols)
	targets := dense.NormalizeRows(mixed.times(f.Workers, dense.NormalizeRows(centre(x.times(f.Workers, components)))))
	m.block = ridge(f.Workers, x.pick(own), cols, targets)
	if f.anchor != nil {
		f.turn(m, sample)
	}
	f.fitStructure(m, sample, x, own, cols)
	m, _ = parseModel(m.encode(), f.StructureDim, f.Dim, f.Names) // it has just been made
	return m
}

// chooseTerms leaves out those that only one node has, such as titles. It returns about how many features a node has.
func (f *fitting) chooseTerms(m *Model, sample []graph.Node) (each int) {
	counts, values := map[uint64]int{}, 0
	var r reading
	for _, node := range sample {
		m.read(&r, f.graph.Attributes(node))
		for _, term := range r.terms {
			counts[term.hash]++
		}
		values += len(r.terms) + len(r.values)
	}
	maps.DeleteFunc(counts, func(_ uint64, count int) bool { return count < 2 })
	m.Terms = slices.SortedFunc(maps.Keys(counts), func(a, b uint64) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	m.Terms = m.Terms[:min(len(m.Terms), mostTerms)]
	for _, hash := range m.Terms {
		m.Rarities = append(m.Rarities, rarity(counts[hash], len(sample)))
	}
	return 1 + values/max(1, len(sample))
}

// read returns those of a sample that have features, with their rows in x, which has those of the whole pool.
// Each has a row in mixed, of shares of the pool that add up to 1.
func (f *fitting) read(m *Model, sample []graph.Node, arcs int) (kept []graph.Node, own []int32, x, mixed *sparse) {
	x, mixed = new(sparse), new(sparse)
	var s scratch
	rows := make([]int32, f.graph.Len()) // by node: one more than its row, or -1 if it has no features
	rowOf := func(node graph.Node) int32 {
		if rows[node] == 0 {
			before := len(x.index)
			m.appendFeatures(&x.features, &s.reading, f.graph.Attributes(node))
			if rows[node] = -1; len(x.index) > before {
				x.endRow()
				rows[node] = int32(len(x.ends))
			}
		}
		return rows[node] - 1
	}
	for _, node := range sample {
		if rowOf(node) < 0 {
			continue
		}
		kept, own = append(kept, node), append(own, rowOf(node))
		s.mix(f.graph, node, max(2, arcs/4), arcs*3/4)
		first, sum := len(mixed.index), float32(0)
		for i, other := range s.nodes {
			if row := rowOf(other); row >= 0 {
				mixed.index, mixed.values, sum = append(mixed.index, row), append(mixed.values, s.shares[i]), sum+s.shares[i]
			}
		}
		dense.Scale(mixed.values[first:], 1/sum)
		mixed.endRow()
	}
	return kept, own, x, mixed
}

// components returns the leading principal directions of mixed·x, by subspace iteration.
func (f *fitting) components(x, mixed *sparse, cols int) kernel.Matrix {
	w, random := f.Workers, rand.New(rand.NewPCG(1, 2))
	q := kernel.NewMatrix(cols, f.Dim+spareDims)
	for _, row := range dense.Rows(q)[1:] {
		for j := range row {
			row[j] = float32(random.NormFloat64())
		}
	}
	xt, spread := x.transposed(cols), mixed.transposed(len(x.ends))
	image := func() kernel.Matrix { return centre(mixed.times(w, x.times(w, q))) }
	for range powerSteps {
		q = xt.times(w, spread.times(w, image()))
		clear(q.Row(0)) // the constant
		q = dense.Orthonormal(w, q)
	}
	z := image()
	return dense.Mul(w, q, dense.NewSpectrum(dense.Cross(w, z, z)).Scaled(f.Dim, 0))
}

// turn rotates the block so that the sample's attributes come out as near as they can to where the anchor puts them.
func (f *fitting) turn(m *Model, sample []graph.Node) {
	from, onto := kernel.NewMatrix(len(sample), f.Dim), kernel.NewMatrix(len(sample), f.Dim)
	var s scratch
	for i, node := range sample {
		copy(from.Row(i), s.predict(m, m.block, f.graph.Attributes(node)))
		copy(onto.Row(i), s.predict(f.anchor, f.anchor.block, f.graph.Attributes(node)))
	}
	if rotation, ok := dense.Procrustes(f.Workers, from, onto); ok {
		m.block = dense.Mul(f.Workers, m.block, rotation)
	}
}

// fitStructure learns what stands in for the other blocks while a node has no edge.
func (f *fitting) fitStructure(m *Model, sample []graph.Node, x *sparse, own []int32, cols int) {
	var nodes []graph.Node
	var rows []int32
	for i, node := range sample {
		if f.graph.Has(node) {
			nodes, rows = append(nodes, node), append(rows, own[i])
		}
	}
	vectors, lengths := dense.FromRows(f.structure(f.Workers, nodes, true), f.StructureDim), 0.0
	for _, vector := range dense.Rows(vectors) {
		lengths += dense.Norm(vector)
	}
	m.Length = cmp.Or(float32(lengths/float64(max(1, len(nodes)))), 1)
	m.structure = ridge(f.Workers, x.pick(rows), cols, dense.NormalizeRows(vectors))
}
