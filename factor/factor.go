// Package factor keeps a truncated SVD of a changing sparse matrix M current, by Tree-SVD (Du, Zhang, Wang
// and Huang, 2023) with lazy leaves.
//
// The tree yields an orthonormal basis V and singular values Σ. The vectors are
//
//	X = M·V·Σ^(−1/2) for rows, and Y = Mᵀ·U·Σ^(−1/2) for columns, so that X·Yᵀ ≈ M.
//
// A [Tree] fits, and a [Basis] projects. Every change of M is projected onto the present basis at once. A new one is
// fitted only when M has drifted far from the last, and then only the leaves that moved are refactored.
// Results do not depend on the number of workers.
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
	options    Options
	matrix     Matrix
	pool       pool.Pool
	leaves     []leaf
	basis      *Basis
	start      kernel.Matrix // the last U, from which the next is sought; it has no rows if there is none
	norm       float64       // what drift is a share of
	newestLeaf int32         // where columns that are newer than the basis count
	drift      drift
	x          kernel.Matrix
	changed    []bool   // by row, since Begin
	targets    *Targets // nil until asked for
}

// New returns a factorization with no basis yet: one must be fitted and put to use before any window.
func New(matrix Matrix, options Options) *Tree {
	t := &Tree{options: options, matrix: matrix, pool: pool.New(options.Workers), leaves: make([]leaf, options.Leaves)}
	t.x, t.basis = kernel.NewMatrix(0, options.Dim), &Basis{}
	t.drift = newDrift(options.Leaves)
	return t
}

// Vector returns a row's vector. It is valid until the next change of the tree, and read-only.
func (t *Tree) Vector(row int) []float32 { return t.x.Row(row) }

// Due reports whether the matrix has moved far enough from the basis for a new one.
func (t *Tree) Due() bool { return t.Drift() > 0.8*t.options.Drift }

// Drift estimates ‖M − M₀‖ as a share of ‖M₀‖, where M₀ is the matrix when the basis was taken. It is at most 1.
// The norm leaves out M₀'s leading direction, which is what all rows have in common and can dwarf the rest.
func (t *Tree) Drift() float64 { return share(math.Sqrt(max(0, t.drift.wholeSquared)), t.norm) }

func share(part, whole float64) float64 {
	if part == 0 {
		return 0
	}
	return min(1, part/whole)
}

// Fit factors the present matrix, refactoring only the leaves that moved. Use must follow before the next window.
func (t *Tree) Fit() *Fit {
	b := t.read()
	refactored := t.refactorLeaves(b)
	fit := newFit(t.pool, b, t.factorRoot(b.rows), t.options.Dim)
	fit.Refactored = refactored
	return fit
}

// Refit fits the present matrix within the directions of another basis, given that one's Weights for each row, or nil.
// It refactors no leaf. If the matrix is as it was, the result differs from that basis only by a rotation.
func (t *Tree) Refit(weights [][]float32) *Fit {
	b := t.read()
	for i := range t.leaves {
		if l := &t.leaves[i]; !l.current {
			l.slots, l.norm = b.slotsOf[i].to-b.slotsOf[i].from, b.norms[i]
		}
	}
	return newFit(t.pool, b, dense.Orthonormal(t.pool, dense.FromRows(weights, t.options.Dim)), t.options.Dim)
}

func (t *Tree) read() *blocks {
	t.targets = nil // to free their memory
	b := readBlocks(t.matrix, t.pool)
	t.growRows(b.rows)
	b.arrange(t.layOut(b), t.pool)
	return b
}

// Reset forgets all rows and leaves, and the basis. It follows changes that were not reported, and renumbered rows or
// columns. For each row, former has its number before, or −1 if it is new.
func (t *Tree) Reset(former []int) {
	start, known := kernel.NewMatrix(len(former), t.start.Cols), 0
	for row, old := range former {
		if old >= 0 && old < t.start.Rows {
			copy(start.Row(row), t.start.Row(old))
			known++
		}
	}
	*t = *New(t.matrix, t.options)
	if 2*known > len(former) {
		t.start = start
	}
}

// Use makes a fit the basis, and its vectors those of the rows.
func (t *Tree) Use(fit *Fit) {
	t.basis, t.x, t.norm, t.newestLeaf = newBasis(fit), fit.x, fit.norm, 0
	if len(fit.columns) > 0 {
		t.newestLeaf = fit.columns[len(fit.columns)-1].leaf
	}
	t.start, t.targets = fit.left, nil
	t.drift.resetWhole()
}

// Basis returns the basis in use.
func (t *Tree) Basis() *Basis { return t.basis }
