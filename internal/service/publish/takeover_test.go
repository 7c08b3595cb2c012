package publish

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

// settle runs a term until it has checked everything.
func (r *rig) settle(term *Term) {
	r.t.Helper()
	for waiting := 1; waiting > 0 || term.scan.due || term.hasUrgentWork(); waiting, _ = term.backlog() {
		select {
		case <-term.wake:
		case <-term.rested:
		}
		testbed.Must(r.t, term.turn(r.t.Context(), false))
	}
}

func (r *rig) records() (count int64) {
	for _, end := range r.Kafka.Ends(r.Topic("embeddings")) {
		count += end
	}
	return count
}

func (r *rig) resume(source fixed, offset int64, due ...string) *Term {
	term, first := r.claim(shard.Only), source.at(offset)
	first.Resumes, first.Due = true, due
	term.SubmitSpace("space", savedText("saved"))
	term.Begin("space", "origin", first)
	return term
}

func TestATakeoverPublishesNewEventsFirstAndRewritesOnlyWhatIsWrong(t *testing.T) {
	r := rigOn(t, testbed.NewKafka(t), testbed.NewRedis(t))
	const nodes = quickScan + 10
	r.turn(r.resume(numbered(nodes, 1), 1))
	testbed.Must(t, r.Redis.HSet(t.Context(), r.Key("tgt:stray"), "id", "stray").Err())
	before := r.records()

	now := numbered(nodes, 1.001) // within PUBLISH_EPSILON
	now["7"], now["new"] = []float32{1, 2}, []float32{1, 3}
	delete(now, "2")
	heir := r.resume(now, 2, "1", "2", "new", "never tracked")
	_, err := heir.flush(t.Context(), false)
	testbed.Must(t, err)
	if waiting, _ := heir.backlog(); r.Meta().Offsets()["edges"][0] != 2 || r.Meta().Int("tracked") != nodes || r.records() != before+3 || waiting < nodes {
		t.Fatalf("after %d records, and with %d vectors to check, meta is %v", r.records()-before, waiting, r.Meta())
	}
	r.settle(heir)
	want := numbered(nodes, 1)
	want["1"], want["7"], want["new"] = now["1"], now["7"], now["new"]
	delete(want, "2")
	r.expect(want)
	if r.records() != before+4 || len(r.IDs("tgt")) > 0 {
		t.Errorf("it wrote %d records, and left %q", r.records()-before, r.IDs("tgt"))
	}
}

func TestMetaWaitsForAllWhereTheLastProgressMayNotHold(t *testing.T) {
	for name, damage := range map[string]func(*rig){
		"the fence is lost": func(r *rig) { r.Redis.Del(t.Context(), r.Key("fence")) },
		"the topic is new":  func(r *rig) { r.Kafka.Recreate(r.Topic("embeddings"), 1) },
		"other settings":    func(r *rig) { r.profile = "other" },
		"release 0.2.0 led": func(r *rig) { r.profile = ""; r.turn(r.resume(numbered(50, 1), 1)); r.profile = "profile" },
	} {
		r := newRig(t)
		r.turn(r.resume(numbered(50, 1), 1))
		damage(r)
		heir := r.resume(numbered(60, 2), 2)
		heir.scan.awaited = false // as on a large shard
		if _, err := heir.flush(t.Context(), false); err != nil || !heir.Behind() {
			t.Errorf("where %s, meta does not wait: %v", name, err)
		}
		r.turn(heir)
		r.expect(numbered(60, 2))
	}
}

func TestAWindowGoesAheadOfAFirstStart(t *testing.T) {
	r, all := newRig(t), numbered(3*batchSize, 1)
	term := r.begin(shard.Only, all, 1)
	term.Submit(all.at(2, "7"))
	_, err := term.flush(t.Context(), false)
	if err != nil || !slices.Equal(r.IDs("vec"), []string{"7"}) || len(r.Meta()) > 0 {
		t.Errorf("it gives %v, with %d vectors and the meta %v", err, len(r.IDs("vec")), r.Meta())
	}
}

// linked is a source with some edges.
type linked struct {
	Source
	edges []string
}

func (l linked) MayHold(owner, id string) bool { return !slices.Contains(l.edges, owner+" "+id) }

func TestANewTargetLeavesAListThatTheEngineHasNotSeen(t *testing.T) {
	r, all := newRig(t), numbered(3, 1)
	old := r.lead(all)
	old.SubmitLists([]pipeline.List{list("0", "x", "y", "z"), list("1", "x"), list("2", "x")})
	r.turn(old)
	heir, first := r.claim(shard.Only), all.at(1)
	first.Source, first.Unseen = linked{first.Source, []string{"0 x", "0 z", "1 x", "2 y"}}, []string{"0", "1", "2", "gone"}
	heir.Begin("space", "origin", first)
	r.turn(heir)
	if !slices.Equal(r.IDs("rec"), []string{"0", "2"}) || !slices.Equal(r.list("rec:0"), []string{"y"}) {
		t.Errorf("%q have lists, and the first is %q", r.IDs("rec"), r.list("rec:0"))
	}
	testbed.Must(t, r.Redis.Del(t.Context(), r.Key("rec:2")).Err())
	r.turn(heir, heir)
	if got := r.list("rec:2"); !slices.Equal(got, []string{"computed"}) {
		t.Errorf("a lost list comes back as %q", got)
	}
}

func TestTheIndexAgreesWithAMap(t *testing.T) {
	random, x, want := rand.New(rand.NewPCG(1, 2)), index{}, map[string]int32{}
	for range 100_000 {
		id := strconv.Itoa(random.IntN(3000))
		slot, found := x.find(id)
		if old, had := want[id]; found != had || found && slot != old {
			t.Fatalf("%s is at %d, want %d", id, slot, old)
		}
		if found {
			x.release(slot)
			delete(want, id)
		} else {
			want[id] = x.slot(id)
		}
	}
	if distinct := slices.Compact(slices.Sorted(maps.Values(want))); len(distinct) != len(want) || len(x.ids) > 3000 {
		t.Errorf("%d ids have %d of %d slots", len(want), len(distinct), len(x.ids))
	}
}
