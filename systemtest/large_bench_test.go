package systemtest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

// largeNodes is the size of a generated graph: TREELINE_TEST_NODES, or a million.
func largeNodes(b *testing.B) int {
	nodes, err := strconv.Atoi(cmp.Or(os.Getenv("TREELINE_TEST_NODES"), "1000000"))
	testbed.Must(b, err)
	return nodes
}

// newLargeSystem starts from an undirected graph in a file, and keeps the topics on disk.
func newLargeSystem(b *testing.B, path string, window int) *system {
	s := newSystemOn(b, testbed.NewKafka(b, kfake.DataDir(b.TempDir())))
	maps.Copy(s.Settings, settings{"DIRECTED": "false", "BOOTSTRAP_FILE": path, "KAFKA_SESSION_TIMEOUT": "60s", "WINDOW_EVENTS": strconv.Itoa(window)})
	delete(s.Settings, "WINDOW_TIME")
	return s
}

const largeWindow = 10000

// startLarge returns a leader of every node, once its ranker is fitted. Its first pass of lists is then under way.
func startLarge(b *testing.B, binary, path string) (*system, *member) {
	s, start := newLargeSystem(b, path, largeWindow), time.Now()
	m := s.startBinary(binary, nil)
	for s.Meta().Int("vectors") == 0 {
		time.Sleep(100 * time.Millisecond)
		m.signal(0) // it fails if the member has exited
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(start).Seconds(), "first-meta-s")
	for m.metric("treeline_ranker_fits_total") == 0 {
		time.Sleep(100 * time.Millisecond)
	}
	return s, m
}

// BenchmarkLargeGraph sends a generated graph windows of 10,000 events, each as soon as the last is in the meta hash.
// Then it restarts the member, and times one more event.
func BenchmarkLargeGraph(b *testing.B) {
	const windows = 20
	path := testbed.NewPowerLaw(largeNodes(b)).WriteFile(b)
	eachRelease(b, func(b *testing.B, binary string) (took time.Duration) {
		for b.Loop() {
			s, m := startLarge(b, binary, path)
			stream := laterEdges(b)
			cpu := m.metric("process_cpu_seconds_total")
			for range windows {
				events, start := stream.Edges(largeWindow), time.Now()
				s.Send(events...)
				s.awaitClosely()
				took += time.Since(start)
			}
			b.ReportMetric(windows*largeWindow/took.Seconds(), "events/s")
			b.ReportMetric(1000*(m.metric("process_cpu_seconds_total")-cpu)/windows, "window-cpu-ms")
			b.ReportMetric(m.metric("treeline_memory_estimate_bytes")/1e6, "estimate-MB")
			b.ReportMetric(m.peakMegabytes(), "peak-MB")

			m.signal(syscall.SIGTERM)
			<-m.exited
			start := time.Now()
			m.start()
			s.Send(stream.Edges(1)...)
			s.awaitClosely()
			b.ReportMetric(time.Since(start).Seconds(), "restart-s")
		}
		return took
	})
}

// BenchmarkMemoryEstimate gives what a member would estimate for graphs that are too large to run here.
func BenchmarkMemoryEstimate(b *testing.B) {
	options := pipeline.OptionsOf(config.Default(), nil)
	options.Live = true
	for _, nodes := range []int{10_000_000, 100_000_000} {
		for _, shards := range []int{1, 8} {
			bytes := service.EstimateMemory(options, pipeline.Size{Nodes: nodes, Edges: 10 * nodes, Tracked: nodes, Served: nodes / shards})
			b.Logf("%d nodes, SHARDS=%d: %.0f GB", nodes, shards, float64(bytes)/1e9)
		}
	}
}

// laterEdges draws on from where the graph's file ends.
func laterEdges(b *testing.B) testbed.Generator {
	g := testbed.NewPowerLaw(largeNodes(b))
	for range 100 {
		g.Edges(g.Nodes / 10)
	}
	return g
}

// BenchmarkSteadyRate sends a generated graph events at one rate after another. It gives the time within which 99% of
// them were in the meta hash, and the share of a sample of new nodes that had a list five seconds after their edge.
func BenchmarkSteadyRate(b *testing.B) {
	path := testbed.NewPowerLaw(largeNodes(b)).WriteFile(b)
	for b.Loop() {
		s, m := startLarge(b, binary, path)
		stream := laterEdges(b)
		for _, rate := range []int{1000, 5000, 10000, 20000, 30000} {
			delay, listed := s.sendSteadily(stream, rate, 15*time.Second)
			b.Logf("%d events/s: 99%% within %.2f s, %.0f%% of active nodes listed, %.0f MB", rate, delay.Seconds(), 100*listed, m.peakMegabytes())
		}
	}
}

func (s *system) sendSteadily(stream testbed.Generator, rate int, duration time.Duration) (delay time.Duration, listed float64) {
	const tick, inTime = 100 * time.Millisecond, 5 * time.Second
	type batch struct {
		sent     time.Time
		end      int64 // the sum of the topic's offsets after it
		newcomer string
	}
	total := func(offsets map[int]int64) (sum int64) {
		for _, offset := range offsets {
			sum += offset
		}
		return sum
	}
	var batches []batch
	var delays []time.Duration
	end, count, checked := total(s.Kafka.Ends("edges")), int(duration/tick), 0
	for start := time.Now(); len(delays) < count || checked < count; time.Sleep(5 * time.Millisecond) {
		if due := start.Add(time.Duration(len(batches)) * tick); len(batches) < count && time.Now().After(due) {
			events := stream.Edges(rate * int(tick) / int(time.Second))
			newcomer := fmt.Sprint("new-", rate, "-", len(batches))
			events[0] = event.Event{Src: newcomer, Dst: events[0].Dst, Weight: 1}
			s.Send(events...)
			end += int64(len(events))
			batches = append(batches, batch{due, end, newcomer})
		}
		for reached := total(s.Meta().Offsets()["edges"]); len(delays) < len(batches) && batches[len(delays)].end <= reached; {
			delays = append(delays, time.Since(batches[len(delays)].sent))
		}
		for ; checked < len(batches) && time.Since(batches[checked].sent) > inTime; checked++ {
			listed += float64(s.Redis.Exists(s.t.Context(), s.Key("rec:"+batches[checked].newcomer)).Val()) / float64(count)
		}
	}
	slices.Sort(delays)
	return delays[len(delays)*99/100], listed
}
