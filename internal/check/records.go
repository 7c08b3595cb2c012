package check

import (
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
	"example.com/treeline/internal/service/intake"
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
	rows      []string // their keys
	skipped   bool     // by WHERE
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
	var rows []string
	options.OnRow = func(key string) { rows = append(rows, excerpt([]byte(key))) }
	decoder := codec.NewDecoder(options)
	var sample []decoded
	err = c.readNewest(ctx, name, topic, func(record *consumer.Record) {
		rows = nil
		events, err := decode(decoder, nil, record)
		sample = append(sample, decoded{record.Partition, record.Offset, excerpt(record.Value), events, rows, decoder.TakeCounts().Skipped > 0, err})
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
	skipped := len(slices.DeleteFunc(slices.Clone(sample), func(d decoded) bool { return !d.skipped }))
	var lines strings.Builder
	prefix := c.settingsPrefix(name)
	if skipped > 0 {
		fmt.Fprintf(&lines, "; %sWHERE skips %d of them", config.Prefix+prefix, skipped)
	}
	for _, d := range lastOfEachOutcome(sample) {
		fmt.Fprintf(&lines, "\npartition %d, offset %d: %s\n  => %s", d.partition, d.offset, d.excerpt, d.outcome())
	}
	switch {
	case slices.ContainsFunc(bad, func(d decoded) bool { return codec.IsTemporary(d.err) }):
		c.fail(subject, "they cannot be decoded now: check %sSCHEMA_REGISTRY_URL and its credentials%s", config.Prefix, &lines)
	case 2*len(bad) > len(sample)-skipped:
		c.fail(subject, "%d of the newest %d would be dead letters: set %[3]sSRC_FIELD, %[3]sDST_FIELD and the other record settings to fit them%s",
			len(bad), len(sample), config.Prefix+prefix, &lines)
	case len(bad) > 0:
		c.warn(subject, "%d of the newest %d would be dead letters%s", len(bad), len(sample), &lines)
	case skipped == len(sample):
		c.warn(subject, "none of the newest %d counts%s", len(sample), &lines)
	default:
		c.ok(subject, "the newest %d can be used%s", len(sample), &lines)
	}
	for _, f := range decoder.MissingFields() {
		report := c.warn
		if strings.HasSuffix(f.Variable, "WEIGHT_FIELD") || strings.HasSuffix(f.Variable, "TIME_FIELD") { // as a rule, every record has those
			report = c.fail
		}
		report(subject, "none of the newest %d has the field %q: correct or unset %s", len(sample), f.Path, f.Variable)
	}
	for _, warning := range decoder.TakeWarnings() {
		c.warn(subject, "%s", warning)
	}
}

// lastOfEachOutcome returns the last few records that are used, the last few that are skipped, and the last bad ones.
func lastOfEachOutcome(sample []decoded) (shown []decoded) {
	counts := map[[2]bool]int{}
	for _, d := range slices.Backward(sample) {
		outcome := [2]bool{d.skipped, d.err != nil}
		if counts[outcome]++; counts[outcome] <= shownRecords {
			shown = append(shown, d)
		}
	}
	slices.Reverse(shown)
	return shown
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
	return decoder.Decode(events, intake.RecordFor(decoder, record))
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
	var changes []string
	for _, e := range d.events {
		changes = append(changes, describe(e))
	}
	if d.skipped {
		changes = append(changes, "skipped by WHERE")
	}
	text := cmp.Or(strings.Join(changes, "; "), "no change")
	if d.err != nil {
		text = "dead letter: " + d.err.Error()
	}
	if len(d.rows) > 0 {
		text = "row " + strings.Join(d.rows, "; ") + ": " + text
	}
	return text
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
	case event.SetNode:
		return fmt.Sprintf("set the attributes of %s to %s", src, excerpt(e.Attributes().AppendJSON(nil)))
	case event.Void:
		return "dropped, being from before a delete_node or a truncate"
	case event.Truncate:
		return "delete every edge of this input"
	default:
		return fmt.Sprintf("delete %s -> %s", src, dst)
	}
}

// settingsPrefix is what the variables of a topic's record settings start with, after [config.Prefix].
func (c *checker) settingsPrefix(topic string) string {
	for _, input := range c.cfg.Inputs {
		if input.Topic == topic {
			return input.Prefix()
		}
	}
	return ""
}
