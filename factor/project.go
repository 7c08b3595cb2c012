package factor

import (
	"slices"
	"sync"

	"example.com/treeline/internal/compute/kernel"
)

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
	t.changed = append(t.changed, make([]bool, rows-len(t.changed))...)
	t.basis.prepareWindows(t.pool)
}

// scratch is the space that one call needs to hand entries to a kernel.
type scratch struct {
	slots, places  []int32
	values, vector []float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrow(entries, width int) *scratch {
	s := scratches.Get().(*scratch)
	s.slots, s.places = slices.Grow(s.slots[:0], entries)[:entries], slices.Grow(s.places[:0], entries)[:entries]
	s.values, s.vector = slices.Grow(s.values[:0], entries)[:entries], append(s.vector[:0], make([]float32, width)...)
	return s
}

// Change projects a change of some entries of a row. Calls for different rows may be concurrent.
func (t *Tree) Change(row int, cols []int32, before, after []float32) {
	s := borrow(len(cols), kernel.ShortWidth(t.x.Cols))
	defer scratches.Put(s)
	t.changed[row] = true
	counters, known := t.drift.row(row), 0
	for i, col := range cols {
		c, change := t.column(col), after[i]-before[i]
		counters.add(col, c.leaf, change)
		if t.targets != nil {
			t.targets.note(row, col, change)
		}
		if s.slots[known], s.values[known] = c.slot, change; c.slot != noSlot {
			known++
		}
	}
	t.basis.source.Gather(s.vector, s.slots[:known], s.values)
	x := t.x.Row(row)
	for j := range x {
		x[j] += s.vector[j]
	}
}

// Clear is the Change that empties a row. Its vector becomes exactly zero, whatever round-off it held.
func (t *Tree) Clear(row int, cols []int32, before []float32) {
	t.changed[row] = true
	counters := t.drift.row(row)
	for i, col := range cols {
		counters.add(col, t.column(col).leaf, -before[i])
		if t.targets != nil {
			t.targets.note(row, col, -before[i])
		}
	}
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
	for row, changed := range t.changed {
		if changed {
			rows = append(rows, row)
			t.drift.recount(row)
		}
	}
	clear(t.changed)
	if t.targets != nil {
		cols = t.targets.commit(rows, t.x)
	}
	return rows, cols
}
