package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/connect"
	"example.com/treeline/kafkaclient"
)

const (
	sampleRecords = 200 // of each topic are decoded
	shownRecords  = 3
	shownBytes    = 200
)

// decoded is a record, and what became of it.
type decoded struct {
	partition int
	offset    int64
	excerpt   string
	events    []event.Event
	err       error
}

// checkNewestRecords decodes the end of a topic, and shows the last few records and the last that failed.
func (c *checker) checkNewestRecords(ctx context.Context, name string, topic kafkaclient.Topic) {
	subject := "records of " + name
	options, err := connect.CodecOptions(ctx, c.cfg)
	if err != nil {
		c.fail(subject, "%v", err)
		return
	}
	decoder := codec.NewDecoder(options)
	var sample []decoded
	unseen := c.optionalFields(name)
	err = c.readNewest(ctx, name, topic, func(record *consumer.Record) {
		events, err := decode(decoder, nil, record)
		sample = append(sample, decoded{record.Partition, record.Offset, excerpt(record.Value), events, err})
		unseen = slices.DeleteFunc(unseen, func(f field) bool { return f.mayBeIn(record.Value) })
	})
	if err != nil {
		c.fail(subject, "%v", c.kafkaError(err))
		return
	}
	if len(sample) == 0 {
		c.warn(subject, "there are none yet, so the field settings could not be tried")
		return
	}
	bad := slices.DeleteFunc(slices.Clone(sample), func(d decoded) bool { return d.err == nil })
	shown := sample[max(len(sample)-shownRecords, 0):]
	if len(bad) > 0 && !slices.ContainsFunc(shown, func(d decoded) bool { return d.err != nil }) {
		shown = append([]decoded{bad[len(bad)-1]}, shown...)
	}
	var lines strings.Builder
	for _, d := range shown {
		fmt.Fprintf(&lines, "\npartition %d, offset %d: %s\n  => %s", d.partition, d.offset, d.excerpt, d.outcome())
	}
	prefix, _ := c.recordSettings(name)
	switch {
	case slices.ContainsFunc(bad, func(d decoded) bool { return codec.IsTemporary(d.err) }):
		c.fail(subject, "they cannot be decoded now: check %sSCHEMA_REGISTRY_URL and its credentials%s", config.Prefix, &lines)
	case 2*len(bad) > len(sample):
		c.fail(subject, "%d of the newest %d would be dead letters: set %[3]sSRC_FIELD, %[3]sDST_FIELD and the other record settings to fit them%s",
			len(bad), len(sample), config.Prefix+prefix, &lines)
	case len(bad) > 0:
		c.warn(subject, "%d of the newest %d would be dead letters%s", len(bad), len(sample), &lines)
	default:
		c.ok(subject, "the newest %d can be used%s", len(sample), &lines)
	}
	for _, f := range unseen {
		report := c.warn
		if f.inEveryRecord {
			report = c.fail
		}
		report(subject, "none of the newest %d has the field %q: correct or unset %s%s", len(sample), f.path, config.Prefix, f.variable)
	}
}

// readNewest visits the last records of each partition, merged by time.
func (c *checker) readNewest(ctx context.Context, name string, topic kafkaclient.Topic, visit func(*consumer.Record)) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	topics := map[string]kafkaclient.Topic{name: topic}
	starts, err := consumer.Seek(ctx, c.kafka, topics, consumer.Earliest)
	if err != nil {
		return err
	}
	ends, err := consumer.Seek(ctx, c.kafka, topics, consumer.Latest)
	if err != nil {
		return err
	}
	each := int64(max(sampleRecords/len(topic.Leaders), 2*shownRecords)) // a transaction's marker takes an offset too
	for partition, end := range ends[name] {
		starts.Set(name, partition, max(starts[name][partition], end-each))
	}
	stream := consumer.NewStream(c.kafka, []consumer.Source{{Topic: name, Offsets: starts[name], BestEffort: true}})
	for !stream.Offsets().Reaches(ends) {
		if err := stream.Poll(ctx, sampleRecords, visit); err != nil {
			return cmp.Or(stream.LastError(), err)
		}
	}
	return nil
}

func decode(decoder *codec.Decoder, events []event.Event, record *consumer.Record) ([]event.Event, error) {
	if record.Oversize {
		return events, errors.New("the record is too large")
	}
	return decoder.Decode(events, codec.Record{Topic: record.Topic, Partition: record.Partition, Key: record.Key, Value: record.Value, Time: record.Time})
}

// excerpt is safe to print on a terminal.
func excerpt(value []byte) string {
	if len(value) == 0 {
		return "(a tombstone)"
	}
	text := string(value[:min(len(value), shownBytes)])
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		text = strconv.Quote(text)
	}
	if len(value) > shownBytes {
		text += "..."
	}
	return text
}

func (d decoded) outcome() string {
	if d.err != nil {
		return "dead letter: " + d.err.Error()
	}
	var changes []string
	for _, e := range d.events {
		changes = append(changes, describe(e))
	}
	return cmp.Or(strings.Join(changes, "; "), "no change")
}

func describe(e event.Event) string {
	src, dst := event.Quote(e.Src), event.Quote(e.Dst)
	switch e.Op {
	case event.Insert:
		return fmt.Sprintf("insert %s -> %s, weight %g, at %s", src, dst, e.Weight, event.FormatTime(e.Time))
	case event.Undo:
		return fmt.Sprintf("undo one kind of %s -> %s", src, dst)
	case event.DeleteNode:
		return "delete every edge of " + src
	case event.Void:
		return "dropped, being from before a delete_node or a truncate"
	case event.Truncate:
		return "delete every edge of this input"
	default:
		return fmt.Sprintf("delete %s -> %s", src, dst)
	}
}

// field is one that the user has named, and that a record may leave out: a wrong name makes no dead letter.
type field struct {
	variable, path string
	inEveryRecord  bool // as a rule
}

// mayBeIn is true of a value that is not JSON, where names cannot be seen.
func (f field) mayBeIn(value []byte) bool {
	name := f.path[strings.LastIndexByte(f.path, '.')+1:]
	return bytes.Contains(value, []byte(`"`+name+`"`)) || bytes.Contains(value, []byte(f.path+`"`)) || len(value) > 0 && value[0] == 0
}

func (c *checker) optionalFields(topic string) []field {
	prefix, records := c.recordSettings(topic)
	fields := []field{
		{prefix + "WEIGHT_FIELD", records.WeightField, true}, {prefix + "TIME_FIELD", records.TimeField, true},
		{prefix + "OP_FIELD", records.OpField, false}, {prefix + "DELETED_FIELD", records.DeletedField, false},
	}
	return slices.DeleteFunc(fields, func(f field) bool { return f.path == "" || !c.cfg.IsSet(f.variable) })
}

// recordSettings returns those of a topic, and what their variables start with after [config.Prefix].
func (c *checker) recordSettings(topic string) (prefix string, records config.Records) {
	for _, input := range c.cfg.Inputs {
		if input.Topic == topic {
			return input.Prefix(), input.Records
		}
	}
	return "", c.cfg.Records
}
