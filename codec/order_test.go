package codec

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func unkeyed(partition int, stamp int64, value string) Record {
	return Record{Topic: "edges", Partition: partition, Time: stamp, Value: []byte(value)}
}

// interleave reads partitions in a random order, in runs, with a restart now and then.
func (m *replica) interleave(random *rand.Rand, records []Record) {
	queues := map[int][]Record{}
	for _, record := range records {
		queues[record.Partition] = append(queues[record.Partition], record)
	}
	for len(queues) > 0 {
		partitions := slices.Sorted(maps.Keys(queues))
		p := partitions[random.IntN(len(partitions))]
		run := min(len(queues[p]), 1+random.IntN(1+len(records)/10))
		m.mustRead(queues[p][:run]...)
		queues[p] = queues[p][run:]
		if len(queues[p]) == 0 {
			delete(queues, p)
		}
		if random.IntN(8) == 0 {
			m.restart()
		}
	}
}

func TestInsertsEachFollowedByItsDeleteLeaveNothing(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 3))
		edges := []int{2000, 50}[seed&1]
		var records []Record
		for i := range 4000 {
			value := fmt.Sprintf(`{"src":"u%d","dst":"v","op":%q}`, i/2%edges, []string{"insert", "delete"}[i%2])
			records = append(records, unkeyed(random.IntN(4), stampOfTests+int64(i/301), value))
		}
		m := newReplica(t, "REPEATS="+[]string{"last", "sum"}[seed>>1&1])
		m.interleave(random, records)
		m.expect(nil)
	}
}

// Times tie, and go back within a partition.
func TestEveryOrderOfArrivalGivesOneGraph(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 4))
		var records []Record
		for i := range 150 {
			op := []string{"insert", "like", "like", "unlike", "delete"}[random.IntN(5)]
			value := fmt.Sprintf(`{"src":%d,"dst":%d,"op":%q,"weight":%d,"ts":%d}`,
				random.IntN(3), random.IntN(3), op, 1+random.IntN(9), stampOfTests-100+int64(i/20+random.IntN(3)))
			records = append(records, unkeyed(random.IntN(3), stampOfTests+random.Int64N(2), value))
		}
		pairs := []string{"ACTIONS=like:2", "UNDO_ACTIONS=unlike:like", "REPEATS=" + []string{"last", "sum"}[seed&1], fmt.Sprint("DIRECTED=", seed&2 > 0)}
		first, second := newReplica(t, pairs...), newReplica(t, pairs...)
		first.interleave(random, records)
		second.interleave(random, records)
		second.expect(first.edges())
	}
}

func TestOrderOfOneEdge(t *testing.T) {
	const insert, remove, at = `{"src":"a","dst":"b"}`, `{"src":"a","dst":"b","op":"delete"}`, stampOfTests
	dated := func(value string, ms int64) string { return fmt.Sprintf(`{"ts":%d,%s`, ms, value[1:]) }
	keyed := func(r Record) Record {
		r.Key = []byte(`["a","b"]`)
		return r
	}
	for name, c := range map[string]struct {
		records []Record
		stays   bool
	}{
		"an older insert comes late":              {[]Record{unkeyed(0, at+1, remove), unkeyed(1, at, insert)}, false},
		"an older delete comes late":              {[]Record{unkeyed(0, at+1, insert), unkeyed(1, at, remove)}, true},
		"offsets decide within a partition":       {[]Record{unkeyed(0, at+1, remove), unkeyed(0, at, insert)}, true},
		"the event's own time comes first":        {[]Record{unkeyed(0, at, dated(remove, at-1)), unkeyed(1, at+1, dated(insert, at-2))}, false},
		"the record's timestamp breaks a tie":     {[]Record{unkeyed(0, at+1, dated(insert, at)), unkeyed(1, at, dated(remove, at))}, true},
		"a keyed insert before an unkeyed delete": {[]Record{unkeyed(0, at+1, remove), keyed(unkeyed(1, at, insert))}, false},
		"an unkeyed insert before a keyed delete": {[]Record{keyed(unkeyed(0, at+1, remove)), unkeyed(1, at, insert)}, false},
		"a keyed insert after an unkeyed delete":  {[]Record{keyed(unkeyed(0, at+1, insert)), unkeyed(1, at, remove)}, true},
		"two producers with different keys":       {[]Record{keyed(unkeyed(0, at+1, insert)), {Topic: "edges", Partition: 1, Time: at, Key: []byte("b"), Value: []byte(remove)}}, true},
		"one key, after partitions were added":    {[]Record{keyed(unkeyed(1, at+1, insert)), keyed(unkeyed(0, at, remove))}, true},
		"a timestamp in seconds":                  {[]Record{unkeyed(0, at-1, remove), unkeyed(1, at/1000, insert)}, true},
		"a timestamp in microseconds":             {[]Record{unkeyed(0, at*1000, insert), unkeyed(1, at+1, remove)}, false},
		"a timestamp in the year 2999":            {[]Record{unkeyed(0, at, "{\"src\":1,\"dst\":1}"), unkeyed(0, 32472144000000, insert), unkeyed(1, at+1, remove)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := newReplica(t)
			m.mustRead(c.records...)
			if stays := len(m.edges()) == 1; stays != c.stays {
				t.Errorf("the edge stays: %t", stays)
			}
		})
	}
}

func TestHistoryHoldsOnlyWhatMayBeOvertaken(t *testing.T) {
	m := newReplica(t)
	remembered := func() int {
		state := m.decoder.Snapshot()
		return state.History.Len()
	}
	m.feed("a", `{"src":"a","dst":"b"}`)
	m.feed("", `{"src":"a","dst":"c"}`)
	if remembered() != 2 {
		t.Errorf("%d of 2 events are remembered", remembered())
	}
	m.now += OrderHorizon.Milliseconds() + 1
	m.decoder.SetPartitions("edges", 1)
	m.feed("", `{"src":"a","dst":"d"}`)
	if remembered() != 0 {
		t.Errorf("%d events are remembered past the horizon, or of a topic with one partition", remembered())
	}
}

func TestAnInsertThatMayUndoAForgottenDeleteIsCounted(t *testing.T) {
	m := newReplica(t)
	m.mustRead(unkeyed(0, m.now, `{"src":"a","dst":"b","op":"delete"}`))
	old := fmt.Sprintf(`"ts":%d}`, m.now-1)
	m.now += OrderHorizon.Milliseconds() + 1
	m.mustRead(unkeyed(0, m.now, `{"src":"c","dst":"d"}`))
	m.restart()
	for _, c := range []struct {
		key, value string
		want       int64
	}{
		{"", `{"src":"a","dst":"b",` + old, 1},
		{"", `{"src":"a","dst":"e"}`, 0},
		{"a", `{"src":"a","dst":"f",` + old, 0},
		{"1d7f-10a", `{"src":10,"dst":7,` + old, 1},
	} {
		m.feed(c.key, c.value)
		if got := m.decoder.TakeCounts().PastHorizon; got != c.want {
			t.Errorf("%s with the key %q counts %d", c.value, c.key, got)
		}
	}
}

func TestADeleteInAnotherFieldIsNoInsert(t *testing.T) {
	m := newReplica(t)
	for value, refused := range map[string]bool{
		`{"src":"a","dst":"b","action":"delete"}`:                 true,
		`{"src":"a","dst":"b","operation":"DELETE"}`:              true,
		`{"src":"a","dst":"b","type":"unfollow"}`:                 true,
		`{"src":"a","dst":"b","Op":"D"}`:                          true,
		`{"src":"a","dst":"b","meta":{"op":"delete"}}`:            true,
		`{"src":"a","dst":"b","type":"D","meta":{"op":"insert"}}`: false,
		`{"src":"a","dst":"b","action":"like"}`:                   false,
		`{"src":"a","dst":"b","op":"insert","action":"delete"}`:   false,
	} {
		events, err := m.decoder.Decode(nil, unkeyed(0, m.now, value))
		if refused != (len(events) == 0) || refused != strings.Contains(fmt.Sprint(err), "TREELINE_OP_FIELD") {
			t.Errorf("%s gives %v, %v", value, events, err)
		}
	}
}

func TestHistoryKeepsItsNewestEvents(t *testing.T) {
	h := restoreHistory(History{}, new(clock))
	const total = OrderEvents + 3*chunkEntries + 5
	for i := range uint64(total) {
		h.add(entry{stored: stored{hash: i * 0x9E3779B97F4A7C15 >> 8, time: int64(i)}})
	}
	for i := uint64(0); i < total; i += 97 {
		n := h.newest(i * 0x9E3779B97F4A7C15 >> 8)
		if kept := i >= total-OrderEvents; kept != (n != 0) || kept && h.entry(n).time != int64(i) {
			t.Fatalf("event %d of %d is found as %d", i, total, n)
		}
	}
}

func TestAnEventFromTheFutureExpiresNothing(t *testing.T) {
	now := time.Now().UnixMilli()
	const hour = 3600_000
	for name, wrong := range map[string]Record{
		"its own time is two hours ahead":   unkeyed(0, now, fmt.Sprintf(`{"src":"x","dst":"y","ts":%d}`, now+2*hour)),
		"its record's timestamp is too":     unkeyed(0, now+2*hour, fmt.Sprintf(`{"src":"x","dst":"y","ts":%d}`, now+2*hour)),
		"its timestamp is in microseconds":  unkeyed(0, now*1000, `{"src":"x","dst":"y"}`),
		"its timestamp is in the year 2999": unkeyed(1, 32472144000000, `{"src":"x","dst":"y"}`),
	} {
		t.Run(name, func(t *testing.T) {
			m := newReplica(t, "EDGE_TTL=1h")
			for i := range 1000 {
				m.mustRead(unkeyed(0, now-hour/2, fmt.Sprintf(`{"src":"a","dst":%d}`, i)))
			}
			m.mustRead(wrong)
			m.restart()
			m.mustRead(unkeyed(0, now, `{"src":"later","dst":"y"}`), unkeyed(0, now-2*hour, `{"src":"stale","dst":"y"}`))
			if edges := len(m.edges()); edges != 1002 || m.graph.Time() > time.Now().UnixMilli() || m.graph.ExpiredOnArrival() != 1 {
				t.Errorf("%d edges at %d, and %d inserts expired on arrival", edges, m.graph.Time(), m.graph.ExpiredOnArrival())
			}
		})
	}
}
