package pipeline_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

func skipUnderRace(t testing.TB) {
	t.Helper()
	if raceDetector {
		t.Skip("real graphs are too slow under the race detector")
	}
}

func readCase(t testing.TB, name string) (events []event.Event, subset []string) {
	t.Helper()
	skipUnderRace(t)
	subset, err := edgefile.ReadIDs(context.Background(), testbed.DataPath(t, "cases/"+name+"/subset.txt"))
	if err != nil {
		t.Fatal(err)
	}
	return testbed.ReadEvents(t, "cases/"+name+"/edges.txt.gz"), subset
}

// surviving returns the edges that events leave, and each node's degree.
func surviving(events []event.Event, directed bool) (edges []oracle.Edge, degrees map[string]int) {
	last := map[[2]string]int{}
	for i, e := range events {
		if key := [2]string{e.Src, e.Dst}; directed || e.Src < e.Dst {
			last[key] = i
		} else {
			last[[2]string{e.Dst, e.Src}] = i
		}
	}
	degrees = map[string]int{}
	for _, i := range slices.Sorted(maps.Values(last)) {
		if e := events[i]; e.Op == event.Insert && e.Src != e.Dst {
			edges = append(edges, oracle.Edge{Src: e.Src, Dst: e.Dst, Weight: e.Weight})
			degrees[e.Src]++
			degrees[e.Dst]++
		}
	}
	return edges, degrees
}

// stream applies events in windows, and returns the lowest mean cosine between one window's vectors and the next's.
func stream(t *testing.T, e *engine, events []event.Event, size int) (steadiness float64) {
	steadiness, before := 1.0, vectorsOf(e)
	var refreshes, leaves int
	for window := range slices.Chunk(events, size) {
		e.Apply(window)
		if stats := e.Step().Stats; stats.Drift == 0 {
			refreshes, leaves = refreshes+1, leaves+stats.LeavesRefactored
		}
		sweep(e, pipeline.Quiet)
		after := vectorsOf(e)
		var sum, count float64
		for id, vector := range before {
			if after[id] != nil {
				sum, count = sum+vectors.Cosine(vector, after[id]), count+1
			}
		}
		if before = after; count > 0 {
			steadiness = min(steadiness, sum/count)
		}
	}
	t.Logf("%d new bases, %d leaves refactored, lowest mean cosine %.3f", refreshes, leaves, steadiness)
	return steadiness
}

func atLeast(t *testing.T, what string, got, want float64) {
	t.Helper()
	if t.Logf("%s: %.3f", what, got); !(got >= want) {
		t.Errorf("%s is below %.3f", what, want)
	}
}

func TestAColdBuildAgreesWithAnExactSVD(t *testing.T) {
	for name, directed := range map[string]bool{"mathoverflow": false, "facebook": false, "wiki": true} {
		events, subset := readCase(t, name)
		e := newEngine(t, subset, "DIRECTED", directed)
		e.Apply(events)
		e.Step()
		edges, _ := surviving(events, directed)
		atLeast(t, name+" agreement", oracle.Agreement(vectorsOf(e), oracle.Rebuild(edges, subset, oracle.Defaults(directed))), 0.75)
	}
}

func TestAGrowingGraphStaysCloseToARebuild(t *testing.T) {
	events, subset := readCase(t, "mathoverflow")
	initial := len(events) - 40000
	e := newEngine(t, subset, "DIRECTED", false)
	e.Apply(events[:initial])
	e.Step()
	atLeast(t, "steadiness", stream(t, e, events[initial:], 1000), 0.95)

	_, before := surviving(events[:initial], false)
	edges, after := surviving(events, false)
	var all, grown, grownCount float64
	for id, overlap := range oracle.Overlaps(vectorsOf(e), oracle.Rebuild(edges, subset, oracle.Defaults(false))) {
		if all += overlap; 2*after[id] >= 3*before[id] {
			grown, grownCount = grown+overlap, grownCount+1
		}
	}
	atLeast(t, "agreement", all/float64(len(subset)), 0.78)
	atLeast(t, "agreement where the degree grew by half", grown/grownCount, 0.74)
}

func TestAChurningGraphStaysCloseToARebuild(t *testing.T) {
	skipUnderRace(t)
	events := testbed.ReadEvents(t, "files/as733-events.csv.gz")
	edges, degrees := surviving(events, false)
	survivors := slices.Sorted(maps.Keys(degrees))
	var subset []string
	for i := range 1000 {
		subset = append(subset, survivors[i*len(survivors)/1000])
	}
	e := newEngine(t, subset, "DIRECTED", false)
	stream(t, e, events, 2000)
	if stats := e.Step().Stats; stats.Edges != 12572 || stats.Tracked != 1000 {
		t.Errorf("%d edges and %d tracked nodes", stats.Edges, stats.Tracked)
	}
	atLeast(t, "agreement", oracle.Agreement(vectorsOf(e), oracle.Rebuild(edges, subset, oracle.Defaults(false))), 0.77)
}
