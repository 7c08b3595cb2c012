package eval

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

func ends(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

// checkPairs holds an undirected split, with every node tracked, to the edges that it saw and those that it should ask for.
func checkPairs(t *testing.T, s *split, seen, held testbed.Model) {
	t.Helper()
	nodes, want := seen.Nodes(), map[Pair]bool{}
	for edge := range held {
		if seen[edge] == 0 && slices.Contains(nodes, edge[0]) && slices.Contains(nodes, edge[1]) {
			want[Pair{edge[0], edge[1], true}], want[Pair{edge[1], edge[0], true}] = true, true
		}
	}
	if s.Edges != len(seen) || s.Positives != len(want) || s.Negatives != len(want) || len(want) < 100 {
		t.Fatalf("%+v, want %d edges and %d pairs of each kind", s.Summary, len(seen), len(want))
	}
	asked := map[Pair]bool{}
	for _, pair := range s.pairs {
		edge := ends(pair.Src, pair.Dst)
		if asked[pair] || pair.Src == pair.Dst || seen[edge] > 0 || pair.IsEdge != want[pair] || pair.IsEdge != (held[edge] > 0) {
			t.Fatalf("%v must not be asked", pair)
		}
		asked[pair] = true
	}
}

func TestARandomSplitHidesEveryEventOfAHeldEdge(t *testing.T) {
	events := testbed.Churn(1, 200, 3000) // with deletes, repeats and both directions
	options := optionsOf(t, HoldRandom, "DIRECTED", false)
	s := splitOf(t, events, options)
	training, held := slices.Collect(s.training), testbed.Play(events)
	total := len(held)
	for _, e := range training {
		delete(held, ends(e.Src, e.Dst))
	}
	checkPairs(t, s, testbed.Play(training), held)
	near(t, "the share held", float64(len(held))/float64(total), 0.3, 0.05)
	if len(held)+s.Edges != total {
		t.Errorf("%d held and %d seen edges, of %d", len(held), s.Edges, total)
	}
	if options.Seed++; slices.Equal(s.pairs, splitOf(t, events, options).pairs) {
		t.Error("the seed changes nothing")
	}
}

func TestTheLatestSplitCutsByTimeAndThenByPosition(t *testing.T) {
	events, options := testbed.Churn(2, 300, 3000), optionsOf(t, HoldLatest, "DIRECTED", false)
	inserted := func(events []event.Event) testbed.Model {
		return testbed.Play(slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return e.Op == event.Delete }))
	}
	checkPairs(t, splitOf(t, events, options), testbed.Play(events[:2100]), inserted(events[2100:]))

	for i := range events {
		events[i].Time = int64(1 + i/400) // the cut falls among equal times
	}
	checkPairs(t, splitOf(t, events, options), testbed.Play(events[:2100]), inserted(events[2100:]))
	newestFirst := slices.Concat(events[2400:], events[:2400])
	checkPairs(t, splitOf(t, newestFirst, options), testbed.Play(events[:2100]), inserted(events[2100:]))
}

func TestGivenEdgesAreAskedFromBothEnds(t *testing.T) {
	events, options := testbed.Churn(3, 200, 1500), optionsOf(t, HoldGiven, "DIRECTED", false)
	later := slices.DeleteFunc(testbed.Churn(4, 220, 500), func(e event.Event) bool { return e.Op == event.Delete })
	options.Held = streamOf(t, later)
	checkPairs(t, splitOf(t, events, options), testbed.Play(events), testbed.Play(later))
}

func TestAnExpiredEdgeIsNeitherSeenNorAsked(t *testing.T) {
	events := slices.DeleteFunc(testbed.Churn(5, 200, 4000), func(e event.Event) bool { return e.Op == event.Delete })
	for i := range events {
		events[i].Time = int64(1000 * (i + 1))
	}
	for seed := range uint64(8) { // for some, the newest event is held out
		options := optionsOf(t, HoldRandom, "DIRECTED", false, "EDGE_TTL", "1500s")
		options.Seed = seed
		s, seen, held := splitOf(t, events, options), testbed.Model{}, testbed.Play(events[len(events)-1500:])
		for e := range s.training {
			if edge := ends(e.Src, e.Dst); e.Op == event.Insert && held[edge] > 0 {
				seen[edge] = 1
			}
		}
		maps.DeleteFunc(held, func(edge [2]string, _ float64) bool { return seen[edge] > 0 })
		checkPairs(t, s, seen, held)
	}
}

func TestNonEdgesOfABipartiteGraphLeadFromUsersToItems(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	var events []event.Event
	for range 1000 {
		events = append(events, link(fmt.Sprint("user:", rng.IntN(100)), fmt.Sprint("item:", rng.IntN(100))))
	}
	s := splitOf(t, events, optionsOf(t, HoldRandom))
	for _, pair := range s.pairs {
		if !strings.HasPrefix(pair.Src, "user:") || !strings.HasPrefix(pair.Dst, "item:") {
			t.Fatalf("%v is no question", pair)
		}
	}
	atLeast(t, "non-edges", float64(s.Negatives), 200)
}

func TestWhichNodesAreTracked(t *testing.T) {
	events := []event.Event{link("a", "hub"), link("b1", "hub"), link("b2", "hub"), link("b2", "c")}
	for name, c := range map[string]struct {
		options Options
		change  func(*Options)
		extra   []event.Event
		want    string
	}{
		"degree": {optionsOf(t, HoldNone), func(o *Options) { o.Top = 2 }, nil, "b2 hub"},
		"labels": {optionsOf(t, HoldNone), func(o *Options) { o.Top, o.Labels = 1, map[string][]string{"a": {"x"}, "b2": {"y"}} }, nil, "b2"},
		"pairs":  {optionsOf(t, HoldGiven), func(o *Options) { o.Pairs = []Pair{{"a", "c", true}, {"c", "a", false}} }, nil, "a c"},
		"limit":  {optionsOf(t, HoldNone, "TRACK_MATCH", "b*", "MAX_TRACKED", 2), func(o *Options) { o.Subset = []string{"c", "absent"} }, nil, "b1 c"},
		"export": {optionsOf(t, HoldNone, "TRACK_MATCH", "b*"), func(*Options) {}, []event.Event{{Src: "a", Op: event.Track}, {Src: "b1", Op: event.Untrack}}, "a b2"},
	} {
		c.change(&c.options)
		if got := strings.Join(splitOf(t, append(c.extra, events...), c.options).tracked, " "); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAChangeIsSplitByWhenItWasKnown(t *testing.T) {
	at := func(e event.Event, time int64) event.Event { e.Time = time; return e }
	var times []int64
	for _, e := range streamOf(t, []event.Event{at(link(1, 2), 10), {Op: event.Known, Time: 30}, at(link(1, 3), 10), at(link(1, 4), 40)}).all() {
		times = append(times, e.Time)
	}
	if !slices.Equal(times, []int64{10, 30, 40}) {
		t.Errorf("the times are %v", times)
	}
}
