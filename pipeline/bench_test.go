package pipeline_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/offline/chart"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/internal/testbed"
)

// streamed is the number of mathoverflow's last events that come in windows.
const streamed = 40000

// replay builds an engine from all but the last events, and times up to limit windows of those.
func replay(b *testing.B, events []event.Event, subset []string, size, limit int, settings ...any) (e *engine, mean time.Duration) {
	e = newEngine(b, subset, append(settings, "DIRECTED", false)...)
	timeWindow(e, events[:len(events)-streamed])
	windows := slices.Collect(slices.Chunk(events[len(events)-streamed:], size))
	windows = windows[:min(limit, len(windows))]
	for _, window := range windows {
		mean += timeWindow(e, window) / time.Duration(len(windows))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(mean), "window-ms")
	return e, mean
}

// BenchmarkFactorings is the paper's comparison: the lazy update, the whole tree, and one flat randomized SVD
// in each window of 1,000 events. The flat SVD's time leaves out the push.
func BenchmarkFactorings(b *testing.B) {
	events, subset := readCase(b, "mathoverflow")
	edges, _ := surviving(events, false)
	matrix := oracle.Proximity(edges, subset, oracle.Options{Alpha: 0.5, RMax: 1e-5})
	exact, _ := matrix.Factor(128, oracle.NearExact)
	for _, c := range [][]any{{"lazy"}, {"equation-2", "DELTA", 0.65}, {"whole-tree", "DRIFT", 1e-9}} {
		b.Run(c[0].(string), func(b *testing.B) {
			for b.Loop() {
				e, _ := replay(b, events, subset, 1000, 40, append(c[1:], "LOCAL_DIM", 0, "RMAX", 1e-5)...)
				b.ReportMetric(oracle.Agreement(vectorsOf(e), exact), "agreement")
			}
		})
	}
	b.Run("flat", func(b *testing.B) {
		var vectors map[string][]float32
		for b.Loop() {
			vectors, _ = matrix.Factor(128, 2)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(milliseconds(b.Elapsed())/float64(b.N), "window-ms")
		b.ReportMetric(oracle.Agreement(vectors, exact), "agreement")
	})
}

// BenchmarkWindowSize also draws its results, if TREELINE_BENCH_PLOT names a file.
func BenchmarkWindowSize(b *testing.B) {
	events, subset := readCase(b, "mathoverflow")
	line := chart.Line{Marked: true}
	for _, size := range []int{1, 10, 100, 1000, 10000, 40000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var mean time.Duration
			for b.Loop() {
				_, mean = replay(b, events, subset, size, 10000)
			}
			line.Add(float64(size), milliseconds(mean))
		})
	}
	path := os.Getenv("TREELINE_BENCH_PLOT")
	if path == "" {
		return
	}
	var svg bytes.Buffer
	testbed.Must(b, chart.Chart{
		X:     chart.Axis{Label: "events in a window", Log: true},
		Y:     chart.Axis{Label: "mean time of a window (ms)", Log: true},
		Lines: []chart.Line{line},
	}.WriteSVG(&svg))
	testbed.Must(b, os.WriteFile(path, svg.Bytes(), 0o644))
}
