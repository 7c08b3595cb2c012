package outputtopic

import (
	"context"
	"runtime"
	"slices"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"example.com/treeline/vectors"
)

const recordsPerBatch = 256

// Record is a vector to write or, if it has no Values, a tombstone for its id.
type Record struct {
	*vectors.Vector
	Written bool // set by Write, once the broker has acknowledged it
}

// Write appends the records, after a tombstone for each record that was found in the wrong partition.
func (t *Topic) Write(ctx context.Context, records []Record, label Label) error {
	for partition, ids := range t.misplaced {
		var tombstones []*Record
		for id := range ids {
			tombstones = append(tombstones, &Record{Vector: &vectors.Vector{ID: id}})
		}
		if err := t.writePartition(ctx, partition, tombstones, label); err != nil {
			return err
		}
		delete(t.misplaced, partition)
	}
	byPartition := map[int][]*Record{}
	for i := range records {
		partition := t.partitionOf([]byte(records[i].ID))
		byPartition[partition] = append(byPartition[partition], &records[i])
	}
	var group errgroup.Group
	group.SetLimit(max(8, runtime.GOMAXPROCS(0)))
	for partition, records := range byPartition {
		group.Go(func() error { return t.writePartition(ctx, partition, records, label) })
	}
	return group.Wait()
}

// writePartition encodes each batch while the one before it is on its way.
func (t *Topic) writePartition(ctx context.Context, partition int, records []*Record, label Label) error {
	var sending errgroup.Group
	for batch := range slices.Chunk(records, recordsPerBatch) {
		buffer := buffers.Get().(*[]byte)
		messages := encodeRecords(batch, buffer)
		messages[len(messages)-1].Headers = []kafka.Header{label.header()}
		if err := sending.Wait(); err != nil {
			return err
		}
		sending.Go(func() error {
			spans, err := t.options.Kafka.Produce(ctx, t.options.Name, partition, messages)
			if err == nil { // or else the request may still be reading it
				buffers.Put(buffer)
			}
			for _, span := range spans {
				if span.First < t.accounted[partition] {
					return changed(t.options.Name, "was recreated or truncated")
				}
				if span.First == t.accounted[partition] {
					t.accounted[partition] = span.Next
				}
				count := span.Next - span.First
				for _, record := range batch[:count] {
					record.Written = true
				}
				batch = batch[count:]
			}
			return err
		})
	}
	return sending.Wait()
}
