package ppr

import (
	"sync"
	"sync/atomic"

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
	trackers    []*tracker // by direction; nil until an Update needs them
	followed    int        // the Update of the transitions that the rows reflect
	rows        []row
}

type row struct {
	source graph.Node
	moved  bool // the walks belong to an earlier source
	walks  [2]walk
}

// NewMatrix returns a matrix with no rows.
func NewMatrix(transitions *Transitions, workers pool.Pool) *Matrix {
	return &Matrix{transitions: transitions, pool: workers, followed: transitions.updates}
}

// SetSource gives a row another source, or NoSource, from the next Update on.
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

// RowEntries is one row's part of Entries.
func (m *Matrix) RowEntries(i int) int { return m.rows[i].entries() }

// Append adds a row for each source, and pushes it from nothing. No sink is told.
func (m *Matrix) Append(sources []graph.Node) {
	first := len(m.rows)
	for _, source := range sources {
		m.rows = append(m.rows, row{source: source})
	}
	m.eachRow(first, m.recompute)
}

// Keep drops all rows but these, and numbers them in this order. Keeping none, and appending anew, is the way
// to follow a Reset of the transitions.
func (m *Matrix) Keep(rows []int) {
	kept := make([]row, len(rows))
	for i, old := range rows {
		kept[i] = m.rows[old]
	}
	m.rows, m.trackers, m.followed = kept, nil, m.transitions.updates
}

// Update follows SetSource and the last Update of the transitions, and reports what changed. If rows would gain
// more than room entries, it gives up and returns false: no row may then be kept.
func (m *Matrix) Update(sink Sink, room int) bool {
	if m.trackers == nil {
		m.track()
	}
	for _, t := range m.trackers {
		if m.followed == m.transitions.updates {
			t.begin(nil)
		} else {
			t.begin(t.steps.changed)
		}
		defer t.end()
	}
	m.followed = m.transitions.updates
	// What other rows lose is not counted, so that the outcome does not depend on their order.
	var gained atomic.Int64
	m.eachRow(0, func(w *worker, i int) {
		before := m.rows[i].entries()
		switch {
		case gained.Load() > int64(room):
		case m.rows[i].moved:
			m.replace(w, i, sink)
		default:
			m.follow(w, i, sink)
		}
		if gain := m.rows[i].entries() - before; gain > 0 {
			gained.Add(int64(gain))
		}
	})
	return gained.Load() <= int64(room)
}

func (m *Matrix) track() {
	for way, steps := range m.transitions.steps {
		t := newTracker(steps)
		m.trackers = append(m.trackers, t)
		m.pool.For(len(m.rows), func(_, i int) { t.notePushed(i, m.rows[i].walks[way].pushed()) })
	}
}

func (m *Matrix) eachRow(first int, task func(w *worker, i int)) {
	m.pool.Ranges(len(m.rows)-first, 8, func(_, from, to int) {
		w := idleWorkers.Get().(*worker)
		for i := from; i < to; i++ {
			task(w, first+i)
		}
		w.release()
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
	for way, steps := range m.transitions.steps {
		w.pusher.pushWalk(steps.direction, r.source, &r.walks[way])
		if m.trackers != nil {
			m.trackers[way].notePushed(i, r.walks[way].pushed())
		}
	}
}

// replace recomputes a row, and tells the sink.
func (m *Matrix) replace(w *worker, i int, sink Sink) {
	w.cols, w.before = m.appendRow(w, &m.rows[i].walks, w.cols[:0], w.before[:0])
	if len(w.cols) > 0 {
		sink.Clear(i, w.cols, w.before)
	}
	m.recompute(w, i)
	w.cols, w.after = m.appendRow(w, &m.rows[i].walks, w.cols[:0], w.after[:0])
	if len(w.cols) > 0 {
		w.before = append(w.before[:0], make([]float32, len(w.cols))...)
		sink.Change(i, w.cols, w.before, w.after)
	}
}

// AppendRow appends the entries of row i, in no order. It may be called concurrently.
func (m *Matrix) AppendRow(i int, cols []int32, values []float32) ([]int32, []float32) {
	w := idleWorkers.Get().(*worker)
	defer w.release()
	return m.appendRow(w, &m.rows[i].walks, cols, values)
}

// worker is the scratch space of one goroutine. Its size follows that of a walk.
type worker struct {
	pusher                Pusher
	updaters              [2]updater
	merged                positions
	cols                  []int32
	before, after, masses []float32
}

var idleWorkers = sync.Pool{New: func() any { return new(worker) }}

// release lets go of the matrix, which an idle worker must not keep in memory.
func (w *worker) release() {
	for i := range w.updaters {
		w.updaters[i].tracker, w.updaters[i].walk = nil, nil
	}
	idleWorkers.Put(w)
}
