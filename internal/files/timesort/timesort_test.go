package timesort

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestItemsComeOutAsFromAStableSort(t *testing.T) {
	defer func(run, block int) { runBytes, blockBytes = run, block }(runBytes, blockBytes)
	blockBytes = 7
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
		err := s.Each(func(_ int64, data string) error {
			got = append(got, data)
			return nil
		})
		if s.Close(); err != nil || !s.Moved || !slices.Equal(got, want) {
			t.Errorf("in runs of %d bytes: %v, %v", runBytes, got, err)
		}
	}
}

func TestItemsInOrderStayInOrder(t *testing.T) {
	defer func(run, block int) { runBytes, blockBytes = run, block }(runBytes, blockBytes)
	runBytes, blockBytes = 300, 7
	var s Sorter
	defer s.Close()
	for i := range 500 {
		if err := s.Add(int64(i/30), fmt.Append(nil, i)); err != nil {
			t.Fatal(err)
		}
	}
	next := 0
	err := s.Each(func(time int64, data string) error {
		if time != int64(next/30) || data != fmt.Sprint(next) {
			t.Fatalf("item %d is %s at %d", next, data, time)
		}
		next++
		return nil
	})
	if err != nil || s.Moved || next != 500 {
		t.Errorf("%d items, moved %t, %v", next, s.Moved, err)
	}
}
