// Package intake reads the topics and decodes their records into batches, ahead of the engine.
package intake

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/kafkaclient"
)

// batchRecords is small enough that decoding and staging overlap, and large enough that handing over costs nothing.
const batchRecords = 4096

// Position is a place in the topics, with the decoder's memory there. It never changes.
type Position struct {
	Offsets  consumer.Offsets
	TopicIDs map[string]string
	Decoder  codec.State
	// CurrentAt is when the topics last had nothing past Offsets, as far as is known. It is zero for an empty graph.
	CurrentAt time.Time
}

// Batch is some records, decoded, and the position after them.
type Batch struct {
	Position
	Events       []event.Event
	DeadLetters  []consumer.DeadLetter
	Records      int
	HasCommands  bool // some of the events are of the control topic
	DeletesNodes bool
	Oldest       time.Time // the first record's timestamp
	Lag          int64
	// MostlyRejected says that nearly every recent record of the input topics became a dead letter.
	MostlyRejected bool
	Counts         codec.Counts // of this batch alone
}

// Hooks are called on the goroutine of [Run].
type Hooks struct {
	OnBatch       func(*Batch)      // before the batch is handed over
	OnUncommitted func(count int64) // how many offsets wait behind open transactions, when that changes
	OnError       func(error)       // a fault of Kafka that is being retried; nil once it has passed
	OnDecodeError func(error)       // the same for what decoding depends on
}

// Options says what to read.
type Options struct {
	Kafka        *kafkaclient.Client
	From         Position // its Offsets name the topics
	ControlTopic string
	// DeleteRetention has the delete.retention.ms of each input topic that is compacted.
	DeleteRetention map[string]time.Duration
	Decoder         *codec.Decoder
	Log             *slog.Logger
	Hooks
}

// Run sends batches until ctx ends, and then closes the channel, which must be drained. The first batch, which may be
// empty, comes once every partition has been seen to have no gap.
func Run(ctx context.Context, options Options, batches chan<- *Batch) error {
	defer close(batches)
	r := newReader(options)
	for {
		batch, err := r.poll(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		if batch != nil {
			options.OnBatch(batch)
			batches <- batch
		}
	}
}

type reader struct {
	options    Options
	stream     *consumer.Stream
	builder    *builder
	tombstones *tombstoneWatch

	last        *Batch
	lastError   error
	uncommitted int64
}

func newReader(options Options) *reader {
	var sources []consumer.Source
	for topic, offsets := range options.From.Offsets {
		sources = append(sources, consumer.Source{
			Topic: topic, ID: options.From.TopicIDs[topic], Offsets: offsets, BestEffort: topic == options.ControlTopic,
		})
	}
	return &reader{
		options:    options,
		stream:     consumer.NewStream(options.Kafka, sources),
		builder:    newBuilder(options),
		tombstones: newTombstoneWatch(options.DeleteRetention, options.From),
	}
}

// poll returns nil if there is nothing new to tell.
func (r *reader) poll(ctx context.Context) (*Batch, error) {
	err := r.stream.Poll(ctx, batchRecords, func(record *consumer.Record) {
		r.tombstones.count(record)
		r.builder.add(ctx, record)
	})
	if err != nil {
		return nil, err
	}
	r.reportCondition(ctx)
	offsets := r.stream.Offsets()
	lag, lagKnown := r.stream.Lag()
	if lagKnown {
		r.builder.setPartitions(offsets)
	}
	if err := r.tombstones.check(offsets); err != nil {
		return nil, err
	}
	if lagKnown && r.lastError == nil {
		r.tombstones.advance(offsets, lag)
	}
	if r.builder.isEmpty() && (!lagKnown || !r.hasMoved(offsets, lag)) {
		return nil, nil
	}
	batch := r.builder.take()
	batch.Offsets, batch.TopicIDs, batch.Lag = offsets, r.stream.TopicIDs(), lag
	batch.CurrentAt = r.tombstones.currentAt
	r.last = batch
	return batch, nil
}

func (r *reader) hasMoved(offsets consumer.Offsets, lag int64) bool {
	if r.last == nil || r.last.Lag != lag || !r.last.Offsets.Equal(offsets) {
		return true
	}
	return len(r.options.DeleteRetention) > 0 && !r.last.CurrentAt.Equal(r.tombstones.currentAt)
}

func (r *reader) reportCondition(ctx context.Context) {
	if count := r.stream.Uncommitted(); count != r.uncommitted {
		r.uncommitted = count
		r.options.OnUncommitted(count)
	}
	err := r.stream.LastError()
	if err == r.lastError { //nolint:errorlint // each failure is a new value
		return
	}
	r.lastError = err
	r.options.OnError(err)

	// The stream would wait for good on a topic that only Treeline creates.
	missing, ok := errors.AsType[*consumer.MissingTopicError](err)
	if ok && missing.Topic == r.options.ControlTopic {
		if _, err := r.options.Kafka.EnsureTopic(ctx, missing.Topic, kafkaclient.Compact); err != nil {
			r.options.Log.Debug("cannot create the control topic again", "error", err)
		}
	}
}
