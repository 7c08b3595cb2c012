package content

import (
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// sparse is a matrix in compressed rows.
type sparse struct {
	features
	ends []int // of each row
}

func (s *sparse) endRow() { s.ends = append(s.ends, len(s.index)) }

func (s *sparse) row(i int) ([]int32, []float32) {
	from := 0
	if i > 0 {
		from = s.ends[i-1]
	}
	return s.index[from:s.ends[i]], s.values[from:s.ends[i]]
}

// pick returns some of the rows.
func (s *sparse) pick(rows []int32) *sparse {
	picked := new(sparse)
	for _, i := range rows {
		index, values := s.row(int(i))
		picked.index, picked.values = append(picked.index, index...), append(picked.values, values...)
		picked.endRow()
	}
	return picked
}

func (s *sparse) transposed(cols int) *sparse {
	t := &sparse{features{make([]int32, len(s.index)), make([]float32, len(s.index))}, make([]int, cols+1)}
	for _, col := range s.index {
		t.ends[col+1]++
	}
	for col := range cols {
		t.ends[col+1] += t.ends[col]
	}
	for i := range s.ends {
		index, values := s.row(i)
		for k, col := range index {
			t.index[t.ends[col]], t.values[t.ends[col]] = int32(i), values[k]
			t.ends[col]++
		}
	}
	t.ends = t.ends[:cols]
	return t
}

// times returns s·m.
func (s *sparse) times(workers pool.Pool, m kernel.Matrix) kernel.Matrix {
	product := kernel.NewMatrix(len(s.ends), m.Cols)
	workers.Ranges(len(s.ends), 64, func(_, from, to int) {
		for i := from; i < to; i++ {
			index, values := s.row(i)
			kernel.Gather(product.Row(i), m, index, values)
		}
	})
	return product
}

const (
	// ridgePenalty is against rows of length 1, so that a term counts fully once a few dozen nodes have it.
	ridgePenalty = 2
	ridgeSteps   = 12
)

// ridge returns the W that minimizes ‖X·W − Y‖² + ridgePenalty·‖W‖², by conjugate gradients. They are
// preconditioned by the diagonal, since some terms are a thousand times as common as others.
func ridge(workers pool.Pool, x *sparse, cols int, y kernel.Matrix) kernel.Matrix {
	xt := x.transposed(cols)
	inverse := make([]float32, cols)
	for i := range inverse {
		_, values := xt.row(i)
		length := dense.Norm(values)
		inverse[i] = float32(1 / (length*length + ridgePenalty))
	}
	w, residual, direction := kernel.NewMatrix(cols, y.Cols), xt.times(workers, y), kernel.NewMatrix(cols, y.Cols)
	last := 1.0
	for range ridgeSteps {
		size := 0.0
		for i, row := range dense.Rows(residual) {
			length := dense.Norm(row)
			size += float64(inverse[i]) * length * length
		}
		if size < 1e-12 {
			break
		}
		keep := float32(size / last)
		for i, row := range dense.Rows(direction) {
			for j, r := range residual.Row(i) {
				row[j] = inverse[i]*r + keep*row[j]
			}
		}
		image, curvature := xt.times(workers, x.times(workers, direction)), 0.0
		for i, d := range direction.Data {
			image.Data[i] += ridgePenalty * d
			curvature += float64(d * image.Data[i])
		}
		step := float32(size / curvature)
		for i, d := range direction.Data {
			w.Data[i] += step * d
			residual.Data[i] -= step * image.Data[i]
		}
		last = size
	}
	return w
}

// centre takes the mean of the rows off each, in place.
func centre(m kernel.Matrix) kernel.Matrix {
	mean := make([]float32, m.Stride)
	kernel.Gather(mean, m, dense.Indexes(m.Rows), slices.Repeat([]float32{-1 / float32(m.Rows+1)}, m.Rows))
	for _, row := range dense.Rows(m) {
		for j := range row {
			row[j] += mean[j]
		}
	}
	return m
}
