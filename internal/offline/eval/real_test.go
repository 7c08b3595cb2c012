//go:build !race

package eval

import (
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

func TestListsOfAStreamedGraphFindHeldOutEdges(t *testing.T) {
	for name, want := range map[string]struct{ popularity, lists float64 }{"mathoverflow": {14.0, 22}, "facebook": {1.9, 54}} {
		folder, options := "cases/"+name+"/", optionsOf(t, HoldGiven, "DIRECTED", false)
		subset, err := edgefile.ReadIDs(t.Context(), testbed.DataPath(t, folder+"subset.txt"))
		testbed.Must(t, err)
		for _, e := range testbed.ReadPairs(t, folder+"pairs.txt.gz") {
			options.Pairs = append(options.Pairs, Pair{e.Src, e.Dst, e.Op == event.Insert})
		}
		options.Subset, options.Rows = subset, []string{"popularity", "tree-lists"}
		options.Replay = &Schedule{Method: config.MethodTree, Initial: 80000, Window: 5000}
		_, rows := run(t, testbed.ReadEvents(t, folder+"edges.txt.gz"), options)
		near(t, name+": recall of popularity", *rows["popularity"].Recall, want.popularity, 0.05)
		atLeast(t, name+": recall of the lists", *rows["tree-lists"].Recall, want.lists)
	}
}

func TestFollowingUsersBuysNoPlaceInTheirLists(t *testing.T) {
	events := testbed.ReadEvents(t, "files/CollegeMsg.txt.gz")
	subset := append(testbed.Play(events).Nodes(), "spammer", "friend")
	var spam []event.Event
	for i := range 200 {
		spam = append(spam, link("spammer", strconv.Itoa(1+9*i)))
	}
	options := optionsOf(t, HoldNone)
	for _, cfg := range []*config.Config{options.Tree, options.NRP} {
		engine := newEngine(cfg, subset, options.K, false)
		engine.Apply(events)
		engine.Step()
		// A node that nobody links to is never listed. With one link to it, the score alone must keep it out.
		for _, window := range [][]event.Event{spam, {link("friend", "spammer")}} {
			engine.Apply(window)
			engine.Step()
			engine.Relist(pipeline.Readers{})
			lists, entered, full := listsOf(engine), 0, 0
			for _, e := range spam {
				if slices.Contains(lists[e.Dst], "spammer") {
					entered++
				}
				if len(lists[e.Dst]) == options.K {
					full++
				}
			}
			if t.Logf("%s: in %d lists; %d are full", cfg.Method, entered, full); entered >= len(spam)/20 || full < len(spam)/2 {
				t.Fail()
			}
		}
	}
}
