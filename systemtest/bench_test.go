package systemtest

import (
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
	b.Run("every-node", func(b *testing.B) { ackToMeta(b, false, 0) })
	b.Run("every-node-rested", func(b *testing.B) { ackToMeta(b, false, 500*time.Millisecond) })
	b.Run("subset", func(b *testing.B) { ackToMeta(b, true, 0) })
}

func ackToMeta(b *testing.B, subset bool, rest time.Duration) {
	const streamed = 40000
	s, events := newCase(b, "mathoverflow", "false")
	s.Settings["WINDOW_EVENTS"] = "1000"
	if !subset {
		delete(s.Settings, "SUBSET_FILE")
	}
	s.Send(events[:len(events)-streamed]...)
	m := s.start(nil)
	s.Await()
	awaitIdle(m)
	s.timeWindows(b, events[len(events)-streamed:], rest)
}

// timeWindows sends each window of 1,000 events once the last is published and the rest is over. It also counts the
// tracked ends of their edges that have a new vector by then.
func (s *system) timeWindows(b *testing.B, events []event.Event, rest time.Duration) {
	var times []time.Duration
	var touched, fresh float64
	for events := range slices.Chunk(events, 1000) {
		time.Sleep(rest)
		ids := testbed.Play(events).Nodes()
		old := s.rawVectors(ids)
		s.Send(events...)
		times = append(times, s.awaitClosely())
		for i, vector := range s.rawVectors(ids) {
			if vector != "" {
				touched++
			}
			if vector != old[i] {
				fresh++
			}
		}
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-2].Seconds()/times[len(times)/2].Seconds(), "second-slowest/median")
	b.ReportMetric(100*fresh/touched, "%-of-touched-fresh")
}

// rawVectors returns the bytes of each id's vector, or nothing.
func (s *system) rawVectors(ids []string) (vectors []string) {
	pipe := s.Redis.Pipeline()
	for _, id := range ids {
		pipe.HGet(s.t.Context(), s.Key("vec:"+id), "vector")
	}
	answers, _ := pipe.Exec(s.t.Context()) // a new node has none yet
	for _, answer := range answers {
		vectors = append(vectors, answer.(interface{ Val() string }).Val())
	}
	return vectors
}

// BenchmarkBacklog times a member from its start to the meta hash, with cnr's 2.2M events waiting.
func BenchmarkBacklog(b *testing.B) {
	b.Run("json", func(b *testing.B) {
		eachRelease(b, func(b *testing.B, binary string) time.Duration { return benchmarkBacklog(b, binary, "json", "") })
	})
	b.Run("where", func(b *testing.B) { benchmarkBacklog(b, binary, "json", `value.src != "bot" && !has(value.resolved)`) })
	b.Run("avro", func(b *testing.B) { benchmarkBacklog(b, binary, "avro", "") })
}

func benchmarkBacklog(b *testing.B, binary, format, where string) time.Duration {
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
	return fastest(b, func() process {
		m := s.startBinary(binary, settings{"RECOMMEND_K": "0", "WHERE": where})
		p := process{took: s.awaitClosely(), peak: m.peakMegabytes()}
		m.stop()
		testbed.Must(b, s.Redis.FlushAll(b.Context()).Err())
		testbed.Must(b, s.Kafka.DeleteTopic(s.Topic("embeddings")))
		return p
	}).took
}

// BenchmarkIdle measures the share of one core that a leader uses while no event comes, and then a window of one event.
func BenchmarkIdle(b *testing.B) {
	const quiet, singles = 10 * time.Second, 50
	s, events := newCase(b, "mathoverflow", "false")
	s.Send(events[:len(events)-singles]...)
	m := s.start(settings{"WINDOW_EVENTS": "1"})
	s.Await()
	awaitIdle(m)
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
