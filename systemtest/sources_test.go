package systemtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/codec"
	"example.com/treeline/internal/testbed"
)

func TestDebeziumTables(t *testing.T) {
	for name, table := range map[string]struct{ key, row, before string }{
		"keyed by its ends":     {`{"follower":%[2]d,"followee":%[3]d}`, `{"follower":%[2]d,"followee":%[3]d}`, `{"follower":%[2]d,"followee":%[3]d}`},
		"with an id of its own": {`{"id":%[1]d}`, `{"id":%[1]d,"follower":%[2]d,"followee":%[3]d}`, `{"id":%[1]d,"follower":0,"followee":0}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSystem(t)
			fill := func(format string, i int) string { return fmt.Sprintf(format, i+1, 1+i%100, 1000+i/100) }
			change := func(i int, op, before, after string) *kgo.Record {
				value := fmt.Sprintf(`{"schema":{"type":"struct"},"payload":{"before":%s,"after":%s,"source":{"connector":"postgresql","ts_ms":%d},"op":%q,"ts_ms":%[3]d}}`,
					before, after, time.Now().UnixMilli(), op)
				return &kgo.Record{Topic: "edges", Partition: -1, Key: []byte(fill(table.key, i)), Value: []byte(value)}
			}
			var records []*kgo.Record
			for i := range 3000 {
				records = append(records, change(i, []string{"r", "c"}[i/1500], "null", fill(table.row, i)))
			}
			s.Kafka.Produce(records...)
			m := s.start(settings{"SRC_FIELD": "follower", "DST_FIELD": "followee", "TRACK_MATCH": "*"})
			if meta := s.Await(); meta.Int("edges") != 3000 {
				t.Fatalf("meta has %s edges", meta["edges"])
			}

			m.stop()
			s.Kafka.Truncate("edges", s.Kafka.Ends("edges")) // only the checkpoint knows the rows now
			m.start()
			for i := 0; i < 3000; i += 30 {
				deletion := change(i, "d", fill(table.before, i), "null")
				s.Kafka.Produce(deletion, &kgo.Record{Topic: "edges", Partition: -1, Key: deletion.Key})
			}
			if meta := s.Await(); meta.Int("edges") != 2900 {
				t.Errorf("meta has %s edges", meta["edges"])
			}
			s.Kafka.Read(s.Topic("dead-letters"), func(r *kgo.Record) { t.Errorf("a record became a dead letter: %s %s", r.Value, r.Headers) })
		})
	}
}

func TestPaymentsAddUpOnceAndExpire(t *testing.T) {
	t.Parallel()
	const ttl, rounds, perRound = 30 * time.Minute, 12, 500
	s, random := newSystem(t), newRandom(t)
	m := s.start(settings{"REPEATS": "sum", "EDGE_TTL": ttl.String(), "TRACK_MATCH": "*", "DIM": "16", "CHECKPOINT_INTERVAL": "50ms"})

	type total struct {
		weight float64
		last   time.Time
	}
	model, now := map[[2]string]total{}, time.Now().Add(-24*time.Hour).Truncate(time.Second)
	for round := range rounds {
		var records []*kgo.Record
		for range perRound {
			now = now.Add(time.Duration(1+random.IntN(3)) * time.Second)
			pair, amount := [2]string{"card" + strconv.Itoa(random.IntN(60)), "shop" + strconv.Itoa(random.IntN(12))}, float64(1+random.IntN(4000))/4
			maps.DeleteFunc(model, func(_ [2]string, sum total) bool { return now.Sub(sum.last) >= ttl })
			model[pair] = total{model[pair].weight + amount, now}
			records = append(records, &kgo.Record{
				Topic: "edges", Timestamp: now, Partition: -1, Key: []byte(pair[0] + pair[1]),
				Value: fmt.Appendf(nil, `{"src":%q,"dst":%q,"weight":%v}`, pair[0], pair[1], amount),
			})
		}
		s.Kafka.Produce(records...)
		if round%3 == 1 {
			s.Await()
		}
		if round%2 == 1 {
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			m.crash()
		}
	}
	s.Await()
	m.awaitPage("/readyz", "ready: leader")
	m.stop()

	got := map[[2]string]total{}
	for line := range bytes.Lines(output(t, s.command(m.settings, "export"))) {
		var edge struct {
			Src, Dst, TS string
			Weight       float64
		}
		if testbed.Must(t, json.Unmarshal(line, &edge)); edge.Src != "" {
			at, err := codec.ParseTime(edge.TS)
			testbed.Must(t, err)
			got[[2]string{edge.Src, edge.Dst}] = total{edge.Weight, time.UnixMilli(at)}
		}
	}
	same := maps.EqualFunc(got, model, func(a, b total) bool { return a.weight == b.weight && a.last.Equal(b.last) })
	if !same || s.Meta().Int("edges") != len(model) {
		t.Errorf("the export has %d edges and meta %s; the model has %d, and the weights agree: %t", len(got), s.Meta()["edges"], len(model), same)
	}
}
