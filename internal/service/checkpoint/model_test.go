package checkpoint

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/query"
)

const (
	second = 1000
	minute = 60 * second
	day    = 24 * 60 * minute
	ttl    = 8 * minute
)

// written is a record, and what its producer meant by it.
type written struct {
	codec.Record
	op, src, dst string
	weight       float64
	time         int64
	offset       int
}

type lane struct {
	topic     string
	partition int
}

func (w *written) lane() lane { return lane{w.Topic, w.Partition} }

// world is a drawn history: plain events, a table and commands, from producers whose clocks disagree.
type world struct {
	random        *rand.Rand
	directed, sum bool
	expires       bool
	keyedByID     bool
	now           int64
	log           []*written
	table         map[int]*written // the last change of each row that exists
}

func (w *world) node() string { return fmt.Sprintf("node-%d!", w.random.IntN(7)) }

func (w *world) write(r *written, value string, args ...any) {
	r.Value, r.offset = fmt.Appendf(nil, value, args...), len(w.log)
	w.log = append(w.log, r)
}

// draw keeps all times apart by their milliseconds, since ties have tests of their own.
func (w *world) draw() {
	w.now += second * (1 + w.random.Int64N(8))
	w.now++
	stamp := w.now + []int64{0, 0, 0, 0, 30 * second, -30 * second, 3 * minute, -3 * minute}[w.random.IntN(8)]
	if w.random.IntN(60) == 0 && !w.expires {
		stamp += 30 * minute
	}
	r := &written{Record: codec.Record{Topic: "edges", Partition: w.random.IntN(3), Time: stamp}, src: w.node(), dst: w.node(), time: stamp}
	if w.random.IntN(6) == 0 {
		r.time -= []int64{2 * minute, 30 * day}[w.random.IntN(2)] // late history
	}
	switch n := w.random.IntN(100); {
	case n < 5:
		r.op = "delete_node"
		w.write(r, `{"op":"delete_node","node":%q,"ts":%d}`, r.src, r.time)
	case n < 15:
		r.Topic, r.Partition, r.Time, r.time = "control", 0, w.now, w.now
		r.op = []string{"hide", "hide", "unhide", "track", "untrack"}[w.random.IntN(5)]
		w.write(r, `{"op":%q,"node":%q}`, r.op, r.src)
	case n < 40:
		w.changeTable(r)
	default:
		r.op, r.weight = []string{"insert", "insert", "like", "like", "unlike", "delete"}[w.random.IntN(6)], float64(1+w.random.IntN(4))
		w.write(r, `{"op":%q,"src":%q,"dst":%q,"weight":%v,"ts":%d}`, r.op, r.src, r.dst, r.weight, r.time)
	}
}

func (w *world) changeTable(r *written) {
	r.Topic, r.Time, r.time, r.weight = "follows", w.now+second/2, w.now, 1
	source := fmt.Sprintf(`"source":{"table":"follows","ts_ms":%d}`, r.time)
	if w.random.IntN(12) == 0 {
		clear(w.table)
		w.write(r, `{"op":"t",%s}`, source)
		return
	}
	id := w.random.IntN(20)
	r.Key = fmt.Appendf(nil, `{"id":%d}`, id)
	row := fmt.Sprintf(`{"id":%d,"src":%q,"dst":%q}`, id, r.src, r.dst)
	if !w.keyedByID {
		r.src, r.dst = fmt.Sprintf("node-%d!", id/5), fmt.Sprintf("node-%d!", id%5)
		row = fmt.Sprintf(`{"src":%q,"dst":%q}`, r.src, r.dst)
		r.Key = []byte(row)
	}
	r.Partition = id % 3
	switch {
	case w.table[id] == nil:
		w.table[id] = r
		w.write(r, `{"op":"c","before":null,"after":%s,%s}`, row, source)
	case w.random.IntN(2) == 0:
		w.table[id] = r
		w.write(r, `{"op":"u","before":null,"after":%s,%s}`, row, source)
	default:
		delete(w.table, id)
		w.write(r, `{"op":"d","before":%s,"after":null,%s}`, r.Key, source)
	}
}

// isErased is the rule of erasure as the manual gives it.
func (w *world) isErased(r *written, ids ...string) bool {
	return slices.ContainsFunc(w.log, func(e *written) bool {
		switch {
		case e.op != "delete_node" || !slices.Contains(ids, e.src):
			return false
		case e.lane() == r.lane():
			return r.offset < e.offset || r.time < e.time
		}
		return r.time <= e.time+minute || r.Time < e.Time
	})
}

// outcome is what all members must agree on. An edge is "src dst kind", with its weight and its time.
type outcome struct {
	edges    map[string][2]float64
	commands map[string]string // by id, and "hidden" or "tracked"
}

func (w *world) pair(src, dst string) string {
	if !w.directed && dst < src {
		src, dst = dst, src
	}
	return src + " " + dst + " "
}

func (w *world) want() outcome {
	want := outcome{map[string][2]float64{}, map[string]string{}}
	var clock int64
	insert := func(r *written, kind string) {
		if r.src == r.dst || w.isErased(r, r.src, r.dst) {
			return
		}
		key := w.pair(r.src, r.dst) + kind
		was := want.edges[key]
		if !w.sum {
			was[0] = 0
		}
		want.edges[key] = [2]float64{was[0] + r.weight, max(was[1], float64(r.time))}
	}
	var events []*written
	place, latest := map[*written]int64{}, map[string]int64{}
	for _, r := range w.log {
		switch {
		case r.Topic == "control":
			key := r.src + map[bool]string{true: "hidden", false: "tracked"}[strings.HasSuffix(r.op, "hide")]
			delete(want.commands, key)
			if r.op != "unhide" && !w.isErased(r, r.src) {
				want.commands[key] = r.op
			}
		case r.Topic == "edges" && r.op != "delete_node":
			key := fmt.Sprint(w.pair(r.src, r.dst), r.lane())
			latest[key] = max(latest[key], r.time)
			events, place[r], clock = append(events, r), latest[key], max(clock, r.time)
		}
	}
	slices.SortStableFunc(events, func(a, b *written) int { return cmp.Compare(place[a], place[b]) })
	for _, r := range events {
		switch pair := w.pair(r.src, r.dst); r.op {
		case "delete":
			delete(want.edges, pair+"/")
			fallthrough
		case "unlike":
			delete(want.edges, pair+"/like")
		default:
			insert(r, "/"+strings.TrimPrefix(r.op, "insert"))
		}
	}
	for _, r := range w.table {
		insert(r, "follows/")
	}
	maps.DeleteFunc(want.edges, func(_ string, e [2]float64) bool { return w.expires && int64(e[1])+ttl <= clock })
	return want
}

// replica is a member without its servers.
type replica struct {
	t       *testing.T
	cfg     *config.Config
	decoder *codec.Decoder
	engine  *pipeline.Engine
}

func (m *replica) options() pipeline.Options {
	options := pipeline.OptionsOf(m.cfg, nil)
	options.Graph.KeepTimes = true
	return options
}

func (m *replica) read(r *written) {
	decode := m.decoder.Decode
	if r.Topic == "control" {
		decode = m.decoder.DecodeCommand
	}
	events, err := decode(nil, r.Record)
	if err != nil {
		m.t.Fatalf("%s: %v", r.Value, err)
	}
	m.engine.Apply(events)
}

// restart goes through a checkpoint, and returns its bytes.
func (m *replica) restart() []byte {
	state := m.engine.Snapshot()
	space, err := m.engine.Space().MarshalBinary()
	testbed.Must(m.t, err)
	data := encoded(m.t, &Checkpoint{Graph: state, Decoder: m.decoder.Snapshot(), Sections: map[string][]byte{SpaceSection: space}})
	c, err := Decode(data)
	testbed.Must(m.t, err)
	m.decoder.Restore(c.Decoder)
	m.engine = pipeline.Restore(m.options(), c.Graph)
	return data
}

func (m *replica) readInSomeOrder(random *rand.Rand, log []*written) {
	var lanes []lane
	queues := map[lane][]*written{}
	for _, r := range log {
		if queues[r.lane()] == nil {
			lanes = append(lanes, r.lane())
		}
		queues[r.lane()] = append(queues[r.lane()], r)
	}
	for longest := []int{2, 10, 100}[random.IntN(3)]; len(lanes) > 0; {
		i := random.IntN(len(lanes))
		queue := queues[lanes[i]]
		run := min(len(queue), 1+random.IntN(longest))
		for _, r := range queue[:run] {
			m.read(r)
			switch random.IntN(80) {
			case 0:
				m.restart()
			case 1, 2:
				m.engine.Step()
			}
		}
		queues[lanes[i]] = queue[run:]
		if run == len(queue) {
			lanes = slices.Delete(lanes, i, i+1)
		}
	}
	m.engine.Step()
}

func (m *replica) got(w *world) outcome {
	got, state := outcome{map[string][2]float64{}, map[string]string{}}, m.engine.Snapshot()
	out, in := map[string]bool{}, map[string]bool{}
	for e := range state.Edges {
		got.edges[w.pair(state.Names[e.Src], state.Names[e.Dst])+e.Kind.String()] = [2]float64{e.Weight, float64(e.Time)}
	}
	for _, id := range state.Names {
		info := query.Inspect(m.engine.View(), id, 100)
		for _, e := range info.Out.Edges {
			out[fmt.Sprint(id, e.ID, e.Weight)] = true
			if !w.directed {
				in[fmt.Sprint(e.ID, id, e.Weight)] = true
			}
		}
		for _, e := range info.In.Edges {
			in[fmt.Sprint(e.ID, id, e.Weight)] = true
		}
	}
	if !maps.Equal(out, in) {
		m.t.Errorf("the out-arcs are %v, and the in-arcs %v", out, in)
	}
	for id, tracked := range state.Overrides {
		got.commands[id+"tracked"] = map[bool]string{true: "track", false: "untrack"}[tracked]
	}
	for _, id := range state.Hidden {
		got.commands[id+"hidden"] = "hide"
	}
	return got
}

func TestEveryOrderOfThePartitionsGivesOneGraphWithNoErasedID(t *testing.T) {
	erased := 0
	for seed := range uint64(120) {
		w := &world{
			random: rand.New(rand.NewPCG(seed, 21)), now: 1772366400000, table: map[int]*written{},
			directed: seed&1 > 0, sum: seed%3 == 0, expires: seed%3 == 1, keyedByID: seed&2 > 0,
		}
		for range 20 + w.random.IntN(160) {
			w.draw()
		}
		// The clock is that of plain events, once one is the newest of all.
		last := &written{Record: codec.Record{Topic: "edges", Time: w.now + 4*minute}, op: "insert", src: "a", dst: "b", weight: 1, time: w.now + 4*minute}
		w.write(last, `{"src":"a","dst":"b"}`)
		want := w.want()

		cfg, err := config.Load(map[string]string{
			"TREELINE_DIRECTED": fmt.Sprint(w.directed), "TREELINE_REPEATS": map[bool]string{false: "last", true: "sum"}[w.sum],
			"TREELINE_EDGE_TTL": map[bool]string{true: fmt.Sprint(ttl, "ms")}[w.expires], "TREELINE_INPUT_0_TOPIC": "follows",
			"TREELINE_ACTIONS": "like:1", "TREELINE_UNDO_ACTIONS": "unlike:like", "TREELINE_DIM": "4", "TREELINE_RMAX": "0.01", "TREELINE_WORKERS": "1",
		})
		testbed.Must(t, err)
		for range 4 {
			m := &replica{t: t, cfg: cfg, decoder: codec.NewDecoder(codec.OptionsOf(cfg))}
			m.engine = pipeline.New(m.options())
			m.readInSomeOrder(w.random, w.log)
			got := m.got(w)
			if !maps.Equal(got.edges, want.edges) || !maps.Equal(got.commands, want.commands) {
				t.Fatalf("seed %d gives\n%v\nwant\n%v", seed, got, want)
			}
			stored, left := m.restart(), fmt.Sprint(want)
			for _, r := range w.log {
				hasReturned := slices.ContainsFunc(w.log, func(e *written) bool {
					return e.op != "delete_node" && (e.src == r.src || e.dst == r.src) && !w.isErased(e, r.src)
				})
				if r.op == "delete_node" && !hasReturned && !strings.Contains(left, r.src) {
					erased++
					if bytes.Contains(stored, []byte(r.src)) {
						t.Fatalf("seed %d: the checkpoint holds %s", seed, r.src)
					}
				}
			}
		}
	}
	if erased < 100 {
		t.Errorf("only %d erased ids were looked for", erased)
	}
}
