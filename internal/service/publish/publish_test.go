package publish

import (
	"context"
	"errors"
	"maps"
	"math"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/service/publish/outputtopic"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

func TestOnlyVectorsThatMovedFarEnoughAreWritten(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"creeps": {100, 0}, "touched": {100, 0}, "broken": {100, 0}})
	next := fixed{"creeps": {100, 0.6}, "touched": {100, 0.001}, "broken": {float32(math.NaN()), 0}, "new": {float32(math.Inf(1)), 0}}.at(1, "creeps", "broken", "new")
	next.Due = []string{"touched"}
	term.Submit(next)
	testbed.Must(t, term.turn(t.Context(), false))
	r.expect(fixed{"creeps": {100, 0}, "touched": {100, 0.001}, "broken": {100, 0}})

	term.Submit(fixed{"creeps": {100, 1.2}}.at(2, "creeps"))
	testbed.Must(t, term.turn(t.Context(), false))
	r.expect(fixed{"creeps": {100, 1.2}, "touched": {100, 0.001}, "broken": {100, 0}})
}

func TestARaisedEpsilonHoldsForTouchedNodesToo(t *testing.T) {
	r := newRig(t)
	r.Settings["PUBLISH_EPSILON"] = "0.2"
	term := r.lead(fixed{"near": {100, 0}, "far": {100, 0}})
	next := fixed{"near": {100, 19}, "far": {100, 21}}.at(1, "far")
	next.Due = []string{"near"}
	term.Submit(next)
	testbed.Must(t, term.turn(t.Context(), false))
	r.expect(fixed{"near": {100, 0}, "far": {100, 21}})
}

func TestADeposedLeaderWritesNothing(t *testing.T) {
	r := newRig(t)
	old := r.lead(fixed{"a": {1, 0}})
	heir := r.lead(fixed{"a": {2, 0}})
	meta, records := r.Meta(), r.Kafka.Ends(r.Topic("embeddings"))

	old.Submit(fixed{"a": {9, 9}, "b": {9, 9}}.at(1, "a", "b"))
	old.SubmitLists([]pipeline.List{{ID: "a", Items: []pipeline.Scored{{ID: "b", Score: 1}}}})
	frozen := old.compute(&old.vectors, urgent, 2) // as if it had passed the first check before it froze
	late := old.writeRedis(t.Context(), &old.vectors, frozen)
	for _, err := range []error{late, old.drain(t.Context(), &old.lists, background, 1, nil), old.Run(t.Context())} {
		if !errors.Is(err, ErrLost) {
			t.Errorf("a write gives %v", err)
		}
	}
	if !maps.Equal(r.Meta(), meta) || !maps.Equal(r.Kafka.Ends(r.Topic("embeddings")), records) || len(r.IDs("rec")) > 0 {
		t.Error("the old leader wrote something")
	}

	// Kafka cannot refuse its records, even when the heir has written after them.
	testbed.Must(t, old.prepare(t.Context(), &old.vectors, frozen))
	heir.Submit(fixed{"a": {2, 0}, "c": {3, 0}}.at(1, "c"))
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
	_, err := slow.Claim(t.Context(), shard.Only, nil, func(Meta) error {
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
	term.Submit(fixed{"a": {2, 0}}.at(1, "a"))
	testbed.Must(t, term.turn(t.Context(), false))
	before := r.Meta()
	testbed.Must(t, r.Redis.FlushAll(t.Context()).Err())
	r.lead(fixed{"a": {2, 0}})
	if after := r.Meta(); after.Int("version") <= before.Int("version") || after["space"] != before["space"] {
		t.Errorf("meta went from %v to %v", before, after)
	}
}

func TestMetaWaitsForTheTopicAndACrashLeavesNoOrphan(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"stays": {1, 0}, "goes": {1, 0}})
	before := r.Meta()
	fault := r.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	next := fixed{"stays": {2, 0}}.at(1, "stays")
	next.Removed = []string{"goes"}
	term.Submit(next)
	if err := term.turn(t.Context(), true); err == nil || !term.Behind() || !maps.Equal(r.Meta(), before) {
		t.Fatalf("with no acknowledgement the flush gives %v, and meta is %v", err, r.Meta())
	}
	fault.Remove()

	// The member dies after one more record, which only the topic has.
	half := &vectors.Vector{ID: "half", Version: 5, Values: []float32{1, 1}}
	testbed.Must(t, term.topic.Write(t.Context(), []outputtopic.Record{{Vector: half}}, outputtopic.Label{}))
	r.lead(fixed{"stays": {2, 0}})
	r.expect(fixed{"stays": {2, 0}})
}

func TestEverNewIDsDoNotPileUpDuringAnOutage(t *testing.T) {
	r := newRig(t)
	term := r.lead(fixed{"stays": {1, 0}, "goes": {1, 0}})
	testbed.Must(t, term.publisher.options.Redis.Close())
	next := fixed{"stays": {1, 0}}.at(1)
	next.Removed = []string{"goes"}
	for i := range maxRemovals + 1 {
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

func TestAStopInTheSweepLeavesRedisEqualToTheTopic(t *testing.T) {
	const nodes = 8 * batchSize
	r := newRig(t)
	testbed.Must(t, r.Kafka.CreateTopic(r.Topic("embeddings"), 1, nil))
	term := r.lead(numbered(nodes, 0))
	moved := numbered(nodes, 1)
	term.Submit(moved.at(1))
	r.turn(term)
	term.SubmitSweep(moved.all(), nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r.Kafka.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		stop()
		return nil, nil, false
	})
	if err := term.Run(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("the term ends with %v", err)
	}
	renewed := 0
	for _, values := range r.Values() {
		renewed += int(values[1])
	}
	if renewed != batchSize {
		t.Fatalf("Redis has %d new vectors, want the batch of %d that was begun", renewed, batchSize)
	}
	r.AwaitTopicEqualsRedis()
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
	if _, err := term.inspectTopic(ctx); !errors.Is(err, ErrLost) {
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
