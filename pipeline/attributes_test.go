package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// descriptions each tell, with some noise, which of four communities a node is in.
var descriptions = map[string]func(community int, random *rand.Rand) string{
	"tags":   func(c int, r *rand.Rand) string { return fmt.Sprintf(`["a%d-%d","b%d"]`, c, r.IntN(5), r.IntN(20)) },
	"number": func(c int, r *rand.Rand) string { return fmt.Sprint(1e6 * (float64(c) + r.Float64()/2)) },
	"embedding": func(c int, r *rand.Rand) string {
		values := make([]string, 24)
		for i := range values {
			values[i] = fmt.Sprint(3 + r.NormFloat64()/2 + float64(min(1, (i+c)%4)))
		}
		return "[" + strings.Join(values, ",") + "]"
	},
}

func describe(kind string, from, to int) (events []event.Event) {
	random := rand.New(rand.NewPCG(uint64(from), 1))
	for node := from; node < to; node++ {
		events = append(events, testbed.SetNode(node, `{"x":%s}`, descriptions[kind](node%4, random)))
	}
	return events
}

func describedEngine(t *testing.T, pairs ...any) *engine {
	return newEngine(t, nil, append([]any{"DIM", 48, "ATTRIBUTE_DIM", 16, "DIRECTED", false, "RECOMMEND_K", 0}, pairs...)...)
}

func TestANodeWithNoEdgeLandsInItsCommunity(t *testing.T) {
	for kind := range descriptions {
		for _, method := range []string{"tree", "nrp"} {
			e := describedEngine(t, "METHOD", method)
			settle(e, append(describe(kind, 0, 400), communities(1, 400, 4, 2000)...))
			settle(e, describe(kind, 400, 440))
			all, right := vectorsOf(e), 0
			for node := 400; node < 440; node++ {
				var near [4]float64
				for other := range 400 {
					near[other%4] += vectors.Cosine(all[fmt.Sprint(node)], all[fmt.Sprint(other)])
				}
				if slices.Max(near[:]) == near[node%4] && len(all[fmt.Sprint(node)]) == 48 {
					right++
				}
			}
			if right < 36 {
				t.Errorf("%s under %s: %d of 40 are nearest to their own", kind, method, right)
			}
		}
	}
}

func TestTheAttributeBlockLastsAndTravels(t *testing.T) {
	blocks := func(e *engine, nodes int) map[string][]float32 {
		all := map[string][]float32{}
		for node := range nodes {
			all[fmt.Sprint(node)] = vectorsOf(e)[fmt.Sprint(node)][32:]
		}
		return all
	}
	events := append(describe("tags", 0, 400), communities(1, 400, 4, 2000)...)
	e, twin := describedEngine(t, "WORKERS", 1), describedEngine(t, "WORKERS", 3)
	settle(e, events)
	settle(twin, events)
	before, saved := blocks(e, 400), copied(t, e.Space())
	if !reflect.DeepEqual(vectorsOf(e), vectorsOf(twin)) {
		t.Error("the vectors depend on WORKERS")
	}
	again := restore(pipeline.OptionsOf(settings(t, "DIM", 48, "ATTRIBUTE_DIM", 16, "DIRECTED", false), nil), e.Snapshot())
	testbed.Must(t, again.SetSpace(saved))
	if settle(again, nil); medianCosine(before, blocks(again, 400)) < 0.9999 {
		t.Error("another member makes other blocks")
	}
	settle(e, append(describe("tags", 400, 1200), communities(2, 1200, 4, 4000)...))
	if cosine := medianCosine(before, blocks(e, 400)); cosine < 0.9 || slices.Equal(saved.Attributes, e.Space().Attributes) {
		t.Errorf("after the graph has tripled the cosine is %.2f, or the model is the old one", cosine)
	}
}

func TestOnlyTheAttributesThatCountMoveVectors(t *testing.T) {
	e := describedEngine(t, "VECTOR_ATTRIBUTES", "x", "RECOMMEND_K", 5)
	settle(e, slices.Concat(describe("tags", 0, 400), communities(1, 400, 4, 2000), []event.Event{testbed.SetNode(7, `{"x":["a3-0"],"stock":1}`)}))
	allLists(e)
	e.Apply([]event.Event{testbed.SetNode(7, `{"x":["a3-0"],"stock":0}`), testbed.SetNode("other", `{"stock":0}`)})
	if u := e.Step(); len(renewed(u))+sweep(e, pipeline.Exact) > 0 {
		t.Errorf("a change of stock renews %v", renewed(u))
	}
	allLists(e)
	e.Apply([]event.Event{testbed.SetNode(7, `{"x":["a3-0"],"stock":5}`)})
	if e.Step(); e.ListStats().Backlog > 0 {
		t.Errorf("a change of stock renews %d lists", e.ListStats().Backlog)
	}
	e.Apply([]event.Event{testbed.SetNode(7, `{"x":["a0-0"]}`), testbed.SetNode("new", `{"x":["a0-0"]}`)})
	if u := e.Step(); !slices.Equal(u.Due, []string{"7", "new"}) || sweep(e, pipeline.Quiet) == 0 {
		t.Errorf("a change of tags renews %v, and perhaps no neighbour", u.Due)
	}
	if u := settle(e, []event.Event{{Src: "new", Op: event.DeleteNode}}); !slices.Equal(u.Removed, []string{"new"}) {
		t.Errorf("a deletion removes %v", u.Removed)
	}
}

func TestAttributesOutlastRenumbering(t *testing.T) {
	e := describedEngine(t)
	settle(e, describe("tags", 0, 3000))
	var events []event.Event
	for node := range 2900 {
		events = append(events, testbed.SetNode(node, `{}`))
	}
	settle(e, append(events, edge(2998, 2999)))
	g := e.View().Facts().Graph
	if node, _ := g.FindKnown("2950"); g.Len() != 100 || len(vectorsOf(e)) != 100 || g.Attributes(node) != describe("tags", 0, 3000)[2950].Attributes() {
		t.Errorf("%d nodes and %d vectors are left", g.Len(), len(vectorsOf(e)))
	}
}

func TestAHistoryHasTheAttributesOfItsTime(t *testing.T) {
	events := append(describe("tags", 0, 400), communities(1, 400, 4, 2000)...)
	for i := range events {
		events[i].Time = int64(1 + i)
	}
	e := describedEngine(t)
	settle(e, events)
	h, err := pipeline.NewHistory(pipeline.OptionsOf(settings(t, "DIM", 48, "ATTRIBUTE_DIM", 16, "DIRECTED", false), nil), copied(t, e.Space().Saved()))
	testbed.Must(t, err)
	h.Apply(events[:2000])
	ids := []string{"8", "new"}
	early := h.Vectors(ids)
	h.Apply([]event.Event{testbed.SetNode("new", `{"x":["a0-0"]}`)})
	if early[1] != nil || h.Vectors(ids)[1] == nil || vectors.Cosine(early[0][32:], vectorsOf(e)["8"][32:]) < 0.8 {
		t.Error("a node has a vector before its attributes or none after them, or the block is not in the saved space")
	}
}

func TestALiveEngineRenewsItsModelAndIndexBesideItsWindows(t *testing.T) {
	e := start(live(settings(t, "DIM", 48, "ATTRIBUTE_DIM", 16, "DIRECTED", false, "RECOMMEND_K", 0)))
	settle(e, append(describe("tags", 0, 2200), communities(1, 400, 4, 2000)...))
	first := e.Space().Attributes
	for from := 2200; from < 3600; from += 200 {
		old := e.View()
		var reader sync.WaitGroup
		reader.Go(func() { old.Vectors([]string{"1", "2000"}, true) })
		settle(e, describe("tags", from, from+200))
		reader.Wait()
		if facts := e.View().Facts(); len(facts.Index.Terms(graph.Node(from))) != 2 || vectorsOf(e)[fmt.Sprint(from)] == nil {
			t.Fatalf("node %d is not in the index after its window, or has no vector", from)
		}
	}
	testbed.Eventually(t, func() error {
		e.Step()
		return testbed.Unless(!slices.Equal(first, e.Space().Attributes), "the model is still the first")
	})
}
