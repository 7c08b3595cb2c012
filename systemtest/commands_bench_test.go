package systemtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"example.com/treeline/internal/testbed"
)

// history is a month of directed events with weights and kinds, and rows to backfill from all over it.
type history struct {
	events, nodesAt, pairsAt string
	src, dst                 string // of the last event
}

// historySettings have a third of a history's edges expire.
var historySettings = settings{"DIRECTED": "true", "ACTIONS": "view:1,like:2,buy:5", "REPEATS": "sum", "EDGE_TTL": "480h"}

func writeHistory(b *testing.B, nodes int) (h history) {
	const month, rows = 30 * 24 * 3600, 10000
	edges, random := testbed.NewCommunities(nodes).Edges(10*nodes), rand.New(rand.NewPCG(1, 2))
	events, nodesAt, pairsAt := []string{"src,dst,op,weight,ts"}, []string{"id,ts"}, []string{"src,dst,ts"}
	for i, e := range edges {
		at, kind := 1_700_000_000+i*month/len(edges), [...]string{"view", "like", "buy"}[random.IntN(3)]
		h.src, h.dst = "n"+e.Src, "n"+e.Dst
		events = append(events, fmt.Sprintf("%s,%s,%s,%d,%d", h.src, h.dst, kind, 1+random.IntN(5), at))
		if random.IntN(len(edges)) < rows {
			nodesAt, pairsAt = append(nodesAt, fmt.Sprint(h.src, ",", at)), append(pairsAt, fmt.Sprint(h.src, ",", h.dst, ",", at))
		}
	}
	h.events, h.nodesAt, h.pairsAt = testbed.WriteFile(b, events...), testbed.WriteFile(b, nodesAt...), testbed.WriteFile(b, pairsAt...)
	return h
}

// BenchmarkCommands times each command once, under each method where that matters, on a small history and a large one.
func BenchmarkCommands(b *testing.B) {
	for _, nodes := range []int{5000, largeNodes(b) / 10} {
		b.Run(fmt.Sprint("events=", 10*nodes), func(b *testing.B) {
			h, s, folder := writeHistory(b, nodes), newSystem(b), b.TempDir()
			maps.Copy(s.Settings, historySettings)
			run := func(name string, own settings, args ...string) {
				b.ReportMetric(timeProcess(b, s.command(own, args...)).took.Seconds(), name+"-s")
			}
			for b.Loop() {
				run("send", nil, "send", h.events)
				run("check", settings{"STATE_DIR": folder}, "check")
				run("eval", nil, "eval", h.events)
				for _, method := range []string{"tree", "nrp"} {
					own := settings{"METHOD": method}
					run("embed-"+method, own, "embed", h.events, "--out", filepath.Join(folder, "vectors.npy"))
					run("backfill-"+method, own, "backfill", h.events, "--at", h.nodesAt, "--out", filepath.Join(folder, "rows.parquet"))
				}
				run("backfill-pairs", nil, "backfill", h.events, "--at", h.pairsAt, "--out", filepath.Join(folder, "pairs.parquet"))

				nrp := s.start(settings{"METHOD": "nrp", "NAME": "other"})
				start := time.Now()
				for s.Redis.HGet(b.Context(), "other:meta", "offsets").Val() == "" {
					time.Sleep(10 * time.Millisecond)
					nrp.signal(0) // it fails if the member has exited
				}
				b.ReportMetric(time.Since(start).Seconds(), "run-nrp-s")
				nrp.kill()

				m := s.start(nil)
				b.ReportMetric(s.awaitClosely().Seconds(), "run-tree-s")
				m.awaitPage("/readyz", "ready: leader")
				for _, args := range [][]string{
					{"get", h.src}, {"similar", h.src}, {"recommend", h.src}, {"pair", h.src, h.dst, "--api", "http://" + m.settings["HTTP_ADDR"]},
					{"space", "--out", filepath.Join(folder, "saved.space")}, {"dead-letters"}, {"hide", h.dst}, {"track", h.src},
				} {
					run(args[0], nil, args...)
				}
				m.stop()
				run("export", m.settings, "export", "--out", filepath.Join(folder, "graph.jsonl.gz"))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
