package replay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/graph"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/testbed"
)

type bench struct {
	*testing.T
	kafka   *testbed.Kafka
	options Options
	written int
}

func newBench(t *testing.T, repeats string) *bench {
	b := &bench{T: t, kafka: testbed.NewKafka(t, kfake.SeedTopics(2, "edges", "letters"))}
	cfg, err := config.Load(map[string]string{"TREELINE_KAFKA_BROKERS": b.kafka.Addr, "TREELINE_REPEATS": repeats})
	if err != nil {
		t.Fatal(err)
	}
	client, err := connect.NewKafka(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	b.options = Options{Kafka: client, Topics: cfg.KafkaTopics, Codec: codec.OptionsOf(cfg)}
	return b
}

// write returns the record as a letter with a corrected value. The records are a day apart, far past the members' horizon.
func (b *bench) write(partition int, key, value, corrected string) Letter {
	b.written++
	offset := b.kafka.Ends("edges")[partition]
	record := &kgo.Record{Topic: "edges", Partition: int32(partition), Key: []byte(key), Value: []byte(value), Timestamp: time.Now().AddDate(0, 0, b.written-30)}
	b.kafka.Produce(record)
	return Letter{Origin: Origin{"edges", partition, offset}, Value: []byte(corrected)}
}

func (b *bench) replay(want string, letters ...Letter) {
	b.Helper()
	outcomes, err := Run(b.Context(), b.options, letters)
	var got []string
	for _, o := range outcomes {
		switch {
		case o.Err != nil:
			got = append(got, "refused")
		case o.Skipped != "":
			got = append(got, "skipped")
		default:
			got = append(got, "produced")
		}
	}
	if err != nil || strings.Join(got, " ") != want {
		b.Fatalf("got %v, %v; want %s", outcomes, err, want)
	}
}

// expect reads the topic as a member would.
func (b *bench) expect(want string) {
	b.Helper()
	decoder := codec.NewDecoder(b.options.Codec)
	g := graph.New(graph.Options{Directed: true, KeepTimes: true, Sum: b.options.Codec.Sum})
	b.kafka.Read("edges", func(r *kgo.Record) {
		events, _ := decoder.Decode(nil, codec.Record{Topic: r.Topic, Partition: int(r.Partition), Key: r.Key, Value: r.Value, Time: r.Timestamp.UnixMilli()})
		for i := range events {
			g.Apply(&events[i])
		}
	})
	g.Commit()
	edges := map[string]float64{}
	for e := range g.Pairs() {
		edges[g.Name(e.Src)+g.Name(e.Dst)] = e.Weight
	}
	if got := fmt.Sprint(edges); got != "map["+want+"]" {
		b.Errorf("the edges are %s, want %s", got, want)
	}
}

func edge(dst, more string) string { return fmt.Sprintf(`{"src":"a","dst":%q,%s}`, dst, more) }

const bad, good, remove = `"weight":"2,5"`, `"weight":2.5`, `"op":"delete"`

func TestAReplayCannotUndoALaterChange(t *testing.T) {
	b := newBench(t, "sum")
	b.write(1, "", edge("e", remove), "")
	var letters []Letter
	for _, dst := range []string{"b", "c", "d", "e"} {
		letters = append(letters, b.write(0, "a", edge(dst, bad), edge(dst, good)))
	}
	letters = append(letters, b.write(0, "a", edge("f", bad), ""), Letter{Origin: Origin{"edges", 1, 99}})
	b.write(0, "a", edge("b", remove), "")
	b.write(1, "", edge("c", remove), "")
	b.write(1, "", `{"op":"delete_node","node":"d"}`, "")
	b.write(0, "a", edge("e", good), "")

	b.replay("skipped skipped skipped produced refused refused", letters...)
	b.replay("skipped skipped skipped skipped refused refused", letters...)
	b.expect("ae:5")
}

func TestALaterStateOfARowWins(t *testing.T) {
	b := newBench(t, "last")
	change := func(op, row string) string { return fmt.Sprintf(`{"op":%q,"source":{},"after":%s}`, op, row) }
	letter := b.write(0, `{"id":1}`, change("c", edge("b", bad)), change("c", edge("b", good)))
	b.write(0, `{"id":1}`, change("d", "null"), "")
	b.replay("skipped", letter)
}

func TestAChangeDuringTheReplayStands(t *testing.T) {
	b := newBench(t, "last")
	letters := []Letter{b.write(0, "a", edge("b", bad), edge("b", good)), b.write(0, "a", edge("c", bad), edge("c", good))}
	b.options.beforeProduce = func() {
		b.write(0, "a", edge("b", remove), "")
		b.write(1, "", edge("c", remove), "")
	}
	b.replay("produced produced", letters...)
	b.expect("")
}

func TestListedLettersAreReadBack(t *testing.T) {
	b := newBench(t, "last")
	for _, value := range []string{`{"src": "<a>"}`, `{"src":`, "\x00\x00\x00\x00\x01\xff"} {
		b.kafka.Produce(&kgo.Record{Topic: "letters", Value: []byte(value), Headers: []kgo.RecordHeader{
			{Key: "offset", Value: []byte("its own")}, {Key: "topic", Value: []byte("edges")}, {Key: "partition", Value: []byte("1")}, {Key: "offset", Value: []byte("7")},
		}})
	}
	var file strings.Builder
	if err := List(b.Context(), b.options.Kafka, "letters", &file); err != nil {
		t.Fatal(err)
	}
	letters, err := ReadLetters(strings.NewReader(file.String()))
	var got string
	for _, letter := range letters {
		got += fmt.Sprintf("%s %s|", letter.Origin, letter.bytes())
	}
	if want := `edges/1/7 {"src":"<a>"}|edges/1/7 {"src":|edges/1/7 |`; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := ReadLetters(strings.NewReader(`{"src":"a","dst":"b"}`)); err == nil {
		t.Error("a bare record was taken for a letter")
	}
}
