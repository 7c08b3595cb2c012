package consumer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// This file imports nothing internal, so another module can do the same.
func ExampleStream() {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "edges"))
	defer cluster.Close()
	client := kafkaclient.New(kafkaclient.Options{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	messages := []kafka.Message{{Value: []byte("alice bob")}, {Value: []byte("bob carol")}}
	if _, err := client.Produce(ctx, "edges", 0, messages); err != nil {
		log.Print(err)
		return
	}

	stream := consumer.NewStream(client, []consumer.Source{{Topic: "edges"}})
	for !stream.Offsets().Reaches(consumer.Offsets{"edges": {0: 2}}) {
		err := stream.Poll(ctx, 100, func(record *consumer.Record) {
			fmt.Println(record.Offset, string(record.Value))
		})
		if err != nil {
			log.Print(err)
			return
		}
	}
	// Output:
	// 0 alice bob
	// 1 bob carol
}
