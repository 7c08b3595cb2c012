package service_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/internal/testbed"
)

// projecting leaves room for only some of a few hundred nodes to be landmarks.
var projecting = settings{"LANDMARK_MEMORY": "1MB", "RECOMMEND_K": "0"}

// settle waits until the members have nothing left to sweep, and their terms have had a heartbeat with nothing to write.
func (d *deployment) settle(members ...*member) (values map[string][]float32) {
	d.t.Helper()
	d.Await()
	changedAt := time.Now()
	testbed.Eventually(d.t, func() error {
		sweeps := slices.ContainsFunc(members, func(m *member) bool { return m.Status().Stats.SweepBacklog > 0 })
		readAt, before := time.Now(), values
		if values = d.Values(); sweeps || !maps.EqualFunc(before, values, slices.Equal) {
			changedAt = time.Now()
		}
		return testbed.Unless(readAt.Sub(changedAt) > publish.Heartbeat, "vectors are still stale")
	})
	return values
}

func (d *deployment) saveSpace() string {
	d.t.Helper()
	stored, err := redisstore.New(redisstore.Options{Client: d.Redis, Prefix: d.Settings["NAME"]}).ReadSpace(d.t.Context(), 0)
	testbed.Must(d.t, err)
	saved, err := savedspace.Parse(stored.Data)
	testbed.Must(d.t, err)
	data, err := saved.Space.Saved().MarshalBinary()
	path := filepath.Join(d.t.TempDir(), "saved.space")
	testbed.Must(d.t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	return path
}

func expectCosine(t *testing.T, after string, a, b map[string][]float32, least float64) {
	t.Helper()
	cosine := testbed.MeanCosine(a, b)
	t.Logf("after %s the mean cosine is %.4f", after, cosine)
	if cosine < least {
		t.Errorf("after %s it must be %v", after, least)
	}
}

// renamed gives every node another id.
func renamed(events []event.Event) []event.Event {
	events = slices.Clone(events)
	for i := range events {
		events[i].Src, events[i].Dst = "other"+events[i].Src, "other"+events[i].Dst
	}
	return events
}

func deletionsOf(events []event.Event) (deletions []event.Event) {
	for pair := range testbed.Play(events) {
		deletions = append(deletions, event.Event{Src: pair[0], Dst: pair[1], Op: event.Delete})
	}
	return deletions
}

func TestTheSpaceOutlastsEverythingButItsGraph(t *testing.T) {
	d := newDeployment(t)
	maps.Copy(d.Settings, projecting)
	d.Settings["OUTPUT_TOPIC"] = "none" // so that only the saved space and the checkpoints can keep it
	events := testbed.Churn(6, 600, 6000)
	d.Send(events...)
	m := d.start(nil)
	id, first := d.expect(events)["space"], d.settle(m)
	if stats := m.Status().Stats; stats.Landmarks == 0 || stats.Landmarks > stats.Tracked/2 {
		t.Fatalf("%d of %d nodes are landmarks", stats.Landmarks, stats.Tracked)
	}
	check := func(after string, least float64) {
		t.Helper()
		m.await(service.Leader)
		expectCosine(t, after, first, d.settle(m), least)
		if now := d.Meta()["space"]; now != id {
			t.Fatalf("after %s the space is %s, and it was %s", after, now, id)
		}
	}

	m = d.restart(m, nil)
	check("a restart", 0.99)
	standby := d.start(nil)
	standby.await(service.Standby)
	m.stop()
	m = standby
	check("a takeover", 0.99)
	m.stop()
	testbed.Must(t, d.Redis.FlushAll(t.Context()).Err())
	m = d.restart(m, nil)
	check("the loss of Redis and the leader together", 0.99)
	d.Send(deletionsOf(events)...)
	d.expectEdges(0)
	m.stop()
	d.Send(events...)
	m = d.restart(m, nil)
	check("a reload", 0.95)

	var subset []string
	for node := 0; node < 600; node += 2 {
		subset = append(subset, strconv.Itoa(node))
	}
	m = d.restart(m, settings{"TRACK_MATCH": "", "SUBSET_FILE": testbed.WriteFile(t, subset...)})
	check("a new subset", 0.7)

	m = d.restart(m, nil)
	d.Send(deletionsOf(events)...)
	d.Send(renamed(events)...)
	after := d.expect(renamed(events))
	for node, vector := range d.Vectors("vec") {
		if after["space"] == id || vector.Space != after["space"] {
			t.Fatalf("in a graph of other nodes meta is in space %s and %s in %s, and the old one was %s", after["space"], node, vector.Space, id)
		}
	}
}

func TestAStandbyFollowsTheLeadersSpace(t *testing.T) {
	for _, method := range []string{"tree", "nrp"} {
		t.Run(method, func(t *testing.T) {
			d := newDeployment(t)
			maps.Copy(d.Settings, projecting)
			d.Settings["METHOD"] = method
			d.Watch()
			leader := d.start(nil)
			leader.await(service.Leader)
			standby := d.start(nil) // both begin with an empty graph, and so with no reference
			standby.await(service.Standby)
			events := testbed.Churn(6, 600, 6000)
			for events := range slices.Chunk(events, 2000) {
				d.Send(events...)
				d.Await()
			}
			before := d.settle(leader)
			leader.stop()
			standby.await(service.Leader)
			expectCosine(t, "the takeover", before, d.settle(standby), 0.98)
		})
	}
}

func TestASpaceFileTravelsOrIsRefusedWithTheReason(t *testing.T) {
	production := newDeployment(t)
	events := testbed.Churn(8, 300, 4000)
	production.Send(events...)
	m := production.start(nil)
	id, vectors := production.Await()["space"], production.settle(m)
	file := settings{"SPACE_FILE": production.saveSpace()}
	refuses := func(m *member, words ...string) {
		t.Helper()
		if err := m.fails(append(words, "TREELINE_SPACE_FILE")...); !errors.As(err, new(service.SettingsError)) {
			t.Errorf("%v is not an error of the settings", err)
		}
	}
	beside := func(name string, events []event.Event) *deployment {
		d := deploy(t, production.Kafka, testbed.AnyRedis(t))
		maps.Copy(d.Settings, settings{"NAME": name, "KAFKA_TOPICS": name})
		testbed.Must(t, d.Kafka.CreateTopic(name, 1, nil))
		d.Send(events...)
		return d
	}

	staging := beside("staging", events[:3600])
	refuses(staging.start(settings{"SPACE_FILE": file["SPACE_FILE"], "DIM": "8"}), "DIM=16, not 8")
	refuses(staging.start(settings{"SPACE_FILE": testbed.WriteFile(t, "a b")}))
	m = staging.start(file)
	expectCosine(t, "the journey", vectors, staging.settle(m), 0.85)
	if got := staging.Meta()["space"]; got != id {
		t.Errorf("staging is in space %s, and production in %s", got, id)
	}

	// The deletions come first: a window that held both graphs would extend the space to the new one.
	staging.Send(slices.Concat(deletionsOf(events[:3600]), renamed(events))...)
	m.awaitUnready("does not fit TREELINE_SPACE_FILE")
	staging.Send(slices.Concat(deletionsOf(renamed(events)), events)...)
	m.await(service.Leader)
	staging.expect(events)
	expectCosine(t, "the graph's return", vectors, staging.settle(m), 0.85)

	stranger := beside("stranger", renamed(events))
	refuses(stranger.start(file), "does not fit the graph")
	if meta := stranger.Meta(); len(meta) > 0 {
		t.Errorf("vectors that do not fit were published: %v", meta)
	}
	m = stranger.start(nil)
	own := stranger.Await()["space"]
	m.stop()
	refuses(stranger.start(file), id, own)
}

func TestPatternsThatFitNothingAreReported(t *testing.T) {
	d := newDeployment(t)
	d.Send(path(0, 5)...)
	m := d.start(settings{"TRACK_MATCH": "user:*,item:*"})
	m.awaitUnready("none fits TREELINE_TRACK_MATCH=user:*,item:*")
	d.Send(edge("user:1", "0"))
	m.await(service.Leader)
	m.awaitMetric("treeline_unused_patterns 1")
	holds(t, m.log.String(), "a pattern fits no node", "TREELINE_TRACK_MATCH=item:*")
}

func TestAGraphThatWillNotFitIsRefusedBeforeItIsComputed(t *testing.T) {
	d := newDeployment(t)
	d.memoryLimit = 64e6
	d.Send(path(0, 10)...)
	m := d.start(settings{"DIM": "1024"})
	d.expect(path(0, 10))
	m.awaitMetric("treeline_memory_limit_bytes 6.4e+07")
	d.Send(path(10, 10000)...)
	_ = m.fails("will not fit in memory", "limit is 64 MB", "TREELINE_LANDMARK_MEMORY")
}
