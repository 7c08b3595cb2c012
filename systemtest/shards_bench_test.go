package systemtest

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/offline/oracle"
	"example.com/treeline/internal/testbed"
)

func (s *system) startShards(count int) []*member {
	s.Settings["SHARDS"] = strconv.Itoa(count)
	members := make([]*member, count)
	for i := range members {
		members[i] = s.start(nil)
	}
	// A large graph takes longer than a test would wait.
	for slices.ContainsFunc(members, func(m *member) bool {
		page, _ := m.get("/metrics")
		return !strings.Contains(page, "\ntreeline_ready 1\n") || !strings.Contains(page, "\ntreeline_shards 1\n")
	}) {
		time.Sleep(time.Second)
		for _, m := range members {
			m.signal(0) // it fails if the member has exited
		}
	}
	return awaitShared(count, members...)
}

// awaitIdle waits until the members use no processor time, so the sweep and the lists have ended,
// and returns each member's value of a metric.
func awaitIdle(members []*member, metric string) []float64 {
	read := func(name string) (values []float64) {
		for _, m := range members {
			values = append(values, m.metric(name))
		}
		return values
	}
	for {
		before := read("process_cpu_seconds_total")
		time.Sleep(2 * time.Second)
		idle := true
		for i, seconds := range read("process_cpu_seconds_total") {
			idle = idle && seconds-before[i] < 0.1
		}
		if idle {
			return read(metric)
		}
	}
}

// peakMegabytes is 0 but on Linux.
func (m *member) peakMegabytes() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6
}

func since(before, after []float64) (differences []float64, sum float64) {
	for i := range after {
		differences = append(differences, after[i]-before[i])
		sum += differences[i]
	}
	return differences, sum
}

// BenchmarkShards gives each member's processor time for a stream that adds 1% to a generated graph, in ten windows,
// until the sweep and the lists have ended. Every node is tracked.
func BenchmarkShards(b *testing.B) {
	g := testbed.NewCommunities(largeNodes(b))
	path, events := g.WriteFile(b), g.Edges(g.Nodes/10)

	var single float64
	for _, count := range []int{1, 2, 4, 8} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				s := newLargeSystem(b, path, len(events)/10)
				members := s.startShards(count)
				before := awaitIdle(members, "process_cpu_seconds_total")
				for window := range slices.Chunk(events, len(events)/10) {
					s.Send(window...)
				}
				s.Await()
				seconds, _ := since(before, awaitIdle(members, "process_cpu_seconds_total"))
				b.Logf("processor seconds of each member, the leader first: %.1f", seconds)
				busiest := slices.Max(seconds)
				if count == 1 {
					single = busiest
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(busiest, "busiest-seconds")
				b.ReportMetric(members[0].peakMegabytes(), "leader-peak-MB")
				if single > 0 {
					b.ReportMetric(100*busiest/single, "%-of-one")
				}
			}
		})
	}
}

// BenchmarkStreamedQuality streams Facebook's last 40,000 events in windows of 1,000, with every node tracked. It then
// stops all members but one, to compare the vectors that two members make of one node. If TREELINE_TEST_OUT names
// a folder, the streamed vectors are left there as word2vec text, with their space, for a classifier to score.
func BenchmarkStreamedQuality(b *testing.B) {
	const streamed, window = 40000, 1000
	for _, count := range []int{1, 3} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				s, events := newCase(b, "facebook", "false")
				subset, err := os.ReadFile(s.Settings["SUBSET_FILE"])
				testbed.Must(b, err)
				delete(s.Settings, "SUBSET_FILE")
				s.Settings["WINDOW_EVENTS"], s.Settings["RECOMMEND_K"] = strconv.Itoa(window), "0"
				s.Send(events[:len(events)-streamed]...)
				members := s.startShards(count)
				before := awaitIdle(members, "treeline_vectors_written_total")
				s.timeWindows(b, events[len(events)-streamed:], 0)
				written, all := since(before, awaitIdle(members, "treeline_vectors_written_total"))
				vectors := s.Values()
				s.saveResults(fmt.Sprint("facebook-", count), vectors)
				b.ReportMetric(100*slices.Max(written)/all, "%-of-writes-by-busiest")
				b.ReportMetric(agreement(vectors, events, strings.Fields(string(subset))), "agreement")

				survivor := members[count-1]
				for _, m := range members[:max(1, count-1)] {
					m.stop()
				}
				if count == 1 {
					survivor.start()
				}
				survivor.awaitPage("/readyz", "ready: leader")
				awaitIdle([]*member{survivor}, "treeline_ready")
				b.ReportMetric(testbed.MeanCosine(vectors, s.Values()), "cosine-after-takeover")
			}
		})
	}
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

// agreement compares the subset's vectors with a rebuild of that subset.
func agreement(vectors map[string][]float32, events []event.Event, subset []string) float64 {
	var edges []oracle.Edge
	for _, e := range events {
		edges = append(edges, oracle.Edge{Src: e.Src, Dst: e.Dst, Weight: e.Weight})
	}
	ofSubset := map[string][]float32{}
	for _, id := range subset {
		ofSubset[id] = vectors[id]
	}
	return oracle.Agreement(ofSubset, oracle.Rebuild(edges, subset, oracle.Defaults(false)))
}

func (s *system) saveResults(name string, vectors map[string][]float32) {
	b, folder := s.t, os.Getenv("TREELINE_TEST_OUT")
	if folder == "" {
		return
	}
	output(b, s.command(nil, "space", "--out", filepath.Join(folder, name+".space")))
	file, err := os.Create(filepath.Join(folder, name+".txt"))
	testbed.Must(b, err)
	lines := bufio.NewWriter(file)
	fmt.Fprintln(lines, len(vectors), config.Default().Dim)
	for id, vector := range vectors {
		fmt.Fprintln(lines, id, strings.Trim(fmt.Sprint(vector), "[]"))
	}
	testbed.Must(b, cmp.Or(lines.Flush(), file.Close()))
}
