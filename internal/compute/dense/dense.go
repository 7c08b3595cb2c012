// Package dense builds the linear algebra of tall, thin matrices on package kernel. Only problems of about
// dim×dim go to gonum, in float64. Results do not depend on the number of workers.
package dense

import (
	"math"

	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// band is the number of rows in one task: whole tiles of every kernel.
const band = 96

// MulAdd computes c += a·b.
func MulAdd(workers pool.Pool, c, a, b kernel.Matrix) {
	workers.Ranges(c.Rows, band, func(_, from, to int) { kernel.MulAdd(c.Slice(from, to), a.Slice(from, to), b) })
}

// Mul returns a·b.
func Mul(workers pool.Pool, a, b kernel.Matrix) kernel.Matrix {
	c := kernel.NewMatrix(a.Rows, b.Cols)
	MulAdd(workers, c, a, b)
	return c
}

// Cross returns aᵀ·b.
func Cross(workers pool.Pool, a, b kernel.Matrix) kernel.Matrix {
	size := max(768, a.Rows/32+1)
	parts := make([]kernel.Matrix, a.Rows/size+1)
	workers.For(len(parts), func(_, i int) {
		from, to := i*size, min(a.Rows, (i+1)*size)
		parts[i] = kernel.NewMatrix(a.Cols, b.Cols)
		kernel.MulAddT(parts[i], a.Slice(from, to), b.Slice(from, to))
	})
	for _, part := range parts[1:] {
		Add(parts[0], part)
	}
	return parts[0]
}

// Add computes sum += term on the rows that term has.
func Add(sum, term kernel.Matrix) {
	row, one := []int32{0}, []float32{1}
	for i := range term.Rows {
		row[0] = int32(i)
		kernel.Gather(sum.Row(i), term, row, one)
	}
}

// FromRows copies vectors into a matrix. One that is nil gives zeros.
func FromRows(rows [][]float32, cols int) kernel.Matrix {
	m := kernel.NewMatrix(len(rows), cols)
	for i, row := range rows {
		copy(m.Row(i), row)
	}
	return m
}

// Rows returns views of a matrix's rows.
func Rows(m kernel.Matrix) [][]float32 {
	rows := make([][]float32, m.Rows)
	for i := range rows {
		rows[i] = m.Row(i)
	}
	return rows
}

// Padded returns a copy of m with rows of zeros added.
func Padded(m kernel.Matrix, rows int) kernel.Matrix {
	padded := kernel.NewMatrix(rows, m.Cols)
	copy(padded.Data, m.Data)
	return padded
}

// Indexes returns 0, 1, … n−1, which has the sparse kernels take every row of a table.
func Indexes(n int) []int32 {
	indexes := make([]int32, n)
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}

// Scale multiplies x by a factor.
func Scale(x []float32, factor float32) {
	for i := range x {
		x[i] *= factor
	}
}

// Norm returns the Euclidean length of x.
func Norm(x []float32) float64 {
	var sum float64
	for _, value := range x {
		sum += float64(value) * float64(value)
	}
	return math.Sqrt(sum)
}

// Orthonormal returns a basis of a's columns. Where a has lost rank, the spare columns are close to zero.
func Orthonormal(workers pool.Pool, a kernel.Matrix) kernel.Matrix {
	return Mul(workers, a, Whitener(Cross(workers, a, a)))
}

// Whitener returns, for the Gram matrix ZᵀZ, the triangular T that makes Z·T orthonormal.
//
// It is the inverse Cholesky factor after a small shift of the diagonal, which fades out the directions
// that float32 cannot tell from round-off. Only the upper triangle of gram is read.
func Whitener(gram kernel.Matrix) kernel.Matrix {
	for shift := float32(4e-6); shift < 1e3; shift *= 8 {
		if t, ok := shiftedWhitener(gram, shift); ok {
			return t
		}
	}
	return kernel.NewMatrix(gram.Rows, gram.Rows) // gram is zero
}

// shiftedWhitener eliminates on [G | I] row by row, which leaves [R | R⁻ᵀ] with RᵀR = G.
func shiftedWhitener(gram kernel.Matrix, shift float32) (t kernel.Matrix, ok bool) {
	n := gram.Rows
	var largest float32
	for j := range n {
		largest = max(largest, gram.Row(j)[j])
	}
	work, earlier, weights := kernel.NewMatrix(n, 2*n), Indexes(n), make([]float32, n)
	t = kernel.NewMatrix(n, n)
	for j := range n {
		row := work.Row(j)
		copy(row[j:], gram.Row(j)[j:])
		added := shift * (max(row[j], 0) + 1e-4*largest)
		row[j], row[n+j] = row[j]+added, 1
		for i := range j {
			weights[i] = -work.Data[i*work.Stride+j]
		}
		kernel.Gather(row, work, earlier[:j], weights)
		if !(row[j] > added/2) {
			return t, false
		}
		clear(row[:j])
		Scale(row[j:n+j+1], float32(1/math.Sqrt(float64(row[j]))))
		for i, value := range row[n : n+j+1] {
			t.Data[i*t.Stride+j] = value
		}
	}
	return t, true
}

// Zeros returns vectors with no padding, in one allocation.
func Zeros(count, dim int) [][]float32 {
	values, vectors := make([]float32, count*dim), make([][]float32, count)
	for i := range vectors {
		vectors[i] = values[i*dim:][:dim:dim]
	}
	return vectors
}

// Normalize scales x to length 1 in place, and leaves zeros as they are.
func Normalize(x []float32) []float32 {
	Scale(x, float32(1/max(1e-20, Norm(x))))
	return x
}

// NormalizeRows does so to each row.
func NormalizeRows(m kernel.Matrix) kernel.Matrix {
	for _, row := range Rows(m) {
		Normalize(row)
	}
	return m
}

// IsFinite reports whether x holds neither an infinity nor a NaN.
func IsFinite(x []float32) bool {
	var sum float32
	for _, value := range x {
		sum += value * 0
	}
	return sum == 0
}
