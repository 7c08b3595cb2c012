package nrp

import (
	"math/rand/v2"
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

// seriesTerms steps of a walk are summed.
const seriesTerms = 20

// tempering is the power of its ends' degrees that an edge is divided by for the SVD. The factors are multiplied
// back, so it changes only what the rank is spent on: less on hubs, which would take nearly all of it.
const tempering = 0.25

// approxPPR returns X and Y with X·Yᵀ ≈ Σ α·(1 − α)^t·Pᵗ for t from 1 to seriesTerms, where P = D⁻¹·A.
// It factors A alone, and carries the left factor through the series.
func (a *adjacency) approxPPR(dim int, alpha float64) (x, y kernel.Matrix) {
	overOut, overIn := powers(a.out.sums, 1, -tempering), powers(a.in.sums, 1, -tempering)
	tempered := adjacency{a.nodes, a.out.scaled(overOut, overIn), a.in.scaled(overIn, overOut), a.pool}
	first, y := tempered.blockKrylovSVD(dim)
	toFirst, toY := powers(a.out.sums, alpha*(1-alpha), tempering-1), powers(a.in.sums, 1, tempering)
	a.eachRow(func(row int) {
		dense.Scale(first.Row(row), toFirst[row])
		dense.Scale(y.Row(row), toY[row])
	})

	step := a.out.scaled(powers(a.out.sums, 1-alpha, -1), slices.Repeat([]float32{1}, a.nodes))
	x, next := kernel.NewMatrix(a.nodes, dim), kernel.NewMatrix(a.nodes, dim)
	copy(x.Data, first.Data)
	for range seriesTerms - 1 {
		a.eachRow(func(row int) {
			copy(next.Row(row), first.Row(row))
			step.gather(next.Row(row), row, x)
		})
		x, next = next, x
	}
	return x, y
}

// krylovBlocks is the depth of the Krylov space.
const krylovBlocks = 3

// blockKrylovSVD returns U·√Σ and V·√Σ for the leading dim singular triplets of A (Musco and Musco, 2015).
func (a *adjacency) blockKrylovSVD(dim int) (left, right kernel.Matrix) {
	// Each block is AᵀA times the one before, made orthogonal to all before it.
	blocks := make([]kernel.Matrix, krylovBlocks)
	image := kernel.NewMatrix(a.nodes, dim)
	rng := rand.New(rand.NewPCG(1, 1))
	for row := range a.nodes {
		for j := range dim {
			image.Row(row)[j] = float32(rng.Int32())/(1<<30) - 1
		}
	}
	// gram is Qᵀ·AᵀA·Q for Q the blocks side by side. Its upper triangle is enough.
	gram := kernel.NewMatrix(len(blocks)*dim, len(blocks)*dim)
	next := kernel.NewMatrix(a.nodes, dim)
	a.mul(next, a.in, image)
	for i := range blocks {
		blocks[i] = a.orthogonalise(next, blocks[:i])
		a.mul(image, a.out, blocks[i])
		a.mul(next, a.in, image)
		for j := range i + 1 {
			part := dense.Cross(a.pool, blocks[j], next)
			for row := range dim {
				copy(gram.Row(j*dim + row)[i*dim:], part.Row(row))
			}
		}
	}

	spectrum := dense.NewSpectrum(gram)
	combine := func(sum kernel.Matrix, power float64) {
		clear(sum.Data)
		weights := spectrum.Scaled(dim, power)
		for i, block := range blocks {
			dense.MulAdd(a.pool, sum, block, weights.Slice(i*dim, (i+1)*dim))
		}
	}
	combine(next, -0.5)
	a.mul(image, a.out, next)
	combine(next, 0.5)
	return image, next
}

// orthogonalise returns an orthonormal basis of what the blocks leave of fresh, which it overwrites.
// Once the Krylov space is exhausted, the spare columns are zero.
func (a *adjacency) orthogonalise(fresh kernel.Matrix, blocks []kernel.Matrix) kernel.Matrix {
	subtractBlocks := func(m kernel.Matrix) {
		for _, block := range blocks {
			overlap := dense.Cross(a.pool, block, m)
			dense.Scale(overlap.Data, -1)
			dense.MulAdd(a.pool, m, block, overlap)
		}
	}
	subtractBlocks(fresh)
	basis := dense.Orthonormal(a.pool, fresh)
	// That also blew up round-off within the blocks. A second round leaves little of it, and all of a real direction.
	subtractBlocks(basis)
	spectrum := dense.NewSpectrum(dense.Cross(a.pool, basis, basis))
	spectrum.Values = slices.DeleteFunc(spectrum.Values, func(length float64) bool { return length < 0.02 })
	clear(fresh.Data)
	dense.MulAdd(a.pool, fresh, basis, spectrum.Scaled(basis.Cols, -1))
	copy(basis.Data, fresh.Data)
	return basis
}
