package systemtest

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	encoding "encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// releasedBinary is the path of the last release, for the tests that run it.
var releasedBinary = os.Getenv("TREELINE_TEST_RELEASED")

// releasedCases name the files in testdata, and give the settings that each was written under. The files must never be
// written again: later releases have to open them.
var releasedCases = map[string]settings{
	"0.1.0/tree": {"DIRECTED": "false", "DIM": "16", "TRACK_MATCH": "*", "RECOMMEND_K": "5"},
	"0.1.0/nrp":  {"DIRECTED": "false", "DIM": "16", "METHOD": "nrp", "RECOMMEND_K": "5", "EDGE_TTL": "876000h"},
	"0.2.0/tree": {"DIRECTED": "false", "DIM": "16", "RECOMMEND_K": "5", "EDGE_TTL": "876000h", "ACTIONS": "view:1,buy:4", "PUBLISH_TARGETS": "true"},
	"0.2.0/nrp":  {"DIRECTED": "false", "DIM": "16", "METHOD": "nrp", "RECOMMEND_K": "5", "ACTIONS": "view:1,buy:4"},
}

// stored is everything that a deployment left on its disk and its servers.
type stored struct {
	Events     []event.Event // where the graph has no kinds
	Space      []byte        // a space file
	Checkpoint []byte
	Export     []byte
	Hashes     map[string]map[string][]byte
	Sets       map[string][]string
	SortedSets map[string][]redis.Z
	Topics     map[string]storedTopic
}

type storedTopic struct {
	ID      string
	Records []storedRecord
}

type storedRecord struct {
	Partition  int32
	Time       time.Time
	Key, Value []byte
	Headers    []kgo.RecordHeader
}

func releasedPath(name string) string { return filepath.Join("testdata", name+".json.gz") }

func newReleasedSystem(t *testing.T, name string) *system {
	kafka := testbed.NewKafka(t, kfake.SeedTopics(2, "edges"))
	for _, topic := range []string{"treeline-embeddings", "treeline-control"} {
		testbed.Must(t, kafka.CreateTopic(topic, 2, map[string]string{"cleanup.policy": "compact"}))
	}
	server := testbed.AnyRedis(t)
	s := &system{testbed.NewDeployment(t, kafka, server), t, server}
	maps.Copy(s.Settings, releasedCases[name])
	return s
}

func (s *system) topicID(topic string) string {
	return base64.RawURLEncoding.EncodeToString(s.Kafka.TopicInfo(topic).TopicID[:])
}

// The input topic is emptied first, so the graph can only come from the checkpoint or the export.
func TestWhatEachReleaseStoredOpens(t *testing.T) {
	for _, c := range []struct {
		name, file                  string
		export, redis, topic, space bool
	}{
		{name: "checkpoint, Redis and topic", file: "0.1.0/tree", redis: true, topic: true},
		{name: "export and Redis", file: "0.1.0/tree", export: true, redis: true},
		{name: "checkpoint and topic", file: "0.1.0/tree", topic: true},
		{name: "checkpoint, Redis and topic", file: "0.1.0/nrp", redis: true, topic: true},
		{name: "checkpoint, Redis and topic", file: "0.2.0/tree", redis: true, topic: true},
		{name: "export and Redis", file: "0.2.0/tree", export: true, redis: true},
		{name: "export and topic", file: "0.2.0/tree", export: true, topic: true},
		{name: "checkpoint", file: "0.2.0/tree"},
		{name: "export and space file", file: "0.2.0/tree", export: true, space: true},
		{name: "checkpoint, Redis and topic", file: "0.2.0/nrp", redis: true, topic: true},
	} {
		t.Run(c.file+"/"+c.name, func(t *testing.T) {
			t.Parallel()
			s := newReleasedSystem(t, c.file)
			old := readStored(t, c.file)
			old.adoptTopicIDs(s)
			old.produce(s, "edges")
			old.produce(s, s.Topic("control"))
			s.Kafka.Truncate("edges", s.Kafka.Ends("edges"))
			if c.topic {
				old.produce(s, s.Topic("embeddings"))
			}
			old.fillRedis(s)
			before, vectors, targets, listed := s.Meta(), s.Values(), s.IDs("tgt"), s.IDs("rec")
			if !c.redis {
				testbed.Must(t, s.Redis.FlushAll(t.Context()).Err())
			}
			own := settings{"STATE_DIR": t.TempDir()}
			if c.space {
				own["SPACE_FILE"] = filepath.Join(t.TempDir(), "old.space")
				testbed.Must(t, os.WriteFile(own["SPACE_FILE"], old.Space, 0o600))
			}
			if c.export {
				own["BOOTSTRAP_FILE"] = testbed.WriteFile(t, strings.TrimSpace(string(old.Export)))
			} else {
				testbed.Must(t, os.WriteFile(filepath.Join(own["STATE_DIR"], "checkpoint-001.tlc"), old.Checkpoint, 0o600))
			}

			m := s.start(own)
			m.awaitPage("/readyz", "ready: leader")
			after := s.Await()
			for _, field := range []string{"space", "nodes", "edges", "tracked", "event_time"} {
				if after[field] != before[field] {
					t.Errorf("%s went from %s to %s", field, before[field], after[field])
				}
			}
			if after.Int("version") <= before.Int("version") {
				t.Errorf("the version went from %s to %s", before["version"], after["version"])
			}
			if got, want := s.IDs("vec"), slices.Sorted(maps.Keys(vectors)); !slices.Equal(got, want) {
				t.Errorf("the vectors are those of %v, want %v", got, want)
			}
			if cosine := testbed.MeanCosine(vectors, s.Values()); cosine < 0.95 {
				t.Errorf("the mean cosine to the stored vectors is %.3f", cosine)
			}
			if got := s.IDs("tgt"); !slices.Equal(got, targets) {
				t.Errorf("the target vectors are those of %v, want %v", got, targets)
			}
			testbed.Eventually(t, func() error { return testbed.Unless(len(s.IDs("rec")) >= len(listed), "lists are missing") })
			s.AwaitTopicEqualsRedis()
			m.stop()
			export := output(t, s.command(own, "export"))
			if old.Events == nil {
				if got, want := exportedFacts(t, export), exportedFacts(t, old.Export); !slices.Equal(got, want) {
					t.Errorf("the export has %q, want %q", got, want)
				}
			} else if got, want := exportedGraph(export), testbed.Play(old.Events); !maps.Equal(got, want) {
				t.Errorf("the graph is %v, want %v", got, want)
			}
		})
	}
}

// exportedFacts has each edge with its weight, time and kind, and each tracked or hidden id, in one spelling and order.
func exportedFacts(t *testing.T, export []byte) (facts []string) {
	for line := range bytes.Lines(export) {
		var f struct {
			Op, Node, Src, Dst, Input, Action string
			Weight                            float64
			TS                                time.Time
		}
		testbed.Must(t, json.Unmarshal(line, &f))
		if f.Src != "" || f.Node != "" {
			f.Src, f.Dst = min(f.Src, f.Dst), max(f.Src, f.Dst)
			facts = append(facts, fmt.Sprint(f))
		}
	}
	slices.Sort(facts)
	return facts
}

func exportedGraph(export []byte) testbed.Model {
	var events []event.Event
	for line := range bytes.Lines(export) {
		edge := struct {
			Src, Dst string
			Weight   float64
		}{Weight: 1}
		if json.Unmarshal(line, &edge) == nil && edge.Src != "" {
			events = append(events, event.Event{Src: edge.Src, Dst: edge.Dst, Weight: edge.Weight})
		}
	}
	return testbed.Play(events)
}

func readStored(t *testing.T, name string) *stored {
	file, err := os.Open(releasedPath(name))
	testbed.Must(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	testbed.Must(t, err)
	old := new(stored)
	testbed.Must(t, json.NewDecoder(text).Decode(old))
	return old
}

// adoptTopicIDs is the only change that is made to what was stored: a broker chooses its topics' ids itself.
func (old *stored) adoptTopicIDs(s *system) {
	body := old.Checkpoint[:len(old.Checkpoint)-crc32.Size]
	for name, topic := range old.Topics {
		from, to := []byte(topic.ID), []byte(s.topicID(name))
		body = bytes.ReplaceAll(body, from, to)
		old.Export = bytes.ReplaceAll(old.Export, from, to)
		for _, hash := range []map[string][]byte{old.Hashes[s.Key("meta")], old.Hashes[s.Key("fence")]} {
			for field, value := range hash {
				hash[field] = bytes.ReplaceAll(value, from, to)
			}
		}
		for _, record := range old.Topics[s.Topic("embeddings")].Records {
			for i, header := range record.Headers {
				record.Headers[i].Value = bytes.ReplaceAll(header.Value, from, to)
			}
		}
	}
	old.Checkpoint = encoding.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func (old *stored) produce(s *system, topic string) {
	var records []*kgo.Record
	for _, r := range old.Topics[topic].Records {
		records = append(records, &kgo.Record{Topic: topic, Partition: r.Partition, Timestamp: r.Time, Key: r.Key, Value: r.Value, Headers: r.Headers})
	}
	s.Kafka.Produce(records...)
}

func (old *stored) fillRedis(s *system) {
	ctx, pipe := s.t.Context(), s.Redis.Pipeline()
	for key, fields := range old.Hashes {
		for field, value := range fields {
			pipe.HSet(ctx, key, field, value)
		}
	}
	for key, members := range old.Sets {
		pipe.SAdd(ctx, key, members)
	}
	for key, members := range old.SortedSets {
		pipe.ZAdd(ctx, key, members...)
	}
	_, err := pipe.Exec(ctx)
	testbed.Must(s.t, err)
}
