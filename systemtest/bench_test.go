package systemtest

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// newCase is a system with default settings for one of the real graphs.
func newCase(b testing.TB, name, directed string) (*system, []event.Event) {
	if dataDir == "" {
		b.Skip("TREELINE_TEST_DATA is not set")
	}
	s := newSystemOn(b, testbed.NewKafka(b))
	s.Settings["DIRECTED"], s.Settings["SUBSET_FILE"] = directed, filepath.Join(dataDir, "cases", name, "subset.txt")
	delete(s.Settings, "WINDOW_TIME")
	delete(s.Settings, "KAFKA_SESSION_TIMEOUT")
	return s, testbed.ReadEvents(b, filepath.Join("cases", name, "edges.txt.gz"))
}

// awaitClosely is Await, to the millisecond. It returns how long it took.
func (s *system) awaitClosely() time.Duration {
	start, ends := time.Now(), s.Kafka.Ends("edges")
	for ; time.Since(start) < testbed.Patience; time.Sleep(max(time.Millisecond, time.Since(start)/100)) {
		offsets, reached := testbed.Meta{"offsets": s.Redis.HGet(s.t.Context(), s.Key("meta"), "offsets").Val()}.Offsets(), true
		for partition, end := range ends {
			reached = reached && offsets["edges"][partition] == end
		}
		if reached {
			return time.Since(start)
		}
	}
	s.t.Fatal("the meta hash did not reach the ends")
	return 0
}

// BenchmarkAckToMeta sends mathoverflow's last 40,000 events in windows of 1,000, and times each from the broker's
// acknowledgement to the meta hash. Lists are on. With no rest between windows, the sweep, the lists and new bases
// compete with them for the processor.
func BenchmarkAckToMeta(b *testing.B) {
	for _, tracked := range []string{"every-node", "subset"} {
		for _, rest := range []time.Duration{0, 500 * time.Millisecond} {
			b.Run(fmt.Sprint(tracked, "/rest=", rest), func(b *testing.B) {
				eachRelease(b, func(b *testing.B, binary string) (median time.Duration) {
					for b.Loop() {
						median = ackToMeta(b, binary, tracked == "subset", rest)
					}
					return median
				})
			})
		}
	}
}

func ackToMeta(b *testing.B, binary string, subset bool, rest time.Duration) (median time.Duration) {
	const streamed = 40000
	s, events := newCase(b, "mathoverflow", "false")
	s.Settings["WINDOW_EVENTS"] = "1000"
	if !subset {
		delete(s.Settings, "SUBSET_FILE")
	}
	s.Send(events[:len(events)-streamed]...)
	m := s.startBinary(binary, nil)
	defer m.stop()
	s.Await()
	awaitIdle([]*member{m}, "treeline_ready")
	return s.timeWindows(b, events[len(events)-streamed:], rest)
}

// timeWindows sends each window of 1,000 events once the last is published and the rest is over, and returns the
// median time. It also counts the tracked ends of their edges that have a new vector by then.
func (s *system) timeWindows(b *testing.B, events []event.Event, rest time.Duration) (median time.Duration) {
	var times []time.Duration
	var touched, fresh float64
	for events := range slices.Chunk(events, 1000) {
		time.Sleep(rest)
		ids := testbed.Play(events).Nodes()
		old := s.rawVectors(ids)
		s.Send(events...)
		times = append(times, s.awaitClosely().Round(100*time.Microsecond))
		for i, vector := range s.rawVectors(ids) {
			if vector != "" {
				touched++
			}
			if vector != old[i] {
				fresh++
			}
		}
	}
	b.Log(times)
	slices.Sort(times)
	median = times[len(times)/2]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median.Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-2].Seconds()/median.Seconds(), "second-slowest/median")
	b.ReportMetric(100*fresh/touched, "%-of-touched-fresh")
	return median
}

// BenchmarkBacklog times a member from its start to the meta hash, with cnr's 2.2M events waiting in each format.
func BenchmarkBacklog(b *testing.B) {
	for _, format := range testbed.Formats {
		b.Run(format, func(b *testing.B) {
			eachRelease(b, func(b *testing.B, binary string) time.Duration { return benchmarkBacklog(b, binary, format, "") })
		})
	}
	b.Run("where", func(b *testing.B) { benchmarkBacklog(b, binary, "json", `value.src != "bot" && !has(value.resolved)`) })
}

func benchmarkBacklog(b *testing.B, binary, format, where string) (mean time.Duration) {
	s, events := newCase(b, "cnr", "true")
	registry := testbed.NewRegistry(b)
	if format != "json" {
		s.Settings["SCHEMA_REGISTRY_URL"] = registry.URL
	}
	encode := registry.Encoder(b, format)
	for events := range slices.Chunk(events, 100000) {
		s.SendEncoded(encode, events...)
	}
	runtime.GC() // or this process would compete with the member
	var took time.Duration
	for b.Loop() {
		m := s.startBinary(binary, settings{"RECOMMEND_K": "0", "WHERE": where})
		took += s.awaitClosely()
		m.stop()
		testbed.Must(b, s.Redis.FlushAll(b.Context()).Err())
		testbed.Must(b, s.Kafka.DeleteTopic(s.Topic("embeddings")))
	}
	b.ReportMetric(0, "ns/op")
	mean = took / time.Duration(b.N)
	b.ReportMetric(mean.Seconds(), "seconds")
	return mean
}

// BenchmarkIdle measures the share of one core that a leader uses while no event comes, and then a window of one event.
func BenchmarkIdle(b *testing.B) {
	const quiet, singles = 20 * time.Second, 50
	s, events := newCase(b, "mathoverflow", "false")
	s.Send(events[:len(events)-singles]...)
	m := s.start(settings{"WINDOW_EVENTS": "1"})
	s.Await()
	time.Sleep(5 * time.Second) // for the lists and the first checkpoint
	before := m.metric("process_cpu_seconds_total")
	for b.Loop() {
		time.Sleep(quiet)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(m.metric("process_cpu_seconds_total")-before)/b.Elapsed().Seconds(), "%-of-a-core")
	var times []time.Duration
	for _, e := range events[len(events)-singles:] {
		s.Send(e)
		times = append(times, s.awaitClosely())
	}
	slices.Sort(times)
	b.ReportMetric(times[singles/2].Seconds()*1000, "one-event-median-ms")
}
