// Package consumer reads Kafka topics the way a stateful service must: committed records only, all partitions merged
// by timestamp, and never past a gap in silence. It also elects, through a consumer group, the one member that leads.
//
// Every member reads every partition. Offsets are the caller's to keep, beside the state that they describe.
package consumer

import (
	"context"
	"fmt"
	"maps"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/kafkaclient"
)

// Offsets holds the next offset of each partition of each topic. A partition that is left out is at 0.
type Offsets map[string]map[int]int64

// Set records one offset.
func (o Offsets) Set(topic string, partition int, offset int64) {
	if o[topic] == nil {
		o[topic] = map[int]int64{}
	}
	o[topic][partition] = offset
}

// Clone returns a copy that shares nothing, and is never nil.
func (o Offsets) Clone() Offsets {
	clone := make(Offsets, len(o))
	for topic, partitions := range o {
		clone[topic] = maps.Clone(partitions)
	}
	return clone
}

// Reaches reports whether o is at or past target in every partition.
func (o Offsets) Reaches(target Offsets) bool {
	for topic, partitions := range target {
		for partition, offset := range partitions {
			if o[topic][partition] < offset {
				return false
			}
		}
	}
	return true
}

// Equal reports whether o and other stand at the same place.
func (o Offsets) Equal(other Offsets) bool { return o.Reaches(other) && other.Reaches(o) }

// Sum adds up the offsets of a topic's partitions.
func (o Offsets) Sum(topic string) (sum int64) {
	for _, offset := range o[topic] {
		sum += offset
	}
	return sum
}

// Total adds up those of all topics.
func (o Offsets) Total() (total int64) {
	for topic := range o {
		total += o.Sum(topic)
	}
	return total
}

// Earliest and Latest stand for a time in [Seek]. Latest stops before any open transaction.
const (
	Earliest int64 = -2
	Latest   int64 = -1
)

const readCommitted = 1

// Seek finds, in every partition of the topics, the first offset at or after a time in Unix milliseconds.
func Seek(ctx context.Context, client *kafkaclient.Client, topics map[string]kafkaclient.Topic, at int64) (Offsets, error) {
	if at < 0 {
		return listOffsets(ctx, client, topics, at)
	}
	// The ends come first, so that no record can arrive between "none so late" and the end that stands for it.
	ends, err := listOffsets(ctx, client, topics, Latest)
	if err != nil {
		return nil, err
	}
	offsets, err := listOffsets(ctx, client, topics, at)
	if err != nil {
		return nil, err
	}
	for topic, partitions := range offsets {
		for partition, offset := range partitions {
			if offset < 0 {
				partitions[partition] = ends[topic][partition]
			}
		}
	}
	return offsets, nil
}

func listOffsets(ctx context.Context, client *kafkaclient.Client, topics map[string]kafkaclient.Topic, at int64) (Offsets, error) {
	requests := map[int32]*kmsg.ListOffsetsRequest{}
	for name, topic := range topics {
		for partition, leader := range topic.Leaders {
			request := requests[leader]
			if request == nil {
				request = kmsg.NewPtrListOffsetsRequest()
				request.ReplicaID, request.IsolationLevel = -1, readCommitted
				requests[leader] = request
			}
			if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != name {
				request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: name})
			}
			asked := &request.Topics[len(request.Topics)-1]
			asked.Partitions = append(asked.Partitions,
				kmsg.ListOffsetsRequestTopicPartition{Partition: int32(partition), CurrentLeaderEpoch: -1, Timestamp: at})
		}
	}
	offsets := Offsets{}
	for leader, request := range requests {
		response, err := client.Request(ctx, leader, request, 6)
		if err != nil {
			return nil, err
		}
		for _, topic := range response.(*kmsg.ListOffsetsResponse).Topics {
			for _, partition := range topic.Partitions {
				if partition.ErrorCode != 0 {
					return nil, fmt.Errorf("list offsets of topic %s: %w", topic.Topic, kafka.Error(partition.ErrorCode))
				}
				offsets.Set(topic.Topic, int(partition.Partition), partition.Offset)
			}
		}
	}
	return offsets, nil
}

// GapError says that a topic no longer holds the records that come next.
type GapError struct {
	Topic       string
	Recreated   bool // the topic is another of the same name, and the fields below are unset
	Partition   int
	Next        int64 // the offset that was needed
	First, Last int64 // the partition's first offset, and the one that its next record will get
}

func (e *GapError) Error() string {
	switch {
	case e.Recreated:
		return fmt.Sprintf("topic %s was deleted and recreated, which leaves a gap in its history", e.Topic)
	case e.Next < e.First:
		return fmt.Sprintf("gap in topic %s, partition %d: offsets %d to %d were deleted before they were read",
			e.Topic, e.Partition, e.Next, e.First-1)
	default:
		return fmt.Sprintf("gap in topic %s, partition %d: it was read up to offset %d but now ends at %d, so it was recreated or truncated",
			e.Topic, e.Partition, e.Next, e.Last)
	}
}
