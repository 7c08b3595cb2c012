// Package local makes the local block of a vector: a random projection of the node's neighbourhood, after FastRP
// (Chen, Sultan, Tian, Chen and Skiena). A factorization says which region a node is in, and this says who is next to it.
//
// R(v) is a vector of ±1 that a hash of v's id gives. With sums over the edges of u, in both directions and by weight,
//
//	A(u) = unit(Σ R(v)),  B(u) = unit(Σ A(v)/√degree(v)),  C(u) = unit(Σ B(v)/√degree(v)),
//
// and the block is unit(B + C). Nothing is fitted, so it needs no rotation, and the same graph gives the same block
// everywhere. Results do not depend on the number of workers.
package local

import (
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Table holds A and B of every node, with a byte for each value. A depends only on a node's own edges, and so is
// always current. B is renewed when those change, and otherwise by Renew.
type Table struct {
	graph          *graph.Graph
	dim, hubDegree int
	pool           pool.Pool
	scratch        []*Scratch // by worker

	a, b    kernel.Int8Matrix
	damping []float32 // by node: 1/√degree
	hubs    map[graph.Node]*hub
}

// batch nodes are one task of a worker.
const batch = 256

// Options shape a table.
type Options struct {
	Dim int // the length of a block
	// A node with more edges than HubDegree is a hub. A change to it costs no sum over them, at a small loss of exactness.
	HubDegree int
	Workers   int
}

// New returns the table of the committed graph.
func New(g *graph.Graph, options Options) *Table {
	dim := options.Dim
	t := &Table{
		graph: g, dim: dim, hubDegree: options.HubDegree, pool: pool.New(options.Workers), hubs: map[graph.Node]*hub{},
		a: kernel.NewInt8Matrix(g.Len(), dim), b: kernel.NewInt8Matrix(g.Len(), dim), damping: make([]float32, g.Len()),
	}
	for range t.pool {
		t.scratch = append(t.scratch, t.NewScratch())
	}
	nodes := make([]graph.Node, g.Len())
	for i := range nodes {
		nodes[i] = graph.Node(i)
		t.noteHub(nodes[i])
	}
	// B's memory holds R meanwhile, so that each id is hashed once and not for each of its edges.
	t.each(nodes, func(_ *Scratch, node graph.Node) { hashInto(t.b.Row(int(node))[:dim], g.Name(node)) })
	t.each(nodes, func(s *Scratch, node graph.Node) { s.renewA(node, t.b.Gather) })
	t.Renew(nodes)
	return t
}

// Update follows a commit that needs no rebuild: it renews A and B of the nodes whose edges changed.
func (t *Table) Update(delta *graph.Delta) {
	t.a.Grow(t.graph.Len())
	t.b.Grow(t.graph.Len())
	t.damping = graph.GrowTable(t.damping, t.graph)
	t.followHubs(delta)
	nodes := slices.Compact(slices.Sorted(slices.Values(delta.Nodes)))
	nodes = slices.DeleteFunc(nodes, t.keepsSums)
	for _, node := range nodes {
		t.noteHub(node)
	}
	t.each(nodes, func(s *Scratch, node graph.Node) { s.renewA(node, s.gatherHashes) })
	t.Renew(nodes)
}

// Renew brings B of some distinct nodes up to date with their neighbours' edges.
func (t *Table) Renew(nodes []graph.Node) {
	t.each(nodes, func(s *Scratch, node graph.Node) { t.store(t.b, node, s.dampedSum(node, t.a)) })
	hubs := slices.DeleteFunc(slices.Clone(nodes), func(node graph.Node) bool { return t.hubs[node] == nil })
	t.pool.For(len(hubs), func(worker, i int) {
		t.hubs[hubs[i]].c = slices.Clone(t.scratch[worker].dampedSum(hubs[i], t.b))
	})
}

// RenewAround renews all that the blocks of some nodes read, except at hubs and from them.
func (t *Table) RenewAround(nodes []graph.Node) {
	var around []graph.Node
	for _, node := range nodes {
		if around = append(around, node); t.hubs[node] == nil {
			t.scratch[0].sumOverEdges(node, func(_ []float32, heads []graph.Node, _ []float32) { around = append(around, heads...) })
		}
	}
	slices.Sort(around)
	t.Renew(slices.DeleteFunc(slices.Compact(around), func(node graph.Node) bool { return t.hubs[node] != nil }))
}

func (t *Table) each(nodes []graph.Node, task func(*Scratch, graph.Node)) {
	t.pool.Ranges(len(nodes), batch, func(worker, from, to int) {
		for _, node := range nodes[from:to] {
			task(t.scratch[worker], node)
		}
	})
}

// Bytes returns the memory that a table takes for each node.
func Bytes(dim int) int { return 2*kernel.Pad(dim) + 4 }

// Block sets block to that of a node, at the given length. It only reads the table, and costs a sum over the node's
// edges. With quick, a hub takes that sum from when it was last renewed in full.
func (s *Scratch) Block(block []float32, node graph.Node, length float64, quick bool) {
	t := s.table
	if h := t.hubs[node]; quick && h != nil {
		copy(block, h.c)
	} else {
		copy(block, s.dampedSum(node, t.b))
	}
	setLength(block, 1)
	clear(s.sum)
	t.b.Gather(s.sum, []int32{node}, []float32{1})
	setLength(s.sum, 1)
	for j := range block {
		block[j] += s.sum[j]
	}
	if !setLength(block, length) { // few values may cancel
		copy(block, s.hash(node))
		setLength(block, length)
	}
}
