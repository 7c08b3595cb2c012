package factor

import (
	"slices"

	"example.com/treeline/internal/dense"
	"example.com/treeline/internal/kernel"
)

// window is the changes since Begin.
type window struct {
	sums    kernel.Matrix // for each row, its change times basis.right
	changed []bool
}

func (t *Tree) growRows(rows int) {
	t.x.Grow(rows)
	t.drift.grow(rows)
	if t.targets != nil {
		t.targets.grow(rows)
	}
}

// Begin opens a window, once the matrix has its new number of rows.
func (t *Tree) Begin() {
	rows, _ := t.matrix.Dims()
	t.growRows(rows)
	if t.window.sums.Rows != rows {
		t.window.sums.Reset(rows, t.rank())
		t.window.changed = make([]bool, rows)
	}
}

// chunk entries are handed to the kernel at a time, from the stack.
const chunk = 256

// Change projects a change of some entries of a row. Calls for different rows may be concurrent.
func (t *Tree) Change(row int, cols []int32, before, after []float32) {
	t.window.changed[row] = true
	counters, sum := t.drift.row(row), t.window.sums.Row(row)
	slots, changes := make([]int32, 0, chunk), make([]float32, 0, chunk)
	for i, col := range cols {
		c, change := t.column(col), after[i]-before[i]
		counters.add(col, c.leaf, change)
		if t.targets != nil {
			t.targets.note(row, col, change)
		}
		if c.slot != noSlot {
			slots, changes = append(slots, c.slot), append(changes, change)
		}
		if len(slots) == chunk || i == len(cols)-1 {
			kernel.Gather(sum, t.basis.right, slots, changes)
			slots, changes = slots[:0], changes[:0]
		}
	}
}

// Clear is the Change that empties a row. Its vector becomes exactly zero, whatever round-off it held.
func (t *Tree) Clear(row int, cols []int32, before []float32) {
	t.window.changed[row] = true
	counters := t.drift.row(row)
	for i, col := range cols {
		counters.add(col, t.column(col).leaf, -before[i])
		if t.targets != nil {
			t.targets.note(row, col, -before[i])
		}
	}
	clear(t.window.sums.Row(row))
	clear(t.x.Row(row))
}

func (t *Tree) column(col int32) column {
	if int(col) < len(t.basis.columns) {
		return t.basis.columns[col]
	}
	return column{noSlot, t.basis.newestLeaf}
}

// Commit closes the window. It returns the rows whose vectors moved and, if Targets is in use, the columns.
func (t *Tree) Commit() (rows []int, cols []int32) {
	for row, changed := range t.window.changed {
		if changed {
			rows = append(rows, row)
			t.drift.recount(row)
		}
	}
	clear(t.window.changed)
	t.moveVectors(rows)
	if t.targets != nil {
		cols = t.targets.commit(rows, t.x)
	}
	return rows, cols
}

// moveVectors adds the window's sums to the vectors of some rows, and clears them.
func (t *Tree) moveVectors(rows []int) {
	const most = 48
	groups := slices.Collect(slices.Chunk(rows, most))
	sums, moves := make([]kernel.Matrix, t.pool), make([]kernel.Matrix, t.pool)
	t.pool.For(len(groups), func(worker, g int) {
		sum, move := &sums[worker], &moves[worker]
		sum.Reset(len(groups[g]), t.rank())
		move.Reset(len(groups[g]), t.x.Cols)
		for i, row := range groups[g] {
			copy(sum.Row(i), t.window.sums.Row(row))
			clear(t.window.sums.Row(row))
		}
		kernel.MulAdd(*move, *sum, t.basis.toSource)
		for i, row := range groups[g] {
			dense.Add(t.x.Slice(row, row+1), move.Slice(i, i+1))
		}
	})
}
