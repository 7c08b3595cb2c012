package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/graph"
	"example.com/treeline/pipeline"
)

// sample is what testdata/format-1.tlc holds. That file must never be written again: later releases have to open it.
func sample() *Checkpoint {
	edges := []graph.Edge{
		{Src: 0, Dst: 1, Weight: 1, Time: 1772366400000}, {Src: 0, Dst: 3, Weight: 1e-9, Time: 1772366300000},
		{Src: 3, Dst: 0, Weight: math.MaxFloat64}, {Src: 3, Dst: 4, Weight: 2.5, Time: 1772366400001},
	}
	rows := []codec.Row{{Key: "follows/"}, {Key: "follows/\x00\xff", Src: "u:alice", Dst: "名前", Weight: 3, Time: 7}}
	return &Checkpoint{
		Header: Header{
			WrittenAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
			Origin: Origin{
				GraphSettings: GraphSettings{Directed: true, Repeats: config.RepeatsSum, SrcPrefix: "u:"}, Bootstrap: "0a1b", StartFrom: "latest",
				Topics: map[string]Start{"edges": {ID: "AAAAAAAAAAAAAAAAAAAAAQ", Offsets: map[int]int64{1: 40}}},
			},
			Offsets:  consumer.Offsets{"edges": {0: 1200, 1: 41}, "treeline-control": {0: 2}},
			TopicIDs: map[string]string{"edges": "AAAAAAAAAAAAAAAAAAAAAQ"}, Version: 1772366400000007, Subset: []string{"u:alice", "line\nbreak"},
			DeadLetters: []consumer.DeadLetter{
				{Topic: "edges", Offset: 1199, Value: []byte{0xff}, Headers: []consumer.Header{{Key: "h", Value: []byte{}}}, Cause: "invalid UTF-8"},
			},
		},
		Graph: &pipeline.State{
			Names: []string{"u:alice", "名前", "left", "line\nbreak", "007"}, Edges: slices.Values(edges), EdgeCount: len(edges),
			Lapsed:    []graph.Lapsed{{Src: "007", Dst: "gone", Weight: 12.25, Time: 1772360000000}},
			EventTime: 1772366400001, Overrides: map[string]bool{"007": true, "u:alice": false}, Matched: []string{"名前"},
		},
		Rows: slices.Values(rows), RowCount: len(rows),
	}
}

func encoded(t testing.TB, c *Checkpoint) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Encode(&file, c); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func contents(c *Checkpoint) []any {
	state := *c.Graph
	state.Edges = nil
	return []any{c.Header, state, slices.Collect(c.Graph.Edges), c.RowCount, slices.Collect(c.Rows)}
}

func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.Checksum(body, castagnoli))
}

func TestWhatIsStoredComesBack(t *testing.T) {
	fixture, err := os.ReadFile("testdata/format-1.tlc")
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"the present format": encoded(t, sample()), "format 1": fixture} {
		got, err := Decode(data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !reflect.DeepEqual(contents(got), contents(sample())) {
			t.Errorf("%s gives\n%+v\nwant\n%+v", name, contents(got), contents(sample()))
		}
	}
}

func TestSectionsComeBack(t *testing.T) {
	c := sample()
	c.Sections = map[string][]byte{"space": {0, 1, 0xff}, "empty": {}}
	got, err := Decode(encoded(t, c))
	if err != nil || !reflect.DeepEqual(got.Sections, c.Sections) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEveryCutAndEveryChangedByteIsDamage(t *testing.T) {
	data := encoded(t, sample())
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 0x10
		for _, damaged := range [][]byte{data[:i], changed} {
			if _, err := Decode(damaged); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d gives %v", i, err)
			}
		}
	}
}

// The checksum is made to fit, so that the fuzzer gets past it. What is accepted must be a graph that the engine takes.
func FuzzDecode(f *testing.F) {
	data := encoded(f, sample())
	f.Add(data[:len(data)-4])
	f.Add([]byte(magic + "\x01\x00\x00\x00\x02{}\x02\x01a\x01b\x01\x00\x01\xbf\xe0\x03\x00\x00\x00"))
	cfg := config.Default()
	f.Fuzz(func(t *testing.T, body []byte) {
		c, err := Decode(withChecksum(body))
		if err != nil {
			return
		}
		again, err := Decode(encoded(t, c))
		if err != nil || !slices.Equal(slices.Collect(again.Graph.Edges), slices.Collect(c.Graph.Edges)) {
			t.Fatalf("it does not come back: %v", err)
		}
		if got := pipeline.Restore(pipeline.OptionsOf(cfg, nil), c.Graph).Snapshot().EdgeCount; got != c.Graph.EdgeCount {
			t.Fatalf("%d of %d edges were restored", got, c.Graph.EdgeCount)
		}
	})
}
