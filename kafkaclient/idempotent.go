package kafkaclient

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/retry"
)

// deliveryTimeout is how long one batch is tried. It outlasts the election of a new leader after a broker has died.
const deliveryTimeout = 30 * time.Second

const noProducerID = -1

// UncertainError says that a batch may or may not be in a partition. All before it is, and nothing after it.
type UncertainError struct {
	Topic              string
	Partition, Records int
	Err                error
}

func (e *UncertainError) Error() string {
	return fmt.Sprintf("it is uncertain whether the last %d records reached topic %s, partition %d: %v", e.Records, e.Topic, e.Partition, e.Err)
}

func (e *UncertainError) Unwrap() error { return e.Err }

// PartitionWriter is an idempotent producer for one partition: it sends a batch again until a leader acknowledges
// it, and the broker drops the copies. One goroutine at a time may use it, and none after an error.
type PartitionWriter struct {
	// DuplicatesAreHarmless allows every retry on a cluster that gives this client no producer id, as Kafka before
	// 2.8 does without the IdempotentWrite ACL. Otherwise such a writer stops where a batch may have been written.
	DuplicatesAreHarmless bool

	client    *Client
	topic     string
	partition int32
	leader    int32                        // negative until it is known
	producer  *kmsg.InitProducerIDResponse // nil until it is known
	sequence  int32
}

// NewPartitionWriter returns a writer that has sent nothing yet.
func (c *Client) NewPartitionWriter(topic string, partition int) *PartitionWriter {
	return &PartitionWriter{client: c, topic: topic, partition: int32(partition), leader: -1}
}

// Write appends messages in order and waits for all replicas. It returns how many are surely written.
func (w *PartitionWriter) Write(ctx context.Context, messages []kafka.Message) (written int, err error) {
	err = inBatches(w.topic, messages, func(batch []kafka.Message) error {
		err := w.deliver(ctx, batch)
		if err == nil {
			written += len(batch)
			w.sequence = (w.sequence + int32(len(batch))) & math.MaxInt32
		}
		return err
	})
	return written, err
}

func (w *PartitionWriter) deliver(ctx context.Context, messages []kafka.Message) error {
	started, uncertain := time.Now(), false
	for failures := 1; ; failures++ {
		err := w.prepare(ctx)
		if err == nil {
			err = w.send(ctx, messages)
			if err == nil || rejected(err) {
				return err
			}
			uncertain = uncertain || !surelyUnwritten(err)
		}
		w.leader = -1
		final := Refused(err) || time.Since(started) > deliveryTimeout ||
			isAny(err, kafka.OutOfOrderSequenceNumber, kafka.UnknownProducerId, kafka.InvalidProducerEpoch) ||
			uncertain && w.producer.ProducerID == noProducerID && !w.DuplicatesAreHarmless
		if !final && retry.Sleep(ctx, retry.Backoff(failures)) {
			continue
		}
		if uncertain {
			return &UncertainError{Topic: w.topic, Partition: int(w.partition), Records: len(messages), Err: err}
		}
		return err
	}
}

// surelyUnwritten leaves out NotLeaderForPartition, which a leader also answers if it is deposed after the append.
func surelyUnwritten(err error) bool {
	return Refused(err) || isAny(err, kafka.NotEnoughReplicas, kafka.BrokerNotAvailable, syscall.ECONNREFUSED)
}

// prepare finds the leader and, the first time, gets a producer id.
func (w *PartitionWriter) prepare(ctx context.Context) error {
	if w.leader < 0 {
		topics, err := w.client.Describe(ctx, w.topic)
		if err != nil {
			return err
		}
		leaders := topics[w.topic].Leaders
		if int(w.partition) >= len(leaders) || leaders[w.partition] < 0 {
			return kafka.LeaderNotAvailable
		}
		w.leader = leaders[w.partition]
	}
	if w.producer != nil {
		return nil
	}
	response, err := w.client.Request(ctx, w.leader, kmsg.NewPtrInitProducerIDRequest(), 2)
	if err == nil {
		err = errorOf(response.(*kmsg.InitProducerIDResponse).ErrorCode)
	}
	switch {
	case isAny(err, kafka.ClusterAuthorizationFailed, kafka.UnsupportedVersion):
		w.producer = &kmsg.InitProducerIDResponse{ProducerID: noProducerID, ProducerEpoch: -1}
	case err != nil:
		return err
	default:
		w.producer = response.(*kmsg.InitProducerIDResponse)
	}
	return nil
}

func (w *PartitionWriter) send(ctx context.Context, messages []kafka.Message) error {
	const allReplicas = -1
	request := &kmsg.ProduceRequest{
		Acks: allReplicas, TimeoutMillis: int32(requestTimeout.Milliseconds() / 2),
		Topics: []kmsg.ProduceRequestTopic{{
			Topic: w.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: w.partition, Records: w.encode(messages)}},
		}},
	}
	response, err := w.client.Request(ctx, w.leader, request, 9)
	if err != nil {
		return err
	}
	topics := response.(*kmsg.ProduceResponse).Topics
	if len(topics) != 1 || len(topics[0].Partitions) != 1 {
		return errors.New("the broker's answer is not about this partition")
	}
	err = errorOf(topics[0].Partitions[0].ErrorCode)
	if errors.Is(err, kafka.DuplicateSequenceNumber) {
		return nil
	}
	return err
}

// encode makes a record batch. kafka-go's own has no place for a producer id.
func (w *PartitionWriter) encode(messages []kafka.Message) []byte {
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		LastOffsetDelta: int32(len(messages) - 1), NumRecords: int32(len(messages)),
		ProducerID: w.producer.ProducerID, ProducerEpoch: w.producer.ProducerEpoch, FirstSequence: w.sequence,
	}
	if batch.ProducerID == noProducerID {
		batch.FirstSequence = -1
	}
	var encoded []byte
	for i, message := range messages {
		record := kmsg.Record{OffsetDelta: int32(i), Key: message.Key, Value: message.Value}
		for _, header := range message.Headers {
			record.Headers = append(record.Headers, kmsg.Header{Key: header.Key, Value: header.Value})
		}
		encoded = record.AppendTo(encoded[:0])
		body := encoded[1:] // without its length, which is still 0
		batch.Records = binary.AppendVarint(batch.Records, int64(len(body)))
		batch.Records = append(batch.Records, body...)
	}
	const lengthAt, lengthEnd, crcAt, crcEnd = 8, 12, 17, 21
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[lengthAt:], uint32(len(raw)-lengthEnd))
	binary.BigEndian.PutUint32(raw[crcAt:], crc32.Checksum(raw[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}
