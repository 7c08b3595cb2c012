package pipeline_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/treeline/event"
)

func TestScoresAreThoseOfTheLists(t *testing.T) {
	var events []event.Event
	for i := range 300 {
		events = append(events, event.Event{Src: fmt.Sprint(i % 60), Dst: fmt.Sprint((i%60 + 1 + i*i%7) % 60), Weight: 1})
	}
	for _, method := range []string{"tree", "nrp"} {
		for _, directed := range []bool{false, true} {
			e := newEngine(t, []string{"0"}, "METHOD", method, "DIRECTED", directed, "DIM", 8)
			e.Apply(events)
			e.Step()
			lists, _ := e.Lists()
			items := lists[0].Items
			if len(items) < 5 {
				t.Fatalf("%s: the list is %v", method, items)
			}
			for _, item := range items {
				got := e.Scores("0", []string{"0", "1", "unknown", item.ID, item.ID})
				if !slices.Equal(got[:4], []float32{0, 0, 0, got[4]}) || math.Abs(float64(got[4]/item.Score-1)) > 1e-4 {
					t.Errorf("%s: %v is scored %v", method, item, got)
				}
			}
			if got := e.Scores("5", []string{"9"}); got[0] != 0 {
				t.Errorf("%s: an untracked node scores %v", method, got)
			}
		}
	}
}
