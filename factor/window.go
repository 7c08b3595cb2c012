package factor

import "slices"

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
	t.newer = append(t.newer, make([]bool, rows-len(t.newer))...)
	t.basis.Prepare()
}

// Change projects a change of some entries of a row. Calls for different rows may be concurrent.
func (t *Tree) Change(row int, cols []int32, before, after []float32) {
	s := borrow(len(cols), t.x.Cols)
	defer scratches.Put(s)
	t.changed[row] = true
	if t.targets != nil {
		for i, col := range cols {
			t.targets.note(row, col, after[i]-before[i])
		}
	}
	columns := s.findColumns(t, cols)
	counters, known := t.drift.row(row), 0
	for i, col := range cols {
		c, change := columns[i], after[i]-before[i]
		counters.add(col, c.leaf, change)
		s.slots[known], s.values[known] = c.slot, change
		known += 1 + int(c.slot>>31)
	}
	t.basis.table().Gather(s.vector, s.slots[:known], s.values)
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

// findColumns has a loop of its own, so that its cache misses overlap.
func (s *scratch) findColumns(t *Tree, cols []int32) []column {
	s.columns = slices.Grow(s.columns[:0], len(cols))[:len(cols)]
	for i, col := range cols {
		s.columns[i] = t.column(col)
	}
	return s.columns
}

// column counts one that is newer than the basis with the newest that it has.
func (t *Tree) column(col int32) column {
	switch columns := t.basis.columns; {
	case int(col) < len(columns):
		return columns[col]
	case len(columns) > 0:
		return column{noSlot, columns[len(columns)-1].leaf}
	}
	return column{slot: noSlot}
}

// Commit closes the window. It returns the rows whose vectors moved and, if Targets is in use, the columns.
func (t *Tree) Commit() (rows []int, cols []int32) {
	for row, changed := range t.changed {
		if changed {
			rows, t.newer[row] = append(rows, row), true
			t.drift.recount(row)
		}
	}
	clear(t.changed)
	if t.targets != nil {
		cols = t.targets.commit(rows, t.x)
	}
	return rows, cols
}
