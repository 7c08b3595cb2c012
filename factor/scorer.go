package factor

import (
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

// Scorer gives the low-rank estimate of entries, from the rows' present vectors and the columns as they were
// when it was made. It is valid until the next Refresh, and safe for concurrent use.
type Scorer struct {
	tree    *Tree
	columns []column
	right   kernel.Matrix
}

// Scorer scores the tree's own matrix. It costs nothing to make.
func (t *Tree) Scorer() *Scorer { return &Scorer{t, t.basis.columns, t.basis.right} }

// ScorerOf scores another matrix with the same rows. It reads all of it.
func (t *Tree) ScorerOf(matrix Matrix) *Scorer {
	columns, right := t.projectColumns(matrix, t.basis.left)
	return &Scorer{t, columns, right}
}

// projectColumns returns matrixᵀ·left, with a row for each column that has an entry.
func (t *Tree) projectColumns(matrix Matrix, left kernel.Matrix) ([]column, kernel.Matrix) {
	b := readBlocks(matrix, t.pool)
	b.arrange(evenRuns(b.work(), 64), t.pool)
	table := kernel.NewMatrix(b.slots, left.Cols)
	left.Grow(b.rows)
	b.transposedMulAdd(t.pool, table, left)
	return b.columns, table
}

// AddScores adds the estimate of the row's entry in each column to that column's score.
func (s *Scorer) AddScores(scores []float32, row int, cols []int32) {
	toTarget := s.tree.basis.toTarget
	work := borrow(len(cols), s.right.Stride)
	defer scratches.Put(work)
	kernel.Dots(work.vector, s.tree.x.Row(row), toTarget, dense.Indexes(toTarget.Rows))
	known := 0
	for i, col := range cols {
		if int(col) < len(s.columns) && s.columns[col].slot != noSlot {
			work.slots[known], work.places[known] = s.columns[col].slot, int32(i)
			known++
		}
	}
	kernel.Dots(work.values, work.vector, s.right, work.slots[:known])
	for k, place := range work.places[:known] {
		scores[place] += work.values[k]
	}
}
