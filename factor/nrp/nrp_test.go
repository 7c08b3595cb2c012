package nrp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// clustered returns a graph in which most edges stay within one of five groups.
func clustered(seed uint64, nodes, edges int, directed bool) *adjacency {
	rng := rand.New(rand.NewPCG(seed, 5))
	g := graph.New(graph.Options{Directed: directed})
	for range edges {
		src, dst := rng.IntN(nodes), rng.IntN(nodes)
		if rng.IntN(10) > 0 {
			dst += src%5 - dst%5
		}
		g.Insert(fmt.Sprint(src), fmt.Sprint(dst), float64(1+rng.IntN(3)), 0)
	}
	g.Commit()
	return newAdjacency(g.View, false, pool.New(2))
}

func (a *adjacency) dense() *mat.Dense {
	m := mat.NewDense(a.nodes, a.nodes, nil)
	for row := range a.nodes {
		for i := a.out.starts[row]; i < a.out.starts[row+1]; i++ {
			m.Set(row, int(a.out.cols[i]), float64(a.out.values[i]))
		}
	}
	return m
}

func outer(x, y kernel.Matrix) *mat.Dense {
	var m mat.Dense
	m.Mul(dense.Widen(x), dense.Widen(y).T())
	return &m
}

func TestApproxPPRAtFullRankIsTheDenseSeries(t *testing.T) {
	const alpha = 0.15
	for seed := range uint64(12) {
		a := clustered(seed, 10+5*int(seed), 12+20*int(seed), seed%2 == 0)
		step, adjacency := a.dense(), a.dense()
		step.Apply(func(i, _ int, w float64) float64 { return (1 - alpha) * w / max(1e-9, mat.Sum(adjacency.RowView(i))) }, step)
		want, term := mat.NewDense(a.nodes, a.nodes, nil), mat.DenseCopyOf(step)
		for range seriesTerms {
			want.Add(want, term)
			term.Mul(term, step)
		}
		want.Scale(alpha, want)
		if got := outer(a.approxPPR(64, alpha)); !mat.EqualApprox(got, want, 2e-3) {
			t.Errorf("seed %d: the factors differ from the series", seed)
		}
	}
}

func TestBlockKrylovIsCloseToTheBestApproximation(t *testing.T) {
	for seed, dim := range []int{5, 20, 70, 100} {
		a := clustered(uint64(seed), 150, 2500, seed%2 == 0)
		var svd mat.SVD
		svd.Factorize(a.dense(), mat.SVDNone)
		best := mat.Norm(mat.NewVecDense(a.nodes-dim, svd.Values(nil)[dim:]), 2)
		rest := outer(a.blockKrylovSVD(dim))
		if rest.Sub(rest, a.dense()); !(mat.Norm(rest, 2) < 1.03*best) {
			t.Errorf("dim %d: the error is %g, and the least possible %g", dim, mat.Norm(rest, 2), best)
		}
	}
}

// objective evaluates the definition on all pairs.
func objective(w *weights) (total float64) {
	scores := outer(w.forward.vectors, w.backward.vectors)
	scores.Apply(func(u, v int, s float64) float64 {
		if u == v {
			return 0
		}
		return w.forward.weights[u] * s * w.backward.weights[v]
	}, scores)
	for node, f := range w.forward.weights {
		total += math.Pow(mat.Sum(scores.RowView(node))-w.forward.degrees[node], 2) +
			math.Pow(mat.Sum(scores.ColView(node))-w.backward.degrees[node], 2) +
			lambda*(f*f+w.backward.weights[node]*w.backward.weights[node])
	}
	return total
}

func TestReweightingLowersItsObjectiveToAMinimum(t *testing.T) {
	for seed := range uint64(4) {
		a := clustered(seed, 60, 700, seed%2 == 0)
		x, y := a.approxPPR(8, 0.15)
		w := newWeights(a, x, y)
		first := objective(w)
		last := first
		for epoch := range 200 {
			w.epoch()
			now := objective(w)
			if !(now <= last*(1+1e-7)) {
				t.Fatalf("seed %d: epoch %d raised the objective from %g to %g", seed, epoch, last, now)
			}
			last = now
		}
		if last > first/2 {
			t.Errorf("seed %d: the objective fell only from %g to %g", seed, first, last)
		}
		for _, factor := range []float64{0.98, 1.02 / 0.98} {
			if w.backward.weights[7] *= factor; objective(w) < last {
				t.Errorf("seed %d: a nearby weight is better", seed)
			}
		}
	}
}
