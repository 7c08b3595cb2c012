package service_test

import (
	"maps"
	"slices"
	"testing"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

// awaitShards waits until the members are ready, and hold so many of count shards, in some order.
func awaitShards(t *testing.T, members []*member, count int, held ...int) {
	t.Helper()
	slices.Sort(held)
	testbed.Eventually(t, func() error {
		var got []int
		for _, m := range members {
			status := m.Status()
			if !status.Ready || len(status.Shards) > 0 && status.Shards[0].Count != count {
				return testbed.Unless(false, "a member is %s with %v: %s", status.State, status.Shards, status.Cause)
			}
			got = append(got, len(status.Shards))
		}
		slices.Sort(got)
		return testbed.Unless(slices.Equal(got, held), "the members hold %v shards, want %v", got, held)
	})
}

func TestShardsPublishWhatOneMemberWould(t *testing.T) {
	for _, method := range []string{"tree", "nrp"} {
		t.Run(method, func(t *testing.T) {
			d := newDeployment(t)
			maps.Copy(d.Settings, settings{"METHOD": method, "SHARDS": "3", "LANDMARK_MEMORY": "1MB", "PUBLISH_TARGETS": "true"})
			d.Watch()
			members := []*member{d.start(nil), d.start(nil), d.start(nil), d.start(nil)}
			awaitShards(t, members, 3, 1, 1, 1, 0)
			events := testbed.Churn(9, 400, 4000)
			for sent := 0; sent < len(events); sent += 1000 {
				d.Send(events[sent : sent+1000]...)
				d.expect(events[:sent+1000])
			}
			d.sendRaw("bad")
			model, before := testbed.Play(events), d.settle(members...)
			d.AwaitTopicEqualsRedis()
			d.expectIDs("tgt", model.Nodes()...)
			awaitSoundLists(d, model)
			if letters, partitions := d.deadLetters(), d.Kafka.Ends(d.Topic("embeddings")); len(letters) != 1 || len(partitions) != 3 {
				t.Errorf("there are %d dead letters, and the output topic has %d partitions", len(letters), len(partitions))
			}
			for _, held := range members[0].Status().Deployment.Shards {
				if held.Vectors > len(before)/2 {
					t.Errorf("a member publishes %d of %d vectors", held.Vectors, len(before))
				}
			}

			// In the end one member has made every vector.
			for _, held := range [][]int{{1, 1, 1}, {1, 2}, {3}} {
				leader := slices.IndexFunc(members, func(m *member) bool { return m.Status().State == service.Leader })
				members[leader].stop()
				members = slices.Delete(members, leader, leader+1)
				awaitShards(t, members, 3, held...)
			}
			expectCosine(t, "three takeovers", before, d.settle(members...), 0.98)
			d.expect(events)
			d.AwaitTopicEqualsRedis()
		})
	}
}

func TestARollingRestartChangesTheShardsInTheSameSpace(t *testing.T) {
	d := newDeployment(t)
	d.Watch()
	events := testbed.Churn(10, 200, 2800)
	sent := 2000
	d.Send(events[:sent]...)
	members := []*member{d.start(nil), d.start(nil)}
	awaitShards(t, members, 1, 1, 0)
	first := d.settle(members...)
	for _, step := range []struct {
		setting string
		count   int
		held    []int
	}{{"4", 4, []int{2, 2}}, {"1", 1, []int{1, 0}}} {
		for i := range members {
			members[i] = d.restart(members[i], settings{"SHARDS": step.setting})
			d.Send(events[sent : sent+200]...)
			sent += 200
			d.expect(events[:sent])
		}
		awaitShards(t, members, step.count, step.held...)
		d.AwaitTopicEqualsRedis()
	}
	expectCosine(t, "two changes", first, d.settle(members...), 0.75)
}

func TestAMemberOfOtherSettingsTakesNoShard(t *testing.T) {
	d := newDeployment(t)
	d.Settings["SHARDS"] = "2"
	d.Send(path(0, 30)...)
	leader := d.start(nil)
	leader.await(service.Leader)
	reshaped := d.start(settings{"DIM": "8"})
	awaitShards(t, []*member{leader, reshaped}, 2, 2, 0)
	before := d.Await()

	leader = d.restart(leader, settings{"DIM": "8"})
	awaitShards(t, []*member{leader, reshaped}, 2, 1, 1)
	after := d.expect(path(0, 30))
	for id, vector := range d.Vectors("vec") {
		if vector.Space == before["space"] || vector.Space != after["space"] || len(vector.Values) != 8 {
			t.Fatalf("%s has %d numbers in space %s, and meta is %v", id, len(vector.Values), vector.Space, after)
		}
	}
}
