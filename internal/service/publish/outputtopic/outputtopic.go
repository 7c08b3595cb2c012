// Package outputtopic writes one shard's vectors to the compacted output topic.
//
// Kafka cannot fence a deposed leader's records, so a writer accounts for every offset of its partitions: those that
// its own writes did not get, it reads.
package outputtopic

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/shard"
	"example.com/treeline/kafkaclient"
)

// ErrChanged says that the topic is no longer the one that was written.
var ErrChanged = errors.New("the output topic has lost records or changed its partitions")

// unused is a cursor's offset in a partition that none of the shard's ids can fall in.
const unused = -1

// Cursor is a place in the topic. The zero value is the beginning of any topic.
type Cursor struct {
	ID      string  `json:"id"`
	Offsets []int64 `json:"offsets"`
}

// Earliest is the place that the cursors of all shards have reached.
func Earliest(cursors []Cursor) Cursor {
	earliest := Cursor{cursors[0].ID, slices.Clone(cursors[0].Offsets)}
	for _, cursor := range cursors[1:] {
		if cursor.ID != earliest.ID || len(cursor.Offsets) != len(earliest.Offsets) {
			return Cursor{}
		}
		for partition, offset := range cursor.Offsets {
			if least := earliest.Offsets[partition]; least == unused || offset != unused && offset < least {
				earliest.Offsets[partition] = offset
			}
		}
	}
	return earliest
}

// Options names a topic and the part of it to write.
type Options struct {
	Kafka *kafkaclient.Client
	Name  string
	Shard shard.Shard
}

// Topic is one shard's part of the output topic. One goroutine at a time may use it.
type Topic struct {
	options     Options
	id          string
	partitionOf func(key []byte) int
	accounted   []int64                 // each partition's first offset that was neither written nor read
	misplaced   map[int]map[string]bool // by partition, the keys with a record there that belongs in another
	fromStart   bool
}

// Open starts accounting at from, or at the beginning if the topic is no longer the one that from describes.
func Open(ctx context.Context, options Options, from Cursor) (*Topic, error) {
	described, err := options.Kafka.EnsureTopic(ctx, options.Name, kafkaclient.Compact)
	if err != nil {
		return nil, err
	}
	t := &Topic{
		options: options, id: described.ID.String(), partitionOf: described.Partitioner(),
		accounted: make([]int64, len(described.Leaders)), misplaced: map[int]map[string]bool{},
	}
	t.moveTo(from)
	_, err = t.ends(ctx)
	if errors.Is(err, ErrChanged) {
		t.moveTo(Cursor{})
		return t, nil
	}
	return t, err
}

func (t *Topic) moveTo(cursor Cursor) {
	t.fromStart = cursor.ID != t.id || len(cursor.Offsets) != len(t.accounted)
	for partition := range t.accounted {
		switch {
		case !t.options.Shard.Uses(partition, len(t.accounted)):
			t.accounted[partition] = unused
		case t.fromStart:
			t.accounted[partition] = 0
		default:
			t.accounted[partition] = max(cursor.Offsets[partition], 0)
		}
	}
}

// Resumed reports whether accounting started at the cursor that Open was given.
func (t *Topic) Resumed() bool { return !t.fromStart }

// Rewind has the next CatchUp read the whole topic.
func (t *Topic) Rewind() { t.moveTo(Cursor{}) }

// Cursor is the place up to which every record was written or read.
func (t *Topic) Cursor() Cursor { return Cursor{t.id, slices.Clone(t.accounted)} }

// ends fails with ErrChanged if the topic has lost records or changed its partitions.
func (t *Topic) ends(ctx context.Context) (map[int]int64, error) {
	name := t.options.Name
	topics, err := t.options.Kafka.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	if topic := topics[name]; topic.ID.String() != t.id || len(topic.Leaders) != len(t.accounted) {
		return nil, changed(name, "was deleted or given more partitions")
	}
	ends, err := consumer.Seek(ctx, t.options.Kafka, topics, consumer.Latest)
	if err != nil {
		return nil, err
	}
	for partition, offset := range t.accounted {
		if ends[name][partition] < offset {
			return nil, changed(name, "was truncated")
		}
	}
	return ends[name], nil
}

func changed(name, how string) error {
	return fmt.Errorf("%w: topic %s %s", ErrChanged, name, how)
}
