package pipeline_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// sampled is the settings under which 1,024 landmarks serve a small graph quickly. The global block has 16 values.
func sampled(more ...any) []any {
	return append([]any{"DIM", 23, "RMAX", 3e-4, "DIRECTED", false, "RECOMMEND_K", 0}, more...)
}

// town is a graph of 12 communities and 3,000 nodes.
func town() []event.Event { return communities(1, 3000, 12, 18000) }

func numbers(count int) (ids []string) {
	for i := range count {
		ids = append(ids, strconv.Itoa(i))
	}
	return ids
}

func TestProjectedVectorsScoreAsAnExactSVDOfAllNodesDoes(t *testing.T) {
	for _, directed := range []bool{false, true} {
		e := newEngine(t, nil, sampled("DIM", 17, "DIRECTED", directed)...)
		stats := settle(e, town()).Stats
		got := vectorsOf(e)
		if len(got) != 3000 || stats.Landmarks > 1600 || stats.SweepBacklog != 0 {
			t.Fatalf("%d vectors: %+v", len(got), stats)
		}
		edges, _ := surviving(town(), directed)
		want := oracle.Rebuild(edges, numbers(3000), oracle.Options{Directed: directed, Alpha: 0.5, RMax: 3e-4, Dim: 17, LocalDim: 5})
		var off, length float64
		for i := range 2900 {
			a, b := strconv.Itoa(i), strconv.Itoa(i+1+i%24)
			off += max(vectors.Cosine(got[a], got[b])-vectors.Cosine(want[a], want[b]), vectors.Cosine(want[a], want[b])-vectors.Cosine(got[a], got[b])) / 2900
			length += dense.Norm(got[a]) / dense.Norm(want[a]) / 2900
		}
		if off > 0.08 || length < 0.85 || length > 1.15 || len(maps.Collect(e.Targets())) != 3000 {
			t.Errorf("directed %v: cosines are off by %.3f, and lengths by a factor of %.2f", directed, off, length)
		}
	}
}

func TestWhichNodesAreLandmarks(t *testing.T) {
	for name, c := range map[string]struct {
		subset      []string
		settings    []any
		least, most int
	}{
		"a subset that fits":         {numbers(2500), nil, 2500, 2500},
		"a pattern that fits":        {nil, []any{"TRACK_MATCH", "1*,2*"}, 2222, 2222},
		"named nodes beside all":     {numbers(1500), []any{"TRACK_MATCH", "*"}, 2524, 2524},
		"a subset that does not fit": {numbers(2500), []any{"LANDMARK_MEMORY", "5MB"}, 100, 900},
	} {
		e := newEngine(t, c.subset, sampled(c.settings...)...)
		if s := settle(e, town()).Stats; s.Landmarks < c.least || s.Landmarks > c.most || len(vectorsOf(e)) != s.Tracked {
			t.Errorf("%s: %d landmarks, and %d vectors for %d nodes", name, s.Landmarks, len(vectorsOf(e)), s.Tracked)
		}
	}
}

func TestASampleGrowsUntilItCoversTheGraph(t *testing.T) {
	var ring []event.Event
	for i := range 40000 {
		ring = append(ring, edge(i, (i+1)%40000))
	}
	if s := settle(only(newEngine(t, nil, sampled()...), nil), ring).Stats; s.Landmarks < 4000 || s.Landmarks > 20000 {
		t.Errorf("%d landmarks", s.Landmarks)
	}
}

func TestTheSampleFollowsAGrowingGraph(t *testing.T) {
	e := newEngine(t, nil, sampled()...)
	for part := range 30 {
		var events []event.Event
		for _, ev := range communities(uint64(part), 200, 2, 1000) {
			events = append(events, edge(fmt.Sprint(part, "-", ev.Src), fmt.Sprint(part, "-", ev.Dst)))
		}
		for window := range slices.Chunk(events, 250) {
			e.Apply(window)
			if s := e.Step().Stats; s.Landmarks < min(s.Tracked, 800) || s.Landmarks > 1750 {
				t.Fatalf("%d landmarks of %d nodes", s.Landmarks, s.Tracked)
			}
		}
	}
}

func TestRowsThatSwellStayWithinTheBudget(t *testing.T) {
	const budget = 8_000_000
	var spokes []event.Event
	for i := range 1500 {
		spokes = append(spokes, edge("hub", fmt.Sprint("fan", i)))
	}
	background := communities(1, 8000, 10, 30000)
	for name, windows := range map[string][][]event.Event{"at once": {slices.Concat(background, spokes)}, "later": {background, spokes[:400], spokes[400:]}} {
		e := newEngine(t, nil, sampled("TRACK_MATCH", "fan*", "LANDMARK_MEMORY", budget, "RMAX", 1e-4)...)
		for _, window := range windows {
			if s := settle(e, window).Stats; 25*s.Entries > budget || len(vectorsOf(e)) != s.Tracked {
				t.Errorf("%s: %d entries, and %d vectors for %d nodes", name, s.Entries, len(vectorsOf(e)), s.Tracked)
			}
		}
	}
}

func TestNodesThatComeAndGoTakeNoNewRows(t *testing.T) {
	var flapping []event.Event
	subset := numbers(500)
	for i := range 100 {
		flapping, subset = append(flapping, edge(fmt.Sprint("flap", i), i)), append(subset, fmt.Sprint("flap", i))
	}
	e := newEngine(t, subset, sampled("DRIFT", 2)...)
	settle(e, town())
	heapAfter := func(rounds int) uint64 {
		for range rounds {
			settle(e, flapping)
			settle(e, deletes(flapping))
		}
		return liveHeap()
	}
	if early, late := heapAfter(3), heapAfter(60); late > early+early/10 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	e.Step()
}

func TestTouchedNodesComeAtOnceAndTheSweepEnds(t *testing.T) {
	events := town()
	e := newEngine(t, nil, sampled("DRIFT", 2)...)
	settle(e, events[:17000])
	for window := range slices.Chunk(events[17000:], 100) {
		before := vectorsOf(e)
		e.Apply(window)
		u := e.Step()
		after := vectorsOf(e)
		for _, ev := range window {
			if slices.Equal(before[ev.Src], after[ev.Src]) || slices.Equal(before[ev.Dst], after[ev.Dst]) {
				t.Fatalf("an end of %v kept its vector", ev)
			}
		}
		if renewed := sweep(e, pipeline.Paced); renewed != u.Stats.SweepDue || renewed < 160 || renewed > 180 || u.Stats.SweepBacklog < 2500 {
			t.Fatalf("the sweep renewed %d: %+v", renewed, u.Stats)
		}
	}
	if sweep(e, pipeline.Quiet) < 1500 || sweep(e, pipeline.Quiet) != 0 || e.Step().Stats.SweepBacklog != 0 {
		t.Error("the sweep did not finish its pass")
	}

	// One event renews only what is near it, and that leaves next to nothing to renew.
	step(e, "new>7")
	if renewed := sweep(e, pipeline.Quiet); renewed == 0 || renewed > 30 {
		t.Errorf("one event had %d vectors renewed", renewed)
	}
	quiet := vectorsOf(e)
	sweep(e, pipeline.Exact)
	for id, vector := range e.Vectors() {
		if cosine := vectors.Cosine(vector, quiet[id]); cosine < 0.999 {
			t.Fatalf("%s was left at a cosine of %g", id, cosine)
		}
	}
}

func TestANewRegionGetsABasis(t *testing.T) {
	for name, subset := range map[string][]string{"all nodes": nil, "a subset": numbers(2000)} {
		options := sampled("DIM", 48, "RMAX", 1e-4, "DRIFT", 0.9) // which the groups do not move their leaf by
		if subset != nil {
			options = append(options, "TRACK_MATCH", "group*")
		}
		e := newEngine(t, subset, options...)
		settle(e, town())
		settle(e, newGroups("7", 1, 1))
		atLeast(t, name+": share of nearest nodes in the own group", ownGroupShare(vectorsOf(e)), 0.8)
	}
}

func TestEdgesFromOneKindToAnotherAreWalkedBothWays(t *testing.T) {
	var events []event.Event
	for _, ev := range communities(1, 600, 6, 5000) {
		events = append(events, edge("user"+ev.Src, "item"+ev.Dst))
	}
	for _, method := range methods {
		directed, undirected := newEngine(t, nil, sampled("METHOD", method, "DIRECTED", true)...), newEngine(t, nil, sampled("METHOD", method)...)
		settle(undirected, events)
		if !settle(directed, events).Stats.BothWays {
			t.Fatal("walks go one way")
		}
		atLeast(t, method+": cosine to the undirected graph's vectors", medianCosine(vectorsOf(undirected), vectorsOf(directed)), 0.999)
		if u := step(directed, "user1>user2 item1>item7 item3>user3"); !u.Stats.BothWays || u.NewSpace {
			t.Errorf("%s: three stray edges changed the walks", method)
		}
	}
	if settle(newEngine(t, nil, sampled("DIRECTED", true)...), communities(1, 600, 6, 5000)).Stats.BothWays {
		t.Error("a graph of one kind is walked both ways")
	}
}

func TestSharesAddUpToTheWhole(t *testing.T) {
	whole, odd := newEngine(t, nil, sampled()...), newEngine(t, nil, sampled()...)
	isOdd := func(id string) bool { return id[len(id)-1]%2 == 1 }
	odd.SetShare(isOdd)
	settle(whole, town())
	settle(odd, town())
	want := vectorsOf(whole)
	maps.DeleteFunc(want, func(id string, _ []float32) bool { return !isOdd(id) })
	if !reflect.DeepEqual(vectorsOf(odd), want) {
		t.Error("a share differs from its part of the whole")
	}
	odd.SetShare(func(id string) bool { return !isOdd(id) })
	if u := odd.Step(); len(renewed(u)) != 1500 || len(u.Removed) != 0 || !slices.Equal(vectorsOf(odd)["2"], vectorsOf(whole)["2"]) {
		t.Errorf("another share brought %d vectors and removed %d", len(renewed(u)), len(u.Removed))
	}
}

func TestAPatternThatFitsNothingIsReported(t *testing.T) {
	e := newEngine(t, nil, "DIM", 4, "TRACK_MATCH", "user:*,itme:*", "RECOMMEND_MATCH", "item:*")
	for _, c := range [][2]string{{"", "|"}, {"user:1>item:1 a>b", "itme:*|"}, {"-user:1>item:1", "user:* itme:*|item:*"}} {
		s := step(e, c[0]).Stats
		if got := strings.Join(s.UnusedTrackPatterns, " ") + "|" + strings.Join(s.UnusedListPatterns, " "); got != c[1] {
			t.Errorf("after %q: %q, want %q", c[0], got, c[1])
		}
	}
}
