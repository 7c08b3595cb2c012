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

func savedAfter(t *testing.T, options pipeline.Options, events []event.Event) *space.Space {
	e := only(start(options), nil)
	settle(e, events)
	return copied(t, e.Space().Saved())
}

func TestInASavedSpaceBackfilledVectorsAreThoseThatWereServed(t *testing.T) {
	for _, localDim := range []int{0, 10} {
		events, options := market(), pipeline.OptionsOf(settings(t, "DIM", 32, "LOCAL_DIM", localDim, "RECOMMEND_K", 0), nil)
		past, later := events[:len(events)*2/3], events[len(events)*2/3:]
		saved, service := savedAfter(t, options, past), start(options)
		service.PinSpace()
		testbed.Must(t, service.SetSpace(saved))
		settle(service, past)
		history, err := pipeline.NewHistory(options, saved)
		testbed.Must(t, err)
		history.Apply(past)

		var cosines []float64
		for window := range slices.Chunk(later, 300) {
			settle(service, window)
			history.Apply(window)
			served := vectorsOf(service)
			for i, vector := range history.Vectors(numbers(2500)) {
				if vector != nil {
					cosines = append(cosines, vectors.Cosine(vector, served[strconv.Itoa(i)]))
				}
			}
		}
		slices.Sort(cosines)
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
