// Package oracle embeds a graph from nothing, the plain way: textbook push in float64, then one randomized SVD
// of the whole matrix. It shares only the kernels with the engine, which tests and evaluations hold against it.
package oracle

import (
	"math"

	"example.com/treeline/internal/compute/pool"
)

// Edge is an edge with a weight above 0.
type Edge struct {
	Src, Dst string
	Weight   float64
}

// Options are the parameters of the embedding.
type Options struct {
	Directed    bool
	Alpha, RMax float64
	// LocalDim of the Dim values are the local block.
	Dim, LocalDim int
}

// Defaults are the service's defaults.
func Defaults(directed bool) Options { return Options{directed, 0.5, 1e-4, 128, 40} }

// NearExact is a number of power steps after which the SVD has all but converged.
const NearExact = 10

// Rebuild returns near-exact vectors for the ids of the subset that have an edge. Edges must be distinct.
func Rebuild(edges []Edge, subset []string, options Options) map[string][]float32 {
	vectors, _ := Proximity(edges, subset, options).Factor(options.Dim-options.LocalDim, NearExact)
	if options.LocalDim > 0 {
		appendLocalBlocks(vectors, edges, options.LocalDim)
	}
	return vectors
}

// Matrix is a sparse proximity matrix with named rows and columns.
type Matrix struct {
	RowIDs, ColIDs []string
	Cols           [][]int32 // by row
	Values         [][]float32
}

type arc struct {
	head   int32
	weight float64
}

// Proximity pushes from each id of the subset that has an edge. Edges must be distinct.
func Proximity(edges []Edge, subset []string, options Options) *Matrix {
	m, number := &Matrix{}, map[string]int32{}
	var out, in [][]arc
	node := func(id string) int32 {
		if _, known := number[id]; !known {
			number[id], m.ColIDs, out, in = int32(len(out)), append(m.ColIDs, id), append(out, nil), append(in, nil)
		}
		return number[id]
	}
	for _, e := range edges {
		u, v := node(e.Src), node(e.Dst)
		out[u], in[v] = append(out[u], arc{v, e.Weight}), append(in[v], arc{u, e.Weight})
	}
	for u := range out {
		if !options.Directed {
			out[u] = append(out[u], in[u]...)
		}
	}
	for _, id := range subset {
		if _, known := number[id]; known {
			m.RowIDs = append(m.RowIDs, id)
		}
	}
	m.Cols, m.Values = make([][]int32, len(m.RowIDs)), make([][]float32, len(m.RowIDs))
	pool.New(0).Ranges(len(m.RowIDs), 128, func(_, from, to int) {
		w := &walk{Options: options, estimate: make([]float64, len(out)), residue: make([]float64, len(out)), seen: make([]bool, len(out))}
		for row := from; row < to; row++ {
			if source := number[m.RowIDs[row]]; options.Directed {
				w.push(out, source, 1)
				w.push(in, source, 1)
			} else {
				w.push(out, source, 2)
			}
			m.Cols[row], w.reached = w.reached, nil
			for _, col := range m.Cols[row] {
				m.Values[row] = append(m.Values[row], float32(math.Log1p(w.estimate[col]/options.RMax)))
				w.estimate[col], w.seen[col] = 0, false
			}
		}
	})
	return m
}

type walk struct {
	Options
	estimate, residue []float64
	seen              []bool
	reached           []int32
}

func (w *walk) add(node int32, mass float64) {
	if w.residue[node] += mass; !w.seen[node] {
		w.seen[node], w.reached = true, append(w.reached, node)
	}
}

// push adds times·(p + α·r) to the estimates.
func (w *walk) push(arcs [][]arc, source int32, times float64) {
	w.add(source, 1)
	for queue := []int32{source}; len(queue) > 0; queue = queue[1:] {
		u := queue[0]
		mass, total := w.residue[u], 0.0
		w.residue[u] = 0
		w.estimate[u] += times * w.Alpha * mass
		for _, a := range arcs[u] {
			total += a.weight
		}
		for _, a := range arcs[u] {
			before, limit := w.residue[a.head], w.RMax*float64(max(1, len(arcs[a.head])))
			if w.add(a.head, (1-w.Alpha)*mass*a.weight/total); before <= limit && w.residue[a.head] > limit {
				queue = append(queue, a.head)
			}
		}
	}
	for _, u := range w.reached {
		w.estimate[u] += times * w.Alpha * w.residue[u]
		w.residue[u] = 0
	}
}
