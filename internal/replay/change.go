package replay

import (
	"encoding/json"
	"slices"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/event"
	"example.com/treeline/internal/service/intake"
)

// originHeader marks a replayed record with the place and the timestamp of its original.
const originHeader = "treeline-replay-of"

type storedOrigin struct {
	Origin
	Time int64 `json:"timestamp"`
}

// change is what a record does, and where it belongs: for a replayed one, in the place of its original.
type change struct {
	origin   Origin
	time     int64
	isReplay bool
	key      string
	isRow    bool // a later record with its key is a later state of it
	events   []event.Event
}

func encodeOrigin(c *change) []byte {
	text, _ := json.Marshal(storedOrigin{c.origin, c.time})
	return text
}

// rowDecoder also notes the row of each record, where ROW_KEY says which that is and the record's key need not.
type rowDecoder struct {
	*codec.Decoder
	row string
}

func newRowDecoder(options codec.Options) *rowDecoder {
	d := new(rowDecoder)
	if options.Records.RowKey != "" || slices.ContainsFunc(options.Inputs, func(in config.Input) bool { return in.RowKey != "" }) {
		options.OnRow = func(key string) { d.row = key }
	}
	d.Decoder = codec.NewDecoder(options)
	return d
}

func readChange(decoder *rowDecoder, record *consumer.Record, value []byte) (c change, err error) {
	c = change{origin: Origin{record.Topic, record.Partition, record.Offset}, time: record.Time, key: string(record.Key)}
	for _, header := range record.Headers() {
		var stored storedOrigin
		if header.Key == originHeader && json.Unmarshal(header.Value, &stored) == nil {
			c.origin, c.time, c.isReplay = stored.Origin, stored.Time, true
		}
	}
	// As if from one partition, so that the decoder gives each record's own events, and puts none in another place.
	decoder.SetPartitions(record.Topic, 1)
	input := intake.RecordFor(decoder.Decoder, record)
	input.Partition, input.Value, decoder.row = 0, value, ""
	c.events, err = decoder.Decode(nil, input)
	if decoder.row != "" {
		c.key = decoder.row
	}
	return c, err
}

// isAfter goes by offsets within a partition, and otherwise by timestamps, of which equal ones may be either way round.
func (c *change) isAfter(other *change) bool {
	if c.origin.Topic == other.origin.Topic && c.origin.Partition == other.origin.Partition {
		return c.origin.Offset > other.origin.Offset
	}
	return c.time >= other.time
}

// A letter is filed under its subjects, and a record is compared with the letters that are filed under its marks.

func pairOf(e *event.Event) string { return "pair " + min(e.Src, e.Dst) + "\x00" + max(e.Src, e.Dst) }

func (c *change) subjects() []string {
	subjects := []string{"origin " + c.origin.String()}
	if c.isRow {
		subjects = append(subjects, "key "+c.key)
	}
	for _, e := range c.events {
		switch e.Op {
		case event.DeleteNode:
			subjects = append(subjects, "edges of "+e.Src)
		case event.Truncate:
			subjects = append(subjects, "edges")
		case event.SetNode:
			subjects = append(subjects, "attributes of "+e.Src, "node "+e.Src)
		case event.Void:
		default:
			subjects = append(subjects, pairOf(&e), "node "+e.Src, "node "+e.Dst, "table")
		}
	}
	return subjects
}

func (c *change) marks() []string {
	marks := []string{"key " + c.key}
	if c.isReplay {
		marks = append(marks, "origin "+c.origin.String())
	}
	for _, e := range c.events {
		switch e.Op {
		case event.DeleteNode:
			marks = append(marks, "node "+e.Src)
		case event.Truncate:
			marks = append(marks, "table")
		case event.SetNode:
			marks = append(marks, "attributes of "+e.Src, "edges of "+e.Src)
		case event.Void:
		default:
			marks = append(marks, pairOf(&e), "edges of "+e.Src, "edges of "+e.Dst, "edges")
		}
	}
	return marks
}

// undoes reports whether the graph depends on which of two changes comes first.
func (c *change) undoes(later *change, options *codec.Options) bool {
	if c.isRow && later.key == c.key && later.origin.Topic == c.origin.Topic {
		return true
	}
	return slices.ContainsFunc(c.events, func(own event.Event) bool {
		return slices.ContainsFunc(later.events, func(other event.Event) bool { return orderMatters(&own, &other, options) })
	})
}

func orderMatters(a, b *event.Event, options *codec.Options) bool {
	if a.Op == event.SetNode || b.Op == event.SetNode {
		return a.Src == b.Src && (a.Op == b.Op || a.Op == event.DeleteNode || b.Op == event.DeleteNode)
	}
	if a.Op != event.Insert {
		a, b = b, a
	}
	samePair := a.Src == b.Src && a.Dst == b.Dst || !options.Directed && a.Src == b.Dst && a.Dst == b.Src
	switch {
	case a.Op != event.Insert:
		return false // both remove
	case b.Op == event.Insert:
		return samePair && a.Kind == b.Kind && !options.Sum
	case b.Op == event.Undo:
		return samePair && a.Kind == b.Kind
	case b.Op == event.DeleteNode:
		return b.Src == a.Src || b.Src == a.Dst
	}
	return a.Kind.Input() == b.Kind.Input() && (samePair || b.Op == event.Truncate)
}
