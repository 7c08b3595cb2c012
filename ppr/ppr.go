// Package ppr keeps the personalized PageRank of many sources current as a graph changes, and presents it
// as a sparse proximity matrix with a row for each source and a column for each node.
//
// With W(x) the total out-weight of x, the estimate p and residue r of a source s keep, at every node u,
//
//	p[u] + α·r[u] = α·[u = s] + (1 − α)·Σ over edges x→u of p[x]·w(x,u)/W(x).
//
// A node is pushed when |r[u]| exceeds rmax·max(1, outdegree(u)). A walk that reaches a dead end is lost.
// The matrix holds
//
//	M(s,v) = log(1 + (e + eᵀ)/rmax),  e = max(0, p[v] + α·r[v]),
//
// where eᵀ is the same on the reversed graph. Results do not depend on the number of workers.
package ppr

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// Options are the parameters of the push.
type Options struct {
	Alpha   float64 // the chance that a walk stops at each step; from 0.001 to below 1
	RMax    float64 // the residue left unpushed, for each edge of a node; from 1e-12 to below 1
	Workers int     // 0 for one on each core
}

// NoSource marks an empty row.
const NoSource graph.Node = -1

// Sink takes the changes of the matrix. Calls for different rows come concurrently, and may keep no slice.
type Sink interface {
	// Change says that entries of a row went from one value to another.
	Change(row int, cols []int32, before, after []float32)
	// Clear says that a row lost all its entries, which had these values.
	Clear(row int, cols []int32, before []float32)
}

// Matrix is the proximity matrix of some sources in a graph.
type Matrix struct {
	graph      *graph.Graph
	alpha      float32
	rmax       float32
	pool       pool.Pool
	directions []*direction
	rows       []row
	workers    chan *worker
}

type row struct {
	source graph.Node
	moved  bool // the walks belong to an earlier source
	walks  [2]walk
}

// New returns a matrix with no rows.
func New(g *graph.Graph, options Options) *Matrix {
	m := &Matrix{graph: g, alpha: float32(options.Alpha), rmax: float32(options.RMax), pool: pool.New(options.Workers)}
	m.directions = []*direction{{Matrix: m, way: graph.Out}}
	if g.Directed() {
		m.directions = append(m.directions, &direction{Matrix: m, way: graph.In})
	}
	for _, d := range m.directions {
		d.reset()
	}
	m.workers = make(chan *worker, m.pool)
	for range m.pool {
		m.workers <- &worker{}
	}
	return m
}

// SetSource gives a row another source, or NoSource, from the next Update or Rebuild on.
func (m *Matrix) SetSource(i int, source graph.Node) {
	for i >= len(m.rows) {
		m.rows = append(m.rows, row{source: NoSource})
	}
	m.rows[i].source, m.rows[i].moved = source, true
}

// Dims returns the number of rows and columns.
func (m *Matrix) Dims() (rows, cols int) { return len(m.rows), m.graph.Len() }

// Entries returns the number of nodes that the walks hold, which is what their memory follows.
func (m *Matrix) Entries() int {
	entries := 0
	for i := range m.rows {
		entries += len(m.rows[i].walks[graph.Out].nodes) + len(m.rows[i].walks[graph.In].nodes)
	}
	return entries
}

// Rebuild pushes every source from nothing. It is the way to follow a sweeping change, or graph.Compact.
func (m *Matrix) Rebuild() {
	for _, d := range m.directions {
		d.reset()
	}
	m.eachRow(func(w *worker, i int) { m.derive(w, i) })
}

// Update follows the graph's latest Commit, which must not be sweeping, and reports what changed.
func (m *Matrix) Update(delta *graph.Delta, sink Sink) {
	for i, d := range m.directions {
		d.begin(delta.Tails[i])
		defer d.end()
	}
	m.eachRow(func(w *worker, i int) {
		if m.rows[i].moved {
			m.replace(w, i, sink)
		} else {
			m.follow(w, i, sink)
		}
	})
}

func (m *Matrix) eachRow(task func(w *worker, i int)) {
	m.pool.Ranges(len(m.rows), 8, func(_, from, to int) {
		w := m.borrow()
		for i := from; i < to; i++ {
			task(w, i)
		}
		m.workers <- w
	})
}

// derive pushes a row's source from nothing.
func (m *Matrix) derive(w *worker, i int) {
	r := &m.rows[i]
	r.moved = false
	if r.source == NoSource {
		r.walks = [2]walk{}
		return
	}
	for way, d := range m.directions {
		w.pusher.push(d, r.source, &r.walks[way])
		d.notePushed(i, r.walks[way].pushed())
	}
}

// replace derives a row anew, and tells the sink.
func (m *Matrix) replace(w *worker, i int, sink Sink) {
	if w.cols, w.before = m.appendRow(w, i, w.cols[:0], w.before[:0]); len(w.cols) > 0 {
		sink.Clear(i, w.cols, w.before)
	}
	m.derive(w, i)
	if w.cols, w.after = m.appendRow(w, i, w.cols[:0], w.after[:0]); len(w.cols) > 0 {
		w.before = append(w.before[:0], make([]float32, len(w.cols))...)
		sink.Change(i, w.cols, w.before, w.after)
	}
}

// worker is the scratch space of one goroutine.
type worker struct {
	pusher                pusher
	updaters              [2]updater
	cols                  []int32
	before, after, masses []float32
}

func (m *Matrix) borrow() *worker {
	w := <-m.workers
	w.pusher.resize(m.graph.Len())
	for way := range m.directions {
		w.updaters[way].position = resized(w.updaters[way].position, m.graph.Len())
	}
	return w
}

// resized returns a table by node with the given length. It keeps the content, adds zeros, and gives back
// memory after the graph has shrunk.
func resized[T any](table []T, nodes int) []T {
	if nodes < len(table) {
		return append([]T(nil), table[:nodes]...)
	}
	return append(table, make([]T, nodes-len(table))...)
}
