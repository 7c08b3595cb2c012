package codec

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

// model is the plainest reading of the manual: a map of edges by kind, to which events are applied in order.
type model struct {
	directed, sum bool
	ttl, now      int64
	edges         map[modelEdge]modelState
}

type modelEdge struct{ src, dst, input, action string }

type modelState struct {
	weight float64
	time   int64
}

var factors = map[string]float64{"view": 1, "like": 3, "buy": 10, "insert": 1}

func (m *model) apply(input, op, src, dst string, weight float64, time int64) {
	if op == "impression" {
		return
	}
	if op != "delete_node" {
		m.now = time
	}
	if !m.directed && dst < src && op != "delete_node" {
		src, dst = dst, src
	}
	maps.DeleteFunc(m.edges, func(e modelEdge, s modelState) bool {
		samePair := e.src == src && e.dst == dst && e.input == input
		return m.ttl > 0 && s.time+m.ttl <= m.now || op == "delete_node" && (e.src == src || e.dst == src) ||
			samePair && (op == "delete" || op == "unlike" && e.action == "like")
	})
	if factor, inserts := factors[op]; inserts && src != dst {
		e := modelEdge{src, dst, input, op}
		state := modelState{weight * factor, time}
		if m.sum {
			state.weight += m.edges[e].weight
		}
		m.edges[e] = state
	}
}

func (m *model) weights() map[string]float64 {
	weights := map[string]float64{}
	for e, s := range m.edges {
		weights[e.src+">"+e.dst] += s.weight
	}
	return weights
}

// Each round's records are spread over partitions at random, and read in a random order of those.
func TestKindsInputsAndDeletedNodesMatchAModelInAnyOrderOfArrival(t *testing.T) {
	const tick = 2000
	for seed := range uint64(64) {
		random := rand.New(rand.NewPCG(seed, 2))
		m := &model{directed: seed&1 > 0, sum: seed&2 > 0, ttl: int64(seed&4) * 50 * tick, edges: map[modelEdge]modelState{}}
		pairs := []string{
			fmt.Sprint("DIRECTED=", m.directed), "REPEATS=" + map[bool]string{false: "last", true: "sum"}[m.sum],
			"ACTIONS=view:1,like:3,buy:10", "UNDO_ACTIONS=unlike:like", "IGNORE_ACTIONS=impression",
			"INPUT_0_TOPIC=follows", "INPUT_0_SRC_FIELD=from", "INPUT_0_DST_FIELD=to",
		}
		if m.ttl > 0 {
			pairs = append(pairs, fmt.Sprintf("EDGE_TTL=%dms", m.ttl))
		}
		r := newReplica(t, pairs...)
		ops := strings.Fields("view view like like buy insert unlike delete impression")
		nodes := []int{4, 12}[seed>>3&1]
		time := int64(stampOfTests)
		for range 40 {
			queues := map[[2]int][]Record{}
			for range 1 + random.IntN(30) {
				time += tick * (1 + random.Int64N(4))
				input, op := random.IntN(2), ops[random.IntN(len(ops))]
				src, dst, weight := fmt.Sprint("n", random.IntN(nodes)), fmt.Sprint("n", random.IntN(nodes)), float64(1+random.IntN(3))
				record := Record{Topic: []string{"edges", "follows"}[input], Partition: random.IntN(3), Time: time}
				layout := []string{`{"src":%q,"dst":%q,"op":%q,"weight":%v}`, `{"from":%q,"to":%q,"op":%q,"weight":%v}`}[input]
				record.Value = fmt.Appendf(nil, layout, src, dst, op, weight)
				if m.sum && m.ttl > 0 { // a sum that expires needs its own inserts in order
					record.Partition = int(src[1]+dst[1]) % 3
				}
				deletesNode := random.IntN(40) == 0
				if deletesNode {
					op = "delete_node"
					record.Value = fmt.Appendf(nil, `{"op":"delete_node","node":%q}`, src)
				}
				m.apply(record.Topic, op, src, dst, weight, time)
				lane := [2]int{input, record.Partition}
				queues[lane] = append(queues[lane], record)
				if deletesNode {
					time += ErasureMargin.Milliseconds()
				}
			}
			for len(queues) > 0 {
				lane := [2]int{random.IntN(2), random.IntN(3)}
				if len(queues[lane]) == 0 {
					delete(queues, lane)
					continue
				}
				r.mustRead(queues[lane][0])
				queues[lane] = queues[lane][1:]
				switch random.IntN(60) {
				case 0:
					r.restart()
				case 1:
					r.graph.Commit()
					r.graph.Compact()
				case 2, 3, 4, 5:
					r.graph.Commit()
				}
			}
			if got := r.edges(); !maps.Equal(got, m.weights()) {
				t.Fatalf("seed %d: the edges are\n%v\nwant\n%v", seed, got, m.weights())
			}
		}
	}
}
