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

// The fence of release 0.1.0, which members of that release still use during a rolling upgrade.
const (
	releasedClaim = `
local epoch = redis.call('HGET', KEYS[1], 'epoch') or '0'
if tonumber(epoch) >= tonumber(ARGV[1]) or ARGV[3] and ARGV[3] ~= epoch then return epoch end
redis.call('HSET', KEYS[1], 'epoch', ARGV[1], 'write', '0', 'owner', ARGV[2])
return ARGV[1]`
	releasedCheck = `if redis.call('HGET', KEYS[1], 'epoch') == ARGV[1] then return 1 else return 0 end`
)

func TestOldAndNewReleasesFenceEachOtherOut(t *testing.T) {
	client := testbed.AnyRedis(t).Client
	store := New(Options{Client: client, Prefix: "p"})
	old := func(script string, args ...any) int64 {
		answer, err := client.Eval(t.Context(), script, []string{"p:fence"}, args...).Int64()
		testbed.Must(t, err)
		return answer
	}
	old(releasedClaim, 10, "owner", 0)
	first := claim(t, store, shard.Shard{Index: 1, Count: 2}, 20)
	if old(releasedCheck, 10) != 0 {
		t.Error("the old leader may still write")
	}
	second := claim(t, store, shard.Shard{Index: 0, Count: 2}, 30)
	if old(releasedClaim, 40, "owner", 20) == 40 {
		t.Error("an old member's claim passes, though another came after its confirmation")
	}
	seen, err := store.ReadState(t.Context())
	testbed.Must(t, err)
	old(releasedClaim, 40, "owner", 30)
	if _, err := store.Claim(t.Context(), seen, shard.Shard{Index: 0, Count: 2}, 50, "owner"); !errors.As(err, new(*ConflictError)) {
		t.Errorf("a claim that an old member overtook gives %v", err)
	}
	for range 2 {
		for _, w := range []*Writer{first, second} {
			if _, err := w.Check(t.Context()); !errors.Is(err, ErrFenced) {
				t.Errorf("after an old member's claim, shard %v gets %v", w.shard, err)
			}
		}
		claim(t, store, shard.Shard{Index: 0, Count: 2}, 60)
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
