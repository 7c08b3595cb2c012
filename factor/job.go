package factor

import (
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Job is a copy of the matrix, with all else that fitting needs. It may be run on any goroutine while the tree goes
// on taking windows in its old basis. A tree has one job at a time, whose fit it must Use, or else be Reset.
type Job struct {
	options Options
	pool    pool.Pool
	blocks  *blocks
	leaves  []leaf
	stale   []int         // the leaves that moved
	start   kernel.Matrix // the last U, from which the next is sought; it has no rows if there is none
}

// NewJob copies the present matrix. Drift counts from here. The leaves of the given columns will be refactored
// however little they moved.
func (t *Tree) NewJob(cols ...int32) *Job {
	if t.spare != nil {
		t.basis.Prepare() // from the copy that is about to be written over
	}
	b := readBlocks(t.matrix, t.pool, t.spare)
	if !t.basis.IsEmpty() { // a matrix that needs a second basis will need more
		t.spare = b.bands
	}
	t.growRows(b.rows)
	b.arrange(t.layOut(b), t.pool)
	for _, col := range cols {
		t.leaves[b.columns[col].leaf].current = false
	}
	var stale []int
	for i, moved := range t.drift.ofLeaves() {
		l := &t.leaves[i]
		l.slots = b.slotsOf[i].to - b.slotsOf[i].from
		if t.options.isStale(l, moved, b.norms[i]) {
			l.current, l.norm, stale = false, b.norms[i], append(stale, i)
		}
	}
	t.drift.resetLeaves(stale)
	t.drift.resetWhole()
	t.newer = make([]bool, b.rows)
	return &Job{t.options, t.pool, b, slices.Clone(t.leaves), stale, t.basis.left}
}

// RunAt is for a job that shares the processor.
func (j *Job) RunAt(priority pool.Priority) { j.pool = j.pool.At(priority) }

// Fit factors the matrix, refactoring only the leaves that moved.
func (j *Job) Fit() *Fit {
	j.pool.For(len(j.stale), func(_, i int) {
		part := idleParts.Get().(*kernel.Matrix)
		defer idleParts.Put(part)
		j.refactor(j.stale[i], part)
	})
	fit := j.newFit(j.factorRoot())
	fit.Refactored = len(j.stale)
	return fit
}

// Refit fits the matrix within the directions of another basis, given that one's Weights for each row, or nil.
// It refactors no leaf. If the matrix is as it was, the result differs from that basis only by a rotation.
func (j *Job) Refit(weights [][]float32) *Fit {
	return j.newFit(dense.Orthonormal(j.pool, dense.FromRows(weights, j.options.Dim)))
}
