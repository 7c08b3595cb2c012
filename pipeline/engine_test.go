package pipeline_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

var methods = []string{"tree", "nrp"}

// step applies a script such as "a>b -a>c +a -b", for insert, delete, track and untrack.
func step(e *engine, script string) *pipeline.Update {
	for word := range strings.FieldsSeq(script) {
		src, dst, isEdge := strings.Cut(strings.TrimLeft(word, "+-"), ">")
		ev := event.Event{Src: src, Dst: dst, Weight: 1}
		switch undo := word[0] == '-'; {
		case isEdge && undo:
			ev.Op = event.Delete
		case undo:
			ev.Op = event.Untrack
		case !isEdge:
			ev.Op = event.Track
		}
		e.Apply([]event.Event{ev})
	}
	return e.Step()
}

func ids(e *engine) string {
	return strings.Join(slices.Sorted(maps.Keys(vectorsOf(e))), " ")
}

// reader follows an engine through its updates alone, as the publisher does.
type reader struct {
	vectors, targets map[string][]float32
	lists            map[string][]pipeline.Scored
}

func newReader() *reader {
	return &reader{map[string][]float32{}, map[string][]float32{}, map[string][]pipeline.Scored{}}
}

func (r *reader) follow(e *engine, u *pipeline.Update) {
	for _, id := range u.Removed {
		delete(r.vectors, id)
		delete(r.lists, id)
	}
	for _, id := range u.RemovedTargets {
		delete(r.targets, id)
	}
	for _, id := range renewed(u) {
		r.vectors[id] = e.published[id]
	}
	for i, target := range u.View.Targets(u.MovedTargets, true) {
		r.targets[u.MovedTargets[i]] = target
	}
	if swept := e.Sweep(pipeline.Paced); swept != nil {
		r.follow(e, swept)
	}
	for lists, more := e.Lists(); more; lists, more = e.Lists() {
		for _, list := range lists {
			r.lists[list.ID] = list.Items
		}
	}
}

// churn is a stream of steady size whose nodes keep being replaced by new ones.
type churn struct {
	rng   *rand.Rand
	edges []event.Event // those present, the oldest first
	size  int
	count int
}

func (c *churn) next(n int) (events []event.Event) {
	for range n {
		c.count++
		src := c.count/3 + c.rng.IntN(40)
		e := event.Event{Src: fmt.Sprint("n", src), Dst: fmt.Sprint("n", src+1+c.rng.IntN(30)), Weight: math.Pow(10, c.rng.NormFloat64())}
		if slices.ContainsFunc(c.edges[max(0, len(c.edges)-200):], func(o event.Event) bool { return o.Src == e.Src && o.Dst == e.Dst }) {
			continue
		}
		if events, c.edges = append(events, e), append(c.edges, e); len(c.edges) > c.size {
			gone := c.edges[0]
			gone.Op, c.edges = event.Delete, c.edges[1:]
			events = append(events, gone)
		}
	}
	return events
}

func TestUpdatesAddUpToTheEnginesState(t *testing.T) {
	for i := range 5 {
		method, directed := methods[i%2], i < 2
		options := pipeline.OptionsOf(settings(t, "METHOD", method, "DIRECTED", directed, "DIM", 8, "RMAX", 1e-3, "TRACK_MATCH", "n*1", "PUBLISH_TARGETS", true, "RECOMMEND_K", 4), nil)
		if i == 4 {
			options.LandmarkMemory = 40_000 // for half of the tracked nodes
		}
		e := start(options)
		c, r := &churn{rng: rand.New(rand.NewPCG(uint64(i), 6)), size: 900}, newReader()
		for window := range 200 {
			e.Apply(c.next(c.rng.IntN(60)))
			if window%7 == 0 {
				e.Snapshot()
				e.Apply(c.next(10))
			}
			u := e.Step()
			r.follow(e, u)
			// A target's local block is made when it is asked for, so only a finished sweep has reported the present one.
			settled := method == "nrp" || window%3 == 0
			for settled {
				swept := e.Sweep(pipeline.Exact)
				if swept == nil {
					break
				}
				r.follow(e, swept)
			}
			global := options.Dim - options.LocalDim
			sameTarget := func(a, b []float32) bool {
				return slices.Equal(a[:global], b[:global]) && (!settled || slices.Equal(a, b))
			}

			present, linked, tracked := map[string]bool{}, map[[2]string]bool{}, 0
			for _, edge := range c.edges {
				present[edge.Src], present[edge.Dst], linked[[2]string{edge.Src, edge.Dst}] = true, true, true
			}
			for id := range present {
				if strings.HasSuffix(id, "1") {
					tracked++
				}
			}
			if u.Stats.Nodes != len(present) || u.Stats.Edges != len(c.edges) || len(r.vectors) != tracked || len(r.lists) != tracked {
				t.Fatalf("%s, window %d: %+v with %d vectors and %d lists, want %d nodes, %d tracked", method, window, u.Stats, len(r.vectors), len(r.lists), len(present), tracked)
			}
			if !reflect.DeepEqual(r.vectors, vectorsOf(e)) || !maps.EqualFunc(r.targets, maps.Collect(e.Targets()), sameTarget) {
				t.Fatalf("%s, window %d: the updates do not add up to the vectors", method, window)
			}
			for _, vectors := range []map[string][]float32{r.vectors, r.targets} {
				for id, vector := range vectors {
					if norm := dense.Norm(vector); !present[id] || !(norm > 0) || math.IsInf(norm, 0) {
						t.Fatalf("%s, window %d: %s has the vector %v", method, window, id, vector)
					}
				}
			}
			for id, items := range r.lists {
				for _, item := range items {
					if item.ID == id || !present[item.ID] || linked[[2]string{id, item.ID}] || !directed && linked[[2]string{item.ID, id}] {
						t.Fatalf("%s, window %d: %s is recommended to %s", method, window, item.ID, id)
					}
				}
			}
		}
		if names := len(e.Snapshot().Names); names > 1400 || c.count/3 < 1500 {
			t.Errorf("%s: %d of %d ids are remembered", method, names, c.count/3)
		}
	}
}

func TestAnyNumberOfWorkersGivesTheSameBits(t *testing.T) {
	for _, method := range methods {
		var want *reader
		for _, workers := range []int{1, 2, 7} {
			e := newEngine(t, nil, "METHOD", method, "DIM", 12, "RMAX", 1e-4, "TRACK_MATCH", "*", "PUBLISH_TARGETS", true, "WORKERS", workers, "NRP_EPOCHS", 1,
				"LANDMARK_MEMORY", "2MB")
			c, got := &churn{rng: rand.New(rand.NewPCG(1, 7)), size: 2700}, newReader()
			for _, size := range []int{2700, 20, 20, 150, 1, 30} {
				e.Apply(c.next(size))
				got.follow(e, e.Step())
			}
			if want == nil {
				want = got
			} else if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %d workers differ from one", method, workers)
			}
		}
	}
}

// A job of this size is sorted by locality first.
func TestABulkJobGivesOneResultWithAnyWorkers(t *testing.T) {
	var events []event.Event
	for node := range 4000 {
		for _, step := range []int{1, 3, 7, 12} {
			events = append(events, edge(node, node/40*40+(node+step)%40))
		}
		events = append(events, edge(node, fmt.Sprint("hub", node/40)))
	}
	var want map[string][]float32
	for _, workers := range []int{1, 3} {
		e := newEngine(t, nil, "DIM", 16, "RMAX", 1e-4, "DIRECTED", false, "WORKERS", workers, "LANDMARK_MEMORY", "2MB")
		settle(e, events)
		if got := vectorsOf(e); len(got) != 4100 || want != nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%d workers give %d vectors, or others than one does", workers, len(got))
		}
		want = vectorsOf(e)
	}
}

func TestAViewAnswersWhileTheEngineGoesOn(t *testing.T) {
	for _, method := range methods {
		e := start(live(settings(t, "METHOD", method, "DIM", 8, "LOCAL_DIM", 0, "RMAX", 1e-3, "PUBLISH_TARGETS", true, "RECOMMEND_K", 4)))
		c := &churn{rng: rand.New(rand.NewPCG(1, 12)), size: 900}
		e.Apply(c.next(900))
		view := e.Step().View
		ids := slices.Collect(view.IDs())
		vectors, lists := view.Vectors(ids, true), view.Lists(ids)
		var readers sync.WaitGroup
		for range 40 { // every node leaves, and the graph is numbered anew
			readers.Go(func() {
				if !reflect.DeepEqual(view.Vectors(ids, true), vectors) || !reflect.DeepEqual(view.Lists(ids[:9]), lists[:9]) || view.Targets(ids, true)[0] == nil {
					t.Errorf("%s: a view's answers changed", method)
				}
			})
			e.Apply(c.next(150))
			e.Step()
			e.Lists()
		}
		readers.Wait()
		if now := e.View().Vectors(ids, true); len(lists) != len(ids) || slices.ContainsFunc(now, func(v []float32) bool { return v != nil }) {
			t.Errorf("%s: there were %d lists for %d nodes, or one of those still has a vector", method, len(lists), len(ids))
		}
	}
}

func TestTouchedCountsFromTheBaseline(t *testing.T) {
	e := only(newEngine(t, nil, "DIM", 4), []string{"a"})
	e.Apply([]event.Event{edge("a", "b"), edge("c", "d"), edge("e", "f")})
	e.Baseline()
	if u := step(e, "-a>b -c x>d"); !slices.Equal(u.Touched, []string{"a", "b", "c", "d", "x"}) {
		t.Errorf("these are touched: %q", u.Touched)
	}
}

func TestTheSmallestGraphs(t *testing.T) {
	for _, method := range methods {
		e := newEngine(t, []string{"a", "b", "c"}, "METHOD", method, "PUBLISH_TARGETS", true)
		for _, c := range []struct{ script, vectors, removed string }{
			{"", "", ""}, {"a>a", "", ""}, {"a>b", "a b", ""}, {"c>b -x>y", "a b c", ""}, {"-a>b", "b c", "a"},
			{"a>b -a>b", "b c", ""}, {"-c>b", "", "b c"}, {"", "", ""}, {"b>a", "a b", ""},
		} {
			u := step(e, c.script)
			if slices.Sort(u.Removed); ids(e) != c.vectors || strings.Join(u.Removed, " ") != c.removed {
				t.Fatalf("%s after %q: vectors for %q, %q removed", method, c.script, ids(e), u.Removed)
			}
			for id, vector := range e.Vectors() {
				if len(vector) != 128 || !(dense.Norm(vector) > 0) {
					t.Fatalf("%s after %q: %s has %v", method, c.script, id, vector)
				}
			}
		}
	}
}

func TestANewComponentGetsVectorsWithoutANewBasis(t *testing.T) {
	e := newEngine(t, nil, "DIM", 32, "TRACK_MATCH", "*", "DIRECTED", false)
	e.Apply((&churn{rng: rand.New(rand.NewPCG(1, 8)), size: 600}).next(600))
	e.Step()
	u := step(e, "a>b c>d")
	v := vectorsOf(e)
	if u.Stats.LeavesRefactored != 0 || len(u.Due) != 4 || len(u.Moved) != 0 {
		t.Errorf("%d leaves were refactored and %d vectors moved", u.Stats.LeavesRefactored, len(renewed(u)))
	}
	if together, apart := vectors.Cosine(v["a"], v["b"]), vectors.Cosine(v["a"], v["c"]); together < 0.9 || apart > 0.6 {
		t.Errorf("cosine %g within a component and %g across", together, apart)
	}
}

func TestANodeWithNothingToGoByGetsThePopularNodes(t *testing.T) {
	e, r := newEngine(t, []string{"sink"}, "METHOD", "nrp", "DIM", 4), newReader()
	r.follow(e, step(e, "a>star b>star c>star a>b c>b c>sink"))
	if items := r.lists["sink"]; len(items) != 2 || items[0].ID != "star" || items[1].ID != "b" {
		t.Errorf("lists %v", r.lists)
	}
}

func TestTheSubsetFollowsNamesPatternAndLimit(t *testing.T) {
	cfg := settings(t, "DIM", 4, "TRACK_MATCH", "m*", "MAX_TRACKED", 3)
	e := start(live(cfg, "a", "ghost"))
	for _, c := range []struct {
		script, vectors   string
		unseen, overLimit int
	}{
		{"m1>x m2>x m3>x a>x", "a m1 m2", 1, 1},
		{"-m1", "a m2 m3", 1, 0},
		{"+x +late", "a m2 m3", 2, 1},
		{"-a -ghost", "m2 m3 x", 1, 0},
		{"-m2>x m4>x", "m3 m4 x", 1, 0},
		{"m2>x", "m3 m4 x", 1, 1},
	} {
		if s := step(e, c.script).Stats; ids(e) != c.vectors || s.Unseen != c.unseen || s.OverLimit != c.overLimit {
			t.Fatalf("after %q: vectors for %q, %d unseen, %d over the limit", c.script, ids(e), s.Unseen, s.OverLimit)
		}
	}
	restored := restore(live(cfg, "a"), e.Snapshot())
	if restored.Step(); ids(restored) != "m3 m4 x" {
		t.Errorf("after a restore: vectors for %q", ids(restored))
	}
}

func TestLiveNRPCoversOnlyWhatItHasEmbedded(t *testing.T) {
	e := start(live(settings(t, "METHOD", "nrp", "DIM", 8)))
	e.Apply((&churn{rng: rand.New(rand.NewPCG(1, 10)), size: 900}).next(900))
	if u := e.Step(); u.Covers != 1 || len(renewed(u)) != u.Stats.Nodes {
		t.Fatalf("the first step covers %d with %d vectors", u.Covers, len(renewed(u)))
	}
	u := step(e, "new>n50")
	for u.Covers != u.Step {
		if u.Covers != 1 || vectorsOf(e)["new"] != nil || u.Stats.SweepBacklog != u.Stats.Tracked {
			t.Fatalf("step %d covers %d, with %d stale vectors", u.Step, u.Covers, u.Stats.SweepBacklog)
		}
		select {
		case <-e.Ready():
		case <-time.After(time.Minute):
			t.Fatal("the engine never became ready")
		}
		u = e.Step()
	}
	if u.Step == 2 || vectorsOf(e)["new"] == nil || u.Stats.SweepBacklog != 0 {
		t.Errorf("step %d covers itself, with %d stale vectors, and the new node has %v", u.Step, u.Stats.SweepBacklog, vectorsOf(e)["new"])
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestMemoryLevelsOffUnderEndlessChurn(t *testing.T) {
	e := start(live(settings(t, "DIM", 8, "RMAX", 1e-3, "TRACK_MATCH", "*7", "PUBLISH_TARGETS", true)))
	c, r := &churn{rng: rand.New(rand.NewPCG(1, 11)), size: 3000}, newReader()
	const referenceBytes = 96  // they have a limit of their own, which takes longer to reach
	typical := func() uint64 { // the largest may be of a ranker's fit in the background
		var sizes []uint64
		for window := range 400 {
			e.Apply(c.next(100))
			if r.follow(e, e.Step()); window%10 == 0 {
				sizes = append(sizes, liveHeap()-referenceBytes*uint64(len(e.Space().References)))
			}
		}
		slices.Sort(sizes)
		return sizes[len(sizes)/2]
	}
	_, early, _, late := typical(), typical(), typical(), typical()
	if late > early+early/10 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
}

func TestTheEstimateOfMemoryCountsWeights(t *testing.T) {
	options := pipeline.OptionsOf(settings(t, "LOCAL_DIM", 0), []string{"nobody"})
	measure := func(weight float64) (heap, estimate float64) {
		e := pipeline.New(options)
		events := communities(1, 20000, 20, 200000)
		for i := range events {
			events[i].Weight = weight
		}
		e.Apply(events)
		e.Step()
		// The heap is read just before and after the engine goes, since what earlier tests left may go at any time.
		runtime.GC() // pools keep what they hold through one collection
		heap, estimate = float64(liveHeap()), float64(pipeline.EstimateMemory(options, e.Size()))
		runtime.GC()
		return heap - float64(liveHeap()), estimate
	}
	plainHeap, plainEstimate := measure(1)
	heap, estimate := measure(2.5)
	if taken, counted := heap-plainHeap, estimate-plainEstimate; math.Abs(counted/taken-1) > 0.25 {
		t.Errorf("weights take %.0f bytes, and %.0f are counted", taken, counted)
	}
}
