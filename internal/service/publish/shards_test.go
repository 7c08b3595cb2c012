package publish

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
)

func (r *rig) begin(own shard.Shard, vectors fixed, offset int64) *Term {
	term := r.claim(own)
	term.Begin("space", "origin", vectors.at(offset))
	return term
}

func (r *rig) beginAll(count int, vectors fixed, offset int64) (terms []*Term) {
	for index := range count {
		terms = append(terms, r.begin(shard.Shard{Index: index, Count: count}, vectors, offset))
	}
	return terms
}

func TestMetaCoversOnlyWhatEveryShardHasWritten(t *testing.T) {
	r := newRig(t)
	terms := r.beginAll(3, numbered(90, 0), 10)
	r.turn(terms[0], terms[2])
	if meta := r.Meta(); len(meta) > 0 {
		t.Fatalf("with a shard missing, meta is %v", meta)
	}
	r.turn(terms[1])
	first := r.Meta()
	for i, term := range terms {
		if meta := r.Meta(); meta.Offsets()["edges"][0] != 10 || meta.Int("edges") != 10 || meta.Int("tracked") != 90 {
			t.Fatalf("after %d shards, meta is %v", i, meta)
		}
		term.Submit(numbered(90, 1).at(20, numbered(90, 1).all()...))
		r.turn(term)
	}
	r.expect(numbered(90, 1))
	last := r.Meta()
	if last.Offsets()["edges"][0] != 20 || last.Int("edges") != 20 {
		t.Errorf("after all shards, meta is %v", last)
	}
	for id, v := range r.Vectors("vec") {
		if int(v.Version) <= first.Int("version") || int(v.Version) > last.Int("version") {
			t.Fatalf("%s has version %d, and meta went from %s to %s", id, v.Version, first["version"], last["version"])
		}
	}

	for i, term := range terms {
		if meta := r.Meta(); meta["space"] != "space" || meta.Offsets()["edges"][0] != 20 {
			t.Fatalf("with %d shards in the new space, meta is %v", i, meta)
		}
		term.Begin("next", "origin", numbered(80, 2).at(30))
		r.turn(term)
	}
	r.expect(numbered(80, 2))
	for id, v := range r.Vectors("vec") {
		if v.Space != "next" || r.Meta()["space"] != "next" {
			t.Fatalf("%s is in %s, and meta is %v", id, v.Space, r.Meta())
		}
	}
}

func TestTheHeartbeatIsThatOfTheQuietestShard(t *testing.T) {
	r := newRig(t)
	terms := r.beginAll(2, numbered(9, 0), 1)
	r.turn(terms...)
	quiet, err := terms[0].publisher.ReadMeta(t.Context())
	testbed.Must(t, err)
	testbed.Eventually(t, func() error {
		r.turn(terms[0])
		meta, err := terms[0].publisher.ReadMeta(t.Context())
		if err != nil || meta.UpdatedAt.After(quiet.Shards[1].UpdatedAt) || meta.Version != quiet.Version {
			t.Fatalf("meta went from %v to %v, with %v", quiet, meta, err)
		}
		return testbed.Unless(meta.Shards[0].UpdatedAt.After(meta.UpdatedAt), "the clock has not moved")
	})
}

func TestShardsWithPartitionsOfTheirOwnReadNothing(t *testing.T) {
	r := newRig(t)
	testbed.Must(t, r.Kafka.CreateTopic(r.Topic("embeddings"), 6, nil))
	terms := r.beginAll(3, numbered(90, 0), 10)
	fetches := r.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
	r.turn(terms...)
	r.turn(terms...)
	r.turn(r.beginAll(2, numbered(70, 1), 20)...)
	if fetches.Hits() > 0 {
		t.Error("the topic was read")
	}
	r.expect(numbered(70, 1))
}

// Shards write at the same time, die with windows half written, and change their count.
func TestShardsComeAndGo(t *testing.T) {
	for _, partitions := range []int{1, 6} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			testbed.Must(t, r.Kafka.CreateTopic(r.Topic("embeddings"), int32(partitions), nil))
			r.Watch()
			random := rand.New(rand.NewPCG(1, uint64(partitions)))
			want := numbered(60, 0)
			terms := r.beginAll(3, want, 0)
			for offset := int64(1); offset <= 24; offset++ {
				want = maps.Clone(want)
				update := want.at(offset)
				for _, i := range random.Perm(80)[:20] {
					if id := strconv.Itoa(i); random.IntN(3) == 0 {
						delete(want, id)
						update.Removed = append(update.Removed, id)
					} else {
						want[id] = []float32{1, float32(offset)}
						update.Moved = append(update.Moved, id)
					}
				}
				for _, term := range terms {
					term.Submit(update)
				}
				var deposed []*Term
				if offset%8 == 0 {
					deposed, terms = terms, r.beginAll(1+len(terms)%4, maps.Clone(want), offset)
				} else if i := random.IntN(2 * len(terms)); i < len(terms) {
					deposed = []*Term{terms[i]}
					dying, k := terms[i], &terms[i].vectors
					testbed.Must(t, dying.drain(t.Context(), k, urgent, len(k.queues[urgent])/2, nil))
					for q := range background { // these reach only the topic
						testbed.Must(t, dying.prepare(t.Context(), k, dying.compute(k, q, len(k.queues[q])/2)))
					}
					first := want.at(offset)
					first.Resumes, first.Due = offset%2 == 0, slices.Concat(update.Moved, update.Removed)
					terms[i] = r.claim(dying.shard)
					terms[i].Begin("space", "origin", first)
				}
				for _, term := range deposed {
					if err := term.turn(t.Context(), true); !errors.Is(err, ErrLost) {
						t.Fatalf("the deposed shard %v gets %v", term.shard, err)
					}
				}
				var turns sync.WaitGroup
				for _, term := range terms {
					turns.Go(func() {
						if err := catchUp(t.Context(), term); err != nil {
							t.Error(err)
						}
					})
				}
				turns.Wait()
				r.expect(want)
				if meta := r.Meta(); meta.Offsets()["edges"][0] != offset || meta.Int("tracked") != len(want) || r.repaired > 0 {
					t.Fatalf("at offset %d, meta is %v, and %d keys were repaired", offset, meta, r.repaired)
				}
			}
		})
	}
}
