package systemtest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/treeline/internal/testbed"
)

// awaitShared waits until the members are ready and hold all shards, as evenly as can be. It returns them with the
// leader first and the standbys last.
func awaitShared(shards int, members ...*member) []*member {
	t := members[0].system.t
	t.Helper()
	roles := map[*member]string{}
	testbed.Eventually(t, func() error {
		counts := map[string]int{}
		for _, m := range members {
			roles[m], _ = m.get("/readyz")
			counts[strings.TrimSpace(roles[m])]++
		}
		holders := min(shards, len(members))
		ok := counts["ready: leader"] == 1 && counts["ready: publishing"] == holders-1 && counts["ready: standby"] == len(members)-holders
		return testbed.Unless(ok, "the members say %v", counts)
	})
	return slices.SortedFunc(slices.Values(members), func(a, b *member) int { return strings.Compare(roles[a], roles[b]) })
}

func newShardedStream(t *testing.T) (*stream, []*member) {
	r := newStream(newSystem(t))
	r.Settings["SHARDS"] = "3"
	r.Watch()
	return r, awaitShared(3, r.start(nil), r.start(nil), r.start(nil))
}

// checkWindow sends a window, and checks that once meta covers it, no key is missing, left over or older than that.
func (r *stream) checkWindow() {
	r.t.Helper()
	r.Await()
	before, old, from := r.Vectors("vec"), testbed.Play(r.events[:r.sent]), r.sent
	r.sendWindow()
	r.Await()
	after, now := r.Vectors("vec"), testbed.Play(r.events[:r.sent])
	nodes := now.Nodes()
	for _, id := range r.subset {
		_, hasEdge := slices.BinarySearch(nodes, id)
		if _, hasKey := after[id]; hasKey != hasEdge {
			r.t.Errorf("node %s has an edge: %t, and a key: %t", id, hasEdge, hasKey)
		}
	}
	for _, e := range r.events[from:r.sent] {
		pair := [2]string{min(e.Src, e.Dst), max(e.Src, e.Dst)}
		for _, id := range pair {
			if vector, ok := after[id]; ok && old[pair] != now[pair] && vector.Version <= before[id].Version {
				r.t.Errorf("meta covers a change of %v, and %s is still at version %d", pair, id, vector.Version)
			}
		}
	}
}

func TestShardsKilledAddedAndRemoved(t *testing.T) {
	t.Parallel()
	r, members := newShardedStream(t)
	faults := []func(){
		func() { members[1].crash() },
		func() { members[0].crash() },
		func() { members = append(members, r.start(nil)) },
		func() {
			members[0].kill()
			members = members[1:]
		},
		func() {
			members[2].stop()
			members = members[:2]
		},
		func() { testbed.Must(t, r.Redis.FlushAll(t.Context()).Err()) },
		func() { members = append(members, r.start(nil)) },
	}
	for i, share := range r.moments(len(faults)) {
		r.advance(share)
		members = awaitShared(3, members...)
		r.interrupt()
		faults[i]()
		r.checkWindow()
	}
	r.verify()
}

func TestShardsFrozenInTurn(t *testing.T) {
	t.Parallel()
	r, members := newShardedStream(t)
	for i, share := range r.moments(2) {
		r.advance(share)
		members = awaitShared(3, members...)
		r.interrupt()
		members[i].signal(syscall.SIGSTOP)
		r.checkWindow()
		r.sendWindow()
		members[i].signal(syscall.SIGCONT)
		awaitShared(3, members...)
		r.checkWindow()
		r.AwaitTopicEqualsRedis()
	}
	r.verify()
}

// The members of both releases share one group on the way, and lead in turn.
func TestARollingUpgradeFromTheLastRelease(t *testing.T) {
	if releasedBinary == "" {
		t.Skip("TREELINE_TEST_RELEASED is not set")
	}
	for _, shards := range []int{1, 3} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) {
			t.Parallel()
			r := newStream(newSystem(t))
			r.Settings["SHARDS"] = strconv.Itoa(shards)
			r.method.LocalDim, r.method.RMax = 0, 1e-5 // the space keeps those of 0.2.0
			r.Watch()
			members := awaitShared(shards, r.startBinary(releasedBinary, nil), r.startBinary(releasedBinary, nil), r.startBinary(releasedBinary, nil))
			for i, share := range r.moments(len(members)) {
				r.advance(share)
				r.interrupt()
				m := members[(i+2)%len(members)] // a standby, the leader, and the last
				m.stop()
				m.binary = binary
				m.start()
				m.awaitPage("/metrics", "treeline_ready 1")
				r.checkWindow()
			}
			awaitShared(shards, members...)
			r.verify()
		})
	}
}
