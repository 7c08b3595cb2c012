package pipeline_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/treeline/event"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

// These benchmarks report the quality of a real graph's vectors with every node tracked, mostly Facebook's. They take no times.

// model is a softmax regression on unit vectors, trained on the even ones of the labelled nodes and tested on the odd.
type model struct {
	ids     []string
	classes []int
	weights [4][]float64
}

func train(b *testing.B, vectors map[string][]float32) *model {
	text, err := os.ReadFile(testbed.DataPath(b, "cases/facebook/labels.txt"))
	testbed.Must(b, err)
	m := &model{}
	for pair := range slices.Chunk(strings.Fields(string(text)), 2) {
		m.ids, m.classes = append(m.ids, pair[0]), append(m.classes, int(pair[1][0]-'0'))
	}
	for class := range m.weights {
		m.weights[class] = make([]float64, 129)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	const steps = 200_000
	for step := range steps {
		i := 2 * rng.IntN(len(m.ids)/2)
		if vectors[m.ids[i]] == nil {
			continue
		}
		x, rate := features(vectors[m.ids[i]]), 0.3*(1-float64(step)/steps)
		logits := m.logits(x)
		total := floats.LogSumExp(logits)
		for class, weights := range m.weights {
			gradient := math.Exp(logits[class] - total)
			if class == m.classes[i] {
				gradient--
			}
			floats.Scale(1-rate*0.2/float64(len(m.ids)), weights) // C = 10
			floats.AddScaled(weights, -rate*gradient, x)
		}
	}
	return m
}

func features(vector []float32) []float64 {
	x := make([]float64, 129)
	for j, value := range vector {
		x[j] = float64(value)
	}
	floats.Scale(1/max(1e-12, floats.Norm(x, 2)), x)
	x[128] = 1
	return x
}

func (m *model) logits(x []float64) (logits []float64) {
	for _, weights := range m.weights {
		logits = append(logits, floats.Dot(weights, x))
	}
	return logits
}

func (m *model) accuracy(vectors map[string][]float32) (percent float64) {
	for i := 1; i < len(m.ids); i += 2 {
		if floats.MaxIdx(m.logits(features(vectors[m.ids[i]]))) == m.classes[i] {
			percent += 200 / float64(len(m.ids))
		}
	}
	return percent
}

func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for name, value := range figures {
		b.ReportMetric(value, name)
	}
}

func facebook(b *testing.B, subset []string) *engine {
	return only(newEngine(b, nil, "DIRECTED", false, "RECOMMEND_K", 0), subset)
}

// BenchmarkQualityStreamed takes the last 40,000 events in windows of 1,000, and then restarts.
func BenchmarkQualityStreamed(b *testing.B) {
	events, subset := readCase(b, "facebook")
	edges, _ := surviving(events, false)
	exact := oracle.Rebuild(edges, subset, oracle.Defaults(false))
	for b.Loop() {
		e, figures := facebook(b, subset), map[string]float64{"restart-cosine": 1}
		settle(e, events[:len(events)-streamed])
		for i, window := range slices.Collect(slices.Chunk(events[len(events)-streamed:], 1000)) {
			e.Apply(window)
			if e.Step().Space != nil {
				figures["bases"]++
			}
			sweep(e, pipeline.Paced)
			if i < 32 {
				continue
			}
			figures["agreement-paced"] = oracle.Agreement(vectorsOf(e), exact)
			sweep(e, pipeline.Quiet)
			restarted := only(restore(pipeline.OptionsOf(settings(b, "DIRECTED", false), nil), e.Snapshot()), subset)
			testbed.Must(b, restarted.SetSpace(copied(b, e.Space())))
			restarted.Step()
			figures["restart-cosine"] = min(figures["restart-cosine"], medianCosine(vectorsOf(e), vectorsOf(restarted)))
		}
		got := vectorsOf(e)
		figures["agreement"], figures["accuracy"] = oracle.Agreement(got, exact), train(b, got).accuracy(got)
		report(b, figures)
	}
}

// BenchmarkQualityTurnover deletes and inserts again a fifth of the edges, fifty times, in windows of 8,000.
func BenchmarkQualityTurnover(b *testing.B) {
	events, subset := readCase(b, "facebook")
	for b.Loop() {
		e, rng := facebook(b, subset), rand.New(rand.NewPCG(1, 2))
		settle(e, events)
		first, id := vectorsOf(e), e.Space().ID
		for range 50 {
			rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			fifth := events[:len(events)/5]
			for window := range slices.Chunk(append(deletes(fifth), fifth...), 8000) {
				e.Apply(window)
				e.Step()
			}
		}
		sweep(e, pipeline.Quiet)
		if e.Space().ID != id {
			b.Error("the space changed")
		}
		m, last := train(b, first), vectorsOf(e)
		report(b, map[string]float64{"cosine": medianCosine(first, last), "accuracy-first": m.accuracy(first), "accuracy-last": m.accuracy(last)})
	}
}

// BenchmarkQualityEarlyModel trains on half of the graph, and tests once the rest has come in windows of 1,000.
func BenchmarkQualityEarlyModel(b *testing.B) {
	events, subset := readCase(b, "facebook")
	events = timed(events)
	for b.Loop() {
		e := facebook(b, subset)
		settle(e, events[:len(events)/2])
		m := train(b, vectorsOf(e))
		for window := range slices.Chunk(events[len(events)/2:], 1000) {
			e.Apply(window)
			e.Step()
		}
		sweep(e, pipeline.Quiet)

		staging := facebook(b, subset)
		staging.PinSpace()
		testbed.Must(b, staging.SetSpace(copied(b, e.Space().Saved())))
		settle(staging, events)
		production := vectorsOf(e)
		report(b, map[string]float64{
			"early-model": m.accuracy(production), "own-model": train(b, production).accuracy(production),
			"offline-model": train(b, vectorsOf(staging)).accuracy(production),
		})
	}
}

// BenchmarkQualityBackfill streams the last 30% of Bitcoin OTC, in a space that was saved before or after them.
func BenchmarkQualityBackfill(b *testing.B) {
	var events []event.Event
	for _, ev := range testbed.ReadEvents(b, "files/soc-sign-bitcoinotc.csv.gz") {
		events = append(events, edge(ev.Src, ev.Dst))
	}
	events, past := timed(events), len(events)*7/10
	options := pipeline.OptionsOf(settings(b, "RECOMMEND_K", 0), nil)
	for name, savedAt := range map[string]int{"before": past, "after": len(events)} {
		b.Run("saved-"+name, func(b *testing.B) {
			cosines := backfilledAgainstServed(b, options, savedAfter(b, options, events[:savedAt]), events, past)
			low, _ := slices.BinarySearch(cosines, 0.9)
			report(b, map[string]float64{"median-cosine": cosines[len(cosines)/2], "%-below-0.9": 100 * float64(low) / float64(len(cosines))})
		})
	}
}

// BenchmarkQualityNewGroups hangs ten groups of 12 new nodes on an old one.
func BenchmarkQualityNewGroups(b *testing.B) {
	events, subset := readCase(b, "facebook")
	_, degrees := surviving(events, false)
	byDegree := slices.SortedFunc(maps.Keys(degrees), func(a, b string) int { return 2*(degrees[a]-degrees[b]) + strings.Compare(a, b) })
	for _, old := range []string{byDegree[len(byDegree)/2], byDegree[len(byDegree)-1]} {
		for _, density := range []float64{0.4, 1} {
			for _, attached := range []int{1, 12} {
				b.Run(fmt.Sprintf("degree=%d/density=%g/attached=%d", degrees[old], density, attached), func(b *testing.B) {
					groups := newGroups(old, density, attached)
					_, members := surviving(groups, false)
					for b.Loop() {
						e := facebook(b, slices.AppendSeq(slices.Clone(subset), maps.Keys(members)))
						settle(e, events)
						settle(e, groups)
						report(b, map[string]float64{"own-group": ownGroupShare(vectorsOf(e))})
					}
				})
			}
		}
	}
}
