// Package factor keeps a truncated SVD of a changing sparse matrix M current, by Tree-SVD (Du, Zhang, Wang
// and Huang, 2023) with lazy leaves.
//
// The tree yields an orthonormal basis V and singular values Σ. The vectors are
//
//	X = M·V·Σ^(−1/2) for rows, and Y = Mᵀ·U·Σ^(−1/2) for columns, so that X·Yᵀ ≈ M.
//
// Every change of M is projected onto the present basis at once. A new basis is taken only when M has
// drifted far from the last one; then only the leaves that moved are refactored, and the result is rotated
// onto the vectors that it replaces. Results do not depend on the number of workers.
package factor

import (
	"math"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Options shape the tree and say how lazy it is.
type Options struct {
	Dim    int // the length of a vector
	Leaves int // the most runs that the columns are cut into
	Fanout int // the number of branches under the root
	// Drift is the share of its norm by which a leaf may move before it is refactored.
	// The whole matrix may move by four fifths of that before a new basis is taken.
	Drift float64
	// Delta, if above 0, is the δ of the paper's Equation 2, which then picks the leaves instead.
	Delta   float64
	Workers int // 0 for one on each core
}

// Matrix is a sparse matrix that is read by rows.
type Matrix interface {
	Dims() (rows, cols int)
	// AppendRow appends a row's entries, in any order. It is called concurrently.
	AppendRow(row int, cols []int32, values []float32) ([]int32, []float32)
}

// Tree is the factorization of one Matrix. A window is Begin, any number of Change and Clear, and Commit.
type Tree struct {
	options Options
	matrix  Matrix
	pool    pool.Pool
	leaves  []leaf
	basis   basis
	drift   drift
	x       kernel.Matrix
	changed []bool   // by row, since Begin
	targets *Targets // nil until asked for
}

// New returns a factorization with no basis yet: Rebuild takes the first, and comes before any window.
func New(matrix Matrix, options Options) *Tree {
	t := &Tree{options: options, matrix: matrix, pool: pool.New(options.Workers), leaves: make([]leaf, options.Leaves)}
	t.x = kernel.NewMatrix(0, options.Dim)
	t.drift = newDrift(options.Leaves)
	return t
}

// Vector returns a row's vector. It is valid until the next change of the tree, and read-only.
func (t *Tree) Vector(row int) []float32 { return t.x.Row(row) }

// Due reports whether the matrix has moved far enough from the basis for a Refresh.
func (t *Tree) Due() bool { return t.Drift() > 0.8*t.options.Drift }

// Drift estimates ‖M − M₀‖ as a share of ‖M₀‖, where M₀ is the matrix when the basis was taken. It is at most 1.
// The norm leaves out M₀'s leading direction, which is what all rows have in common and can dwarf the rest.
func (t *Tree) Drift() float64 { return share(math.Sqrt(max(0, t.drift.wholeSquared)), t.basis.norm) }

func share(part, whole float64) float64 {
	if part == 0 {
		return 0
	}
	return min(1, part/whole)
}

// Refresh takes a new basis, refactoring only the leaves that moved, and returns how many they were.
func (t *Tree) Refresh() int {
	t.targets = nil
	b := readBlocks(t.matrix, t.pool)
	t.growRows(b.rows)
	b.arrange(t.layOut(b), t.pool)
	refactored := t.refactorLeaves(b)
	before := t.x
	t.takeBasis(b, t.factorRoot(b.rows))
	t.drift.resetWhole()
	t.alignTo(before)
	return refactored
}

// Rebuild is a Refresh that trusts no leaf. It follows changes that were not reported, or renumbered columns.
func (t *Tree) Rebuild() int {
	clear(t.leaves)
	clear(t.drift.byLeaf.Data)
	return t.Refresh()
}

// AlignTo rotates all vectors, which keeps every score, so that they come closest to the given ones.
// wanted returns nil for a row that has none. AlignTo reports whether any row had one.
func (t *Tree) AlignTo(wanted func(row int) []float32) bool {
	onto := kernel.NewMatrix(t.x.Rows, t.x.Cols)
	for row := range onto.Rows {
		copy(onto.Row(row), wanted(row))
	}
	return t.alignTo(onto)
}

func (t *Tree) alignTo(onto kernel.Matrix) bool {
	rotation, ok := dense.Procrustes(t.pool, t.x, onto)
	if ok {
		t.x = dense.Mul(t.pool, t.x, rotation)
		t.basis.rotate(t.pool, rotation)
		t.targets = nil
	}
	return ok
}
