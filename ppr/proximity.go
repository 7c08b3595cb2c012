package ppr

import (
	"math"
	"slices"

	"example.com/treeline/graph"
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
	first := len(values)
	cols, values = f.appendEstimates(&f.rows[i].walks[graph.Out], cols, values)
	toProximities(values[first:], 2/f.rmax)
	return cols, values
}

func (m *Matrix) appendRow(w *worker, i int, cols []int32, values []float32) ([]int32, []float32) {
	if !m.graph.Directed() {
		return Forward{m}.AppendRow(i, cols, values)
	}
	forward, reverse := &m.rows[i].walks[graph.Out], &m.rows[i].walks[graph.In]
	firstCol, first := len(cols), len(values)
	cols, values = m.appendEstimates(forward, cols, values)
	position := w.updaters[graph.Out].position
	for at, node := range forward.nodes {
		position[node] = int32(at)
	}
	for j, node := range reverse.nodes {
		e := reverse.estimate(j, m.alpha)
		if at := int(position[node]); at < len(forward.nodes) && cols[firstCol+at] == node {
			values[first+at] += e
		} else {
			cols, values = append(cols, node), append(values, e)
		}
	}
	toProximities(values[first:], 1/m.rmax)
	return cols, values
}

func (m *Matrix) appendEstimates(w *walk, cols []int32, values []float32) ([]int32, []float32) {
	first := len(values)
	values = slices.Grow(values, len(w.r))[:first+len(w.r)]
	for i := range w.r {
		values[first+i] = w.estimate(i, m.alpha)
	}
	return append(cols, w.nodes...), values
}

// listChanges fills the worker's lists with the entries that its open updaters have changed.
func (m *Matrix) listChanges(w *worker) {
	w.cols, w.before, w.after = w.cols[:0], w.before[:0], w.after[:0]
	for way := range m.directions {
		u, other := &w.updaters[way], &w.updaters[1-way]
		for _, i := range u.changed {
			node := u.walk.nodes[i]
			before, after := u.estimates(i)
			if !m.graph.Directed() {
				before, after = 2*before, 2*after
			} else if j, found := other.find(node); found {
				if way > 0 && other.notes[j].changed {
					continue // listed already
				}
				otherBefore, otherAfter := other.estimates(j)
				before, after = before+otherBefore, after+otherAfter
			}
			if before != after {
				w.cols, w.before, w.after = append(w.cols, node), append(w.before, before), append(w.after, after)
			}
		}
	}
	toProximities(w.before, 1/m.rmax)
	toProximities(w.after, 1/m.rmax)
}

// logBits of a mantissa choose a line that stands in for the logarithm, to within 1e-5.
const logBits = 8

var logLines = func() (lines [1 << logBits]struct{ start, slope float32 }) {
	for i := range lines {
		start, end := math.Log1p(float64(i)/(1<<logBits)), math.Log1p(float64(i+1)/(1<<logBits))
		lines[i].start, lines[i].slope = float32(start), float32((end-start)/(1<<(23-logBits)))
	}
	return lines
}()

// toProximities replaces each estimate e by log(1 + scale·e). It runs for every entry of the matrix,
// and math.Log1p would cost more than the push.
func toProximities(estimates []float32, scale float32) {
	for i, e := range estimates {
		bits := math.Float32bits(1 + scale*e)
		line := &logLines[bits>>(23-logBits)%(1<<logBits)]
		estimates[i] = float32(int32(bits>>23)-127)*math.Ln2 + line.start + line.slope*float32(int32(bits%(1<<(23-logBits))))
	}
}
