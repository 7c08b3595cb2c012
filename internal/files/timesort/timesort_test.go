package timesort

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestItemsComeOutAsFromAStableSort(t *testing.T) {
	defer func(usual int) { runBytes = usual }(runBytes)
	for _, runBytes = range []int{1, 300, 1 << 20} {
		random := rand.New(rand.NewPCG(1, 2))
		var s Sorter
		var want, got []string
		times, newest := map[string]int64{}, int64(-1000)
		for i := range 500 {
			time, data := random.Int64N(40)-10, fmt.Sprint("item ", i)
			times[data], want = cmp.Or(time, newest), append(want, data)
			newest = max(newest, times[data])
			if err := s.Add(time, []byte(data)); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, func(a, b string) int { return cmp.Compare(times[a], times[b]) })
		err := s.Each(func(data string) error {
			got = append(got, data)
			return nil
		})
		if s.Close(); err != nil || !s.Moved || !slices.Equal(got, want) {
			t.Errorf("in runs of %d bytes: %v, %v", runBytes, got, err)
		}
	}
}
