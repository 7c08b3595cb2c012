// Package intake reads the topics and decodes their records into batches, ahead of the engine. One goroutine merges
// the partitions, several parse, and one puts the events in order.
package intake

import (
	"context"
	"errors"
	"log/slog"
	"sync"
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

// spentEvents lends out the memory of released batches.
var spentEvents = sync.Pool{New: func() any { return new([]event.Event) }}

// Release lets a later batch have the memory of Events.
func (b *Batch) Release() {
	clear(b.Events)
	spentEvents.Put(new(b.Events[:0]))
	b.Events = nil
}

// Hooks are called on the goroutines of [Run], each always on the same one.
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
	Workers         int // how many batches are parsed at a time
	Log             *slog.Logger
	Hooks
}

// Run sends batches until ctx ends, and then closes the channel, which must be drained. The first batch, which may be
// empty, comes once every partition has been seen to have no gap.
func Run(ctx context.Context, options Options, batches chan<- *Batch) error {
	defer close(batches)
	polls := make(chan *poll, options.Workers)
	failure := make(chan error, 1)
	go func() { failure <- newReader(options).run(ctx, polls) }()
	b := newBuilder(options)
	for p := range polls {
		<-p.parsed
		if batch := b.build(ctx, p); ctx.Err() == nil {
			options.OnBatch(batch)
			batches <- batch
		}
	}
	return <-failure
}

// poll is the records of one batch.
type poll struct {
	batch   *Batch // has its place in the topics, and nothing else yet
	records []consumer.Record
	inputs  []codec.Parsed
	parsed  chan struct{}
	// partitionsKnown says that the batch's offsets name every partition.
	partitionsKnown bool
}

// spentPolls lends out the memory of those whose batch is built.
var spentPolls = sync.Pool{New: func() any { return new(poll) }}

func (p *poll) parse(decoder *codec.Decoder, controlTopic string) {
	defer close(p.parsed)
	parser := decoder.NewParser()
	for i := range p.records {
		r := &p.records[i]
		p.inputs = append(p.inputs, codec.Parsed{Record: RecordFor(decoder, r)})
		if r.Topic != controlTopic {
			parser.Parse(&p.inputs[i])
		}
	}
}

type reader struct {
	options    Options
	stream     *consumer.Stream
	slab       consumer.Slab
	tombstones *tombstoneWatch

	last        *Position
	lastLag     int64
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
		tombstones: newTombstoneWatch(options.DeleteRetention, options.From),
	}
}

// run sends polls, whose parsing it has begun, until ctx ends.
func (r *reader) run(ctx context.Context, polls chan<- *poll) error {
	defer close(polls)
	for {
		p, err := r.poll(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		case p != nil:
			go p.parse(r.options.Decoder, r.options.ControlTopic)
			polls <- p
		}
	}
}

// poll returns nil if there is nothing new to tell.
func (r *reader) poll(ctx context.Context) (*poll, error) {
	p := spentPolls.Get().(*poll)
	err := r.stream.Poll(ctx, batchRecords, func(record *consumer.Record) {
		r.tombstones.count(record)
		p.records = append(p.records, r.slab.Clone(record))
	})
	if err != nil {
		return nil, err
	}
	r.reportCondition(ctx)
	offsets := r.stream.Offsets()
	lag, lagKnown := r.stream.Lag()
	if err := r.tombstones.check(offsets); err != nil {
		return nil, err
	}
	if lagKnown && r.lastError == nil {
		r.tombstones.advance(offsets, lag)
	}
	if len(p.records) == 0 && (!lagKnown || !r.hasMoved(offsets, lag)) {
		spentPolls.Put(p)
		return nil, nil
	}
	r.last, r.lastLag = &Position{Offsets: offsets, TopicIDs: r.stream.TopicIDs(), CurrentAt: r.tombstones.currentAt}, lag
	p.batch, p.parsed, p.partitionsKnown = &Batch{Position: *r.last, Lag: lag}, make(chan struct{}), lagKnown
	return p, nil
}

func (r *reader) hasMoved(offsets consumer.Offsets, lag int64) bool {
	if r.last == nil || r.lastLag != lag || !r.last.Offsets.Equal(offsets) {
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
