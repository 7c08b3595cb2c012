package publish

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

func newSetRig(t *testing.T) *rig {
	server := testbed.NewRedis(t)
	if server.Client.VCard(t.Context(), "any").Err() != nil {
		t.Skip("vector sets need Redis 8")
	}
	r := rigOn(t, testbed.NewKafka(t), server)
	const documented = "~treeline:* +eval +scan +hgetall +hget +hmget +hset +del +exists +zadd +zrevrange +sadd +srem +scard +vadd +vrem +vcard +vismember +vrandmember"
	testbed.Must(t, server.Client.ACLSetUser(t.Context(), "user", strings.Fields("on >word "+documented)...).Err())
	maps.Copy(r.Settings, testbed.Settings{"VECTOR_SET": "true", "REDIS_USERNAME": "user", "REDIS_PASSWORD": "word"})
	return r
}

// scattered has n users and a tenth as many items.
func scattered(seed uint64, n, dim int) fixed {
	random, f := rand.New(rand.NewPCG(seed, 1)), fixed{}
	for i := range n + n/10 {
		id := fmt.Sprint("user:", i)
		if i >= n {
			id = fmt.Sprint("item:", i)
		}
		for range dim {
			f[id] = append(f[id], float32(random.NormFloat64()))
		}
	}
	return f
}

// expectSet runs the terms until the vector set holds exactly these vectors.
func (r *rig) expectSet(want fixed, terms ...*Term) {
	r.t.Helper()
	ctx, key := r.t.Context(), r.Key("index")
	testbed.Eventually(r.t, func() (err error) {
		for range 20 {
			for _, term := range terms {
				err = errors.Join(err, term.turn(ctx, true))
			}
		}
		ids := r.Redis.VRandMemberCount(ctx, key, 1e6).Val()
		if slices.Sort(ids); err != nil || !slices.Equal(ids, slices.Sorted(maps.Keys(want))) {
			return fmt.Errorf("the set has %d ids, want %d; %w", len(ids), len(want), err)
		}
		for id, values := range want {
			stored, err := r.Redis.Do(ctx, "VEMB", key, id).Float32Slice()
			if err != nil || len(stored) != len(values) || vectors.Cosine(stored, values) < 0.999 {
				return fmt.Errorf("%s is %v in the set, want %v; %w", id, stored, values, err)
			}
		}
		return nil
	})
}

func TestTheVectorSetFollowsTheVectors(t *testing.T) {
	r := newSetRig(t)
	want := scattered(1, 100, 2)
	terms := r.beginAll(2, want, 1)
	r.expectSet(want, terms...)

	moved := scattered(2, 50, 2)
	want = maps.Clone(want)
	update := want.at(2, moved.all()...)
	update.Removed = []string{"user:70", "item:100"}
	maps.Copy(want, moved)
	delete(want, "user:70")
	delete(want, "item:100")
	for _, term := range terms {
		term.Submit(update)
	}
	r.expectSet(want, terms...)

	testbed.Must(t, r.Redis.Del(t.Context(), r.Key("index")).Err())
	testbed.Must(t, r.Redis.VAdd(t.Context(), r.Key("index"), "stray", &redis.VectorValues{Val: []float64{1, 1}}).Err())
	r.expectSet(want, terms...)

	terms[0].Submit(scattered(3, 100, 2).at(3, want.all()...))
	r.Settings["DIM"] = "3"
	want = scattered(4, 30, 3)
	heir := r.claim(shard.Only)
	heir.Begin("next", "origin", want.at(3))
	terms[0].refillSet()
	if err := terms[0].flushSet(t.Context(), 0); !errors.Is(err, ErrLost) {
		t.Errorf("a deposed leader's write gives %v", err)
	}
	r.expectSet(want, heir)

	testbed.Must(t, r.Redis.Del(t.Context(), r.Key("index")).Err())
	testbed.Must(t, r.Redis.VAdd(t.Context(), r.Key("index"), "other size", &redis.VectorValues{Val: []float64{1}}).Err())
	r.expectSet(want, heir)

	r.Settings["VECTOR_SET"] = "false"
	r.lead(want)
	if r.Redis.Exists(t.Context(), r.Key("index")).Val() == 1 {
		t.Error("a set that nobody keeps is left behind")
	}
}

func TestTheReaderSearchesTheVectorSetOnceItIsFilled(t *testing.T) {
	r := newSetRig(t)
	r.Settings["DIM"] = "8"
	all := scattered(1, 1000, 8)
	term := r.lead(all)
	reader := vectors.NewReader(r.Redis, "treeline")
	search := func() (scans string) {
		testbed.Must(t, r.Redis.ConfigResetStat(t.Context()).Err())
		for _, kind := range []string{"", "item:"} {
			to := vectors.Vector{ID: "user:1", Space: r.Meta()["space"], Values: all["user:1"]}
			fits := func(id string) bool { return strings.HasPrefix(id, kind) }
			want := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(id string) bool { return id == to.ID || !fits(id) })
			slices.SortFunc(want, func(a, b string) int {
				return int(1e12 * (vectors.Cosine(to.Values, all[b]) - vectors.Cosine(to.Values, all[a])))
			})
			got, err := reader.SimilarMatching(t.Context(), to, 10, fits)
			if err != nil || !slices.EqualFunc(got, want[:10], func(a vectors.Scored, id string) bool { return a.ID == id }) {
				t.Errorf("it finds %v, and %v; want %v", got, err, want[:10])
			}
		}
		return r.Redis.InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_scan")
	}
	if search() == "" {
		t.Error("it trusts a set that is not filled")
	}
	r.expectSet(all, term)
	if scans := search(); scans != "" {
		t.Errorf("it scans the keys: %s", scans)
	}
}

func TestAServerWithNoVectorSetsIsRefused(t *testing.T) {
	r := rigOn(t, testbed.NewKafka(t), testbed.NewMiniRedis(t))
	r.Settings["VECTOR_SET"] = "true"
	if _, err := r.publisher().ReadMeta(t.Context()); !connect.Refused(err) || !strings.Contains(err.Error(), "Redis 8") {
		t.Errorf("it gives %v", err)
	}
}

func TestATakeoverAsksForFewIDsOfTheVectorSetAtATime(t *testing.T) {
	r := newSetRig(t)
	r.expectSet(numbered(20, 1), r.lead(numbered(20, 1)))
	for name, value := range map[string]string{"slowlog-log-slower-than": "0", "slowlog-max-len": "10000"} {
		testbed.Must(t, r.Redis.ConfigSet(t.Context(), name, value).Err())
	}
	r.lead(numbered(10, 1))
	for _, entry := range r.Redis.SlowLogGet(t.Context(), -1).Val() {
		if strings.EqualFold(entry.Args[0], "vrandmember") && integer(entry.Args[2]) > 1000 {
			t.Errorf("it sends %q", entry.Args)
		}
	}
	if left := r.Redis.VCard(t.Context(), r.Key("index")).Val(); left != 10 {
		t.Errorf("the set has %d ids once meta is written", left)
	}
}
