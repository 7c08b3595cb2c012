package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
	"example.com/treeline/vectors"
)

// timed gives the events a millisecond each.
func timed(events []event.Event) []event.Event {
	for i := range events {
		events[i].Time = int64(i + 1)
	}
	return events
}

// market returns a graph in which most edges are among the latest nodes, so that each new basis has new directions.
func market() (events []event.Event) {
	rng := rand.New(rand.NewPCG(1, 17))
	for node := 10; node < 2500; node++ {
		for range 4 {
			other := node - 1 - int(rng.ExpFloat64()*60)%node
			if rng.IntN(2) == 0 {
				other = rng.IntN(node)
			}
			events = append(events, edge(node, other))
		}
	}
	return timed(events)
}

func savedAfter(t testing.TB, options pipeline.Options, events []event.Event) *space.Space {
	e := only(start(options), nil)
	settle(e, events)
	return copied(t, e.Space().Saved())
}

// backfilledAgainstServed streams the events from one on, in windows of 200. It returns, in order, the cosines between
// the two vectors of each end of a window's edges, from before that window.
func backfilledAgainstServed(t testing.TB, options pipeline.Options, saved *space.Space, events []event.Event, from int) (cosines []float64) {
	service := start(options)
	service.PinSpace()
	testbed.Must(t, service.SetSpace(saved))
	history, err := pipeline.NewHistory(options, saved)
	testbed.Must(t, err)
	settle(service, events[:from])
	history.Apply(events[:from])
	for window := range slices.Chunk(events[from:], 200) {
		var ids []string
		for _, ev := range window {
			ids = append(ids, ev.Src, ev.Dst)
		}
		for i, vector := range history.Vectors(ids) {
			if vector != nil {
				cosines = append(cosines, vectors.Cosine(vector, service.published[ids[i]]))
			}
		}
		service.Apply(window)
		service.Step()
		sweep(service, pipeline.Quiet)
		history.Apply(window)
	}
	slices.Sort(cosines)
	return cosines
}

func TestInASavedSpaceBackfilledVectorsAreThoseThatWereServed(t *testing.T) {
	for _, localDim := range []int{0, 10} {
		events, options := market(), pipeline.OptionsOf(settings(t, "DIM", 32, "LOCAL_DIM", localDim, "RECOMMEND_K", 0), nil)
		past := len(events) * 2 / 3
		cosines := backfilledAgainstServed(t, options, savedAfter(t, options, events[:past]), events, past)
		atLeast(t, fmt.Sprint("LOCAL_DIM=", localDim, ": median cosine"), cosines[len(cosines)/2], 0.99)
		atLeast(t, fmt.Sprint("LOCAL_DIM=", localDim, ": first percentile"), cosines[len(cosines)/100], 0.9)
	}
}

func TestASpaceFromLaterOnOnlyRotatesBackfilledVectors(t *testing.T) {
	events, options := market()[:3000], pipeline.OptionsOf(settings(t, "DIM", 32, "RECOMMEND_K", 0), nil)
	inSaved, err := pipeline.NewHistory(options, savedAfter(t, options, events))
	testbed.Must(t, err)
	alone, err := pipeline.NewHistory(options, nil)
	testbed.Must(t, err)
	inSaved.Apply(events[:len(events)-1])
	alone.Apply(events[:len(events)-1])
	got, want := inSaved.Vectors(numbers(700)), alone.Vectors(numbers(700))
	for i := 1; i < len(got); i++ {
		if off := vectors.Cosine(got[i-1], got[i]) - vectors.Cosine(want[i-1], want[i]); off*off > 1e-4 {
			t.Fatalf("the saved space changes the cosine of nodes %d and %d by %.3f", i-1, i, off)
		}
	}
}
