package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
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
	"example.com/treeline/event"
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
		Decoder: codec.State{Rows: slices.Values(rows), RowCount: len(rows)},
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
	history, _ := c.Decoder.History.AppendBinary(nil)
	return []any{c.Header, state, slices.Collect(c.Graph.Edges), c.Decoder.RowCount, slices.Collect(c.Decoder.Rows), c.Decoder.Topics, history, fmt.Sprint(c.Sections)}
}

func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.Checksum(body, castagnoli))
}

// sampleWithKinds is what testdata/format-2.tlc holds, which must never be written again either.
func sampleWithKinds() *Checkpoint {
	c := sample()
	like, follow := event.NewKind("", "like"), event.NewKind("follows", "")
	edges := slices.Insert(slices.Collect(c.Graph.Edges), 1,
		graph.Edge{Src: 0, Dst: 1, Weight: 3, Time: 5, Kind: like}, graph.Edge{Src: 0, Dst: 1, Weight: 1, Kind: follow})
	c.Graph.Edges, c.Graph.EdgeCount = slices.Values(edges), len(edges)
	c.Graph.Names[2] = ""
	c.Graph.Lapsed[0].Kind = like

	decoder := codec.NewDecoder(codec.OptionsOf(config.Default()))
	_, _ = decoder.Decode(nil, codec.Record{Topic: "edges", Partition: 1, Time: 1772366400000, Value: []byte(`{"src":1,"dst":2,"op":"delete"}`)})
	rows := []codec.Row{{Key: "follows/1\x00t\x00", Src: "u:alice", Dst: "名前", Kind: follow, Weight: 1, Time: 7, Changed: 9, Snapshot: 3}}
	c.Decoder = decoder.Snapshot()
	c.Decoder.Rows, c.Decoder.RowCount = slices.Values(rows), len(rows)
	c.Sections = map[string][]byte{"example": {0, 1, 0xff}, "empty": {}}
	return c
}

// sampleWithErasure is what testdata/format-3.tlc holds.
func sampleWithErasure() *Checkpoint {
	c := sampleWithKinds()
	decoder := codec.NewDecoder(codec.OptionsOf(config.Default()))
	for i, value := range []string{`{"src":1,"dst":2}`, `{"op":"delete_node","node":3}`} {
		_, _ = decoder.Decode(nil, codec.Record{Topic: "edges", Partition: i, Time: 1772366400000, Value: []byte(value)})
	}
	state := decoder.Snapshot()
	c.Decoder.History, c.Decoder.Topics = state.History, state.Topics
	return c
}

func TestWhatIsStoredComesBack(t *testing.T) {
	fixture := func(name string) []byte {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for name, c := range map[string]struct {
		data []byte
		want *Checkpoint
	}{
		"the present format": {encoded(t, sampleWithKinds()), sampleWithKinds()},
		"format 1":           {fixture("format-1.tlc"), sample()},
		"format 2":           {fixture("format-2.tlc"), sampleWithKinds()},
		"format 3":           {fixture("format-3.tlc"), sampleWithErasure()},
	} {
		got, err := Decode(c.data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !reflect.DeepEqual(contents(got), contents(c.want)) {
			t.Errorf("%s gives\n%+v\nwant\n%+v", name, contents(got), contents(c.want))
		}
	}
}

func TestANodeWithNoEdgeIsNotStored(t *testing.T) {
	if bytes.Contains(encoded(t, sample()), []byte("left")) {
		t.Error("its id is in the file")
	}
}

func TestATimeInMicrosecondsIsRepaired(t *testing.T) {
	const millis, micros = 1772366400123, 1772366400123456
	header := fmt.Sprintf(`{"written_at":"2026-03-01T12:01:00Z","event_time":%d}`, micros)
	body := append([]byte(magic+"\x01\x00\x00\x00"), byte(len(header)))
	body = append(body, header+"\x02\x01a\x01b\x01\x00\x01"...)
	body = append(binary.AppendVarint(appendWeight(body, 1), micros), 0, 0)
	c, err := Decode(withChecksum(body))
	if err != nil {
		t.Fatal(err)
	}
	if edges := slices.Collect(c.Graph.Edges); c.Graph.EventTime != millis || edges[0].Time != millis {
		t.Errorf("the clock is at %d, and the edges are %v", c.Graph.EventTime, edges)
	}
}

func TestEveryCutAndEveryChangedByteIsDamage(t *testing.T) {
	data := encoded(t, sampleWithKinds())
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
	data := encoded(f, sampleWithKinds())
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
		codec.NewDecoder(codec.OptionsOf(cfg)).Restore(c.Decoder)
		if got := pipeline.Restore(pipeline.OptionsOf(cfg, nil), c.Graph).Snapshot().EdgeCount; got != c.Graph.EdgeCount {
			t.Fatalf("%d of %d edges were restored", got, c.Graph.EdgeCount)
		}
	})
}
