package factor

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/blas/blas32"

	"example.com/treeline/internal/compute/hugepage"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// bandRows rows are stored together, so that one leaf's part of them is contiguous.
const bandRows = 32

// blocks is a copy of the matrix cut by leaf. It serves one fit.
type blocks struct {
	rows   int
	counts []int32 // entries in each column
	bands  []band

	// The rest is set by arrange.
	columns []column
	slots   int       // columns that have an entry
	slotsOf []run     // by leaf
	norms   []float64 // by leaf
}

type band struct {
	// index holds columns, and after arrange their slots within the leaf.
	index  []int32
	values []float32
	// starts is by row, and after arrange by leaf and then row.
	starts []int32
}

// column is where a column of the matrix lies in the tree.
type column struct {
	slot int32 // its row of the basis, or noSlot if it had no entry
	leaf int32
}

const noSlot = -1

// readBlocks copies the matrix, into the memory of the spare bands where that suits, and counts the entries of each column.
func readBlocks(matrix Matrix, workers pool.Pool, spare []band) *blocks {
	rows, cols := matrix.Dims()
	b := &blocks{rows: rows, counts: make([]int32, cols), bands: make([]band, (rows+bandRows-1)/bandRows)}
	copy(b.bands, spare)
	scratch := make([]band, workers.Size())
	workers.Ranges(rows, bandRows, func(worker, from, to int) {
		s, out := &scratch[worker], &b.bands[from/bandRows]
		s.index, s.values, out.starts = s.index[:0], s.values[:0], make([]int32, bandRows+1)
		for i := range bandRows {
			if from+i < to {
				s.index, s.values = matrix.AppendRow(from+i, s.index, s.values)
			}
			out.starts[i+1] = int32(len(s.index))
		}
		out.index, out.values = hugepage.Fit(out.index[:0], len(s.index)), hugepage.Fit(out.values[:0], len(s.index))
		copy(out.index, s.index)
		copy(out.values, s.values)
	})
	for _, band := range b.bands {
		for _, col := range band.index {
			b.counts[col]++
		}
	}
	return b
}

// columnCost is what a column's row of a table costs, in entries.
const columnCost = 8

// work returns, for each column and for the end, the work in the columns before it.
func (b *blocks) work() []int {
	before := make([]int, len(b.counts)+1)
	for col, count := range b.counts {
		before[col+1] = before[col] + int(count) + columnCost*min(1, int(count))
	}
	return before
}

// arrange makes each run a leaf: it gives the columns with entries a slot, and sorts every band by leaf.
func (b *blocks) arrange(leaves []run, workers pool.Pool) {
	b.columns, b.slotsOf = hugepage.Make[column](len(b.counts)), make([]run, len(leaves))
	within := make([]column, len(b.counts))
	for i, l := range leaves {
		first := b.slots
		for col := l.from; col < l.to; col++ {
			b.columns[col], within[col] = column{noSlot, int32(i)}, column{int32(b.slots - first), int32(i)}
			if b.counts[col] > 0 {
				b.columns[col].slot = int32(b.slots)
				b.slots++
			}
		}
		b.slotsOf[i] = run{first, b.slots}
	}

	scratch, squares := make([]band, workers.Size()), make([][]float32, len(b.bands))
	workers.For(len(b.bands), func(worker, i int) {
		squares[i] = b.bands[i].sortByLeaf(within, len(leaves), &scratch[worker])
	})
	b.norms = make([]float64, len(leaves))
	for i := range b.norms {
		for _, ofBand := range squares {
			b.norms[i] += float64(ofBand[i])
		}
		b.norms[i] = math.Sqrt(b.norms[i])
	}
}

// sortByLeaf is a counting sort. It returns the sum of squares in each leaf.
func (b *band) sortByLeaf(columns []column, leaves int, old *band) []float32 {
	old.index, old.values, old.starts = append(old.index[:0], b.index...), append(old.values[:0], b.values...), b.starts
	b.starts = make([]int32, leaves*bandRows+1)
	for row := range bandRows {
		count := b.starts[row+1:]
		for _, col := range old.index[old.starts[row]:old.starts[row+1]] {
			count[columns[col].leaf*bandRows]++
		}
	}
	for i := range leaves * bandRows {
		b.starts[i+1] += b.starts[i]
	}
	next, squares := make([]int32, leaves), make([]float32, leaves)
	index, values := b.index, b.values[:len(b.index)]
	for row := range bandRows {
		for leaf := range next {
			next[leaf] = b.starts[leaf*bandRows+row]
		}
		from, to := old.starts[row], old.starts[row+1]
		rowValues := old.values[from:to]
		for i, col := range old.index[from:to] {
			c, value := columns[col], rowValues[i]
			at := next[c.leaf]
			index[at], values[at], next[c.leaf] = c.slot, value, at+1
		}
	}
	for leaf := range squares {
		squares[leaf] = sumOfSquares(values[b.starts[leaf*bandRows]:b.starts[(leaf+1)*bandRows]])
	}
	return squares
}

func sumOfSquares(x []float32) float32 { return blas32.Dot(vectorOf(x), vectorOf(x)) }

func vectorOf(x []float32) blas32.Vector { return blas32.Vector{N: len(x), Inc: 1, Data: x} }

// entries returns one row of one leaf.
func (b *blocks) entries(leaf, row int) (slots []int32, values []float32) {
	band := &b.bands[row/bandRows]
	starts := band.starts[leaf*bandRows+row%bandRows:]
	return band.index[starts[0]:starts[1]], band.values[starts[0]:starts[1]]
}

func (b *blocks) norm() (norm float64) {
	for _, ofLeaf := range b.norms {
		norm = math.Hypot(norm, ofLeaf)
	}
	return norm
}

// leafTransposedMulAdd computes part += Bᵀ·left for one leaf, where part has a row for each of its slots.
func (b *blocks) leafTransposedMulAdd(part kernel.Matrix, leaf int, left kernel.Matrix) {
	for row := range b.rows {
		slots, values := b.entries(leaf, row)
		kernel.Scatter(part, left.Row(row), slots, values)
	}
}

// setToLeafProduct sets part to Bᵀ·left.
func (b *blocks) setToLeafProduct(part *kernel.Matrix, leaf int, left kernel.Matrix) {
	part.Reset(b.slotsOf[leaf].to-b.slotsOf[leaf].from, left.Cols)
	b.leafTransposedMulAdd(*part, leaf, left)
}

// gramMul returns M·Mᵀ·left. It takes a few leaves at a time, since Mᵀ·left has a row for nearly every node.
func (b *blocks) gramMul(workers pool.Pool, left kernel.Matrix) kernel.Matrix {
	product, parts := kernel.NewMatrix(b.rows, left.Cols), make([]kernel.Matrix, 8)
	for first := 0; first < len(b.slotsOf); first += len(parts) {
		count := min(len(parts), len(b.slotsOf)-first)
		workers.For(count, func(_, i int) { b.setToLeafProduct(&parts[i], first+i, left) })
		// Long runs of rows use a leaf's part many times while it is in cache.
		workers.Ranges(b.rows, b.rows/(2*workers.Size())+1, func(_, from, to int) {
			for i, part := range parts[:count] {
				b.leafMulAdd(product, first+i, part, from, to)
			}
		})
	}
	return product
}

// roundedTransposedMul returns Mᵀ·left, with a row for each slot.
func (b *blocks) roundedTransposedMul(workers pool.Pool, left kernel.Matrix) kernel.BFloat16Matrix {
	table := kernel.NewBFloat16Matrix(b.slots, left.Cols)
	workers.For(len(b.slotsOf), func(_, leaf int) {
		part := idleParts.Get().(*kernel.Matrix)
		defer idleParts.Put(part)
		b.setToLeafProduct(part, leaf, left)
		for i := range part.Rows {
			table.SetRow(b.slotsOf[leaf].from+i, part.Row(i))
		}
	})
	return table
}

var idleParts = sync.Pool{New: func() any { return new(kernel.Matrix) }}

// leafMulAdd computes product += B·table for one leaf, on a run of rows.
func (b *blocks) leafMulAdd(product kernel.Matrix, leaf int, table kernel.Matrix, from, to int) {
	for row := from; row < to; row++ {
		slots, values := b.entries(leaf, row)
		kernel.Gather(product.Row(row), table, slots, values)
	}
}
