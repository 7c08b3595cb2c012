package publish

import (
	"iter"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

// newBenchRig has a broker that keeps nothing.
func newBenchRig(b *testing.B) *rig {
	r := rigOn(b, testbed.NewKafka(b, kfake.BlackholeProduce()), testbed.AnyRedis(b))
	r.Settings["DIM"] = "128"
	return r
}

// generated is an engine with so many random vectors, which it does not store.
type generated int

func (g generated) Targets() iter.Seq2[string, []float32] { return g.Vectors() }

func (g generated) Vectors() iter.Seq2[string, []float32] {
	return func(yield func(string, []float32) bool) {
		pool := make([]float32, 1<<16)
		for i := range pool {
			pool[i] = float32(rand.NormFloat64())
		}
		for id := range int(g) {
			if !yield(strconv.Itoa(id), pool[rand.N(len(pool)-128):][:128]) {
				return
			}
		}
	}
}

// BenchmarkWindow publishes a window that moved 3,000 vectors of 128 numbers.
func BenchmarkWindow(b *testing.B) {
	term := newBenchRig(b).claim(shard.Only)
	term.Begin(fixed{}, "space", "", window())
	windows := [2]Window{window(), window()}
	for _, w := range windows {
		for id, values := range generated(3000).Vectors() {
			w.Vectors = append(w.Vectors, vector(id, values...))
		}
	}
	for i := 0; b.Loop(); i++ {
		term.Submit(windows[i%2])
		testbed.Must(b, term.turn(b.Context(), false))
	}
}

// BenchmarkMillion takes over a million nodes, and writes their vectors and lists of 20. The first time, Redis is empty.
func BenchmarkMillion(b *testing.B) {
	const nodes = 1_000_000
	r := newBenchRig(b)
	var term *Term
	for b.Loop() {
		term = r.claim(shard.Only)
		term.Begin(generated(nodes), "space", "", window())
		items := make([]pipeline.Scored, 20)
		for id := range nodes {
			for term.Behind() || term.Busy() {
				testbed.Must(b, term.turn(b.Context(), false))
			}
			for i := range items {
				items[i] = pipeline.Scored{ID: strconv.Itoa(rand.N(nodes)), Score: rand.Float32()}
			}
			term.SubmitLists([]pipeline.List{{ID: strconv.Itoa(id), Items: items}})
		}
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	runtime.KeepAlive(term)
	b.ReportMetric(float64(stats.HeapAlloc)/1e6, "heap-MB")
	used, _ := strconv.ParseFloat(r.Redis.InfoMap(b.Context(), "memory").Item("Memory", "used_memory"), 64)
	b.ReportMetric(used/1e6, "redis-MB")
}
