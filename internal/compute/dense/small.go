package dense

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// Widen returns m in float64. It must not be empty.
func Widen(m kernel.Matrix) *mat.Dense {
	wide := mat.NewDense(m.Rows, m.Cols, nil)
	for i := range m.Rows {
		row := wide.RawRowView(i)
		for j, value := range m.Row(i) {
			row[j] = float64(value)
		}
	}
	return wide
}

// Spectrum is the singular values of a matrix, falling, and its right singular vectors.
// Values that float32 cannot tell from round-off are left out.
type Spectrum struct {
	Values  []float64
	vectors mat.Dense // as rows, each times its value, in gonum's rising order
	size    int
}

// NewSpectrum returns the spectrum of Z from the upper triangle of its Gram matrix ZᵀZ.
func NewSpectrum(gram kernel.Matrix) *Spectrum {
	s := &Spectrum{size: gram.Rows}
	// The eigenproblem is cubic, so it is solved within the range of the matrix, which is small for a small graph.
	factor := choleskyFactor(gram)
	if factor == nil {
		return s
	}
	left, squares := eigenOfRows(factor)
	s.vectors.Mul(left.T(), factor)
	for _, square := range slices.Backward(squares) {
		if square > noise*squares[len(squares)-1] {
			s.Values = append(s.Values, math.Sqrt(square))
		}
	}
	return s
}

// eigenOfRows returns the eigenvectors of F·Fᵀ as columns, and their values, rising.
func eigenOfRows(factor *mat.Dense) (vectors mat.Matrix, values []float64) {
	// LAPACK walks down columns. Rows that are a power of two apart share their place in the cache, which costs up to six times.
	n := factor.RawMatrix().Rows
	stride := (n+7)&^7 | 8
	padded := mat.NewDense(n, stride, nil)
	inner := blas64.Symmetric{N: n, Stride: stride, Data: padded.RawMatrix().Data, Uplo: blas.Upper}
	blas64.Syrk(blas.NoTrans, 1, factor.RawMatrix(), 0, inner)
	values, work := make([]float64, n), make([]float64, 1)
	lapack64.Syev(lapack.EVCompute, inner, values, work, -1) // asks for the size of the work space
	work = make([]float64, int(work[0]))
	if !lapack64.Syev(lapack.EVCompute, inner, values, work, len(work)) {
		panic("dense: the eigenproblem of a Gram matrix did not converge")
	}
	return padded.Slice(0, n, 0, n), values
}

// noise is the share of a float32 Gram matrix that is round-off.
const noise = 1e-7

// choleskyFactor returns an F with FᵀF = gram and as many rows as its rank, or nil if that is 0.
func choleskyFactor(gram kernel.Matrix) *mat.Dense {
	n, largest := gram.Rows, 0.0
	for i := range n {
		largest = max(largest, float64(gram.Row(i)[i]))
	}
	if !(largest > 0) {
		return nil
	}
	upper, order := Widen(gram), make([]int, n)
	_, rank, _ := lapack64.Pstrf(mat.NewSymDense(n, upper.RawMatrix().Data).RawSymmetric(), order, noise*largest, make([]float64, 2*n))
	factor := mat.NewDense(rank, n, nil)
	for i := range rank {
		for j := i; j < n; j++ {
			factor.Set(i, order[j], upper.At(i, j))
		}
	}
	return factor
}

// Scaled returns the leading singular vectors, each times its value to the given power, in dim columns.
// Columns past the rank are zero.
func (s *Spectrum) Scaled(dim int, power float64) kernel.Matrix {
	scaled := kernel.NewMatrix(s.size, dim)
	for j, value := range s.Values[:min(dim, len(s.Values))] {
		factor := math.Pow(value, power-1)
		for i, element := range s.vectors.RawRowView(s.vectors.RawMatrix().Rows - 1 - j) {
			scaled.Row(i)[j] = float32(factor * element)
		}
	}
	return scaled
}

// Procrustes returns the orthogonal R that brings the rows of from·R closest in angle to those of onto. Rows far
// shorter than the rest are mostly round-off, and count little. It reports false if no row is nonzero on both sides.
func Procrustes(workers pool.Pool, from, onto kernel.Matrix) (kernel.Matrix, bool) {
	rows := min(from.Rows, onto.Rows)
	lengths, total := make([]float64, rows), 0.0
	for i := range lengths {
		lengths[i] = Norm(from.Row(i)) * Norm(onto.Row(i))
		total += lengths[i]
	}
	if !(total > 1e-25) || math.IsInf(total, 0) {
		return kernel.Matrix{}, false
	}
	weighted := kernel.NewMatrix(rows, onto.Cols)
	for i, length := range lengths {
		copy(weighted.Row(i), onto.Row(i))
		Scale(weighted.Row(i), float32(1/(length+1e-3*total/float64(rows))))
	}
	return polar(workers, Cross(workers, from.Slice(0, rows), weighted))
}

// polar returns the orthogonal matrix nearest to the square x, which it overwrites. The Newton–Schulz iteration
// X ← X·(3I − XᵀX)/2 takes every singular value to 1, with nothing but the dense kernel.
func polar(workers pool.Pool, x kernel.Matrix) (kernel.Matrix, bool) {
	Scale(x.Data, float32(1/max(1e-30, Norm(x.Data))))
	for i := range x.Rows {
		x.Row(i)[i] += 1e-6 // a singular value of exactly 0 would stay there
	}
	start := Widen(x)
	next, step := kernel.NewMatrix(x.Rows, x.Cols), kernel.NewMatrix(x.Rows, x.Cols)
	for range 100 {
		clear(step.Data)
		MulAdd(workers, step, x.Transposed(), x)
		for i := range x.Rows {
			step.Row(i)[i]--
		}
		done := Norm(step.Data) < 1e-3 // this step squares that
		Scale(step.Data, -0.5)
		copy(next.Data, x.Data)
		MulAdd(workers, next, x, step)
		if x, next = next, x; done {
			return x, true
		}
	}
	return polarBySVD(start)
}

// polarBySVD is slower, but needs no singular value to grow. One that is tiny stays so where a sparse matrix leaves no
// round-off to grow from.
func polarBySVD(x *mat.Dense) (kernel.Matrix, bool) {
	var svd mat.SVD
	if !svd.Factorize(x, mat.SVDFull) {
		return kernel.Matrix{}, false
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	x.Mul(&u, v.T())
	rotation := kernel.NewMatrix(x.Dims())
	for i := range rotation.Rows {
		for j, value := range x.RawRowView(i) {
			rotation.Row(i)[j] = float32(value)
		}
	}
	return rotation, true
}
