package pipeline_test

import (
	"slices"
	"testing"
	"time"

	"example.com/treeline/pipeline"
)

// stages adds up the time of each stage, and reports it for each operation.
type stages map[string]time.Duration

func (s stages) add(u *pipeline.Update) {
	for _, stage := range u.Stats.Stages {
		s[stage.Name] += stage.Took
	}
}

func (s stages) report(b *testing.B, operations int) {
	for name, took := range s {
		b.ReportMetric(took.Seconds()*1e3/float64(operations), name+"-ms")
	}
}

func BenchmarkColdBuild(b *testing.B) {
	for _, name := range []string{"mathoverflow", "facebook", "cnr"} {
		b.Run(name, func(b *testing.B) {
			events, subset := readCase(b, name)
			took := stages{}
			for b.Loop() {
				e := newEngine(b, subset, "DIRECTED", name == "cnr")
				e.Apply(events)
				took.add(e.Step())
			}
			took.report(b, b.N)
		})
	}
}

// BenchmarkWindow streams mathoverflow's last 40,000 events in windows of 1,000.
func BenchmarkWindow(b *testing.B) {
	events, subset := readCase(b, "mathoverflow")
	initial, took := len(events)-40000, stages{}
	for b.Loop() {
		b.StopTimer()
		e := newEngine(b, subset, "DIRECTED", false)
		e.Apply(events[:initial])
		e.Step()
		b.StartTimer()
		for window := range slices.Chunk(events[initial:], 1000) {
			e.Apply(window)
			took.add(e.Step())
		}
	}
	took.report(b, 40*b.N)
}
