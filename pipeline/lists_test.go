package pipeline_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/pipeline"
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
			e.Analyze()
			lists, _ := e.Lists()
			items := lists[0].Items
			if len(items) < 5 {
				t.Fatalf("%s: the list is %v", method, items)
			}
			for _, item := range items {
				got := e.View().Facts().Lists.Scores(0, []string{"0", "1", "unknown", item.ID, item.ID})
				if !slices.Equal(got[:4], []float32{0, 0, 0, got[4]}) || math.Abs(float64(got[4]/item.Score-1)) > 1e-4 {
					t.Errorf("%s: %v is scored %v", method, item, got)
				}
			}
			if tracked := e.View().Facts().Tracked; !tracked.Has(0) || tracked.Count() != 1 {
				t.Errorf("%s: %d nodes count as tracked, and so are scored", method, tracked.Count())
			}
		}
	}
}

func ring(n int) (events []event.Event) {
	for i := range 2 * n {
		events = append(events, event.Event{Src: fmt.Sprint(i % n), Dst: fmt.Sprint((i + 1 + i/n) % n), Weight: 1})
	}
	return events
}

func allLists(e *engine) (all []pipeline.List) {
	for more := true; more; {
		var lists []pipeline.List
		lists, more = e.Lists()
		all = append(all, lists...)
	}
	return all
}

func TestListsFollowACheckpointThatCommittedANodeWithNoEdge(t *testing.T) {
	e := newEngine(t, nil, "DIM", 8)
	e.Apply(ring(60))
	e.Step()
	e.Apply([]event.Event{{Src: "0", Dst: "new", Weight: 1}, {Src: "0", Dst: "new", Op: event.Delete}})
	e.Snapshot()
	if lists := len(allLists(e)) + len(e.View().Lists([]string{"0", "new"})); lists != 61 {
		t.Errorf("there are %d lists", lists)
	}
}

func TestRelistingOneShardLeavesTheOthersLists(t *testing.T) {
	e := newEngine(t, nil, "DIM", 8)
	e.Apply(ring(60))
	e.Step()
	allLists(e)
	e.Relist(pipeline.Readers{Of: func(id string) bool { return len(id) == 1 }})
	if missing, lists := e.ListStats().Missing, allLists(e); missing != 10 || len(lists) != 10 {
		t.Errorf("%d lists were missing, and %d came again", missing, len(lists))
	}
}

func TestAnInheritedListThatIsRightIsNotReportedAgain(t *testing.T) {
	old, heir := newEngine(t, nil, "DIM", 8), newEngine(t, nil, "DIM", 8)
	for _, e := range []*engine{old, heir} {
		e.Apply(ring(60))
		e.Step()
	}
	heir.Relist(pipeline.Readers{Inherited: true, Lacking: 15})
	heir.AdoptLists(allLists(old)[15:])
	if missing, lists := heir.ListStats().Missing, allLists(heir); missing != 15 || len(lists) != 15 || heir.ListStats().Missing != 0 {
		t.Errorf("%d lists were missing, and %d came", missing, len(lists))
	}
}
