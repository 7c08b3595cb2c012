package codec

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
)

// replica is a decoder with the graph that its events build.
type replica struct {
	t       *testing.T
	cfg     *config.Config
	decoder *Decoder
	graph   *graph.Graph
	reads   int
	now     int64 // the timestamp of the records that try and feed make
}

func newReplica(t *testing.T, pairs ...string) *replica { return replicaOf(t, settings(t, pairs...)) }

func replicaOf(t *testing.T, cfg *config.Config) *replica {
	m := &replica{t: t, cfg: cfg, now: stampOfTests}
	m.decoder = NewDecoder(OptionsOf(m.cfg))
	m.graph = graph.New(m.graphOptions())
	return m
}

func (m *replica) graphOptions() graph.Options {
	return graph.Options{Directed: m.cfg.Directed, Sum: m.cfg.Repeats == config.RepeatsSum, TTL: m.cfg.EdgeTTL.Milliseconds(), KeepTimes: true}
}

func (m *replica) read(record Record) error {
	parsed := Parsed{Record: record}
	if m.reads++; m.reads%2 == 0 { // either way must do
		m.decoder.NewParser().Parse(&parsed)
	}
	events, err := m.decoder.DecodeParsed(nil, &parsed)
	for i := range events {
		m.graph.Apply(&events[i])
	}
	return err
}

func (m *replica) mustRead(records ...Record) {
	m.t.Helper()
	for _, record := range records {
		if err := m.read(record); err != nil {
			m.t.Fatalf("%s %s: %v", record.Key, record.Value, err)
		}
	}
}

func (m *replica) record(key, value string) Record {
	return Record{Topic: "edges", Key: []byte(key), Value: []byte(value), Time: m.now}
}

func (m *replica) try(key, value string) error { return m.read(m.record(key, value)) }

func (m *replica) feed(key, value string) {
	m.t.Helper()
	m.mustRead(m.record(key, value))
}

// restart passes the state through the forms that a checkpoint stores.
func (m *replica) restart() {
	m.t.Helper()
	saved := m.decoder.Snapshot()
	state := State{Rows: saved.Rows, Commands: saved.Commands}
	topics, _ := json.Marshal(saved.Topics)
	history, _ := saved.History.AppendBinary(nil)
	erasures, _ := saved.History.Erased().AppendBinary(nil)
	var erased Erased
	err := errors.Join(json.Unmarshal(topics, &state.Topics), erased.UnmarshalBinary(erasures))
	if err == nil {
		state.History, err = ParseHistory(history, 3, erased)
	}
	if err != nil {
		m.t.Fatal("the state does not come back")
	}
	m.decoder = NewDecoder(OptionsOf(m.cfg))
	m.decoder.Restore(state)

	m.graph.Commit()
	s := m.graph.View
	if count := len(slices.Collect(s.EdgesByKind())); count != s.CountByKind() {
		m.t.Fatalf("%d edges are counted as %d", count, s.CountByKind())
	}
	m.graph = graph.Restore(m.graphOptions(), s.Names(), s.EdgesByKind(), m.graph.Lapsed(), m.graph.Time())
}

// edges returns the weights by "src>dst", with the ends of an undirected edge in sorted order.
func (m *replica) edges() map[string]float64 {
	m.graph.Commit()
	edges := map[string]float64{}
	for node := range graph.Node(m.graph.Len()) {
		arcs := m.graph.Arcs(graph.In, node)
		for i, head := range arcs.Heads {
			src, dst := m.graph.Name(head), m.graph.Name(node)
			if m.cfg.Directed || src < dst {
				edges[src+">"+dst] = arcs.Weight(i)
			}
		}
	}
	return edges
}

func (m *replica) expect(want map[string]float64) {
	m.t.Helper()
	if got := m.edges(); !maps.Equal(got, want) || m.graph.Edges() != len(want) {
		m.t.Fatalf("the %d edges are %v, want %v", m.graph.Edges(), got, want)
	}
}

func (m *replica) expectPairs(want ...string) {
	m.t.Helper()
	if got := slices.Sorted(maps.Keys(m.edges())); !slices.Equal(got, want) {
		m.t.Fatalf("the edges are %v, want %v", got, want)
	}
}

func plainEvent(src, dst string, weight float64, time int64, op event.Op) event.Event {
	return event.Event{Src: src, Dst: dst, Weight: weight, Time: time, Op: op}
}
