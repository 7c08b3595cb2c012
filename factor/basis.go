package factor

import (
	"slices"
	"sync"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Basis turns any row over the matrix's columns into a vector. It never changes, so any goroutine may use it.
// Columns that had no entry when it was fitted, and those that came later, count for nothing.
type Basis struct {
	columns []column
	left    kernel.Matrix // the root's U, rows × rank
	// X = M·Mᵀ·left·toSource and Y = Mᵀ·left·toTarget.
	toSource, toTarget kernel.Matrix
	// table returns Mᵀ·left·toSource, by slot. A build that projects nothing need never multiply it out.
	table func() kernel.BFloat16Matrix
}

// Basis returns that of the fit as it is now. One from before a Scale may not be used after it.
func (f *Fit) Basis() *Basis {
	if f.basis == nil {
		workers, b, left, toSource := f.pool, f.blocks, f.left, f.toSource
		f.basis = &Basis{
			columns: b.columns, left: left, toSource: toSource, toTarget: f.toTarget,
			table: sync.OnceValue(func() kernel.BFloat16Matrix {
				return b.roundedTransposedMul(workers, dense.Mul(workers, left, toSource))
			}),
		}
	}
	return f.basis
}

// IsEmpty reports that nothing has been fitted. Such a basis cannot project.
func (b *Basis) IsEmpty() bool { return b.table == nil }

// Prepare does now, on all workers, the work that the first projection would otherwise do.
func (b *Basis) Prepare() { b.table() }

// Project sets vector to that of the row with these entries, to about three digits.
func (b *Basis) Project(vector []float32, cols []int32, values []float32) {
	clear(vector)
	b.AddProjected(vector, cols, values)
}

// AddProjected is like Project, but adds to the vector.
func (b *Basis) AddProjected(vector []float32, cols []int32, values []float32) {
	s := borrow(len(cols), len(vector))
	defer scratches.Put(s)
	copy(s.vector, vector)
	known := s.findSlots(b.columns, cols, values)
	b.table().Gather(s.vector, s.slots[:known], s.values)
	copy(vector, s.vector)
}

// Prefetch speeds up the projection of a row that has this column.
func (b *Basis) Prefetch(col int32) {
	if int(col) < len(b.columns) {
		kernel.Prefetch(b.columns[col:][:1])
	}
}

// Weights returns, for each row of the matrix, its part in each of the basis's directions. From them and
// nearly the same matrix, [Job.Refit] makes nearly the same basis.
func (b *Basis) Weights(workers pool.Pool) [][]float32 {
	return dense.Rows(dense.Orthonormal(workers, dense.Mul(workers, b.left, b.toSource)))
}

// scratch is the space that one call needs to hand entries to a kernel.
type scratch struct {
	columns        []column
	slots          []int32
	values, vector []float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// borrow returns room for that many entries, and a zero vector with room for the kernels' padding.
func borrow(entries, dim int) *scratch {
	s := scratches.Get().(*scratch)
	s.slots = slices.Grow(s.slots[:0], entries)[:entries]
	s.values = slices.Grow(s.values[:0], entries)[:entries]
	s.vector = append(s.vector[:0], make([]float32, kernel.BFloat16Width(dim))...)
	return s
}

// findSlots keeps the entries whose columns have a slot, and returns their number.
func (s *scratch) findSlots(columns []column, cols []int32, values []float32) (known int) {
	// The look-ups have a loop of their own. A store whose address waits for a cache miss can hold up all later loads.
	slots := s.slots[:len(cols)]
	for i, col := range cols {
		slots[i] = noSlot
		if int(col) < len(columns) {
			slots[i] = columns[col].slot
		}
	}
	for i, slot := range slots {
		slots[known], s.values[known] = slot, values[i]
		known += 1 + int(slot>>31) // with no branch, which could not be predicted
	}
	return known
}
