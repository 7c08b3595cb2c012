package nrp

import (
	"gonum.org/v1/gonum/floats"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// lambda holds the weights back from growing.
const lambda = 10

// weights are a forward weight f and a backward weight b for each node, none below 1/n. With the score
// S(u,v) = f[u]·X[u]·Y[v]·b[v], an epoch lowers
//
//	Σ over u of (Σ over v≠u of S(u,v) − outdegree(u))² + Σ over v of (Σ over u≠v of S(u,v) − indegree(v))² + λ·(‖f‖² + ‖b‖²).
type weights struct {
	forward, backward end
	pool              pool.Pool
}

// end is one end of the links: their sources, or their targets.
type end struct {
	vectors          kernel.Matrix
	degrees, weights []float64
}

func newWeights(a *adjacency, x, y kernel.Matrix) *weights {
	w := &weights{end{x, a.out.sums, make([]float64, a.nodes)}, end{y, a.in.sums, make([]float64, a.nodes)}, a.pool}
	for node, degree := range a.out.sums {
		w.forward.weights[node], w.backward.weights[node] = max(degree, 1/float64(a.nodes)), 1
	}
	return w
}

func (w *weights) epoch() {
	w.descend(w.backward, w.forward)
	w.descend(w.forward, w.backward)
}

// row copies a node's vector in float64.
func (e end) row(into []float64, node int) []float64 { return widen(into, e.vectors.Row(node)) }

func widen(into []float64, values []float32) []float64 {
	for i, value := range values {
		into[i] = float64(value)
	}
	return into
}

// sum returns the weighted sum of the vectors.
func (e end) sum() []float64 {
	sum, row := make([]float64, e.vectors.Cols), make([]float64, e.vectors.Cols)
	for node, weight := range e.weights {
		floats.AddScaled(sum, weight, e.row(row, node))
	}
	return sum
}

// descend gives each weight of one end in turn its best value, in O(dim²) for each. The comments take that
// end to be the targets Y with weights b; the objective is the same from the other end.
func (w *weights) descend(own, other end) {
	nodes, dim := own.vectors.Rows, own.vectors.Cols
	x, y, wide := make([]float64, dim), make([]float64, dim), make([]float64, dim)
	ownSum, otherSum := own.sum(), other.sum()
	// miss is how far the scores of a node as a source are from its degree.
	miss := func(node int, self float64) float64 {
		return other.weights[node]*(floats.Dot(x, ownSum)-own.weights[node]*self) - other.degrees[node]
	}

	// pull is Σ f[u]·miss(u)·X[u], and spread holds Y[v]·Σ f[u]²·X[u]ᵀ·X[u] for each v.
	pull, spread := make([]float64, dim), kernel.NewMatrix(nodes, dim)
	for node, f := range other.weights {
		floats.AddScaled(pull, f*miss(node, floats.Dot(other.row(x, node), own.row(y, node))), x)
		copy(spread.Row(node), other.vectors.Row(node))
		dense.Scale(spread.Row(node), float32(f))
	}
	gram := dense.Cross(w.pool, spread, spread)
	clear(spread.Data)
	dense.MulAdd(w.pool, spread, own.vectors, gram)

	for node, b := range own.weights {
		self, f := floats.Dot(other.row(x, node), own.row(y, node)), other.weights[node]
		inflow := floats.Dot(otherSum, y) - f*self
		widen(wide, spread.Row(node))
		slope := inflow*(b*inflow-own.degrees[node]) + floats.Dot(pull, y) - f*self*miss(node, self) + lambda*b
		curvature := inflow*inflow + max(0, floats.Dot(wide, y)-f*self*f*self) + lambda
		own.weights[node] = max(1/float64(nodes), b-slope/curvature)

		change := own.weights[node] - b
		floats.AddScaled(ownSum, change, y)
		floats.AddScaled(pull, change, wide)
		floats.AddScaled(pull, -change*f*f*self, x)
	}
}
