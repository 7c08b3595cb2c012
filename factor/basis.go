package factor

import (
	"math"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// basis turns rows and columns of the matrix into vectors. V is kept as right times a small matrix:
// a build that no window follows need never multiply it out.
type basis struct {
	columns []column
	left    kernel.Matrix // the root's U, rows × rank
	right   kernel.Matrix // MᵀU, slots × rank
	// X = M·right·toSource and Y = Mᵀ·left·toTarget.
	toSource, toTarget kernel.Matrix
	// source is right·toSource, rounded, for the changes of a window. It is nil until the first one.
	source     *kernel.Short
	norm       float64 // what drift is a share of
	newestLeaf int32   // where columns that came later count
}

// takeBasis derives V and Σ from the whole present matrix and the root's U, and projects every row.
func (t *Tree) takeBasis(b *blocks, u kernel.Matrix) {
	right := t.basis.right
	right.Reset(b.slots, u.Cols)
	b.transposedMulAdd(t.pool, right, u)
	product := b.mul(t.pool, right)

	// The Gram matrix of MᵀU is Uᵀ·(M·MᵀU), which costs rows and not columns.
	whitener := dense.Whitener(dense.Cross(t.pool, u, product))
	projected := dense.Mul(t.pool, product, whitener) // M·V, for an orthonormal V of full rank
	spectrum := dense.NewSpectrum(dense.Cross(t.pool, projected, projected))
	toSource := spectrum.Scaled(t.options.Dim, -0.5)
	t.x = dense.Mul(t.pool, projected, toSource)
	t.basis = basis{
		columns:  b.columns,
		left:     u,
		right:    right,
		toSource: dense.Mul(t.pool, whitener, toSource),
		toTarget: dense.Mul(t.pool, whitener, spectrum.Scaled(t.options.Dim, 0.5)),
		norm:     normOfRest(b.norm(), spectrum.Values),
	}
	if len(b.columns) > 0 {
		t.basis.newestLeaf = b.columns[len(b.columns)-1].leaf
	}
}

// normOfRest returns the norm of a matrix without its leading direction, but no less than a quarter of the whole.
func normOfRest(norm float64, singularValues []float64) float64 {
	if len(singularValues) == 0 {
		return norm
	}
	return math.Sqrt(max(norm*norm/16, norm*norm-singularValues[0]*singularValues[0]))
}

func (b *basis) rotate(workers pool.Pool, rotation kernel.Matrix) {
	b.source = nil
	b.toSource, b.toTarget = dense.Mul(workers, b.toSource, rotation), dense.Mul(workers, b.toTarget, rotation)
}

func (b *basis) prepareWindows(workers pool.Pool) {
	if b.source != nil {
		return
	}
	source, parts := kernel.NewShort(b.right.Rows, b.toSource.Cols), make([]kernel.Matrix, workers)
	workers.Ranges(b.right.Rows, 96, func(worker, from, to int) {
		part := &parts[worker]
		part.Reset(to-from, b.toSource.Cols)
		kernel.MulAdd(*part, b.right.Slice(from, to), b.toSource)
		for i := range part.Rows {
			source.SetRow(from+i, part.Row(i))
		}
	})
	b.source = &source
}
