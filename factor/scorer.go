package factor

import (
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

// Scorer gives the low-rank estimate of entries: a row's vector times the target vectors of the columns, as those
// were when it was made. It never changes, so any goroutine may use it.
type Scorer struct {
	columns []column
	table   kernel.BFloat16Matrix
	gram    kernel.Matrix // takes a row of the table to a target vector
}

// Scorer scores the matrix that the basis was fitted to. It costs nothing to make.
func (b *Basis) Scorer() *Scorer { return &Scorer{b.columns, b.table(), b.gram} }

// ScorerOf scores another matrix with the same rows, in the tree's basis. It reads all of it.
func (t *Tree) ScorerOf(matrix Matrix) *Scorer {
	columns, table := t.projectColumns(matrix, t.basis.left)
	return &Scorer{columns, roundedProduct(t.pool, table, t.basis.toSource), t.basis.gram}
}

// projectColumns returns matrixᵀ·left, with a row for each column that has an entry.
func (t *Tree) projectColumns(matrix Matrix, left kernel.Matrix) ([]column, kernel.Matrix) {
	b := readBlocks(matrix, t.pool)
	b.arrange(evenRuns(b.work(), 64), t.pool)
	table := kernel.NewMatrix(b.slots, left.Cols)
	if left.Rows < b.rows {
		left = dense.Padded(left, b.rows)
	}
	b.transposedMulAdd(t.pool, table, left)
	return b.columns, table
}

// AddScores adds, to each column's score, the estimate of its entry in the row that has this vector.
func (s *Scorer) AddScores(scores, vector []float32, cols []int32) {
	work := borrow(len(cols), len(vector))
	defer scratches.Put(work)
	kernel.Gather(work.vector, s.gram, dense.Indexes(len(vector)), vector)
	known := 0
	for i, col := range cols {
		if int(col) < len(s.columns) && s.columns[col].slot != noSlot {
			work.slots[known], work.places[known] = s.columns[col].slot, int32(i)
			known++
		}
	}
	s.table.Dots(work.values, work.vector, work.slots[:known])
	for k, place := range work.places[:known] {
		scores[place] += work.values[k]
	}
}
