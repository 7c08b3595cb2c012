package oracle

import (
	"math/rand/v2"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Factor returns U·√Σ by row id and V·√Σ by column id, from a randomized SVD with that many power steps.
func (m *Matrix) Factor(dim, steps int) (vectors, targets map[string][]float32) {
	workers, rng := pool.New(0), rand.New(rand.NewPCG(1, 1))
	rank := dim + 16
	left := kernel.NewMatrix(len(m.RowIDs), rank)
	for row := range left.Rows {
		for j := range rank {
			left.Row(row)[j] = float32(rng.NormFloat64())
		}
	}
	transposed := m.transposed()
	var right kernel.Matrix
	for range steps + 1 {
		right = dense.Orthonormal(workers, transposed.mul(workers, dense.Orthonormal(workers, left)))
		left = m.mul(workers, right)
	}
	spectrum := dense.NewSpectrum(dense.Cross(workers, left, left))
	return byID(m.RowIDs, dense.Mul(workers, left, spectrum.Scaled(dim, -0.5))),
		byID(m.ColIDs, dense.Mul(workers, right, spectrum.Scaled(dim, 0.5)))
}

func (m *Matrix) transposed() *Matrix {
	t := &Matrix{m.ColIDs, m.RowIDs, make([][]int32, len(m.ColIDs)), make([][]float32, len(m.ColIDs))}
	for row, cols := range m.Cols {
		for i, col := range cols {
			t.Cols[col], t.Values[col] = append(t.Cols[col], int32(row)), append(t.Values[col], m.Values[row][i])
		}
	}
	return t
}

func (m *Matrix) mul(workers pool.Pool, table kernel.Matrix) kernel.Matrix {
	product := kernel.NewMatrix(len(m.RowIDs), table.Cols)
	workers.For(product.Rows, func(_, row int) { kernel.Gather(product.Row(row), table, m.Cols[row], m.Values[row]) })
	return product
}

func byID(ids []string, m kernel.Matrix) map[string][]float32 {
	vectors := make(map[string][]float32, len(ids))
	for i, id := range ids {
		vectors[id] = m.Row(i)
	}
	return vectors
}
