package factor

import (
	"example.com/treeline/internal/dense"
	"example.com/treeline/internal/kernel"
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
	weights, all := make([]float32, toTarget.Rows), dense.Indexes(toTarget.Rows)
	kernel.Dots(weights, s.tree.x.Row(row), toTarget, all)

	slots, places, dots := make([]int32, 0, chunk), make([]int, 0, chunk), make([]float32, chunk)
	for i, col := range cols {
		if int(col) < len(s.columns) && s.columns[col].slot != noSlot {
			slots, places = append(slots, s.columns[col].slot), append(places, i)
		}
		if len(slots) == chunk || i == len(cols)-1 {
			kernel.Dots(dots, weights, s.right, slots)
			for k, place := range places {
				scores[place] += dots[k]
			}
			slots, places = slots[:0], places[:0]
		}
	}
}
