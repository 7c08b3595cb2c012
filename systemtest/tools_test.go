package systemtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/treeline/internal/testbed"
)

func TestFedAndReadByKcatAndRedisCLI(t *testing.T) {
	t.Parallel()
	kcat, redisCLI := testbed.Need(t, "kcat"), testbed.Need(t, "redis-cli")
	s := newSystem(t)
	events := testbed.Churn(1, 600, 6000)
	subset := testbed.Play(events).Nodes()[:300]
	if dataDir != "" {
		text, err := os.ReadFile(filepath.Join(dataDir, "cases/mathoverflow/subset.txt"))
		testbed.Must(t, err)
		events, subset = testbed.ReadEvents(t, "cases/mathoverflow/edges.txt.gz"), strings.Fields(string(text))
	}
	m := s.start(settings{"DIRECTED": "false", "SUBSET_FILE": testbed.WriteFile(t, subset...), "WINDOW_TIME": "1s"})
	var lines bytes.Buffer
	for _, e := range events {
		fmt.Fprintf(&lines, "%s-%s|{\"src\": %s, \"dst\": %q, \"op\": %q}\n", min(e.Src, e.Dst), max(e.Src, e.Dst), e.Src, e.Dst, []string{"insert", "delete"}[e.Op])
	}
	producer := exec.Command(kcat, "-P", "-b", s.Kafka.Addr, "-t", "edges", "-K", "|", "-z", "lz4")
	producer.Stdin = &lines
	output(t, producer)
	s.Await()
	m.stop()
	m.awaitLog("kernel=")

	ask := func(args ...string) string {
		return strings.TrimSuffix(string(output(t, exec.Command(redisCLI, append([]string{"-u", s.redis.URL()}, args...)...))), "\n")
	}
	if keys := strings.Fields(ask("--scan", "--pattern", "treeline:vec:*")); len(keys) != len(subset) {
		t.Errorf("redis-cli finds %d vectors, want %d", len(keys), len(subset))
	}
	if edges, size := ask("hget", "treeline:meta", "edges"), ask("hstrlen", "treeline:vec:"+subset[0], "vector"); edges != strconv.Itoa(len(testbed.Play(events))) || size != "512" {
		t.Errorf("redis-cli finds %s edges, and a vector of %s bytes", edges, size)
	}
	s.Kafka.Compact()
	topic := testbed.Compact(t, func(visit func(key, value []byte)) {
		for line := range bytes.Lines(output(t, exec.Command(kcat, "-C", "-b", s.Kafka.Addr, "-t", s.Topic("embeddings"), "-e", "-q", "-K", "|"))) {
			key, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte("|"))
			visit(key, value)
		}
	})
	if !reflect.DeepEqual(topic, s.Vectors("vec")) {
		t.Errorf("the compacted topic has %d vectors, and is not equal to Redis", len(topic))
	}
}

func TestTrackUntrackAndExport(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Send(testbed.Churn(1, 60, 600)...)
	output(t, s.command(nil, "track", "5", "6", "no edge"))
	m := s.start(settings{"SUBSET_FILE": testbed.WriteFile(t, "1", "2")})
	first := s.Await()
	output(t, s.command(nil, "untrack", "2", "6"))
	s.Await()
	m.stop()
	if got := s.IDs("vec"); !slices.Equal(got, []string{"1", "5"}) || first.Int("unseen") != 1 {
		t.Fatalf("the vectors are of %q, and meta was %v", got, first)
	}

	file := filepath.Join(t.TempDir(), "graph.jsonl.gz")
	output(t, s.command(m.settings, "export", "--out", file))
	s.Kafka.Truncate("edges", s.Kafka.Ends("edges"))
	s.Settings["NAME"] = "copy"
	s.start(settings{"BOOTSTRAP_FILE": file})
	if meta, got := s.Await(), s.IDs("vec"); meta["edges"] != first["edges"] || !slices.Equal(got, []string{"1", "5"}) {
		t.Errorf("the copy has %s of %s edges, and vectors of %q", meta["edges"], first["edges"], got)
	}
}
