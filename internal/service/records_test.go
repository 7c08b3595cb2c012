package service_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func unkeyed(partition int, at time.Time, format string, values ...any) *kgo.Record {
	return &kgo.Record{Topic: "edges", Partition: int32(partition), Timestamp: at, Value: fmt.Appendf(nil, format, values...)}
}

// Each delete is read before its insert is written, and the leader restarts in between.
func TestRecordsWithNoKeyGiveEveryMemberOneGraph(t *testing.T) {
	d := newDeployment(t)
	leader := d.start(nil)
	start := time.Now()
	var inserts, deletes []*kgo.Record
	for i := range 2000 {
		at := start.Add(time.Duration(i/100) * time.Millisecond)
		inserts = append(inserts, unkeyed(i%2, at, `{"src":"u%d","dst":"v"}`, i))
		deletes = append(deletes, unkeyed(2, at, `{"src":"u%d","dst":"v","op":"delete"}`, i))
	}
	d.Kafka.Produce(deletes...)
	d.expectEdges(0)
	leader = d.restart(leader, nil)
	d.Kafka.Produce(inserts...)
	d.expectEdges(0)
	leader.awaitMetric("treeline_reordered_events_total 2000")

	standby := d.start(nil)
	standby.await(service.Standby)
	standby.awaitMetric("treeline_edges 0")
}

func TestWrongClocksHarmNothingElse(t *testing.T) {
	d := newDeployment(t)
	d.Settings["EDGE_TTL"] = "1h"
	leader := d.start(nil)
	now := time.Now()
	ahead := now.Add(2 * time.Hour)
	d.Send(path(0, 50)...)
	d.Kafka.Produce(
		unkeyed(0, now, `{"src":"a","dst":"b","ts":%d}`, ahead.Unix()),
		unkeyed(1, ahead, `{"src":"a","dst":"c"}`),
		unkeyed(2, time.UnixMilli(now.UnixMicro()), `{"src":"a","dst":"d"}`),
	)
	d.expectEdges(53)
	d.Kafka.Produce(unkeyed(0, now, `{"src":"a","dst":"e"}`), unkeyed(0, now, `{"src":"a","dst":"f","ts":%d}`, now.Add(-2*time.Hour).Unix()))
	clock, err := time.Parse(time.RFC3339, d.expectEdges(54)["event_time"])
	if err != nil || clock.After(time.Now()) {
		t.Errorf("the clock is at %v, %v", clock, err)
	}
	leader.awaitMetric("treeline_expired_on_arrival_total 1")
	holds(t, leader.log.String(), "had expired when they came")

	standby := d.start(nil)
	standby.await(service.Standby)
	standby.awaitMetric("treeline_edges 54")
}

func TestKindsAndInputsOutlastARestart(t *testing.T) {
	d := newDeployment(t)
	testbed.Must(t, d.Kafka.CreateTopic("follows", 1, nil))
	own := settings{
		"ACTIONS": "like:3,buy:10", "UNDO_ACTIONS": "unlike:like", "IGNORE_ACTIONS": "impression",
		"INPUT_0_TOPIC": "follows", "INPUT_0_SRC_FIELD": "from", "INPUT_0_DST_FIELD": "to",
	}
	m := d.start(own)
	d.Kafka.Produce(&kgo.Record{Topic: "follows", Value: []byte(`{"from":"ann","to":"bob"}`)})
	d.sendRaw(`{"src":"ann","dst":"hat","op":"buy"}`, `{"src":"ann","dst":"hat","op":"like"}`, `{"src":"ann","dst":"cap","op":"like"}`)
	d.sendRaw(slices.Repeat([]string{`{"op":"impression"}`}, 200)...)
	m.awaitMetric("treeline_ignored_records_total 200")
	m.awaitMetric("treeline_edges 3")
	m.awaitMetric("treeline_ready 1")

	m = d.restart(m, own)
	d.sendRaw(`{"src":"ann","dst":"hat","op":"unlike"}`, `{"src":"ann","dst":"cap","op":"unlike"}`, `{"src":"ann","dst":"bob","op":"delete"}`)
	m.awaitMetric("treeline_records_total 3")
	m.awaitMetric("treeline_edges 2")
}
