package service_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

// awaitDescribed waits until, of some ids, just the wanted ones have attributes.
func (m *member) awaitDescribed(ids []string, want ...string) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		got := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
			info, _ := m.Inspect(id, 1)
			return info.Attributes == ""
		})
		return testbed.Unless(slices.Equal(got, want), "%v have attributes, want %v", got, want)
	})
}

func TestATruncateReachesTheFilesNodesThatHaveTheTablesPrefix(t *testing.T) {
	d := newDeployment(t)
	testbed.Must(t, d.Kafka.CreateTopic("products", 1, nil))
	testbed.Must(t, d.Kafka.CreateTopic("books", 1, nil))
	maps.Copy(d.Settings, settings{
		"NODES_FILE":    testbed.WriteFile(t, "id,colour", "item:1,red", "item:2,red", "item:3,red", "item:book:1,red", "user:1,red"),
		"INPUT_0_TOPIC": "products", "INPUT_0_NODE_FIELD": "id", "INPUT_0_NODE_PREFIX": "item:",
		"INPUT_1_TOPIC": "books", "INPUT_1_NODE_FIELD": "id", "INPUT_1_NODE_PREFIX": "item:book:",
	})
	ids := []string{"item:1", "item:2", "item:3", "item:book:1", "user:1"}
	m := d.start(nil)
	m.await(service.Leader)
	d.Send(testbed.SetNode("item:2", `{"colour":"blue"}`), event.Event{Src: "item:3", Op: event.DeleteNode})
	d.Await()
	m.awaitDescribed(ids, "item:1", "item:2", "item:book:1", "user:1")

	m = d.restart(m, nil)
	d.Kafka.Produce(&kgo.Record{Topic: "products", Value: []byte(`{"op":"t","before":null,"after":null,"source":{"table":"products"}}`)})
	m.awaitDescribed(ids, "item:2", "item:book:1", "user:1")
}

func TestShardsPublishAttributesAsOneMemberWould(t *testing.T) {
	d := newDeployment(t)
	maps.Copy(d.Settings, settings{"SHARDS": "2", "DIM": "24", "ATTRIBUTE_DIM": "8"})
	members := []*member{d.start(nil), d.start(nil)}
	awaitShards(t, members, 2, 1, 1)
	events := testbed.Churn(9, 200, 2000)
	ids := testbed.Play(events).Nodes()
	for i, id := range ids {
		events = append(events, testbed.SetNode(id, `{"shelf":"s%d"}`, i%5))
	}
	var twins []string // with no edge, and so many that each shard has some
	for i := range 16 {
		twins = append(twins, fmt.Sprint("twin", i))
		events = append(events, testbed.SetNode(twins[i], `{"shelf":"s1","new":true}`))
	}
	d.Send(events...)
	before := d.settle(members...)
	d.expectIDs("vec", slices.Concat(ids, twins)...)
	for _, id := range twins {
		if cosine := vectors.Cosine(before[twins[0]], before[id]); len(before[id]) != 24 || cosine < 0.999 {
			t.Errorf("%s has %d values, at a cosine of %v to a node with the same attributes", id, len(before[id]), cosine)
		}
	}

	d.Send(testbed.SetNode(twins[0], `{}`), event.Event{Src: twins[1], Op: event.DeleteNode})
	d.Await()
	d.expectIDs("vec", slices.Concat(ids, twins[2:])...)
	for _, m := range members {
		m.awaitDescribed(twins, twins[2:]...)
	}
	before = d.settle(members...)
	leader := slices.IndexFunc(members, func(m *member) bool { return m.Status().State == service.Leader })
	members[leader].stop()
	members = slices.Delete(members, leader, leader+1)
	awaitShards(t, members, 2, 2)
	expectCosine(t, "the takeover", before, d.settle(members...), 0.99)
	d.AwaitTopicEqualsRedis()
}
