package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/retry"
	"example.com/treeline/kafkaclient"
)

// batchRecords is small enough that decoding and staging overlap, and large enough that handing over costs nothing.
const batchRecords = 4096

var errOversize = fmt.Errorf("the record is larger than %d MiB", consumer.MaxRecordBytes>>20)

// position is a place in the topics, with the decoder's memory there. It never changes.
type position struct {
	offsets  consumer.Offsets
	topicIDs map[string]string
	rows     codec.Rows
}

// batch is some records, decoded, and the position after them.
type batch struct {
	position
	events   []event.Event
	letters  []consumer.DeadLetter
	records  int
	commands bool      // some of the events are of the control topic
	oldest   time.Time // the first record's timestamp
	lag      int64
}

// intake decodes the stream into batches until ctx ends, and then closes the channel, which must be drained. The first
// batch, which may be empty, comes once every partition has been seen to have no gap.
func (s *Service) intake(ctx context.Context, start *beginning, batches chan<- *batch) error {
	defer close(batches)
	var sources []consumer.Source
	for topic, offsets := range start.Offsets {
		sources = append(sources, consumer.Source{Topic: topic, ID: start.TopicIDs[topic], Offsets: offsets, BestEffort: topic == s.cfg.ControlTopic})
	}
	stream := consumer.NewStream(s.kafka, sources)
	in := &decoding{service: s, decoder: start.decoder, batch: new(batch)}
	var last *batch
	var trouble error
	for {
		if err := stream.Poll(ctx, batchRecords, func(record *consumer.Record) { in.decode(ctx, record) }); ctx.Err() != nil {
			return nil
		} else if errors.As(err, new(*consumer.GapError)) {
			return err
		} else if err != nil {
			return connect.KafkaError(s.cfg, err)
		}
		if now := stream.LastError(); now != trouble { //nolint:errorlint // each failure is a new value
			trouble = now
			s.monitor.report(partInput, connect.KafkaError(s.cfg, now))
			s.recreateControl(ctx, now)
		}
		b, known := in.batch, false
		b.offsets = stream.Offsets()
		if b.lag, known = stream.Lag(); b.records == 0 && (!known || last != nil && last.lag == b.lag && last.offsets.Equal(b.offsets)) {
			continue
		}
		b.topicIDs, b.rows = stream.TopicIDs(), in.decoder.Snapshot()
		s.monitor.tookIn(b, in.parking())
		in.batch, last = &batch{events: make([]event.Event, 0, len(b.events))}, b
		batches <- b
	}
}

// recreateControl keeps the stream from waiting for good on a topic that only Treeline would create.
func (s *Service) recreateControl(ctx context.Context, trouble error) {
	if missing, ok := errors.AsType[*consumer.MissingTopicError](trouble); ok && missing.Topic == s.cfg.ControlTopic {
		if _, err := s.kafka.EnsureTopic(ctx, missing.Topic, kafkaclient.Compact); err != nil {
			s.log.Debug("cannot create the control topic again", "error", err)
		}
	}
}

// decoding fills a batch, and remembers how the recent records of the input topics fared.
type decoding struct {
	service *Service
	decoder *codec.Decoder
	batch   *batch

	recent         [recentRecords]bool // whether each was rejected, in a ring
	seen, rejected int
}

func (d *decoding) decode(ctx context.Context, record *consumer.Record) {
	b := d.batch
	if b.records++; b.records == 1 && record.Time > 0 {
		b.oldest = time.UnixMilli(record.Time)
	}
	var err error
	switch {
	case record.Oversize:
		err = errOversize
	case record.Topic == d.service.cfg.ControlTopic:
		b.events, err = codec.DecodeControl(b.events, record.Value)
		b.commands = true
	default:
		err = d.decodeInput(ctx, record)
		d.tally(err)
	}
	if err == nil {
		return
	}
	b.letters = append(b.letters, record.DeadLetter(err))
	if errors.Is(err, codec.ErrTruncate) {
		d.service.log.Error("a table was truncated, and the graph still has its edges",
			"topic", record.Topic, "partition", record.Partition, "offset", record.Offset, "cause", err)
	}
}

// decodeInput waits for as long as the record fails for a reason that may pass. Once ctx has ended, the batch is dropped.
func (d *decoding) decodeInput(ctx context.Context, record *consumer.Record) (err error) {
	input := codec.Record{Topic: record.Topic, Partition: record.Partition, Key: record.Key, Value: record.Value, Time: record.Time}
	for failures := 0; ; failures++ {
		d.batch.events, err = d.decoder.Decode(d.batch.events, input)
		if err == nil || !codec.IsTemporary(err) {
			if failures > 0 {
				d.service.monitor.report(partDecode, nil)
			}
			return err
		}
		d.service.monitor.report(partDecode, err)
		if !retry.Sleep(ctx, retry.Backoff(failures+1)) {
			return nil
		}
	}
}

func (d *decoding) tally(err error) {
	slot := &d.recent[d.seen%recentRecords]
	d.seen++
	if *slot {
		d.rejected--
	}
	if *slot = err != nil; *slot {
		d.rejected++
	}
}

// parking reports whether nearly every recent record was rejected.
func (d *decoding) parking() bool {
	return d.seen >= enoughRecords && float64(d.rejected) >= parkedShare*float64(min(d.seen, recentRecords))
}
