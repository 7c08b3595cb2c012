package service_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/internal/testbed"
)

var waysOut = []string{"TREELINE_START_FROM", "TREELINE_BOOTSTRAP_FILE", "treeline export"}

func (m *member) export() string {
	m.t.Helper()
	saved, _, err := checkpoint.InFolder(m.state).Load(m.t.Context(), nil)
	testbed.Must(m.t, err)
	file, err := os.Create(filepath.Join(m.t.TempDir(), "graph.jsonl"))
	testbed.Must(m.t, err)
	testbed.Must(m.t, errors.Join(recovery.WriteExport(file, saved), file.Close()))
	return file.Name()
}

func (d *deployment) deleteHistory() { d.Kafka.Truncate("edges", d.Kafka.Ends("edges")) }

func TestWithNoSubsetEveryNodeIsTrackedAlsoAfterAnExport(t *testing.T) {
	d := newDeployment(t)
	d.Settings["TRACK_MATCH"] = ""
	d.Send(path(0, 5)...)
	m := d.start(nil)
	d.expect(path(0, 5))
	m.stop()
	d.Send(path(5, 9)...)
	d.start(settings{"BOOTSTRAP_FILE": m.export()})
	d.expect(path(0, 9))
}

func TestACheckpointOfOtherGraphSettingsIsRefused(t *testing.T) {
	d := newDeployment(t)
	d.Send(edge("a", "b"), edge("b", "a"))
	m := d.start(nil)
	before := d.expectEdges(1)
	m.stop()
	for name, change := range map[string][2]string{
		"DIRECTED": {"true", "TREELINE_DIRECTED=false"}, "REPEATS": {"sum", `TREELINE_REPEATS="last"`},
		"SRC_PREFIX": {"u:", `TREELINE_SRC_PREFIX=""`}, "KAFKA_TOPICS": {"other", "topic edges"},
	} {
		_ = d.start(settings{"STATE_DIR": m.state, name: change[0]}).fails(change[1], "remove the checkpoints")
	}

	d.start(settings{"DIRECTED": "true", "KAFKA_SESSION_TIMEOUT": "2s"}).await(service.Leader)
	if after := d.expectEdges(2); after["space"] == before["space"] {
		t.Error("the space stayed")
	}
	_ = d.start(settings{"STATE_DIR": m.state}).fails("was built with TREELINE_DIRECTED=true")
}

func TestTopicsMayBeAdded(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 5)...)
	m := d.start(nil)
	before := d.Await()
	testbed.Must(t, d.Kafka.CreateTopic("more", 2, nil))
	d.Settings["KAFKA_TOPICS"] = "more,edges"
	d.Send(path(5, 9)...)
	d.restart(m, nil)
	if after := d.expect(path(0, 9)); after["space"] != before["space"] {
		t.Error("the space changed")
	}
}

func TestAGapStopsTheMemberAndEachWayOutWorks(t *testing.T) {
	for name, wayOut := range map[string]func(*member) (settings, []event.Event){
		"earliest": func(*member) (settings, []event.Event) { return settings{"START_FROM": "earliest"}, path(20, 30) },
		"export": func(m *member) (settings, []event.Event) {
			return settings{"START_FROM": "earliest", "BOOTSTRAP_FILE": m.export()}, slices.Concat(path(0, 10), path(20, 30))
		},
		"dump": func(m *member) (settings, []event.Event) {
			return settings{"BOOTSTRAP_FILE": testbed.WriteFile(m.t, "source,target", "x,y")}, append(path(20, 30), edge("x", "y"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDeployment(t)
			d.Send(path(0, 10)...)
			m := d.start(nil)
			d.Await()
			m.stop()
			d.Send(path(10, 20)...)
			d.deleteHistory()
			d.Send(path(20, 30)...)
			before := d.Meta()

			_ = d.restart(m, nil).fails(append(waysOut, "gap in topic edges, partition", "were deleted")...)
			_ = d.start(nil).fails(append(waysOut, "offsets 0 to")...)
			if after := d.Meta(); after["version"] != before["version"] {
				t.Fatal("a member published part of the graph")
			}

			own, events := wayOut(m)
			own["KAFKA_SESSION_TIMEOUT"] = "2s"
			m = d.start(own)
			m.await(service.Leader)
			d.expect(events)
			d.restart(m, nil).await(service.Leader)
			d.expect(events)
			d.AwaitTopicEqualsRedis()
		})
	}
}

func TestARecreatedTopicIsNoticedHoweverLong(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 10)...)
	m := d.start(nil)
	d.Await()
	d.Kafka.Recreate("edges", 3)
	d.Send(path(100, 200)...)
	_ = m.fails(append(waysOut, "edges was deleted and recreated")...)
	_ = d.start(settings{"STATE_DIR": m.state}).fails("recreated")
	_ = d.start(nil).fails("recreated")
	if meta := d.Meta(); meta.Int("edges") != 10 {
		t.Fatalf("meta is %v", meta)
	}
	d.start(settings{"START_FROM": "earliest", "KAFKA_SESSION_TIMEOUT": "2s"}).await(service.Leader)
	d.expect(path(100, 200))
}

func TestStartFromATime(t *testing.T) {
	d := newDeployment(t)
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	d.Kafka.Produce(&kgo.Record{Topic: "edges", Partition: 1, Timestamp: at.Add(-time.Minute), Value: []byte(`{"src":"old","dst":"older"}`)})
	d.Kafka.Produce(&kgo.Record{Topic: "edges", Timestamp: at.Add(-time.Second), Value: []byte(`{"src":"old","dst":"b"}`)})
	d.Kafka.Produce(&kgo.Record{Topic: "edges", Timestamp: at, Value: []byte(`{"src":"a","dst":"b"}`)})
	d.start(settings{"START_FROM": at.Format(time.RFC3339)})
	d.expect([]event.Event{edge("a", "b")})
}

func TestANewMemberStartsWhereThePublishedGraphDid(t *testing.T) {
	d := newDeployment(t)
	d.Settings["START_FROM"] = "latest"
	d.Send(path(0, 10)...)
	first := d.start(nil)
	d.expectEdges(0)
	d.Send(path(20, 25)...)
	d.Await()

	second := d.start(nil)
	second.await(service.Standby)
	first.stop()
	second.await(service.Leader)
	d.expect(path(20, 25))

	_ = d.start(settings{"START_FROM": "complete"}).fails("started at other offsets", "TREELINE_START_FROM=latest")
}

func TestAMemberOfAnotherOriginNeverLeads(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 10)...)
	leader := d.start(nil)
	d.Await()
	strangers := []*member{d.start(settings{"START_FROM": "latest"}), d.start(settings{"DIRECTED": "true"})}
	for _, stranger := range strangers {
		stranger.await(service.Sidelined)
		stranger.awaitUnready("must not lead")
	}
	leader.stop()
	if group := d.Kafka.GroupInfo("treeline"); len(group.Members) != 0 {
		t.Errorf("the group still has %d members", len(group.Members))
	}
	d.expect(path(0, 10))
}

func TestAStandbyIsSeededFromAnotherMembersState(t *testing.T) {
	for name, seed := range map[string]func(*member) settings{
		"checkpoint": func(m *member) settings {
			folder := filepath.Join(m.t.TempDir(), "copy")
			testbed.Eventually(m.t, func() error { // the member may rename a file meanwhile
				return errors.Join(os.RemoveAll(folder), os.CopyFS(folder, os.DirFS(m.state)))
			})
			return settings{"STATE_DIR": folder}
		},
		"export": func(m *member) settings { return settings{"BOOTSTRAP_FILE": m.export()} },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDeployment(t)
			d.Settings["REPEATS"], d.Settings["TRACK_MATCH"] = "sum", ""
			d.Send(path(0, 10)...)
			leader := d.start(settings{"BOOTSTRAP_FILE": testbed.WriteFile(t, "x y"), "SUBSET_FILE": testbed.WriteFile(t, "x", "1", "2")})
			leader.await(service.Leader)
			d.Send(event.Event{Src: "5", Op: event.Track}, event.Event{Src: "2", Op: event.Untrack})
			before := d.Await()
			leader = d.restart(leader, nil)
			leader.await(service.Leader)
			_ = d.start(settings{"TRACK_MATCH": "*"}).fails("bootstrap file that this member did not load")
			d.deleteHistory()
			d.Kafka.Truncate(d.Topic("control"), d.Kafka.Ends(d.Topic("control")))

			standby := d.start(seed(leader))
			standby.await(service.Standby)
			leader.stop()
			d.Send(edge("0", "1"))
			standby.await(service.Leader)
			if after := d.expectEdges(11); after["space"] != before["space"] {
				t.Error("the space changed")
			}
			d.expectIDs("vec", "1", "5", "x")
			standby.stop()
			text, err := os.ReadFile(standby.export())
			testbed.Must(t, err)
			holds(t, string(text), `"weight":2,`, `{"op":"untrack","node":"2"}`)
		})
	}
}

func TestAllCheckpointsDamagedReplaysTheTopics(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 10)...)
	m := d.start(nil)
	before := d.Await()
	m.stop()
	paths, err := filepath.Glob(filepath.Join(m.state, "checkpoint-*.tlc"))
	testbed.Must(t, err)
	for _, path := range paths {
		testbed.Must(t, os.Truncate(path, 0))
	}
	m = d.restart(m, nil)
	m.await(service.Leader)
	if after := d.expect(path(0, 10)); after["space"] != before["space"] {
		t.Error("the space changed")
	}
	holds(t, m.log.String(), "damaged checkpoint")
}
