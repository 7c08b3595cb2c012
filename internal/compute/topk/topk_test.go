package topk_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/treeline/internal/compute/topk"
)

func TestBestMatchesAFullSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		k, scores := rng.IntN(12), make([]int, rng.IntN(80))
		want, best := []int{}, topk.New[int, int](k)
		for key := range scores {
			scores[key], want = rng.IntN(9)-4, append(want, key)
		}
		for _, key := range rng.Perm(len(scores)) {
			best.Add(key, scores[key])
		}
		slices.SortStableFunc(want, func(a, b int) int { return scores[b] - scores[a] })
		if got := best.Keys(); !slices.Equal(got, want[:min(k, len(want))]) {
			t.Fatalf("the best %d of %v are %v", k, scores, got)
		}
	}
}
