package intake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/retry"
)

var errOversize = fmt.Errorf("the record is larger than %d MiB", consumer.MaxRecordBytes>>20)

// builder decodes parsed records, one batch after the other.
type builder struct {
	decoder      *codec.Decoder
	controlTopic string
	log          *slog.Logger
	onError      func(error)

	batch   *Batch
	recent  rejections
	missing []codec.MissingField // as last logged
}

func newBuilder(options Options) *builder {
	return &builder{
		decoder: options.Decoder, controlTopic: options.ControlTopic, log: options.Log, onError: options.OnDecodeError,
	}
}

// build returns the poll's batch, whole, and gives the poll's memory back.
func (b *builder) build(ctx context.Context, p *poll) *Batch {
	const prefetched = 32
	batch := p.batch
	b.batch, batch.Events = batch, slices.Grow(*spentEvents.Get().(*[]event.Event), len(p.records))
	if p.partitionsKnown {
		b.setPartitions(batch.Offsets)
	}
	for from := 0; from < len(p.records) && ctx.Err() == nil; from += prefetched {
		inputs := p.inputs[from:min(from+prefetched, len(p.inputs))]
		for i := range inputs {
			b.decoder.Prefetch(&inputs[i])
		}
		for i := range inputs {
			b.add(ctx, &p.records[from+i], &inputs[i])
		}
	}
	batch.Decoder = b.decoder.Snapshot()
	batch.Counts = b.decoder.TakeCounts()
	b.logWarnings()
	batch.MostlyRejected = b.recent.nearlyAll()
	clear(p.records)
	clear(p.inputs)
	*p = poll{records: p.records[:0], inputs: p.inputs[:0]}
	spentPolls.Put(p)
	return batch
}

func (b *builder) logWarnings() {
	for _, warning := range b.decoder.TakeWarnings() {
		b.log.Warn(warning)
	}
	missing := b.decoder.MissingFields()
	for _, f := range missing {
		if !slices.Contains(b.missing, f) {
			b.log.Warn("so far, "+f.Error(), "topic", f.Topic)
		}
	}
	for _, f := range b.missing {
		if !slices.Contains(missing, f) {
			b.log.Info("a record has had the field after all", "topic", f.Topic, "field", f.Path)
		}
	}
	b.missing = missing
}

func (b *builder) add(ctx context.Context, record *consumer.Record, input *codec.Parsed) {
	batch := b.batch
	batch.Records++
	if batch.Records == 1 && record.Time > 0 {
		batch.Oldest = time.UnixMilli(record.Time)
	}
	var err error
	switch {
	case record.Oversize:
		err = errOversize
	case record.Topic == b.controlTopic:
		batch.Events, err = b.decoder.DecodeCommand(batch.Events, input.Record)
		batch.HasCommands = true
	default:
		first := len(batch.Events)
		err = b.decode(ctx, input)
		batch.DeletesNodes = batch.DeletesNodes || slices.ContainsFunc(batch.Events[first:], deletesNode)
		b.recent.add(err != nil)
	}
	if err == nil {
		return
	}
	batch.DeadLetters = append(batch.DeadLetters, record.DeadLetter(err))
	if errors.Is(err, codec.ErrTruncate) {
		b.log.Error("a table was truncated, and the graph still has some of its edges",
			"topic", record.Topic, "partition", record.Partition, "offset", record.Offset, "cause", err)
	}
}

// decode waits out a fault that is not the record's. If ctx ends first, the batch is never handed over.
func (b *builder) decode(ctx context.Context, input *codec.Parsed) (err error) {
	for failures := 0; ; failures++ {
		b.batch.Events, err = b.decoder.DecodeParsed(b.batch.Events, input)
		if !codec.IsTemporary(err) {
			if failures > 0 {
				b.onError(nil)
			}
			return err
		}
		b.onError(err)
		if !retry.Sleep(ctx, retry.Backoff(failures+1)) {
			return err
		}
	}
}

func deletesNode(e event.Event) bool { return e.Op == event.DeleteNode }

func (b *builder) setPartitions(offsets consumer.Offsets) {
	for topic, partitions := range offsets {
		if topic != b.controlTopic {
			b.decoder.SetPartitions(topic, len(partitions))
		}
	}
}

// rejections remembers, in a ring, which of the recent records were rejected.
type rejections struct {
	ring        [100]bool
	seen, count int
}

func (r *rejections) add(rejected bool) {
	slot := &r.ring[r.seen%len(r.ring)]
	r.seen++
	if *slot {
		r.count--
	}
	if rejected {
		r.count++
	}
	*slot = rejected
}

func (r *rejections) nearlyAll() bool {
	const share, enough = 0.95, 10
	return r.seen >= enough && float64(r.count) >= share*float64(min(r.seen, len(r.ring)))
}

// NoteTracking keeps in named the ids that are tracked by name, and reports whether the event changed them.
func NoteTracking(named map[string]bool, e event.Event) bool {
	switch e.Op {
	case event.Track:
		named[strings.Clone(e.Src)] = true
		return true
	case event.Untrack, event.DeleteNode:
		was := named[e.Src]
		delete(named, e.Src)
		return was
	}
	return false
}
