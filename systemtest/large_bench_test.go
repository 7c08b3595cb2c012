package systemtest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/internal/testbed"
)

// newLargeSystem starts from an undirected graph in a file, and keeps the topics on disk.
func newLargeSystem(b *testing.B, path string, window int) *system {
	s := newSystemOn(b, testbed.NewKafka(b, kfake.DataDir(b.TempDir())))
	maps.Copy(s.Settings, settings{"DIRECTED": "false", "BOOTSTRAP_FILE": path, "KAFKA_SESSION_TIMEOUT": "60s", "WINDOW_EVENTS": strconv.Itoa(window)})
	delete(s.Settings, "WINDOW_TIME")
	return s
}

// BenchmarkLargeGraph serves every node of a generated graph, with lists. After the first build it sends windows of
// 1,000 events, each as soon as the last is published and the sweep and the lists have done their share for it.
func BenchmarkLargeGraph(b *testing.B) {
	const windows, size = 20, 1000
	// All lists are renewed when a twentieth of the edges have changed, and a node has ten edges.
	const listsPerEvent = 2
	stages := []string{"push", "project", "sweep", "lists"}
	g := testbed.NewPowerLaw(largeNodes(b))
	path := g.WriteFile(b)
	for b.Loop() {
		s := newLargeSystem(b, path, size)
		start := time.Now()
		m := s.start(settings{"WINDOW_TIME": "1h"}) // or each wait would count as a quiet stream, and set the whole sweep going
		for s.Meta().Int("vectors") == 0 {
			time.Sleep(100 * time.Millisecond)
			m.signal(0) // it fails if the member has exited
		}
		b.ReportMetric(time.Since(start).Seconds(), "first-meta-s")
		for m.metric("treeline_ranker_fits_total") == 0 {
			time.Sleep(100 * time.Millisecond)
		}

		before := map[string]float64{}
		for _, stage := range stages {
			before[stage] = m.stageSeconds(stage)
		}
		var times []time.Duration
		start, backlog := time.Now(), m.metric("treeline_lists_backlog")
		for range windows {
			s.Send(g.Edges(size)...)
			times = append(times, s.awaitClosely())
			// The ends of the new edges get their lists on top of that. Many of them were due anyway.
			backlog = max(0, backlog-(listsPerEvent+2)*size)
			for m.metric("treeline_sweep_due_nodes") > 0 || m.metric("treeline_lists_backlog") > backlog {
				time.Sleep(20 * time.Millisecond)
			}
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(windows*size/time.Since(start).Seconds(), "events/s")
		b.ReportMetric(times[windows/2].Seconds()*1000, "median-ms")
		for _, stage := range stages {
			b.ReportMetric(1000*(m.stageSeconds(stage)-before[stage])/windows, stage+"-ms")
		}
		b.ReportMetric(awaitIdle([]*member{m}, "treeline_memory_estimate_bytes")[0]/1e6, "estimate-MB")
		b.ReportMetric(m.peakMegabytes(), "peak-MB")
	}
}

// stageSeconds is 0 for a stage that has not run.
func (m *member) stageSeconds(stage string) (seconds float64) {
	page, _ := m.get("/metrics")
	_, rest, _ := strings.Cut(page, `treeline_stage_seconds_sum{stage="`+stage+`"} `)
	_, _ = fmt.Sscan(rest, &seconds)
	return seconds
}
