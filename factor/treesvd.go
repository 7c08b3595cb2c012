package factor

import (
	"math"
	"time"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// The tree is the root, Fanout branches, and the leaves, which are dealt to the branches in turn.
//
// A node with block B stands for B·Q, where Q is an orthonormal basis of BᵀΩ. That is P·T, with P = B·BᵀΩ and
// T the whitener of ΩᵀP, so a node need only keep P. All the leaves of a branch use one Ω: their merge
// is then the sum of their P, and loses nothing that one sketch of the whole branch would keep.

// leaf is a run of columns.
type leaf struct {
	run
	slots      int           // its columns with entries, at the last refresh
	summary    kernel.Matrix // P; rows that came later are missing, and count as zero
	current    bool          // the summary is of this run
	norm       float64       // ‖B‖ when the summary was made
	truncation float64       // ‖B − B·Q·Qᵀ‖ then; only Equation 2 needs it
	refactored time.Time
}

func (l *leaf) cover(from, to int) { l.from, l.to, l.current = from, to, false }

func (j *Job) sketchOf(leaf int) sketch {
	return sketch{j.options.rank(), uint64(leaf%j.options.branches()) + 1}
}

// isStale decides whether a leaf that has moved by ‖D‖ and has norm ‖B‖ now must be refactored.
func (o Options) isStale(l *leaf, moved, norm float64) bool {
	switch {
	case !l.current:
		return l.from < l.to
	case o.Delta > 0:
		return l.truncation+moved > math.Sqrt2*o.Delta*norm
	}
	return moved > o.Drift*norm
}

// refactor makes a new summary of a leaf. z is scratch space.
func (j *Job) refactor(i int, z *kernel.Matrix) {
	b := j.blocks
	l, omega := &j.leaves[i], j.sketchOf(i)
	z.Reset(l.slots, j.options.rank())
	for row := range b.rows {
		slots, values := b.entries(i, row)
		if len(slots) == 0 {
			continue
		}
		cols, signs := omega.row(row)
		first, second := z.Data[cols[0]:], z.Data[cols[1]:]
		for k, slot := range slots {
			at := int(slot) * z.Stride
			first[at] += signs[0] * values[k]
			second[at] += signs[1] * values[k]
		}
	}
	l.summary.Reset(b.rows, j.options.rank())
	b.leafMulAdd(l.summary, i, *z, 0, b.rows)
	l.current, l.refactored = true, time.Now()
	if j.options.Delta > 0 {
		kept := dense.Norm(dense.Mul(pool.Alone(), l.summary, dense.Whitener(omega.cross(l.summary))).Data)
		l.truncation = math.Sqrt(max(0, l.norm*l.norm-kept*kept))
	}
}

// branch is the merge of some leaves: summary·whitener.
type branch struct{ summary, whitener kernel.Matrix }

// factorRoot returns an orthonormal basis close to the leading left singular vectors of the merged branches.
func (j *Job) factorRoot() kernel.Matrix {
	rows := j.blocks.rows
	branches := make([]branch, j.options.branches())
	j.pool.For(len(branches), func(_, i int) {
		sum := &branches[i].summary
		for leaf := i; leaf < len(j.leaves); leaf += len(branches) {
			if l := &j.leaves[leaf]; l.current && l.norm > 0 {
				if sum.Rows == 0 {
					*sum = kernel.NewMatrix(rows, j.options.rank())
				}
				dense.Add(*sum, l.summary)
			}
		}
		if sum.Rows > 0 {
			branches[i].whitener = dense.Whitener(j.sketchOf(i).cross(*sum))
		}
	})

	// The last basis is a good start, and keeps the new one close to it. A little noise brings in
	// the rows and directions that it lacks.
	u := sketch{rank: j.options.rank()}.matrix(rows)
	dense.Scale(u.Data, float32(0.1/math.Sqrt(float64(1+rows/j.options.rank()))))
	dense.Add(u, j.start)
	if dense.Norm(j.start.Data) == 0 {
		u = j.powerStep(branches, u) // there is no last basis
	}
	return j.powerStep(branches, u)
}

// powerStep returns an orthonormal basis of C·Cᵀ·u, where C is the branches side by side.
func (j *Job) powerStep(branches []branch, u kernel.Matrix) kernel.Matrix {
	weights := make([]kernel.Matrix, len(branches))
	j.pool.For(len(branches), func(_, i int) {
		if b := branches[i]; b.summary.Rows > 0 {
			weights[i] = dense.Mul(pool.Alone(), b.whitener, dense.Cross(pool.Alone(), b.whitener, dense.Cross(pool.Alone(), b.summary, u)))
		}
	})
	product := kernel.NewMatrix(u.Rows, u.Cols)
	for i, b := range branches {
		if b.summary.Rows > 0 {
			dense.MulAdd(j.pool, product, b.summary, weights[i])
		}
	}
	return dense.Orthonormal(j.pool, product)
}

// LeafStatus describes one leaf. An unused leaf has no columns.
type LeafStatus struct {
	Columns    int
	Drift      float64 // how far it has moved since it was refactored, as a share of its norm then; at most 1
	Refactored time.Time
}

// Leaves describes the leaves, branch by branch.
func (t *Tree) Leaves() []LeafStatus {
	status, moved := make([]LeafStatus, 0, len(t.leaves)), t.drift.ofLeaves()
	for branch := range t.options.branches() {
		for i := branch; i < len(t.leaves); i += t.options.branches() {
			l := &t.leaves[i]
			status = append(status, LeafStatus{l.slots, share(moved[i], l.norm), l.refactored})
		}
	}
	return status
}
