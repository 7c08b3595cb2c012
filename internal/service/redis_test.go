package service_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

// onRealRedis is a deployment that has only the documented ACL.
func onRealRedis(t *testing.T, args ...string) (*deployment, *testbed.Redis) {
	t.Parallel()
	server := testbed.NewRedis(t, args...)
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(1, "edges")), server)
	grant(t, server, "user", "")
	d.Settings["REDIS_USERNAME"], d.Settings["REDIS_PASSWORD"] = "user", password
	return d, server
}

func usedMemory(t *testing.T, server *testbed.Redis) int {
	used, err := strconv.Atoi(server.Client.InfoMap(t.Context(), "memory").Item("Memory", "used_memory"))
	testbed.Must(t, err)
	return used
}

func limitMemory(t *testing.T, server *testbed.Redis, bytes int) {
	testbed.Must(t, server.Client.ConfigSet(t.Context(), "maxmemory", strconv.Itoa(bytes)).Err())
}

func TestANodeStaysDeletedWhenItsClusterShardReturnsFromASnapshot(t *testing.T) {
	t.Parallel()
	nodes, client := testbed.NewRedisCluster(t)
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(1, "edges")), nodes[0])
	d.Redis, d.Settings["REDIS_CLUSTER"], d.Settings["RECOMMEND_K"] = client, "true", "0"
	d.Send(path(0, 30)...)
	d.start(settings{"PUBLISH_EPSILON": "0.9"}) // so that no other key is written, and shows the rollback
	d.Await()

	// The node is on another shard than the meta hash, whose fence every heartbeat writes.
	holder := nodes[0]
	if holder.Client.Exists(t.Context(), d.Key("meta")).Val() == 1 {
		holder = nodes[1]
	}
	gone := strings.TrimPrefix(holder.Client.Keys(t.Context(), d.Key("vec:*")).Val()[0], d.Key("vec:"))
	testbed.Must(t, holder.Client.Save(t.Context()).Err())
	d.Send(event.Event{Src: gone, Op: event.Untrack})
	d.Await()
	holder.Kill()
	holder.Start()
	testbed.Eventually(t, func() error {
		found, err := holder.Client.Exists(t.Context(), d.Key("vec:"+gone)).Result()
		return testbed.Unless(err == nil && found == 0, "the deleted node is back, or %v", err)
	})
	d.expectIDs("vec", slices.DeleteFunc(testbed.Play(path(0, 30)).Nodes(), func(id string) bool { return id == gone })...)
}

func TestAFullRedisTakesDeletesAndRetriesSpareTheTopic(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			d, server := onRealRedis(t)
			d.Settings["DIM"], d.Settings["RECOMMEND_K"] = "128", "0"
			d.Send(path(0, 1999)...)
			empty := usedMemory(t, server) // later it would count the clients' buffers, which shrink
			m := d.start(nil)
			d.Await()
			limitMemory(t, server, empty+int(server.Client.MemoryUsage(t.Context(), d.Key("space"), 0).Val())+1_200_000)
			records := func() int64 { return d.Kafka.Ends(d.Topic("embeddings"))[0] }
			d.Send(edge("0", "new"))
			m.awaitUnready("OOM")
			failures := func() int {
				_, metrics := m.get("/metrics")
				count, _ := strconv.Atoi(regexp.MustCompile(`failures_total{part="publish"} (\d+)`).FindStringSubmatch(metrics)[1])
				return count
			}
			retry := func() {
				before := failures()
				testbed.Eventually(t, func() error { return testbed.Unless(failures() >= before+2, "it does not retry") })
			}
			testbed.Eventually(t, func() error { return testbed.Unless(m.Status().Stats.Edges == 2000, "the edge is not read") })
			retry()
			written := records()
			retry()
			if records() != written {
				t.Errorf("two retries wrote %d records again", records()-written)
			}

			if restart {
				m.stop()
			}
			var untrack []event.Event
			for i := 10; i < 2000; i++ {
				untrack = append(untrack, event.Event{Src: strconv.Itoa(i), Op: event.Untrack})
			}
			d.Send(untrack...)
			if restart {
				m = d.start(settings{"STATE_DIR": m.state})
			}
			d.Await()
			d.expectIDs("vec", append(testbed.Play(path(0, 9)).Nodes(), "new")...)
			d.AwaitTopicEqualsRedis()
			m.await(service.Leader)
		})
	}
}

func TestEvictionMakesTheLeaderUnready(t *testing.T) {
	d, server := onRealRedis(t, "--maxmemory-policy", "allkeys-lru")
	d.Settings["DIM"], d.Settings["RECOMMEND_K"] = "128", "0"
	d.Send(path(0, 2999)...)
	m := d.start(nil)
	d.Await()
	m.await(service.Leader)
	limitMemory(t, server, usedMemory(t, server)-1_500_000)
	m.awaitUnready("evicted")
	m.awaitUnready("maxmemory-policy")
}

func TestNoRedisCallHasMoreThan3000Arguments(t *testing.T) {
	d, server := onRealRedis(t, "--slowlog-log-slower-than", "0", "--slowlog-max-len", "1000000")
	var ids []string
	var events []event.Event
	for i := range 5000 {
		ids = append(ids, strconv.Itoa(i))
		events = append(events, edge(strconv.Itoa(i%500), strconv.Itoa(i+1)))
	}
	d.Send(events...)
	d.start(settings{"TRACK_MATCH": "", "SUBSET_FILE": testbed.WriteFile(t, ids...), "RMAX": "1e-2"})
	d.Await()
	calls, err := server.Client.SlowLogGet(t.Context(), -1).Result()
	testbed.Must(t, err)
	most := 0
	for _, call := range calls {
		var more int // the log keeps 31 arguments, and counts the rest
		_, _ = fmt.Sscanf(call.Args[len(call.Args)-1], "... (%d more arguments)", &more)
		most = max(most, 31+more)
	}
	if size := d.Redis.SCard(t.Context(), d.Key("tracked")).Val(); most > 3000 || most < 2900 || size != 5000 {
		t.Errorf("the longest call has %d arguments, and the set has %d ids", most, size)
	}
}

func TestTheServiceKeepsAVectorSetOrSaysThatRedisHasNone(t *testing.T) {
	d, server := onRealRedis(t)
	grant(t, server, "user", "+@all")
	d.Send(path(0, 40)...)
	m := d.start(settings{"VECTOR_SET": "true"})
	if server.Client.VCard(t.Context(), "any").Err() != nil {
		_ = m.fails("VECTOR_SET", "Redis 8")
		return
	}
	awaitSize := func(want int64) {
		testbed.Eventually(t, func() error {
			size := d.Redis.VCard(t.Context(), d.Key("index")).Val()
			return testbed.Unless(size == want, "the set has %d ids, want %d", size, want)
		})
	}
	awaitSize(41)
	d.Send(event.Event{Src: "39", Dst: "40", Op: event.Delete})
	d.Await()
	if d.Redis.VIsMember(t.Context(), d.Key("index"), "40").Val() {
		t.Error("a node is in the set, though meta says that it has gone")
	}
	d.Send(path(50, 52)...)
	awaitSize(43)
}
