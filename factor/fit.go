package factor

import (
	"math"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Fit is a new factorization that is not in use yet. An SVD fixes its vectors only up to a rotation, which the
// caller chooses before the fit is put to use.
type Fit struct {
	// Refactored is the number of leaves that were refactored for it.
	Refactored int

	pool               pool.Pool
	leaves             []leaf
	basis              *Basis // nil until it is asked for, and after a change
	blocks             *blocks
	left               kernel.Matrix // the root's U, rows × rank
	toSource, toTarget kernel.Matrix // as in Basis
	x                  kernel.Matrix
	norm               float64 // what drift is a share of
}

// newFit derives V and Σ from the whole present matrix and the root's U, and projects every row.
func (j *Job) newFit(u kernel.Matrix) *Fit {
	workers, b, dim := j.pool, j.blocks, j.options.Dim
	product := b.gramMul(workers, u)

	// The Gram matrix of MᵀU is Uᵀ·(M·MᵀU), which costs rows and not columns.
	whitener := dense.Whitener(dense.Cross(workers, u, product))
	projected := dense.Mul(workers, product, whitener) // M·V, for an orthonormal V of full rank
	spectrum := dense.NewSpectrum(dense.Cross(workers, projected, projected))
	toSource := spectrum.Scaled(dim, -0.5)
	return &Fit{
		pool:     workers,
		leaves:   j.leaves,
		blocks:   b,
		left:     u,
		toSource: dense.Mul(workers, whitener, toSource),
		toTarget: dense.Mul(workers, whitener, spectrum.Scaled(dim, 0.5)),
		x:        dense.Mul(workers, projected, toSource),
		norm:     normOfRest(b.norm(), spectrum.Values),
	}
}

// normOfRest returns the norm of a matrix without its leading direction, but no less than a quarter of the whole.
func normOfRest(norm float64, singularValues []float64) float64 {
	if len(singularValues) == 0 {
		return norm
	}
	return math.Sqrt(max(norm*norm/16, norm*norm-singularValues[0]*singularValues[0]))
}

// Vector returns a row's vector. It is read-only.
func (f *Fit) Vector(row int) []float32 { return f.x.Row(row) }

// Scale multiplies every row's vector by a factor, and divides the target vectors by it. That keeps every score.
func (f *Fit) Scale(factor float32) {
	f.basis = nil
	dense.Scale(f.x.Data, factor)
	dense.Scale(f.toSource.Data, factor)
	dense.Scale(f.toTarget.Data, 1/factor)
}

// Rotate multiplies every vector by an orthogonal matrix, given by its rows. That keeps every score.
func (f *Fit) Rotate(rows [][]float32) {
	f.basis = nil
	rotation := dense.FromRows(rows, f.x.Cols)
	f.x = dense.Mul(f.pool, f.x, rotation)
	f.toSource = dense.Mul(f.pool, f.toSource, rotation)
	f.toTarget = dense.Mul(f.pool, f.toTarget, rotation)
}
