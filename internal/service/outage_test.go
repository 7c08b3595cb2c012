package service_test

import (
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func TestAFlushedRedisIsRefilled(t *testing.T) {
	d := newDeployment(t)
	d.Watch()
	events := testbed.Churn(4, 100, 600)
	d.Send(events...)
	m := d.start(settings{"PUBLISH_TARGETS": "true"})
	d.Await()
	vectors := d.Values()

	testbed.Must(t, d.Redis.FlushAll(t.Context()).Err())
	d.expect(events)
	d.expectIDs("tgt", testbed.Play(events).Nodes()...)
	awaitSoundLists(d, testbed.Play(events))

	// With the member gone too, only the output topic knows the space, and the keys that need a tombstone.
	m.stop()
	testbed.Must(t, d.Redis.FlushAll(t.Context()).Err())
	for pair := range testbed.Play(events) {
		if pair[0] == "1" {
			events = append(events, event.Event{Src: pair[0], Dst: pair[1], Op: event.Delete})
			d.Send(events[len(events)-1])
		}
	}
	d.start(nil)
	d.expect(events)
	d.AwaitTopicEqualsRedis()
	if cosine := testbed.MeanCosine(vectors, d.Values()); cosine < 0.9 {
		t.Errorf("the mean cosine is %.3f", cosine)
	}
}

func TestLostKeysAndStaleRecordsAreRepaired(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 30)...)
	d.start(settings{"PUBLISH_TARGETS": "true"})
	before := d.Await()
	awaitSoundLists(d, testbed.Play(path(0, 30)))
	keys := []string{d.Key("vec:3"), d.Key("tgt:4"), d.Key("rec:5"), d.Key("meta")}
	testbed.Must(t, d.Redis.Del(t.Context(), keys...).Err())

	var stale []*kgo.Record
	record := func(id string, partition int32, value []byte) {
		stale = append(stale, &kgo.Record{Topic: d.Topic("embeddings"), Partition: partition, Key: []byte(id), Value: value})
	}
	old := []byte(`{"id":"x","version":1,"space":"old","vector":[1]}`)
	record("7", -1, old)
	record("8", -1, nil)
	record("gone", -1, old)
	record("garbled", -1, []byte("not JSON"))
	d.Kafka.Produce(stale...)

	testbed.Eventually(t, func() error {
		return testbed.Unless(d.Redis.Exists(t.Context(), keys...).Val() == int64(len(keys)), "a key is still missing")
	})
	testbed.Eventually(t, func() error {
		last := map[string]string{}
		d.Kafka.Read(d.Topic("embeddings"), func(r *kgo.Record) { last[string(r.Key)] = string(r.Value) })
		return testbed.Unless(last["garbled"] == "", "a foreign record is the last word")
	})
	d.AwaitTopicEqualsRedis()
	if after := d.Meta(); after["version"] != before["version"] {
		t.Errorf("the repair took a new term: meta went from %v to %v", before, after)
	}
}

func TestTheOutputTopicMayBeDeletedOrGrown(t *testing.T) {
	d := newDeployment(t)
	d.Watch()
	d.Send(path(0, 30)...)
	d.start(nil)
	d.Await()
	output := d.Topic("embeddings")
	d.Kafka.Recreate(output, 1)
	d.AwaitTopicEqualsRedis()

	d.Kafka.Grow(output, 3)
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	testbed.Eventually(t, func() error {
		live := map[string]map[int32]bool{}
		home := map[string]map[int32]bool{}
		d.Kafka.Read(output, func(r *kgo.Record) {
			id := string(r.Key)
			if live[id] == nil {
				live[id], home[id] = map[int32]bool{}, map[int32]bool{int32(java.Partition(r, 3)): true}
			}
			if live[id][r.Partition] = true; r.Value == nil {
				delete(live[id], r.Partition)
			}
		})
		return testbed.Unless(len(live) == 31 && maps.EqualFunc(live, home, maps.Equal), "keys are in %v, and belong in %v", live, home)
	})
}

func TestATakeoverOutlastsTheControlTopic(t *testing.T) {
	d := newDeployment(t)
	m := d.start(nil)
	m.await(service.Leader)
	track := event.Event{Src: "0", Op: event.Track}
	d.Send(track, track)
	d.Await()

	stall := d.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "edges", Err: kerr.NotLeaderForPartition, Count: -1})
	m.awaitUnready("read topic edges")
	d.Send(path(0, 5)...)
	testbed.Must(t, d.Redis.FlushAll(t.Context()).Err())
	m.awaitMetric("treeline_takeovers_total 2")
	d.Kafka.Recreate(d.Topic("control"), 1)
	d.Send(track)
	m.awaitMetric("treeline_lag_records 1")
	stall.Remove()
	d.expect(path(0, 5))
}

func TestOutagesAreNamedAndOutlasted(t *testing.T) {
	t.Parallel()
	kafka, redis := testbed.NewDurableKafka(t), testbed.NewRedis(t)
	testbed.Must(t, kafka.CreateTopic("edges", 2, nil))
	d := deploy(t, kafka, redis)
	d.Send(path(0, 10)...)
	redis.Kill()
	kafka.Proxy.SetDown(true)
	m := d.start(nil)
	m.awaitUnready("Redis at")
	m.awaitUnready("Kafka at")
	redis.Start()
	kafka.Proxy.SetDown(false)
	before := d.expect(path(0, 10))

	// Redis comes back as it was some windows ago, with this leader's own fence.
	testbed.Must(t, redis.Client.Save(t.Context()).Err())
	d.Send(path(10, 20)...)
	d.Await()
	redis.Kill()
	m.awaitUnready("Redis at")
	redis.Start()
	d.expect(path(0, 20))
	m.await(service.Leader)

	kafka.Close()
	m.awaitUnready("Kafka at")
	kafka.Start()
	d.Send(path(20, 30)...)
	if after := d.expect(path(0, 30)); after["space"] != before["space"] {
		t.Error("the space changed")
	}
	m.await(service.Leader)
	d.AwaitTopicEqualsRedis()
}

func TestAStandbyJoinsWithoutEndingTheTerm(t *testing.T) {
	d := newDeployment(t)
	d.Watch()
	d.Send(path(0, 10)...)
	leader := d.start(nil)
	leader.await(service.Leader)
	standby := d.start(nil)
	standby.await(service.Standby)
	d.Kafka.Grow("edges", 5)
	d.Send(path(10, 40)...)
	d.expect(path(0, 40))
	_, metrics := leader.get("/metrics")
	holds(t, metrics, "treeline_takeovers_total 1\n")
	testbed.Eventually(t, func() error { return testbed.Unless(standby.Status().Stats.Edges == 40, "the standby is not hot") })

	leader.stop()
	standby.await(service.Leader)
	d.expect(path(0, 40))
}

func TestRedisCluster(t *testing.T) {
	for _, prefix := range []string{"treeline", "{tagged}"} {
		t.Run(prefix, func(t *testing.T) {
			t.Parallel()
			nodes, client := testbed.NewRedisCluster(t)
			d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(2, "edges")), nodes[0])
			d.Redis, d.Settings["REDIS_CLUSTER"], d.Settings["REDIS_PREFIX"] = client, "true", prefix
			for _, node := range nodes {
				grant(t, node, "user", "~{tagged}:* +cluster|slots +command")
			}
			d.Settings["REDIS_USERNAME"], d.Settings["REDIS_PASSWORD"] = "user", password
			events := append(testbed.Churn(5, 100, 600), edge("{a}", "b}{"), edge("{}", "{{c}}"))
			d.Watch()
			d.Send(events[:300]...)
			m := d.start(nil)
			d.expect(events[:300])
			d.Send(events[300:]...)
			d.expect(events)
			for _, node := range nodes {
				testbed.Must(t, node.Client.FlushAll(t.Context()).Err())
				d.expect(events)
			}
			d.restart(m, nil).await(service.Leader)
			awaitSoundLists(d, testbed.Play(events))
			d.AwaitTopicEqualsRedis()
		})
	}
}

func TestRedisSentinel(t *testing.T) {
	t.Parallel()
	sentinel, master, replica := testbed.NewSentinel(t, "main")
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(2, "edges")), sentinel)
	d.Redis, d.Settings["REDIS_SENTINEL_MASTER"] = replica.Client, "main"
	d.Send(path(0, 10)...)
	d.start(nil)
	before := d.expect(path(0, 10))
	master.Kill()
	d.Send(path(10, 20)...)
	if after := d.expect(path(0, 20)); after["space"] != before["space"] {
		t.Error("the space changed")
	}
	d.AwaitTopicEqualsRedis()
}
