package recommend

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/internal/compute/pool"
)

func TestTheRankerLearnsWhatComesNext(t *testing.T) {
	log := shop(3200, true)
	fitted, plain := newRig(true, Options{Length: 10}), newRig(true, Options{Length: 10})
	plain.lists.SetFitting(false)
	got, base := fitted.load(log[:3000]).recall(log[3000:]), plain.load(log[:3000]).recall(log[3000:])
	if t.Logf("recall %.2f, and by default %.2f", got, base); got < 0.6 || got < base+0.2 {
		t.Fail()
	}
	for id, list := range fitted.read {
		if len(list) != 10 || slices.ContainsFunc(list, func(other string) bool { return !strings.HasPrefix(other, "item") }) {
			t.Fatalf("the list of %s is %v", id, list)
		}
	}
}

func TestASortedDumpDoesAsWellAsAShuffledOne(t *testing.T) {
	log := shop(3000, false)
	held, shuffled := log[2400:], log[:2400]
	want := newRig(true, Options{Length: 10}).load(shuffled)
	if isSorted(want.graph.View, want.lists.view.stats.clock) {
		t.Error("a stream is taken for a sorted dump")
	}
	for end := range 2 {
		sorted := slices.Clone(shuffled)
		slices.SortFunc(sorted, func(a, b [2]string) int { return strings.Compare(a[end], b[end]) })
		got := newRig(end == 0, Options{Length: 10}).load(sorted)
		if !isSorted(got.graph.View, got.lists.view.stats.clock) || got.recall(held) < want.recall(held)-0.04 {
			t.Errorf("sorted by column %d, recall is %.2f, and shuffled %.2f", end, got.recall(held), want.recall(held))
		}
	}
}

func TestAGraphThatTeachesNothingKeepsTheDefault(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 1)), newRig(true, Options{Length: 5})
	for range 1500 {
		r.link(name("user", random.IntN(250)), name("item", random.IntN(80)))
	}
	r.load(nil)
	if ranker := r.lists.Ranker(); ranker == nil || !slices.Equal(ranker.hidden.Data, defaultRanker.hidden.Data) {
		t.Error("the ranker was fitted to noise, or not tried")
	}
}

func TestARankerIsKeptAndFitsAreRare(t *testing.T) {
	log := shop(2000, true)
	first := newRig(true, Options{Length: 5, Workers: pool.New(1)}).load(log[:1500])
	data := first.lists.Ranker().Bytes()
	ranker, err := ParseRanker(data)
	if err != nil || !bytes.Equal(ranker.Bytes(), data) {
		t.Fatalf("the ranker changed on its way: %v", err)
	}
	second := newRig(true, Options{Length: 5, Workers: pool.New(3)})
	second.lists.SetRanker(ranker)
	second.load(log[:1500])
	for id, list := range first.read {
		if !slices.Equal(second.read[id], list) {
			t.Fatalf("the lists of %s are %v and %v", id, list, second.read[id])
		}
	}
	if fits := second.load(log[1500:1600]).lists.Stats().Fits; fits != 0 {
		t.Errorf("%d fits after a small change", fits)
	}
	if fits := second.load(log[1600:]).lists.Stats().Fits; fits != 1 {
		t.Errorf("%d fits after a large change", fits)
	}
	for _, bad := range [][]byte{nil, data[1:], append(slices.Clone(data), 0), append(slices.Clone(data[:len(data)-4]), 0xff, 0xff, 0xff, 0xff)} {
		if _, err := ParseRanker(bad); err == nil {
			t.Errorf("%d damaged bytes were taken for a ranker", len(bad))
		}
	}
}

func TestTheGradientMatchesFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	e := example{rows: make([]uint16, 9*features), offsets: []float32{0, 0, 0, 1, 2, 0, 0.5, 0, 0}, found: 2, worth: 0.5}
	for i := range e.rows {
		e.rows[i] = uint16(math.Float32bits(float32(random.NormFloat64())/2) >> 16)
	}
	trainer := newTrainer([mostFeatures]float32{}, [mostFeatures]float32(slices.Repeat([]float32{1}, mostFeatures)), features, random)
	r := trainer.ranker
	for j := 1; j < units; j++ {
		r.output[j] = float32(random.NormFloat64()) / 4
	}
	trainer.accumulate(&e)
	check := func(weights, gradient []float32) {
		const step = 1e-3
		for i := 0; i < len(weights); i += 7 {
			weights[i] += step
			above := r.gain([]example{e})
			weights[i] -= 2 * step
			below := r.gain([]example{e})
			weights[i] += step
			if want := (below - above) / (2 * step); math.Abs(want-float64(gradient[i])) > 5e-3 {
				t.Errorf("weight %d has the slope %g, want %g", i, gradient[i], want)
			}
		}
	}
	check(r.hidden.Data, trainer.gradient.hidden.Data)
	check(r.output[1:], trainer.gradient.output[1:])
}
