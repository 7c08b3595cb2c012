package redisstore

import (
	"errors"
	"strconv"
	"testing"

	"example.com/treeline/internal/rediskeys"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/internal/testbed"
)

func claim(t *testing.T, store *Store, own shard.Shard, epoch int64) *Writer {
	t.Helper()
	seen, err := store.ReadState(t.Context())
	testbed.Must(t, err)
	w, err := store.Claim(t.Context(), seen, own, epoch, "owner")
	testbed.Must(t, err)
	return w
}

func TestARepeatedWriteIsHarmlessAndALateOneIsRefused(t *testing.T) {
	server := testbed.AnyRedis(t)
	w := claim(t, New(Options{Client: server.Client, Prefix: "p"}), shard.Only, 1)
	set := func(value string) error { return w.Put(t.Context(), []Command{{"p:x", []any{"SET", value}}}) }
	testbed.Must(t, set("first"))
	w.writes--
	testbed.Must(t, set("first"))
	testbed.Must(t, set("second"))
	w.writes -= 2
	if err := set("first"); !errors.Is(err, ErrFenced) || server.Client.Get(t.Context(), "p:x").Val() != "second" {
		t.Errorf("the late write gives %v", err)
	}
}

func TestAClaimEndsOnlyItsShardsTermUnlessTheCountChanges(t *testing.T) {
	store := New(Options{Client: testbed.AnyRedis(t).Client, Prefix: "p"})
	var writers []*Writer
	for step, c := range []struct {
		own  shard.Shard
		live string // a mark for each writer so far
	}{
		{shard.Shard{Index: 0, Count: 2}, "+"},
		{shard.Shard{Index: 1, Count: 2}, "++"},
		{shard.Shard{Index: 0, Count: 2}, "-++"},
		{shard.Shard{Index: 2, Count: 3}, "---+"},
		{shard.Shard{Index: 1, Count: 3}, "---++"},
		{shard.Shard{Index: 0, Count: 2}, "-----+"},
	} {
		writers = append(writers, claim(t, store, c.own, int64(1+step)))
		for i, w := range writers {
			if err := w.Put(t.Context(), []Command{Delete("p:x")}); (err == nil) != (c.live[i] == '+') {
				t.Errorf("after claim %d, writer %d gets %v", step, i, err)
			}
		}
	}
}

func TestAClaimGetsPastANewerLayoutInOtherSlots(t *testing.T) {
	_, client := testbed.NewRedisCluster(t)
	store := New(Options{Client: client, Prefix: "p", Cluster: true})
	own := shard.Shard{Index: 1, Count: 2}
	claim(t, store, own, 100)
	testbed.Must(t, client.Del(t.Context(), store.fences[store.fences.index("p:meta")]).Err())

	_, err := store.Claim(t.Context(), State{}, own, 50, "owner") // its clock is behind
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok || conflict.Epoch != 100 {
		t.Fatalf("the claim gives %v", err)
	}
	first, second := claim(t, store, own, 101), claim(t, store, shard.Shard{Index: 0, Count: 2}, 102)
	for _, w := range []*Writer{first, second} {
		testbed.Must(t, w.Put(t.Context(), []Command{AddMember("p:a", "x"), AddMember("p:b", "x")}))
		testbed.Must(t, w.CheckSlots(t.Context()))
	}
}

func TestTheFenceThatTheFirstReleaseLeftIsClaimed(t *testing.T) {
	client := testbed.AnyRedis(t).Client
	testbed.Must(t, client.HSet(t.Context(), "p:fence", "epoch", 10, "write", 3, "owner", "owner").Err())
	store := New(Options{Client: client, Prefix: "p"})
	for _, w := range []*Writer{claim(t, store, shard.Shard{Index: 1, Count: 2}, 20), claim(t, store, shard.Shard{Index: 0, Count: 2}, 30)} {
		testbed.Must(t, w.Put(t.Context(), []Command{Delete("p:x")}))
	}
}

func TestEveryKeyHasAFenceInItsSlot(t *testing.T) {
	server := testbed.NewRedis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(testbed.FreePort(t)))
	slot := func(key string) int64 {
		n, err := server.Client.ClusterKeySlot(t.Context(), key).Result()
		testbed.Must(t, err)
		return n
	}
	for _, keys := range []rediskeys.Prefix{"treeline", "{tag}", "half{open", "empty{}", "}{"} {
		fences := newFences(keys, true)
		for _, id := range []string{"alice", "42", "{a}", "}", "{}{b}", "名前"} {
			if key := keys.Vector(id); slot(key) != slot(fences[fences.index(key)]) {
				t.Errorf("%s has the fence %s", key, fences[fences.index(key)])
			}
		}
	}
}
