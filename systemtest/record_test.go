//go:build record

package systemtest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// TestRecord is no test, and so has a build tag. It writes the files of releasedCases that are missing:
//
//	TREELINE_TEST_RELEASED=$PWD/bin/treeline-0.2.0 go test -tags record -run TestRecord ./systemtest
func TestRecord(t *testing.T) {
	for name := range releasedCases {
		if _, err := os.Stat(releasedPath(name)); err == nil {
			continue
		}
		s := newReleasedSystem(t, name)
		m := s.startBinary(releasedBinary, nil)
		sendEveryFeature(s)
		testbed.Eventually(t, func() error { return testbed.Unless(len(s.IDs("rec")) > 90, "the lists are missing") })
		m.stop()

		var packed bytes.Buffer
		text := gzip.NewWriter(&packed)
		testbed.Must(t, json.NewEncoder(text).Encode(collectStored(m)))
		testbed.Must(t, text.Close())
		testbed.Must(t, os.MkdirAll(filepath.Dir(releasedPath(name)), 0o700))
		testbed.Must(t, os.WriteFile(releasedPath(name), packed.Bytes(), 0o600))
	}
}

// sendEveryFeature makes a graph with weights, kinds and times, and then deletes, hides, tracks and untracks a node.
func sendEveryFeature(s *system) {
	start := time.Now().Add(-time.Hour).UnixMilli()
	var records []*kgo.Record
	for i, e := range testbed.Churn(7, 100, 800) {
		op := []string{"view", "view", "buy", "insert"}[i%4]
		if e.Op == event.Delete {
			op = "delete"
		}
		value := fmt.Appendf(nil, `{"src": %q, "dst": %q, "op": %q, "weight": %d, "ts": %d}`, e.Src, e.Dst, op, 1+i%3, start+int64(i)*1000)
		records = append(records, &kgo.Record{Topic: "edges", Partition: -1, Key: []byte(min(e.Src, e.Dst) + " " + max(e.Src, e.Dst)), Value: value})
	}
	records = append(records, &kgo.Record{Topic: "edges", Value: []byte(`{"op": "delete_node", "node": "17"}`)})
	for records := range slices.Chunk(records, 400) {
		s.Kafka.Produce(records...)
		s.Await()
	}
	s.Send(event.Event{Src: "ghost", Op: event.Track}, event.Event{Src: "2", Op: event.Untrack}, event.Event{Src: "5", Op: event.Hide})
	s.Await()
}

func collectStored(m *member) *stored {
	s, ctx := m.system, m.system.t.Context()
	spaceFile := filepath.Join(s.t.TempDir(), "old.space")
	output(s.t, s.commandOf(m.binary, m.settings, "space", "--out", spaceFile))
	space, err := os.ReadFile(spaceFile)
	testbed.Must(s.t, err)
	old := &stored{
		Space: space, Export: output(s.t, s.commandOf(m.binary, m.settings, "export")), Topics: map[string]storedTopic{},
		Hashes: map[string]map[string][]byte{}, Sets: map[string][]string{}, SortedSets: map[string][]redis.Z{},
	}
	paths, err := filepath.Glob(filepath.Join(m.settings["STATE_DIR"], "*.tlc"))
	testbed.Must(s.t, err)
	old.Checkpoint, err = os.ReadFile(slices.Max(paths))
	testbed.Must(s.t, err)
	for _, key := range s.Redis.Keys(ctx, "*").Val() {
		switch s.Redis.Type(ctx, key).Val() {
		case "hash":
			old.Hashes[key] = map[string][]byte{}
			for field, value := range s.Redis.HGetAll(ctx, key).Val() {
				old.Hashes[key][field] = []byte(value)
			}
		case "set":
			old.Sets[key] = s.Redis.SMembers(ctx, key).Val()
		default:
			old.SortedSets[key] = s.Redis.ZRangeWithScores(ctx, key, 0, -1).Val()
		}
	}
	for _, name := range []string{"edges", s.Topic("control"), s.Topic("embeddings")} {
		topic := storedTopic{ID: s.topicID(name)}
		s.Kafka.Read(name, func(r *kgo.Record) {
			topic.Records = append(topic.Records, storedRecord{r.Partition, r.Timestamp, r.Key, r.Value, r.Headers})
		})
		old.Topics[name] = topic
	}
	return old
}
