package recommend

import (
	"math"
	"math/rand/v2"

	"example.com/treeline/internal/compute/kernel"
)

const (
	epochs       = 4
	batchSize    = 16
	leastSteps   = 200
	learningRate = 0.01
	weightDecay  = 0.1
	// Where examples are scarce, weights decay by this much more, and what describes an owner is blurred by this many
	// standard deviations. A fit would otherwise tell the owners apart by that, and learn their edges by heart.
	scarceDecay, scarceNoise = 0.3, 1
)

// train fits a ranker by Adam, so that a softmax over each example's candidates favours the held-out edges.
func train(examples []example, scarcity float32, random *rand.Rand, pause func()) *Ranker {
	mean, scale := moments(examples)
	t := newTrainer(mean, scale, examples[0].width(), random)
	t.decay, t.noise = weightDecay+scarcity*scarceDecay, scarcity*scarceNoise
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
	for f := range t.ranker.hidden.Rows {
		for j, weight := range t.ranker.hidden.Row(f) {
			t.ranker.hidden.Row(f)[j] = weight * scale[f]
			bias[j] -= weight * scale[f] * mean[f]
		}
	}
	return t.ranker
}

// moments returns what gives each feature mean 0 and variance 1. One that hardly varies has the scale 0.
func moments(examples []example) (mean, scale [mostFeatures]float32) {
	var sums, squares [mostFeatures]float64
	count := 0.0
	var rows kernel.Matrix
	for _, e := range examples {
		e.unpack(&rows)
		for i := 0; i < rows.Rows; i += 3 {
			count++
			for f, x := range rows.Row(i) {
				sums[f] += float64(x)
				squares[f] += float64(x) * float64(x)
			}
		}
	}
	for f := range mean {
		mean[f] = float32(sums[f] / count)
		variance := squares[f]/count - sums[f]*sums[f]/(count*count)
		if variance > 1e-6 {
			scale[f] = float32(1 / math.Sqrt(max(variance, 0.01)))
		}
	}
	mean[featureOne], scale[featureOne] = 0, 1
	return mean, scale
}

type trainer struct {
	ranker, gradient, momentum, variance *Ranker

	scores       []float32
	random       *rand.Rand
	decay, noise float32
	mean, scale  [mostFeatures]float32
	rows, work   kernel.Matrix
}

// newTrainer starts from the default ranker, with random units that add nothing yet.
func newTrainer(mean, scale [mostFeatures]float32, width int, random *rand.Rand) *trainer {
	zero := func() *Ranker { return &Ranker{hidden: kernel.NewMatrix(width, units)} }
	t := &trainer{ranker: zero(), gradient: zero(), momentum: zero(), variance: zero(), mean: mean, scale: scale, random: random}
	t.ranker.output = defaultRanker.output
	for f := range width {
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
	width := e.width()
	t.rows.Reset(len(e.offsets), width)
	mean := t.mean
	for f := featureOwnerDegree; f < featureOne; f++ {
		if f != featureAge && f != featureAgeSpread {
			mean[f] += t.noise * float32(t.random.NormFloat64()) * inverse(t.scale[f])
		}
	}
	for i := range e.offsets {
		row, packed, mean, scale := t.rows.Row(i)[:width], e.rows[i*width:][:width], mean[:width], t.scale[:width]
		for f := range row {
			row[f] = (kernel.FromBFloat16(packed[f]) - mean[f]) * scale[f]
		}
	}
	t.scores = e.shares(t.ranker.score(t.scores[:0], t.rows, &t.work))
	for i := range t.scores {
		t.scores[i] = e.worth * (t.scores[i]*float32(e.found) - float32(oneIf(i < e.found)))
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
	kernel.MulAddT(t.gradient.hidden, t.rows, t.work)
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
			weights[i] -= rate * (unbiasMomentum*momentum[i]/(sqrt(unbiasVariance*variance[i])+1e-6) + t.decay*weights[i])
		}
		clear(gradient)
	}
	update(t.ranker.hidden.Data, t.gradient.hidden.Data, t.momentum.hidden.Data, t.variance.hidden.Data)
	update(t.ranker.output[1:], t.gradient.output[1:], t.momentum.output[1:], t.variance.output[1:])
}
