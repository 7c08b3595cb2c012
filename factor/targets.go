package factor

import (
	"slices"
	"sync"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

// Targets is the column vectors Y. A row's vector times a column's approximates their entry.
// Only columns with entries have one.
type Targets struct {
	mu      sync.RWMutex  // lets other goroutines read slotOf and y
	anchors kernel.Matrix // U·Σ^(−1/2)
	inverse kernel.Matrix // Σ⁻¹, which turns the vector of a row that is newer than the basis into its anchor
	slotOf  []int32       // by column
	y       kernel.Matrix
	pending []rowChange // by row
	moved   []bool      // by slot; false between windows
}

type rowChange struct {
	cols    []int32
	amounts []float32
}

// Targets returns the column vectors, which follow the tree until the next Fit. The first call after
// one reads the whole matrix; from then on they follow each window. Who never asks pays nothing.
func (t *Tree) Targets() *Targets {
	if t.targets != nil {
		return t.targets
	}
	y := &Targets{anchors: dense.Mul(t.pool, t.basis.left, t.basis.toTarget)}
	y.inverse = dense.Cross(t.pool, y.anchors, y.anchors)
	y.grow(t.x.Rows)
	for row := range t.x.Rows {
		y.anchor(row, t.x)
	}
	var columns []column
	columns, y.y = t.projectColumns(t.matrix, y.anchors)
	y.slotOf, y.moved = make([]int32, len(columns)), make([]bool, y.y.Rows)
	for col, c := range columns {
		y.slotOf[col] = c.slot
	}
	t.targets = y
	return y
}

// Has reports whether a column has a vector. Any goroutine may call it.
func (y *Targets) Has(col int32) bool {
	y.mu.RLock()
	defer y.mu.RUnlock()
	return y.has(col)
}

func (y *Targets) has(col int32) bool { return int(col) < len(y.slotOf) && y.slotOf[col] != noSlot }

// Vector returns a copy of a column's newest vector, or nil. Any goroutine may call it.
func (y *Targets) Vector(col int32) []float32 {
	y.mu.RLock()
	defer y.mu.RUnlock()
	if !y.has(col) {
		return nil
	}
	return slices.Clone(y.y.Row(int(y.slotOf[col])))
}

func (y *Targets) grow(rows int) {
	y.anchors.Grow(rows)
	y.pending = append(y.pending, make([]rowChange, y.anchors.Rows-len(y.pending))...)
}

// anchor returns what a row adds to a column's vector for each unit of its entry.
func (y *Targets) anchor(row int, x kernel.Matrix) []float32 {
	anchor := y.anchors.Slice(row, row+1)
	if dense.Norm(anchor.Data) == 0 {
		kernel.MulAdd(anchor, x.Slice(row, row+1), y.inverse)
	}
	return anchor.Row(0)
}

// note keeps a change for commit, because rows that are changed concurrently share columns.
func (y *Targets) note(row int, col int32, amount float32) {
	p := &y.pending[row]
	p.cols, p.amounts = append(p.cols, col), append(p.amounts, amount)
}

// commit applies the noted changes, and returns the columns whose vectors moved.
func (y *Targets) commit(rows []int, x kernel.Matrix) (moved []int32) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for _, row := range rows {
		p := y.pending[row]
		for i, col := range p.cols {
			slot := y.claim(col)
			p.cols[i] = slot
			if !y.moved[slot] {
				y.moved[slot], moved = true, append(moved, col)
			}
		}
		kernel.Scatter(y.y, y.anchor(row, x), p.cols, p.amounts)
		y.pending[row] = rowChange{}
	}
	for _, col := range moved {
		y.moved[y.slotOf[col]] = false
	}
	return moved
}

// claim returns a column's slot, which it gets now if it has none.
func (y *Targets) claim(col int32) int32 {
	for int(col) >= len(y.slotOf) {
		y.slotOf = append(y.slotOf, noSlot)
	}
	if y.slotOf[col] == noSlot {
		y.slotOf[col], y.moved = int32(y.y.Rows), append(y.moved, false)
		y.y.Grow(y.y.Rows + 1)
	}
	return y.slotOf[col]
}

// projectColumns returns matrixᵀ·left, with a row for each column that has an entry.
func (t *Tree) projectColumns(matrix Matrix, left kernel.Matrix) ([]column, kernel.Matrix) {
	b := readBlocks(matrix, t.pool, nil)
	b.arrange(evenRuns(b.work(), 64), t.pool)
	table := kernel.NewMatrix(b.slots, left.Cols)
	if left.Rows < b.rows {
		left = dense.Padded(left, b.rows)
	}
	t.pool.For(len(b.slotsOf), func(_, leaf int) {
		b.leafTransposedMulAdd(table.Slice(b.slotsOf[leaf].from, b.slotsOf[leaf].to), leaf, left)
	})
	return b.columns, table
}
