package oracle

import (
	"maps"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext/prng"

	"example.com/treeline/internal/compute/dense"
)

// LocalBlocks returns every node's local block at length 1, as docs/method.md defines it. Edges must be distinct.
func LocalBlocks(edges []Edge, dim int) map[string][]float64 {
	weights, squares := map[string]float64{}, map[string]float64{}
	for _, e := range edges {
		for _, id := range []string{e.Src, e.Dst} {
			weights[id], squares[id] = weights[id]+e.Weight, squares[id]+e.Weight*e.Weight
		}
	}
	step := func(rows map[string][]float64, factor func(id string) float64) map[string][]float64 {
		sums := make(map[string][]float64, len(rows))
		for id := range rows {
			sums[id] = make([]float64, dim)
		}
		for _, e := range edges {
			floats.AddScaled(sums[e.Src], e.Weight*factor(e.Dst), rows[e.Dst])
			floats.AddScaled(sums[e.Dst], e.Weight*factor(e.Src), rows[e.Src])
		}
		for _, sum := range sums {
			toUnit(sum)
		}
		return sums
	}
	damping := func(id string) float64 { return math.Sqrt(squares[id]) / weights[id] }
	r := make(map[string][]float64, len(weights))
	for id := range weights {
		r[id] = randomSigns(id, dim)
	}
	b := step(step(r, func(string) float64 { return 1 }), damping)
	blocks := step(b, damping)
	for id, block := range blocks {
		floats.Add(block, b[id])
		toUnit(block)
	}
	return blocks
}

func toUnit(vector []float64) { floats.Scale(1/max(1e-300, floats.Norm(vector, 2)), vector) }

func randomSigns(id string, dim int) []float64 {
	signs, source := make([]float64, dim), prng.NewSplitMix64(xxhash.Sum64String(id))
	var bits uint64
	for j := range signs {
		if j%64 == 0 {
			bits = source.Uint64()
		}
		signs[j] = float64(bits>>(j%64)&1)*2 - 1
	}
	return signs
}

// appendLocalBlocks gives each vector a local block as long as itself, or a fifth as long as the mean.
func appendLocalBlocks(vectors map[string][]float32, edges []Edge, dim int) {
	var mean float64
	for _, id := range slices.Sorted(maps.Keys(vectors)) {
		mean += dense.Norm(vectors[id]) / float64(len(vectors))
	}
	blocks := LocalBlocks(edges, dim)
	for id, vector := range vectors {
		length := max(mean/5, dense.Norm(vector))
		vector = slices.Clone(vector)
		for _, value := range blocks[id] {
			vector = append(vector, float32(length*value))
		}
		vectors[id] = vector
	}
}
