// Package factor keeps a truncated SVD of a changing sparse matrix M current, by Tree-SVD (Du, Zhang, Wang
// and Huang, 2023) with lazy leaves.
//
// The tree yields an orthonormal basis V and singular values Σ. The vectors are
//
//	X = M·V·Σ^(−1/2) for rows, and Y = Mᵀ·U·Σ^(−1/2) for columns, so that X·Yᵀ ≈ M.
//
// A [Job] of a [Tree] fits, and a [Basis] projects. Every change of M is projected onto the present basis at once. A new one is
// fitted only when M has drifted far from the last, and then only the leaves that moved are refactored.
// Results do not depend on the number of workers.
package factor

import (
	"math"
	"slices"

	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Options shape the tree and say how lazy it is.
type Options struct {
	Dim    int // the length of a vector
	Leaves int // the most runs that the columns are cut into
	Fanout int // the number of branches under the root
	// Drift is the share of its norm by which a leaf may move before it is refactored.
	// The whole matrix may move by as much before a new basis is taken.
	Drift float64
	// Delta, if above 0, is the δ of the paper's Equation 2, which then picks the leaves instead.
	Delta   float64
	Workers pool.Pool
}

// rank is the number of columns in every summary.
func (o Options) rank() int { return kernel.Pad(o.Dim + oversampling) }

func (o Options) branches() int { return min(o.Fanout, o.Leaves) }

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
	basis   *Basis
	norm    float64 // what drift is a share of
	drift   drift
	x       kernel.Matrix
	changed []bool   // by row, since Begin
	newer   []bool   // by row: it changed since the last job was made
	spare   []band   // the last job's copy of the matrix, since faulting in new memory costs more than filling it
	targets *Targets // nil until asked for
}

// New returns a factorization with no basis yet: one must be fitted and put to use before any window.
func New(matrix Matrix, options Options) *Tree {
	t := &Tree{options: options, matrix: matrix, pool: options.Workers, leaves: make([]leaf, options.Leaves)}
	t.x, t.basis = kernel.NewMatrix(0, options.Dim), &Basis{}
	t.drift = newDrift(options.Leaves)
	return t
}

// Vector returns a row's vector. It is valid until the next change of the tree, and read-only.
func (t *Tree) Vector(row int) []float32 { return t.x.Row(row) }

// Due reports whether the matrix has moved far enough from the basis for a new one.
func (t *Tree) Due() bool { return t.Drift() > t.options.Drift }

// Drift estimates ‖M − M₀‖ as a share of ‖M₀‖, where M₀ is the matrix when the basis was taken. It is at most 1.
// The norm leaves out M₀'s leading direction, which is what all rows have in common and can dwarf the rest.
func (t *Tree) Drift() float64 { return share(math.Sqrt(max(0, t.drift.wholeSquared)), t.norm) }

func share(part, whole float64) float64 {
	if part == 0 {
		return 0
	}
	return min(1, part/whole)
}

// Reset forgets all rows and leaves, and the basis. It follows changes that were not reported, and renumbered rows or
// columns. For each row, former has its number before, or −1 if it is new.
func (t *Tree) Reset(former []int) {
	last := t.basis.left
	start, known := kernel.NewMatrix(len(former), last.Cols), 0
	for row, old := range former {
		if old >= 0 && old < last.Rows {
			copy(start.Row(row), last.Row(old))
			known++
		}
	}
	*t = *New(t.matrix, t.options)
	if 2*known > len(former) {
		t.basis.left = start
	}
}

// Bridge lets a tree that was Reset take windows while its job runs, in an earlier basis over the same columns.
// Targets may not be used until the job's fit is.
func (t *Tree) Bridge(earlier *Basis, job *Job) {
	// Drift counts by the new leaves.
	columns := slices.Clone(job.blocks.columns)
	for col := range columns {
		columns[col].slot = noSlot
		if col < len(earlier.columns) {
			columns[col].slot = earlier.columns[col].slot
		}
	}
	t.basis, t.norm = &Basis{columns: columns, left: t.basis.left, table: earlier.table}, job.blocks.norm()
	t.projectRows(slices.Repeat([]bool{true}, t.x.Rows))
}

// Use makes a fit the basis. Rows that have changed since its job was made are projected anew.
func (t *Tree) Use(fit *Fit) {
	t.basis, t.x, t.leaves, t.norm = fit.Basis(), fit.x, fit.leaves, fit.norm
	t.targets = nil
	t.x.Grow(len(t.newer))
	t.projectRows(t.newer)
	clear(t.newer)
}

func (t *Tree) projectRows(wanted []bool) {
	t.pool.Ranges(len(wanted), 32, func(_, from, to int) {
		var cols []int32
		var values []float32
		for row := from; row < to; row++ {
			if wanted[row] {
				cols, values = t.matrix.AppendRow(row, cols[:0], values[:0])
				t.basis.Project(t.x.Row(row), cols, values)
			}
		}
	})
}

// Basis returns the basis in use.
func (t *Tree) Basis() *Basis { return t.basis }
