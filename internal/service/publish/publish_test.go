package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

// fixed is an engine whose vectors never turn.
type fixed map[string][]float32

func (f fixed) AlignTo(map[string][]float32) bool     { return true }
func (f fixed) Vectors() iter.Seq2[string, []float32] { return maps.All(f) }
func (f fixed) Targets() iter.Seq2[string, []float32] { return maps.All(f) }

// rig calls a term's steps itself, so that a test decides what happens between them.
type rig struct {
	*testbed.Deployment
	t testing.TB
}

func newRig(t testing.TB) *rig {
	r := &rig{testbed.NewDeployment(t, testbed.NewKafka(t), testbed.AnyRedis(t)), t}
	r.Settings["DIM"] = "2"
	return r
}

func (r *rig) publisher() *Publisher {
	cfg := r.Config(nil)
	kafka, err := connect.NewKafka(cfg)
	testbed.Must(r.t, err)
	redis, err := connect.NewRedis(cfg)
	testbed.Must(r.t, err)
	r.t.Cleanup(func() {
		kafka.Close()
		_ = redis.Close()
	})
	return New(cfg, Options{
		Redis: redis, Kafka: kafka, Log: slog.New(slog.DiscardHandler),
		OnMeta: func(Meta) {}, OnWindow: func(Report) {}, OnParked: func(int) {}, OnRepaired: func(int) {}, OnTrouble: func(error) {},
	})
}

// lead is a new member that has published these vectors.
func (r *rig) lead(vectors fixed) *Term {
	r.t.Helper()
	term, err := r.publisher().Claim(r.t.Context(), nil, func(Meta) error { return nil })
	testbed.Must(r.t, err)
	term.Begin(vectors, "", window())
	testbed.Must(r.t, term.turn(r.t.Context(), true))
	return term
}

func window(vectors ...pipeline.Vector) Window {
	return Window{Update: &pipeline.Update{Vectors: vectors}, Offsets: consumer.Offsets{}}
}

func vector(id string, values ...float32) pipeline.Vector {
	return pipeline.Vector{ID: id, Values: values}
}

func (r *rig) expect(want fixed) {
	r.t.Helper()
	if got := r.Values(); !maps.EqualFunc(got, want, slices.Equal) {
		r.t.Fatalf("Redis has %v, want %v", got, want)
	}
	r.AwaitTopicEqualsRedis()
}

func TestOnlyVectorsThatMovedFarEnoughAreWritten(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"creeps": {100, 0}, "touched": {100, 0}, "broken": {100, 0}})
	touched := pipeline.Vector{ID: "touched", Values: []float32{100, 0.001}, Touched: true}
	term.Submit(window(vector("creeps", 100, 0.6), touched, vector("broken", float32(math.NaN()), 0), vector("new", float32(math.Inf(1)), 0)))
	testbed.Must(t, term.turn(t.Context(), false))
	r.expect(fixed{"creeps": {100, 0}, "touched": {100, 0.001}, "broken": {100, 0}})

	term.Submit(window(vector("creeps", 100, 1.2)))
	testbed.Must(t, term.turn(t.Context(), false))
	r.expect(fixed{"creeps": {100, 1.2}, "touched": {100, 0.001}, "broken": {100, 0}})
}

func TestARaisedEpsilonHoldsForTouchedNodesToo(t *testing.T) {
	r := newRig(t)
	r.Settings["PUBLISH_EPSILON"] = "0.2"
	term := r.lead(fixed{"near": {100, 0}, "far": {100, 0}})
	term.Submit(window(pipeline.Vector{ID: "near", Values: []float32{100, 19}, Touched: true}, vector("far", 100, 21)))
	testbed.Must(t, term.turn(t.Context(), false))
	r.expect(fixed{"near": {100, 0}, "far": {100, 21}})
}

func TestADeposedLeaderWritesNothing(t *testing.T) {
	r := newRig(t)
	old := r.lead(fixed{"a": {1, 0}})
	heir := r.lead(fixed{"a": {2, 0}})
	meta, records := r.Meta(), r.Kafka.Ends(r.Topic("embeddings"))

	old.Submit(window(vector("a", 9, 9), vector("b", 9, 9)))
	old.SubmitLists([]pipeline.List{{ID: "a", Items: []pipeline.Scored{{ID: "b", Score: 1}}}})
	frozen := old.takeWork() // as if it had passed the first check before it froze
	for _, err := range []error{old.writeVectors(t.Context(), frozen), old.flushLists(t.Context()), old.Run(t.Context())} {
		if !errors.Is(err, ErrLost) {
			t.Errorf("a write gives %v", err)
		}
	}
	if !maps.Equal(r.Meta(), meta) || !maps.Equal(r.Kafka.Ends(r.Topic("embeddings")), records) || len(r.IDs("rec")) > 0 {
		t.Error("the old leader wrote something")
	}

	// Kafka cannot refuse its records, even when the heir has written after them.
	testbed.Must(t, old.output.write(t.Context(), frozen.vectors))
	heir.Submit(window(vector("c", 3, 0)))
	testbed.Must(t, heir.turn(t.Context(), true))
	testbed.Must(t, heir.turn(t.Context(), false))
	r.expect(fixed{"a": {2, 0}, "c": {3, 0}})

	testbed.Must(t, r.Redis.FlushAll(t.Context()).Err())
	if err := old.Run(t.Context()); !errors.Is(err, ErrLost) || len(r.Redis.Keys(t.Context(), "*").Val()) > 0 {
		t.Errorf("after a flush the old leader writes, and gets %v", err)
	}
}

func TestAClaimFailsIfAnotherCameAfterItsConfirmation(t *testing.T) {
	r := newRig(t)
	slow := r.publisher()
	slow.Observe(1 << 52) // its clock is far ahead
	var heir *Term
	_, err := slow.Claim(t.Context(), nil, func(Meta) error {
		heir = r.lead(fixed{"a": {1, 0}})
		return nil
	})
	if !errors.Is(err, ErrLost) {
		t.Fatalf("the claim gives %v", err)
	}
	testbed.Must(t, heir.turn(t.Context(), true))
}

func TestVersionsRisePastAClockThatWasAhead(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"a": {1, 0}})
	term.version = 1 << 52
	term.Submit(window(vector("a", 2, 0)))
	testbed.Must(t, term.turn(t.Context(), false))
	before := r.Meta()
	testbed.Must(t, r.Redis.FlushAll(t.Context()).Err())
	r.lead(fixed{"a": {2, 0}})
	if after := r.Meta(); after.Int("version") <= before.Int("version") || after["space"] != before["space"] {
		t.Errorf("meta went from %v to %v", before, after)
	}
}

func TestARepeatedWriteIsHarmlessAndALateOneIsRefused(t *testing.T) {
	r := newRig(t)
	guard := r.lead(fixed{}).fence
	set := func(value string) error {
		return guard.write(t.Context(), []command{{r.Key("x"), []any{"SET", value}}})
	}
	testbed.Must(t, set("first"))
	guard.writes--
	testbed.Must(t, set("first"))
	testbed.Must(t, set("second"))
	guard.writes -= 2
	if err := set("first"); !errors.Is(err, ErrLost) || r.Redis.Get(t.Context(), r.Key("x")).Val() != "second" {
		t.Errorf("the late write gives %v", err)
	}
}

func TestMetaWaitsForTheTopicAndACrashLeavesNoOrphan(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"stays": {1, 0}, "goes": {1, 0}})
	before := r.Meta()
	fault := r.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	next := window(vector("stays", 2, 0))
	next.Removed = []string{"goes"}
	term.Submit(next)
	if err := term.turn(t.Context(), true); err == nil || !term.Behind() || !maps.Equal(r.Meta(), before) {
		t.Fatalf("with no acknowledgement the flush gives %v, and meta is %v", err, r.Meta())
	}
	fault.Remove()

	// The member dies after one more record, which only the topic has.
	testbed.Must(t, term.output.write(t.Context(), []change[Vector]{{"half", &Vector{"half", []float32{1, 1}, &Stamp{Version: 5}}}}))
	r.lead(fixed{"stays": {2, 0}})
	r.expect(fixed{"stays": {2, 0}})
}

func TestEverNewIDsDoNotPileUpDuringAnOutage(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"stays": {1, 0}, "goes": {1, 0}})
	testbed.Must(t, term.publisher.redis.Close())
	next := window()
	next.Removed = []string{"goes"}
	for i := range mostRemovals + 1 {
		next.Removed = append(next.Removed, strconv.Itoa(i))
	}
	term.Submit(next)
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	if err := term.Run(ctx); !errors.Is(err, ErrLost) {
		t.Fatalf("the term ends with %v", err)
	}
	r.lead(fixed{"stays": {1, 0}})
	r.expect(fixed{"stays": {1, 0}})
}

func TestATakeoverReadsOnlyTheTailOfTheTopic(t *testing.T) {
	r := newRig(t)
	r.lead(fixed{"a": {1, 0}})
	fetches := r.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
	r.lead(fixed{"a": {1, 0}, "evicted": {1, 0}})
	if fetches.Hits() > 0 {
		t.Error("the topic was read, though it agreed with Redis")
	}
	testbed.Must(t, r.Redis.Del(t.Context(), r.Key("vec:evicted")).Err())
	r.lead(fixed{"a": {1, 0}})
	r.expect(fixed{"a": {1, 0}})
}

func TestRecordsThatVanishBeforeTheyAreReadEndTheTerm(t *testing.T) {
	r := newRig(t)
	testbed.Must(t, r.Kafka.CreateTopic(r.Topic("embeddings"), 1, nil))
	term := r.lead(fixed{"a": {1, 0}})
	r.Kafka.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: r.Topic("embeddings"), Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 5}}}}
		return response, nil, true
	})
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	if err := term.audit(ctx); !errors.Is(err, ErrLost) {
		t.Errorf("the audit gives %v", err)
	}
}

func TestWindowsFitASmallBatchLimitAndListsMayBeLong(t *testing.T) {
	r := newRig(t)
	testbed.Must(t, r.Kafka.CreateTopic(r.Topic("embeddings"), 1, map[string]string{"max.message.bytes": "3000"}))
	vectors, list := fixed{}, pipeline.List{ID: "0"}
	for i := range 10000 {
		list.Items = append(list.Items, pipeline.Scored{ID: strconv.Itoa(i), Score: float32(i) / 7})
		vectors[strconv.Itoa(i%3000)] = []float32{float32(i), 1}
	}
	term := r.lead(vectors)
	r.expect(vectors)
	term.SubmitLists([]pipeline.List{list})
	testbed.Must(t, term.turn(t.Context(), false))
	if best := r.Redis.ZRevRangeWithScores(t.Context(), r.Key("rec:0"), 0, -1).Val(); len(best) != 10000 || float32(best[0].Score) != list.Items[9999].Score {
		t.Errorf("the list has %d items", len(best))
	}
}

func TestAPrefixIsNoPattern(t *testing.T) {
	r := newRig(t)
	r.Settings["OUTPUT_TOPIC"] = "none"
	for _, prefix := range []string{"ab", `a[b]`, "a*", `a\`} {
		r.Settings["REDIS_PREFIX"] = prefix
		r.lead(fixed{"old": {1, 0}})
		r.lead(fixed{"new": {1, 0}})
	}
	if keys := r.Redis.Keys(t.Context(), "*:vec:*").Val(); len(keys) != 4 {
		t.Errorf("the keys are %q", keys)
	}
}

func TestEveryKeyHasAFenceInItsSlot(t *testing.T) {
	server := testbed.NewRedis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(testbed.FreePort(t)))
	slot := func(key string) int64 {
		n, err := server.Client.ClusterKeySlot(t.Context(), key).Result()
		testbed.Must(t, err)
		return n
	}
	for _, keys := range []Keys{"treeline", "{tag}", "half{open", "empty{}", "}{"} {
		fences := keys.fences(true)
		for _, id := range []string{"alice", "42", "{a}", "}", "{}{b}", "名前"} {
			if key := keys.Vector(id); slot(key) != slot(fences[fenceIndex(fences, key)]) {
				t.Errorf("%s has the fence %s", key, fences[fenceIndex(fences, key)])
			}
		}
	}
}

func TestRecordsHoldEveryFloatExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	v := &Vector{"a\"\n<\u2028", []float32{0, 1, -1e21, 1e-7, math.MaxFloat32, math.SmallestNonzeroFloat32}, &Stamp{1<<53 - 1, "space", ""}}
	for power := -6; power <= 2; power++ {
		near := math.Float32bits(float32(math.Pow10(power)))
		for bits := near - 20; bits <= near+20; bits++ {
			v.Values = append(v.Values, math.Float32frombits(bits))
		}
	}
	for len(v.Values) < 100000 {
		if x := []float32{math.Float32frombits(random.Uint32()), float32(random.NormFloat64())}; finite(x) {
			v.Values = append(v.Values, x...)
		}
	}
	var record struct {
		ID      string
		Version int64
		Vector  []float64 // as most readers will parse them
	}
	testbed.Must(t, json.Unmarshal(v.appendRecord(nil), &record))
	if record.ID != v.ID || record.Version != v.Version || !slices.EqualFunc(record.Vector, v.Values, func(a float64, b float32) bool { return float32(a) == b }) {
		t.Errorf("%q at version %d came back with other values", record.ID, record.Version)
	}
}

// BenchmarkWindow publishes a window that moved 3,000 vectors of 128 numbers.
func BenchmarkWindow(b *testing.B) {
	r := newRig(b)
	r.Settings["DIM"] = "128"
	r.Kafka = testbed.NewKafka(b, kfake.BlackholeProduce())
	r.Settings["KAFKA_BROKERS"] = r.Kafka.Addr
	term, err := r.publisher().Claim(context.Background(), nil, func(Meta) error { return nil })
	testbed.Must(b, err)
	term.Begin(fixed{}, "", window())
	var windows [2]Window
	for i := range windows {
		windows[i] = window()
		for id := range 3000 {
			values := make([]float32, 128)
			for k := range values {
				values[k] = float32(rand.NormFloat64())
			}
			windows[i].Vectors = append(windows[i].Vectors, vector(fmt.Sprint(id), values...))
		}
	}
	for i := 0; b.Loop(); i++ {
		term.Submit(windows[i%2])
		testbed.Must(b, term.turn(b.Context(), false))
	}
}
