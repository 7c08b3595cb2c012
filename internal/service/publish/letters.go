package publish

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// lettersBytes is about how much the queue holds before the stream must pause.
const lettersBytes = 16 << 20

// Letters is the queue of dead letters. A standby keeps each until the meta hash has passed it, since it may have
// to write it as the next leader. It is safe for concurrent use.
type Letters struct {
	added, room chan struct{}

	mu      sync.Mutex
	queue   []consumer.DeadLetter
	bytes   int
	settled consumer.Offsets
}

func newLetters() *Letters {
	return &Letters{added: make(chan struct{}, 1), room: make(chan struct{}, 1)}
}

// Add queues those of the letters that are not settled.
func (l *Letters) Add(letters []consumer.DeadLetter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, letter := range letters {
		if letter.Offset >= l.settled[letter.Topic][letter.Partition] {
			l.queue, l.bytes = append(l.queue, letter), l.bytes+sizeOf(&letter)
			signal(l.added)
		}
	}
}

// Settle says that a leader has written the letters before these offsets.
func (l *Letters) Settle(offsets consumer.Offsets) {
	l.mu.Lock()
	l.settled = offsets
	l.mu.Unlock()
	l.dropBefore(offsets)
}

func (l *Letters) dropBefore(offsets consumer.Offsets) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = slices.DeleteFunc(l.queue, func(letter consumer.DeadLetter) bool {
		drop := letter.Offset < offsets[letter.Topic][letter.Partition]
		if drop {
			l.bytes -= sizeOf(&letter)
			signal(l.room)
		}
		return drop
	})
}

// Pending returns the queue, oldest first.
func (l *Letters) Pending() []consumer.DeadLetter {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.queue)
}

// Full reports that no more records should be read until Room fires.
func (l *Letters) Full() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytes >= lettersBytes
}

// Room fires when letters have left the queue.
func (l *Letters) Room() <-chan struct{} { return l.room }

func sizeOf(letter *consumer.DeadLetter) int {
	size := 128 + len(letter.Key) + len(letter.Value) + len(letter.Cause)
	for _, header := range letter.Headers {
		size += 40 + len(header.Key) + len(header.Value)
	}
	return size
}

// park writes the letters, a partition's in order, and takes them off the queue.
func (p *Publisher) park(ctx context.Context, letters []consumer.DeadLetter) error {
	if len(letters) == 0 {
		return nil
	}
	if p.cfg.DeadLetterTopic != "" {
		topic, err := p.options.Kafka.EnsureTopic(ctx, p.cfg.DeadLetterTopic, kafkaclient.DefaultCleanup)
		if err != nil {
			return err
		}
		byPartition := map[int][]consumer.DeadLetter{}
		for _, letter := range letters {
			partition := letter.Partition % len(topic.Leaders)
			byPartition[partition] = append(byPartition[partition], letter)
		}
		for partition, letters := range byPartition {
			if err := p.parkIn(ctx, partition, letters); err != nil {
				return err
			}
		}
	}
	p.logLetters(letters)
	written := consumer.Offsets{}
	for _, letter := range letters {
		written.Set(letter.Topic, letter.Partition, max(letter.Offset+1, written[letter.Topic][letter.Partition]))
	}
	p.Letters.dropBefore(written)
	p.options.OnParked(len(letters))
	return nil
}

// parkIn puts a note in the place of a letter that the broker rejects, so that none can block the stream.
func (p *Publisher) parkIn(ctx context.Context, partition int, letters []consumer.DeadLetter) error {
	messages := make([]kafka.Message, len(letters))
	for i := range letters {
		messages[i] = messageOf(&letters[i])
	}
	for at := 0; at < len(letters); {
		spans, err := p.options.Kafka.Produce(ctx, p.cfg.DeadLetterTopic, partition, messages[at:])
		if !errors.Is(err, kafkaclient.ErrRejected) {
			return err
		}
		for _, span := range spans {
			at += int(span.Next - span.First)
		}
		letter := &letters[at]
		if letter.Oversize {
			p.options.Log.Error("cannot park even a note of a bad record",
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

// logLetters logs every letter where the log is their only trace, and otherwise the first of those written together.
func (p *Publisher) logLetters(letters []consumer.DeadLetter) {
	log, message := p.options.Log, "skipped a bad record"
	if p.cfg.DeadLetterTopic != "" {
		log, message = log.With("count", len(letters), "in", p.cfg.DeadLetterTopic), "parked bad records; the first is"
		letters = letters[:1]
	}
	for _, letter := range letters {
		log.Warn(message, "topic", letter.Topic, "partition", letter.Partition, "offset", letter.Offset, "cause", letter.Cause)
	}
}
