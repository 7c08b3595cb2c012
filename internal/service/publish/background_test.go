package publish

import (
	"runtime"
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

func (r *rig) count(y float32) (n int) {
	for _, values := range r.Values() {
		if values[1] == y {
			n++
		}
	}
	return n
}

func list(id string, items ...string) pipeline.List {
	list := pipeline.List{ID: id}
	for i, item := range items {
		list.Items = append(list.Items, pipeline.Scored{ID: item, Score: float32(len(items) - i)})
	}
	return list
}

func (r *rig) list(key string) []string {
	return r.Redis.ZRevRange(r.t.Context(), r.Key(key), 0, -1).Val()
}

func TestTheSweepNeitherDelaysWindowsNorStarves(t *testing.T) {
	const nodes = 5 * batchSize
	r := newRig(t)
	term := r.lead(numbered(nodes, 0))
	moved := numbered(nodes, 1)
	term.Submit(moved.at(0))
	r.turn(term)
	term.SubmitSweep(moved.all(), nil)
	if sweep, lists := term.Busy(); !sweep || lists || term.Behind() {
		t.Error("the term is not busy, or the sweep counts as lists or as a window")
	}

	// The window finds one vector last in the sweep's queue.
	last := moved.all()[nodes-1]
	term.Submit(moved.at(1, last))
	_, err := term.flush(t.Context(), false)
	testbed.Must(t, err)
	if r.Meta().Offsets()["edges"][0] != 1 || r.Values()[last][1] != 1 || r.count(1) != 1 {
		t.Fatalf("with the window, %d of the sweep's vectors are written, and meta is %v", r.count(1), r.Meta())
	}
	for offset := range int64(5) {
		term.Submit(moved.at(2 + offset))
		testbed.Must(t, term.turn(t.Context(), false))
	}
	r.expect(numbered(nodes, 1))

	term.Submit(numbered(nodes, 2).at(7))
	r.turn(term)
	term.SubmitSweep([]string{"0"}, nil)
	r.turn(term, term)
	busy, _ := term.Busy()
	if v := r.Vectors("vec")["0"]; int(v.Version) != r.Meta().Int("version") || busy {
		t.Errorf("a swept vector has version %d, and meta is %v", v.Version, r.Meta())
	}
}

func TestUrgentListsComeBeforeMetaAndTheRestAfter(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"a": {1, 0}, "b": {1, 0}, "c": {1, 0}})
	term.SubmitLists([]pipeline.List{list("a", "x", "y"), list("b", "x"), list("c", "z")})
	next := fixed{}.at(1)
	next.Lists = []pipeline.List{list("a", "y"), list("c", "z")}
	term.Submit(next)
	_, err := term.flush(t.Context(), false)
	testbed.Must(t, err)
	if !slices.Equal(r.IDs("rec"), []string{"a", "c"}) || !slices.Equal(r.list("rec:a"), []string{"y"}) {
		t.Errorf("with meta, %q have lists, and a's is %q", r.IDs("rec"), r.list("rec:a"))
	}
	next = fixed{}.at(2)
	next.Removed = []string{"a", "c"}
	term.Submit(next)
	r.turn(term)
	if !slices.Equal(r.IDs("rec"), []string{"b"}) || len(term.ids.ids)-len(term.ids.free) != 1 || len(term.lists.content) > 0 {
		t.Errorf("%q have lists, and the term holds %q and %v", r.IDs("rec"), term.ids.ids, term.lists.content)
	}
}

func TestANodeTakesAFewBytesAlsoWhileRedisIsAway(t *testing.T) {
	const nodes = 500_000
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	term := newTerm(New(Options{Dim: 128, Lists: true}), shard.Only, nil, 1)
	before := heap()
	for i := range 2 * nodes {
		id := "node:" + strconv.Itoa(i%nodes)
		next := fixed{}.at(int64(i), id)
		next.Lists, next.Unseen = []pipeline.List{list(id, "a")}, []string{id}
		term.Submit(next)
	}
	at(&term.records, nodes)
	each := (heap() - before) / nodes
	runtime.KeepAlive(term)
	t.Logf("%d bytes a node", each)
	if each > 128 {
		t.Errorf("a node with its list takes %d bytes", each)
	}
}

func TestThePopularListIsForThoseWhoHaveNone(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"a": {1, 0}})
	term.SubmitLists([]pipeline.List{list("a", "own")})
	term.SubmitPopular(list("", "old").Items)
	r.turn(term)
	term.SubmitPopular(list("", "star", "second", "third").Items)
	r.turn(term)
	testbed.Must(t, r.Redis.Del(t.Context(), r.Key("popular")).Err())
	r.turn(term, term)
	for id, want := range map[string][]string{"a": {"own"}, "newcomer": {"star", "second"}, "star": {"second", "third"}} {
		got, personal, err := vectors.NewReader(r.Redis, "treeline").RecommendationsOrPopular(t.Context(), id, 2)
		if err != nil || personal != (id == "a") || !slices.EqualFunc(got, want, func(a vectors.Scored, id string) bool { return a.ID == id }) {
			t.Errorf("%s gets %v, %t, %v", id, got, personal, err)
		}
	}
}
