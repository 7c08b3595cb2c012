package dense

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"example.com/treeline/internal/kernel"
	"example.com/treeline/internal/pool"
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

// Narrow returns m in float32.
func Narrow(m mat.Matrix) kernel.Matrix {
	narrow := kernel.NewMatrix(m.Dims())
	for i := range narrow.Rows {
		for j := range narrow.Cols {
			narrow.Row(i)[j] = float32(m.At(i, j))
		}
	}
	return narrow
}

// Spectrum is the singular values of a matrix, falling, and its right singular vectors as columns.
// Values that float32 cannot tell from round-off are left out.
type Spectrum struct {
	Values  []float64
	vectors mat.Dense // in gonum's order, which is rising
	size    int
}

// NewSpectrum returns the spectrum of Z from its Gram matrix ZᵀZ.
func NewSpectrum(gram kernel.Matrix) *Spectrum {
	s := &Spectrum{size: gram.Rows}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(s.size, Widen(gram).RawMatrix().Data), true) {
		panic("dense: the eigenproblem of a Gram matrix did not converge")
	}
	eigen.VectorsTo(&s.vectors)
	squares := eigen.Values(nil)
	for i := s.size - 1; i >= 0 && squares[i] > 1e-7*squares[s.size-1]; i-- {
		s.Values = append(s.Values, math.Sqrt(squares[i]))
	}
	return s
}

// Scaled returns the leading singular vectors, each times its value to the given power, in dim columns.
// Columns past the rank are zero.
func (s *Spectrum) Scaled(dim int, power float64) kernel.Matrix {
	scaled := kernel.NewMatrix(s.size, dim)
	for j, value := range s.Values[:min(dim, len(s.Values))] {
		factor := math.Pow(value, power)
		for i := range s.size {
			scaled.Row(i)[j] = float32(factor * s.vectors.At(i, s.size-1-j))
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
	var svd mat.SVD
	if !svd.Factorize(Widen(Cross(workers, from.Slice(0, rows), weighted)), mat.SVDThin) {
		return kernel.Matrix{}, false
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	return Mul(workers, Narrow(&u), Narrow(v.T())), true
}
