// Package local makes the local block of a vector: a random projection of the node's neighbourhood, after FastRP
// (Chen, Sultan, Tian, Chen and Skiena). A factorization says which region a node is in, and this says who is next to it.
//
// R(v) is a vector of ±1 that a hash of v's id gives. With sums over the edges of u, in both directions and by weight,
//
//	A(u) = unit(Σ R(v)),  B(u) = unit(Σ A(v)/√degree(v)),  C(u) = unit(Σ B(v)/√degree(v)),
//
// and the block is unit(B + C). Nothing is fitted, so the same graph gives the same block everywhere.
// Results do not depend on the number of workers.
package local

import (
	"math"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Options shape a table.
type Options struct {
	Dim int // the length of a block
	// A node with more edges than HubDegree is a hub. A change to it costs no sum over them, at a small loss of exactness.
	HubDegree int
}

// Table holds A and B of every node, with a byte for each value. A depends only on a node's own edges, and so is
// always current. B is renewed when those change, and otherwise by Renew. It is safe for concurrent use.
type Table struct {
	options Options
	idle    sync.Pool // of scratch

	writing sync.Mutex // guards what readers do not see
	view    *graph.View
	a       kernel.Int8Matrix
	seeds   []uint64 // by node: the hash of its id, which R is drawn from

	// A writer computes these aside, and locks only to put a batch of them in.
	shared sync.RWMutex
	b      kernel.Int8Matrix
	hubs   map[graph.Node]*hub
}

// batch nodes are one task of a worker.
const batch = 256

// New returns the table of a graph.
func New(view *graph.View, options Options, workers pool.Pool) *Table {
	t := &Table{
		options: options, view: view, hubs: map[graph.Node]*hub{},
		a: newRows(view.Len(), options.Dim), b: newRows(view.Len(), options.Dim),
	}
	nodes := dense.Indexes(view.Len())
	t.addSeeds(workers)
	t.inBatches(nodes, workers, t.renewA)
	t.renewB(nodes, workers)
	return t
}

// addSeeds hashes the ids of new nodes.
func (t *Table) addSeeds(workers pool.Pool) {
	first := len(t.seeds)
	t.seeds = append(t.seeds, make([]uint64, t.view.Len()-first)...)
	workers.Ranges(len(t.seeds)-first, 16*batch, func(_, from, to int) {
		for node := first + from; node < first+to; node++ {
			t.seeds[node] = xxhash.Sum64String(t.view.Name(graph.Node(node)))
		}
	})
}

// Bytes returns the memory that a table takes for each node.
func Bytes(dim int) int { return 2*rowBytes(dim) + 8 }

// Update follows a commit that needs no rebuild: it renews A and B of the nodes whose edges changed.
func (t *Table) Update(view *graph.View, delta *graph.Delta, workers pool.Pool) {
	t.writing.Lock()
	defer t.writing.Unlock()
	t.view = view
	t.a.Grow(view.Len())
	t.addSeeds(workers)
	t.shared.Lock()
	t.b.Grow(view.Len())
	t.shared.Unlock()

	t.followHubs(delta)
	t.followC(delta, false)
	nodes := slices.DeleteFunc(graph.Distinct(slices.Clone(delta.Nodes)), t.keepsSums)
	t.inBatches(nodes, workers, t.renewA)
	t.renewB(nodes, workers)
	t.followC(delta, true)
}

// Renew brings B of some distinct nodes up to date with their neighbours' edges, as of the last Update.
func (t *Table) Renew(nodes []graph.Node, workers pool.Pool) {
	t.writing.Lock()
	defer t.writing.Unlock()
	t.renewB(nodes, workers)
}

// RenewAround renews all that the blocks of some nodes read, except at hubs and from them.
func (t *Table) RenewAround(nodes []graph.Node, workers pool.Pool) {
	t.writing.Lock()
	defer t.writing.Unlock()
	s := t.borrow(t.view)
	defer t.release(s)
	var around []graph.Node
	for _, node := range nodes {
		around = append(around, node)
		if !t.isHub(node) {
			s.sumOverEdges(node, func(_ []float32, heads []graph.Node, _ []float32) { around = append(around, heads...) })
		}
	}
	t.renewB(slices.DeleteFunc(graph.Distinct(around), t.isHub), workers)
}

func (t *Table) inBatches(nodes []graph.Node, workers pool.Pool, task func(*scratch, []graph.Node)) {
	workers.Ranges(len(nodes), batch, func(_, from, to int) {
		s := t.borrow(t.view)
		defer t.release(s)
		t.view.PrefetchArcs(graph.Out, nodes[from:to])
		task(s, nodes[from:to])
	})
}

// renewA sums R over the edges of a batch of nodes. It counts a degree as (Σw)²/Σw², so that an
// edge of next to no weight changes nothing.
func (t *Table) renewA(s *scratch, nodes []graph.Node) {
	var hubs [batch]*hub
	for i, node := range nodes {
		var total, squares float64
		largest := s.sumOverEdges(node, func(sum []float32, heads []graph.Node, weights []float32) {
			for _, weight := range weights {
				total, squares = total+float64(weight), squares+float64(weight*weight)
			}
			s.gatherR(sum, heads, weights, t.seeds)
		})
		*damping(t.a, node) = float32(math.Sqrt(squares) / max(1, total))
		if t.view.Degree(node) > t.options.HubDegree {
			hubs[i] = &hub{sumR: slices.Clone(s.result()), largest: largest, total: total}
		}
		round(t.a.Row(int(node)), s.result())
	}
	t.shared.Lock()
	defer t.shared.Unlock()
	for i, node := range nodes {
		if hubs[i] != nil {
			t.hubs[node] = hubs[i]
		} else {
			delete(t.hubs, node)
		}
	}
}

func (t *Table) renewB(nodes []graph.Node, workers pool.Pool) {
	var hubs []graph.Node
	t.inBatches(nodes, workers, func(s *scratch, nodes []graph.Node) {
		for i, node := range nodes {
			s.dampedSum(node, t.a)
			round(s.rows.Row(i), s.result())
			*damping(s.rows, graph.Node(i)) = *damping(t.a, node)
		}
		t.shared.Lock()
		defer t.shared.Unlock()
		for i, node := range nodes {
			copy(t.b.Row(int(node)), s.rows.Row(i))
			if t.isHub(node) {
				hubs = append(hubs, node)
			}
		}
	})
	workers.For(len(hubs), func(_, i int) {
		s := t.borrow(t.view)
		defer t.release(s)
		largest, h := s.dampedSum(hubs[i], t.b), t.hubs[hubs[i]]
		t.shared.Lock()
		defer t.shared.Unlock()
		h.c, h.cLargest = slices.Clone(s.result()), largest
	})
}

// Reader makes blocks from the edges of one view, and from sums that may be newer. It is for one goroutine, and holds
// the table's writers up until it is closed.
type Reader struct {
	table *Table
	*scratch
}

// Read returns a reader for a view that the table has followed.
func (t *Table) Read(view *graph.View) Reader {
	t.shared.RLock()
	return Reader{t, t.borrow(view)}
}

// Close must be called once.
func (r Reader) Close() {
	r.table.release(r.scratch)
	r.table.shared.RUnlock()
}

// Block sets block to that of a node, at the given length. It costs a sum over the node's edges. With quick, a hub
// has a running sum in its place.
func (r Reader) Block(block []float32, node graph.Node, length float64, quick bool) {
	t := r.table
	if h := t.hubs[node]; quick && h != nil && h.c != nil {
		copy(block, h.c)
	} else {
		r.dampedSum(node, t.b)
		copy(block, r.result())
	}
	b := r.result()
	for j, value := range t.b.Row(int(node))[:len(b)] {
		b[j] = float32(value)
	}
	toUnitB, toUnitC := inverseNorm(b), inverseNorm(block)
	for j := range block {
		block[j] = toUnitB*b[j] + toUnitC*block[j]
	}
	if inverseNorm(block) == 0 { // few values may cancel
		copy(block, r.drawR(xxhash.Sum64String(r.view.Name(node))))
	}
	dense.Scale(block, float32(length)*inverseNorm(block))
}
