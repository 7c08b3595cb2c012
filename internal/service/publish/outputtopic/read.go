package outputtopic

import (
	"context"
	"errors"

	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// Tombstone stands in the place of a version for a key whose last record removes it.
const Tombstone = -1

// CatchUp reads the records that are not accounted for. For each key of the shard among them, it returns the version
// of the last: [Tombstone], or 0 if that is no vector or the key has a record in the wrong partition.
//
// If observe is not nil it sees the records of all shards, and at a start from the beginning those of all partitions.
// Its arguments are valid only during the call.
func (t *Topic) CatchUp(ctx context.Context, observe func(key, value []byte)) (map[string]int64, error) {
	ends, err := t.ends(ctx)
	if err != nil {
		return nil, err
	}
	from := map[int]int64{}
	for partition, offset := range t.accounted {
		if offset != unused {
			from[partition] = offset
		} else if observe == nil || !t.fromStart {
			from[partition] = ends[partition]
		}
	}
	last := map[string]int64{}
	reached, err := read(ctx, t.options.Kafka, t.options.Name, from, ends, func(r *consumer.Record) {
		if r.Key == nil || r.Partition >= len(t.accounted) {
			return
		}
		home := t.partitionOf(r.Key) == r.Partition
		if observe != nil && (home || r.Value != nil) {
			observe(r.Key, r.Value)
		}
		switch {
		case t.accounted[r.Partition] == unused:
		case !home:
			t.noteMisplaced(r)
		case t.options.Shard.Owns(string(r.Key)):
			last[string(r.Key)] = versionOf(r.Value)
		}
	})
	if err != nil {
		return nil, err
	}
	for partition, offset := range t.accounted {
		if offset != unused {
			t.accounted[partition] = reached[partition]
		}
	}
	for _, ids := range t.misplaced {
		for id := range ids {
			if t.options.Shard.Owns(id) {
				last[id] = 0
			}
		}
	}
	return last, nil
}

func (t *Topic) noteMisplaced(r *consumer.Record) {
	if r.Value == nil {
		delete(t.misplaced[r.Partition], string(r.Key))
		return
	}
	if t.misplaced[r.Partition] == nil {
		t.misplaced[r.Partition] = map[string]bool{}
	}
	t.misplaced[r.Partition][string(r.Key)] = true
}

// read visits the records from some offsets up to at least the ends, and returns where it stopped.
func read(ctx context.Context, client *kafkaclient.Client, name string, from, ends map[int]int64, visit func(*consumer.Record)) (map[int]int64, error) {
	goal := consumer.Offsets{name: ends}
	if (consumer.Offsets{name: from}).Reaches(goal) {
		return from, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := consumer.NewStream(client, []consumer.Source{{Topic: name, Offsets: from, BestEffort: true}})
	for !stream.Offsets().Reaches(goal) {
		if err := errors.Join(stream.Poll(ctx, 1024, visit), stream.LastError()); err != nil {
			return nil, err
		}
		if lag, known := stream.Lag(); known && lag == 0 && !stream.Offsets().Reaches(goal) {
			return nil, changed(name, "was recreated or truncated")
		}
	}
	return stream.Offsets()[name], nil
}
