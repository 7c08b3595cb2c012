package erasure

import (
	"context"
	"log/slog"
	"time"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/retry"
	"example.com/treeline/kafkaclient"
)

// CleanCommands takes the commands about deleted nodes out of the control topic, until ctx ends. It searches the
// topic each time that it is sent the erasures. Every member does so for itself: a second tombstone does no harm, and
// none is lost in a change of leader.
func CleanCommands(ctx context.Context, client *kafkaclient.Client, topic string, news <-chan codec.Erased, log *slog.Logger) {
	const idleShare, afterFailure = 10, 10 * time.Second
	var erased codec.Erased
	for failed := false; topic != ""; {
		if !failed || len(news) > 0 {
			select {
			case erased = <-news:
			case <-ctx.Done():
				return
			}
		}
		started := time.Now()
		err := eraseCommands(ctx, client, topic, erased)
		pause := max(time.Second, idleShare*time.Since(started)) // each search reads the whole topic
		failed = err != nil
		if failed && ctx.Err() == nil {
			log.Error("cannot remove the commands about deleted nodes from the control topic, which takes the Write ACL", "error", err)
			pause = afterFailure
		}
		if !retry.Sleep(ctx, pause) {
			return
		}
	}
}

// eraseCommands writes a tombstone for each key whose last record is a command that an erasure covers.
func eraseCommands(ctx context.Context, client *kafkaclient.Client, topic string, erased codec.Erased) error {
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
			if at.key != "" && erased.CoversCommand(command.Src, record.Time) {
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
