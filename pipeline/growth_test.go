package pipeline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/pipeline"
)

// powerLaw draws the edges of an undirected graph with a mean degree of 20, whose degrees fall off with exponent 2.5.
type powerLaw struct {
	rng   *rand.Rand
	nodes int
}

func (p powerLaw) node() string {
	return strconv.Itoa(int(float64(p.nodes) * math.Pow(p.rng.Float64(), 3)))
}

func (p powerLaw) edges(count int) []event.Event {
	events := make([]event.Event, count)
	for i := range events {
		events[i] = event.Event{Src: p.node(), Dst: p.node(), Weight: 1}
	}
	return events
}

// grow returns an engine that has built a graph of that many edges, with sources spread evenly over its nodes.
func grow(b *testing.B, edges, sources int, more []event.Event) (*pipeline.Engine, powerLaw, time.Duration) {
	p := powerLaw{rand.New(rand.NewPCG(1, 12)), edges / 10}
	subset := []string{"tracked hub"}
	for i := range sources {
		subset = append(subset, strconv.Itoa((2*i+1)*p.nodes/(2*sources)))
	}
	e := newEngine(b, subset, "DIRECTED", false)
	for range edges / 100_000 {
		e.Apply(p.edges(100_000))
	}
	e.Apply(more)
	return e, p, timeWindow(e, nil)
}

func timeWindow(e *pipeline.Engine, events []event.Event) time.Duration {
	start := time.Now()
	e.Apply(events)
	e.Step()
	return time.Since(start)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// BenchmarkGrowth times 40 windows of 1,000 events on larger graphs and with more sources.
func BenchmarkGrowth(b *testing.B) {
	for _, c := range []struct{ edges, sources int }{{2_000_000, 3000}, {20_000_000, 3000}, {2_000_000, 30000}} {
		b.Run(fmt.Sprintf("edges=%d/sources=%d", c.edges, c.sources), func(b *testing.B) {
			for b.Loop() {
				e, p, build := grow(b, c.edges, c.sources, nil)
				var windows time.Duration
				for range 40 {
					windows += timeWindow(e, p.edges(1000))
				}
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(milliseconds(build), "build-ms")
				b.ReportMetric(milliseconds(windows/40), "window-ms")
				b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-MB")
				b.ReportMetric(float64(e.Step().Stats.Entries)/1e6, "M-entries")
			}
		})
	}
}

// BenchmarkHub times 200 windows of one event at a node with a million edges.
func BenchmarkHub(b *testing.B) {
	for _, hub := range []string{"hub", "tracked hub"} {
		b.Run(hub, func(b *testing.B) {
			spokes := make([]event.Event, 1_000_000)
			for i := range spokes {
				spokes[i] = event.Event{Src: hub, Dst: strconv.Itoa(i), Weight: 1}
			}
			for b.Loop() {
				e, p, _ := grow(b, 2_000_000, 3000, spokes)
				timeWindow(e, p.edges(1))
				var total, worst time.Duration
				for i := range 200 {
					spoke := spokes[i/2*9973]
					spoke.Op = []event.Op{event.Delete, event.Insert}[i%2]
					took := timeWindow(e, []event.Event{spoke})
					total, worst = total+took, max(worst, took)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(milliseconds(total/200), "mean-ms")
				b.ReportMetric(milliseconds(worst), "worst-ms")
			}
		})
	}
}
