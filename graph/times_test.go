package graph

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAColumnOfTimesKeepsEachWhateverTheirRange(t *testing.T) {
	const day = 24 * 3600 * 1000
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		span := []int64{1, day, 49 * day, 50 * day, math.MaxInt64 / 2}[seed%5]
		start := []int64{-span / 2, 1798761600000}[seed/5%2]
		var column times
		var want []int64
		for range 40 {
			e := edit{at: random.IntN(len(want) + 1), weight: 1, time: (start + random.Int64N(span)) * random.Int64N(2)}
			before := len(want)
			if e.at < len(want) && random.IntN(3) == 0 {
				e.before, e.weight, e.time, want = 1, 0, 0, slices.Delete(want, e.at, e.at+1)
			} else {
				want = slices.Insert(want, e.at, e.time)
			}
			column = column.edited([]edit{e}, before, len(want))
			for i := range want {
				if column.at(i) != want[i] {
					t.Fatalf("seed %d: time %d is %d, want %d", seed, i, column.at(i), want[i])
				}
			}
		}
		if span <= 49*day && column.far != nil {
			t.Errorf("seed %d: times within %d days take eight bytes", seed, span/day)
		}
	}
}
