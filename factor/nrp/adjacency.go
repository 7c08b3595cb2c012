package nrp

import (
	"math"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// adjacency is the weighted adjacency matrix A and its transpose. Weights are scaled to a mean of 1,
// so that the unit that they come in does not matter.
type adjacency struct {
	nodes   int
	out, in *sparse
	pool    pool.Pool
}

// sparse is a matrix in compressed rows.
type sparse struct {
	starts []int
	cols   []int32
	values []float32
	sums   []float64 // of each row: the weighted degree
}

// lightest is the least scaled weight. It keeps degrees and their inverses within float32.
const lightest = 1e-12

func newAdjacency(g *graph.View, bothWays bool, workers pool.Pool) *adjacency {
	var largest, total, count float64
	for e := range g.Pairs() {
		largest = max(largest, e.Weight)
	}
	for e := range g.Pairs() {
		total, count = total+e.Weight/largest, count+1
	}
	compress := func(directions ...graph.Direction) *sparse {
		s := &sparse{starts: make([]int, 1, len(g.Names())+1), sums: make([]float64, len(g.Names()))}
		for node := range g.Names() {
			for _, direction := range directions {
				arcs := g.Arcs(direction, graph.Node(node))
				for i := range arcs.Heads {
					value := max(lightest, arcs.Weight(i)/largest*count/total)
					s.values, s.sums[node] = append(s.values, float32(value)), s.sums[node]+value
				}
				s.cols = append(s.cols, arcs.Heads...)
			}
			s.starts = append(s.starts, len(s.cols))
		}
		return s
	}
	a := &adjacency{nodes: len(g.Names()), pool: workers}
	switch {
	case !g.Directed():
		a.out = compress(graph.Out)
		a.in = a.out
	case bothWays:
		a.out = compress(graph.Out, graph.In)
		a.in = a.out
	default:
		a.out, a.in = compress(graph.Out), compress(graph.In)
	}
	return a
}

// powers returns factor·degree^power for each node, or 0 where the degree is 0.
func powers(degrees []float64, factor, power float64) []float32 {
	result := make([]float32, len(degrees))
	for node, degree := range degrees {
		if degree > 0 {
			result[node] = float32(factor * math.Pow(degree, power))
		}
	}
	return result
}

// scaled returns s with each entry multiplied by a factor for its row and one for its column.
func (s *sparse) scaled(byRow, byCol []float32) *sparse {
	values := make([]float32, len(s.values))
	for row, factor := range byRow {
		for i := s.starts[row]; i < s.starts[row+1]; i++ {
			values[i] = factor * s.values[i] * byCol[s.cols[i]]
		}
	}
	return &sparse{starts: s.starts, cols: s.cols, values: values}
}

// gather computes x += row·table.
func (s *sparse) gather(x []float32, row int, table kernel.Matrix) {
	from, to := s.starts[row], s.starts[row+1]
	kernel.Gather(x, table, s.cols[from:to], s.values[from:to])
}

func (a *adjacency) eachRow(task func(row int)) {
	a.pool.Ranges(a.nodes, 256, func(_, from, to int) {
		for row := from; row < to; row++ {
			task(row)
		}
	})
}

// mul sets product = s·table.
func (a *adjacency) mul(product kernel.Matrix, s *sparse, table kernel.Matrix) {
	a.eachRow(func(row int) {
		clear(product.Row(row))
		s.gather(product.Row(row), row, table)
	})
}
