package kafkaclient

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
)

// batchBytes stays below the megabyte that a broker takes by default.
const batchBytes = 900 << 10

// ErrRejected marks a record that the broker will never take as it is.
var ErrRejected = errors.New("the broker rejects the record")

// OffsetRange is the offsets from First up to, and without, Next.
type OffsetRange struct{ First, Next int64 }

// Produce appends messages to one partition in order, waits for all replicas, and does not retry. It returns where
// they went. After an error the ranges cover those that are known to be written; ErrRejected is about the next one.
func (c *Client) Produce(ctx context.Context, topic string, partition int, messages []kafka.Message) ([]OffsetRange, error) {
	var written []OffsetRange
	err := inBatches(topic, messages, func(batch []kafka.Message) error {
		records := make([]kafka.Record, len(batch))
		for i, message := range batch {
			records[i] = kafka.Record{Time: message.Time, Key: kafka.NewBytes(message.Key), Value: kafka.NewBytes(message.Value), Headers: message.Headers}
		}
		response, err := c.client.Produce(ctx, &kafka.ProduceRequest{
			Topic: topic, Partition: partition, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(records...),
		})
		if err == nil {
			err = response.Error
		}
		if err == nil {
			written = append(written, OffsetRange{response.BaseOffset, response.BaseOffset + int64(len(batch))})
		}
		return err
	})
	return written, err
}

// inBatches sends messages in order. It halves a batch that the broker rejects, until one message is left to blame.
func inBatches(topic string, messages []kafka.Message, send func([]kafka.Message) error) error {
	for limit := batchBytes; len(messages) > 0; {
		count, size := batchSize(messages, limit)
		switch err := send(messages[:count]); {
		case rejected(err) && count > 1:
			limit = size / 2
		case rejected(err):
			return fmt.Errorf("write to topic %s: %w: %w", topic, ErrRejected, err)
		case err != nil:
			return fmt.Errorf("write to topic %s: %w", topic, err)
		default:
			messages = messages[count:]
		}
	}
	return nil
}

// rejected reports that the broker has not written a batch, for its size or for what it holds.
func rejected(err error) bool {
	return isAny(err, kafka.MessageSizeTooLarge, kafka.RecordListTooLarge, kafka.InvalidRecord)
}

// batchSize counts the first message, and as many more as fit in limit bytes.
func batchSize(messages []kafka.Message, limit int) (count, size int) {
	const framing = 24
	for _, message := range messages {
		next := size + framing + len(message.Key) + len(message.Value)
		for _, header := range message.Headers {
			next += framing + len(header.Key) + len(header.Value)
		}
		if next > limit && count > 0 {
			break
		}
		count, size = count+1, next
	}
	return count, size
}
