package service_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/codec"
	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

const (
	erased       = "alice-example"
	deleteErased = `{"op":"delete_node","node":"` + erased + `"}`
)

// deliver has the member read a record of a partition before any that is sent later, whatever its timestamp.
func (d *deployment) deliver(partition int32, at time.Time, value string, args ...any) {
	d.t.Helper()
	d.Kafka.Produce(&kgo.Record{Topic: "edges", Partition: partition, Timestamp: at, Value: fmt.Appendf(nil, value, args...)})
	d.Await()
}

func (d *deployment) deliverEdge(partition int32, at time.Time, src, dst string) {
	d.t.Helper()
	d.deliver(partition, at, `{"src":%q,"dst":%q}`, src, dst)
}

func (d *deployment) deliverCommand(at time.Time, op event.Op, id string) {
	d.t.Helper()
	d.Kafka.Produce(&kgo.Record{Topic: d.Topic("control"), Timestamp: at, Key: codec.ControlKey(op, id), Value: codec.EncodeControl(op, id)})
	d.Await()
}

// withPath returns a leader of 40 edges that takes checkpoints often.
func withPath(t *testing.T, own settings) (*deployment, *member) {
	d := newDeployment(t)
	d.Settings["CHECKPOINT_INTERVAL"] = "100ms"
	m := d.start(own)
	m.await(service.Leader)
	d.Send(path(0, 40)...)
	d.expectEdges(40)
	return d, m
}

// traces returns the places that hold the erased id.
func (d *deployment) traces(m *member) (places []string) {
	paths, _ := filepath.Glob(filepath.Join(m.state, "*checkpoint*"))
	for _, path := range paths {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(erased)) {
			places = append(places, "checkpoint")
		}
	}
	for _, topic := range []string{"control", "embeddings"} {
		live := map[string]string{}
		d.Kafka.Read(d.Topic(topic), func(r *kgo.Record) { live[string(r.Key)] = string(r.Value) })
		for key, value := range live {
			if value != "" && strings.Contains(key+value, erased) {
				places = append(places, topic)
			}
		}
	}
	ctx := d.t.Context()
	for _, key := range d.Redis.Keys(ctx, d.Key("*")).Val() {
		content := fmt.Sprint(key, d.Redis.HGetAll(ctx, key).Val(), d.Redis.SMembers(ctx, key).Val(), d.Redis.ZRange(ctx, key, 0, -1).Val(), d.Redis.Get(ctx, key).Val())
		if strings.Contains(content, erased) {
			places = append(places, key)
		}
	}
	return places
}

// awaitTraces waits until the id is in all of the places or, given none, nowhere.
func (d *deployment) awaitTraces(m *member, want ...string) {
	d.t.Helper()
	for deadline := time.Now().Add(testbed.Patience); ; time.Sleep(100 * time.Millisecond) {
		places := d.traces(m)
		lacking := slices.ContainsFunc(want, func(place string) bool { return !slices.Contains(places, place) })
		if !lacking && (len(want) > 0 || len(places) == 0) {
			return
		}
		if time.Now().After(deadline) {
			d.t.Fatalf("the id is in %v, want %v", places, want)
		}
	}
}

func TestADeletedNodeIsErased(t *testing.T) {
	own := settings{"SUBSET_FILE": testbed.WriteFile(t, erased, "1")}
	d, m := withPath(t, own)
	d.Send(edge(erased, "1"), edge("2", erased), event.Event{Src: erased, Op: event.Track}, event.Event{Src: "3", Op: event.Track})
	d.expectEdges(42)
	d.awaitTraces(m, "checkpoint", "control")
	d.sendRaw(deleteErased)
	d.expectEdges(40)
	d.awaitTraces(m)

	commands := 0
	d.Kafka.Read(d.Topic("control"), func(r *kgo.Record) {
		if string(r.Key) == "3" {
			commands++
		}
	})
	if commands != 1 {
		t.Errorf("the control topic has %d records of another node", commands)
	}
	m = d.restart(m, own)
	d.Send(path(40, 41)...)
	d.expectEdges(41)
	d.awaitTraces(m)
}

func TestBothEndsOfAnEdgeAgreeAfterALateErasure(t *testing.T) {
	for later, edges := range map[time.Duration]int{time.Millisecond: 40, 10 * time.Minute: 41} {
		t.Run(later.String(), func(t *testing.T) {
			d, _ := withPath(t, settings{"DIRECTED": "true"})
			at := time.Now()
			d.deliverEdge(0, at.Add(later), "1", erased)
			d.deliver(1, at, deleteErased)
			if meta := d.expectEdges(edges); meta.Int("nodes") != edges+1 {
				t.Fatalf("%d edges have %s nodes", edges, meta["nodes"])
			}
			others := path(100, 1600)
			d.Send(others...)
			d.Await()
			for i := range others {
				others[i].Op = event.Delete
			}
			d.Send(others...)
			d.Await()
			d.Send(edge("1", "7"))
			d.expectEdges(edges + 1)
		})
	}
}

func TestAFastClockDoesNotKeepANodeFromErasure(t *testing.T) {
	d, m := withPath(t, nil)
	d.deliverEdge(0, time.Now().Add(30*time.Second), erased, "1")
	d.deliverEdge(1, time.Now().Add(50*time.Minute), erased, "2")
	d.awaitTraces(m, "checkpoint")
	d.deliver(1, time.Now(), deleteErased)
	d.expectEdges(40)
	m.awaitMetric("treeline_erased_events_total 1")
	holds(t, m.log.String(), "dropped events about deleted nodes")
	d.awaitTraces(m)
	if strings.Contains(m.log.String(), erased) {
		t.Error("the log names the node")
	}
}

func TestOldEventsNeverReviveANode(t *testing.T) {
	d, m := withPath(t, nil)
	now := time.Now()
	d.deliver(0, now.Add(-3*time.Hour), deleteErased)
	d.deliverEdge(0, now, "1", "3")
	m = d.restart(m, nil)
	for partition := range int32(3) {
		d.deliver(partition, now, `{"src":%q,"dst":%d,"ts":%d}`, erased, partition, now.AddDate(0, -1, 0).Unix())
	}
	d.expectEdges(41)
	d.awaitTraces(m)
	d.deliverEdge(1, now, erased, "1")
	d.expectEdges(42)
}

func TestAnotherRecordsClockDoesNotMoveAnErasure(t *testing.T) {
	d, m := withPath(t, nil)
	now := time.Now()
	d.deliverEdge(0, now.Add(50*time.Minute), "1", "3")
	d.deliver(0, now.Add(-5*time.Minute), deleteErased)
	d.deliverEdge(1, now, erased, "1")
	d.deliverCommand(now, event.Hide, erased)
	d.expectEdges(42)
	d.expectHidden(m)
}

func TestAHideThatOvertakesAnErasureHolds(t *testing.T) {
	d, m := withPath(t, nil)
	now := time.Now()
	d.deliverCommand(now, event.Hide, erased)
	m = d.restart(m, nil)
	d.deliver(0, now.Add(-5*time.Minute), deleteErased)
	d.deliverEdge(1, now, erased, "1")
	d.expectHidden(m)
}

// expectHidden checks that the neighbour of the erased id's neighbour is offered others, but not that id.
func (d *deployment) expectHidden(m *member) {
	d.t.Helper()
	d.deliverEdge(2, time.Now(), "newcomer", "1")
	var list []string
	testbed.Eventually(d.t, func() error {
		list = d.Redis.ZRange(d.t.Context(), d.Key("rec:newcomer"), 0, -1).Val()
		return testbed.Unless(len(list) > 0, "there is no list")
	})
	if slices.Contains(list, erased) {
		d.t.Errorf("the list is %v", list)
	}
	d.awaitTraces(m, "control")
}

func TestAnErasureOutlastsAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	redis := testbed.AnyRedis(t)
	proxy := testbed.NewProxy(t, redis.Addr)
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(3, "edges")), redis)
	own := settings{"REDIS_URL": "redis://" + proxy.Addr, "CHECKPOINT_INTERVAL": "100ms"}
	d.Send(append(path(0, 40), edge(erased, "1"), edge("2", erased))...)
	m := d.start(own)
	d.expectEdges(42)
	d.awaitTraces(m, "checkpoint", d.Key("space"))

	proxy.SetDown(true)
	d.sendRaw(deleteErased)
	m.awaitMetric("treeline_edges 40")
	m.stop()
	proxy.SetDown(false)
	m = d.restart(m, own)
	d.expectEdges(40)
	d.awaitTraces(m)
}

func TestAnErasureIsNotDoneWhileTheBucketRefusesDeletes(t *testing.T) {
	bucket := testbed.NewS3(t, true)
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(3, "edges")), testbed.AnyRedis(t))
	d.Send(append(path(0, 40), edge(erased, "1"))...)
	m := d.start(settings{"CHECKPOINT_URL": "s3://" + testbed.Bucket + "/state", "CHECKPOINT_INTERVAL": "100ms"})
	d.expectEdges(41)
	m.awaitMetric("treeline_checkpoints_total 1")
	first := bucket.Keys()[0]

	bucket.Answer("DeleteObject", "AccessDenied")
	d.sendRaw(deleteErased)
	testbed.Eventually(t, func() error {
		return testbed.Unless(strings.Contains(m.log.String(), "may still hold a deleted node"), "nothing is logged")
	})
	if _, metrics := m.get("/metrics"); strings.Contains(metrics, "\ntreeline_erasure_pending_timestamp_seconds 0\n") {
		t.Error("the erasure counts as done")
	}
	bucket.Answer("DeleteObject", "")
	m.awaitMetric("treeline_erasure_pending_timestamp_seconds 0")
	if slices.Contains(bucket.Keys(), first) {
		t.Errorf("a version of %s is left", first)
	}
}

func TestOnlyAnEdgesEventMovesTheClock(t *testing.T) {
	d := newDeployment(t)
	d.start(settings{"EDGE_TTL": "720h"}).await(service.Leader)
	history := path(0, 40)
	for i := range history {
		history[i].Time = time.Now().AddDate(0, 0, -90).UnixMilli()
	}
	d.Send(history...)
	d.expectEdges(40)
	d.sendRaw(deleteErased)
	d.expectEdges(40)
}

func TestAnOldUnkeyedDeleteSparesANewerEdge(t *testing.T) {
	d := newDeployment(t)
	d.start(nil).await(service.Leader)
	now := time.Now()
	d.deliverEdge(0, now.Add(-3*time.Hour), "a", "b")
	d.deliverEdge(1, now, "c", "d")
	for range 2 { // a producer may repeat itself
		d.deliver(1, now, `{"op":"delete","src":"a","dst":"b","ts":%d}`, now.AddDate(0, 0, -30).Unix())
		d.expectEdges(2)
	}
	d.deliver(1, now, `{"op":"delete","src":"a","dst":"b"}`)
	d.expectEdges(1)
}

// It is not parallel, so that the heap is its own.
func TestAnErasureCostsAFewBytes(t *testing.T) {
	const count, most = 200_000, 64 // with the buffers that any member has
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(3, "edges")), testbed.AnyRedis(t))
	d.Send(path(0, 40)...)
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: "edges", Partition: int32(i % 3), Value: fmt.Appendf(nil, `{"op":"delete_node","node":"account-%d"}`, i)}
	}
	d.Kafka.Produce(records...)
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools last through one
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	d.start(nil)
	d.expectEdges(40)
	testbed.Eventually(t, func() error {
		each := (heap() - before) / count
		return testbed.Unless(each <= most, "each takes %d bytes", each)
	})
	runtime.KeepAlive(records)
}
