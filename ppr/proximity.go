package ppr

import (
	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
)

func (t *Transitions) appendForwardRow(w *walk, cols []int32, values []float32) ([]int32, []float32) {
	first := len(values)
	values = w.appendMasses(values, t.alpha)
	kernel.Log1p(values[first:], 2*t.alpha/t.rmax)
	return append(cols, w.nodes...), values
}

// appendRow appends the entries that a source's walks give.
func (s *Pusher) appendRow(walks *[2]walk, cols []int32, values []float32) ([]int32, []float32) {
	t, forward, reverse := s.transitions, &walks[graph.Out], &walks[graph.In]
	if !t.HasReverse() {
		return t.appendForwardRow(forward, cols, values)
	}
	first := len(values)
	cols, values = append(cols, forward.nodes...), forward.appendMasses(values, t.alpha)
	// The table of residues is free between pushes, and adds the two walks up by node.
	s.masses = reverse.appendMasses(s.masses[:0], t.alpha)
	table := s.r
	for j, node := range reverse.nodes {
		table[node] = s.masses[j]
	}
	for j, node := range forward.nodes {
		values[first+j], table[node] = positive(values[first+j])+positive(table[node]), 0
	}
	col, value := len(cols), len(values)
	cols, values = append(cols, reverse.nodes...), append(values, s.masses...)
	for _, node := range reverse.nodes {
		cols[col], values[value] = node, table[node]
		keep := oneIf(table[node] > 0)
		col, value, table[node] = col+keep, value+keep, 0
	}
	kernel.Log1p(values[first:value], t.alpha/t.rmax)
	return cols[:col], values[:value]
}

// listChanges fills the worker's lists with the entries that its open updaters have changed.
func (m *Matrix) listChanges(w *worker) {
	w.cols, w.before, w.after = w.cols[:0], w.before[:0], w.after[:0]
	forward, reverse := &w.updaters[graph.Out], &w.updaters[graph.In]
	forward.listChanges(w)
	scale := 2 * m.transitions.alpha / m.transitions.rmax
	if m.transitions.HasReverse() {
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
