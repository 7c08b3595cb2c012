package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// output is the output topic. Kafka cannot fence a deposed leader's records, so the leader accounts for every
// offset: those that its own writes did not get, it reads.
type output struct {
	client      *kafkaclient.Client
	name        string
	id          string
	partitionOf func(key []byte) int
	accounted   []int64          // each partition's first offset that was neither written nor read by this term
	misplaced   map[int][]string // keys with a record in a partition that is not theirs
}

// cursor is a place in the output topic.
type cursor struct {
	ID      string  `json:"id"`
	Offsets []int64 `json:"offsets"`
}

// openOutput starts accounting at from, or at the beginning if the topic is no longer the one that from describes.
func openOutput(ctx context.Context, client *kafkaclient.Client, name string, from cursor) (*output, error) {
	topic, err := client.EnsureTopic(ctx, name, kafkaclient.Compact)
	if err != nil {
		return nil, err
	}
	o := &output{client: client, name: name, id: topic.ID.String(), accounted: make([]int64, len(topic.Leaders)), misplaced: map[int][]string{}}
	o.partitionOf = topic.Partitioner()
	if from.ID == o.id && len(from.Offsets) == len(o.accounted) {
		copy(o.accounted, from.Offsets)
	}
	if _, err := o.ends(ctx); errors.Is(err, ErrLost) {
		clear(o.accounted)
	} else if err != nil {
		return nil, err
	}
	return o, nil
}

func (o *output) cursor() cursor {
	if o == nil {
		return cursor{}
	}
	return cursor{o.id, slices.Clone(o.accounted)}
}

// ends fails with ErrLost if the topic has lost records or changed its partitions.
func (o *output) ends(ctx context.Context) (consumer.Offsets, error) {
	topics, err := o.client.Describe(ctx, o.name)
	if err != nil {
		return nil, err
	}
	if topic := topics[o.name]; topic.ID.String() != o.id || len(topic.Leaders) != len(o.accounted) {
		return nil, o.lost("was deleted or given more partitions")
	}
	ends, err := consumer.Seek(ctx, o.client, topics, consumer.Latest)
	if err == nil && !ends.Reaches(o.offsets()) {
		return nil, o.lost("was truncated")
	}
	return ends, err
}

func (o *output) lost(how string) error { return fmt.Errorf("%w: topic %s %s", ErrLost, o.name, how) }

func (o *output) offsets() consumer.Offsets {
	return consumer.Offsets{o.name: maps.Collect(slices.All(o.accounted))}
}

// catchUp reads the records that are not accounted for, and returns each key's last value, nil for a tombstone.
func (o *output) catchUp(ctx context.Context) (map[string][]byte, error) {
	ends, err := o.ends(ctx)
	if err != nil || o.offsets().Reaches(ends) {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	last := make([]map[string][]byte, len(o.accounted))
	for partition := range last {
		last[partition] = map[string][]byte{}
	}
	keep := func(r *consumer.Record) {
		if r.Partition < len(last) && r.Key != nil {
			var value []byte
			if r.Value != nil {
				value = append(append(last[r.Partition][string(r.Key)][:0], r.Value...), ' ') // not nil, even if empty
			}
			last[r.Partition][string(r.Key)] = value
		}
	}
	stream := consumer.NewStream(o.client, []consumer.Source{{Topic: o.name, Offsets: o.offsets()[o.name], BestEffort: true}})
	for !stream.Offsets().Reaches(ends) {
		if err := errors.Join(stream.Poll(ctx, 1024, keep), stream.LastError()); err != nil {
			return nil, err
		}
		if lag, known := stream.Lag(); known && lag == 0 && !stream.Offsets().Reaches(ends) {
			return nil, o.lost("was recreated or truncated")
		}
	}
	reached := stream.Offsets()[o.name]
	for partition := range o.accounted {
		o.accounted[partition] = reached[partition]
	}
	return o.merge(last), nil
}

// merge prefers the record in a key's own partition, and notes those elsewhere.
func (o *output) merge(last []map[string][]byte) map[string][]byte {
	merged := map[string][]byte{}
	for partition, values := range last {
		for id, value := range values {
			home := o.partitionOf([]byte(id)) == partition
			if !home && value != nil {
				o.misplaced[partition] = append(o.misplaced[partition], id)
			}
			if _, found := merged[id]; home || !found && value != nil {
				merged[id] = value
			}
		}
	}
	return merged
}

// write appends a record for each change, after a tombstone for each misplaced record.
func (o *output) write(ctx context.Context, changes []change[Vector]) error {
	for partition, ids := range o.misplaced {
		tombstones := make([]change[Vector], len(ids))
		for i, id := range ids {
			tombstones[i].id = id
		}
		if err := o.writePartition(ctx, partition, tombstones); err != nil {
			return err
		}
		delete(o.misplaced, partition)
	}
	byPartition := map[int][]change[Vector]{}
	for _, c := range changes {
		partition := o.partitionOf([]byte(c.id))
		byPartition[partition] = append(byPartition[partition], c)
	}
	var group errgroup.Group
	group.SetLimit(max(8, runtime.GOMAXPROCS(0)))
	for partition, changes := range byPartition {
		group.Go(func() error { return o.writePartition(ctx, partition, changes) })
	}
	return group.Wait()
}

// writePartition encodes each batch while the one before it is on its way.
func (o *output) writePartition(ctx context.Context, partition int, changes []change[Vector]) error {
	const recordsInBatch = 256
	var sending errgroup.Group
	for changes := range slices.Chunk(changes, recordsInBatch) {
		messages := encodeRecords(changes)
		if err := sending.Wait(); err != nil {
			return err
		}
		sending.Go(func() error {
			spans, err := o.client.Produce(ctx, o.name, partition, messages)
			for _, span := range spans {
				if span.First == o.accounted[partition] {
					o.accounted[partition] = span.Next
				} else if span.First < o.accounted[partition] {
					return o.lost("was recreated or truncated")
				}
			}
			return err
		})
	}
	return sending.Wait()
}

func encodeRecords(changes []change[Vector]) []kafka.Message {
	messages := make([]kafka.Message, len(changes))
	var buffer []byte
	for i, c := range changes {
		messages[i].Key = []byte(c.id)
		if c.entry == nil {
			continue
		}
		if size := 14*len(c.entry.Values) + 128 + len(c.id); cap(buffer) < size {
			buffer = make([]byte, 0, size*(len(changes)-i))
		}
		messages[i].Value = c.entry.appendRecord(buffer)
		buffer = messages[i].Value[len(messages[i].Value):]
	}
	return messages
}
