package ppr

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// AppendRow appends the entries of row i, in no order. It may be called concurrently.
func (m *Matrix) AppendRow(i int, cols []int32, values []float32) ([]int32, []float32) {
	w := m.borrow()
	defer func() { m.workers <- w }()
	return m.appendRow(w, i, cols, values)
}

// Forward is a Matrix without the walks on the reversed graph: an edge into a source adds nothing to its row.
type Forward struct{ *Matrix }

// AppendRow appends the entries of row i, in no order. It may be called concurrently.
func (f Forward) AppendRow(i int, cols []int32, values []float32) ([]int32, []float32) {
	w, first := &f.rows[i].walks[graph.Out], len(values)
	values = w.appendMasses(values, f.alpha)
	kernel.Log1p(values[first:], 2*f.alpha/f.rmax)
	return append(cols, w.nodes...), values
}

func (m *Matrix) appendRow(w *worker, i int, cols []int32, values []float32) ([]int32, []float32) {
	if !m.graph.Directed() {
		return Forward{m}.AppendRow(i, cols, values)
	}
	forward, reverse, first := &m.rows[i].walks[graph.Out], &m.rows[i].walks[graph.In], len(values)
	cols, values = append(cols, forward.nodes...), forward.appendMasses(values, m.alpha)
	// The pusher's table of residues is free between pushes, and adds the two walks up by node.
	w.masses = reverse.appendMasses(w.masses[:0], m.alpha)
	table := w.pusher.r
	for j, node := range reverse.nodes {
		table[node] = w.masses[j]
	}
	for j, node := range forward.nodes {
		values[first+j], table[node] = positive(values[first+j])+positive(table[node]), 0
	}
	col, value := len(cols), len(values)
	cols, values = append(cols, reverse.nodes...), append(values, w.masses...)
	for _, node := range reverse.nodes {
		cols[col], values[value] = node, table[node]
		keep := oneIf(table[node] > 0)
		col, value, table[node] = col+keep, value+keep, 0
	}
	kernel.Log1p(values[first:value], m.alpha/m.rmax)
	return cols[:col], values[:value]
}

// listChanges fills the worker's lists with the entries that its open updaters have changed.
func (m *Matrix) listChanges(w *worker) {
	w.cols, w.before, w.after = w.cols[:0], w.before[:0], w.after[:0]
	forward, reverse := &w.updaters[graph.Out], &w.updaters[graph.In]
	forward.listChanges(w)
	scale := 2 * m.alpha / m.rmax
	if m.graph.Directed() {
		scale /= 2
		for k, node := range w.cols {
			if i, found := reverse.find(node); found {
				w.before[k], w.after[k] = reverse.addMasses(i, w.before[k], w.after[k])
			}
		}
		first := len(w.cols)
		reverse.listChanges(w)
		for k := first; k < len(w.cols); k++ {
			if i, found := forward.find(w.cols[k]); found {
				w.before[k], w.after[k] = forward.addMasses(i, w.before[k], w.after[k])
			}
		}
	}
	kernel.Log1p(w.before, scale)
	kernel.Log1p(w.after, scale)
}
