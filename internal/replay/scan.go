package replay

import (
	"context"
	"time"

	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// patience is how long a scan waits for a broker that fails.
const patience = 30 * time.Second

// scan visits the records between two places. It reads only the topics that from names.
func scan(ctx context.Context, client *kafkaclient.Client, from, to consumer.Offsets, visit func(*consumer.Record) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var sources []consumer.Source
	ends := consumer.Offsets{}
	for topic, offsets := range from {
		sources = append(sources, consumer.Source{Topic: topic, Offsets: offsets})
		ends[topic] = to[topic]
	}
	stream := consumer.NewStream(client, sources)
	var failure error
	lastRecord := time.Now()
	for failure == nil && !stream.Offsets().Reaches(ends) {
		err := stream.Poll(ctx, 4096, func(record *consumer.Record) {
			lastRecord = time.Now()
			if failure == nil && record.Offset < ends[record.Topic][record.Partition] {
				failure = visit(record)
			}
		})
		if err != nil {
			return err
		}
		if err := stream.LastError(); err != nil && time.Since(lastRecord) > patience {
			return err
		}
	}
	return failure
}
