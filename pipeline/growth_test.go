package pipeline_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// grow returns an engine that has built a generated graph of ten edges for each node. Its sources are spread evenly over
// the nodes, or with 0 are all of them.
func grow(b *testing.B, p testbed.Generator, sources int, more []event.Event) (*engine, time.Duration) {
	var subset []string
	for i := range sources {
		subset = append(subset, strconv.Itoa((2*i+1)*p.Nodes/(2*sources)))
	}
	if sources > 0 {
		subset = append(subset, "tracked hub")
	}
	e := newEngine(b, subset, "DIRECTED", false)
	for range p.Nodes / 10_000 {
		e.Apply(p.Edges(100_000))
	}
	e.Apply(more)
	return e, timeWindow(e, nil)
}

func timeWindow(e *engine, events []event.Event) time.Duration {
	start := time.Now()
	e.Apply(events)
	e.Step()
	return time.Since(start)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// BenchmarkGrowth times 40 windows of 1,000 events on graphs of two sizes, with every node tracked and with 3,000.
// A shared host's speed drifts during a long build, so the small graph is timed before and after.
func BenchmarkGrowth(b *testing.B) {
	generators := map[string]func(int) testbed.Generator{"power-law": testbed.NewPowerLaw, "communities": testbed.NewCommunities}
	for _, c := range []struct {
		graph          string
		nodes, sources int
	}{
		{"power-law", 100_000, 0}, {"power-law", 1_000_000, 0}, {"power-law", 100_000, 0},
		{"communities", 100_000, 0}, {"communities", 1_000_000, 0}, {"communities", 100_000, 0},
		{"power-law", 100_000, 3000}, {"power-law", 1_000_000, 3000},
	} {
		b.Run(fmt.Sprintf("%s/sources=%d/nodes=%d", c.graph, c.sources, c.nodes), func(b *testing.B) {
			for b.Loop() {
				p := generators[c.graph](c.nodes)
				e, build := grow(b, p, c.sources, nil)
				var windows time.Duration
				for range 40 {
					windows += timeWindow(e, p.Edges(1000))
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
				p := testbed.NewPowerLaw(200_000)
				e, _ := grow(b, p, 3000, spokes)
				timeWindow(e, p.Edges(1))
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
