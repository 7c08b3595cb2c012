package ppr

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

// appendRow appends the entries that a source's walks give.
func (m *Matrix) appendRow(w *worker, walks *[2]walk, cols []int32, values []float32) ([]int32, []float32) {
	forward, reverse, first := &walks[graph.Out], &walks[graph.In], len(values)
	alpha := float32(m.transitions.options.Alpha)
	cols, values = append(cols, forward.nodes...), forward.appendMasses(values, alpha)
	if len(reverse.nodes) > 0 {
		w.merged.index(forward.nodes, 0, m.transitions.graph.Len())
		w.masses = reverse.appendMasses(w.masses[:0], alpha)
		for j, node := range reverse.nodes {
			if i := w.merged.of(node); isAt(forward.nodes, i, node) {
				values[first+i] = positive(values[first+i]) + positive(w.masses[j])
			} else if w.masses[j] > 0 {
				cols, values = append(cols, node), append(values, w.masses[j])
			}
		}
	}
	kernel.Log1p(values[first:], m.transitions.walks.scale)
	return cols, values
}

// listChanges fills the worker's lists with the entries that its open updaters have changed.
func (m *Matrix) listChanges(w *worker) {
	w.cols, w.before, w.after = w.cols[:0], w.before[:0], w.after[:0]
	forward, reverse := &w.updaters[graph.Out], &w.updaters[graph.In]
	forward.listChanges(w)
	if len(m.trackers) == 2 {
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
	kernel.Log1p(w.before, m.transitions.walks.scale)
	kernel.Log1p(w.after, m.transitions.walks.scale)
}
