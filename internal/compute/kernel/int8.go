package kernel

import (
	"unsafe"

	"example.com/treeline/internal/compute/hugepage"
)

// Int8Matrix is a dense matrix of small integers, in row order. Its rows are padded as a [Matrix]'s are.
type Int8Matrix struct {
	stride int
	data   []int8
}

// NewInt8Matrix returns a matrix of zeros, with a little room to grow.
func NewInt8Matrix(rows, cols int) Int8Matrix {
	return Int8Matrix{Pad(cols), hugepage.Fit[int8](nil, rows*Pad(cols))}
}

// Grow adds rows until there are at least that many.
func (m *Int8Matrix) Grow(rows int) {
	if rows*m.stride > len(m.data) {
		m.data = hugepage.Fit(m.data, rows*m.stride)
	}
}

// Row returns row i with its padding.
func (m Int8Matrix) Row(i int) []int8 { return m.data[i*m.stride:][:m.stride:m.stride] }

// Gather computes x += Σ values[i]·m[index[i]]. x has room for the padding.
func (m Int8Matrix) Gather(x []float32, index []int32, values []float32) {
	if len(index) == 0 {
		return
	}
	const perWord = 4 // the sparse routines count a table's stride in floats
	x, values = x[:m.stride], values[:len(index)]
	for j := 0; j < m.stride; {
		blocks := min(len(active.int8Gathers), (m.stride-j)/Block)
		table := (*float32)(unsafe.Pointer(&m.data[j]))
		active.int8Gathers[blocks-1](&x[j], table, &index[0], &values[0], len(index), blocks*Block, m.stride/perWord)
		j += blocks * Block
	}
}
