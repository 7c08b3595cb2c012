package factor

import "example.com/treeline/internal/compute/kernel"

// oversampling is the number of directions carried beyond Dim.
const oversampling = 16

const nonzerosPerRow = 2

// sketch is a sparse random matrix Ω of signs, with a row for each row of the matrix. It stands in for a
// Gaussian one, and multiplying by it costs a few additions for each entry where that costs rank.
type sketch struct {
	rank int
	seed uint64
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// row returns the entries of one row. The first takes the columns in turn and is the larger,
// which keeps the full rank of a matrix with few rows.
func (s sketch) row(row int) (cols [nonzerosPerRow]int32, values [nonzerosPerRow]float32) {
	for i := range cols {
		random := mix(s.seed<<40 + uint64(row*nonzerosPerRow+i) + 1)
		cols[i], values[i] = int32(random>>32%uint64(s.rank)), 0.8*(1-float32(random&2))
	}
	turn := mix(s.seed<<40 - uint64(row/s.rank))
	cols[0], values[0] = int32((turn>>32+uint64(row))%uint64(s.rank)), values[0]/0.8
	return cols, values
}

// cross returns Ωᵀ·m.
func (s sketch) cross(m kernel.Matrix) kernel.Matrix {
	product := kernel.NewMatrix(s.rank, m.Cols)
	for row := range m.Rows {
		cols, values := s.row(row)
		kernel.Scatter(product, m.Row(row), cols[:], values[:])
	}
	return product
}

// matrix returns the first rows of Ω.
func (s sketch) matrix(rows int) kernel.Matrix {
	m := kernel.NewMatrix(rows, s.rank)
	for row := range rows {
		cols, values := s.row(row)
		for i, col := range cols {
			m.Row(row)[col] += values[i]
		}
	}
	return m
}
