package publish

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"testing"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/service/deadletter"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
)

// fixed is an engine whose vectors never turn.
type fixed map[string][]float32

func (f fixed) IDs() iter.Seq[string]       { return maps.Keys(f) }
func (f fixed) TargetIDs() iter.Seq[string] { return f.IDs() }

func (f fixed) Standing(string) (hidden, unproven bool) { return false, false }

func (f fixed) Targets(ids []string, urgent bool) [][]float32 { return f.Vectors(ids, urgent) }

func (f fixed) Vectors(ids []string, _ bool) (all [][]float32) {
	for _, id := range ids {
		all = append(all, f[id])
	}
	return all
}

func (f fixed) Lists(ids []string) (lists []pipeline.List) {
	for _, id := range ids {
		lists = append(lists, list(id, "computed"))
	}
	return lists
}

func (fixed) MayHold(string, string) bool { return true }

// numbered has n vectors that all end in y.
func numbered(n int, y float32) fixed {
	f := fixed{}
	for i := range n {
		f[strconv.Itoa(i)] = []float32{1, y}
	}
	return f
}

// at is a window in which these ids moved.
func (f fixed) at(offset int64, moved ...string) Window {
	return Window{Source: f, Moved: moved, Offsets: consumer.Offsets{"edges": {0: offset}}, Stats: pipeline.Stats{Edges: int(offset)}}
}

func (f fixed) all() []string { return slices.Sorted(f.IDs()) }

// rig calls a term's steps itself, so that a test decides what happens between them.
type rig struct {
	*testbed.Deployment
	t        testing.TB
	repaired int
	profile  string
}

func newRig(t testing.TB) *rig { return rigOn(t, testbed.NewKafka(t), testbed.AnyRedis(t)) }

func rigOn(t testing.TB, kafka *testbed.Kafka, redis *testbed.Redis) *rig {
	r := &rig{Deployment: testbed.NewDeployment(t, kafka, redis), t: t, profile: "profile"}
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
	same := func(err error) error { return err }
	return New(Options{
		Redis: redis, RedisPrefix: cfg.RedisPrefix, RedisCluster: cfg.RedisCluster, Kafka: kafka, OutputTopic: cfg.OutputTopic,
		Group: cfg.KafkaGroup, InputTopics: cfg.KafkaTopics, Dim: cfg.Dim, Epsilon: cfg.PublishEpsilon, Lists: true, VectorSet: cfg.VectorSet,
		DeadLetters: &deadletter.Writer{Queue: deadletter.NewQueue()},
		Log:         slog.New(slog.DiscardHandler), RedisError: same, KafkaError: same,
		Profile: r.profile, Holder: func(shard.Shard) Holder { return Holder{} },
		Hooks: Hooks{
			OnMeta: func(Meta) {}, OnWindow: func(Report) {}, OnWritten: func(int) {}, OnError: func(shard.Shard, error) {},
			OnWriting:  func(bool) func() { return func() {} },
			OnRepaired: func(count int) { r.repaired += count },
		},
	})
}

// claim is a new member that holds a shard.
func (r *rig) claim(own shard.Shard) *Term {
	r.t.Helper()
	term, err := r.publisher().Claim(r.t.Context(), own, nil, func(Meta) error { return nil })
	testbed.Must(r.t, err)
	return term
}

// lead is a new member that has published these vectors, in the space that it found if there was one.
func (r *rig) lead(vectors fixed) *Term {
	r.t.Helper()
	term := r.claim(shard.Only)
	term.Begin(cmp.Or(term.Inherited().SpaceID, rand.Text()), "origin", vectors.at(0))
	r.turn(term)
	return term
}

// turn is a heartbeat of each term, and whatever its windows then wait for.
func (r *rig) turn(terms ...*Term) {
	r.t.Helper()
	for _, term := range terms {
		testbed.Must(r.t, catchUp(r.t.Context(), term))
	}
}

func catchUp(ctx context.Context, term *Term) error {
	err := term.turn(ctx, true)
	for err == nil && term.Behind() {
		<-term.wake
		err = term.turn(ctx, false)
	}
	return err
}

func (r *rig) expect(want fixed) {
	r.t.Helper()
	if got := r.Values(); !maps.EqualFunc(got, want, slices.Equal) {
		r.t.Fatalf("Redis has %d vectors, want %d: %.300v", len(got), len(want), got)
	}
	r.AwaitTopicEqualsRedis()
}
