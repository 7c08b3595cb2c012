package codec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

// FuzzDecode reads key|value lines as a topic's records. Whatever they hold, the events are valid, the state can be
// stored, and a decoder that has a parser, and restarts after each record, gives the same events.
func FuzzDecode(f *testing.F) {
	samples, _ := filepath.Glob("testdata/*.kv")
	for _, path := range samples {
		content, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(strings.NewReplacer(`"a":`, `"src":`, `"b":`, `"dst":`).Replace(string(content)), uint8(len(content)))
	}
	for i, lines := range []string{
		`|{"src":"a","dst":42,"op":"like","weight":2.5,"ts":"2026-03-01T12:00:00Z"}` + "\n" + `|{"src":"a","dst":42,"op":"unlike"}`,
		`{"id":1}|{"before":null,"after":{"id":1,"src":1,"dst":2,"weight":{"scale":2,"value":"BNI="}},"op":"c"}` + "\n" + `|{"op":"delete_node","node":1}`,
		`{"schema":{},"payload":{"src":1,"dst":2}}|` + "\n" + `|{"op":"t","source":{}}`,
		`{"id":1}|{"id":1,"src":0,"dst":0,"__deleted":"true"}`,
		`|{"src":"a","dst":1,"op":"t"}` + "\n" + `|{"src":["a"],"dst":1,"weight":0,"op":"delete"}`,
		`1|{"id":1,"src":"a","dst":["b","c"]}` + "\n" + `1|{"id":1,"src":"a","dst":["c"]}` + "\n1|",
		`a|{"op":"track","node":"a"}`,
	} {
		f.Add(lines, uint8(i))
	}
	var variants [32]*config.Config
	for variant := range variants {
		pairs := []string{"DELETED_FIELD=row.gone", "ACTIONS=like:3", "UNDO_ACTIONS=unlike:like"}
		for bit, pair := range []string{"REPEATS=sum", "EDGE_TTL=1h", "DIRECTED=false", "KAFKA_TOPICS=edges,other", "ROW_KEY=id"} {
			if variant>>bit&1 == 1 {
				pairs = append(pairs, pair)
			}
		}
		variants[variant] = settings(f, pairs...)
	}
	f.Fuzz(func(t *testing.T, lines string, variant uint8) {
		cfg := variants[variant%32]
		steady, restarting := NewDecoder(OptionsOf(cfg)), replicaOf(t, cfg)
		for i, line := range strings.Split(lines+"\n"+lines, "\n") {
			key, value, _ := strings.Cut(line, "|")
			record := Record{Topic: "edges", Partition: i % 2, Key: []byte(key), Value: []byte(value), Time: stampOfTests}
			events, err := steady.Decode(nil, record)
			if err != nil && strings.Contains(err.Error(), "%!w") {
				t.Fatalf("the error is %v", err)
			}
			parsed := Parsed{Record: record}
			restarting.decoder.NewParser().Parse(&parsed)
			again, _ := restarting.decoder.DecodeParsed(nil, &parsed)
			if len(again) != len(events) && variant&2 == 0 { // rows that have expired are forgotten at no fixed moment
				t.Fatalf("%s gave %v, and after a restart %v", line, events, again)
			}
			for _, e := range events {
				checkEvent(t, e)
				restarting.graph.Apply(&e)
			}
			restarting.restart()
			if commands, _ := DecodeControl(nil, record.Value); len(commands) > 0 && event.CheckID(commands[0].Src) != nil {
				t.Fatalf("invalid event %v", commands[0])
			}
		}
	})
}

func checkEvent(t *testing.T, e event.Event) {
	hasEnds := e.Op != event.Truncate && e.Op != event.Void
	badSrc := hasEnds && event.CheckID(e.Src) != nil
	badDst := hasEnds && e.Op != event.DeleteNode && event.CheckID(e.Dst) != nil
	if badSrc || badDst || e.Op == event.Insert && event.CheckWeight(e.Weight) != nil || e.Time > stampOfTests {
		t.Fatalf("invalid event %v", e)
	}
}
