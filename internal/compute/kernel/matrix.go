package kernel

import "example.com/treeline/internal/compute/hugepage"

// Block is the number of floats that every row is padded to a multiple of.
const Block = 16

// Pad rounds a width up to whole blocks.
func Pad(width int) int { return (width + Block - 1) / Block * Block }

// Matrix is a dense matrix in row order. Stride is Pad(Cols), and the padding holds zeros.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float32
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{rows, cols, Pad(cols), hugepage.Make[float32](rows * Pad(cols))}
}

// Reset makes m a matrix of zeros of that shape, in its own memory if that is enough.
func (m *Matrix) Reset(rows, cols int) {
	size := rows * Pad(cols)
	if size > cap(m.Data) {
		*m = NewMatrix(rows, cols)
		return
	}
	*m = Matrix{rows, cols, Pad(cols), m.Data[:size]}
	clear(m.Data)
}

// Grow adds rows of zeros until there are at least that many.
func (m *Matrix) Grow(rows int) {
	if rows > m.Rows {
		m.Data = append(m.Data, make([]float32, (rows-m.Rows)*m.Stride)...)
		m.Rows = rows
	}
}

// Row returns row i without its padding.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Stride:][:m.Cols:m.Stride] }

// Slice returns a view of the rows from one index up to another.
func (m Matrix) Slice(from, to int) Matrix {
	return Matrix{to - from, m.Cols, m.Stride, m.Data[from*m.Stride : to*m.Stride]}
}

// Transposed returns a new matrix that holds mᵀ.
func (m Matrix) Transposed() Matrix {
	t := NewMatrix(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, value := range m.Row(i) {
			t.Data[j*t.Stride+i] = value
		}
	}
	return t
}
