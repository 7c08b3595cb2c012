package deadletter

import (
	"context"
	"errors"
	"log/slog"
	"strconv"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// Writer empties a queue. One goroutine at a time may call Flush.
type Writer struct {
	*Queue
	Kafka     *kafkaclient.Client
	Topic     string // empty if the letters are only logged
	Log       *slog.Logger
	OnWritten func(count int)
}

// Flush writes the letters, a partition's in order, and takes them off the queue.
func (w *Writer) Flush(ctx context.Context) error {
	letters := w.Pending()
	if len(letters) == 0 {
		return nil
	}
	if w.Topic != "" {
		if err := w.produce(ctx, letters); err != nil {
			return err
		}
	}
	w.log(letters)
	written := consumer.Offsets{}
	for _, letter := range letters {
		written.Set(letter.Topic, letter.Partition, max(letter.Offset+1, written[letter.Topic][letter.Partition]))
	}
	w.dropBefore(written)
	w.OnWritten(len(letters))
	return nil
}

func (w *Writer) produce(ctx context.Context, letters []consumer.DeadLetter) error {
	topic, err := w.Kafka.EnsureTopic(ctx, w.Topic, kafkaclient.DefaultCleanup)
	if err != nil {
		return err
	}
	byPartition := map[int][]consumer.DeadLetter{}
	for _, letter := range letters {
		partition := letter.Partition % len(topic.Leaders)
		byPartition[partition] = append(byPartition[partition], letter)
	}
	for partition, letters := range byPartition {
		if err := w.producePartition(ctx, partition, letters); err != nil {
			return err
		}
	}
	return nil
}

// producePartition puts a note in the place of a letter that the broker rejects, so that none can block the stream.
func (w *Writer) producePartition(ctx context.Context, partition int, letters []consumer.DeadLetter) error {
	messages := make([]kafka.Message, len(letters))
	for i := range letters {
		messages[i] = messageOf(&letters[i])
	}
	for at := 0; at < len(letters); {
		spans, err := w.Kafka.Produce(ctx, w.Topic, partition, messages[at:])
		if !errors.Is(err, kafkaclient.ErrRejected) {
			return err
		}
		for _, span := range spans {
			at += int(span.Next - span.First)
		}
		letter := &letters[at]
		if letter.Oversize {
			w.Log.Error("the dead-letter topic rejects even a note of a bad record",
				"topic", letter.Topic, "partition", letter.Partition, "offset", letter.Offset, "cause", letter.Cause, "error", err)
			at++
			continue
		}
		letter.Oversize = true
		messages[at] = messageOf(letter)
	}
	return nil
}

func messageOf(letter *consumer.DeadLetter) kafka.Message {
	var message kafka.Message
	header := func(key, value string) {
		message.Headers = append(message.Headers, kafka.Header{Key: key, Value: []byte(value)})
	}
	partition, offset := strconv.Itoa(letter.Partition), strconv.FormatInt(letter.Offset, 10)
	if letter.Oversize {
		message.Key, message.Value = []byte(letter.Topic+"/"+partition+"/"+offset), []byte{}
		header("omitted", "the dead-letter topic does not take this record, which is too large or lacks a key")
	} else {
		message.Key, message.Value = letter.Key, letter.Value
		for _, own := range letter.Headers {
			message.Headers = append(message.Headers, kafka.Header(own))
		}
	}
	header("topic", letter.Topic)
	header("partition", partition)
	header("offset", offset)
	header("cause", letter.Cause)
	return message
}

// log names every letter where the log is their only trace, and otherwise the first of those written together.
func (w *Writer) log(letters []consumer.DeadLetter) {
	log, message := w.Log, "skipped a bad record"
	if w.Topic != "" {
		log = log.With("count", len(letters), "in", w.Topic)
		message = "wrote bad records as dead letters; the first is"
		letters = letters[:1]
	}
	for _, letter := range letters {
		log.Warn(message, "topic", letter.Topic, "partition", letter.Partition, "offset", letter.Offset, "cause", letter.Cause)
	}
}
