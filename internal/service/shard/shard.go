// Package shard divides node ids among the members that publish side by side.
package shard

import (
	"fmt"

	"github.com/segmentio/kafka-go"
)

// MaxCount is the most shards that a deployment may have.
const MaxCount = 256

// Shard is one of Count parts of the ids, from 0.
type Shard struct{ Index, Count int }

// Only is the shard of a deployment that has just one.
var Only = Shard{Index: 0, Count: 1}

var indexes = func() (all [MaxCount]int) {
	for i := range all {
		all[i] = i
	}
	return all
}()

// Of returns an id's shard. It is the partition that Kafka's Java client would give the id among count partitions.
func Of(id string, count int) int {
	if count == 1 {
		return 0
	}
	return kafka.Murmur2Balancer{Consistent: true}.Balance(kafka.Message{Key: []byte(id)}, indexes[:count]...)
}

// Owns reports whether the id belongs to the shard.
func (s Shard) Owns(id string) bool { return Of(id, s.Count) == s.Index }

// IsFirst reports whether this is the shard that also publishes what belongs to no id.
func (s Shard) IsFirst() bool { return s.Index == 0 }

// Uses reports whether any of the shard's ids can fall in one of a topic's partitions. If the topic has a multiple
// of Count partitions, no two shards use the same.
func (s Shard) Uses(partition, partitions int) bool {
	divisor, rest := s.Count, partitions
	for rest != 0 {
		divisor, rest = rest, divisor%rest
	}
	return partition%divisor == s.Index%divisor
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }
