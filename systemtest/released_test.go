package systemtest

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	encoding "encoding/binary"
	"encoding/json"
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

// releasedBinary is the path of treeline 0.1.0, for the tests that run it.
var releasedBinary = os.Getenv("TREELINE_TEST_RELEASED")

// releasedCases name the files in testdata/0.1.0, and give the settings that each was written under.
var releasedCases = map[string]settings{
	"tree": {"DIRECTED": "false", "DIM": "16", "TRACK_MATCH": "*", "RECOMMEND_K": "5"},
	"nrp":  {"DIRECTED": "false", "DIM": "16", "METHOD": "nrp", "RECOMMEND_K": "5", "EDGE_TTL": "876000h"},
}

// stored is everything that a deployment left on its disk and its servers.
type stored struct {
	Events     []event.Event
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
}

func releasedPath(name string) string { return filepath.Join("testdata", "0.1.0", name+".json.gz") }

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
func TestWhatTheFirstReleaseStoredOpens(t *testing.T) {
	for _, c := range []struct {
		name, file           string
		export, redis, topic bool
	}{
		{name: "checkpoint, Redis and topic", file: "tree", redis: true, topic: true},
		{name: "export and Redis", file: "tree", export: true, redis: true},
		{name: "checkpoint and topic", file: "tree", topic: true},
		{name: "nrp", file: "nrp", redis: true, topic: true},
	} {
		t.Run(c.name, func(t *testing.T) {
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
			before, vectors := s.Meta(), s.Values()
			if !c.redis {
				testbed.Must(t, s.Redis.FlushAll(t.Context()).Err())
			}
			own := settings{"STATE_DIR": t.TempDir()}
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
			s.AwaitTopicEqualsRedis()
			m.stop()
			if got, want := exportedGraph(s, own), testbed.Play(old.Events); !maps.Equal(got, want) {
				t.Errorf("the graph is %v, want %v", got, want)
			}
		})
	}
}

// exportedGraph reads the edges in a member's newest checkpoint.
func exportedGraph(s *system, own settings) testbed.Model {
	var events []event.Event
	for line := range bytes.Lines(output(s.t, s.command(own, "export"))) {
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
	meta := old.Hashes[s.Key("meta")]
	for name, topic := range old.Topics {
		from, to := []byte(topic.ID), []byte(s.topicID(name))
		body = bytes.ReplaceAll(body, from, to)
		old.Export = bytes.ReplaceAll(old.Export, from, to)
		for field, value := range meta {
			meta[field] = bytes.ReplaceAll(value, from, to)
		}
	}
	old.Checkpoint = encoding.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func (old *stored) produce(s *system, topic string) {
	var records []*kgo.Record
	for _, r := range old.Topics[topic].Records {
		records = append(records, &kgo.Record{Topic: topic, Partition: r.Partition, Timestamp: r.Time, Key: r.Key, Value: r.Value})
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

// This is how testdata/0.1.0 was made. It writes only the files that are missing.
func TestRecordWhatTheFirstReleaseStores(t *testing.T) {
	for name := range releasedCases {
		if _, err := os.Stat(releasedPath(name)); err == nil {
			continue
		}
		if releasedBinary == "" {
			t.Fatalf("%s is missing, and TREELINE_TEST_RELEASED is not set", releasedPath(name))
		}
		s := newReleasedSystem(t, name)
		events := testbed.Churn(7, 100, 800)
		for i := range events {
			events[i].Weight *= float64(1 + i%3)
		}
		m := s.startBinary(releasedBinary, nil)
		for events := range slices.Chunk(events, 400) {
			s.Send(events...)
			s.Await()
		}
		s.Send(event.Event{Src: "ghost", Op: event.Track}, event.Event{Src: "2", Op: event.Untrack})
		s.Await()
		testbed.Eventually(t, func() error { return testbed.Unless(len(s.IDs("rec")) > 90, "the lists are missing") })
		m.stop()

		var packed bytes.Buffer
		text := gzip.NewWriter(&packed)
		testbed.Must(t, json.NewEncoder(text).Encode(collectStored(m, events)))
		testbed.Must(t, text.Close())
		testbed.Must(t, os.WriteFile(releasedPath(name), packed.Bytes(), 0o600))
	}
}

func collectStored(m *member, events []event.Event) *stored {
	s, ctx := m.system, m.system.t.Context()
	old := &stored{
		Events: events, Export: output(s.t, s.commandOf(m.binary, m.settings, "export")), Topics: map[string]storedTopic{},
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
			topic.Records = append(topic.Records, storedRecord{r.Partition, r.Timestamp, r.Key, r.Value})
		})
		old.Topics[name] = topic
	}
	return old
}
