package erasure

import (
	"context"
	"log/slog"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/kafka-go"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/retry"
	"example.com/treeline/kafkaclient"
)

// Run takes the commands about deleted nodes out of the control topic, if there is one, until ctx ends. Every member
// does so for itself: a second tombstone does no harm, and none is lost in a change of leader.
func (q *Queue) Run(ctx context.Context, client *kafkaclient.Client, topic string, log *slog.Logger) {
	const idleShare, afterFailure = 10, 10 * time.Second
	for {
		nodes := q.copy().Nodes
		if len(nodes) == 0 {
			select {
			case <-q.added:
				continue
			case <-ctx.Done():
				return
			}
		}
		started := time.Now()
		err := eraseCommands(ctx, client, topic, nodes)
		pause := max(time.Second, idleShare*time.Since(started)) // each search reads the whole topic
		if err == nil {
			q.remove(nodes)
		} else if ctx.Err() == nil {
			log.Error("cannot remove the commands about deleted nodes from the control topic, which takes the Write ACL", "error", err)
			pause = afterFailure
		}
		if !retry.Sleep(ctx, pause) {
			return
		}
	}
}

// eraseCommands writes a tombstone for each key whose last record is a command about a node, from before its deletion.
func eraseCommands(ctx context.Context, client *kafkaclient.Client, topic string, nodes deletions) error {
	if topic == "" {
		return nil
	}
	type place struct {
		partition int
		key       string
	}
	stale := map[place]bool{}
	err := consumer.ScanTopic(ctx, client, topic, func(record *consumer.Record) error {
		at := place{record.Partition, string(record.Key)}
		delete(stale, at)
		commands, _ := codec.DecodeControl(nil, record.Value) // a bad record names no node
		for _, command := range commands {
			deletedAt, isDeleted := nodes[xxhash.Sum64String(command.Src)]
			if isDeleted && record.Time <= deletedAt && at.key != "" {
				stale[at] = true
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	tombstones := map[int][]kafka.Message{}
	for at := range stale {
		tombstones[at.partition] = append(tombstones[at.partition], kafka.Message{Key: []byte(at.key)})
	}
	for partition, messages := range tombstones {
		if _, err := client.Produce(ctx, topic, partition, messages); err != nil {
			return err
		}
	}
	return nil
}
