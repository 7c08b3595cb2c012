package systemtest

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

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
// and returns the seconds that each has used.
func awaitIdle(members ...*member) []float64 {
	read := func() (seconds []float64) {
		for _, m := range members {
			seconds = append(seconds, m.metric("process_cpu_seconds_total"))
		}
		return seconds
	}
	for {
		before := read()
		time.Sleep(2 * time.Second)
		if after := read(); mostGained(before, after) < 0.1 {
			return after
		}
	}
}

func mostGained(before, after []float64) float64 { return floats.Distance(before, after, math.Inf(1)) }

// peakMegabytes is 0 but on Linux.
func (m *member) peakMegabytes() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6
}

// BenchmarkShards gives the busiest member's processor time for a stream that adds 1% to a generated graph, in ten windows,
// until the sweep and the lists have ended. That renews every list, so the graph is a twentieth of the large ones.
func BenchmarkShards(b *testing.B) {
	g := testbed.NewCommunities(largeNodes(b) / 20)
	path, events := g.WriteFile(b), g.Edges(g.Nodes/10)
	for _, count := range []int{1, 4} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			s := newLargeSystem(b, path, len(events)/10)
			members := s.startShards(count)
			before := awaitIdle(members...)
			for window := range slices.Chunk(events, len(events)/10) {
				s.Send(window...)
			}
			s.Await()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(mostGained(before, awaitIdle(members...)), "busiest-cpu-s")
			b.ReportMetric(members[0].peakMegabytes(), "leader-peak-MB")
			used, err := strconv.ParseFloat(s.Redis.InfoMap(b.Context(), "memory").Item("Memory", "used_memory"), 64)
			testbed.Must(b, err)
			b.ReportMetric(used/float64(g.Nodes), "redis-B/node")
		})
	}
}
