package shard

import (
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAShardUsesExactlyThePartitionsOfItsIDs(t *testing.T) {
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	for count := 1; count <= 6; count++ {
		for partitions := 1; partitions <= 12; partitions++ {
			used := map[[2]int]bool{}
			for i := range 2000 {
				id := strconv.Itoa(i)
				used[[2]int{Of(id, count), java.Partition(&kgo.Record{Key: []byte(id)}, partitions)}] = true
			}
			for index := range count {
				for partition := range partitions {
					shard := Shard{index, count}
					if want := used[[2]int{index, partition}]; shard.Uses(partition, partitions) != want {
						t.Errorf("shard %v has ids in partition %d of %d: %t", shard, partition, partitions, want)
					}
				}
			}
		}
	}
}
