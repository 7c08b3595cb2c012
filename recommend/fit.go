package recommend

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/internal/compute/pool"
)

const (
	leastExamples = 300
	// The examples of one in this many owners only test the fit, which must beat chance by leastGain.
	testEvery = 10
	leastGain = 0.1
	// Where few owners come back, a fit knows little of what they come for, and leans this far towards what is trending.
	trendPrior = 0.3
)

// fit returns a ranker for the graph: one that is trained on it, unless a simple rule does better on examples that
// neither has seen. The same graph gives the same ranker, for any number of workers.
func fit(setting *View, workers pool.Pool) *Ranker {
	ordered := readSequences(setting.graph, setting.stats, workers).haveOrder(setting.graph)
	var training, tests []example
	examples, scarcity := makeExamples(setting, ordered, workers)
	for _, e := range examples {
		if mix(uint64(e.owner))%testEvery == 0 {
			tests = append(tests, e)
		} else {
			training = append(training, e)
		}
	}
	ranker := *defaultRanker
	if len(training) >= leastExamples && len(tests) > 0 {
		turn := workers.Begin()
		fitted := train(training, scarcity, rand.New(rand.NewPCG(1, 2)), turn.GiveWay)
		fitted.hidden.Row(featureRecent + 1)[0] += scarcity * trendPrior
		if fitted.gain(tests) > leastGain {
			ranker = *fitted
		}
		ranker = *best(tests, &ranker, append([]*Ranker{fitted}, rules...)...)
	}
	ranker.edges, ranker.ordered, ranker.repeats = setting.graph.Edges(), ordered, setting.repeats
	ranker.described = setting.index.Nodes()
	return &ranker
}

// best returns the rival that puts the held-out edges highest, of those that beat the holder by more than a standard
// error, or else the holder.
func best(tests []example, holder *Ranker, rivals ...*Ranker) *Ranker {
	toBeat, winner, most := holder.merits(tests), holder, 0.0
	for _, rival := range rivals {
		// One owner's examples rise and fall together, so they count as one.
		leads := map[graph.Node]float64{}
		for i, merit := range rival.merits(tests) {
			leads[tests[i].owner] += merit - toBeat[i]
		}
		var lead, squares float64
		for _, owner := range slices.Sorted(maps.Keys(leads)) {
			lead, squares = lead+leads[owner], squares+leads[owner]*leads[owner]
		}
		if lead > max(most, math.Sqrt(squares)) {
			winner, most = rival, lead
		}
	}
	return winner
}

// merits returns each example's discounted cumulative gain over the first 20 places, times its worth.
func (r *Ranker) merits(examples []example) []float64 {
	const places = 20
	merits := make([]float64, len(examples))
	var scores []float32
	var rows, work kernel.Matrix
	for k, e := range examples {
		scores = r.score(scores[:0], e.unpack(&rows), &work)
		for _, own := range scores[:e.found] {
			ahead := -0.5 // it ties with itself
			for i, score := range scores {
				if score >= own {
					ahead += float64(exp(e.offsets[i])) / float64(1+oneIf(score == own))
				}
			}
			if ahead < places {
				merits[k] += float64(e.worth) / math.Log2(2+ahead)
			}
		}
	}
	return merits
}

// gain returns how much better than chance a ranker finds the held-out edges, in nats for each example.
// All count alike, or a few of great worth would decide by luck.
func (r *Ranker) gain(examples []example) float64 {
	var scores []float32
	var rows, work kernel.Matrix
	var sum float64
	for _, e := range examples {
		scores = e.shares(r.score(scores[:0], e.unpack(&rows), &work))
		candidates := 0.0
		for _, offset := range e.offsets {
			candidates += float64(exp(offset))
		}
		for _, score := range scores[:e.found] {
			sum += math.Log(float64(score)*candidates) / float64(e.found)
		}
	}
	return sum / float64(len(examples))
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}
