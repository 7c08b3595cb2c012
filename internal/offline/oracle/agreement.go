package oracle

import (
	"maps"
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

// neighbours is the number of nearest vectors that two embeddings are compared on.
const neighbours = 10

// Agreement returns the mean of Overlaps, or 0 if there are none.
func Agreement(got, want map[string][]float32) (mean float64) {
	overlaps := Overlaps(got, want)
	for _, id := range slices.Sorted(maps.Keys(overlaps)) {
		mean += overlaps[id] / float64(len(overlaps))
	}
	return mean
}

// Overlaps returns, for each id of want, the share of its ten nearest ids by cosine on which both embeddings agree.
// An id that got lacks counts as a zero vector.
func Overlaps(got, want map[string][]float32) map[string]float64 {
	ids := slices.Sorted(maps.Keys(want))
	overlaps := make(map[string]float64, len(ids))
	if len(ids) < 2 {
		return overlaps
	}
	dim := len(want[ids[0]])
	a, b := nearest(got, ids, dim), nearest(want, ids, dim)
	for i, id := range ids {
		shared := 0
		for _, j := range a[i] {
			if slices.Contains(b[i], j) {
				shared++
			}
		}
		overlaps[id] = float64(shared) / float64(len(a[i]))
	}
	return overlaps
}

func nearest(vectors map[string][]float32, ids []string, dim int) [][]int {
	units := kernel.NewMatrix(len(ids), dim)
	for i, id := range ids {
		copy(units.Row(i), vectors[id])
		dense.Scale(units.Row(i), float32(1/max(1e-12, dense.Norm(units.Row(i)))))
	}
	transposed, best := units.Transposed(), make([][]int, len(ids))
	pool.New(0).Ranges(len(ids), 48, func(_, from, to int) {
		cosines := dense.Mul(pool.Alone(), units.Slice(from, to), transposed)
		for i := from; i < to; i++ {
			row := cosines.Row(i - from)
			row[i] = -2
			for range min(neighbours, len(ids)-1) {
				top := 0
				for j, cosine := range row {
					if cosine > row[top] {
						top = j
					}
				}
				best[i], row[top] = append(best[i], top), -2
			}
		}
	})
	return best
}
