package testbed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The methods here work on kfake and on Apache Kafka. The first is asked directly, so that it may be cut off or secured.

// CreateTopic makes a topic, and returns once each partition has a leader.
func (k *Kafka) CreateTopic(topic string, partitions int32, configs map[string]string) error {
	if k.Admin == nil {
		return k.Cluster.CreateTopic(topic, partitions, configs)
	}
	values := map[string]*string{}
	for name, value := range configs {
		values[name] = &value
	}
	if _, err := k.Admin.CreateTopic(k.t.Context(), partitions, -1, values, topic); err != nil {
		return err
	}
	Eventually(k.t, func() error { return Unless(len(k.Ends(topic)) == int(partitions), "topic %s is not there yet", topic) })
	return nil
}

// Starts returns each partition's first offset.
func (k *Kafka) Starts(topic string) map[int]int64 {
	if k.Admin != nil {
		return k.listOffsets(k.Admin.ListStartOffsets, topic)
	}
	starts := map[int]int64{}
	for _, info := range k.PartitionInfos(topic) {
		starts[int(info.Partition)] = info.LogStartOffset
	}
	return starts
}

// Ends returns the offset that each partition's next record will get.
func (k *Kafka) Ends(topic string) map[int]int64 {
	if k.Admin != nil {
		return k.listOffsets(k.Admin.ListEndOffsets, topic)
	}
	ends := map[int]int64{}
	for _, info := range k.PartitionInfos(topic) {
		ends[int(info.Partition)] = info.HighWatermark
	}
	return ends
}

// listOffsets waits out a change of leaders. It gives none for a topic that does not exist.
func (k *Kafka) listOffsets(list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string) map[int]int64 {
	k.t.Helper()
	offsets := map[int]int64{}
	Eventually(k.t, func() error {
		ctx, cancel := context.WithTimeout(k.t.Context(), 5*time.Second)
		defer cancel()
		listed, err := list(ctx, topic)
		if missing, ok := listed.Lookup(topic, -1); ok && errors.Is(missing.Err, kerr.UnknownTopicOrPartition) {
			return nil
		}
		if err := cmp.Or(err, listed.Error()); err != nil {
			return err
		}
		listed.Each(func(o kadm.ListedOffset) { offsets[int(o.Partition)] = o.Offset })
		return nil
	})
	return offsets
}

// Truncate deletes each partition's records before an offset, as retention would.
func (k *Kafka) Truncate(topic string, before map[int]int64) {
	k.t.Helper()
	for partition, offset := range before {
		if k.Admin == nil {
			Must(k.t, k.DeleteRecords(topic, int32(partition), offset))
			continue
		}
		deleted, err := k.Admin.DeleteRecords(k.t.Context(), kadm.OffsetsList{{Topic: topic, Partition: int32(partition), At: offset}}.Offsets())
		Must(k.t, cmp.Or(err, deleted.Error()))
	}
}

// AwaitWrite calls cause, and returns as soon as something is written to the topic.
func (k *Kafka) AwaitWrite(topic string, cause func()) {
	k.t.Helper()
	if k.Admin != nil {
		before := k.Ends(topic)
		cause()
		Eventually(k.t, func() error { return Unless(!maps.Equal(k.Ends(topic), before), "nothing is written to %s", topic) })
		return
	}
	writes := k.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Observe: true, Count: -1})
	defer writes.Remove()
	cause()
	ctx, cancel := context.WithTimeout(k.t.Context(), Patience)
	defer cancel()
	Must(k.t, writes.Wait(ctx, 1))
}

// MoveLeader has another replica lead a partition of Apache Kafka, and returns that broker's id.
func (k *Kafka) MoveLeader(topic string, partition int32) (leader int32) {
	k.t.Helper()
	describe := func() kadm.PartitionDetail {
		request := kmsg.NewPtrMetadataRequest() // kadm would answer from a cache
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
		response, err := request.RequestWith(k.t.Context(), k.adminClient)
		Must(k.t, err)
		partitions := response.Topics[0].Partitions
		p := partitions[slices.IndexFunc(partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == partition })]
		return kadm.PartitionDetail{Leader: p.Leader, Replicas: p.Replicas}
	}
	before := describe()
	next := (slices.Index(before.Replicas, before.Leader) + 1) % len(before.Replicas)
	replicas := slices.Concat(before.Replicas[next:], before.Replicas[:next])
	Eventually(k.t, func() error {
		_, assignErr := k.Admin.AlterPartitionAssignments(k.t.Context(), kadm.AlterPartitionAssignmentsReq{topic: {partition: replicas}})
		_, electErr := k.Admin.ElectLeaders(k.t.Context(), kadm.ElectPreferredReplica, kadm.TopicsSet{topic: {partition: {}}})
		return errors.Join(assignErr, electErr, Unless(describe().Leader == replicas[0], "the leader has not moved"))
	})
	return replicas[0]
}
