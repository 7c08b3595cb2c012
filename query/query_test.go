package query

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

var small = testbed.Settings{"DIM": "32"}

func TestAFilterThatLeavesEnoughNodesGetsAFullAnswer(t *testing.T) {
	var events []event.Event
	for i := range 3000 { // the rare ones are the least popular, and far from anyone
		for user := range 2 + min(1, (i+1)%300) {
			events = append(events, link(fmt.Sprint("user:", i/3, "-", user), fmt.Sprint("item:", i, "-", (i+1)%300)))
		}
	}
	r := newRig(t, testbed.Settings{"DIM": "8", "RECOMMEND_MATCH": "item:*"}, events)
	r.step(link("late", "item:new-0"), event.Event{Op: event.Hide, Src: "item:299-0"})
	for _, node := range []string{"user:5-0", "item:7-8", "nobody"} {
		for k, want := range map[int]int{9: 9, 100: 9} {
			selection := vectors.Selection{K: &k, Match: []string{"*-0"}, Exclude: []string{"item:599-0"}}
			ids, _ := r.recommend(vectors.RecommendRequest{Node: node, Selection: selection})
			isWrong := func(id string) bool { return !strings.HasSuffix(id, "-0") || id == "item:299-0" || id == "item:599-0" }
			if len(ids) != want || slices.ContainsFunc(ids, isWrong) {
				t.Errorf("%s gets %v", node, ids)
			}
		}
		for _, k := range []int{49, 99, 1000} {
			if ids, _ := r.recommend(vectors.RecommendRequest{Node: node, Selection: vectors.Selection{K: &k}}); len(ids) != k {
				t.Errorf("%s gets %d of %d", node, len(ids), k)
			}
		}
	}
	if ids := r.similar(vectors.SimilarRequest{Node: "item:7-8", Selection: vectors.Selection{Match: []string{"item:*-0"}}}); len(ids) != 10 {
		t.Errorf("the similar nodes are %v", ids)
	}
}

func TestAPatternIsTestedAgainOnceNodesAreRenumbered(t *testing.T) {
	var passing, deletes []event.Event
	for i := range 1100 {
		passing = append(passing, link("passer-by", fmt.Sprint("gone:", i)))
		deletes = append(deletes, event.Event{Op: event.Delete, Src: "passer-by", Dst: fmt.Sprint("gone:", i)})
	}
	r := newRig(t, small, append(passing, tastes()...))
	for range 2 {
		if ids, _ := r.recommend(vectors.RecommendRequest{Selection: vectors.Selection{Match: []string{"item:1-*"}}}); len(ids) != 12 {
			t.Errorf("among %d nodes the list is %v", r.view.Facts().Graph.Len(), ids)
		}
		r.step(deletes...)
	}
}

func TestReasonsAreTheEdgesThatLeadToAnItem(t *testing.T) {
	r := newRig(t, small, append(tastes(), link("mixed", "item:0-0"), link("other", "item:0-0")))
	_, answer := r.recommend(vectors.RecommendRequest{Node: "mixed", Items: []string{"unknown", "item:1-0"}, Explain: true, Selection: vectors.Selection{K: new(40)}})
	for _, item := range answer.Items {
		want := map[byte][]string{'0': {"item:0-0"}, '1': {"item:1-0"}, '2': {}}[item.ID[len("item:")]]
		if !slices.Equal(item.Because, want) || item.Because == nil {
			t.Errorf("%s is there because of %v", item.ID, item.Because)
		}
	}
	_, again := r.recommend(vectors.RecommendRequest{Items: []string{"item:1-0"}, Repeats: new(true), Explain: true})
	if len(answer.Items) != 34 || again.Items[0].ID != "item:1-0" || again.Items[0].Because[0] != "item:1-0" {
		t.Errorf("there are %d items, and with repeats the first is %+v", len(answer.Items), again.Items[0])
	}
}

func TestSomeoneWithNoLikesGetsThePopularNodesButTheDisliked(t *testing.T) {
	r := newRig(t, small, tastes())
	popular, _ := r.engine.Popular()
	ids, answer := r.recommend(vectors.RecommendRequest{Node: "nobody", Items: []string{"nothing"}})
	if answer.Source != vectors.Popular || len(ids) != defaultK || ids[0] != popular[0].ID || answer.Items[0].Score != float64(popular[0].Score) {
		t.Errorf("a stranger gets %+v, and the popular list is %v", answer, popular)
	}
	r.step(event.Event{Src: "critic", Dst: ids[0], Weight: -1})
	if own, answer := r.recommend(vectors.RecommendRequest{Node: "critic"}); answer.Source != vectors.Popular || slices.Contains(own, ids[0]) {
		t.Errorf("one who dislikes %s gets %+v", ids[0], answer)
	}
}

func TestSimilarKeepsToASideAndLeavesOutJunkAndHiddenNodes(t *testing.T) {
	r := newRig(t, small, append(tastes(), link("stranger", "item:0-0"), link("stranger", "item:junk"), event.Event{Op: event.Hide, Src: "item:0-1"}))
	for node, prefix := range map[string]string{"item:0-0": "item:0-", "user:1": "user:"} {
		ids := r.similar(vectors.SimilarRequest{Node: node, Selection: vectors.Selection{K: new(10)}})
		if len(ids) != 10 || slices.ContainsFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) || id == node || id == "item:0-1" }) {
			t.Errorf("%s is like %v", node, ids)
		}
	}
	ids := r.similar(vectors.SimilarRequest{Items: []string{"item:2-0", "item:2-1"}, Selection: vectors.Selection{K: new(1), Match: []string{"user:*"}}})
	var user int
	if _, err := fmt.Sscanf(ids[0], "user:%d", &user); err != nil || user%3 != 2 || len(r.similar(vectors.SimilarRequest{Node: "nobody"})) > 0 {
		t.Errorf("the user of two items is %v", ids)
	}
}

func TestSimilarTakesTheSideOfTheNodeOrElseOfTheLastItem(t *testing.T) {
	r := newRig(t, small, tastes())
	for _, ids := range [][]string{{"user:0", "item:0-3"}, {"item:0-0", "user:57"}} {
		for range 2 {
			side, _, _ := strings.Cut(ids[1], ":")
			for _, request := range []vectors.SimilarRequest{{Items: append(ids[:2:2], "unknown")}, {Items: ids[:1], Node: ids[1]}} {
				if got := r.similar(request); !allHave(got, side) {
					t.Errorf("%v and %q are like %v", request.Items, request.Node, got)
				}
			}
			slices.Reverse(ids)
		}
	}
}

func (r *rig) featuresOf(src, dst string) map[string]*float64 {
	return r.Pairs(r.view, []vectors.Pair{{Src: src, Dst: dst}}).Pairs[0].Features
}

func expectFeatures(t *testing.T, got map[string]*float64, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		own, has := got[name]
		if !has || (own == nil) != math.IsNaN(value) || own != nil && math.Abs(*own-value) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, own, value)
		}
	}
}

func TestFeaturesOfASmallGraph(t *testing.T) {
	const hour = 3600_000
	buy := event.NewKind("", "buy")
	r := newRig(t, testbed.Settings{"DIM": "8", "ACTIONS": "buy:1"}, []event.Event{
		{Src: "a", Dst: "m", Weight: 3, Time: 1 * hour}, {Src: "a", Dst: "n", Weight: -1, Time: 2 * hour},
		{Src: "m", Dst: "b", Weight: -4, Time: 3 * hour}, {Src: "n", Dst: "b", Weight: 2, Time: 3 * hour},
		{Src: "b", Dst: "a", Weight: 1, Time: 3 * hour}, {Src: "b", Dst: "a", Weight: 5, Time: 4 * hour, Kind: buy},
	})
	expectFeatures(t, r.featuresOf("a", "b"), map[string]float64{
		"src_out_pos_degree": 1, "src_out_pos_weight": 3, "src_out_pos_recency": 0.25, "src_out_neg_weight": -1, "src_age": 3,
		"src_out_activity": 1.0/4 - 1.0/3, "src_out_mean_weight": 1, "src_out_last_weight": -1, "dst_in_last_weight": -1,
		"src_in_pos_degree": 1, "src_in_pos_weight": 6, "src_in_degree:buy": 1, "src_in_weight:insert": 1, "dst_in_neg_recency": 0.5,
		"edge_weight": 0, "edge_recency": 0, "reverse_weight": 6, "reverse_recency": 1, "reverse_weight:buy": 5,
		"common_neighbours": 2, "paths_pos_pos": 0, "paths_pos_neg": 1, "paths_neg_pos": 1, "via_out_in_weight": -3.5, "via_in_in_weight": 0,
	})
}

func TestWhatAHubWouldMakeCostlyIsNull(t *testing.T) {
	var events []event.Event
	for i := range mostRead + 1 {
		events = append(events, event.Event{Src: fmt.Sprint(i), Dst: "hub", Weight: 0.5}, link(fmt.Sprint(i), "other"))
	}
	r := newRig(t, testbed.Settings{"DIM": "2", "RECOMMEND_K": "0", "LANDMARK_MEMORY": "1MB"}, events)
	expectFeatures(t, r.featuresOf("7", "hub"), map[string]float64{
		"dst_in_pos_degree": mostRead + 1, "dst_in_pos_weight": (mostRead + 1) * 0.5, "dst_in_activity": null, "dst_age": null, "edge_weight": 0.5, "common_neighbours": 0,
	})
	expectFeatures(t, r.featuresOf("other", "hub"), map[string]float64{"common_neighbours": null})
}

func TestFeaturesDoNotDependOnTheOrderOfArrival(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var events []event.Event
	for _, pair := range random.Perm(900)[:400] {
		events = append(events, event.Event{Src: fmt.Sprint(pair / 30), Dst: fmt.Sprint(pair % 30), Weight: random.NormFloat64(), Time: 1 + random.Int64N(1e8)})
	}
	first := newRig(t, small, events)
	slices.Reverse(events)
	second := newRig(t, small, events)
	for _, e := range events[:40] {
		other := second.featuresOf(e.Src, e.Dst)
		for name, value := range first.featuresOf(e.Src, e.Dst) {
			if name != "cosine" && *value != *other[name] {
				t.Fatalf("%s is %v, and %v", name, *value, *other[name])
			}
		}
	}
}

func TestAGraphWithNoEdgeOrNoTrackedNodeGetsAnswers(t *testing.T) {
	for _, method := range []string{"tree", "nrp"} {
		r := newRig(t, testbed.Settings{"DIM": "32", "TRACK_MATCH": "nobody", "METHOD": method}, nil)
		for _, want := range []int{0, 1} {
			selection := vectors.Selection{K: new(1), Match: []string{"item:*"}}
			listed, _ := r.recommend(vectors.RecommendRequest{Node: "user:1", Explain: true, Selection: selection})
			similar, found := r.similar(vectors.SimilarRequest{Node: "item:0-0", Selection: selection}), Vectors(r.view, []string{"user:1"}).Vectors
			if len(listed) != want || len(similar) != want || len(found) != want || (r.featuresOf("user:1", "user:4")["cosine"] == nil) != (want == 0) {
				t.Errorf("%s gives %v, %v and %v", method, listed, similar, found)
			}
			r.step(tastes()...)
		}
	}
}
