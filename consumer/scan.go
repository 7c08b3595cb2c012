package consumer

import (
	"context"
	"time"

	"example.com/treeline/kafkaclient"
)

// scanPatience is how long a scan waits for a broker that fails.
const scanPatience = 30 * time.Second

// Scan visits the records between two places. It reads only the topics that from names, and stops at an
// error of visit.
func Scan(ctx context.Context, client *kafkaclient.Client, from, to Offsets, visit func(*Record) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var sources []Source
	ends := Offsets{}
	for topic, offsets := range from {
		sources = append(sources, Source{Topic: topic, Offsets: offsets})
		ends[topic] = to[topic]
	}
	stream := NewStream(client, sources)
	var failure error
	lastRecord := time.Now()
	for failure == nil && !stream.Offsets().Reaches(ends) {
		err := stream.Poll(ctx, 4096, func(record *Record) {
			lastRecord = time.Now()
			if failure == nil && record.Offset < ends[record.Topic][record.Partition] {
				failure = visit(record)
			}
		})
		if err != nil {
			return err
		}
		if err := stream.LastError(); err != nil && time.Since(lastRecord) > scanPatience {
			return err
		}
	}
	return failure
}

// ScanTopic visits all the records that a topic holds now.
func ScanTopic(ctx context.Context, client *kafkaclient.Client, topic string, visit func(*Record) error) error {
	topics, err := client.Describe(ctx, topic)
	if err != nil {
		return err
	}
	from, err := Seek(ctx, client, topics, Earliest)
	if err != nil {
		return err
	}
	to, err := Seek(ctx, client, topics, Latest)
	if err != nil {
		return err
	}
	return Scan(ctx, client, from, to, visit)
}
