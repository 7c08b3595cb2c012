package recommend

import (
	"math"
	"math/rand/v2"

	"example.com/treeline/internal/compute/kernel"
)

// example is one owner's candidates, of which some are edges that were held out.
type example struct {
	rows  kernel.Matrix
	found []int   // the rows that are
	worth float32 // of each of those
}

const (
	epochs       = 4
	batchSize    = 16
	leastSteps   = 200
	learningRate = 0.01
	weightDecay  = 0.1
)

// train fits a ranker by Adam, so that a softmax over each example's candidates favours the held-out edges.
// It standardizes the examples in place.
func train(examples []example, random *rand.Rand, pause func()) *Ranker {
	mean, scale := standardize(examples)
	t := newTrainer(scale, random)
	steps := max(epochs*len(examples)/batchSize, leastSteps)
	order := random.Perm(len(examples))
	for step := range steps {
		pause()
		for i := range batchSize {
			next := (step*batchSize + i) % len(order)
			if next == 0 {
				random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
			}
			t.accumulate(&examples[order[next]])
		}
		t.descend(step+1, learningRate*(1-float32(step)/float32(steps)))
	}
	// Fold the standardization into the weights.
	bias := t.ranker.hidden.Row(featureOne)
	for f := range featureOne {
		for j, weight := range t.ranker.hidden.Row(f) {
			t.ranker.hidden.Row(f)[j] = weight * scale[f]
			bias[j] -= weight * scale[f] * mean[f]
		}
	}
	return t.ranker
}

// standardize gives each feature mean 0 and variance 1. One that hardly varies becomes 0, with a scale of 0.
func standardize(examples []example) (mean, scale [features]float32) {
	var sums, squares [features]float64
	count := 0.0
	for _, e := range examples {
		for i := 0; i < e.rows.Rows; i += 3 {
			count++
			for f, x := range e.rows.Row(i) {
				sums[f] += float64(x)
				squares[f] += float64(x) * float64(x)
			}
		}
	}
	for f := range featureOne {
		mean[f] = float32(sums[f] / count)
		variance := squares[f]/count - sums[f]*sums[f]/(count*count)
		if variance > 1e-6 {
			scale[f] = float32(1 / math.Sqrt(max(variance, 0.01)))
		}
	}
	scale[featureOne] = 1
	for _, e := range examples {
		for i := range e.rows.Rows {
			row := (*[features]float32)(e.rows.Row(i))
			for f := range row {
				row[f] = (row[f] - mean[f]) * scale[f]
			}
		}
	}
	return mean, scale
}

// gain returns how much better than chance a ranker finds the held-out edges, in nats for each.
func (r *Ranker) gain(examples []example) float64 {
	var scores []float32
	var work kernel.Matrix
	var sum, worth float64
	for _, e := range examples {
		scores = r.score(scores[:0], e.rows, &work)
		softmax(scores)
		for _, i := range e.found {
			sum += float64(e.worth) * math.Log(float64(scores[i])*float64(len(scores)))
			worth += float64(e.worth)
		}
	}
	return sum / worth
}

type trainer struct {
	ranker, gradient, momentum, variance *Ranker

	scores []float32
	work   kernel.Matrix
}

// newTrainer starts from the default ranker, with random units that add nothing yet.
func newTrainer(scale [features]float32, random *rand.Rand) *trainer {
	zero := func() *Ranker { return &Ranker{hidden: kernel.NewMatrix(features, units)} }
	t := &trainer{ranker: zero(), gradient: zero(), momentum: zero(), variance: zero()}
	t.ranker.output = defaultRanker.output
	for f := range features {
		row := t.ranker.hidden.Row(f)
		for j := range row {
			row[j] = float32(random.NormFloat64() / math.Sqrt(features))
		}
		row[0] = defaultRanker.hidden.Row(f)[0] * inverse(scale[f]) / 2
	}
	return t
}

// accumulate adds the gradient of an example's cross-entropy.
func (t *trainer) accumulate(e *example) {
	t.scores = t.ranker.score(t.scores[:0], e.rows, &t.work)
	softmax(t.scores)
	for i := range t.scores {
		t.scores[i] *= e.worth * float32(len(e.found))
	}
	for _, i := range e.found {
		t.scores[i] -= e.worth
	}
	output, gradient := &t.ranker.output, &t.gradient.output
	for i, slope := range t.scores {
		values := (*[units]float32)(t.work.Row(i))
		for j := 1; j < units; j++ {
			gradient[j] += slope * values[j]
			active := uint32(-int32(math.Float32bits(values[j])) >> 31) // all ones unless the value is 0
			values[j] = math.Float32frombits(math.Float32bits(slope*output[j]) & active)
		}
		values[0] = slope
	}
	kernel.MulAddT(t.gradient.hidden, e.rows, t.work)
}

// descend takes one step of Adam with decoupled weight decay, and clears the gradient.
func (t *trainer) descend(step int, rate float32) {
	const forgetMomentum, forgetVariance = 0.1, 0.01
	unbiasMomentum := float32(1 / (1 - math.Pow(1-forgetMomentum, float64(step))))
	unbiasVariance := float32(1 / (1 - math.Pow(1-forgetVariance, float64(step))))
	update := func(weights, gradient, momentum, variance []float32) {
		for i, slope := range gradient {
			momentum[i] += forgetMomentum * (slope - momentum[i])
			variance[i] += forgetVariance * (slope*slope - variance[i])
			weights[i] -= rate * (unbiasMomentum*momentum[i]/(sqrt(unbiasVariance*variance[i])+1e-6) + weightDecay*weights[i])
		}
		clear(gradient)
	}
	update(t.ranker.hidden.Data, t.gradient.hidden.Data, t.momentum.hidden.Data, t.variance.hidden.Data)
	update(t.ranker.output[1:], t.gradient.output[1:], t.momentum.output[1:], t.variance.output[1:])
}
