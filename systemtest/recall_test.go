package systemtest

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

func TestTheListsInRedisRecallHeldOutEdges(t *testing.T) {
	for name, least := range map[string]float64{"mathoverflow": 22, "facebook": 54} {
		t.Run(name, func(t *testing.T) {
			s, events := newCase(t, name, "false")
			s.Settings["WINDOW_TIME"] = "50ms"
			m := s.start(nil)
			for events := range slices.Chunk(events, 10000) {
				s.Send(events...)
				s.Await()
			}
			recall := s.settledRecall(m, testbed.ReadPairs(t, "cases/"+name+"/pairs.txt.gz"), 20)
			if t.Logf("recall@20: %.1f", recall); recall < least {
				t.Errorf("want %.1f", least)
			}
			m.stop()
		})
	}
}

// BenchmarkListsInRedis sends a file over several partitions to a service that runs under the default settings.
func BenchmarkListsInRedis(b *testing.B) {
	for _, split := range []struct{ folder, train, directed string }{
		{"lists/gowalla", "train.csv.gz", "true"},
		{"lists/mathoverflow", "train.csv.gz", "false"},
		{"cases/mathoverflow", "edges.txt.gz", "false"},
		{"cases/facebook", "edges.txt.gz", "false"},
	} {
		b.Run(split.folder, func(b *testing.B) {
			var heldOut []event.Event
			if filepath.Dir(split.folder) == "lists" {
				heldOut = testbed.ReadEvents(b, split.folder+"/test.csv.gz")
			} else {
				heldOut = testbed.ReadPairs(b, split.folder+"/pairs.txt.gz")
			}
			s := newSystem(b)
			s.Settings["DIRECTED"] = split.directed
			delete(s.Settings, "WINDOW_TIME")
			delete(s.Settings, "KAFKA_SESSION_TIMEOUT")
			m := s.start(nil)
			s.Await()
			output(b, s.command(nil, "send", testbed.DataPath(b, split.folder+"/"+split.train)))
			b.ReportMetric(s.settledRecall(m, heldOut, 20), "recall@20")
			b.ReportMetric(m.metric("treeline_ranker_fits_total"), "fits")
			b.ReportMetric(m.metric("process_cpu_seconds_total"), "cpu-s")
			m.stop()
		})
	}
}

// settle waits until no list has been due for two seconds.
func (s *system) settle(m *member) {
	s.Await()
	for idle := 0; idle < 10; idle++ {
		time.Sleep(200 * time.Millisecond)
		if m.metric("treeline_lists_backlog") > 0 {
			idle = 0
		}
	}
}

// settledRecall scores the first k of the settled lists in Redis on the inserts of heldOut.
func (s *system) settledRecall(m *member, heldOut []event.Event, k int64) (recall float64) {
	s.settle(m)
	wanted, lists, pipe := map[string][]string{}, map[string]*redis.StringSliceCmd{}, s.Redis.Pipeline()
	for _, e := range heldOut {
		if e.Op == event.Insert {
			wanted[e.Src] = append(wanted[e.Src], e.Dst)
		}
	}
	for src := range wanted {
		lists[src] = pipe.ZRevRange(s.t.Context(), s.Key("rec:"+src), 0, k-1)
	}
	_, err := pipe.Exec(s.t.Context())
	testbed.Must(s.t, err)
	for src, list := range lists {
		for _, id := range list.Val() {
			if slices.Contains(wanted[src], id) {
				recall += 100 / float64(len(wanted[src])*len(wanted))
			}
		}
	}
	return recall
}
