package systemtest

import (
	"slices"
	"testing"
	"time"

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
	for _, split := range []struct{ name, directed string }{{"gowalla", "true"}, {"mathoverflow", "false"}} {
		b.Run(split.name, func(b *testing.B) {
			folder := "lists/" + split.name
			heldOut := testbed.ReadEvents(b, folder+"/test.csv.gz")
			s, m := startWithLog(b, settings{"DIRECTED": split.directed}, nil)
			output(b, s.command(m.settings, "send", testbed.DataPath(b, folder+"/train.csv.gz")))
			b.ReportMetric(s.settledRecall(m, heldOut, 20), "recall@20")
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

// settledRecall scores the first k of the settled lists in Redis.
func (s *system) settledRecall(m *member, heldOut []event.Event, k int64) float64 {
	s.settle(m)
	return recallOf(heldOut, func(src string) []string {
		list, err := s.Redis.ZRevRange(s.t.Context(), s.Key("rec:"+src), 0, k-1).Result()
		testbed.Must(s.t, err)
		return list
	})
}

// recallOf returns the mean share of a source's inserts in heldOut that its list has, in percent.
func recallOf(heldOut []event.Event, listOf func(src string) []string) (recall float64) {
	wanted := targetsBySource(heldOut)
	for src, targets := range wanted {
		for _, id := range listOf(src) {
			if slices.Contains(targets, id) {
				recall += 100 / float64(len(targets)*len(wanted))
			}
		}
	}
	return recall
}

// targetsBySource keeps the order of the inserts.
func targetsBySource(events []event.Event) map[string][]string {
	targets := map[string][]string{}
	for _, e := range events {
		if e.Op == event.Insert {
			targets[e.Src] = append(targets[e.Src], e.Dst)
		}
	}
	return targets
}
