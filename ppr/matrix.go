package ppr

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// NoSource marks an empty row.
const NoSource graph.Node = -1

// Sink takes the changes of the matrix. Calls for different rows come concurrently, and may keep no slice.
type Sink interface {
	// Change says that entries of a row went from one value to another.
	Change(row int, cols []int32, before, after []float32)
	// Clear says that a row lost all its entries, which had these values.
	Clear(row int, cols []int32, before []float32)
}

// Matrix is the proximity matrix of some sources, with the push state that keeps it current.
type Matrix struct {
	transitions *Transitions
	pool        pool.Pool
	trackers    []*tracker // by direction
	rows        []row
	workers     chan *worker
}

type row struct {
	source graph.Node
	moved  bool // the walks belong to an earlier source
	walks  [2]walk
}

// NewMatrix returns a matrix with no rows, which computes on that many goroutines, or with 0 on all cores.
// Rebuild comes before its first Update.
func NewMatrix(transitions *Transitions, workers int) *Matrix {
	m := &Matrix{transitions: transitions, pool: pool.New(workers)}
	m.workers = make(chan *worker, m.pool)
	for range m.pool {
		m.workers <- &worker{pusher: transitions.NewPusher()}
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
func (m *Matrix) Dims() (rows, cols int) { return len(m.rows), m.transitions.graph.Len() }

// Entries returns the number of nodes that the walks hold, which is what their memory follows.
func (m *Matrix) Entries() int {
	entries := 0
	for i := range m.rows {
		entries += m.rows[i].entries()
	}
	return entries
}

func (r *row) entries() int { return len(r.walks[graph.Out].nodes) + len(r.walks[graph.In].nodes) }

// Rebuild pushes every source from nothing. It is the way to follow a delta that needs a rebuild, or graph.Compact.
func (m *Matrix) Rebuild() {
	m.trackers = nil
	for _, steps := range m.transitions.directions {
		m.trackers = append(m.trackers, newTracker(steps))
	}
	m.eachRow(m.recompute)
}

// Update follows the last Update of the transitions, and reports what changed.
func (m *Matrix) Update(sink Sink) {
	for _, t := range m.trackers {
		t.begin()
		defer t.end()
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

// recompute pushes a row's source from nothing.
func (m *Matrix) recompute(w *worker, i int) {
	r := &m.rows[i]
	r.moved = false
	if r.source == NoSource {
		r.walks = [2]walk{}
		return
	}
	for way, t := range m.trackers {
		w.pusher.push(t.steps, r.source)
		r.walks[way].fit(len(w.pusher.reached), len(w.pusher.pushed))
		w.pusher.collect(&r.walks[way])
		t.notePushed(i, r.walks[way].pushed())
	}
}

// replace recomputes a row, and tells the sink.
func (m *Matrix) replace(w *worker, i int, sink Sink) {
	w.cols, w.before = w.pusher.appendRow(&m.rows[i].walks, w.cols[:0], w.before[:0])
	if len(w.cols) > 0 {
		sink.Clear(i, w.cols, w.before)
	}
	m.recompute(w, i)
	w.cols, w.after = w.pusher.appendRow(&m.rows[i].walks, w.cols[:0], w.after[:0])
	if len(w.cols) > 0 {
		w.before = append(w.before[:0], make([]float32, len(w.cols))...)
		sink.Change(i, w.cols, w.before, w.after)
	}
}

// AppendRow appends the entries of row i, in no order. It may be called concurrently.
func (m *Matrix) AppendRow(i int, cols []int32, values []float32) ([]int32, []float32) {
	w := m.borrow()
	defer func() { m.workers <- w }()
	return w.pusher.appendRow(&m.rows[i].walks, cols, values)
}

// Forward is a Matrix without the walks on the reversed graph: an edge into a source adds nothing to its row.
type Forward struct{ Matrix *Matrix }

// Dims returns the number of rows and columns.
func (f Forward) Dims() (rows, cols int) { return f.Matrix.Dims() }

// AppendRow appends the entries of row i, in no order. It may be called concurrently.
func (f Forward) AppendRow(i int, cols []int32, values []float32) ([]int32, []float32) {
	return f.Matrix.transitions.appendForwardRow(&f.Matrix.rows[i].walks[graph.Out], cols, values)
}

// worker is the scratch space of one goroutine.
type worker struct {
	pusher        *Pusher
	updaters      [2]updater
	cols          []int32
	before, after []float32
}

func (m *Matrix) borrow() *worker {
	w := <-m.workers
	w.pusher.resize()
	for way := range m.trackers {
		w.updaters[way].position = resized(w.updaters[way].position, m.transitions.graph.Len())
	}
	return w
}
