// Package replay produces corrected dead letters to their input topics again, but none that would undo a later change.
//
// It decides by reading the topics from each letter's original on, so the members need to remember nothing, and all
// of them see the same records.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// Options say where the letters belong.
type Options struct {
	Kafka  *kafkaclient.Client
	Topics []string // all the inputs
	Codec  codec.Options
	DryRun bool // decide, and produce nothing

	beforeProduce func() // lets a test write at the worst moment
}

// Outcome is what became of a letter. With neither Skipped nor Err it was produced.
type Outcome struct {
	Origin
	Skipped string // why it is no longer needed
	Err     error  // why it cannot be replayed as it is
}

// Run replays letters, and returns their outcomes in order of their originals. After an error it is safe to run again.
func Run(ctx context.Context, options Options, letters []Letter) ([]Outcome, error) {
	var outcomes []Outcome
	for round := 0; len(letters) > 0; round++ {
		r := &replayer{options: options, candidates: map[Origin]*candidate{}, isRepair: round > 0}
		overtaken, err := r.run(ctx, letters)
		if err != nil {
			return nil, err
		}
		if round == 0 {
			outcomes = r.outcomes()
		}
		letters = overtaken
	}
	return outcomes, nil
}

// candidate is a letter with what is known of it.
type candidate struct {
	Outcome
	letter Letter
	change
	message kafka.Message
}

func (c *candidate) isOpen() bool { return c.Err == nil && c.Skipped == "" }

// replayer makes one pass over some letters.
type replayer struct {
	options    Options
	isRepair   bool // the letters are good records that a replay has overtaken
	topics     map[string]kafkaclient.Topic
	candidates map[Origin]*candidate
	ordered    []*candidate
}

// run returns the records that were written between its check and its own write, and which that write undid.
func (r *replayer) run(ctx context.Context, letters []Letter) (overtaken []Letter, err error) {
	client := r.options.Kafka
	r.topics, err = client.Describe(ctx, r.options.Topics...)
	if err != nil {
		return nil, err
	}
	checked, err := consumer.Seek(ctx, client, r.topics, consumer.Latest)
	if err != nil {
		return nil, err
	}
	if err := r.readOriginals(ctx, letters, checked); err != nil {
		return nil, err
	}
	from, err := r.startOfLaterRecords(ctx)
	if from == nil {
		return nil, err
	}
	err = r.findConflicts(ctx, from, checked, func(c *candidate, later *change) {
		if later.origin != c.Origin {
			c.Skipped = fmt.Sprintf("it would undo a later change, at %s", later.origin)
		} else if !r.isRepair {
			c.Skipped = "it was replayed before"
		}
	})
	if err != nil || r.options.DryRun {
		return nil, err
	}
	if r.options.beforeProduce != nil && !r.isRepair {
		r.options.beforeProduce()
	}
	written, err := r.produce(ctx, checked)
	if err != nil {
		return nil, err
	}
	// In other partitions the members put a replayed record in its place, by its timestamp.
	err = r.findConflicts(ctx, checked, written, func(c *candidate, later *change) {
		if later.origin.Topic == c.Topic && later.origin.Partition == c.Partition && !later.isReplay {
			overtaken = append(overtaken, Letter{Origin: later.origin})
		}
	})
	return overtaken, err
}

var errGone = errors.New("its record is no longer in the input topics, so what came after it cannot be known: " +
	"produce the edge's present state from your own data")

// readOriginals makes a candidate of each letter, with its record's key, headers and timestamp.
func (r *replayer) readOriginals(ctx context.Context, letters []Letter, ends consumer.Offsets) error {
	starts, err := consumer.Seek(ctx, r.options.Kafka, r.topics, consumer.Earliest)
	if err != nil {
		return err
	}
	from, to := ends.Clone(), consumer.Offsets{}
	for _, letter := range letters {
		r.candidates[letter.Origin] = &candidate{Outcome: Outcome{Origin: letter.Origin, Err: errGone}, letter: letter}
		topic, partition, offset := letter.Topic, letter.Partition, letter.Offset
		if offset >= starts[topic][partition] && offset < ends[topic][partition] {
			from.Set(topic, partition, min(offset, from[topic][partition]))
			to.Set(topic, partition, max(offset+1, to[topic][partition]))
		}
	}
	err = consumer.Scan(ctx, r.options.Kafka, from, to, func(record *consumer.Record) error {
		c := r.candidates[Origin{record.Topic, record.Partition, record.Offset}]
		if c == nil {
			return nil
		}
		return r.prepare(c, record)
	})
	r.ordered = slices.SortedFunc(maps.Values(r.candidates), func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return err
}

func (r *replayer) prepare(c *candidate, original *consumer.Record) error {
	record := original.DeadLetter(errGone) // a copy
	if value := c.letter.bytes(); value != nil {
		record.Value = value
	}
	decoder := newRowDecoder(r.options.Codec)
	c.change, c.Err = readChange(decoder, original, record.Value)
	if codec.IsTemporary(c.Err) {
		return c.Err
	}
	c.isRow = decoder.Snapshot().Topics[c.Topic].HasRows
	switch {
	case r.isRepair:
		c.Err = nil // a row's delete may be clear only to a member that knows the row
	case original.Oversize && record.Value == nil:
		c.Err = errors.New("its record is too large to read: give a value")
	case c.Err != nil:
		c.Err = fmt.Errorf("it is still a bad record: %w", c.Err)
	}
	c.message = kafka.Message{Key: record.Key, Value: record.Value}
	if c.time > 0 {
		c.message.Time = time.UnixMilli(c.time)
	}
	for _, header := range record.Headers {
		if header.Key != originHeader {
			c.message.Headers = append(c.message.Headers, kafka.Header(header))
		}
	}
	c.message.Headers = append(c.message.Headers, kafka.Header{Key: originHeader, Value: encodeOrigin(&c.change)})
	return nil
}

// startOfLaterRecords returns a place before every record that is later than a candidate, or nil if none is open.
func (r *replayer) startOfLaterRecords(ctx context.Context) (consumer.Offsets, error) {
	open := slices.DeleteFunc(slices.Clone(r.ordered), func(c *candidate) bool { return !c.isOpen() })
	if len(open) == 0 {
		return nil, nil
	}
	oldest := slices.MinFunc(open, func(a, b *candidate) int { return cmp.Compare(a.time, b.time) })
	from, err := consumer.Seek(ctx, r.options.Kafka, r.topics, max(oldest.time, 0))
	if err != nil {
		return nil, err
	}
	for _, c := range open {
		from.Set(c.Topic, c.Partition, min(c.Offset, from[c.Topic][c.Partition]))
	}
	return from, nil
}

// findConflicts calls found for each open candidate and each record that is its replay, or a later change that it
// would undo.
func (r *replayer) findConflicts(ctx context.Context, from, to consumer.Offsets, found func(*candidate, *change)) error {
	index := map[string][]*candidate{}
	for _, c := range r.ordered {
		for _, subject := range c.subjects() {
			index[subject] = append(index[subject], c)
		}
	}
	decoder := newRowDecoder(r.options.Codec)
	return consumer.Scan(ctx, r.options.Kafka, from, to, func(record *consumer.Record) error {
		other, err := readChange(decoder, record, record.Value)
		if codec.IsTemporary(err) {
			return err
		}
		for _, mark := range other.marks() {
			for _, c := range index[mark] {
				isOwnReplay := other.isReplay && other.origin == c.origin
				if c.isOpen() && (isOwnReplay || other.isAfter(&c.change) && c.undoes(&other, &r.options.Codec)) {
					found(c, &other)
				}
			}
		}
		return nil
	})
}

// produce writes the open candidates to their own partitions, and returns where those then end.
func (r *replayer) produce(ctx context.Context, ends consumer.Offsets) (consumer.Offsets, error) {
	ends = ends.Clone()
	batches := map[Origin][]kafka.Message{}
	for _, c := range r.ordered {
		if c.isOpen() {
			partition := Origin{Topic: c.Topic, Partition: c.Partition}
			batches[partition] = append(batches[partition], c.message)
		}
	}
	for to, messages := range batches {
		written, err := r.options.Kafka.Produce(ctx, to.Topic, to.Partition, messages)
		if err != nil {
			return nil, err
		}
		ends.Set(to.Topic, to.Partition, written[len(written)-1].Next)
	}
	return ends, nil
}

func (r *replayer) outcomes() []Outcome {
	outcomes := make([]Outcome, len(r.ordered))
	for i, c := range r.ordered {
		outcomes[i] = c.Outcome
	}
	return outcomes
}
