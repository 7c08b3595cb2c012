package service_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func TestPublishesWhatTheTopicsDescribe(t *testing.T) {
	for name, newRedis := range map[string]func(testing.TB) *testbed.Redis{"miniredis": testbed.NewMiniRedis, "real": func(t testing.TB) *testbed.Redis { return testbed.NewRedis(t) }} {
		for _, method := range []string{"tree", "nrp"} {
			t.Run(name+"/"+method, func(t *testing.T) {
				t.Parallel()
				d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(3, "edges"), kfake.DefaultNumPartitions(4)), newRedis(t))
				d.Watch()
				events := testbed.Churn(1, 200, 1200)
				d.Send(events[:400]...)
				d.start(settings{"METHOD": method, "PUBLISH_TARGETS": "true"})
				for sent := 400; sent < len(events); sent += 200 {
					d.expect(events[:sent])
					d.Send(events[sent : sent+200]...)
				}
				meta, model := d.expect(events), testbed.Play(events)
				d.AwaitTopicEqualsRedis()
				d.expectIDs("tgt", model.Nodes()...)
				awaitSoundLists(d, model)
				if meta.Int("dim") != 16 || meta.Int("tracked") != len(model.Nodes()) || meta.Int("version") >= 1<<53 {
					t.Errorf("meta is %v", meta)
				}
				holds(t, meta["owner"], "treeline", "edges")
			})
		}
	}
}

// awaitSoundLists waits until most nodes have a list, and none names its owner, a neighbour or a node that has left.
func awaitSoundLists(d *deployment, model testbed.Model) {
	nodes := model.Nodes()
	testbed.Eventually(d.t, func() error {
		owners := d.IDs("rec")
		for _, id := range owners {
			for _, other := range d.Redis.ZRange(d.t.Context(), d.Key("rec:"+id), 0, -1).Val() {
				if other == id || model[[2]string{min(id, other), max(id, other)}] != 0 || !slices.Contains(nodes, other) || !slices.Contains(nodes, id) {
					return fmt.Errorf("the list of %s has %s", id, other)
				}
			}
		}
		return testbed.Unless(len(owners) > len(nodes)*9/10, "%d of %d nodes have a list", len(owners), len(nodes))
	})
}

func TestKeysLeaveWithTheLastEdgeAndOddIDsStayText(t *testing.T) {
	d := newDeployment(t)
	d.Settings["NAME"] = "odd"
	ids := []string{"a b", "{x}", "line\nbreak", "名前", `"quoted"\`, "*", "meta", "007", "<script>"}
	var events []event.Event
	for _, id := range ids {
		events = append(events, edge("hub", id))
	}
	d.Send(events...)
	d.start(nil)
	d.expect(events)
	d.AwaitTopicEqualsRedis()

	gone := event.Event{Src: "line\nbreak", Dst: "hub", Op: event.Delete}
	d.Send(gone)
	d.expect(append(events, gone))
	if d.Redis.Exists(t.Context(), d.Key("rec:line\nbreak")).Val() != 0 {
		t.Error("a node with no edge has a list")
	}
	d.AwaitTopicEqualsRedis()
}

func TestOutputIsPartitionedAsJavaWould(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 50)...)
	d.start(nil)
	d.Await()
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	d.Kafka.Read(d.Topic("embeddings"), func(r *kgo.Record) {
		if want := java.Partition(r, 2); int(r.Partition) != want {
			t.Errorf("%s is in partition %d, want %d", r.Key, r.Partition, want)
		}
	})
	for _, topic := range []string{"embeddings", "control"} {
		if policy := d.Kafka.TopicInfo(d.Topic(topic)).Configs["cleanup.policy"]; policy == nil || *policy != "compact" {
			t.Errorf("the %s topic is not compacted", topic)
		}
	}
}

func TestWindowsCloseByCountAndAdvanceWithNoChange(t *testing.T) {
	d := newDeployment(t)
	m := d.start(settings{"WINDOW_EVENTS": "10", "WINDOW_TIME": "1h"})
	empty := d.expectEdges(0)
	d.Send(path(0, 9)...)
	m.awaitMetric("treeline_records_total 9")
	if got := d.Meta()["version"]; got != empty["version"] {
		t.Fatal("a window closed early")
	}
	d.Send(path(9, 10)...)
	first, vectors := d.expectEdges(10), d.Vectors("vec")

	d.Send(path(0, 10)...)
	if second := d.expectEdges(10); second.Int("version") <= first.Int("version") {
		t.Error("the version did not rise")
	}
	if again := d.Vectors("vec"); again["3"].Version != vectors["3"].Version {
		t.Error("a vector that did not move was published again")
	}

	d.Send(path(10, 12)...)
	m.awaitMetric("treeline_records_total 22")
	m.stop()
	if meta := d.Meta(); meta.Int("edges") != 12 {
		t.Errorf("stopping did not finish the window: %v", meta)
	}
	if group := d.Kafka.GroupInfo("treeline"); len(group.Members) != 0 {
		t.Error("the member did not leave the group")
	}
	for partition, end := range d.Kafka.Ends("edges") {
		if got := d.Kafka.GroupInfo("treeline").Commits["edges"][int32(partition)].Offset; got != end {
			t.Errorf("partition %d is committed at %d, want %d", partition, got, end)
		}
	}
}

func TestNRPOffsetsWaitForTheVectors(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 300)...)
	d.start(settings{"METHOD": "nrp", "WINDOW_EVENTS": "1"})
	d.Await()
	for last := 301; last <= 305; last++ {
		d.Send(path(last-1, last)...)
		if meta := d.Await(); meta.Int("edges") != last || d.Redis.Exists(t.Context(), d.Key("vec:"+strconv.Itoa(last))).Val() != 1 {
			t.Fatalf("node %d has no vector, and meta is %v", last, meta)
		}
	}
}

func TestABacklogIsOneWindow(t *testing.T) {
	d := newDeployment(t)
	events := testbed.Churn(2, 300, 30000)
	d.Send(events...)
	m := d.start(settings{"WINDOW_EVENTS": "10"})
	d.expect(events)
	_, metrics := m.get("/metrics")
	holds(t, metrics, "treeline_windows_total 1\n")
}

func TestTrackAndUntrackOutlastRestartsAndEdits(t *testing.T) {
	d := newDeployment(t)
	d.Settings["TRACK_MATCH"] = ""
	d.Send(path(0, 30)...)
	m := d.start(settings{"SUBSET_FILE": testbed.WriteFile(t, "1", "2", "3", "ghost")})
	first := d.Await()
	d.expectIDs("vec", "1", "2", "3")
	if first.Int("unseen") != 1 {
		t.Errorf("meta is %v", first)
	}

	d.Send(event.Event{Src: "9", Op: event.Track}, event.Event{Src: "2", Op: event.Untrack})
	d.Await()
	d.expectIDs("vec", "1", "3", "9")

	m.stop()
	d.Kafka.Truncate(d.Topic("control"), d.Kafka.Ends(d.Topic("control")))
	m = d.restart(m, settings{"SUBSET_FILE": testbed.WriteFile(t, "2", "3", "4")})
	m.await(service.Leader)
	d.expectIDs("vec", "3", "4", "9")
	d.expectIDs("rec", "3", "4", "9")
	d.AwaitTopicEqualsRedis()
	named := d.Redis.SMembers(t.Context(), d.Key("tracked")).Val()
	if slices.Sort(named); !slices.Equal(named, []string{"3", "4", "9"}) || d.Meta()["space"] != first["space"] {
		t.Errorf("the tracked set is %q, and meta is %v", named, d.Meta())
	}

	testbed.Must(t, d.Kafka.DeleteTopic(d.Topic("control")))
	testbed.Eventually(t, func() error {
		return testbed.Unless(d.Kafka.TopicInfo(d.Topic("control")) != nil, "the control topic is still missing")
	})
	d.Kafka.Recreate(d.Topic("control"), 1)
	d.Send(event.Event{Src: "10", Op: event.Track})
	d.expectIDs("vec", "10", "3", "4", "9")
}

func TestMaxTrackedIsReported(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 29)...)
	m := d.start(settings{"MAX_TRACKED": "10"})
	if meta := d.Await(); meta.Int("tracked") != 10 || meta.Int("over_limit") != 20 {
		t.Errorf("meta is %v", meta)
	}
	m.await(service.Leader)
	_, metrics := m.get("/metrics")
	holds(t, metrics, "treeline_over_limit_nodes 20\n")
	holds(t, m.log.String(), "MAX_TRACKED is reached\" count=20")
}

func TestRestartKeepsTheSpaceUnlessItsShapeChanges(t *testing.T) {
	d := newDeployment(t)
	events := testbed.Churn(3, 200, 1500)
	d.Send(events[:1000]...)
	m := d.start(settings{"PUBLISH_TARGETS": "true"})
	d.Await()
	d.Send(events[1000:]...)
	before, vectors := d.expect(events), d.Values()
	awaitSoundLists(d, testbed.Play(events))

	m = d.restart(m, settings{"RECOMMEND_K": "0", "LEAVES": "8"})
	m.await(service.Leader)
	if after, cosine := d.Meta(), testbed.MeanCosine(vectors, d.Values()); after["space"] != before["space"] || cosine < 0.85 {
		t.Errorf("the space went from %s to %s, and the mean cosine is %.3f", before["space"], after["space"], cosine)
	}
	d.expectIDs("tgt")
	d.expectIDs("rec")

	changes := settings{}
	for _, change := range []settings{{"DIM": "8"}, {"ALPHA": "0.3"}, {"RMAX": "1e-3"}, {"METHOD": "nrp"}} {
		before = d.Meta()
		maps.Copy(changes, change)
		m = d.restart(m, changes)
		m.await(service.Leader)
		after := d.expect(events)
		if after["space"] == before["space"] || after.Int("version") <= before.Int("version") {
			t.Errorf("with %v meta went from %v to %v", change, before, after)
		}
		for id, vector := range d.Vectors("vec") {
			if vector.Space != after["space"] || len(vector.Values) != 8 {
				t.Fatalf("with %v, %s is left in space %s", change, id, vector.Space)
			}
		}
	}
}

func TestNeighboursLeaveEachOtherAlone(t *testing.T) {
	t.Parallel()
	kafka, redis := testbed.NewKafka(t, kfake.SeedTopics(1, "edges", "other")), testbed.AnyRedis(t)
	one, two := deploy(t, kafka, redis), deploy(t, kafka, redis)
	maps.Copy(two.Settings, settings{"NAME": "treeline2", "KAFKA_TOPICS": "other"})
	one.Send(path(0, 5)...)
	two.Send(path(10, 13)...)
	first := one.start(nil)
	one.Await()
	two.start(nil)
	two.expect(path(10, 13))
	one.expect(path(0, 5))

	first.stop()
	before := one.Meta()
	for _, intruder := range []settings{{"KAFKA_TOPICS": "other"}, {"NAME": "third", "REDIS_PREFIX": "treeline"}} {
		_ = one.start(intruder).fails("owner", "TREELINE_NAME")
	}
	if !maps.Equal(one.Meta(), before) || kafka.TopicInfo("third-embeddings") != nil {
		t.Error("an intruder wrote something")
	}
}
