package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
	"example.com/treeline/vectors"
)

// village is small enough for many bases. Its 16 communities fill the 16 dimensions.
func village() []event.Event { return communities(2, 800, 16, 6000) }

func stepThrough(e *engine, events []event.Event, size int) {
	for window := range slices.Chunk(events, size) {
		e.Apply(window)
		e.Step()
	}
	sweep(e, pipeline.Quiet)
}

func TestTheSpaceOutlastsChurn(t *testing.T) {
	for _, method := range methods {
		e, events, rng := newEngine(t, nil, sampled("METHOD", method)...), village(), rand.New(rand.NewPCG(1, 15))
		settle(e, events)
		first, id := vectorsOf(e), e.Space().ID
		for range 12 {
			rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			stepThrough(e, append(deletes(events[:2000]), events[:2000]...), 1000)
		}
		atLeast(t, method+": cosine to the first vectors", medianCosine(first, vectorsOf(e)), 0.98)
		if e.Space().ID != id {
			t.Errorf("%s: the space changed", method)
		}
	}
}

func TestVectorsAreComparableOrTheSpaceIsNew(t *testing.T) {
	commands := func(op event.Op) (events []event.Event) {
		for _, id := range numbers(800) {
			events = append(events, event.Event{Src: id, Op: op})
		}
		return events
	}
	var renamed, rewired []event.Event
	for _, ev := range village() {
		src, _ := strconv.Atoi(ev.Src)
		dst, _ := strconv.Atoi(ev.Dst)
		renamed, rewired = append(renamed, edge("other"+ev.Src, "other"+ev.Dst)), append(rewired, edge(src/16+src%16*50, dst/16+dst%16*50))
	}
	for _, method := range methods {
		for name, c := range map[string]struct {
			events []event.Event
			window int
			want   string
		}{
			"untrack all, and track again":   {append(commands(event.Untrack), commands(event.Track)...), 800, "same"},
			"the same, a few at a time":      {append(commands(event.Untrack), commands(event.Track)...), 40, "either"},
			"delete all edges, and reload":   {append(deletes(village()), village()...), 6000, "same"},
			"the same, in small windows":     {append(deletes(village()), village()...), 400, "either"},
			"other nodes take their place":   {append(deletes(village()), renamed...), 12000, "new"},
			"the same nodes, linked at will": {append(deletes(village()), rewired...), 12000, "new"},
		} {
			e := newEngine(t, nil, sampled("METHOD", method)...)
			settle(e, village())
			first, id := vectorsOf(e), e.Space().ID
			stepThrough(e, c.events, c.window)
			same, cosine := e.Space().ID == id, medianCosine(first, vectorsOf(e))
			if same && (c.want == "new" || cosine < 0.97) || !same && c.want == "same" {
				t.Errorf("%s, %s: same space %v, at a cosine of %.2f", method, name, same, cosine)
			}
		}
	}
}

func TestANewSpaceBringsEveryVectorAndItsCause(t *testing.T) {
	for _, pinned := range []bool{false, true} {
		e := newEngine(t, nil, sampled()...)
		settle(e, village())
		if pinned {
			e.PinSpace()
		}
		e.Apply(deletes(village()))
		for _, ev := range town() {
			e.Apply([]event.Event{edge("other"+ev.Src, "other"+ev.Dst)})
		}
		u := e.Step()
		if u.NewSpace == pinned || (u.SpaceEnded == nil) != pinned || (u.Stats.SpaceLost != nil) != pinned || len(renewed(u)) != 3000 {
			t.Errorf("pinned %v: new %v with %d vectors; ended: %v; lost: %v", pinned, u.NewSpace, len(renewed(u)), u.SpaceEnded, u.Stats.SpaceLost)
		}
	}
}

func TestARestoredEngineGoesOnInItsSpace(t *testing.T) {
	for _, method := range methods {
		cfg := settings(t, sampled("METHOD", method, "DIM", 12)...)
		e := start(pipeline.OptionsOf(cfg, nil))
		stepThrough(e, town()[:17000], 17000)
		stepThrough(e, town()[17000:], 250)
		for name, c := range map[string]struct {
			subset []string
			space  *space.Space
			least  float64
		}{
			"with the basis":      {nil, copied(t, e.Space()), 0.99},
			"from a file":         {nil, copied(t, e.Space().Saved()), 0.97},
			"from the vectors":    {nil, space.FromVectors(e.Space().ID, e.Space().Settings, vectorsOf(e)), 0.97},
			"with another subset": {numbers(600), copied(t, e.Space()), 0.95},
		} {
			for _, late := range []bool{false, true} {
				restored := restore(pipeline.OptionsOf(cfg, c.subset), e.Snapshot())
				if late {
					restored.Step()
				}
				testbed.Must(t, restored.SetSpace(c.space))
				if u := restored.Step(); u.Space.ID != e.Space().ID || u.NewSpace != late || len(renewed(u)) != u.Stats.Tracked {
					t.Errorf("%s %s: %d vectors in space %s", method, name, len(renewed(u)), u.Space.ID)
				}
				atLeast(t, fmt.Sprintf("%s %s: cosine", method, name), medianCosine(vectorsOf(restored), vectorsOf(e)), c.least)
			}
		}
		if newEngine(t, nil, "DIM", 13).SetSpace(e.Space()) == nil {
			t.Error("an engine took a space of other settings")
		}
	}
}

func TestAFollowerMakesTheLeadersVectorsAndTakesOver(t *testing.T) {
	leader, follower := newEngine(t, nil, sampled()...), newEngine(t, nil, sampled()...)
	follower.SetRole(pipeline.Follower)
	events, bases := town(), 0
	for _, window := range slices.AppendSeq([][]event.Event{events[:12000]}, slices.Chunk(events[12000:], 500)) {
		follower.Apply(window)
		if u := settle(leader, window); u.Space != nil {
			testbed.Must(t, follower.SetSpace(copied(t, u.Space)))
			bases++
		}
		if refactored := settle(follower, nil).Stats.LeavesRefactored; refactored > 0 {
			t.Errorf("the follower refactored %d leaves", refactored)
		}
		atLeast(t, "cosine between the two", medianCosine(vectorsOf(leader), vectorsOf(follower)), 0.995)
	}
	follower.SetRole(pipeline.Leader)
	if u := follower.Step(); bases < 3 || len(renewed(u)) > 0 || follower.Space().ID != leader.Space().ID {
		t.Errorf("after %d bases, the takeover moved %d vectors", bases, len(renewed(u)))
	}
}

func TestHistoryDependsOnNoLaterEventAndNoOtherQuestion(t *testing.T) {
	events, asked := slices.Concat(village(), deletes(village()[:1500])), numbers(800)
	for _, method := range methods {
		options := pipeline.OptionsOf(settings(t, sampled("METHOD", method)...), nil)
		production := start(options)
		settle(production, events)
		replay := func(stops ...int) (last map[string][]float32) {
			h, err := pipeline.NewHistory(options, copied(t, production.Space().Saved()))
			testbed.Must(t, err)
			done := 0
			for _, stop := range stops {
				h.Apply(events[done:stop])
				done, last = stop, map[string][]float32{}
				for i, vector := range h.Vectors(asked) {
					if vector != nil {
						last[asked[i]] = vector
					}
				}
			}
			return last
		}
		early := replay(300)
		if _, degrees := surviving(events[:300], false); fmt.Sprint(early) != fmt.Sprint(replay(0, 7, 150, 299, 300)) || method == "tree" && len(early) != len(degrees) {
			t.Errorf("%s: earlier questions changed the answer, or it has %d vectors for %d nodes", method, len(early), len(degrees))
		}
		atLeast(t, method+": cosine to production at the end", medianCosine(vectorsOf(production), replay(len(events))), 0.95)
	}
}

func TestInAServiceWindowsGoOnWhileABasisIsFitted(t *testing.T) {
	cfg := settings(t, sampled("RMAX", 1e-5, "DRIFT", 0.1)...)
	events := town()
	leader, follower, plain := start(live(cfg)), start(live(cfg)), start(pipeline.OptionsOf(cfg, nil))
	follower.SetRole(pipeline.Follower)
	for _, e := range []*engine{leader, follower, plain} {
		only(e, numbers(300))
		if e != leader {
			testbed.Must(t, e.SetSpace(leader.Space()))
		}
		settle(e, events[:16500])
	}
	// awaitBasis returns the Update that brings it.
	awaitBasis := func(e *engine) *pipeline.Update {
		for _, window := range [][]event.Event{events[16500:17900], nil, events[17900:]} {
			e.Apply(window)
			u := e.Step()
			if hasStage(u, "align") || hasStage(u, "factor") != (window == nil) {
				t.Fatalf("a window waited for a basis, or the step after it began none: %+v", u.Stats)
			}
		}
		for {
			<-e.Ready()
			if u := e.Step(); hasStage(u, "align") {
				return u
			}
		}
	}
	u := awaitBasis(leader)
	if u.Space == nil || u.Stats.LeavesRefactored == 0 {
		t.Fatalf("the leader has no new basis: %+v", u.Stats)
	}
	testbed.Must(t, follower.SetSpace(u.Space))
	if u := awaitBasis(follower); !hasStage(u, "align") || u.Stats.LeavesRefactored > 0 {
		t.Errorf("the follower has not made the leader's basis: %+v", u.Stats)
	}
	settle(plain, events[16500:])
	for name, e := range map[string]*engine{"leader": leader, "follower": follower} {
		sweep(e, pipeline.Exact)
		atLeast(t, name+": cosine to an engine that waits", medianCosine(vectorsOf(plain), vectorsOf(e)), 0.98)
	}
}

func TestInAServiceWindowsGoOnWhileANewSampleIsFitted(t *testing.T) {
	cfg := settings(t, sampled("RMAX", 1e-5, "DRIFT", 0.25)...)
	e, plain := only(start(live(cfg)), numbers(300)), only(start(pipeline.OptionsOf(cfg, nil)), numbers(300))
	settle(e, town())
	testbed.Must(t, plain.SetSpace(e.Space()))
	settle(plain, town())
	var newcomers []event.Event
	for i := range 1100 {
		newcomers = append(newcomers, edge(fmt.Sprint("new", i), 300+i))
	}
	e.Apply(newcomers)
	grown, before := e.Step().Stats.Landmarks, vectorsOf(e)
	if u := e.Step(); u.Stats.Landmarks > grown*5/6 || hasStage(u, "align") {
		t.Fatalf("of %d landmarks no new sample was drawn, or it was waited for: %+v", grown, u.Stats)
	}
	// The sweep runs ahead of the Step that could bring the new basis, and so reads the new sample in the old one.
	sweep(e, pipeline.Exact)
	for id, vector := range vectorsOf(e) {
		if cosine := vectors.Cosine(vector, before[id]); cosine < 0.9 {
			t.Errorf("the vector of %s has a cosine of %.2f to the last", id, cosine)
		}
	}
	later := communities(2, 300, 12, 200)
	e.Apply(later)
	for u := e.Step(); !hasStage(u, "align"); u = e.Step() {
		<-e.Ready()
	}
	sweep(e, pipeline.Exact)
	settle(plain, newcomers)
	settle(plain, later)
	atLeast(t, "cosine to an engine that waits", medianCosine(vectorsOf(plain), vectorsOf(e)), 0.98)
}

func hasStage(u *pipeline.Update, name string) bool {
	return slices.ContainsFunc(u.Stats.Stages, func(s pipeline.StageTime) bool { return s.Name == name })
}

func TestASpaceSavedBeforeADeletionDoesNotBringTheIDBack(t *testing.T) {
	e := newEngine(t, nil, "DIM", 8, "DIRECTED", false)
	settle(e, communities(1, 200, 4, 1500))
	saved := copied(t, e.Space())
	gone := saved.References[0].ID
	settle(e, []event.Event{{Src: gone, Op: event.DeleteNode}})
	e.SetErased(func(id string) bool { return id == gone })
	testbed.Must(t, e.SetSpace(saved))
	e.Step()
	got := e.Space()
	if got.ID != saved.ID || slices.Contains(got.Basis.Landmarks, gone) || slices.ContainsFunc(got.References, func(r space.Reference) bool { return r.ID == gone }) {
		t.Errorf("the space is new, or holds %s again", gone)
	}
}
