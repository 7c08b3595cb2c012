package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func TestATrimmedTopicIsAGapThoughRedisIsEmpty(t *testing.T) {
	for _, name := range []string{"BOOTSTRAP_FILE", "START_FROM"} {
		t.Run(name, func(t *testing.T) {
			d := newDeployment(t)
			d.Settings[name] = map[string]string{"BOOTSTRAP_FILE": testbed.WriteFile(t, "x y", "y z"), "START_FROM": "earliest"}[name]
			d.Send(append(path(0, 10), event.Event{Src: "x", Dst: "y", Op: event.Delete})...)
			m := d.start(nil)
			d.Await()
			m.stop()
			d.deleteHistory()
			d.Send(path(10, 20)...)
			testbed.Must(t, d.Redis.FlushAll(t.Context()).Err())

			_ = d.start(nil).fails(append(waysOut, "gap in topic edges", "offsets 0 to")...)
			if meta := d.Meta(); len(meta) > 0 {
				t.Errorf("a part of the graph was published: %v", meta)
			}
			d.restart(m, nil).await(service.Leader)
		})
	}
}

func TestAMemberThatOutstaysItsTombstonesStops(t *testing.T) {
	t.Parallel()
	kafka := testbed.NewKafka(t)
	testbed.Must(t, kafka.CreateTopic("edges", 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "200"}))
	d := deploy(t, kafka, testbed.AnyRedis(t))
	d.Send(path(0, 5)...)
	m := d.start(nil)
	d.Await()
	m.stop()
	time.Sleep(300 * time.Millisecond)
	m = d.restart(m, nil) // no record came, so none can be missing
	m.await(service.Leader)

	m.stop()
	d.Send(path(5, 6)...)
	time.Sleep(300 * time.Millisecond)
	_ = d.restart(m, nil).fails(append(waysOut, "gap in topic edges", "delete.retention.ms")...)
	d.start(nil)
	d.expect(path(0, 6))
}

func TestASettingThatDiffersIsNamedWhileItLasts(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 5)...)
	leader := d.start(nil)
	leader.await(service.Leader)
	changed := settings{"EDGE_TTL": "1000h", "WEIGHT_FIELD": "score"}
	standby := d.start(changed)
	standby.await(service.Standby)
	standby.awaitMetric(`treeline_setting_differs{setting="EDGE_TTL"} 1`)
	standby.awaitMetric(`treeline_setting_differs{setting="WEIGHT_FIELD"} 1`)
	holds(t, standby.log.String(), "setting=TREELINE_EDGE_TTL own=1000h0m0s leader=0s", "setting=TREELINE_WEIGHT_FIELD own=score leader=weight")

	restarted := d.restart(leader, changed)
	for _, m := range []*member{standby, restarted} {
		testbed.Eventually(t, func() error {
			_, metrics := m.get("/metrics")
			return testbed.Unless(m.Status().Ready && !strings.Contains(metrics, "treeline_setting_differs{"), "a setting still differs")
		})
	}
	d.expect(path(0, 5))
}

func TestAStartWithAFullDeadLetterQueueLeads(t *testing.T) {
	d := newDeployment(t)
	m := d.start(nil)
	m.await(service.Leader)
	fault := d.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: d.Topic("dead-letters"), Err: kerr.NotEnoughReplicas, Count: -1})
	const count = 20
	for range count {
		d.sendRaw(strings.Repeat("x", 900000))
	}
	m.awaitMetric("treeline_records_total 20")
	m.stop()
	fault.Remove()
	d.Send(path(0, 5)...)
	d.restart(m, nil).await(service.Leader)
	d.expect(path(0, 5))
	if letters := d.deadLetters(); len(letters) != count {
		t.Errorf("%d dead letters were written, want %d", len(letters), count)
	}
}

func TestALeaderThatAloneIsCutOffFromRedisHandsOver(t *testing.T) {
	t.Parallel()
	redis := testbed.AnyRedis(t)
	proxy := testbed.NewProxy(t, redis.Addr)
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(1, "edges")), redis)
	d.Settings["KAFKA_SESSION_TIMEOUT"] = "3s"
	d.Watch()
	d.Send(path(0, 10)...)
	leader := d.start(settings{"REDIS_URL": "redis://" + proxy.Addr})
	leader.await(service.Leader)
	standby := d.start(nil)
	standby.await(service.Standby)

	proxy.SetDown(true)
	d.Send(path(10, 20)...)
	standby.await(service.Leader)
	d.expect(path(0, 20))
	leader.awaitUnready("Redis at")
	proxy.SetDown(false)
	leader.await(service.Standby)
	d.AwaitTopicEqualsRedis()
}

func TestRecordsBehindAnOpenTransactionAreCounted(t *testing.T) {
	d := newDeployment(t)
	m := d.start(nil)
	m.await(service.Leader)
	producer := d.Kafka.NewClient(kgo.TransactionalID("open"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	testbed.Must(t, producer.BeginTransaction())
	testbed.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "edges", Value: []byte(`{"src":0,"dst":1}`)}).FirstErr())
	d.sendRaw(`{"src":1,"dst":2}`, `{"src":2,"dst":3}`)
	m.awaitMetric("treeline_uncommitted_records 3")

	testbed.Must(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	d.expect(path(0, 3))
	m.awaitMetric("treeline_uncommitted_records 0")
}

func TestABrokerThatDescribesNoTopicIsNoObstacle(t *testing.T) {
	d := newDeployment(t)
	d.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.InvalidRequest, Count: -1})
	d.Send(path(0, 3)...)
	m := d.start(nil)
	d.expect(path(0, 3))
	holds(t, m.log.String(), "deletes that compaction removes would go unnoticed")
}
