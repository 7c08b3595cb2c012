package pipeline_test

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/offline/chart"
	"example.com/treeline/internal/testbed"
)

// streamed is the number of a real graph's last events that come in windows.
const streamed = 40000

func timeWindow(e *engine, events []event.Event) time.Duration {
	start := time.Now()
	e.Apply(events)
	e.Step()
	return time.Since(start)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// BenchmarkWindowSize times up to 1,000 windows of each size on mathoverflow's subset, and draws their means in the folder
// TREELINE_BENCH_PLOTS.
func BenchmarkWindowSize(b *testing.B) {
	events, subset := readCase(b, "mathoverflow")
	line := chart.Line{Marked: true}
	for _, size := range []int{1, 10, 100, 1000, 10000, 40000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			e := newEngine(b, subset, "DIRECTED", false)
			timeWindow(e, events[:len(events)-streamed])
			windows := slices.Collect(slices.Chunk(events[len(events)-streamed:], size))
			windows = windows[:min(1000, len(windows))]
			var mean time.Duration
			for _, window := range windows {
				mean += timeWindow(e, window) / time.Duration(len(windows))
			}
			report(b, map[string]float64{"window-ms": milliseconds(mean)})
			line.Add(float64(size), milliseconds(mean))
		})
	}
	var svg bytes.Buffer
	testbed.Must(b, chart.Chart{
		X:     chart.Axis{Label: "events in a window", Log: true},
		Y:     chart.Axis{Label: "mean time of a window (ms)", Log: true},
		Lines: []chart.Line{line},
	}.WriteSVG(&svg))
	folder := cmp.Or(os.Getenv("TREELINE_BENCH_PLOTS"), b.TempDir())
	testbed.Must(b, os.WriteFile(filepath.Join(folder, "window-cost.svg"), svg.Bytes(), 0o644))
}

// BenchmarkHub times 200 windows of one event at a node with a million edges, in a generated graph of which 3,000 other
// nodes are tracked.
func BenchmarkHub(b *testing.B) {
	const nodes, sources = 200_000, 3000
	subset := []string{"tracked hub"}
	for i := range sources {
		subset = append(subset, strconv.Itoa((2*i+1)*nodes/(2*sources)))
	}
	for _, hub := range []string{"hub", "tracked hub"} {
		b.Run(hub, func(b *testing.B) {
			spokes := make([]event.Event, 1_000_000)
			for i := range spokes {
				spokes[i] = event.Event{Src: hub, Dst: strconv.Itoa(i), Weight: 1}
			}
			e, p := newEngine(b, subset, "DIRECTED", false), testbed.NewPowerLaw(nodes)
			e.Apply(p.Edges(10 * nodes))
			timeWindow(e, spokes)
			timeWindow(e, p.Edges(1))
			var total, worst time.Duration
			for i := range 200 {
				spoke := spokes[i/2*9973]
				spoke.Op = []event.Op{event.Delete, event.Insert}[i%2]
				took := timeWindow(e, []event.Event{spoke})
				total, worst = total+took, max(worst, took)
			}
			report(b, map[string]float64{"mean-ms": milliseconds(total / 200), "worst-ms": milliseconds(worst)})
		})
	}
}
