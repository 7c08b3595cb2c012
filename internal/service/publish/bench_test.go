package publish

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
)

// newBenchRig has a broker that keeps nothing.
func newBenchRig(b *testing.B) *rig {
	r := rigOn(b, testbed.NewKafka(b, kfake.BlackholeProduce()), testbed.AnyRedis(b))
	r.Settings["DIM"] = "128"
	return r
}

// generated is an engine with so many random vectors, which it does not store. They differ with the shift.
type generated struct {
	fixed
	nodes, shift int
}

var numbers = func() []float32 {
	all := make([]float32, 1<<16)
	for i := range all {
		all[i] = float32(rand.NormFloat64())
	}
	return all
}()

func (g generated) IDs() iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range g.nodes {
			if !yield(strconv.Itoa(id)) {
				return
			}
		}
	}
}

func (g generated) Vectors(ids []string, _ bool) (all [][]float32) {
	for _, id := range ids {
		all = append(all, numbers[(int(integer(id))+g.shift)%(len(numbers)-128):][:128])
	}
	return all
}

// BenchmarkWindow publishes a window that changed the edges of 3,000 nodes, whose vectors have 128 numbers.
func BenchmarkWindow(b *testing.B) {
	r := newBenchRig(b)
	term, source := r.claim(shard.Only), generated{nodes: 3000}
	term.Begin("space", "", Window{Source: source})
	r.turn(term)
	report := reportProcessorTime(b, r)
	for ids := slices.Collect(source.IDs()); b.Loop(); {
		source.shift++
		term.Submit(Window{Source: source, Due: ids})
		testbed.Must(b, term.turn(b.Context(), false))
	}
	report(b.N * source.nodes)
}

// reportProcessorTime returns a function that reports the time since, for each of so many vectors. This process is also the broker.
func reportProcessorTime(b *testing.B, r *rig) func(vectors int) {
	read := func() (own, redis float64) {
		var usage syscall.Rusage
		testbed.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		for _, name := range []string{"used_cpu_user", "used_cpu_sys"} {
			seconds, _ := strconv.ParseFloat(r.Redis.InfoMap(b.Context(), "cpu").Item("CPU", name), 64)
			redis += seconds * 1e6
		}
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e3, redis
	}
	own, redis := read()
	return func(vectors int) {
		ownAfter, redisAfter := read()
		b.ReportMetric((ownAfter-own)/float64(vectors), "own-µs/vector")
		b.ReportMetric((redisAfter-redis)/float64(vectors), "redis-µs/vector")
	}
}
